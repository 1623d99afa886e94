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
from ..messages import Job, LiveNode, Reservation, Workload
from ..records import ClusterRecord

# squeue's name for each. The reason is free text, so it comes last.
_JOB_FIELDS = {
    "number": "JobID",
    "id": "JobArrayID",
    "state": "State",
    "user": "UserName",
    "nodes": "NodeList",
    "partitions": "Partition",
    "required_nodes": "ReqNodes",
    "account": "Account",
    "qos": "QOS",
    "submitted": "SubmitTime",
    "started": "StartTime",
    "end": "EndTime",
    "time_limit": "TimeLimit",
    "node_count": "NumNodes",
    "resources": "tres-alloc",
    "cpus": "MinCpus",
    "memory": "MinMemory",
    "gres": "tres-per-node",
    "features": "Feature",
    "licenses": "Licenses",
    "reason": "Reason",
}
_SEPARATOR = "\x1f"
# Root's profile may set these. They filter what the commands list, or add to what they do.
_OPTION_VARIABLE = re.compile(r"(SQUEUE|SBATCH|SCANCEL|SCONTROL|SACCTMGR|SLURM)_")
_FIELD = re.compile(r"(\w+)=(\S*)")
_REASON = re.compile(r" Reason=(.*?)(?: \[(\S+)@[^\]]*\]|$)")
_NOT_REGISTERED = {"NOT_RESPONDING", "UNKNOWN", "INVALID_REG"}
_NOT_UP = {"DOWN", "DRAIN", "FAIL", "FUTURE"}


class Client:
    def __init__(self, config: str, bin_dir: str = "") -> None:
        self._bin_dir = bin_dir
        self._environment = {
            **dict.fromkeys(filter(_OPTION_VARIABLE.match, os.environ)),
            "SLURM_CONF": config,
            "SLURM_TIME_FORMAT": "%s",
            # The tasks of an array are otherwise cut short.
            "SLURM_BITSTR_LEN": "0",
        }

    def run(self, program: str, *args: str, timeout: float = 30, user: str = "") -> Result:
        return run(os.path.join(self._bin_dir, program), *args, env=self._environment, timeout=timeout, user=user)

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

    def partitions(self) -> dict[str, dict[str, str]]:
        return self._records("partitions", "PartitionName")

    def reservations(self) -> dict[str, Reservation]:
        return {
            name: {
                "nodes": row["Nodes"],
                "partition": row["PartitionName"],
                "end": _number(row["EndTime"]),
                "is_in_maintenance": row["State"] == "ACTIVE" and "MAINT" in row["Flags"].split(","),
                "first_user": "" if row["Users"].startswith(("-", "(")) else row["Users"].partition(",")[0],
            }
            for name, row in self._records("reservations", "ReservationName").items()
        }

    def settings(self, names: tuple[str, ...]) -> dict[str, str]:
        shown = dict(re.findall(r"^(\w+) += (.*)$", self.ask("scontrol", "show", "config"), re.MULTILINE))
        return {name: shown.get(name, "") for name in names}

    def min_job_age(self) -> int:
        return _number(self.settings(("MinJobAge",))["MinJobAge"].partition(" ")[0])

    def associations(self) -> list[list[str]]:
        """Pairs of account and user; none where there is no accounting yet."""
        cluster = self.settings(("ClusterName",))["ClusterName"]
        listed = self.run("sacctmgr", "-nP", "show", "association", f"cluster={cluster}", "format=Account,User")
        return [line.split("|") for line in listed.out.splitlines() if listed.ok]

    def jobs(self) -> list[Job]:
        """Every job that has not ended."""
        return self.listed_jobs()

    def listed_jobs(self, *conditions: str) -> list[Job]:
        columns = ",".join(f"{name}:{_SEPARATOR}" for name in _JOB_FIELDS.values())
        listed = self.run("squeue", "--all", "--local", "--noheader", *conditions, f"--Format={columns}", timeout=120)
        rows = (line.split(_SEPARATOR) for line in require(listed, "squeue failed").replace("(null)", "").split("\n"))
        return [_job(dict(zip(_JOB_FIELDS, row))) for row in rows if len(row) >= len(_JOB_FIELDS)]

    def workload(self) -> Workload:
        return {
            "jobs": self.listed_jobs("--states=all"),
            "reservations": self.reservations(),
            "nodes": self.nodes(),
            "partitions": self.partitions(),
        }

    def _records(self, kind: str, key: str) -> dict[str, dict[str, str]]:
        lines = self.ask("scontrol", "--all", "--oneliner", "show", kind).replace("(null)", "").splitlines()
        return {row[key]: row for row in (_fields(line) for line in lines if line.startswith(f"{key}="))}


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
            Path(folder, name).chmod(0o644)
        # Ordinary users read them for the trial submissions, as they read the live ones.
        os.chmod(folder, 0o755)
        yield Client(f"{folder}/slurm.conf", bin_dir)


def _fields(line: str) -> dict[str, str]:
    """The first of a name wins, because free text at a line's end may imitate one."""
    return dict(reversed(_FIELD.findall(line)))


def _node(line: str) -> tuple[str, LiveNode]:
    fields = _fields(line)
    flags = set(fields["State"].replace("*", "+NOT_RESPONDING").split("+"))
    reason = _REASON.search(line)
    registered = fields.get("SlurmdStartTime") not in (None, "None") and not flags & _NOT_REGISTERED
    memory, allocated = _number(fields.get("RealMemory", "")), _number(fields.get("AllocMem", ""))
    return fields["NodeName"], {
        "state": fields["State"],
        "registered": registered,
        "up": registered and not flags & _NOT_UP,
        "closed": bool(flags & _NOT_UP),
        "reason": reason[1] if reason else "",
        "reason_by": (reason[2] or "") if reason else "",
        "partitions": fields.get("Partitions", ""),
        "dynamic": any(flag.startswith("DYNAMIC") for flag in flags),
        "free_cpus": _number(fields.get("CPUEfctv", "")) - _number(fields.get("CPUAlloc", "")),
        "free_memory": memory - _number(fields.get("MemSpecLimit", "")) - allocated,
        "allocated_memory": allocated,
        "settings": {
            "Weight": fields.get("Weight", "1"),
            "Features": fields.get("AvailableFeatures", "").replace("(null)", ""),
        },
    }


def _job(fields: dict[str, str]) -> Job:
    submitted, started = _number(fields.pop("submitted")), _number(fields.pop("started"))
    since = started if fields["nodes"] else submitted
    return cast(Job, {**fields, "since": since, "end": _number(fields["end"])})


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0
