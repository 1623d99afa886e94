"""Which refreshes starve the queues of a template, or shut a reservable queue, as Hadoop 3.3.6 and 3.4.2 have shown."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.classes import QUEUE_MANAGEMENT
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.queues.scheduler import MONITORS, POLICIES
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_xml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.plan import Plan, Wishes

from tests.unit.yarn_role.test_plan import codes, manager, model

ABSOLUTE, VECTOR = "[memory=4096,vcores=4]", "[memory=50%,vcores=50%]"
BUSY = [("application_1_1", "ann", "RUNNING", "root.team.ann")]


def refusals(version, is_legacy, parent, template, guarantee="12.5", applications=BUSY, site=None):
    team = {"capacity": template}
    team = {"capacity": parent, "auto-create-child-queue.enabled": True, "leaf-queue-template": team}
    queues = {"default": {"capacity": parent}, "team": team}
    scheduler = {"queue-mappings": "u:%user:team.%user", **({} if is_legacy else {"legacy-queue-mode.enabled": False})}
    runs = {"default": {}, "team": {}, "team.ann": {"dynamic": True, "absolute-capacity": guarantee}}
    live = manager(queues, version=version, runs=runs, site=site, scheduler=scheduler, applications=applications)
    assert codes(Plan(model(queues, version, scheduler), [live], (), Wishes())) == []
    return codes(Plan(model(queues, version, {**scheduler, "node-locality-delay": 9}), [live], (), Wishes()))


@pytest.mark.parametrize(
    ("version", "is_legacy", "parent", "template", "starves"),
    [
        ("3.3", True, 50, 25, False),
        ("3.3", True, ABSOLUTE, 25, True),
        ("3.4", True, "1w", 25, False),
        ("3.4", True, ABSOLUTE, ABSOLUTE, False),
        ("3.4", False, 50, 25, False),
        ("3.4", False, 50, "1w", True),
        ("3.4", False, "1w", 25, True),
        ("3.4", False, VECTOR, 25, True),
        ("3.4", False, ABSOLUTE, ABSOLUTE, True),
    ],
)
def test_a_refresh_is_refused_where_it_would_starve_an_application(version, is_legacy, parent, template, starves):
    assert refusals(version, is_legacy, parent, template) == ["application-loss"] * starves


@pytest.mark.parametrize(
    "harmless",
    [
        {"guarantee": "0.0"},
        {"applications": []},
        {"site": {MONITORS: "true", POLICIES: QUEUE_MANAGEMENT}},
    ],
)
def test_and_nowhere_else(harmless):
    assert refusals("3.4", False, "1w", 25, **harmless) == []


@pytest.mark.parametrize(
    ("version", "is_on", "state", "is_allowed", "refused"),
    [
        ("3.3", True, "RUNNING", False, True),
        ("3.4", True, "RUNNING", False, True),
        ("3.4", True, "RUNNING", True, False),
        ("3.4", True, "STOPPED", False, False),
        ("3.4", False, "RUNNING", False, False),
        ("3.2", True, "RUNNING", False, False),
    ],
)
def test_a_refresh_is_refused_where_it_would_shut_a_reservable_queue(version, is_on, state, is_allowed, refused):
    queues = {"default": {"capacity": 50}, "team": {"capacity": 50, "reservable": True, "state": state}}
    site = {"yarn.resourcemanager.reservation-system.enable": str(is_on)}
    runs = {"default": {}, "team": {"state": state}}
    live, wishes = manager(queues, version=version, runs=runs, site=site), Wishes(may_lose_applications=is_allowed)
    assert codes(Plan(model(queues, version), [live], (), wishes)) == []
    changed = Plan(model(queues, version, {"node-locality-delay": 9}), [live], (), wishes)
    assert codes(changed) == ["refresh-unlike-restart"] * refused


def test_a_reservable_queue_is_started_with_its_default_reservation():
    queues = {"default": {"capacity": 50}, "team": {"capacity": 50, "reservable": True}}
    runs = {"default": {}, "team": {"state": "STOPPED"}, "team.team-default": {"state": "STOPPED"}}
    live = manager({**queues, "team": {**queues["team"], "state": "STOPPED"}}, version="3.2", runs=runs)
    __, orders = Plan(model(queues, "3.2"), [live], (), Wishes()).work["rm1"]
    loaded = read_xml(orders.steps[-1].text, "last.xml", Hadoop()).properties
    assert loaded["yarn.scheduler.capacity.root.team.team-default.state"].value == "RUNNING"
    assert orders.expected["root.team.team-default"].is_running
