"""Rare forms that the mutations do not reach, against a real slurmctld."""

import pytest

from .cases import site_files, we_accept

BASE = site_files("small")["slurm.conf"] + "SelectType=select/cons_tres\n"
BLOCKS = BASE + "TopologyPlugin=topology/block\n"
FILES = [
    *(
        {"slurm.conf": f"{BASE}{above}Include x", "x": "\n"}
        for above in ("", "NodeName=other CPUs=1\n", "# a b c d e f\n")
    ),
    {"slurm.conf": BASE + "Include x # no newline", "x": "\n"},
    {"slurm.conf": BASE.replace("\n", "\r\n") + "Include x\r\n", "x": "NodeName=x\r\n"},
    {"slurm.conf": BASE.replace("\n", "\r")},
    {"slurm.conf": "\ufeff" + BASE},
    {"slurm.conf": BASE + "NodeSet=s Nodes=n1\nPartitionName=p Nodes=s,s\n"},
    {"slurm.conf": BASE + "NodeSet=a Nodes=b\nNodeSet=b Nodes=n1\nPartitionName=p Nodes=a\n"},
    {"slurm.conf": BASE + "NodeSet=b Nodes=n1\nNodeSet=a Nodes=b\nPartitionName=p Nodes=a\n"},
    {"slurm.conf": BASE + "SelectTypeParameters=CR_Socket\nNodeName=x CoresPerSocket=4 CoreSpecCount=1\n"},
    {"slurm.conf": BASE + "MaxNodeCount=0\n"},
    {"slurm.conf": BASE + "SelectTypeParameters=CR_ALLOCATE_FULL_SOCKET\n"},
    {"slurm.conf": BASE + "NodeName=x Sockets=40000 CoresPerSocket=4\n"},
    {"slurm.conf": BASE + "BurstBufferType=burst_buffer/none\n"},
    {"slurm.conf": BASE + "JobCompType=jobcomp/slurmdbd\n"},
    {"slurm.conf": BLOCKS, "topology.conf": "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2,4\n"},
    {"slurm.conf": BLOCKS, "topology.conf": "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2,6\n"},
    {"slurm.conf": BLOCKS, "topology.conf": "BlockName=a Nodes=n[1-3]\nBlockName=b Nodes=n4\n"},
]


@pytest.mark.parametrize("files", FILES)
def test_our_verdict_is_slurmctlds(slurm, version, tmp_path, files):
    answer = slurm.ask(files)
    assert we_accept(files, version, tmp_path) == answer["accepted"], answer["log"]
