"""Asks a running slurmctld about its cluster, through Slurm's own commands.

A command gives up after MessageTimeout, while a busy daemon and its jobs go on. So a question that gets no answer is
asked again, and then raises NoAnswer. No caller can take silence for an empty list or for a refusal.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from ..._host import daemons, storage
from ..._host.commands import NoAnswer, Result, require, run
from ..hostlist import fold
from ..live.reasons import has_slurms_words_by_root
from ..live.test_job import FOR_TEST
from ..protocol.records import ClusterRecord, DeclaredReservation
from ..protocol.surveys import Job, LiveNode, Reservation, ReservationState, Workload
from ..software.versions import V23_02, parse_version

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
    "reservations": "Reservation",
    "reason": "Reason",
}
_SEPARATOR = "\x1f"
# Root's profile may set these. They filter what the commands list, or add to what they do.
_OPTION_VARIABLE = re.compile(r"(SQUEUE|SINFO|SBATCH|SCANCEL|SCONTROL|SACCTMGR|SLURM)_")
_FIELD = re.compile(r"(\w+)=(\S*)")
_REASON = re.compile(r" Reason=(.*?)(?: \[(\S+)@[^\]]*\]|$)")
_NOT_REGISTERED = {"NOT_RESPONDING", "UNKNOWN", "INVALID_REG"}
_NOT_UP = {"DOWN", "DRAIN", "FAIL", "FUTURE"}
_PATIENCE_SECONDS = 60
# scontrol shows this time as a word.
_LAST_SECOND = 0xFFFFFFFF
_TIMED_OUT = "Socket timed out"
_SILENCE = re.compile(
    rf"{_TIMED_OUT}|Connection (timed out|reset|forced closed)|Zero Bytes|Unexpected missing socket"
    r"|(send|receive|shutdown) failure|in standby mode|Rate limit exceeded"
    r"|No response to persist_init|Getting response to message type"
)
# From a slurmctld that has stopped, but also from one that is starting or has too many callers.
_NO_CONNECTION = "(connect failure)"
# Slurm still carries out an order whose sender has given up, and then says this to its repetition.
_DONE_ALREADY = re.compile("Invalid node state specified|Duplicate reservation name")


class Client:
    def __init__(self, config: str, bin_dir: str = "", is_running: Callable[[], bool] = lambda: False) -> None:
        """`is_running` tells whether slurmctld's process is there, on a host that can see it."""
        self._bin_dir = bin_dir
        self._is_running = is_running
        self._seconds_asking = 0.0
        self._environment = {
            **dict.fromkeys(filter(_OPTION_VARIABLE.match, os.environ)),
            "SLURM_CONF": config,
            "SLURM_TIME_FORMAT": "%s",
            # The tasks of an array are otherwise cut short.
            "SLURM_BITSTR_LEN": "0",
            # With explicit_scancel a scrontab job needs --cron, an option that older releases would refuse.
            "SCANCEL_CRON": "1",
        }

    def run(self, program: str, *args: str, timeout: float = 30, user: str = "", stdin: str = "") -> Result:
        """Slurm's answer, which may be a refusal. Raises NoAnswer where there is none."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        result = self.run_once(program, *args, timeout=timeout, user=user, stdin=stdin)
        while self._is_silence(result):
            time.sleep(1)
            result = self.run_once(program, *args, timeout=2 * timeout, user=user, stdin=stdin)
            if _DONE_ALREADY.search(result.said):
                return Result(True, result.out)
            if time.monotonic() >= deadline and self._is_silence(result):
                daemon = "slurmdbd" if program == "sacctmgr" else "slurmctld"
                cause = result.err.strip().splitlines()[-1]
                raise NoAnswer(f"{daemon} has not answered {program} for {_PATIENCE_SECONDS} seconds ({cause})")
        return result

    def run_once(
        self,
        program: str,
        *args: str,
        timeout: float = 30,
        user: str = "",
        stdin: str = "",
        env: dict[str, str] | None = None,
    ) -> Result:
        """For an order that must not be given twice, and for a caller that polls."""
        started = time.monotonic()
        path = os.path.join(self._bin_dir, program)
        result = run(path, *args, stdin=stdin, env={**self._environment, **(env or {})}, timeout=timeout, user=user)
        self._seconds_asking += time.monotonic() - started
        return result

    def submit(self, options: Iterable[str], user: str, is_trial: bool = False, commands: str = "true") -> Result:
        """The job's options may come from a vault, so they stay out of the process list."""
        words = (re.sub(r"[^\w=:,./-]", r"\\\g<0>", option.replace("\n", " ")) for option in options)
        path = f"PATH={shlex.quote(self._bin_dir)}:$PATH\n" if self._bin_dir else ""
        script = "#!/bin/sh\n#SBATCH " + " ".join(f'"{word}"' for word in words) + f"\n{path}{commands}\n"
        return self.run("sbatch", "--test-only" if is_trial else "--parsable", user=user, stdin=script)

    def clock(self) -> float:
        """It stands still while a command runs, so that a slow answer does not use up a short wait."""
        return time.monotonic() - self._seconds_asking

    def ask(self, program: str, *args: str) -> str:
        return require(self.run(program, *args), f"`{program} {' '.join(args)}` failed")

    def set_nodes(self, names: Iterable[str], state: str, reason: str = "", may_be_refused: bool = False) -> None:
        """Drains, undrains or resumes the nodes, if there are any."""
        if nodes := fold(names):
            order = (
                "scontrol",
                "update",
                f"NodeName={nodes}",
                f"State={state}",
                *([f"Reason={reason}"] if reason else []),
            )
            (self.run if may_be_refused else self.ask)(*order)

    def set_partition(self, name: str, state: str) -> None:
        self.ask("scontrol", "update", f"PartitionName={name}", f"State={state}")

    def parses(self) -> Result:
        """Expanding a hostlist loads the whole file, and contacts nobody."""
        return self.run("scontrol", "show", "hostnames", "x")

    def answers(self) -> bool:
        return " is UP" in self.run_once("scontrol", "ping").out

    def is_there(self) -> bool:
        """Whether a slurmctld answers, or takes a question and is too busy to. A ping calls the latter DOWN."""
        return self.answers() or _TIMED_OUT in self.run_once("scontrol", "show", "config", timeout=120).err

    def has_this_file(self) -> bool:
        return bool(re.search(r"(?m)^HASH_VAL += Match", self.run_once("scontrol", "show", "config").out))

    def nodes(self) -> dict[str, LiveNode]:
        """Up to 22.05 this leaves out the cloud nodes that are powered down."""
        lines = self.ask("scontrol", "--all", "--future", "--oneliner", "show", "nodes").splitlines()
        nodes = dict(_node(line) for line in lines if line.startswith("NodeName="))
        self._restore_authors([node for node in nodes.values() if has_slurms_words_by_root(node)])
        return nodes

    def awaited_nodes(self) -> set[str]:
        """slurmctld forgets a node's boot time when it asks for a registration, and learns it from the answer."""
        return {name for name, row in self._records("nodes", "NodeName").items() if row.get("BootTime") == "None"}

    def hidden_node(self, name: str) -> LiveNode | None:
        """The state and reason of a node that nodes() leaves out. sinfo shows it when it is asked for it alone."""
        columns = f"--Format=StateComplete:{_SEPARATOR},User:{_SEPARATOR},Reason:{_SEPARATOR}"
        fields = self.run("sinfo", "--all", "--noheader", "--Node", f"--nodes={name}", columns).out.split(_SEPARATOR)
        if len(fields) < 3:
            return None
        state, user, reason, *__ = fields
        given = "" if reason == "none" else f" Reason={reason} [{user.partition('(')[0]}@]"
        return _node(f"NodeName={name} State={state.upper()}{given}")[1]

    def partitions(self) -> dict[str, dict[str, str]]:
        return self._records("partitions", "PartitionName")

    def reservations(self) -> dict[str, Reservation]:
        return {
            name: {
                "nodes": row["Nodes"],
                "partition": row["PartitionName"],
                "end": _number(row["EndTime"]),
                "is_flexible": "FLEX" in row.get("Flags", "").split(","),
            }
            for name, row in self.reservation_fields().items()
        }

    def reservation_fields(self) -> dict[str, dict[str, str]]:
        return self._records("reservations", "ReservationName")

    def reservation_state(self, recorded: dict[str, DeclaredReservation]) -> ReservationState:
        shown, now = self.reservation_fields(), int(time.time())
        for row in shown.values():
            row["MinutesAhead"] = str(max(0, round((_number(row["StartTime"]) - now) / 60)))
            row.update({key: _wall_clock(_number(row[key]) or _LAST_SECOND) for key in ("StartTime", "EndTime")})
        return {"time": now, "local_time": _wall_clock(now), "recorded": recorded, "shown": shown}

    def settings(self, names: tuple[str, ...]) -> dict[str, str]:
        listed = self.run("scontrol", "show", "config")
        shown = dict(re.findall(r"^(\w+) += (.*)$", listed.out, re.MULTILINE))
        # Its status is that of a closing ping, which fails where a working slurmctld does not run as SlurmUser.
        if "ClusterName" not in shown:
            require(listed, "`scontrol show config` failed")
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

    def job_field(self, name: str, *conditions: str) -> dict[str, str]:
        """By number, one more of squeue's fields for each job, also for those that have lately ended."""
        columns = f"--Format=JobID:{_SEPARATOR},{name}:{_SEPARATOR}"
        shown = self.ask("squeue", "--all", "--local", "--noheader", "--states=all", *conditions, columns)
        fields = shown.split(_SEPARATOR)
        return dict(zip(map(str.strip, fields[::2]), fields[1::2]))

    def workload(self) -> Workload:
        return {
            "jobs": self.listed_jobs("--states=all"),
            "reservations": self.reservations(),
            "nodes": self.nodes(),
            "partitions": self.partitions(),
        }

    def _restore_authors(self, nodes: list[LiveNode]) -> None:
        """Up to the first versions of 23.02, a reconfigure puts root's name to every reason."""
        if not nodes:
            return
        shown = self.settings(("SLURM_VERSION", "SlurmUser"))
        if parse_version(shown["SLURM_VERSION"]) <= V23_02:
            for node in nodes:
                node["reason_by"] = shown["SlurmUser"].partition("(")[0]

    def _is_silence(self, result: Result) -> bool:
        if result.ok:
            return False
        return bool(result.has_timed_out or _SILENCE.search(result.err)) or (
            _NO_CONNECTION in result.err and self._is_running()
        )

    def _records(self, kind: str, key: str) -> dict[str, dict[str, str]]:
        lines = self.ask("scontrol", "--all", "--oneliner", "show", kind).replace("(null)", "").splitlines()
        rows = (_fields(line) for line in lines if line.startswith(f"{key}="))
        return {row[key]: row for row in rows if not row[key].startswith(FOR_TEST)}


