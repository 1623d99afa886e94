"""diff says of the hosts just what a live plan says."""

import json

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import diff, offline
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import host_lines

from tests import surveys
from tests.in_process import run_on
from tests.operations import A_KEY
from tests.playbooks import Inventory

HOSTS = "[slurm_controller]\nctl\n[slurm_database]\ndb\n[slurm_login]\nlogin\n[slurm_compute]\nn[1:2]\n"
REST = "[slurm_rest]\nlogin"
SCRIPT = {"slurm_files": {"prolog.sh": {"content": "#!/bin/sh\n", "mode": "0755"}}}


def rendering(inventory):
    (desired,), _ = offline.offline_clusters(run_on(inventory.folder))
    return desired, diff.outline(desired), offline.compared_files(desired.model)


def declare(inventory, change):
    inventory.write("more", change if isinstance(change, str) else "")
    inventory.write("group_vars/all/change.yml", json.dumps(change if isinstance(change, dict) else {}))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, REST),
        (REST, {}),
        ({}, SCRIPT),
        (SCRIPT, {}),
        ({}, {"slurm_config": {"KillWait": 9}}),
        ({}, {"slurm_config": {"MpiDefault": "pmi2"}}),
        ({}, {"slurm_config": {"SlurmdLogFile": "/var/log/slurm/node.log"}}),
        ({}, {"slurm_config": {"AuthType": "auth/slurm"}}),
        ({}, {"slurm_configless": True}),
        ({"slurm_configless": True}, {}),
    ],
)
def test_both_name_the_same_work(tmp_path, before, after):
    inventory = Inventory(tmp_path / "inventory")
    inventory.write("hosts", HOSTS)
    inventory.write("group_vars/all/nodes.yml", "slurm_node_config: {CPUs: 2, RealMemory: 1000}")
    declare(inventory, before)
    bare = {host: surveys.bare(host, is_controller=host == "ctl") for host in ("ctl", "db", "login", "n1", "n2")}
    first = surveys.plan(inventory, bare)
    observed = surveys.converged(first, "24.11.5")
    for host, survey in observed.items():
        survey["keys"] = {key.path: A_KEY for key in first.desired[host].keys}
        survey["taken_ids"] = [64030]
    _, old, old_files = rendering(inventory)
    declare(inventory, after)
    desired, new, files = rendering(inventory)
    # A live plan does not read the private slurmdbd.conf, and so does not list its settings.
    lines = [line for line in diff.diff_lines(desired, new, files, old, old_files) if "slurmdbd.conf: " not in line]
    assert lines == host_lines(surveys.plan(inventory, observed))
