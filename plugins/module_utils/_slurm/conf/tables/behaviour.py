"""The releases in which each rule holds, for rules that are not about a single key or word."""

from ...software.versions import V21_08, V22_05, V23_02, V23_11, V24_05, V24_11, V25_05, V25_11, V26_05, Span

# Earlier releases look beside the file that has the Include.
INCLUDES_BESIDE_MAIN_FILE = Span(since=V23_02)

NEEDS_A_NODE = Span(until=V23_02)
NEEDS_A_PARTITION = Span(until=V23_02)
ALL_IS_RESERVED = Span(since=V22_05)
ZERO_MAX_NODE_COUNT_IS_UNSET = Span(until=V23_02)
NODE_LIMIT = Span(since=V24_11)
MAX_NODES = 65_536

HOSTLIST_SUFFIXES = Span(since=V23_11)
# feature{name}, switch{name} and the like, in place of a node's name.
HOSTLIST_FUNCTIONS = Span(since=V24_11)
NODESET_OF_ALL = Span(since=V23_02)
# ALL and the names of NodeSets, in SuspendExcNodes.
NODESETS_EXCLUDED_FROM_SUSPEND = Span(since=V24_05)
NODESET_NAME_CLASH_REFUSED = Span(since=V24_11)

HOSTNAME_COUNT_CHECKED = Span(since=V24_11)
# The consumable-resource plugins refuse CPUs=Sockets where a socket has several cores.
CPUS_AS_SOCKETS_REFUSED = Span(until=V23_02)

CONS_TRES_BY_DEFAULT = Span(since=V23_11)
MULTIFACTOR_BY_DEFAULT = Span(since=V23_11)
# slurmctld starts, and then crashes as it works out fair shares.
CLASSIC_FAIR_SHARE_NEEDS_DATABASE = Span(V23_11, V25_11)
LINEAR_EXCLUDES_TREE = Span(since=V24_05)
LONE_HEALTH_CHECK_STATES = Span(since=V26_05)
# Earlier releases serve no metrics at all under PrivateData.
METRICS_FOR_TOKENS = Span(since=V26_05)
BAD_PARTITION_PREEMPT_MODE_REFUSED = Span(until=V24_11)
UNKILLABLE_TIMEOUT_CHECKED = Span(since=V24_05)
MPI_NEEDS_PORTS = Span(until=V23_02)
# cgroup.conf still has the key, but refuses a yes.
TASK_AFFINITY_ONLY_OFF = Span(V21_08, V22_05)

TOPOLOGY_YAML = Span(since=V25_05)
EMPTY_TOPOLOGY_REFUSED = Span(since=V25_11)
SMALL_BLOCKS_REFUSED = Span(V23_11, V25_05)
TOPOLOGY_NEEDS_NODES = Span(until=V25_05)
UNKNOWN_BLOCK_REFUSED = Span(since=V25_11)
MAX_BLOCK_LEVELS = 16
MAX_RING_NODES = 16

# Keys that a line does not take from the DEFAULT lines above it.
NOT_INHERITED = {
    "node": {"BcastAddr": Span(), "GresConf": Span(), "NodeAddr": Span(), "NodeHostname": Span()},
    "partition": {
        "DisableRootJobs": Span(),
        "ExclusiveTopo": Span(),
        "ExclusiveUser": Span(),
        "PowerDownOnIdle": Span(),
        "SelectTypeParameters": Span(),
        "SuspendTime": Span(since=V22_05),
    },
}

# Keys that still work, and the releases that have their replacement.
DEPRECATED = {
    "AcctGatherInfinibandType": Span(),
    "BackupAddr": Span(),
    "BackupController": Span(),
    "ControlAddr": Span(),
    "ControlMachine": Span(),
    "CryptoType": Span(),
    "JobContainerType": Span(since=V25_11),
    "KeepAliveTime": Span(since=V22_05),
    "SbcastParameters": Span(since=V21_08),
}

