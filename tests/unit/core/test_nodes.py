"""Declared nodes, and the default memory that follows from nodes and limits."""

import pytest

ADDRESSED = 'slurm_nodes:\n  "x[1-2]": {NodeAddr: "a[1-2]"}\n'


def memory_lines(inventory, text, node="CPUs: 4, RealMemory: 8000"):
    lines = inventory.render(all=f"slurm_node_config: {{{node}}}\n{text}").lines()
    return [line for line in lines if "DefMemPerCPU" in line]


@pytest.mark.parametrize(
    ("node", "share"),
    [
        ("RealMemory: 8000, MemSpecLimit: 2000", 1500),
        ("RealMemory: 8000, MemSpecLimit: 8000", 2000),
        ("RealMemory: 8k, MemSpecLimit: 2k", 1536),
    ],
)
def test_default_memory_shares_what_is_left_for_jobs(inventory, node, share):
    assert memory_lines(inventory, "", f"CPUs: 4, {node}") == [f"DefMemPerCPU={share}"]


@pytest.mark.parametrize(
    ("cluster", "partition", "common", "own"),
    [
        ("", "MaxMemPerCPU: 500", 2000, 500),
        ("", "MaxMemPerCPU: 3000", 2000, None),
        ("", "MaxMemPerCPU: 0", 2000, None),
        ("", "MaxMemPerCPU: UNLIMITED", 2000, None),
        ("", "MaxMemPerNode: 1000", 2000, 250),
        ("", "MaxMemPerCPU: 500, DefMemPerNode: 100", 2000, None),
        ("MaxMemPerCPU: 1k", "MaxMemPerCPU: 500", 1024, 500),
        ("MaxMemPerNode: 4000", "", 1000, None),
        ("MaxMemPerNode: 4000, MaxMemPerCPU: 10", "", 1000, None),
    ],
)
def test_default_memory_stays_within_every_limit(inventory, cluster, partition, common, own):
    text = f"slurm_config: {{{cluster}}}\nslurm_partitions: {{a: {{Nodes: ALL, {partition}}}, b: {{Nodes: ALL}}}}"
    first, *rest = memory_lines(inventory, text)
    assert first == f"DefMemPerCPU={common}"
    assert [(line.split()[0], line.split()[-1]) for line in rest] == (
        [("PartitionName=a", f"DefMemPerCPU={own}")] if own else []
    )


@pytest.mark.parametrize(
    ("setting", "line"),
    [("NodeAddr: null", "NodeName=c[1-3],g[1-2],x2"), ("nodeaddr!: b", "NodeName=x[1-2] NodeAddr=a1,b")],
)
def test_a_later_hostlist_deletes_or_replaces_an_address(inventory, setting, line):
    assert line in inventory.render(all=f"{ADDRESSED}  x2: {{{setting}}}").lines()


def test_a_host_deletes_its_declared_address(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nx2")
    inventory.write("host_vars/x2.yml", "slurm_node_config: {NodeAddr: null}")
    assert inventory.render(all=ADDRESSED).lines()[-3:-1] == ["NodeName=x1 NodeAddr=a1", "NodeName=x2"]


def test_default_is_one_entry_in_any_letter_case(inventory):
    lower = "slurm_nodes: {default: {CPUs: 2}}\nslurm_partitions: {DEFAULT: {MaxTime: 5}, a: {Nodes: ALL}}"
    higher = "slurm_nodes: {Default: {Weight: 3}}\nslurm_partitions: {default: {MaxNodes: 1}}"
    assert inventory.render(all=lower, cpu=higher).lines()[-2:] == [
        "NodeName=c[1-3],g[1-2] CPUs=2 Weight=3",
        "PartitionName=a Nodes=ALL MaxTime=5 MaxNodes=1",
    ]


def test_two_spellings_of_default_can_conflict(inventory):
    rendering = inventory.render(cpu="slurm_nodes: {default: {CPUs: 2}}", gpu="slurm_nodes: {DEFAULT: {CPUs: 4}}")
    assert rendering.only("layer-conflict")


def test_a_host_is_renamed_in_any_letter_case(inventory):
    inventory.write("host_vars/g2.yml", "slurm_node_config: {nodename: y}")
    assert "NodeName=c[1-3],g1,y" in inventory.render().lines()


@pytest.mark.parametrize("name", ["default", "All"])
def test_a_host_cannot_have_a_name_that_slurm_reserves(inventory, name):
    inventory.write("more", f"[slurm_compute]\n{name}")
    assert "error: Slurm reserves" in inventory.render().only("node-name-taken")


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ("x2-: {CPUs: 2}", "layer-not-a-list"),
        ("x2+: {CPUs: 2}", "layer-not-a-list"),
        ("x2-: null", "layer-not-a-list"),
        ("x2: {NodeAddr+: [b]}", "layer-not-a-list"),
        ("x2: {NodeAddr: b, nodeaddr: c}", "layer-duplicate-key"),
        ("x2: {NodeAddr: }", "layer-blank-key"),
        ("x2: {nodename: y}", "setting-misplaced"),
        ("DEFAULT: {NodeAddr: b}", "setting-misplaced"),
    ],
)
def test_nothing_in_slurm_nodes_is_dropped_in_silence(inventory, entry, code):
    rendering = inventory.render(all=f"{ADDRESSED}  {entry}")
    assert [(finding.code, finding.line) for finding in rendering.errors] == [(code, 3)]
