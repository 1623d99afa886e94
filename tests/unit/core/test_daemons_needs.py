"""Inventories whose files are well formed, and on which a daemon would still fail."""

import pytest

HARDWARE = "slurm_node_config: {CPUs: 4, RealMemory: 8000}\n"


@pytest.mark.parametrize(
    ("setting", "line"),
    [
        ("CryptoType: crypto/munge", "CredType=cred/munge"),
        ("CredType: crypto/munge", "CredType=cred/munge"),
        (
            "AcctGatherInfinibandType: acct_gather_infiniband/ofed",
            "AcctGatherInterconnectType=acct_gather_interconnect/ofed",
        ),
    ],
)
def test_a_renamed_option_takes_its_value_along(inventory, setting, line):
    assert line in inventory.render(all=f"slurm_config: {{{setting}}}").lines()


def test_block_sizes_stand_among_the_blocks(inventory):
    topology = "slurm_topology: {a: {groups: [cpu]}, b: {groups: [gpu]}, BlockSizes: [2, 4]}"
    rendering = inventory.render(all=f"slurm_config: {{TopologyPlugin: topology/block}}\n{topology}")
    assert rendering.lines("topology.conf") == [
        "BlockName=a Nodes=c[1-3]",
        "BlockName=b Nodes=g[1-2]",
        "BlockSizes=2,4",
    ]


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ("slurm_node_config: {Gres: 'gpu:2'}", "gres-conf-missing"),
        ("slurm_gres_config: [{Name: gpu, Count: 2}]", "gres-unusable"),
        ("slurm_gres_config: [{AutoDetect: nvml}]", "gres-uncounted"),
    ],
)
def test_gpus_that_no_job_would_get_are_one_warning(inventory, variables, code):
    rendering = inventory.render(all=HARDWARE, gpu=variables)
    assert [(found.severity, found.code) for found in rendering.findings] == [("warning", code)]


@pytest.mark.parametrize("more", ["", "slurm_gres_config: [{Name: mps, Count: 200}]"])
def test_gpus_that_a_survey_has_yet_to_find_are_not_missed(inventory, more):
    gpu = f"slurm_detect_gpus: true\nslurm_node_config: {{Gres: 'gpu:2,mps:200'}}\n{more}"
    assert inventory.render(all=HARDWARE, gpu=gpu).findings == []


def test_a_gres_line_for_all_nodes_is_written_once_and_without_their_names(inventory):
    line = "slurm_gres_config: [{NodeName: ALL, Count: 2, Name: nic}]"
    rendering = inventory.render(all="slurm_config: {GresTypes: nic}", cpu=line, gpu=line)
    assert rendering.lines("gres.conf") == ["Name=nic Count=2"]


def test_a_plugins_file_is_missed_until_slurm_files_has_it(inventory):
    config = HARDWARE + "slurm_config: {JobContainerType: job_container/tmpfs, PrologFlags: Contain}\n"
    said = inventory.render(all=config).only("file-not-checked")
    assert said.startswith("all.yml:2: warning: JobContainerType=job_container/tmpfs needs job_container.conf")
    assert inventory.render(all=config + "slurm_files: {job_container.conf: {content: BasePath=/x}}").findings == []


def test_a_name_that_the_database_cannot_hold_is_refused(inventory):
    config = f"slurm_config: {{ClusterName: {'x' * 41}}}"
    assert not inventory.render(all=config).errors
    inventory.write("database", "[slurm_database]\nctl")
    assert inventory.render().only("cluster-name-too-long").startswith("all.yml:1: error")
