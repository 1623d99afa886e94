"""Adding a host or renaming a file never weakens what a live cluster has."""

import re

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines

from tests.surveys import bare, bare_cluster, converged, plan

PARTITIONS = "slurm_partitions: {main: {groups: cpu, Default: true}, gpu: {groups: gpu}}"


def running(inventory, observed=None, version="24.11.5", **files):
    return converged(plan(inventory, observed or bare_cluster(), **files), version)


def with_new_host(inventory, observed, **survey):
    inventory.write("more", "[new]\nn1\n[slurm_compute:children]\nnew")
    return {**observed, "n1": bare("n1", **survey)}


def memory(per_cpu):
    return f"slurm_node_config: {{CPUs: 4, RealMemory: {4 * per_cpu}}}\n"


def shares(made):
    common = made.meaning.settings["DefMemPerCPU"]
    return {name: int(each.settings.get("DefMemPerCPU", common)) for name, each in made.meaning.partitions.items()}


def test_a_new_node_without_cgroups_is_refused_and_the_rest_stay_confined(inventory):
    made = plan(inventory, with_new_host(inventory, running(inventory), cgroups=""))
    assert list(made.errors) == ["cgroups-unavailable"]
    assert "n1" in made.errors["cgroups-unavailable"]
    assert made.meaning.cgroup == made.observed.verified.cgroup
    assert made.meaning.settings == made.observed.verified.settings


def test_a_node_that_loses_its_cgroups_changes_no_file(inventory):
    observed = running(inventory)
    observed["c1"]["cgroups"] = ""
    made = plan(inventory, observed)
    assert (made.errors, made.differences) == ({}, [])
    assert "c1" in made.warnings["cgroups-unavailable"]


@pytest.mark.parametrize("text", ["{}", "slurm_config: {ProctrackType: proctrack/cgroup}"])
def test_a_cluster_of_containers_takes_another(inventory, text):
    observed = running(inventory, bare_cluster(cgroups=""), all=text)
    assert not plan(inventory, with_new_host(inventory, observed, cgroups="")).errors


def test_a_cluster_without_nodes_takes_its_first_without_cgroups(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl")
    observed = running(inventory, {"ctl": bare("ctl", is_controller=True)})
    made = plan(inventory, with_new_host(inventory, observed, cgroups=""))
    assert (made.errors, made.meaning.settings["ProctrackType"]) == ({}, "proctrack/linuxproc")


@pytest.mark.parametrize(
    ("partition", "per_cpu", "expected"),
    [
        ("small: {groups: new}", 250, {"main": 4000, "gpu": 8000, "small": 250}),
        ("big: {groups: new}", 9000, {"main": 4000, "gpu": 8000, "big": 9000}),
        ("gpu: {groups+: [new]}", 250, {"main": 4000, "gpu": 250}),
        ("main: {groups+: [new]}", 250, {"main": 250, "gpu": 8000}),
    ],
)
def test_a_new_node_sets_the_memory_only_of_its_partitions_and_the_plan_says_so(
    inventory, partition, per_cpu, expected
):
    observed = with_new_host(inventory, running(inventory, all=PARTITIONS, cpu=memory(4000), gpu=memory(8000)))
    made = plan(inventory, observed, new=f"{memory(per_cpu)}slurm_partitions: {{{partition}}}")
    assert shares(made) == expected
    (why,) = [line for line in plan_lines(made) if "MB for each CPU" in line]
    assert re.match(rf"partition {partition.partition(':')[0]}: .* {per_cpu} MB .* n1 ", why)


def test_a_cluster_with_one_figure_for_all_keeps_it_until_its_smallest_node_leaves(inventory):
    one_figure = f"{PARTITIONS}\nslurm_config: {{DefMemPerCPU: 4000}}"
    observed = running(inventory, all=one_figure, cpu=memory(8000), gpu=memory(4000))
    made = plan(inventory, observed, all=PARTITIONS)
    assert made.meaning == made.observed.verified

    observed = with_new_host(inventory, observed)
    made = plan(inventory, observed, new=memory(250) + "slurm_partitions: {small: {groups: new}}")
    assert shares(made) == {"main": 4000, "gpu": 4000, "small": 250}
    observed = converged(made, "24.11.5")
    assert not plan(inventory, observed).differences
    assert shares(plan(inventory, observed, gpu=memory(6000))) == {"main": 8000, "gpu": 6000, "small": 250}


def test_the_clusters_figure_stays_where_every_partition_has_its_own(inventory):
    limited = "slurm_partitions: {main: {groups: cpu, Default: true, MaxMemPerCPU: 300}}"
    written = limited.replace("300", "300, DefMemPerCPU: 300") + "\nslurm_config: {DefMemPerCPU: 4000}"
    observed = running(inventory, all=written, cpu=memory(8000), gpu=memory(4000))
    made = plan(inventory, observed, all=limited)
    assert made.meaning == made.observed.verified


def test_a_figure_that_the_site_takes_back_does_not_stay(inventory):
    observed = running(inventory, all=f"{PARTITIONS}\nslurm_config: {{DefMemPerCPU: 100}}", cpu=memory(4000))
    assert shares(plan(inventory, observed, all=PARTITIONS))["main"] == 4000


def test_the_first_topology_stays_first(inventory):
    inventory.write("group_vars/all/b.yml", "slurm_topology: {racks: {tree: {top: {groups: [slurm_compute]}}}}")
    bare_hosts = bare_cluster()
    for survey in bare_hosts.values():
        survey["slurm"]["offered"] = {"slurm-client": ["25.05.1-1"]}
    observed = running(inventory, bare_hosts, "25.05.1")
    inventory.write("group_vars/all/a.yml", "slurm_topology: {plain: {flat: true}}")
    written = yaml.safe_load(plan(inventory, observed).files["topology.yaml"])
    assert [each["topology"] for each in written] == ["racks", "plain"]


def test_the_order_of_files_does_not_choose_between_two_programs(inventory):
    for name in "ab":
        entry = '{content: "#!/bin/sh\\n", setting: TaskProlog}'
        inventory.write(f"group_vars/all/{name}.yml", f"slurm_files: {{{name}.sh: {entry}}}")
    assert "a.sh and b.sh" in inventory.render().only("file-invalid")
