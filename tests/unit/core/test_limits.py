"""Oversized input is refused before it is expanded."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expansion
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory import evaluate
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.sizes import Size, size_of
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory import declared

HUGE = "'n[1-999]x[1-1000]'"


def anchors(levels):
    """The last, b<levels>, holds 9 ** (levels + 1) scalars."""
    lines = (f"b{n}: &b{n} [{', '.join([f'*b{n - 1}' if n else 'x'] * 9)}]\n" for n in range(levels + 1))
    return "".join(lines)


@pytest.fixture
def at_most(monkeypatch):
    def limit(module, function, allowed, cost=lambda result: 1):
        """Fails as soon as the function has done more work than is allowed."""
        original, spent = getattr(module, function), 0

        def counted(*arguments):
            nonlocal spent
            result = original(*arguments)
            spent += cost(result)
            assert spent <= allowed
            return result

        monkeypatch.setattr(module, function, counted)

    return limit


def test_a_size_counts_what_aliases_add():
    shared = [1, 2]
    assert size_of({"a": shared, "b": shared, "c": [1, 2]}) == Size(values=10, depth=2, repeated=2)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (anchors(12) + "slurm_config: {X: *b12}", "holds more than 1,000,000 values"),
        (anchors(12) + "slurm_profile: *b12", "holds more than 1,000,000 values"),
        (anchors(12) + "slurm_config: {X: '{{ b12 }}'}", "uses b12, which holds more than"),
        (anchors(5) + "slurm_config: {X: *b5}\nslurm_node_config: {X: *b5}", "of all layers together"),
        (f"a: &a {'x' * 100_000}\nslurm_config: {{X: [{'*a, ' * 3000}]}}", "holds more than"),
    ],
    ids=["layer", "plain variable", "through Jinja", "layers that add up", "long text"],
)
def test_an_alias_bomb_is_refused_unexpanded(inventory, at_most, text, phrase):
    at_most(evaluate, "_scalar", 100)
    errors = inventory.render(all=text).errors
    assert {error.code for error in errors} == {"layer-too-large"}
    assert phrase in errors[0].message


@pytest.mark.parametrize(
    "text",
    [
        f"slurm_nodes:\n  {HUGE}: {{CPUs: 1}}",
        f"slurm_nodes:\n  n1: {{NodeAddr: {HUGE}}}",
        f"slurm_partitions:\n  a: {{groups: [cpu], nodes+: [{HUGE}]}}",
        f"slurm_topology:\n  s: {{Switches: {HUGE}}}",
        f"slurm_gres_config:\n- {{NodeName: {HUGE}, Name: gpu}}",
        f"slurm_gres_config:\n- {{File: {HUGE}, Name: gpu}}",
        f"slurm_config:\n  NodeSet: {{a: {{Nodes: {HUGE}}}}}",
        f"slurm_config:\n  DownNodes: {{{HUGE}: {{Reason: a}}}}",
        'slurm_partitions:\n  a: {Nodes: "n[1-{{ 999 }}]x[1-1000]"}',
        "\nslurm_partitions: {" + "".join(f"p{n}: {{Nodes: 'r{n}n[1-60000]'}}, " for n in range(51)) + "}",
    ],
    ids=range(10),
)
def test_oversized_hostlists_are_refused_unexpanded(inventory, at_most, text):
    at_most(expansion, "_names", 100, cost=len)
    rendering = inventory.render(all=f"# The first line.\n{text}")
    assert rendering.only("limit-exceeded").startswith("all.yml:3: error")
    assert len(rendering.errors) == 1


@pytest.mark.parametrize(("version", "line", "limit"), [("24.11", 4, "65,536"), ("22.05", 5, "131,072")])
def test_nodes_that_add_up_are_refused_unbuilt(inventory, at_most, version, line, limit):
    at_most(declared, "_declare", 0)
    entries = "".join(f"  r{n}n[1-50000]: {{}}\n" for n in range(3))
    finding = inventory.render(all=f"slurm_version: '{version}'\nslurm_nodes:\n{entries}").only("limit-exceeded")
    assert finding.startswith(f"all.yml:{line}: error")
    assert f"allows {limit}" in finding


@pytest.mark.parametrize(("deleted", "codes"), [(4, ["limit-exceeded"]), (5, [])])
def test_the_limit_counts_hosts_too_and_no_node_twice(inventory, deleted, codes):
    """The inventory has five hosts."""
    text = f"slurm_nodes:\n  DEFAULT: {{}}\n  n[1-65536]: {{}}\n  n[7-9]: {{}}\n  n[1-{deleted}]: null"
    assert [error.code for error in inventory.render(all=text).errors] == codes
