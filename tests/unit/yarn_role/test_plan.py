"""The plan's decisions in cases that the scenario with real ResourceManagers does not reach."""

import json
from xml.etree import ElementTree

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place
from ansible_collections.batchyard.cluster.plugins.module_utils._host.storage import digest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.manager import Manager
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.queues import from_records
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.report import read_report
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.survey import survey
from ansible_collections.batchyard.cluster.plugins.plugin_utils._layers.value import from_plain
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.observed import Observed
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.plan import Plan, Wishes
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.model import build_model, xml

TWO = {"default": {"capacity": 60}, "dev": {"capacity": 40}}
ONE = {"default": {"capacity": 100}}
SPLIT = {"default": {"capacity": 100, "queues": {"small": {"capacity": 100}}}}
IDLE = {"state": "RUNNING", "weight": -1, "applications": 0, "dynamic": False}
BROKEN = ("<configuration>\n<property>", "", "<configuration/>")


def model(queues, version="3.4", scheduler=None):
    variables = {"yarn_scheduler_config": scheduler or {}, "yarn_queues": {"root": {"queues": queues}}}
    merged = {name: from_plain(data, Place("all.yml", 1)) for name, data in variables.items()}
    return build_model("cluster", merged, Hadoop(version), [])


def manager(queues, host="rm1", part="active", version="3.4", runs=None, site=None, interrupted=False, **others):
    properties = model(queues, version, others.pop("scheduler", None)).properties
    found = {
        "part": part,
        "version": version,
        "path": "/conf/capacity-scheduler.xml",
        "text": xml(properties),
        "digest": digest(xml(properties).encode()),
        "properties": {key: [found.value, "live.xml", 1, False] for key, found in properties.items()},
        "refusal": [],
        "site": {key: [value, "yarn-site.xml", 7, False] for key, value in (site or {}).items()},
        "queues": {f"root.{name}": {**IDLE, **own} for name, own in (runs or queues).items() if part == "active"},
        "size": None,
        "other_file": "",
        "interrupted": interrupted,
        "store": "",
        "stored": None,
        "peers": None,
        "applications": [],
        "labels": {},
        "salt": "",
        "user": "yarn",
        **others,
    }
    return Observed(host, found)


@pytest.fixture
def surveyed(tmp_path, monkeypatch):
    """The real survey of a file with this text. Only the ResourceManager's answers are made up."""

    def make(text, part, runs=TWO):
        (tmp_path / "yarn-site.xml").write_text("<configuration/>")
        if text is not None:
            (tmp_path / "capacity-scheduler.xml").write_text(text)
        monkeypatch.setattr(Manager, "status", lambda _: (part, "3.4.2"))
        monkeypatch.setattr(
            Manager, "queues", lambda _: from_records({f"root.{name}": {**IDLE, **runs[name]} for name in runs})
        )
        for name, answer in {"size": None, "stored": None, "applications": [], "labels": {}}.items():
            monkeypatch.setattr(Manager, name, lambda _, answer=answer: answer)
        found = survey({"conf_dir": str(tmp_path), "user": "yarn", "web_url": ""}, "")
        return Observed("rm0", json.loads(json.dumps(found)))

    return make


def plan(queues, *managers, absent=(), may_remove=False):
    return Plan(model(queues), managers, absent, Wishes([str(may_remove)], drain_timeout=300))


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
    refused = plan(SPLIT, manager(ONE, part="down"))
    assert codes(refused) == ["queue-removal"]
    assert "nothing can be drained" in refused.findings[-1].message
    assert codes(plan(SPLIT, manager(ONE, part="down"), may_remove=True)) == []


def test_limits_come_from_each_hosts_own_site():
    large = {"default": {"capacity": 100, "maximum-allocation-mb": 16384}}
    raised = {"yarn.scheduler.maximum-allocation-mb": "16384"}
    assert codes(plan(large, manager(ONE, site=raised))) == []
    assert codes(plan(large, manager(ONE, site=raised), manager(ONE, "rm2", "standby"))) == ["allocation-over-cluster"]


def test_warns_of_a_manager_that_is_left_behind():
    assert "manager-left-out" in codes(plan(TWO, manager(ONE), absent=["rm2"]), "warning")
    old = [manager(TWO, version="2.10"), manager(TWO, "rm2", "standby", "2.10")]
    assert "standby-needs-restart" in codes(plan(ONE, *old, may_remove=True), "warning")


