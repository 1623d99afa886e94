"""The plan's decisions in cases that the scenario with real ResourceManagers does not reach."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place
from ansible_collections.batchyard.cluster.plugins.module_utils._host.storage import digest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.plugin_utils._layers.value import from_plain
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.observed import Observed
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.plan import Plan
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.model import build_model, xml

TWO = {"default": {"capacity": 60}, "dev": {"capacity": 40}}
ONE = {"default": {"capacity": 100}}


def model(queues, version="3.4"):
    variables = {"yarn_scheduler_config": {}, "yarn_queues": {"root": {"queues": queues}}}
    merged = {name: from_plain(data, Place("all.yml", 1)) for name, data in variables.items()}
    return build_model("cluster", merged, Hadoop(version), [])


def manager(queues, host="rm1", part="active", version="3.4", runs=None, site=None, interrupted=False):
    properties = model(queues, version).properties
    idle = {"state": "RUNNING", "weight": -1, "applications": 0, "dynamic": False}
    survey = {
        "part": part,
        "version": version,
        "path": "/conf/capacity-scheduler.xml",
        "text": xml(properties),
        "digest": digest(xml(properties).encode()),
        "properties": {key: [found.value, "live.xml", 1, False] for key, found in properties.items()},
        "site": {key: [value, "yarn-site.xml", 7, False] for key, value in (site or {}).items()},
        "queues": {f"root.{name}": {**idle, **own} for name, own in (runs or queues).items() if part == "active"},
        "interrupted": interrupted,
    }
    return Observed(host, survey)


def plan(queues, *managers, absent=(), may_remove=False):
    return Plan(model(queues), managers, absent, may_remove, 300)


def codes(planned, severity="error"):
    return [finding.code for finding in planned.findings if finding.severity == severity]


def test_an_installed_file_is_refreshed_only_if_the_manager_may_not_run_it():
    assert plan(TWO, manager(TWO)).work == {}
    assert plan(TWO, manager(TWO, interrupted=True)).work["rm1"][0] == "refresh"
    drifted = plan(TWO, manager(TWO, runs={"default": {"capacity": 50}, "dev": {"capacity": 50}}))
    assert "- root.dev has the capacity 50, not 40" in drifted.lines


@pytest.mark.parametrize(
    ("managers", "may_remove", "code"),
    [
        ([manager(ONE), manager(ONE, "rm2")], False, "several-active"),
        ([manager(ONE, part="standby"), manager(ONE, "rm2", "down")], False, "none-active"),
        ([manager(TWO, part="down")], False, "queue-removal"),
        ([manager(TWO, version="2.7")], True, "refresh-removes-queue"),
        ([manager(ONE, runs=TWO)], True, "queue-not-in-file"),
        ([manager(ONE, site={"yarn.resourcemanager.configuration.provider-class": "x.Y"})], False, "mutable-store"),
    ],
)
def test_refuses(managers, may_remove, code):
    assert codes(plan(ONE, *managers, may_remove=may_remove)) == [code]


def test_a_leaf_of_a_stopped_manager_becomes_a_parent_only_with_consent():
    split = {"default": {"capacity": 100, "queues": {"small": {"capacity": 100}}}}
    refused = plan(split, manager(ONE, part="down"))
    assert codes(refused) == ["queue-removal"]
    assert "nothing can be drained" in refused.findings[-1].message
    assert codes(plan(split, manager(ONE, part="down"), may_remove=True)) == []


def test_limits_come_from_each_hosts_own_site():
    large = {"default": {"capacity": 100, "maximum-allocation-mb": 16384}}
    raised = {"yarn.scheduler.maximum-allocation-mb": "16384"}
    assert codes(plan(large, manager(ONE, site=raised))) == []
    assert codes(plan(large, manager(ONE, site=raised), manager(ONE, "rm2", "standby"))) == ["allocation-over-cluster"]


def test_warns_of_a_manager_that_is_left_behind():
    assert "manager-left-out" in codes(plan(TWO, manager(ONE), absent=["rm2"]), "warning")
    old = [manager(TWO, version="2.10"), manager(TWO, "rm2", "standby", "2.10")]
    assert "standby-needs-restart" in codes(plan(ONE, *old, may_remove=True), "warning")
