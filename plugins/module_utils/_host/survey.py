"""Everything that a plan needs to know about one host, read in one visit."""

from __future__ import annotations

import socket
import time
from pathlib import Path
from typing import Any

from . import access, keys, machine, munge, network, software, storage

UNITS = ["munge", "slurmctld", "slurmd", "slurmdbd", "slurmrestd", "sackd", "mariadb", "firewalld"]


def survey(own_names: list[str], login_user: str, questions: dict[str, Any]) -> dict[str, Any]:
    """A host's record lists what the last run gave it, so an unchanged host needs no questions."""
    record = storage.load("host")

    def asked(subject: str) -> list[str]:
        return sorted({*record.get(subject, ()), *questions.get(subject, ())})

    hostname = socket.gethostname().partition(".")[0]
    users = {name: software.account(name) for name in asked("users")}
    units = software.units(UNITS)
    packages = software.packages(["*slurm*", "sackd", "munge", *asked("packages")])
    ours = [name for name in packages if "slurm" in name or name == "sackd"]
    pam = access.pam_files(questions.get("pam", False))
    return {
        "clock": time.time(),
        "own_names": own_names,
        "hostname": hostname,
        "address": "" if hostname == own_names[0] else next(filter(network.is_own, own_names[1:]), ""),
        "os": machine.operating_system(),
        "hardware": machine.hardware(),
        "cgroups": machine.cgroups(),
        "record": record,
        "packages": packages,
        "candidates": software.candidates(ours) if questions.get("candidates") else {},
        "users": users,
        "groups": [name for name in users if software.has_group(name)],
        "taken_ids": [] if all(users.values()) else software.taken_ids(),
        "units": units,
        "paths": {path: storage.describe(path) for path in (*asked("paths"), *pam)},
        "keys": {path: keys.describe_key(Path(path)) for path in asked("keys")},
        "pam": pam,
        "login_users": access.login_users(login_user),
        "open_ports": access.open_ports() if units["firewalld"]["running"] else None,
        "munge": munge.survey(),
        "name_faults": network.name_faults(questions.get("names", [])),
        "port_faults": network.port_faults(questions.get("endpoints", [])),
    }
