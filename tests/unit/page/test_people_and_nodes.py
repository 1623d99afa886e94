"""The report's short answers against explain's whole ones, and what neither may give away."""

import itertools
import json
import re

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.running.access import User
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline.explain import yarn_submitter
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline.page.page import page
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline as slurm
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import offline as yarn
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.model import verdict_on

from tests.in_process import run_on
from tests.playbooks import Inventory
from tests.vaults import SECRETS, Secret, write_vaulted

USERS = [User(name, groups) for name in ("ann", "bo", "cy") for groups in ((), ("etl",), ("ops",), ("etl", "ops"))]


def is_among(text, user):
    """As a reader would take the words."""
    clauses = text.split(", as far as ")
    return all({"everyone", user.name, *user.groups}.intersection(re.findall(r"\w+", each)) for each in clauses)


def test_a_queues_row_admits_just_those_whose_submission_is_accepted(tmp_path):
    acls = ("*", " ", "ann", "ann,bo", "bo,cy etl", " etl,ops")
    priorities = ("", "user=ann", "user=bo,cy", "user=*", "user=ann group=ops")
    queues = {
        f"q{number}": {
            "capacity": "1w",
            "acl_submit_applications": acl,
            **({"acl_application_max_priority": f"[{who} max_priority=1]"} if who else {}),
            **({"state": "STOPPED"} if number % 7 == 6 else {}),
        }
        for number, (acl, who) in enumerate(itertools.product(acls, priorities))
    }
    site = Inventory(tmp_path)
    site.write("hosts", "[yarn_resourcemanager]\nrm\n")
    root = {"acl_submit_applications": " ", "acl_administer_queue": " ", "queues": queues}
    site.write("group_vars/all.json", json.dumps({"yarn_queues": {"root": root}}))
    loaded = verdict_on(yarn.offline_models(run_on(tmp_path))[0][0]).loaded
    for name, user in itertools.product(queues, USERS):
        queue = loaded.tree.by_path[f"root.{name}"]
        text, hindrance = yarn_submitter.admitted(loaded, queue), yarn_submitter.hindrance(loaded, queue)
        assert (is_among(text, user) and not hindrance) == (not loaded.submit(user, name).rejection), (text, user)


def test_finding_a_node_gives_no_vaulted_value_away(tmp_path):
    def rendered(secret):
        site = Inventory(tmp_path / "inventory")
        site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn[1:2]\n")
        variables = {
            "slurm_node_config": {"CPUs": 2, "RealMemory": 100},
            "slurm_nodes": {"n[1-2]": {"NodeAddr": Secret(f"10.9.{secret}.[1-2]")}},
            "slurm_partitions": {"a": {"Nodes": "ALL", "Default": True}, "b": {"Nodes": Secret(f"n{secret}")}},
            "slurm_bin_dir": Secret(f"/opt/private{secret}"),
        }
        write_vaulted(site, variables, "inline")
        run = run_on(site.folder, secrets=SECRETS)
        return page(run, slurm.offline_models(run)[0], [], [], [])

    assert rendered(1) == rendered(2)
