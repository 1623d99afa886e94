"""Faults that people have reported when deploying Slurm, as far as a file can show them."""

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config

HEAD = "ClusterName=test\nSlurmctldHost=ctl\nNodeName=n1\nPartitionName=batch Nodes=n1 Default=YES\n"


def test_a_database_password_in_slurm_conf_is_pointed_to_slurmdbd_conf(judge):
    [found] = judge("AccountingStoragePass=hunter2")
    assert (found.severity, found.code) == ("warning", "password-exposed")
    assert "StoragePass in slurmdbd.conf" in found.message
    assert "hunter2" not in found.message
    assert judge("AccountingStoragePass=/var/run/munge/global.socket.2") == []


def test_a_slurm_conf_key_in_slurmdbd_conf_gets_its_counterpart(judge):
    [found] = judge(slurmdbd="DbdHost=db\nStorageType=accounting_storage/mysql\nSlurmctldPidFile=/run/x.pid")
    assert (found.severity, found.line) == ("error", 3)
    assert " PidFile?" in found.message


def test_cons_res_is_refused_from_23_11_in_favour_of_cons_tres(judge):
    assert judge("SelectType=select/cons_res", "22.05", base=HEAD) == []
    [found] = judge("SelectType=select/cons_res", "23.11", base=HEAD)
    assert found.severity == "error"
    assert "Use select/cons_tres" in found.message


def test_cgroup_options_follow_the_release(judge):
    assert judge(version="23.02", cgroup="CgroupAutomount=yes") == []
    assert [found.severity for found in judge(version="23.11", cgroup="CgroupAutomount=yes")] == ["warning"]
    assert judge(version="22.05", cgroup="CgroupPlugin=cgroup/v2") == []
    assert [found.severity for found in judge(version="21.08", cgroup="CgroupPlugin=cgroup/v2")] == ["error"]


def test_a_node_in_two_partitions_is_defined_once(judge):
    assert judge("PartitionName=b Nodes=n1") == []
    assert [found.code for found in judge("NodeName=n1\nPartitionName=b Nodes=n1")] == ["node-duplicate"]


def test_controllers_times_padding_and_topology_keep_their_meaning(judge, tmp_path):
    more = "SlurmctldHost=backup\nNodeName=c-[001-002],s01,s3 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2\n"
    assert judge(more + "PartitionName=day MaxTime=24:00:00\nPartitionName=short MaxTime=30") == []
    site = meaning(read_config(str(tmp_path / "slurm.conf"), (24, 11)), (24, 11))
    assert site.settings["SlurmctldHost"] == ("ctl", "backup")
    assert list(site.nodes)[4:] == ["c-001", "c-002", "s01", "s3"]
    assert list(site.nodes["s3"].values()) == ["192", "1", "2", "48", "2"]
    assert [site.partitions[name].settings["MaxTime"] for name in ("day", "short")] == ["1-00:00:00", "00:30:00"]
