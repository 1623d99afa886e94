"""Files that slurmctld accepts, and that stop slurmd or keep its node from taking jobs."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.checks import check
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

TYPES = "GresTypes=gpu,mps,shard,nic\n"
ONE = "Name=gpu File=/dev/a\n"
# The node's settings, gres.conf, and the one finding's severity, code and place.
MISTAKES = [
    ("Gres=gpu:2", "AutoDetect=nvml\nName=gpu\nName=gpu", "error gres-invalid gres.conf:3"),
    ("Gres=nic:2", "Name=nic\nNodeName=g Name=nic", "error gres-invalid gres.conf:2"),
    ("Gres=gpu:2", ONE + "Name=gpu Count=1", "error gres-invalid gres.conf:2"),
    ("Gres=gpu:2", ONE + "Name=gpu Type=t4 File=/dev/b", "error gres-invalid gres.conf:2"),
    ("Gres=nic:2 State=FUTURE", "NodeName=g Name=nic\nNodeName=g Name=nic", "warning gres-unusable gres.conf:2"),
    ("Gres=gpu:2", ONE + ONE, "error gres-invalid gres.conf:2"),
    ("Gres=gpu:2", "NodeName=g AutoDetect=rsmi\nNodeName=g AutoDetect=nvml", "warning gres-unusable gres.conf:2"),
    ("Gres=gpu:2", "Name=gpu Count=2", "warning gres-unusable gres.conf:1"),
    ("Gres=gpu:2", None, "warning gres-conf-missing slurm.conf:7"),
    ("Gres=mps:100", "Name=mps Count=100", "error gres-invalid gres.conf:1"),
    ("Gres=shard:4", "NodeName=g Name=shard Count=4", "error gres-invalid gres.conf:1"),
    ("Gres=shard:4", ONE + "Name=shard Count=4", "error gres-invalid slurm.conf:7"),
    ("Gres=gpu:1,mps:100", ONE + "Name=mps Count=100 File=/dev/b", "warning gres-unusable gres.conf:2"),
    ("Gres=gpu:a100:1", "Name=gpu Type=A100 File=/dev/a", "warning gres-unusable gres.conf:1"),
    ("Gres=gpu:1,shard:t4:4", ONE + "Name=shard Count=4", "warning gres-unusable slurm.conf:7"),
    ("Gres=nic:a:1", "Name=nic Type=b File=/dev/a", "warning gres-count-mismatch slurm.conf:7"),
    ("Gres=gpu:1,gpu:1", ONE, "warning gres-count-mismatch slurm.conf:7"),
    ("Gres=gpu:1 State=CLOUD", "NodeName=n1 Name=nic", "warning gres-unusable slurm.conf:7"),
    ("Gres=gpu:1 CPUs=2", "Name=gpu File=/dev/a Cores=8-15", "warning value-surprising gres.conf:1"),
    ("Gres=gpu:1 CPUs=2", "Name=gpu File=/dev/a CPUs=2", "warning value-surprising gres.conf:1"),
    ("Gres=gpu:1 CPUs=4 ThreadsPerCore=2", "Name=gpu File=/dev/a Cores=0-3", "warning value-surprising gres.conf:1"),
    ("RestrictedCoresPerGPU=1", None, "warning gres-unusable slurm.conf:7"),
    ("Gres=gpu:2 CPUs=4 RestrictedCoresPerGPU=3", "AutoDetect=nvml", "warning gres-unusable slurm.conf:7"),
    ("Gres=gpu:1 CPUs=4 RestrictedCoresPerGPU=1", ONE, "warning gres-unusable gres.conf:1"),
    ("", "AutoDetect=nvml", "warning gres-uncounted gres.conf:1"),
    ("Gres=gpu:1", "AutoDetect=nvml\nNodeName=n1 AutoDetect=rsmi", "warning gres-uncounted gres.conf:2"),
]
SOUND = [
    ("Gres=gpu:2", "AutoDetect=nvml\nName=gpu"),
    ("Gres=gpu:2,mps:200", "AutoDetect=nvml\nName=mps Count=200"),
    ("Gres=gpu:1,shard:4", ONE + "Name=shard File=/dev/a Count=4"),
    ("Gres=gpu:1,shard:2,shard:2", ONE + "Name=shard Count=4"),
    ("Gres=nic:2", "Name=nic Type=a\nName=nic Type=b"),
    ("Gres=nic:1", "NodeName=g Name=nic\nNodeName=n1 Name=nic"),
    ("Gres=gpu:1 CPUs=16", "Name=gpu File=/dev/a Cores=8-15"),
    ("Gres=nic:2,gpu:0", None),
    ("RestrictedCoresPerGPU=0", None),
    ("Gres=gpu:2 CPUs=4 RestrictedCoresPerGPU=2", "AutoDetect=nvml"),
    ("Gres=gpu:1 CPUs=4 RestrictedCoresPerGPU=1", "Name=gpu File=/dev/a Cores=0-3"),
    ("Gres=gpu:t4:1 CPUs=4 RestrictedCoresPerGPU=1", "Name=gpu Type=t4 File=/dev/a"),
    ("\nMaxNodeCount=9", "AutoDetect=nvml"),
]


def said(findings):
    return [f"{found.severity} {found.code} {found.file.rpartition('/')[2]}:{found.line}" for found in findings]


def gres_findings(judge, node, gres):
    return said(judge(f"{TYPES}NodeName=g {node}", **({"gres": gres} if gres else {})))


@pytest.mark.parametrize(("node", "gres", "expected"), MISTAKES)
def test_a_mistake_in_a_nodes_gres_is_one_finding(judge, node, gres, expected):
    assert gres_findings(judge, node, gres) == [expected]


@pytest.mark.parametrize(("node", "gres"), SOUND)
def test_gres_that_slurmd_takes_has_no_finding(judge, node, gres):
    assert gres_findings(judge, node, gres) == []


def test_autodetect_is_of_no_use_without_gres_types(judge):
    assert said(judge(gres="AutoDetect=nvidia")) == ["warning gres-uncounted gres.conf:1"]


def test_lines_that_slurmd_ignores_do_not_clash(judge):
    assert {found.code for found in judge(gres="Name=nic\nName=nic")} == {"gres-undeclared"}


@pytest.mark.parametrize(
    ("setting", "version", "name"),
    [
        ("JobContainerType=job_container/tmpfs", "24.11", "job_container.conf"),
        ("NamespaceType=namespace/tmpfs", "26.05", "job_container.conf"),
        ("NamespaceType=job_container/tmpfs", "26.05", "job_container.conf"),
        ("JobSubmitPlugins=require_timelimit,lua", "22.05", "job_submit.lua"),
    ],
)
def test_a_plugin_needs_its_file(judge, tmp_path, setting, version, name):
    findings = judge(f"PrologFlags=Contain\n{setting}", version)
    assert said(findings) == ["warning file-not-checked slurm.conf:7"]
    assert name in findings[0].message
    (tmp_path / name).write_text("BasePath=/srv/jobs\n")
    assert check(read_config(str(tmp_path / "slurm.conf"), parse_version(version)), parse_version(version)) == []


@pytest.mark.parametrize(
    ("version", "text", "expected"),
    [
        ("24.11", "AutoBasePath=true\nNodeName=n[1-2] BasePath=/srv/jobs\nNodeName=n3 BasePath=none", []),
        ("22.05", "NodeName=n[1-2] BasePath=/srv/jobs", ["error job-container-invalid job_container.conf:None"]),
        ("22.05", "BasePath=/tmp/jobs", ["error job-container-invalid job_container.conf:1"]),
        ("24.11", "BasePath=/tmp/jobs", ["warning job-container-unusable job_container.conf:1"]),
        ("24.11", "BasePath=/srv/jobs\nDirs=scratch", ["warning job-container-unusable job_container.conf:2"]),
        ("24.11", "BasePath=/srv/jobs\nNodeName=n1 Shared=true", ["error job-container-invalid job_container.conf:2"]),
        ("24.11", "BasePath=/srv/jobs\nAutoBasePth=true", ["error option-unknown job_container.conf:2"]),
    ],
)
def test_job_container_conf_is_judged_for_each_node(judge, version, text, expected):
    settings = "PrologFlags=Contain\nJobContainerType=job_container/tmpfs"
    assert said(judge(settings, version, job_container=text)) == expected


@pytest.mark.parametrize(("plugin", "is_refused"), [("tmpfs", True), ("tmpfss", True), ("TMPFS", False)])
def test_slurmctld_wants_contain_for_any_plugin_that_has_tmpfs_in_its_name(judge, plugin, is_refused):
    found = said(judge(f"JobContainerType=job_container/{plugin}", "24.11", job_container="BasePath=/srv/jobs"))
    assert any(each.startswith("error setting-missing") for each in found) == is_refused
    assert found


@pytest.mark.parametrize(
    ("cluster", "partition", "expected"),
    [
        ("DefMemPerCPU=250", "MaxMemPerNode=250", []),
        ("DefMemPerNode=400", "MaxMemPerCPU=100", []),
        ("DefMemPerNode=401", "MaxMemPerCPU=100", ["warning plain-job-fails slurm.conf:5"]),
        ("MaxMemPerNode=100", "DefMemPerCPU=200", ["warning plain-job-fails slurm.conf:3"]),
        ("DefMemPerCPU=2000", "", ["warning plain-job-fails slurm.conf:3"]),
        ("MaxMemPerNode=999", "", ["warning plain-job-fails slurm.conf:3"]),
        ("DefMemPerCPU=200", "MaxMemPerCPU=100", ["warning value-surprising slurm.conf:3"]),
    ],
)
def test_a_job_that_asks_for_no_memory_must_fit(judge, cluster, partition, expected):
    lines = ["ClusterName=a", "SlurmctldHost=ctl", cluster, "NodeName=n1 CPUs=4 RealMemory=1000"]
    assert said(judge(f"PartitionName=a Nodes=n1 Default=YES {partition}", base="\n".join([*lines, ""]))) == expected


def test_an_old_value_is_read_only_after_its_old_key(judge):
    [old] = judge("CryptoType=crypto/munge")
    assert (old.severity, "Use CredType=cred/munge" in old.message) == ("warning", True)
    [mixed] = judge("CredType=crypto/munge")
    assert (mixed.severity, " cred/munge?" in mixed.message) == ("error", True)
    assert judge("AcctGatherInterconnectType=acct_gather_infiniband/ofed") == []


@pytest.mark.parametrize(("length", "kind", "count"), [(41, "slurmdbd", 1), (40, "slurmdbd", 0), (41, "none", 0)])
def test_the_database_limits_the_clusters_name(judge, length, kind, count):
    findings = judge(f"ClusterName={'x' * length}\nAccountingStorageType=accounting_storage/{kind}")
    assert [found.code for found in findings].count("cluster-name-too-long") == count


def test_a_default_memory_that_many_partitions_inherit_is_one_finding(judge):
    more = "DefMemPerCPU=900\nPartitionName=long Nodes=ALL"
    (found,) = judge(more)
    assert " in batch, long." in found.message
