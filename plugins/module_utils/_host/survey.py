"""Everything that a plan needs to know about one host, read in one visit."""

from __future__ import annotations

import socket
import time
from typing import Any

from . import machine, munge, network, software, storage

_UNITS = ["munge", "slurmctld", "slurmd", "slurmdbd", "slurmrestd", "sackd"]


def survey(own_names: list[str], questions: dict[str, Any]) -> dict[str, Any]:
    """A host's record lists what the last run gave it, so an unchanged host needs no questions."""
    record = storage.load("host")

    def asked(subject: str) -> list[str]:
        return sorted({*record.get(subject, ()), *questions.get(subject, ())})

    hostname = socket.gethostname().partition(".")[0]
    users = {name: software.account(name) for name in asked("users")}
    return {
        "clock": time.time(),
        "own_names": own_names,
        "hostname": hostname,
        "address": "" if hostname == own_names[0] else next(filter(network.is_own, own_names[1:]), ""),
        "os": machine.operating_system(),
        "hardware": machine.hardware(),
        "cgroups": machine.cgroups(),
        "record": record,
        "packages": software.packages(["*slurm*", "munge", *asked("packages")]),
        "users": users,
        "groups": [name for name in users if software.has_group(name)],
        "taken_ids": [] if all(users.values()) else software.taken_ids(),
        "units": software.units(_UNITS),
        "paths": {path: storage.describe(path) for path in asked("paths")},
        "munge": munge.survey(),
        "name_faults": network.name_faults(questions.get("names", [])),
        "port_faults": network.port_faults(questions.get("endpoints", [])),
    }
