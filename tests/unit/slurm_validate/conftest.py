import pytest

from tests.judges.slurmctld.cases import findings_for

BASE = """\
ClusterName=test
SlurmctldHost=ctl
SelectType=select/cons_tres
NodeName=n[1-4] CPUs=4
PartitionName=batch Nodes=n[1-4] Default=YES
"""


@pytest.fixture
def judge(tmp_path):
    """The findings for five sound lines with `more` after them, from line 6, and for any siblings."""

    def findings(more="", version="24.11", base=BASE, **siblings):
        names = {key: key.replace("_", ".") if key.endswith("_yaml") else f"{key}.conf" for key in siblings}
        files = {"slurm.conf": base + more + "\n", **{names[key]: text for key, text in siblings.items()}}
        return findings_for(files, version, tmp_path)

    return findings
