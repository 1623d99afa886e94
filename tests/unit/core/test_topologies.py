"""slurm_topology's forms, and Slurm's YAML files in slurm_files: what is written, refused and restarted."""

import json
import random

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.site.rollback import rollback_of
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.findings import plan_findings
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.stages.controller import ControllerStages

from tests.judges.slurmctld.cases import we_accept
from tests.surveys import DEBIAN_13, bare_cluster, converged, plan
from tests.unit.core.test_odd_shapes import as_yaml, damaged, thinned

NEWEST = "slurm_version: '26.05'\n"
SWITCHES = "slurm_topology: {leaf: {groups: [slurm_compute]}}\n"
BLOCKS = "{BlockSizes: [2, 4], b1: {groups: [cpu]}, b2: {groups: [gpu]}}"
NAMED = f"""\
slurm_topology:
  racks:
    block: {BLOCKS}
  fabric:
    cluster_default: true
    tree: {{core: {{Switches: [leaf]}}, leaf: {{groups: [cpu, gpu]}}}}
  '010': {{flat: true}}
  loops: {{ring: {{r1: {{Nodes: 'g[1-2]'}}}}}}
"""
FILES = {
    "topology.yaml": "- {topology: all, flat: true}\n",
    "resources.yaml": "- {resource: power, mode: MODE_1, layers: [{nodes: [c1], count: 5}]}\n",
    "namespace.yaml": "defaults: {base_path: /var/nvme}\n",
}


def site_file(name, text=None):
    return f"slurm_files: {json.dumps({name: {'content': text or FILES[name]}})}\n"


def running(inventory, text, version="26.05.5"):
    bare = bare_cluster(DEBIAN_13)
    for survey in bare.values():
        survey["slurm"]["version"] = version
    return converged(plan(inventory, bare, all=text or "{}"), version)


@pytest.mark.parametrize(
    ("version", "topology"), [("24.11", BLOCKS), ("26.05", BLOCKS), ("24.11", f"{{racks: {{block: {BLOCKS}}}}}")]
)
def test_one_topology_of_blocks_goes_into_topology_conf(inventory, version, topology):
    rendering = inventory.render(all=f"slurm_version: '{version}'\nslurm_topology: {topology}")
    assert rendering.lines("topology.conf") == [
        "BlockName=b1 Nodes=c[1-3]",
        "BlockName=b2 Nodes=g[1-2]",
        "BlockSizes=2,4",
    ]
    assert "TopologyPlugin=topology/block" in rendering.lines()


def test_named_topologies_go_into_topology_yaml(inventory):
    rendering = inventory.render(all=NEWEST + NAMED + "slurm_partitions: {batch: {Topology: racks}}")
    blocks = [{"block": "b1", "nodes": "c[1-3]"}, {"block": "b2", "nodes": "g[1-2]"}]
    switches = [{"switch": "core", "children": "leaf"}, {"switch": "leaf", "nodes": "c[1-3],g[1-2]"}]
    assert yaml.safe_load("\n".join(rendering.lines("topology.yaml"))) == [
        {"topology": "racks", "cluster_default": False, "block": {"blocks": blocks, "block_sizes": [2, 4]}},
        {"topology": "fabric", "cluster_default": True, "tree": {"switches": switches}},
        {"topology": "010", "cluster_default": False, "flat": True},
        {"topology": "loops", "cluster_default": False, "ring": {"rings": [{"ring": "r1", "nodes": "g[1-2]"}]}},
    ]
    assert rendering.models[0].config.topology is None
    assert not [line for line in rendering.lines() if line.startswith("TopologyPlugin")]


def test_a_higher_layer_changes_one_block_of_a_named_topology(inventory):
    higher = "slurm_topology: {racks: {block: {blocksizes+: [8], b1: {nodes: c1, groups: null}}}, loops: null}"
    lines = inventory.render(all=NEWEST + NAMED, slurm_controller=higher).lines("topology.yaml")
    racks, *others = yaml.safe_load("\n".join(lines))
    assert (racks["block"]["block_sizes"], racks["block"]["blocks"][0]["nodes"]) == ([2, 4, 8], "c1")
    assert len(others) == 2


