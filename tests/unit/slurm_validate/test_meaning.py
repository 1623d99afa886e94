"""Values, and what a whole file means."""

import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import options, values
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.config import Config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import canonical, meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import parse_file
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables import formats, plugins, words
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software import versions

VERSION = (24, 11)


def means(text, version=VERSION):
    return meaning(Config(parse_file(text, "slurm.conf", version)), version)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ClusterName=Atlas\nusepam=1\nKillWait=1\nKillWait=0x10", "clustername=atlas\nKillWait=16\nUsePAM=YES"),
        ("ControlMachine=a\nControlAddr=1.2.3.4\nBackupController=b", "SlurmctldHost=a(1.2.3.4)\nSlurmctldHost=b"),
        ("CryptoType=crypto/munge\nFastSchedule=1", "CredType=cred/munge"),
        ("SelectTypeParameters=cr_core_memory,", "SelectTypeParameters=CR_Core_Memory"),
        ("NodeName=n[1-2] NodeAddr=a[1-2]", "NodeName=n2 NodeAddr=a2\nNodeName=n1 NodeAddr=a1 NodeHostname=n1"),
        ("NodeName=a\nNodeName=DEFAULT Weight=2\nNodeName=b", "NodeName=a Weight=1\nNodeName=b Weight=2"),
        ("NodeName=DEFAULT CPUs=2\nNodeName=a Procs=8", "NodeName=a Sockets=2"),
        ("NodeName=DEFAULT Feature=x\nNodeName=a Features=y", "NodeName=a Feature=y Features=z"),
        ("NodeName=a CPUs=7 Sockets=2 CoresPerSocket=4", "NodeName=a CPUs=8 CoresPerSocket=4 State=unknown"),
        ("PartitionName=a Default=YES\nPartitionName=b Default=1", "PartitionName=a\nPartitionName=b Default=YES"),
        ("PartitionName=DEFAULT ExclusiveUser=YES MaxTime=59:01\nPartitionName=a", "PartitionName=a MaxTime=1:0:0"),
        ("PartitionName=a AllowAccounts=all AllowQos=All AllowGroups=all AllocNodes=all", "PartitionName=a"),
        ("PartitionName=a Priority=5 Shared=no", "PartitionName=a PriorityTier=5 PriorityJobFactor=5"),
        (
            "NodeName=a Features=x\nNodeName=b\nNodeSet=s Feature=x Nodes=b\nPartitionName=p Nodes=s",
            "NodeName=a Features=x\nNodeName=b\nNodeSet=s Feature=x Nodes=b\nPartitionName=p Nodes=ALL",
        ),
    ],
)
def test_two_spellings_mean_the_same(one, other):
    assert means(one) == means(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SlurmctldHost=a\nSlurmctldHost=b", "SlurmctldHost=b\nSlurmctldHost=a"),
        ("NodeName=n[1-2] NodeAddr=a,b", "NodeName=n[1-2] NodeAddr=b,a"),
        ("NodeName=a Sockets=2", "NodeName=a CoresPerSocket=2"),
        ("NodeName=a", "NodeName=A"),
        ("KillWait=010", "KillWait=10"),
        ("NodeName=a\nDownNodes=a", "NodeName=a"),
    ],
)
def test_two_files_differ(one, other):
    assert means(one) != means(other)


def test_a_prolog_repeats_only_where_the_release_allows():
    assert means("Prolog=/a\nProlog=/b", (23, 11)).settings == {"Prolog": ("/b",)}
    assert means("Prolog=/a\nProlog=/b", (24, 5)).settings == {"Prolog": ("/a", "/b")}


def test_times_in_every_form():
    texts = ["5", "5:06", "4:05:06", "3-4", "3-4:05", "3-4:05:06", "unlimited", "-1", "", "1:", "1:2:3:4", "-5", "1h"]
    expected = [300, 306, 14706, 273600, 273900, 273906, -1, -1, None, None, None, None, None]
    assert [values.to_seconds(text) for text in texts] == expected


def test_numbers_and_times_read_back():
    rng = random.Random(3)
    for _ in range(1000):
        number = rng.randrange(1 << rng.randint(1, 31))
        assert values.to_seconds(values.time_text(number)) == number
        for text in (str(number), hex(number), f"0{number:o}"):
            assert values.to_int(text, 32) == number
            assert values.to_int(text, 16) == (number if number < 65536 else None)
            assert canonical("node", "RealMemory", text) == str(number)


def test_versions():
    assert [versions.parse_version(text) for text in ("24.11.5", "23.02", "22.05.8-1")] == [(24, 11), (23, 2), (22, 5)]
    assert versions.version_text((23, 2)) == "23.02"
    for text in ("23.1", "24", "latest", "", "24.13"):
        with pytest.raises(ValueError, match="in quotes"):
            versions.parse_version(text)


def test_the_tables_name_only_options_that_exist_as_they_are_spelt():
    for section, name in [*words.VOCABULARIES, *plugins.FAMILIES, *formats.FORMATS, *formats.BOUNDS]:
        assert options.find(section, name.upper()).name == name
    for section, aliases in options.ALIASES.items():
        assert set(aliases.values()) <= set(options.names(section))
