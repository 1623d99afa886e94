"""Each finding's code, place and advice."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.checks import check
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.codes import ERRORS, WARNINGS
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.config import Config, File, Setting

from tests.generated import assert_current
from tests.unit.slurm_validate import findings_page
from tests.unit.slurm_validate.test_yaml_files import IN_YAML

METRICS = "MetricsType=metrics/openmetrics"
POWER = "SuspendProgram=/a\nResumeProgram=/b\nSuspendTime=60\n"
# Text from line 6 of slurm.conf, the release, the one finding's code, and a part of its message.
ONE_FINDING = [
    ("KillWiat=30", "24.11", "option-unknown", "Did you mean KillWait?"),
    ("PartitionName=p Topology=racks", "26.05", "topology-unknown", "Define it in topology.yaml"),
    ("PartitionName=p DenyQos=low", "26.05", "setting-missing", "needs slurmdbd"),
    ("NodeName=x RealMemry=1", "24.11", "option-unknown", "Did you mean RealMemory?"),
    ("MaxTime=60", "24.11", "option-misplaced", "belongs on a PartitionName line"),
    ("ConstrainCores=yes", "24.11", "option-misplaced", "belongs in cgroup.conf"),
    ("NodeSet=s Features=ib", "24.11", "option-misplaced", "Did you mean Feature?"),
    ("NodeName=DEFAULT NodeAddr=a", "24.11", "option-misplaced", "each node's own line"),
    ("HashPlugin=hash/k12", "23.11", "option-too-new", "needs Slurm 24.05"),
    ("AccountingStoreJobComment=NO", "21.08", "option-removed", "AccountingStoreFlags=job_comment"),
    ("FastSchedule=2", "22.05", "option-removed", "SlurmdParameters=config_overrides"),
    ("FastSchedule=1", "22.05", "option-ignored", "Remove it"),
    ("GetEnvTimeout=2", "25.05", "option-ignored", "does nothing in Slurm 25.05"),
    ("CryptoType=crypto/munge", "26.05", "option-deprecated", "Use CredType"),
    ("Prolog=/a\nProlog=/b", "23.11", "option-repeated", "may repeat from Slurm 24.05"),
    ("KillWait=1 WaitTime=1", "24.11", "syntax", "alone on its line"),
    ("KillWait=", "24.11", "syntax", "KillWait has no value"),
    ("KillWait 30", "24.11", "syntax", "Write KillWait=value"),
    ('DownNodes=n1 Reason="fan #2"', "24.11", "value-surprising", "write any # in it"),
    (" Include other.conf", "24.11", "syntax", "first column"),
    ("\u00a0KillWait=30", "24.11", "syntax", "U+00A0 (no-break space)"),
    ("JobRequeue=YES", "24.11", "value-invalid", "1 for yes"),
    ("UsePAM=on", "24.11", "value-invalid", "YES or NO"),
    ("KillWait=08", "24.11", "value-invalid", "octal"),
    ("NodeName=x RealMemory=64G", "24.11", "value-invalid", "with no unit"),
    ("PartitionName=p MaxTime=1h", "24.11", "value-invalid", "days-HH:MM:SS"),
    ("PrologFlags=Contian", "24.11", "value-invalid", "Did you mean Contain?"),
    ("PrologFlags=RunInJob", "23.11", "value-unavailable", "needs Slurm 24.05"),
    ("KillWait=030", "24.11", "value-surprising", "means 24"),
    ("DebugFlags=Gres,task", "24.11", "value-ignored", "CPU_Bind"),
    ('NodeName=a Feature=""', "24.11", "value-ignored", "one or more features"),
    ("PartitionName=b Nodes=n1 SuspendTime=NONE", "24.11", "value-ignored", "or INFINITE"),
    ("MaxTasksPerNode=0", "24.11", "plain-job-fails", "allows no task"),
    ("SchedulerParameters=max_script_size=10", "24.11", "plain-job-fails", "number of bytes"),
    ("MpiDefault=mpi/pmi2", "24.11", "plain-job-fails", "without mpi/"),
    ("MessageTimeout=200", "24.11", "value-surprising", "100 or less"),
    ("UnkillableStepTimeout=30", "24.11", "value-surprising", "Set 50 or more"),
    ("SchedulerParameters=bf_window=50000", "24.11", "value-ignored", "43200 or less"),
    ("SchedulerParameters=bf_hetjob_prio=high", "24.11", "value-ignored", "min, avg or max"),
    ("SchedulerParameters=bf_max_job_part=500", "24.11", "setting-ineffective", "bf_max_job_test"),
    ("PriorityWeightAge=10", "24.11", "setting-ineffective", "without slurmdbd"),
    (POWER + "SuspendExcStates=down,maint,drian", "24.11", "value-ignored", "Did you mean DRAIN?"),
    ("PartitionName=b Nodes=n1 OverSubscribe=YES:1", "24.11", "value-ignored", "a count from 2"),
    ("NodeName=x Feature= CPUs=4", "24.11", "value-surprising", "takes the next pair"),
    ("MailDomain=\u201cexample\u201d", "24.11", "value-surprising", "U+201C"),
    ("SchedulerParameters=bf_contnue", "24.11", "value-ignored", "Did you mean bf_continue?"),
    ("PartitionName=p MaxTime=10 DefaultTime=20", "24.11", "value-ignored", "is above MaxTime=10"),
    ("SchedulerType=sched/backfil", "24.11", "plugin-misspelt", "Did you mean sched/backfill?"),
    ("SchedulerType=backfill", "24.11", "plugin-misspelt", "Did you mean sched/backfill?"),
    ("SchedulerType=sched/oracle", "24.11", "plugin-unknown", "make sure that it is installed"),
    ("SchedulerType=sched/backfill2", "24.11", "plugin-unknown", "make sure that it is installed"),
    ("JobSubmitPlugins=throttle,partitions", "24.11", "plugin-unknown", "job_submit/partition?"),
    ("ProctrackType=proctrack/cgrup", "24.11", "plugin-fails-later", "proctrack/cgroup?"),
    ("AuthType=auth/slurm", "23.02", "plugin-unavailable", "needs Slurm 23.11"),
    (
        "PreemptType=preempt/partition_prio\nPartitionName=p PriorityTier=2",
        "24.11",
        "setting-missing",
        "Set PreemptMode",
    ),
    ("AccountingStorageTRES=gres/gpu", "24.11", "setting-missing", "needs slurmdbd"),
    ("PriorityFlags=NO_FAIR_TREE", "24.11", "setting-missing", "crash slurmctld"),
    ("SelectTypeParameters=CR_Core,CR_CPU", "24.11", "settings-conflict", "two units"),
    ("MaxNodeCount=2", "24.11", "settings-conflict", "below the 4 nodes"),
    ("PlugStackConfig=/var/log/a\nSlurmdLogFile=/var/log/a", "24.11", "settings-conflict", "without end"),
    ("RebootProgram=/opt/a\nSlurmdPidFile=/opt/a", "24.11", "value-surprising", "also the SlurmdPidFile"),
    ("PriorityUsageResetPeriod=NOW", "24.11", "value-surprising", "at each restart"),
    (f"{METRICS}\nPrivateData=usage", "25.11", "setting-ineffective", "Remove one"),
    (f"{METRICS}\nPrivateData=usage", "26.05", "setting-ineffective", "ignore_private_data"),
    (f"{METRICS}\nMetricsAuthUsers=prometheus", "26.05", "setting-ineffective", "Add auth/jwt"),
    ("DefMemPerCPU=1\nDefMemPerNode=1", "24.11", "setting-ineffective", "DefMemPerCPU is ignored"),
    ("SlurmctldHost=ctl(10.0.0.1)", "24.11", "controller-duplicate", "slurm.conf:2"),
    ("NodeName=n[3-6]", "24.11", "node-duplicate", "slurm.conf:4: n3, n4"),
    ("NodeName=ALL", "24.11", "node-name-reserved", "every node"),
    ("NodeName=x[1-2]-ib", "23.02", "hostlist-invalid", "before 23.11"),
    ("NodeName=x[1-3] NodeAddr=a[1-2]", "24.11", "address-count", "2 entries for the 3"),
    ("NodeName=x[1-3] NodeAddr=a", "24.11", "address-shared", "share one NodeAddr"),
    ("NodeName=x CPUs=7 Sockets=2 CoresPerSocket=4", "24.11", "node-cpus-mismatch", "Slurm uses 8"),
    ("NodeName=x Boards=2 Sockets=1", "24.11", "node-cpus-mismatch", "Slurm uses 1 board"),
    ("NodeName=x CPUs=2 Sockets=2 CoresPerSocket=4", "22.05", "node-cpus-invalid", "neither the cores nor"),
    ("NodeName=x Gres=gpu:1", "24.11", "gres-undeclared", "not in GresTypes"),
    ("DownNodes=n9", "24.11", "node-unknown", "n9"),
    ("PartitionName=batch", "24.11", "partition-duplicate", "slurm.conf:5"),
    ("PartitionName=p Nodes=n[01-02]", "24.11", "partition-unknown-node", "n01, n02. Did you mean n1?"),
    ("PartitionName=p Default=YES", "24.11", "partition-several-defaults", "Slurm takes p"),
    ("PartitionName=DEFAULT ExclusiveUser=YES", "24.11", "default-not-inherited", "each partition's own line"),
    ("PartitionName=p TRESBillingWeights=GRES/gpu=1", "24.11", "tres-unknown", "AccountingStorageTRES"),
    ("TopologyPlugin=topology/tree", "24.11", "file-not-checked", "needs a topology.conf"),
    ("Include /no/such/site/nodes.conf", "24.11", "file-not-checked", "a host that has it"),
    ("MaxArraySize=50001", "24.11", "setting-ineffective", "Raise MaxJobCount"),
    ("MaxArraySize=2000\nMaxJobCount=1000", "24.11", "setting-ineffective", "Raise MaxJobCount"),
    ("PartitionName=p PreemptMode=GANG", "22.05", "value-ignored", "whole cluster"),
    ("Prolog=/etc/slurm/prolog.d/", "24.11", "program-unusable", "Write /etc/slurm/prolog.d/*"),
    ("Epilog=epilog.sh", "22.05", "program-unusable", "full path"),
    ("TaskProlog=task.sh", "24.11", "program-unusable", "full path"),
    ("SuspendTime=9\nResumeProgram=/a\nSuspendProgram=off.sh", "24.11", "program-unusable", "full path"),
    ("JobCompType=jobcomp/elasticsearch", "24.11", "setting-missing", "JobCompLoc"),
    ("TaskProlog=/etc/slurm/task.d/*", "24.11", "program-unusable", "only Prolog and Epilog"),
    ("StateSaveLocation=/var/run/slurm", "24.11", "state-volatile", "keeps its jobs"),
    ("JobAcctGatherParams=NoOverMemoryKill", "24.11", "value-ignored", "obsolete"),
    ("SchedulerParameters=no_bf_continue", "24.11", "value-ignored", "does not do what it says"),
    ("Include nodes.conf", "24.11", "include-invalid", "no such file"),
    ("Include conf.d/*.conf", "24.11", "include-invalid", "wildcards"),
    ("Include slurm.conf", "24.11", "include-loop", "includes itself"),
]
TREE = "TopologyPlugin=topology/tree"
GPUS = "GresTypes=gpu\nNodeName=g1 Gres=gpu:a100:2"
DBD = "DbdHost=db\nStorageType=accounting_storage/mysql\n"
# Text for slurm.conf, a sibling and its text, and the one finding's code, file and line.
IN_SIBLINGS = [
    ("", "cgroup", "ConstrainKmemSpace=no", "option-removed", "cgroup.conf:1"),
    ("", "cgroup", "ConstrainCores=yes", "setting-ineffective", "cgroup.conf:1"),
    (GPUS, "gres", "Name=gpu Type=a100 File=/dev/nvidia0", "gres-count-mismatch", "slurm.conf:7"),
    (GPUS, "gres", "Name=gpu Type=v100 File=/dev/nvidia[0-1]", "gres-count-mismatch", "slurm.conf:7"),
    (GPUS, "gres", "\nName=gpu Type=a100 File=/dev/nvidia[0-1] Count=4", "gres-invalid", "gres.conf:2"),
    (TREE, "topology", "SwitchName=a Nodes=n[1-4]\nSwitchName=b Switches=c", "topology-invalid", "topology.conf:2"),
    (TREE, "topology", "SwitchName=a Nodes=n[1-3]", "value-surprising", "topology.conf:1"),
    ("", "topology", "SwitchName=a Nonsense", "file-not-checked", "topology.conf"),
    ("", "oci", "RunTimeRun=a\nRunTimeKill=b\nRunTimeDelte=c\nRunTimeDelete=c", "container-unusable", "oci.conf:3"),
    ("", "oci", "RunTimeKill=b", "container-unusable", "oci.conf"),
    ("", "oci", "RunTimeRun=crun run\nRunTimeKill=b\nRunTimeDelete=c", "container-unusable", "oci.conf:1"),
    ("Include /opt/site/nodes.conf", "nodes", "NodeName=x", "include-assumed", "slurm.conf:6"),
    ("Include /etc/slurm/nodes.conf", "nodes", "NodeName=x RealMemroy=1", "option-unknown", "nodes.conf:1"),
    ("", "slurmdbd", "DbdHost=db", "setting-missing", "slurmdbd.conf"),
    ("", "slurmdbd", DBD + "PurgeJobAfter=1year", "value-invalid", "slurmdbd.conf:3"),
    ("", "slurmdbd", DBD + "StoragePass=abc#def", "value-surprising", "slurmdbd.conf:3"),
]


@pytest.mark.parametrize(("text", "version", "code", "advice"), ONE_FINDING)
def test_one_mistake_is_one_finding_at_its_line(judge, text, version, code, advice):
    [found] = judge(text, version)
    assert found.code == code
    assert advice in found.message
    assert 6 <= found.line <= 6 + text.count("\n")


@pytest.mark.parametrize(("text", "sibling", "content", "code", "place"), IN_SIBLINGS)
def test_a_mistake_in_or_with_a_sibling(judge, tmp_path, text, sibling, content, code, place):
    [found] = judge(text, **{sibling: content})
    assert (found.code, str(Place(found.file, found.line))) == (code, f"{tmp_path}/{place}")


@pytest.mark.parametrize(
    "gres",
    [
        "AutoDetect=nvml",
        "NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-1]",
        "Name=gpu Type=a100 File=/dev/nvidia0\nNodeName=g1 Name=gpu Type=a100 File=/dev/nvidia1",
    ],
)
def test_gres_that_add_up_pass(judge, gres):
    assert judge(GPUS, gres=gres) == []


@pytest.mark.parametrize("way", ["MetricsParameters=ignore_private_data", "AuthAltTypes=auth/jwt"])
def test_metrics_can_be_served_beside_private_data(judge, way):
    assert judge(f"{METRICS}\nPrivateData=usage\n{way}", "26.05") == []


def test_22_05_takes_values_without_effect_as_unset(judge):
    assert judge("MaxNodeCount=0\nSelectTypeParameters=CR_ALLOCATE_FULL_SOCKET", "22.05") == []
    assert [found.code for found in judge("MaxNodeCount=0", "23.02")] == ["settings-conflict"]


def test_what_depends_on_a_host_is_not_judged(judge):
    assert judge("SlurmUser=nobody_here\nStateSaveLocation=/no/such\nPluginDir=/no/such\nProlog=/no/such") == []


def test_one_pass_reports_everything_in_order(judge):
    findings = judge("NodeName=n1 CPUs=x Colour=red\nwhat is this\nPartitionName=p Nodes=z MaxTime=soon\nFoo=1")
    assert [(found.line, found.code) for found in findings] == [
        (6, "value-invalid"),
        (6, "option-unknown"),
        (6, "node-duplicate"),
        (7, "syntax"),
        (8, "value-invalid"),
        (8, "partition-unknown-node"),
        (9, "option-unknown"),
    ]


def test_a_mistake_on_a_default_line_is_reported_once(judge):
    [found] = judge("PartitionName=DEFAULT MaxTime=soon\nPartitionName=a\nPartitionName=b")
    assert found.line == 6


def test_a_lost_node_line_does_not_make_its_nodes_unknown(judge):
    for lost in ("NodeNme=x[1-2] CPUs=1", "NodeName=x[2-1]", "Include nodes.conf"):
        assert [found.line for found in judge(f"{lost}\nPartitionName=p Nodes=x1")] == [6]


def test_a_release_beyond_the_tables_may_use_its_new_options(judge):
    findings = judge("Novelty=1\nNodeName=x Shine=1\nPrologFlags=Novel\nSchedulerType=sched/backfil", "27.05")
    assert [found.code for found in findings] == ["version-unknown", *["unverified"] * 3, "plugin-unknown"]
    assert {found.severity for found in findings} == {"warning"}


def test_an_empty_file_lacks_what_is_mandatory(judge):
    assert [found.message.split(".")[0] for found in judge(base="")] == [
        "ClusterName is not set",
        "No controller is named",
    ]
    assert len(judge(base="", version="22.05")) == 4


def test_a_configuration_that_was_never_a_file_is_judged_at_its_own_places():
    def at(line, key, value):
        return Setting(key, value, Place("group_vars/all.yml", line))

    lines = [
        [at(2, "ClusterName", "a")],
        [at(3, "SlurmctldHost", "ctl")],
        [at(5, "PartitionName", "p"), at(7, "maxtime", "soon")],
    ]
    findings = check(Config(File(Place("inventory"), lines)), (24, 11))
    assert [(found.file, found.line, found.code) for found in findings] == [
        ("group_vars/all.yml", 5, "partition-no-default"),
        ("group_vars/all.yml", 7, "value-invalid"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        *("StoragePass=hunter2 hunter2", 'StoragePass="hunter2', "StoragePass hunter2", "StoragePas=hunter2"),
        *("StoragePass=a hunter2=hunter2", "DbdPort= StoragePass=hunter2", "DebugLevel=\\\nStoragePass=hunter2"),
        *("StoragePass=hunter2\nStoragePass=hunter2", "hunter2", "JobCompPass=hunter2", "StoragePass=hunter2#x"),
        *("NodeName= JobCompPass=hunter2[", "SelectType= JobCompPass=hunter2", "Include StoragePass=hunter2"),
        *("PriorityWeightTRES= JobCompPass=x,hunter2", "DebugFlags= StoragePass=x,hunter2"),
        *("DebugFlags=token=hunter2", "PriorityWeightTRES= DefaultStoragePass=x,hunter2"),
    ],
)
def test_no_message_shows_a_password(judge, line):
    findings = judge(line, slurmdbd=DBD + line)
    assert findings
    assert "hunter2" not in str(findings)


def test_every_code_has_a_test():
    here = {code for _, _, code, _ in ONE_FINDING} | {code for *_, code, _ in (*IN_SIBLINGS, *IN_YAML)}
    elsewhere = {"file-unreadable", "limit-exceeded", "partition-no-default", "password-exposed"}
    of_slurmd = {"cluster-name-too-long", "gres-conf-missing", "gres-uncounted", "gres-unusable"}
    of_slurmd |= {"job-container-invalid", "job-container-unusable"}
    assert here | elsewhere | of_slurmd | {"unverified", "version-unknown"} == {*ERRORS, *WARNINGS}


def test_the_page_of_findings_is_current():
    assert_current("docs/slurm-findings.md", findings_page.page())


@pytest.mark.parametrize(
    ("line", "earlier", "since"),
    [
        ("TopologyPlugin=topology/DEFAULT", "24.11", "25.05"),
        ("TopologyPlugin=Default", "24.11", "26.05"),
        ("MpiDefault=OpenMPI", "23.02", "23.11"),
        ("MpiDefault=mpi/openmpi", "23.02", "23.11"),
        ("MpiDefault=mpi/NONE", "23.02", "23.11"),
    ],
)
def test_a_word_for_no_plugin_may_have_any_letter_case(judge, line, earlier, since):
    assert judge(line, earlier) != []
    assert judge(line, since) == []


@pytest.mark.parametrize(
    ("more", "cgroup", "warns"),
    [
        ("", None, True),
        ("TaskPlugin=task/cgroup", "ConstrainCores=yes", True),
        ("TaskPlugin=task/cgroup", "ConstrainRAMSpace=yes\nCgroupPlugin=disabled", True),
        ("TaskPlugin=task/cgroup", "ConstrainRAMSpace=yes", False),
        ("TaskPlugin=task/cgroup", "ConstrainSwapSpace=yes", False),
        ("TaskPlugin=task/cgroup", None, False),
    ],
)
def test_memspeclimit_needs_a_cgroup_that_limits_memory(judge, more, cgroup, warns):
    nodes = "NodeName=a RealMemory=100 MemSpecLimit=10\nNodeName=b RealMemory=200 MemSpecLimit=20\n"
    found = judge(nodes + more, **({"cgroup": cgroup} if cgroup else {}))
    assert [(each.code, each.line) for each in found if each.file.endswith("slurm.conf")] == [
        ("setting-ineffective", 6)
    ] * warns


@pytest.mark.parametrize(
    ("more", "version", "codes"),
    [
        ("SuspendExcNodes=n[1-2]:1,n[3-4]", "22.05", []),
        ("SuspendExcNodes=n[1-2]:1,n[4-5]:1", "26.05", ["node-unknown"]),
        ("SuspendExcNodes=n[1-", "24.11", ["value-ignored"]),
        ("SuspendExcNodes=n5\nMaxNodeCount=10", "24.11", []),
        ("SuspendExcNodes=few:1\nNodeSet=few Nodes=n[1-2]", "23.11", ["node-unknown"]),
        ("SuspendExcNodes=few:1\nNodeSet=few Nodes=n[1-2]", "24.05", []),
        ("SuspendExcNodes=all", "24.05", []),
        ("SuspendExcParts=batch", "24.11", []),
        ("SuspendExcParts=batch,debug", "24.11", ["value-ignored"]),
    ],
)
def test_what_power_saving_excludes_must_exist(judge, more, version, codes):
    assert [found.code for found in judge(POWER + more, version)] == codes
