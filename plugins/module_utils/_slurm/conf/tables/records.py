"""The keys that follow NodeName, PartitionName and the other record keys of slurm.conf."""

from ...software.versions import V21_08, V23_02, V24_05, V25_05, V25_11, V26_05
from .option import YES_NO, flag, int16, int32, int64, text, time, words

NODE = (
    text("BcastAddr"),
    int16("Boards"),
    int16("CoreSpecCount"),
    int16("CoresPerSocket"),
    text("CpuBind"),
    int16("CPUs"),
    words("CpuSpecList"),
    words("Feature", alias_of="Features"),
    words("Features"),
    words("Gres"),
    text("GresConf", since=V25_11),
    int64("MemSpecLimit"),
    text("NodeAddr"),
    text("NodeHostname"),
    words("Parameters", since=V25_11),
    text("Port"),
    int16("Procs", alias_of="CPUs"),
    int64("RealMemory"),
    text("Reason"),
    int16("RestrictedCoresPerGPU", since=V24_05),
    int16("Sockets"),
    int16("SocketsPerBoard"),
    text("State"),
    text("SuspendTime", since=V26_05),
    int16("ThreadsPerCore"),
    int32("TmpDisk"),
    words("Topology", since=V25_05),
    words("TRESWeights"),
    int32("Weight"),
)

PARTITION = (
    words("AllocNodes"),
    words("AllowAccounts"),
    words("AllowGroups"),
    words("AllowQos"),
    text("Alternate"),
    text("CpuBind"),
    flag("Default"),
    time("DefaultTime"),
    int64("DefCpuPerGPU"),
    int64("DefMemPerCPU"),
    int64("DefMemPerGPU"),
    int64("DefMemPerNode"),
    words("DenyAccounts"),
    words("DenyQos"),
    flag("DisableRootJobs"),
    text("Exclusive", since=V26_05, booleans=("", "NO")),
    flag("ExclusiveTopo", since=V24_05),
    flag("ExclusiveUser"),
    int32("GraceTime"),
    flag("Hidden"),
    flag("LLN"),
    int32("MaxCPUsPerNode"),
    int32("MaxCPUsPerSocket", since=V23_02),
    int64("MaxMemPerCPU"),
    int64("MaxMemPerNode"),
    int32("MaxNodes"),
    time("MaxTime"),
    int32("MinNodes"),
    words("Nodes"),
    text("OverSubscribe", booleans=YES_NO),
    text("OverTimeLimit"),
    flag("PowerDownOnIdle", since=V23_02),
    words("PreemptMode", booleans=("", "OFF")),
    int16("Priority"),
    int16("PriorityJobFactor"),
    int16("PriorityTier"),
    text("QOS"),
    flag("ReqResv"),
    int16("ResumeTimeout", since=V21_08),
    flag("RootOnly"),
    text("SelectTypeParameters"),
    text("Shared", booleans=YES_NO, alias_of="OverSubscribe"),
    text("State"),
    text("SuspendTime", since=V21_08),
    int16("SuspendTimeout", since=V21_08),
    text("Topology", since=V25_05),
    words("TRESBillingWeights"),
)

NODESET = (
    text("Feature"),
    words("Nodes"),
)

DOWNNODES = (
    text("Reason"),
    text("State"),
)

FRONTEND = (
    words("AllowGroups", refused_from=V25_05),
    words("AllowUsers", refused_from=V25_05),
    words("DenyGroups", refused_from=V25_05),
    words("DenyUsers", refused_from=V25_05),
    text("FrontendAddr", refused_from=V25_05),
    int16("Port", refused_from=V25_05),
    text("Reason", refused_from=V25_05),
    text("State", refused_from=V25_05),
)

POWERACTION = (
    text("Location", since=V26_05),
    text("Program", since=V26_05),
)