@pytest.mark.parametrize(
    ("text", "code", "start"),
    [
        (NAMED + "  leaf: {groups: [cpu]}", "topology-conflict", "10: error: slurm_topology.leaf "),
        (NAMED + site_file("topology.yaml"), "topology-conflict", "10: error: slurm_files.topology.yaml and"),
        (SWITCHES + site_file("topology.yaml"), "topology-conflict", "3: error: slurm_files.topology.yaml and"),
        (NAMED.replace("block:", "blocks:"), "topology-invalid", "4: error: slurm_topology.racks is a topology"),
        (NAMED.replace("flat: true", "flat: false"), "topology-invalid", "8: error: slurm_topology.010 has no type"),
        (NAMED.replace("block:", "tree:"), "topology-invalid", "4: error: slurm_topology.racks.tree has BlockSizes"),
        (NAMED.replace("[2, 4]", "[2, 5]"), "topology-invalid", "4: error: block_sizes=2,5 "),
        (NAMED.replace("[leaf]", "[lef]"), "topology-invalid", "7: error: switch=core has switches that are not"),
        (NAMED.replace("Nodes", "Switches"), "option-unknown", "9: error: A ring takes groups and Nodes"),
        (NAMED + "slurm_partitions: {batch: {Topology: rack}}", "topology-unknown", "10: error: Topology=rack"),
        ("slurm_partitions: {batch: {Topology: own}}", "topology-unknown", "2: warning: Topology=own"),
        (site_file("resources.yaml", "- a: b\n\t- c"), "syntax", "2: error: resources.yaml, line 2: This is not"),
    ],
)
def test_a_mistake_is_reported_at_its_line_of_the_inventory(inventory, text, code, start):
    assert inventory.render(all=NEWEST + text).only(code).startswith(f"all.yml:{start}")


def test_an_older_release_takes_one_topology_and_ignores_topology_yaml(inventory):
    assert "Slurm 25.05" in inventory.render(all=NAMED).only("part-unavailable")
    rendering = inventory.render(all=SWITCHES + site_file("topology.yaml"))
    assert rendering.lines("topology.conf") == ["SwitchName=leaf Nodes=c[1-3],g[1-2]"]
    assert "warning: topology.yaml: topology.yaml needs Slurm 25.05" in rendering.only("file-not-checked")


def restarted(made):
    return {daemon for work in made.work.values() for daemon in work.restart}


BOTH = {"slurmctld", "slurmd"}


@pytest.mark.parametrize(
    ("text", "edited", "daemons"),
    [
        (NAMED, NAMED.replace("[2, 4]", "[2]"), BOTH),
        *(
            (site_file(name), site_file(name, FILES[name] + "# more\n"), daemons)
            for name, daemons in (("topology.yaml", BOTH), ("resources.yaml", {"slurmctld"}), ("namespace.yaml", BOTH))
        ),
    ],
)
def test_adding_editing_or_removing_a_file_restarts_its_readers_and_so_does_the_rollback(
    inventory, text, edited, daemons
):
    without, having = running(inventory, ""), running(inventory, text)
    assert not plan(inventory, having, all=text).has_work
    for before, after in ((without, text), (having, edited), (having, "{}")):
        made = plan(inventory, before, all=after)
        assert restarted(made) == daemons
        assert made.is_rehearsed
        requests = [
            request
            for stage in rollback_of(made, ControllerStages(made.observed), None).stages
            for request in stage.requests.values()
        ]
        steps = [step for request in requests for step in request["steps"]]
        assert {step["daemon"]["name"] for step in steps if step["do"] == "restart"} == daemons
        assert sum(step["do"] == "restore_files" for step in steps) == len(before)


def test_a_release_that_does_not_read_a_file_is_not_restarted_for_it(inventory):
    assert not restarted(plan(inventory, running(inventory, "", "24.11.5"), all=site_file("resources.yaml")))


def test_a_topology_yaml_that_the_site_put_on_the_controller_is_a_second_source(inventory):
    def conflicts(observed, text):
        observed["ctl"]["controller"]["files"] = {**observed["ctl"]["controller"]["files"], "topology.yaml": "- {}"}
        findings = plan_findings(plan(inventory, observed, all=text))
        return [found.message for found in findings if found.code == "topology-conflict"]

    (message,) = conflicts(running(inventory, ""), SWITCHES)
    assert message.startswith("ctl ")
    assert "/etc/slurm/topology.yaml" in message
    assert not conflicts(running(inventory, ""), "{}")
    # The run removes one that an earlier run wrote.
    assert not conflicts(running(inventory, site_file("topology.yaml")), SWITCHES)


def test_an_odd_shape_of_named_topologies_is_refused_or_gives_a_file_that_reads_back_sound(inventory, tmp_path_factory):
    rng, folder, written = random.Random(1), tmp_path_factory.mktemp("rendered"), 0
    sound = yaml.safe_load(NAMED)["slurm_topology"]
    for _ in range(200):
        layers = {"slurm_topology": damaged(rng, sound), "slurm_topology__higher": damaged(rng, thinned(rng, sound))}
        rendering = inventory.render(all=as_yaml({"slurm_version": "26.05", **layers}))
        if not rendering.errors:
            files = offline.rendered(rendering.models[0]).files
            assert we_accept(files, "26.05", folder), layers
            written += "topology.yaml" in files
    assert written > 10
