"""Jinja in settings uses a host's name, CPUs and memory, although no playbook gathers facts."""

import pytest

from tests import surveys
from tests.in_process import run_on
from tests.runs import Simulation

HARDWARE = """
    slurm_node_config:
      CPUs: "{{ ansible_processor_vcpus - 2 }}"
      RealMemory: "{{ ansible_facts['memtotal_mb'] - 622 }}"
      Weight: "{{ 2 + 3 }}"
"""
OF_ANOTHER_HOST = """
    slurm_nodes:
      - name: "{{ hostvars.c1.ansible_hostname }}"
        CPUs: "{{ cores }}"
        RealMemory: 900
    cores: "{{ hostvars.c1.ansible_processor_count * hostvars.c1.ansible_processor_cores }}"
"""


def live_lines(plan):
    assert not plan.errors
    return plan.files["slurm.conf"].splitlines()


@pytest.mark.parametrize("fact", ["ansible_hostname", "ansible_facts.hostname", "hostvars.ctl.ansible_hostname"])
def test_the_hostname_is_assumed_offline_and_measured_live(inventory, fact):
    assert "SlurmctldHost=ctl" in inventory.render(all=f'slurm_config: {{SlurmctldHost: "{{{{ {fact} }}}}"}}').lines()
    observed = {**surveys.bare_cluster(), "ctl": surveys.bare("ctl", is_controller=True, hostname="head")}
    assert "SlurmctldHost=head" in live_lines(surveys.plan(inventory, observed))


def test_hardware_is_left_out_offline(inventory):
    rendering = inventory.render(all=HARDWARE)
    assert "NodeName=c[1-3],g[1-2] Weight=5" in rendering.lines()
    assert len([finding for finding in rendering.findings if finding.code == "fact-unmeasured"]) == 2


def test_hardware_is_measured_live(inventory):
    plan = surveys.plan(inventory, surveys.bare_cluster(), all=HARDWARE)
    assert "NodeName=c[1-3],g[1-2] RealMemory=63000 CPUs=190 Weight=5" in live_lines(plan)
    assert not plan.warnings
    assert not Simulation(inventory, surveys.bare_cluster(), check_mode=True).errors


def test_a_limited_run_uses_the_remembered_hardware(inventory):
    first = surveys.plan(inventory, surveys.bare_cluster(), all=HARDWARE + OF_ANOTHER_HOST)
    observed = surveys.converged(first, "24.11.5")
    assert surveys.plan(inventory, {"ctl": observed["ctl"]}).files == first.files


def test_one_expression_for_a_whole_list_loses_only_the_unknown_figures(inventory):
    entry = "{'name': 'c1', 'Weight': 3, 'CPUs': [hostvars.c1.ansible_processor_vcpus, 8] | min}"
    text = f'slurm_nodes: "{{{{ [{entry}] }}}}"'
    assert "NodeName=c1 Weight=3" in inventory.render(all=text).lines()
    assert "NodeName=c1 Weight=3 CPUs=8" in live_lines(surveys.plan(inventory, surveys.bare_cluster()))


def test_a_live_run_never_writes_a_declared_node_without_its_figures(inventory):
    plan = surveys.plan(inventory, surveys.bare_cluster(), all=OF_ANOTHER_HOST)
    assert "NodeName=c1 CPUs=96 RealMemory=900" in live_lines(plan)
    assert "fact-unmeasured" in Simulation(inventory, {**surveys.bare_cluster(), "c1": None}).errors


def test_a_new_node_that_is_not_reached_waits(inventory):
    plan = surveys.plan(inventory, {**surveys.bare_cluster(), "g2": None}, all=HARDWARE)
    assert "g2" not in "".join(live_lines(plan))
    assert "node-left-out" in plan.warnings


def test_a_default_keeps_its_meaning(inventory):
    text = 'slurm_node_config: {CPUs: "{{ ansible_processor_vcpus | default(2) }}", RealMemory: 900}'
    lines = live_lines(surveys.plan(inventory, surveys.bare_cluster(), all=text))
    assert "NodeName=c[1-3],g[1-2] RealMemory=900 CPUs=2" in lines


def test_a_hostname_is_never_evaluated(inventory):
    observed = {**surveys.bare_cluster(), "c1": surveys.bare("c1", hostname="{{7*7}}")}
    inventory.write("host_vars/c1.yml", 'slurm_node_config: {Comment: "{{ ansible_hostname }}"}')
    (cluster,) = (planner := surveys.planner(run_on(inventory.folder), observed)).clusters
    assert planner.plans is not None
    assert cluster.inventory.host_layers("slurm_node_config", "c1")[0].plain() == {"Comment": "{{7*7}}"}


@pytest.mark.parametrize(
    "text",
    ['slurm_config: {MailDomain: "{{ ansible_default_ipv4.address }}"}', 'slurm_cluster: "{{ ansible_hostname }}"'],
)
def test_any_other_use_of_facts_is_told_what_to_write(inventory, text):
    assert "inventory_hostname or ansible_host" in inventory.render(all=text).only("layer-template")