def controller_client(config_dir: Path, bin_dir: str) -> Client:
    """For the host on which slurmctld runs."""
    return Client(str(config_dir / "slurm.conf"), bin_dir, lambda: daemons.is_alive("slurmctld"))


@contextlib.contextmanager
def working_client(config_dir: Path, bin_dir: str) -> Iterator[Client]:
    """Slurm's commands on the live files, or on the verified ones where an edit has broken slurm.conf."""
    client = controller_client(config_dir, bin_dir)
    verified = (storage.load("cluster", ClusterRecord) or {}).get("files")
    if not verified or ((config_dir / "slurm.conf").exists() and client.parses().ok):
        yield client
    else:
        with trial_client(verified, bin_dir) as trial:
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
        yield controller_client(Path(folder), bin_dir)


def _fields(line: str) -> dict[str, str]:
    """The first of a name wins, because free text at a line's end may imitate one."""
    start, has_comment, comment = line.partition(" Comment=") if line.startswith("Reserv") else (line, "", "")
    return {**dict(reversed(_FIELD.findall(start))), **({"Comment": comment.strip()} if has_comment else {})}


def _node(line: str) -> tuple[str, LiveNode]:
    fields = _fields(line)
    flags = set(fields["State"].replace("*", "+NOT_RESPONDING").split("+"))
    reason = _REASON.search(line)
    registered = fields.get("SlurmdStartTime") not in (None, "None") and not flags & _NOT_REGISTERED
    memory, allocated = _number(fields.get("RealMemory", "")), _number(fields.get("AllocMem", ""))
    # 21.08 has no CPUEfctv.
    cpus = _number(fields.get("CPUEfctv", fields.get("CPUTot", "")))
    is_owned = any(fields.get(name, "N/A") != "N/A" for name in ("Owner", "MCS_label"))
    return fields["NodeName"], {
        "state": fields["State"],
        "registered": registered,
        "up": registered and not flags & _NOT_UP,
        "closed": bool(flags & _NOT_UP),
        "reason": reason[1] if reason else "",
        "reason_by": (reason[2] or "") if reason else "",
        "partitions": fields.get("Partitions", ""),
        "dynamic": any(flag.startswith("DYNAMIC") for flag in flags),
        "slurmd_start": _number(fields.get("SlurmdStartTime", "")),
        "free_cpus": 0 if is_owned else cpus - _number(fields.get("CPUAlloc", "")),
        "free_memory": memory - _number(fields.get("MemSpecLimit", "")) - allocated,
        "allocated_memory": allocated,
        "settings": {
            "Weight": fields.get("Weight", "1"),
            "Features": fields.get("AvailableFeatures", "").replace("(null)", ""),
        },
    }


def _job(fields: dict[str, Any]) -> Job:
    submitted, started = fields.pop("submitted"), fields.pop("started")
    fields["since"] = _number(started if fields["nodes"] else submitted)
    fields["state"], fields["end"] = true_state(fields["state"], fields["end"]), _number(fields["end"])
    return cast(Job, fields)


def true_state(shown: str, end: str) -> str:
    """A new slurmctld holds each job whose reservation no longer admits its user, even a job that has ended.

    squeue then no longer says how it ended.
    """
    return "COMPLETED" if shown == "RESV_DEL_HOLD" and 0 < _number(end) <= time.time() else shown


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def _wall_clock(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).isoformat()
