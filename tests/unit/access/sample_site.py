"""A small cluster with accounts, and changes to it."""

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.config import Config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import parse_file
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.associations import overlaid
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.policy import Policy

SLURM_CONF = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce={enforce}
DefMemPerCPU=100
GresTypes=gpu
{settings}
NodeName=n[1-4] CPUs=8 RealMemory=8000
NodeName=g1 CPUs=8 RealMemory=8000 Gres=gpu:a100:2 Features=big
PartitionName=main Nodes=n[1-4] Default=YES {main}
PartitionName=gpu Nodes=g1 {gpu}
"""
ACCOUNTS = {
    "qos": {"high": {}},
    "association": {
        "science||": {"Parent": "root"},
        "physics||": {"Parent": "science", "QOS": "+high"},
        "arts||": {"Parent": "root"},
        "physics|ann|": {},
        "physics|bob|": {},
        "arts|cho|": {},
    },
    "user": {name: {"DefaultAccount": "arts" if name == "cho" else "physics"} for name in ("ann", "bob", "cho")},
}


def site(enforce="limits,qos", settings="", main="", gpu="", version=(24, 11), groups=None, usage=None, **rows):
    """Any further argument is an entity, with the rows that it has over those of ACCOUNTS."""
    text = SLURM_CONF.format(enforce=enforce, settings=settings, main=main, gpu=gpu)
    files = meaning(Config(parse_file(text, "slurm.conf", version)), version)
    return Policy(files, version, overlaid(ACCOUNTS, rows), groups, usage)
