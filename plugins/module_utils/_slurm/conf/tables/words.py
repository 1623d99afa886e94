"""The words that Slurm accepts as the values of its enumerated settings, by release."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...software.versions import (
    EVERY_RELEASE,
    NO_RELEASE,
    V22_05,
    V23_02,
    V23_11,
    V24_05,
    V24_11,
    V25_05,
    V25_11,
    V26_05,
    Span,
)


class Vocabulary(NamedTuple):
    # By the lower-case word: its documented spelling, and the releases that have it.
    words: dict[str, tuple[str, Span]]
    # Where any other word is fatal. Elsewhere Slurm ignores it.
    refused_in: Span
    # Further accepted forms, such as a number.
    also: re.Pattern[str] | None

    def spelling(self, word: str) -> str:
        return self.words[word.lower()][0] if word.lower() in self.words else word


def _vocabulary(
    always: str, dated: dict[str, Span] | None = None, *, refused_in: Span = EVERY_RELEASE, also: str | None = None
) -> Vocabulary:
    groups = {always: EVERY_RELEASE, **(dated or {})}
    words = {word.lower(): (word, span) for group, span in groups.items() for word in group.split()}
    return Vocabulary(words, refused_in, re.compile(also, re.IGNORECASE | re.DOTALL) if also else None)


_LOG_LEVEL = _vocabulary("quiet fatal error info verbose debug debug2 debug3 debug4 debug5", also=r"[0-9].*")
_DEBUG_FLAGS = _vocabulary(
    """Accrue Agent Backfill BackfillMap BurstBuffer Cgroup CPU_Bind CpuFrequency Data DB_Archive DB_Assoc DB_Event
    DB_Job DB_QOS DB_Query DB_Reservation DB_Resource DB_Step DB_TRES DB_Usage DB_WCKey Dependency Elasticsearch Energy
    Federation Gang Gres Hetjob Interconnect JAG JobAccountGather JobContainer License Net NetRaw Network NetworkRaw
    NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile Protocol Reservation Route Script SelectType Steps
    Switch Task TraceJobs Trigger Triggers WorkQ WorkQueue""",
    {
        "ExtSensors TimeCray": Span(until=V24_05),
        "FrontEnd": Span(until=V25_05),
        "MPI": Span(since=V22_05),
        "JobComp": Span(since=V23_02),
        "GLOB_SILENCE Sack": Span(since=V23_11),
        "AuditRPCs DBD_Agent TLS": Span(since=V24_05),
        "ConMgr": Span(since=V24_11),
        "AuditTLS": Span(since=V25_05),
        "Metrics Namespace": Span(since=V25_11),
        "Thread Threads": Span(since=V26_05),
    },
)
_PREEMPT_MODE = _vocabulary(
    "OFF CANCEL GANG REQUEUE SUSPEND CLUSTER ON", {"WITHIN": Span(since=V22_05), "PRIORITY": Span(since=V25_05)}
)
_NODE_STATE = _vocabulary("UNKNOWN CLOUD DOWN DRAIN FAIL FUTURE IDLE ALLOCATED MIXED", also=r"(?:CLOUD|DRAIN|FAIL).*")
_CPU_BIND = _vocabulary(
    "none socket ldom core thread off no sockets ldoms cores threads v verbose", refused_in=NO_RELEASE
)
_GOVERNORS = _vocabulary("Conservative OnDemand Performance PowerSave SchedUtil UserSpace", refused_in=NO_RELEASE)
_OVERSUBSCRIBE = _vocabulary("NO YES FORCE EXCLUSIVE", also=r"(?:YES|FORCE):.*")
_PRIVATE_DATA = _vocabulary(
    "accounts events jobs nodes partitions reservations usage users all",
    {"cloud": Span(until=V23_02)},
    refused_in=NO_RELEASE,
    also="account|event|job|node|partition|reservation|user",
)
_LOG_TIME_FORMAT = _vocabulary(
    "iso8601 iso8601_ms rfc5424 rfc5424_ms clock short thread_id",
    {"rfc3339": Span(since=V23_02)},
    refused_in=NO_RELEASE,
    also=r"(?:(?:iso8601|rfc5424)(?:_ms)?|rfc3339|clock|short|thread_id|format_stderr|,)+",
)

VOCABULARIES = {
    ("slurm", "AccountingStorageEnforce"): _vocabulary(
        "associations limits nojobs nosteps qos safe wckeys all", also="[12]"
    ),
    ("slurm", "AccountingStoreFlags"): _vocabulary(
        "job_comment job_env job_script",
        {"job_extra": Span(since=V23_02), "no_stdio": Span(since=V24_05)},
        refused_in=NO_RELEASE,
    ),
    ("slurm", "CpuFreqDef"): _GOVERNORS,
    ("slurm", "CpuFreqGovernors"): _GOVERNORS,
    ("slurm", "DebugFlags"): _DEBUG_FLAGS,
    ("slurm", "EnforcePartLimits"): _vocabulary("ALL ANY NO YES", also="up|true|1|down|false|0"),
    ("slurm", "HealthCheckNodeState"): _vocabulary(
        "ALLOC ANY CYCLE IDLE MIXED",
        {"NONDRAINED_IDLE": Span(since=V23_02), "START_ONLY": Span(since=V25_11), "REBOOT_ONLY": Span(since=V26_05)},
        refused_in=NO_RELEASE,
    ),
    ("slurm", "LogTimeFormat"): _LOG_TIME_FORMAT,
    ("slurm", "PreemptMode"): _PREEMPT_MODE,
    ("slurm", "PriorityFlags"): _vocabulary(
        """ACCRUE_ALWAYS CALCULATE_RUNNING DEPTH_OBLIVIOUS FAIR_TREE INCR_ONLY MAX_TRES NO_FAIR_TREE NO_NORMAL_ALL
        NO_NORMAL_ASSOC NO_NORMAL_PART NO_NORMAL_QOS NO_NORMAL_TRES SMALL_RELATIVE_TO_TIME""",
        {"MAX_TRES_GRES": Span(since=V25_05)},
        refused_in=NO_RELEASE,
    ),
    ("slurm", "PriorityUsageResetPeriod"): _vocabulary("NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY"),
    ("slurm", "PrivateData"): _PRIVATE_DATA,
    ("slurm", "PrologFlags"): _vocabulary(
        "Alloc Contain NoHold Serial X11",
        {"DeferBatch": Span(since=V22_05), "ForceRequeueOnFail": Span(since=V23_02), "RunInJob": Span(since=V24_05)},
    ),
    ("slurm", "ReconfigFlags"): _vocabulary(
        "KeepPartInfo KeepPartState",
        {"KeepPowerSaveSettings": Span(since=V23_02), "KeepNodeStateFuture": Span(V24_11, V25_05)},
        refused_in=NO_RELEASE,
    ),
    ("slurm", "SelectTypeParameters"): _vocabulary(
        """CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory CR_Memory
        CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_ONE_TASK_PER_CORE CR_Pack_Nodes""",
        {
            "CR_ALLOCATE_FULL_SOCKET": Span(until=V23_02),
            "OTHER_CONS_RES": Span(until=V23_11),
            "OTHER_CONS_TRES": Span(until=V24_05),
            "ENFORCE_BINDING_GRES LL_SHARED_GRES": Span(since=V23_11),
            "MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES": Span(since=V23_11),
            "CR_NO_DIST_TOPO_BLOCK": Span(since=V26_05),
        },
    ),
    ("slurm", "SlurmctldDebug"): _LOG_LEVEL,
    ("slurm", "SlurmctldSyslogDebug"): _LOG_LEVEL,
    ("slurm", "SlurmdDebug"): _LOG_LEVEL,
    ("slurm", "SlurmdSyslogDebug"): _LOG_LEVEL,
    # Slurm also takes the start of a word, and MAINT is the usual one.
    ("slurm", "SuspendExcStates"): _vocabulary(
        """CLOUD DOWN DRAIN DYNAMIC_FUTURE DYNAMIC_NORM FAIL INVALID_REG MAINTENANCE NOT_RESPONDING PLANNED RESERVED""",
        {"EXTERNAL": Span(since=V25_05)},
        refused_in=NO_RELEASE,
        also="MAINT",
    ),
    ("slurm", "TaskPluginParam"): _vocabulary(
        """None Cores Sockets Threads Verbose SlurmdOffSpec
        Autobind=None Autobind=Cores Autobind=Sockets Autobind=Threads""",
        {"Boards": Span(until=V22_05), "OOMKillStep": Span(since=V24_11), "SlurmdSpecOverride": Span(since=V25_05)},
    ),
    ("node", "CpuBind"): _CPU_BIND,
    ("node", "State"): _NODE_STATE,
    ("partition", "CpuBind"): _CPU_BIND,
    ("partition", "Exclusive"): _vocabulary("NO NODE USER TOPO"),
    ("partition", "OverSubscribe"): _OVERSUBSCRIBE,
    # From 24.11, taking GANG out of a partition's mode also hides that it is invalid.
    ("partition", "PreemptMode"): _PREEMPT_MODE._replace(refused_in=Span(until=V24_11)),
    ("partition", "SelectTypeParameters"): _vocabulary(
        "CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory", also=r"CR_(?:Core|Socket).*"
    ),
    ("partition", "State"): _vocabulary("UP DOWN DRAIN INACTIVE", also=r"(?:UP|DOWN|DRAIN|INACTIVE).*"),
    ("downnodes", "State"): _NODE_STATE._replace(refused_in=NO_RELEASE),
    ("poweraction", "Location"): _vocabulary("slurmctld slurmd"),
    ("gres", "AutoDetect"): _vocabulary(
        "nvml rsmi off",
        {"oneapi": Span(since=V22_05), "nrt": Span(since=V23_11), "nvidia": Span(since=V24_11)},
        refused_in=NO_RELEASE,
    ),
    ("slurmdbd", "DebugFlags"): _DEBUG_FLAGS,
    ("slurmdbd", "DebugLevel"): _LOG_LEVEL,
    ("slurmdbd", "DebugLevelSyslog"): _LOG_LEVEL,
    ("slurmdbd", "LogTimeFormat"): _LOG_TIME_FORMAT,
    ("slurmdbd", "PrivateData"): _PRIVATE_DATA,
}

# Slurm compares these with their letter case.
RESOURCE_LIMITS = ("AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK")
