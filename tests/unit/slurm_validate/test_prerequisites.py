"""Settings that need another one."""

import re

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import options
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.prerequisites import DEFAULTS, ROWS

DATABASE = "AccountingStorageType=accounting_storage/slurmdbd\n"
PREEMPTION = "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nPartitionName=urgent PriorityTier=2\n"
CGROUPS = "TaskPlugin=task/cgroup\n"
# Lines that end in an idle setting, and what gives it effect.
IDLE = [
    ("HealthCheckProgram=/usr/sbin/nhc", "HealthCheckInterval=300"),
    ("HealthCheckInterval=0\nHealthCheckProgram=/usr/sbin/nhc", None),
    ("HealthCheckInterval=300", "HealthCheckProgram=/usr/sbin/nhc"),
    ("ProctrackType=proctrack/linuxproc\nPrologFlags=Contain", "SlurmctldParameters=enable_stepmgr"),
    ("PartitionName=p QOS=short", DATABASE + "AccountingStorageEnforce=safe"),
    (DATABASE + "PartitionName=p QOS=short", "AccountingStorageEnforce=2"),
    (DATABASE + "PartitionName=p AllowAccounts=physics", "AccountingStorageEnforce=qos"),
    ("AccountingStorageEnforce=limits", DATABASE),
    ("PriorityWeightQOS=1000", DATABASE),
    ("PriorityType=priority/basic\nPriorityWeightJobSize=10", None),
    ("PriorityFavorSmall=YES", "PriorityWeightJobSize=10"),
    ("PartitionName=p PriorityJobFactor=10", "PriorityWeightPartition=100"),
    ("SchedulerType=sched/builtin\nSchedulerParameters=defer,bf_window=60", None),
    ("SchedulerParameters=reduce_completing_frag", "CompleteWait=32"),
    ("SchedulerTimeSlice=60", "PreemptMode=GANG"),
    ("PreemptMode=CANCEL\nPreemptType=preempt/partition_prio", "PartitionName=urgent PriorityTier=2"),
    (DATABASE + "JobRequeue=0\nPreemptType=preempt/qos\nPreemptMode=REQUEUE", None),
    ("TaskPluginParam=autobind=cores", "TaskPlugin=task/affinity"),
    ("PreemptExemptTime=10:00", PREEMPTION),
    ("PartitionName=p GraceTime=60", PREEMPTION),
    ("PartitionName=p PreemptMode=requeue", PREEMPTION),
    (PREEMPTION + "PartitionName=p PreemptMode=SUSPEND", None),
    ("SelectTypeParameters=CR_CPU\nPartitionName=p SelectTypeParameters=CR_Core", None),
    ("SelectTypeParameters=CR_Core\nDefMemPerCPU=1", None),
    ("DefCpuPerGPU=2", "GresTypes=gpu"),
    ("SuspendTime=600", "SuspendProgram=/a\nResumeProgram=/b"),
    ("ResumeProgram=/b\nSuspendProgram=/a", "PartitionName=p SuspendTime=60"),
    ("JobAcctGatherParams=OverMemoryKill", "JobAcctGatherType=jobacct_gather/linux"),
    ("JobAcctGatherType=jobacct_gather/cgroup\nJobAcctGatherParams=UsePSS", None),
    ("JobCompLoc=/var/log/jobs", "JobCompType=jobcomp/filetxt"),
    ("X11Parameters=home_xauthority", "PrologFlags=x11"),
    ("SlurmUser=slurm\nSlurmctldParameters=allow_user_triggers", None),
    ("NodeName=x CPUs=4 CpuSpecList=0", CGROUPS),
]


@pytest.mark.parametrize(("text", "cure"), IDLE)
def test_an_idle_setting_is_named_at_its_line_until_it_has_what_it_needs(judge, text, cure):
    assert [(found.code, found.line) for found in judge(text)] == [("setting-ineffective", 6 + text.count("\n"))]
    assert cure is None or judge(f"{text}\n{cure}") == []


@pytest.mark.parametrize(
    ("slurm", "file", "text", "code", "cure"),
    [
        (CGROUPS, "cgroup", "AllowedSwapSpace=10", "setting-ineffective", "ConstrainSwapSpace=yes"),
        (CGROUPS, "cgroup", "MemorySwappiness=0", "setting-ineffective", "ConstrainSwapSpace=yes"),
        (CGROUPS, "cgroup", "AllowedRAMSpace=110", "setting-ineffective", "ConstrainRAMSpace=yes"),
        (
            "",
            "slurmdbd",
            "ArchiveJobs=yes\nDbdHost=a\nStorageType=accounting_storage/mysql",
            "setting-ineffective",
            "PurgeJobAfter=12",
        ),
        ("", "oci", "RunTimeRun=a", "container-unusable", "RunTimeKill=b\nRunTimeDelete=c"),
        ("", "oci", "runtimerun=a", "container-unusable", "IgnoreFileConfigJson=true"),
        ("", "acct_gather", "EnergyIPMIPassword=hunter2", "setting-missing", None),
    ],
)
def test_in_the_files_beside_slurm_conf(judge, slurm, file, text, code, cure):
    [found] = judge(slurm, **{file: text})
    assert (found.code, found.file.rpartition("/")[2], found.line) == (code, f"{file}.conf", 1)
    assert "hunter2" not in found.message
    assert cure is None or judge(slurm, **{file: f"{text}\n{cure}"}) == []


@pytest.mark.parametrize(
    "text",
    [
        "JobAcctGatherFrequency=30\nAccountingStorageHost=localhost\nPriorityMaxAge=7-00:00:00\nSuspendTime=-1",
        "PriorityType=priority/basic\nPriorityWeightAge=0\nPriorityFlags=MAX_TRES\nPriorityUsageResetPeriod=NONE",
        "PartitionName=p AllowAccounts=ALL AllowQos=all PreemptMode=OFF GraceTime=0 PriorityJobFactor=1",
    ],
)
def test_what_is_off_or_restates_a_default_needs_nothing(judge, text):
    assert judge(text) == []


def test_what_cannot_be_known_is_not_reported(judge):
    own_plugin = judge("SchedulerType=sched/oracle\nSchedulerParameters=bf_window=60")
    assert [found.code for found in own_plugin] == ["plugin-unknown"]
    unread = judge("HealthCheckProgram=/a\nInclude /no/such/more.conf")
    assert [found.code for found in unread] == ["file-not-checked"]


def test_rows_hold_only_in_their_releases(judge):
    assert judge("PartitionName=p AllowAccounts=physics", "22.05") == []
    assert judge("HealthCheckProgram=/a\nHealthCheckNodeState=START_ONLY", "26.05") == []


def test_the_table_names_only_keys_that_slurm_has():
    terms = {term for row in ROWS for term in (row.subject, *row.need.terms) if term.section in options.SECTIONS}
    # Slurm has JobPurge and StepPurge, and no such old name for the other records.
    patterns = {(term.section, key) for term in terms for key in term.keys.split() if not key.endswith("Purge")}
    patterns |= {(section, key) for section, keys in DEFAULTS.items() for key in keys}
    assert [each for each in patterns if not any(re.fullmatch(each[1], name) for name in options.names(each[0]))] == []
