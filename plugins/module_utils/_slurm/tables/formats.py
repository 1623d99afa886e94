"""The forms and bounds of single values that Slurm checks after parsing."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..versions import EVERY_RELEASE, NO_RELEASE, V22_05, V23_02, V23_11, V24_11, V26_05, Span
from .words import RESOURCE_LIMITS


class Format(NamedTuple):
    pattern: re.Pattern[str]
    # Completes "is not ...".
    expected: str
    # Where another form is fatal. Elsewhere Slurm ignores it, or reads what it can.
    refused_in: Span = EVERY_RELEASE


class Bounds(NamedTuple):
    low: int
    high: int | None = None
    refused_in: Span = EVERY_RELEASE


def _format(pattern: str, expected: str, refused_in: Span = EVERY_RELEASE) -> Format:
    return Format(re.compile(pattern, re.ASCII), expected, refused_in)


_LIMIT = f"(?:RLIMIT_)?(?:{'|'.join(RESOURCE_LIMITS)})"
_LIMITS = _format(
    rf"ALL|NONE|[,\s]*(?:{_LIMIT}(?:[,\s]+|$))*", f"ALL, NONE or a list of {', '.join(RESOURCE_LIMITS)}, in capitals"
)
_PURGE = _format(
    r"(?i)[0-9]+(?:h|ho|hou|hours?|d|da|days?|m|mo|mon|mont|months?)?", "an age such as 12months or 30days"
)
_SECONDS = _format(r"(?i)[0-9]+|-1|INFINITE|NONE", "a number of seconds, or INFINITE", NO_RELEASE)
_EXIT_CODES = _format(r"[0-9,\[\]-]*", "a list of exit codes such as 1-9,18", NO_RELEASE)
_PROGRAM = _format(r"/.*", "an absolute path", Span(since=V23_02))

FORMATS = {
    ("slurm", "EpilogSlurmctld"): _PROGRAM,
    ("slurm", "PrologSlurmctld"): _PROGRAM,
    ("slurm", "BcastExclude"): _format(r"(?i)none|,*(?:/[^,]*(?:,+|$))*", "none, or a list of absolute paths"),
    ("slurm", "Licenses"): _format(
        r"[,;]*(?:(?=[^,;])[^\s,;:=]*(?:[:=](?:\+?[0-9]+)?)?(?:[,;]+|$))*", "a list such as fluent:30,ansys:100"
    ),
    ("slurm", "PropagateResourceLimits"): _LIMITS,
    ("slurm", "PropagateResourceLimitsExcept"): _LIMITS,
    ("slurm", "RequeueExit"): _EXIT_CODES,
    ("slurm", "RequeueExitHold"): _EXIT_CODES,
    ("slurm", "SrunPortRange"): _format(r"[0-9]+-[0-9]+", "a range such as 60001-63000", NO_RELEASE),
    ("slurm", "SuspendTime"): _SECONDS,
    ("node", "SuspendTime"): _SECONDS,
    ("partition", "OverTimeLimit"): _format(r"(?i)[0-9]+|UNLIMITED|INFINITE", "minutes, or UNLIMITED", NO_RELEASE),
    ("partition", "SuspendTime"): _SECONDS,
    **{
        ("slurmdbd", f"Purge{what}After"): _PURGE
        for what in ("Event", "Job", "JobEnv", "JobScript", "Resv", "Step", "Suspend", "TXN", "Usage")
    },
}

BOUNDS = {
    ("slurm", "FirstJobId"): Bounds(1),
    ("slurm", "JobRequeue"): Bounds(0, 1, NO_RELEASE),
    ("slurm", "MaxArraySize"): Bounds(0, 4_000_001, NO_RELEASE),
    ("slurm", "MaxDBDMsgs"): Bounds(10_000),
    ("slurm", "MaxJobCount"): Bounds(1),
    ("slurm", "MaxJobId"): Bounds(0, 0x03FFFFFF, NO_RELEASE),
    ("slurm", "MaxNodeCount"): Bounds(0, 65_536, Span(since=V24_11)),
    ("slurm", "MaxStepCount"): Bounds(1),
    ("slurm", "MinJobAge"): Bounds(2, None, NO_RELEASE),
    ("slurm", "PropagatePrioProcess"): Bounds(0, 2),
    ("slurm", "ReturnToService"): Bounds(0, 2, NO_RELEASE),
    ("slurm", "SchedulerTimeSlice"): Bounds(5, None, NO_RELEASE),
    ("slurm", "TreeWidth"): Bounds(1, None, NO_RELEASE),
    ("cgroup", "MemorySwappiness"): Bounds(0, 100, NO_RELEASE),
}

# Words of SchedulerParameters, and the most that each may be set to.
SCHEDULER_CEILINGS = {
    "max_script_size": (512 << 20, EVERY_RELEASE),
    "max_submit_line_size": (2 << 20, Span(since=V23_11)),
}
SUSPEND_TIME_RANGE_CHECKED = {"slurm": Span(since=V23_02), "partition": Span(since=V22_05), "node": Span(since=V26_05)}
