"""What accounts, users and QOS need from slurm.conf, and what a run does to them, without a lab."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.enforcement import enforced

GPUS = "slurm_gres_config: [{Name: gpu, Type: a100, File: /dev/nvidia0}]"


@pytest.fixture
def accounting(inventory):
    inventory.write("database", "[slurm_database]\nctl")
    return inventory


@pytest.mark.parametrize(
    ("variables", "tracked"),
    [
        ("{}", "gres/gpu"),
        ("slurm_config: {AccountingStorageTRES: [license/x]}", "license/x,gres/gpu"),
        ("slurm_config: {AccountingStorageTRES+: [license/x]}", "gres/gpu,license/x"),
        ("slurm_config: {AccountingStorageTRES: GRES/gpu}", "GRES/gpu"),
        ("slurm_config: {AccountingStorageTRES: [ic/ofed], AccountingStorageTRES-: [gres/gpu]}", "ic/ofed"),
        ("slurm_config: {AccountingStorageTRES: null}", None),
        ("{slurm_config: {AccountingStorageTRES: null}, slurm_qos: {a: {GrpTRES: gres/gpu=1}}}", "gres/gpu"),
        ("slurm_qos: {a: {MaxTRESPU: {'gres/gpu:a100': 1, cpu: 2, fs/disk: 1}}}", "gres/gpu,gres/gpu:a100"),
        ("slurm_users: {ada: {accounts: {root: {GrpTRESMins: 'cpu=1,license/x=2'}}}}", "gres/gpu,license/x"),
        ("slurm_config: {PriorityWeightTRES: [CPU=1, License/y=2]}", "gres/gpu,license/y"),
        ("slurm_partitions: {p: {Nodes: ALL, TRESBillingWeights: 'GRES/gpu:a100=2'}}", "gres/gpu,gres/gpu:a100"),
    ],
)
def test_what_a_gpu_a_limit_or_a_weight_needs_is_tracked(accounting, variables, tracked):
    lines = accounting.render(all=variables, gpu=GPUS).lines()
    assert dict(line.split("=", 1) for line in lines).get("AccountingStorageTRES") == tracked


def test_a_limit_on_a_resource_that_no_node_has_gets_a_warning(accounting):
    rendering = accounting.render(all="slurm_qos: {a: {GrpTRES: {gres/gpus: 1}}}", gpu=GPUS)
    assert rendering.only("value-ignored").startswith("all.yml:1: warning: No node has gres/gpus")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, ""),
        ("none", ""),
        ("0", ""),
        ("1", "associations"),
        ("2", "associations limits"),
        ("Safe,qos", "associations limits safe qos"),
        ("all", "associations limits safe qos wckeys"),
        ("nojobs", "nojobs nosteps"),
    ],
)
def test_each_word_of_enforcement_brings_those_that_it_implies(value, words):
    assert enforced(value) == set(words.split())


@pytest.mark.parametrize(("value", "is_ignored"), [("'2'", False), ("safe", False), ("qos", True)])
def test_limits_are_said_to_be_ignored_only_where_they_are(accounting, value, is_ignored):
    variables = f"{{slurm_config: {{AccountingStorageEnforce: {value}}}, slurm_qos: {{a: {{GrpJobs: 1}}}}}}"
    assert ("limits-unenforced" in [found.code for found in accounting.render(all=variables).findings]) == is_ignored
