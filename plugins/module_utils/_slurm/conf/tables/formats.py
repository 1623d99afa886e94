"""The forms and bounds of single values that Slurm checks after parsing."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...software.versions import EVERY_RELEASE, NO_RELEASE, V22_05, V23_02, V23_11, V24_11, V26_05, Span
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
    ("slurm", "DebugFlags"): _format(r"(?i)(?!(?:.*,)?Task(?:,|$)).*", "free of Task, now CPU_Bind", NO_RELEASE),
    ("slurm", "Licenses"): _format(
        r"[,;]*(?:(?=[^,;])[^\s,;:=]*(?:[:=](?:\+?[0-9]+)?)?(?:[,;]+|$))*", "a list such as fluent:30,ansys:100"
    ),
    ("slurm", "PropagateResourceLimits"): _LIMITS,
    ("slurm", "PropagateResourceLimitsExcept"): _LIMITS,
    ("slurm", "RequeueExit"): _EXIT_CODES,
    ("slurm", "RequeueExitHold"): _EXIT_CODES,
    ("slurm", "SrunPortRange"): _format(r"[0-9]+-[0-9]+", "a range such as 60001-63000", NO_RELEASE),
    ("slurm", "SuspendTime"): _SECONDS,
    ("gres", "Links"): _format(
        r"(?:[0-9]+,)*-1(?:,[0-9]+)*", "a count of links to each GPU, with -1 for the line's own", NO_RELEASE
    ),
    ("node", "Features"): _format(r".+", "a list of one or more features", NO_RELEASE),
    ("node", "SuspendTime"): _SECONDS,
    ("partition", "OverSubscribe"): _format(
        r"(?i)(?!YES:|FORCE:).*|YES:0*(?:[2-9]|[1-9][0-9]).*|FORCE:0*[1-9].*",
        "YES with a count from 2, or FORCE with one from 1",
        NO_RELEASE,
    ),
    ("partition", "OverTimeLimit"): _format(r"(?i)[0-9]+|UNLIMITED|INFINITE", "minutes, or UNLIMITED", NO_RELEASE),
    # Here Slurm reads NONE as 0.
    ("partition", "SuspendTime"): _format(r"(?i)[0-9]+|-1|INFINITE", _SECONDS.expected, NO_RELEASE),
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

_INT_MAX = (1 << 31) - 1
# By key, the words that take a number. Outside the bounds, Slurm mostly logs an error and takes its default.
PARAMETER_BOUNDS = {
    "CommunicationParameters": {
        word: Bounds(0, _INT_MAX, NO_RELEASE) for word in ("keepaliveinterval", "keepaliveprobes", "keepalivetime")
    },
    "SchedulerParameters": {
        "max_script_size": Bounds(-_INT_MAX, 512 << 20),
        "max_submit_line_size": Bounds(-_INT_MAX, 2 << 20, Span(since=V23_11)),
        **{
            word: Bounds(low, high, NO_RELEASE)
            for word, low, high in (
                ("batch_sched_delay", 0, None),
                ("bf_interval", 1, 10_800),
                ("bf_job_part_count_reserve", 0, 100_000),
                ("bf_max_job_array_resv", 0, 1_000),
                ("bf_max_job_assoc", 0, None),
                ("bf_max_job_part", 0, None),
                ("bf_max_job_start", 0, 10_000),
                ("bf_max_job_test", 1, 1_000_000),
                ("bf_max_job_user", 0, None),
                ("bf_max_job_user_part", 0, None),
                ("bf_max_time", 1, 3_600),
                ("bf_min_age_reserve", 0, 2_592_000),
                ("bf_min_prio_reserve", 1, 0xFFFFFFFF),
                ("bf_node_space_size", 2, 2_000_000),
                ("bf_resolution", 1, 3_600),
                ("bf_topopt_iterations", 2, 30),
                ("bf_window", 1, 43_200),
                ("bf_window_linear", 1, None),
                ("bf_yield_interval", 1, 10_000_000),
                ("bf_yield_rpc_cnt", 0, 200),
                ("bf_yield_sleep", 1, 10_000_000),
                ("build_queue_timeout", 100, None),
                ("correspond_after_task_cnt", 10, None),
                ("default_queue_depth", 0, None),
                ("max_rpc_cnt", 0, 1_000),
                ("max_sched_time", 1, None),
                ("partition_job_depth", 0, None),
                ("sched_interval", -1, None),
                ("sched_max_job_start", 0, None),
                ("sched_min_interval", 0, None),
            )
        },
    },
}
SUSPEND_TIME_RANGE_CHECKED = {"slurm": Span(since=V23_02), "partition": Span(since=V22_05), "node": Span(since=V26_05)}