# A key, two of its words that exclude each other, and where that is fatal.
EXCLUSIVE_WORDS = (
    ("JobAcctGatherParams", "UsePss", "NoShared", Span(since=V22_05)),
    ("LaunchParameters", "enable_nss_slurm", "disable_send_gids", Span()),
    ("TaskPluginParam", "SlurmdOffSpec", "SlurmdSpecOverride", Span(since=V25_05)),
)
# The first key is ignored where the second is set too.
OVERRULED = (
    ("BackupAddr", "SlurmctldHost"),
    ("BackupController", "SlurmctldHost"),
    ("ControlAddr", "SlurmctldHost"),
    ("ControlMachine", "SlurmctldHost"),
    ("DefMemPerCPU", "DefMemPerNode"),
    ("DenyAccounts", "AllowAccounts"),
    ("DenyQos", "AllowQos"),
    ("MaxMemPerCPU", "MaxMemPerNode"),
    ("PriorityJobFactor", "Priority"),
    ("PriorityTier", "Priority"),
    ("PropagateResourceLimits", "PropagateResourceLimitsExcept"),
)

# A key, one of its plugins, and the file beside slurm.conf without which that plugin does not load.
PLUGIN_FILES = (
    ("AcctGatherProfileType", "hdf5", "acct_gather.conf"),
    ("AcctGatherProfileType", "influxdb", "acct_gather.conf"),
    ("BurstBufferType", "lua", "burst_buffer.lua"),
    ("CliFilterPlugins", "lua", "cli_filter.lua"),
    ("JobContainerType", "tmpfs", "job_container.conf"),
    ("JobSubmitPlugins", "lua", "job_submit.lua"),
    ("NamespaceType", "tmpfs", "job_container.conf"),
)
# What Slurm itself looks for beside slurm.conf, apart from the files that have variables of their own.
OTHER_FILES = (
    "acct_gather.conf",
    "burst_buffer.conf",
    "burst_buffer.lua",
    "cli_filter.lua",
    "helpers.conf",
    "job_container.conf",
    "job_submit.lua",
    "knl_generic.conf",
    "mpi.conf",
    "namespace.yaml",
    "oci.conf",
    "plugstack.conf",
    "resources.yaml",
    "scrun.lua",
    "topology.yaml",
)
# Those of them that only a plugin reads: the keys that choose it, and a pattern for its name.
READ_BY_PLUGIN = {
    "burst_buffer.conf": (("BurstBufferType",), "."),
    "burst_buffer.lua": (("BurstBufferType",), "lua"),
    "helpers.conf": (("NodeFeaturesPlugins",), "helpers"),
    "job_container.conf": (("JobContainerType", "NamespaceType"), "tmpfs"),
    "knl_generic.conf": (("NodeFeaturesPlugins",), "knl_generic"),
    "namespace.yaml": (("NamespaceType", "JobContainerType"), "linux"),
}
# The Flags of gres.conf that slurmd compares from line to line. Before 23.02 it compares only those that end in _env.
GRES_FLAGS = (
    *("amd_gpu_env", "intel_gpu_env", "no_gpu_env", "nvidia_gpu_env", "opencl_env"),
    *("countonly", "env_uuid", "explicit", "one_sharing"),
)
ALL_GRES_FLAGS_COMPARED = Span(since=V23_02)
# Other releases pass over a line that has none of those that end in _env.
EVERY_GRES_FLAGS_LINE_COMPARED = Span(V23_02, V26_05)
# Before Dirs, a job's own folders are always /tmp and /dev/shm.
JOB_CONTAINER_HAS_DIRS = Span(since=V23_02)
# Whether a node may have no BasePath, or BasePath=none.
JOB_CONTAINER_MAY_BE_OFF = Span(since=V23_11)
# Where these programs have a relative path, slurmd looks for them beside slurm.conf.
FOUND_BESIDE_SLURM_CONF = {
    **dict.fromkeys(("Prolog", "Epilog"), Span(since=V23_11)),
    **dict.fromkeys(("TaskProlog", "TaskEpilog"), Span(since=V25_11)),
}
# slurmdbd puts the name before those of its tables, and MySQL allows a table's name 64 characters.
MAX_CLUSTER_NAME = 40
