"""A slice of an AWX job is refused before any host is contacted. Its inventory keeps the groups that it empties."""

import json

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.slices import is_sliced

from tests.playbooks import ROOT, Inventory

SLICE = {"awx_workflow_job_name": "Slurm", "awx_job_template_name": "Slurm", "awx_job_launch_type": "workflow"}
GROUPS = ("slurm_controller", "slurm_compute", "yarn_resourcemanager")
# validate reads no inventory.
PLAYBOOKS = sorted({path.stem for path in (ROOT / "playbooks").glob("*.yml")} - {"validate"})


def refusal(tmp_path, group, playbook, *args):
    inventory = Inventory(tmp_path / "inventory")
    hosts = {name: "only" if name == group else "" for name in GROUPS}
    inventory.write("hosts", "".join(f"[{name}]\n{line}\n" for name, line in hosts.items()))
    inventory.write("group_vars/yarn_resourcemanager.yml", "yarn_queues: {root: {queues: {default: {capacity: 100}}}}")
    # A task that tried to connect would find the host unreachable.
    inventory.write("host_vars/only.yml", "ansible_ssh_executable: /bin/false")
    outcome = inventory.fails(playbook, "-e", json.dumps(SLICE), *args)
    assert "unreachable=1" not in outcome.output
    return outcome.says("[inventory-sliced]", "Set Job Slicing to 1")


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_a_slice_without_the_controller_is_refused(tmp_path, playbook):
    refusal(tmp_path, "slurm_compute", playbook)


def test_a_slice_with_the_controller_is_refused(tmp_path):
    refusal(tmp_path, "slurm_controller", "site", "--check")


def test_a_slice_with_one_resourcemanager_is_refused(tmp_path):
    refusal(tmp_path, "yarn_resourcemanager", "site", "--tags=yarn")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, False),
        ({"awx_job_template_name": "Slurm"}, False),
        ({**SLICE, "awx_workflow_job_name": "Nightly"}, False),
        (SLICE, True),
        ({"tower_workflow_job_name": "Slurm", "tower_job_template_name": "Slurm"}, True),
        ({"awx_job_slice_count": 3}, True),
        ({**SLICE, "awx_job_slice_count": "1"}, False),
    ],
)
def test_only_a_slice_counts_as_one(variables, expected):
    assert is_sliced(variables.get) == expected
