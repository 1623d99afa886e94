"""Asks a running slurmctld about its cluster, through Slurm's own commands."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from ..._host import storage
from ..._host.commands import Result, require, run
from ..messages import ClusterRecord, Job, LiveNode

_JOB_FIELDS = {
    "id": "%i",
    "state": "%T",
    "partitions": "%P",
    "nodes": "%N",
    "required_nodes": "%n",
    "user": "%u",
    "account": "%a",
}
_FIELD = re.compile(r"(\w+)=(\S*)")
_REASON = re.compile(r" Reason=(.*?)(?: \[(\S+)@[^\]]*\]|$)")
_NOT_REGISTERED = {"NOT_RESPONDING", "UNKNOWN", "INVALID_REG"}
_NOT_UP = {"DOWN", "DRAIN", "FAIL", "FUTURE"}


class Client:
    def __init__(self, config: str, bin_dir: str = "") -> None:
        self._config = config
        self._bin_dir = bin_dir

    def run(self, program: str, *args: str, timeout: float = 30) -> Result:
        return run(os.path.join(self._bin_dir, program), *args, env={"SLURM_CONF": self._config}, timeout=timeout)

    def ask(self, program: str, *args: str) -> str:
        return require(self.run(program, *args), f"`{program} {' '.join(args)}` failed")

    def parses(self) -> Result:
        """Expanding a hostlist loads the whole file, and contacts nobody."""
        return self.run("scontrol", "show", "hostnames", "x")

    def answers(self) -> bool:
        return " is UP" in self.run("scontrol", "ping", timeout=15).out

    def has_this_file(self) -> bool:
        return bool(re.search(r"^HASH_VAL += Match", self.run("scontrol", "show", "config").out, re.MULTILINE))

    def nodes(self) -> dict[str, LiveNode]:
        lines = self.ask("scontrol", "--all", "--oneliner", "show", "nodes").splitlines()
        return dict(_node(line) for line in lines if line.startswith("NodeName="))

    def partitions(self) -> dict[str, str]:
        """Each partition's state."""
        lines = self.ask("scontrol", "--all", "--oneliner", "show", "partitions").splitlines()
        rows = (_fields(line) for line in lines if line.startswith("PartitionName="))
        return {row["PartitionName"]: row["State"] for row in rows}

    def settings(self, names: tuple[str, ...]) -> dict[str, str]:
        shown = dict(re.findall(r"^(\w+) += (.*)$", self.ask("scontrol", "show", "config"), re.MULTILINE))
        return {name: shown.get(name, "") for name in names}

    def associations(self) -> list[list[str]]:
        """Pairs of account and user; none where there is no accounting yet."""
        cluster = self.settings(("ClusterName",))["ClusterName"]
        listed = self.run("sacctmgr", "-nP", "show", "association", f"cluster={cluster}", "format=Account,User")
        return [line.split("|") for line in listed.out.splitlines() if listed.ok]

    def jobs(self) -> list[Job]:
        """Every job that has not ended."""
        lines = self.ask("squeue", "--all", "--noheader", f"--format={'|'.join(_JOB_FIELDS.values())}").splitlines()
        return [cast(Job, dict(zip(_JOB_FIELDS, line.replace("(null)", "").split("|")))) for line in lines]


@contextlib.contextmanager
def working_client(config_dir: Path, bin_dir: str) -> Iterator[Client]:
    """Slurm's commands on the live files, or on the proven ones where an edit has broken slurm.conf."""
    client = Client(str(config_dir / "slurm.conf"), bin_dir)
    proven = (storage.load("cluster", ClusterRecord) or {}).get("files")
    if not proven or ((config_dir / "slurm.conf").exists() and client.parses().ok):
        yield client
    else:
        with trial_client(proven, bin_dir) as trial:
            yield trial


@contextlib.contextmanager
def trial_client(files: dict[str, str], bin_dir: str) -> Iterator[Client]:
    """Slurm's commands on files that are not live."""
    with tempfile.TemporaryDirectory(prefix="batchyard-") as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        yield Client(f"{folder}/slurm.conf", bin_dir)


def _fields(line: str) -> dict[str, str]:
    """The first of a name wins, because free text at a line's end may imitate one."""
    return dict(reversed(_FIELD.findall(line)))


def _node(line: str) -> tuple[str, LiveNode]:
    fields = _fields(line)
    flags = set(fields["State"].replace("*", "+NOT_RESPONDING").split("+"))
    reason = _REASON.search(line)
    registered = fields.get("SlurmdStartTime") not in (None, "None") and not flags & _NOT_REGISTERED
    return fields["NodeName"], {
        "state": fields["State"],
        "registered": registered,
        "up": registered and not flags & _NOT_UP,
        "closed": bool(flags & _NOT_UP),
        "reason": reason[1] if reason else "",
        "reason_by": (reason[2] or "") if reason else "",
        "partitions": fields.get("Partitions", ""),
        "dynamic": any(flag.startswith("DYNAMIC") for flag in flags),
    }
