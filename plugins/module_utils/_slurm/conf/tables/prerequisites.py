"""Settings that need another one, after Slurm's manual pages. Where the source says otherwise, the source counts."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from ...software.versions import EVERY_RELEASE, NO_RELEASE, V22_05, V23_02, V23_11, V24_05, V25_05, V25_11, V26_05, Span

# Any value, even one that turns the setting off.
PRESENT = ".*"


class Term(NamedTuple):
    """Some settings of one section. Without `words` they count where they are on, and with it, where they hold one."""

    section: str
    # Both are patterns for any letter case, with a space between alternatives. A plugin's prefix may be left out.
    keys: str
    words: str = ""


class Need(NamedTuple):
    name: str
    fix: str
    # Any one of them meets it.
    terms: tuple[Term, ...]


class Row(NamedTuple):
    subject: Term
    need: Need
    holds_in: Span = EVERY_RELEASE
    # Where a daemon does not start without it.
    refused_in: Span = NO_RELEASE
    effect: str = "does nothing"
    code: str = "setting-ineffective"


slurm, node, partition, cgroup, slurmdbd, oci, acct_gather = (
    partial(Term, section) for section in ("slurm", "node", "partition", "cgroup", "slurmdbd", "oci", "acct_gather")
)
_fatal = partial(Row, refused_in=EVERY_RELEASE)
_for_containers = partial(Row, effect="cannot start a container", code="container-unusable")


def _need(name: str, *terms: Term, fix: str = "Set that") -> Need:
    return Need(name, fix, terms)


def _set(key: str, value: str = "", section: str = "slurm") -> Need:
    """A key that is on, or that holds a word or a plugin."""
    name = f"{key}={value}" if value else key
    return _need(name, Term(section, key, value.rpartition("/")[2]))


_DATABASE = _need("slurmdbd", slurm("AccountingStorageType", "slurmdbd"), fix="Set up accounting")
_ASSOCIATIONS, _LIMITS = (_set("AccountingStorageEnforce", word) for word in ("associations", "limits"))
_MULTIFACTOR = _set("PriorityType", "priority/multifactor")
_BY_CPU = _need("SelectType=select/cons_tres", slurm("SelectType", "cons_res cons_tres"))
_CONS_TRES = _set("SelectType", "select/cons_tres")
# Under select/linear a job has all of its nodes' memory anyway.
_MEMORY = _need(
    "a SelectTypeParameters that ends in _Memory",
    slurm("SelectTypeParameters", r"CR_\w*Memory"),
    slurm("SelectType", "linear"),
    fix="Choose one such as CR_Core_Memory",
)
_CONTAIN = _need("PrologFlags=Contain", slurm("PrologFlags", "Contain X11 RunInJob"), fix="Add that")
_TASK_CGROUP = _need("task/cgroup", slurm("TaskPlugin", "cgroup"), fix="Add that to TaskPlugin in slurm.conf")
_BINDING = _need("TaskPlugin=task/cgroup,task/affinity", slurm("TaskPlugin", "cgroup affinity"))
_CGROUPS = _need("cgroups", cgroup("CgroupPlugin", "autodetect v1 v2"), fix="Set CgroupPlugin=autodetect")
_RAM_LIMIT = _need("ConstrainRAMSpace=yes in cgroup.conf", cgroup("ConstrainRAMSpace ConstrainSwapSpace"))
_PREEMPTION = _set("PreemptType")
_BY_PARTITION = _set("PreemptType", "preempt/partition_prio")
_GANG = _need("GANG in the cluster's PreemptMode", slurm("PreemptMode", "GANG"), fix="Add that")
_TREE = _set("TopologyPlugin", "topology/tree")
_SUSPEND, _RESUME = (
    _need(key, slurm(key), Term("poweraction", "Program")) for key in ("SuspendProgram", "ResumeProgram")
)
_SUSPEND_TIME = _need("SuspendTime", *(each("SuspendTime", PRESENT) for each in (slurm, partition, node)))
_SOME_NAMES = "(?!ALL$).+"
_ACCOUNT_LISTS = partition("AllowAccounts DenyAccounts", _SOME_NAMES)
_CONSTRAINTS = cgroup(r"Constrain\w+")
_CANCELS = "cancels the jobs that lack --requeue"
_UNENFORCED = "is not enforced"

ROWS = (
    # Accounting.
    Row(slurm("AccountingStorage(Enforce|Host|BackupHost|Port|Parameters) AccountingStoreFlags"), _DATABASE),
    Row(slurm("MaxDBDMsgs TrackWCKey FederationParameters"), _DATABASE),
    Row(slurm("SlurmctldParameters", "max_dbd_msg_action"), _DATABASE),
    Row(slurm("MCSPlugin", "account"), _DATABASE),
    Row(slurm("PreemptType", "qos"), _DATABASE),
    Row(partition("QOS", PRESENT), _DATABASE, refused_in=Span(since=V25_11)),
    Row(partition("AllowQos DenyQos", _SOME_NAMES), _DATABASE, refused_in=Span(since=V25_11)),
    Row(partition("QOS", PRESENT), _LIMITS, effect="limits no job"),
    Row(_ACCOUNT_LISTS, _DATABASE, Span(since=V23_02), effect="keeps nobody out"),
    Row(_ACCOUNT_LISTS, _ASSOCIATIONS, Span(since=V23_02), effect="keeps nobody out"),
    Row(
        slurm("TrackWCKey"),
        _need("TrackWCKey=yes in slurmdbd.conf", slurmdbd("TrackWCKey")),
        effect="gives no usage reports",
    ),
    Row(slurm("JobCompLoc JobCompParams"), _set("JobCompType")),
    Row(slurm("JobCompType", "elasticsearch script"), _set("JobCompLoc"), refused_in=Span(since=V23_02)),
    Row(slurm("JobComp(Host|Port|User|PassScript)"), _set("JobCompType", "jobcomp/mysql")),
    # Measuring jobs.
    Row(slurm("JobAcctGatherParams", "UsePss NoShared"), _set("JobAcctGatherType", "jobacct_gather/linux")),
    Row(slurm("JobAcctGatherParams", "no_file_cache"), _set("JobAcctGatherType", "jobacct_gather/cgroup")),
    Row(slurm("JobAcctGatherParams", "OverMemoryKill"), _set("JobAcctGatherType")),
    Row(slurm("JobAcctGatherFrequency"), _need("JobAcctGatherType", slurm(r"(Job)?AcctGather\w*Type"))),
    Row(slurm("AcctGatherNodeFreq"), _set("AcctGatherEnergyType")),
    Row(slurm("AccountingStorageTRES", "ic/ofed ic/sysfs"), _set("AcctGatherInterconnectType")),
    Row(slurm("AccountingStorageTRES", "fs/lustre"), _set("AcctGatherFilesystemType")),
    # Priority.
    Row(slurm(r"PriorityWeight\w+ PriorityCalcPeriod PriorityDecayHalfLife PriorityUsageResetPeriod"), _MULTIFACTOR),
    Row(slurm("PriorityFavorSmall PriorityMaxAge PrioritySiteFactorPlugin FairShareDampeningFactor"), _MULTIFACTOR),
    # The flags that start with MAX_TRES are about billing.
    Row(slurm("PriorityFlags", r"(?!MAX_TRES)\w+"), _MULTIFACTOR),
    Row(partition("PriorityJobFactor"), _MULTIFACTOR),
    Row(slurm("PriorityWeight(Age|Assoc|Fairshare|QOS)"), _DATABASE),
    Row(slurm("PriorityMaxAge"), _set("PriorityWeightAge")),
    Row(slurm("PriorityFavorSmall"), _set("PriorityWeightJobSize")),
    Row(slurm("PriorityFlags", "SMALL_RELATIVE_TO_TIME"), _set("PriorityWeightJobSize")),
    Row(slurm("FairShareDampeningFactor"), _set("PriorityWeightFairshare")),
    Row(partition("PriorityJobFactor"), _set("PriorityWeightPartition")),
    Row(slurm("PrioritySiteFactorParameters"), _set("PrioritySiteFactorPlugin")),
    # Scheduling.
    Row(
        slurm(
            "SchedulerParameters",
            r"bf_(continue|interval|job_part_count_reserve|max_\w+|node_space_size|one_resv_per_job|resolution) "
            r"bf_(running_job_reserve|topopt_\w+|window|window_linear|yield_\w+)",
        ),
        _set("SchedulerType", "sched/backfill"),
    ),
    Row(slurm("SchedulerParameters", "bf_topopt_iterations"), _set("SchedulerParameters", "bf_topopt_enable")),
    Row(slurm("SchedulerParameters", "reduce_completing_frag"), _set("CompleteWait")),
    Row(slurm("SchedulerParameters", "bf_busy_nodes pack_serial_at_end"), _BY_CPU),
    Row(slurm("SchedulerTimeSlice"), _GANG),
    Row(slurm("SelectTypeParameters", "CR_LLN"), _BY_CPU),
    Row(partition("LLN MaxCPUsPerSocket SelectTypeParameters"), _BY_CPU),
    Row(
        partition("SelectTypeParameters"),
        _need(
            "CR_Core or CR_Socket in the cluster's SelectTypeParameters",
            slurm("SelectTypeParameters", "CR_(Core|Socket)(_Memory)?"),
            fix="Choose one such as CR_Core_Memory",
        ),
    ),
    *(Row(each("DefCpuPerGPU DefMemPerGPU"), _CONS_TRES) for each in (slurm, partition)),
    *(Row(each("DefCpuPerGPU DefMemPerGPU"), _set("GresTypes", "gpu")) for each in (slurm, partition)),
    Row(slurm("GresTypes", "mps shard"), _CONS_TRES),
    *(Row(node("RestrictedCoresPerGPU"), need) for need in (_CONS_TRES, _set("GresTypes", "gpu"))),
    Row(Term("gres", "Flags", "env_uuid"), _set("AutoDetect", section="gres"), Span(since=V26_05)),
    *(Row(each("DefMemPer(CPU|GPU|Node)"), _MEMORY, effect="reserves no memory") for each in (slurm, partition)),
    # Preemption.
    Row(slurm("PreemptExemptTime"), _PREEMPTION),
    Row(slurm("PreemptParameters", r"(?!suspend_grace_time)\w+"), _PREEMPTION),
    Row(slurm("SchedulerParameters", r"preempt_\w+"), _PREEMPTION),
    Row(slurm("SlurmctldParameters", "preempt_send_user_signal"), _PREEMPTION),
    Row(slurm("PreemptParameters", "reclaim_licenses reorder_count strict_order"), _BY_CPU),
    Row(partition("PreemptMode", "CANCEL REQUEUE SUSPEND"), _BY_PARTITION),
    Row(partition("GraceTime"), _BY_PARTITION),
    Row(partition("PreemptMode", "SUSPEND"), _GANG, effect="never resumes a preempted job"),
    Row(
        slurm("PreemptType", "partition_prio"),
        _need("a PriorityTier on a partition", partition("PriorityTier Priority", PRESENT), fix="Set one"),
        effect="preempts no job",
    ),
    *(
        Row(each("PreemptMode", "REQUEUE"), _need("JobRequeue=1", slurm("JobRequeue")), effect=_CANCELS)
        for each in (slurm, partition)
    ),
    # Power saving.
    *(Row(each("SuspendTime"), need) for each in (slurm, partition, node) for need in (_SUSPEND, _RESUME)),
    Row(slurm("SuspendProgram"), _SUSPEND_TIME, Span(until=V26_05)),
    Row(slurm(r"SuspendExc\w+ SuspendRate SuspendTimeout"), _SUSPEND),
    Row(partition("PowerDownOnIdle SuspendTimeout"), _SUSPEND),
    Row(slurm("SlurmctldParameters", r"idle_on_node_suspend power_save_\w+"), _SUSPEND),
    Row(slurm("ResumeRate ResumeFailProgram"), _RESUME),
    # Nodes and tasks.
    Row(
        slurm("HealthCheckProgram"),
        _need(
            "HealthCheckInterval",
            slurm("HealthCheckInterval"),
            slurm("HealthCheckNodeState", "START_ONLY REBOOT_ONLY"),
        ),
        effect="is never run",
    ),
    Row(slurm("HealthCheck(Interval|NodeState|Timeout)"), _set("HealthCheckProgram")),
    Row(
        slurm("PrologFlags", "Contain"),
        # The others need the flag for purposes of their own.
        _need(
            "ProctrackType=proctrack/cgroup",
            slurm("ProctrackType", "cgroup cray_aries"),
            slurm("JobContainerType NamespaceType"),
            slurm("SlurmctldParameters", "enable_stepmgr"),
            slurm("PrologFlags", "X11 RunInJob"),
        ),
        effect="contains no process",
    ),
    # Slurm looks for these letters anywhere in the value, and only in lower case.
    _fatal(slurm("JobContainerType NamespaceType", "(?-i:.*tmpfs.*)"), _CONTAIN),
    _fatal(slurm("JobContainerType NamespaceType"), _CONTAIN, Span(since=V25_11)),
    _fatal(slurm("SlurmctldParameters", "enable_stepmgr"), _CONTAIN, Span(since=V24_05)),
    _fatal(slurm("TaskPluginParam", "OOMKillStep SlurmdSpecOverride"), _TASK_CGROUP),
    Row(slurm("TaskPluginParam", "Cores Sockets Threads Autobind"), _BINDING),
    *(Row(each("CpuBind"), _BINDING) for each in (node, partition)),
    Row(slurm("LaunchParameters", "ulimit_pam_adopt"), _CONTAIN),
    Row(slurm("SlurmdParameters", "contain_spank"), _need("JobContainerType", slurm("JobContainerType NamespaceType"))),
    Row(slurm("X11Parameters"), _set("PrologFlags", "X11")),
    Row(slurm("InteractiveStepOptions"), _set("LaunchParameters", "use_interactive_step")),
    *(Row(node("MemSpecLimit"), need, effect=_UNENFORCED) for need in (_TASK_CGROUP, _CGROUPS, _RAM_LIMIT)),
    Row(node("MemSpecLimit"), _MEMORY, effect="reserves no memory"),
    *(
        Row(term, _BINDING, effect="keeps no process off the reserved cores")
        for term in (node("CoreSpecCount"), node("CpuSpecList", PRESENT))
    ),
    # The controller, and the parameters of optional plugins.
    Row(slurm("SlurmctldParameters", "allow_user_triggers"), _set("SlurmUser", "root")),
    Row(slurm("SlurmctldParameters", "reboot_from_controller"), _set("RebootProgram")),
    Row(slurm("SlurmctldParameters", r"rl_(?!enable)\w+"), _set("SlurmctldParameters", "rl_enable")),
    Row(slurm("ScronParameters", "explicit_scancel"), _set("ScronParameters", "enable")),
    _fatal(slurm("SlurmSchedLogLevel"), _need("SlurmSchedLogFile", slurm("SlurmSchedLogFile", PRESENT))),
    # A level of 0 is a choice, because scontrol can raise it.
    Row(slurm("SlurmSchedLogFile"), _need("SlurmSchedLogLevel=1", slurm("SlurmSchedLogLevel", PRESENT))),
    _fatal(slurm("MCSParameters", PRESENT), _need("MCSPlugin", slurm("MCSPlugin", PRESENT))),
    _fatal(slurm("MCSPlugin", "group"), _need("its groups in MCSParameters", slurm("MCSParameters", PRESENT))),
    Row(slurm("MCSParameters"), _set("MCSPlugin")),
    Row(slurm("AuthAltParameters"), _set("AuthAltTypes")),
    Row(slurm("AuthInfo", "use_client_ids"), _set("AuthType", "auth/slurm")),
    Row(slurm("BurstBufferParameters"), _set("BurstBufferType")),
    Row(slurm("CertmgrParameters"), _set("CertmgrType")),
    Row(slurm("CliFilterParameters"), _set("CliFilterPlugins")),
    Row(slurm("MetricsAuthUsers MetricsParameters"), _set("MetricsType")),
    Row(slurm("SwitchParameters"), _set("SwitchType")),
    Row(slurm("TLSParameters"), _set("TLSType")),
    # From 25.05 topology.yaml may choose the plugin.
    Row(slurm("TopologyParam", "Dragonfly SwitchAsNodeRank"), _TREE, Span(until=V25_05)),
    Row(slurm("TopologyParam", "BlockAsNodeRank"), _set("TopologyPlugin", "topology/block"), Span(until=V25_05)),
    Row(slurm("TopologyParam", "RouteTree"), _TREE._replace(terms=(slurm("TopologyPlugin"),)), Span(until=V25_05)),
    Row(slurm("RoutePlugin", "topology"), _TREE, Span(until=V23_11)),
    # cgroup.conf.
    Row(_CONSTRAINTS, _TASK_CGROUP),
    Row(_CONSTRAINTS, _CGROUPS),
    Row(cgroup("ConstrainRAMSpace ConstrainSwapSpace"), _MEMORY, effect="holds no job to the memory that it asks for"),
    Row(cgroup("AllowedRAMSpace MaxRAMPercent MinRAMSpace ConstrainKmemSpace"), _RAM_LIMIT),
    Row(cgroup("AllowedSwapSpace"), _need("ConstrainSwapSpace=yes", cgroup("ConstrainSwapSpace"))),
    Row(
        cgroup("MaxSwapPercent MemorySwappiness", PRESENT),
        _need("ConstrainSwapSpace=yes", cgroup("ConstrainSwapSpace")),
    ),
    Row(cgroup("AllowedKmemSpace MaxKmemPercent MinKmemSpace"), _set("ConstrainKmemSpace", section="cgroup")),
    Row(
        cgroup(r"MemorySwappiness \w+Kmem\w+"),
        _need("CgroupPlugin=cgroup/v1", cgroup("CgroupPlugin", "autodetect v1")),
    ),
    Row(
        cgroup(r"IgnoreSystemd\w* Enable\w*Controllers SystemdTimeout CgroupSlice CgroupJobIdPaths"),
        _need("CgroupPlugin=cgroup/v2", cgroup("CgroupPlugin", "autodetect v2")),
    ),
    Row(cgroup("SignalChildrenProcesses"), _set("ProctrackType", "proctrack/cgroup")),
    # slurmdbd.conf. It archives records only as it purges them.
    *(
        Row(slurmdbd(key), _need(f"Purge{kind}After", slurmdbd(f"Purge{kind}(After|Months) {kind}Purge")))
        for key, kind in (
            *((f"Archive{kind}s", kind) for kind in ("Event", "Job", "Resv", "Step")),
            *((f"Archive{kind}", kind) for kind in ("Suspend", "TXN", "Usage")),
        )
    ),
    Row(slurmdbd("ArchiveJobEnv ArchiveJobScript"), _need("PurgeJobAfter", slurmdbd(r"PurgeJob\w+"))),
    Row(slurmdbd("ArchiveScript"), _need("a setting such as PurgeJobAfter", slurmdbd(r"Purge\w+ \w+Purge"))),
    Row(slurmdbd("AuthAltParameters"), _set("AuthAltTypes", section="slurmdbd")),
    Row(slurmdbd("TLSParameters"), _set("TLSType", section="slurmdbd")),
    # oci.conf.
    *(
        _for_containers(oci(keys), _need(key, oci(f"{key} IgnoreFileConfigJson")), span)
        for keys, key, span in (
            ("RunTimeRun RunTimeCreate", "RunTimeKill", EVERY_RELEASE),
            ("RunTimeRun RunTimeCreate", "RunTimeDelete", EVERY_RELEASE),
            ("RunTimeRun", "RunTimeQuery", Span(until=V23_02)),
            ("RunTimeCreate", "RunTimeQuery", EVERY_RELEASE),
            ("RunTimeCreate", "RunTimeStart", EVERY_RELEASE),
            ("RunTimeStart", "RunTimeCreate", EVERY_RELEASE),
        )
    ),
    Row(acct_gather("ProfileInfluxDBExtraTags"), _set("ProfileInfluxDBFlags", "grouped_fields", "acct_gather")),
    # acct_gather.conf takes only the keys of the plugins that are loaded.
    _fatal(
        acct_gather(r"Energy(IPMI|XCC)\w+", PRESENT),
        _need("AcctGatherEnergyType=acct_gather_energy/ipmi in slurm.conf", slurm("AcctGatherEnergyType", "ipmi xcc")),
    ),
    *(
        _fatal(acct_gather(keys, PRESENT), _need(f"{key}={plugin} in slurm.conf", *_set(key, plugin).terms), span)
        for keys, key, plugin, span in (
            (r"ProfileHDF5\w+", "AcctGatherProfileType", "acct_gather_profile/hdf5", EVERY_RELEASE),
            (r"ProfileInfluxDB\w+", "AcctGatherProfileType", "acct_gather_profile/influxdb", EVERY_RELEASE),
            (r"\w+OFEDPort", "AcctGatherInterconnectType", "acct_gather_interconnect/ofed", EVERY_RELEASE),
            ("SysfsInterfaces", "AcctGatherInterconnectType", "acct_gather_interconnect/sysfs", Span(since=V22_05)),
        )
    ),
    *(
        _fatal(slurm("AcctGatherProfileType", plugin), _need(f"{key} in acct_gather.conf", acct_gather(key, PRESENT)))
        for plugin, key in (
            ("hdf5", "ProfileHDF5Dir"),
            ("influxdb", "ProfileInfluxDBHost"),
            ("influxdb", "ProfileInfluxDBDatabase"),
        )
    ),
)

# What Slurm takes where the key is not set. Restating one asks for nothing, as many generated files do.
DEFAULTS = {
    "slurm": {
        "AccountingStorageHost": "localhost",
        "AccountingStoragePort": "6819",
        "AuthType": "auth/munge",
        "FairShareDampeningFactor": "1",
        "HealthCheckNodeState": "ANY",
        "JobAcctGatherFrequency": "30",
        "JobCompHost": "localhost",
        "JobRequeue": "1",
        "PriorityCalcPeriod": "5",
        "PriorityDecayHalfLife": "7-0",
        "PriorityMaxAge": "7-0",
        "ProctrackType": "proctrack/cgroup",
        "ResumeRate": "300",
        "SchedulerTimeSlice": "30",
        "SchedulerType": "sched/backfill",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmUser": "root",
        "SuspendRate": "60",
        "SuspendTimeout": "30",
    },
    "partition": {"PriorityJobFactor": "1"},
    "cgroup": {
        "AllowedRAMSpace": "100",
        "CgroupPlugin": "autodetect",
        "MaxKmemPercent": "100",
        "MaxRAMPercent": "100",
        "MaxSwapPercent": "100",
        "MinKmemSpace": "30",
        "MinRAMSpace": "30",
    },
}