def test_a_removal_that_nothing_can_drain_is_spelt_out():
    planned = plan(ONE, manager(TWO, part="down"), may_remove=True)
    assert "- remove root.dev, WITHOUT draining" in planned.lines
    assert "removal-not-drained" in codes(planned, "warning")
    drained = plan(ONE, manager(TWO), manager(TWO, "rm2", "down"), may_remove=True)
    assert "removal-not-drained" not in codes(drained, "warning")


def test_each_stopped_manager_is_asked_what_it_would_lose():
    resized = {"default": {"capacity": 100, "user-limit-factor": 2}}
    assert codes(plan(resized, manager(ONE, part="down"), manager(TWO, "rm2", "down"))) == ["queue-removal"]


@pytest.mark.parametrize("text", BROKEN)
def test_a_stopped_managers_broken_file_is_replaced_only_with_consent(surveyed, text):
    broken = surveyed(text, "down")
    assert codes(plan(TWO, broken)) == ["queue-removal"]
    consented = plan(TWO, broken, may_remove=True)
    assert codes(consented) == []
    assert codes(consented, "warning") == ["live-file-broken", "manager-down", "removal-not-drained"]
    assert codes(plan(TWO, broken, manager(TWO))) == []


def test_the_survey_of_a_sound_file_reaches_the_plan_with_its_lines(surveyed):
    observed = surveyed(xml(model(TWO).properties), "active")
    assert all(found.place.line > 1 for found in observed.properties.values())
    assert observed.properties["yarn.scheduler.capacity.root.dev.capacity"].value == "40"
    assert codes(plan(TWO, observed)) == []


def test_a_manager_that_is_yet_to_start_needs_no_file(surveyed):
    assert [finding.code for finding in plan(TWO, surveyed(None, "down")).findings] == ["manager-down"]


@pytest.mark.parametrize("text", [*BROKEN, None])
def test_an_active_managers_broken_file_is_mended_if_no_queue_must_drain(surveyed, text):
    mended = plan(TWO, surveyed(text, "active"))
    assert [finding.code for finding in mended.findings] == ["live-file-broken"]
    assert mended.work["rm0"][0] == "refresh"
    assert codes(plan(ONE, surveyed(text, "active"), may_remove=True)) == ["queue-not-in-file"]
    assert codes(plan(SPLIT, surveyed(text, "active", ONE), may_remove=True)) == ["queue-not-in-file"]


def test_a_standbys_broken_file_is_named_at_its_line(surveyed):
    (finding,) = plan(TWO, manager(TWO), surveyed(BROKEN[0], "standby")).findings
    assert (finding.code, finding.line) == ("live-file-broken", 2)


def test_a_stopped_manager_loses_the_queues_that_it_created_only_with_consent():
    creating = {"default": {"capacity": "1w", "auto-queue-creation-v2.enabled": True}}
    refused = plan({"default": {"capacity": "1w"}}, manager(creating, part="down"))
    assert codes(refused) == ["queue-removal"]
    assert "the queues that root.default has created on demand" in refused.findings[-1].message


def test_a_value_that_only_the_manager_can_resolve_is_no_drift():
    def planned(acl):
        queues = {"default": {"capacity": 100, "acl_submit_applications": acl}}
        return plan(queues, manager(queues, runs={"default": {"acl_submit_applications": "(users yarn)"}}))

    assert planned("${user.name}").work == planned("yarn,yarn ").work == {}
    assert "- root.default has the acl_submit_applications (users yarn), not (groups yarn)" in planned(" yarn").lines


@pytest.mark.parametrize(
    ("wanted", "reported", "is_drift"),
    [("*", "* ", True), ("*,", "*", True), ("*,", "* ", False), ("ann *", "*", False), ("ann *,", "ann *", False)],
)
def test_a_star_beside_a_comma_is_a_name_and_not_everyone(wanted, reported, is_drift):
    acl = f"<accessType>SUBMIT_APP</accessType><accessControlList>{reported}</accessControlList>"
    live = read_report(ElementTree.fromstring(f"<queue><queueAcls><queueAcl>{acl}</queueAcl></queueAcls></queue>"))
    queues = {"default": {"capacity": 100, "acl_submit_applications": wanted}}
    assert bool(plan(queues, manager(queues, runs={"default": live["root"].settings})).work) == is_drift


def test_a_file_that_already_drops_busy_queues_is_not_refreshed():
    runs = {"default": {"type": "parent"}, "default.u1": {"dynamic": True, "applications": 1}}
    assert codes(plan(ONE, manager(ONE, runs=runs), may_remove=True)) == ["queue-not-in-file"]
