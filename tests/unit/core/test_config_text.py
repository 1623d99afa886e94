"""Hosts read Slurm's text as the validator does, and a plan compares all that the text means."""

import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import Meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import parse_file
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.site import RECORD_SECTIONS
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.syntax import (
    controllers_in,
    rewritten,
    settings,
    with_includes,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import NEWEST
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.model.files import meaning_of_files
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.changes import differences

BASE = "ClusterName=a\nMaxNodeCount=9\nNodeName=c[1-3]\nNodeSet=far Feature=far\nPartitionName=p Nodes=c1\n"
RECORDS = {
    "DownNodes": ("DownNodes=c[1-3] State=DRAIN Reason=rack", "DownNodes=c[1-3] State=DRAIN Reason=fan"),
    "FrontendName": ("FrontendName=f Port=7", "FrontendName=f Port=8"),
    "NodeName": ("NodeName=d Weight=2", "NodeName=d Weight=3"),
    "NodeSet": ("NodeSet=s Feature=x", "NodeSet=s Feature=y"),
    "PartitionName": ("PartitionName=q Nodes=c1", "PartitionName=q Nodes=c2"),
    "PowerAction": ("PowerAction=off Program=/a", "PowerAction=off Program=/b"),
}


def changes(old, new):
    before, after = (meaning_of_files({"slurm.conf": text}, NEWEST, False) for text in (old, new))
    return [each.text for each in differences(before, after, NEWEST)]


def test_a_setting_is_found_wherever_it_stands_on_its_line():
    assert settings("SlurmUser=slurm StateSaveLocation=/srv/state\n", "StateSaveLocation") == ["/srv/state"]
    assert controllers_in("ClusterName=a SlurmctldHost=ctl(10.0.0.1)\nSlurmctldHost=\\\nspare") == ["ctl", "spare"]
    assert not settings('NodeName=n Reason="ClusterName=x"\n# ClusterName=y\nOldClusterName=z', "ClusterName")


def test_hosts_and_the_validator_read_the_same_values():
    chance = random.Random(3)
    keys, equals = ("ClusterName", "clustername", "SlurmUser"), ("=", " = ", "+=", "=\\\n")
    values, ends = ("a", '"a b"', "a\\#b", "/x=y"), ("\n", " ", " \\\n", " # ClusterName=no\n", "\r\n")
    for _ in range(500):
        text = "".join(chance.choice(part) for _ in range(5) for part in (keys, equals, values, ends))
        read = (setting for line in parse_file(text, "slurm.conf", NEWEST).lines for setting in line)
        assert settings(text, "ClusterName") == [each.value for each in read if each.key.lower() == "clustername"]
        assert rewritten(text, lambda _: None) == text


def test_an_include_may_be_continued_and_a_continued_line_is_no_include(tmp_path):
    (tmp_path / "other.conf").write_text("KillWait=1")
    (tmp_path / "slurm.conf").write_text("Include \\\n other.conf # why\nLicenses=a,\\\ninclude other.conf\n")
    assert with_includes(tmp_path / "slurm.conf") == "KillWait=1\n\nLicenses=a,\\\ninclude other.conf\n"


@pytest.mark.parametrize("kind", RECORD_SECTIONS)
def test_adding_changing_or_removing_any_kind_of_record_is_in_the_plan(kind):
    one, other = (BASE + line for line in RECORDS[kind])
    assert all(changes(*pair) for pair in ((BASE, one), (one, other), (one, BASE)))
    assert not changes(one, f"# note\n{one}")


def test_the_plan_names_a_drain_and_a_partition_that_takes_in_dynamic_nodes():
    drain = "DownNodes=c[1-3]: State unset -> DRAIN, Reason unset -> rack"
    assert changes(BASE, BASE + RECORDS["DownNodes"][0]) == [drain]
    assert changes(BASE, BASE.replace("Nodes=c1", "Nodes=c1,far")) == ["NodeSet=far: partitions none -> p"]


def test_no_part_of_the_shared_files_meaning_is_left_out_of_the_comparison():
    full = meaning_of_files(
        {
            "slurm.conf": BASE + RECORDS["DownNodes"][0],
            "cgroup.conf": "ConstrainCores=yes",
            "gres.conf": "Name=gpu",
            "topology.conf": "SwitchName=s Nodes=c1",
            "topology.yaml": "- topology: t",
        },
        NEWEST,
        True,
    )
    # slurmdbd.conf is the database host's own, and is planned as a file there.
    for field in set(Meaning._fields) - {"slurmdbd"}:
        assert differences(full._replace(**{field: type(getattr(full, field))()}), full, NEWEST), field
