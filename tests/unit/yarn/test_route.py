"""A refresh must end as a restart would. The recorded pairs are real Hadoop's; the worded cases are model-labelled."""

import json

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.names import short
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.queues import QueueStatus, differences
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.queues.kept import Held
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_xml
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.route import kept_by, route
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.expected import Expectation

from tests.judges.hadoop import recorded
from tests.judges.hadoop.case import xml
from tests.judges.hadoop.refresh_compare import DIRECT, REFUSED, SEQUENCED, VERSIONS, change, files, recorded_path
from tests.judges.hadoop.refresh_pairs import generate
from tests.judges.hadoop.trees import DOMINANT
from tests.unit.yarn.support import TWO, verdict_on

GPU = "accessible-node-labels.gpu."


def shares(default, dev):
    return {**TWO, "root.default.capacity": default, "root.dev.capacity": dev}


WEIGHTS, PERCENT = shares("1w", "9w"), shares("90", "10")
LABELLED = {**TWO, f"root.default.{GPU}capacity": "50", f"root.dev.{GPU}capacity": "50"}
MANAGED = {"root.dev.auto-create-child-queue.enabled": "true", "root.dev.leaf-queue-template.capacity": "50"}
FLEXIBLE = {"root.auto-queue-creation-v2.enabled": "true"}


def properties(settings):
    return read_xml(xml(settings), "new.xml", Hadoop()).properties


def route_of(before, after, version="3.4", kept=None):
    return route(properties(before), properties(after), Hadoop(version), kept=kept)


def edits(step, after):
    return {short(key): found.value for key, found in step.items() if after.get(short(key)) != found.value}


def created(path):
    return kept_by({path: QueueStatus("RUNNING", {}, dynamic=True)})


@pytest.mark.parametrize("version", VERSIONS)
def test_the_routes_are_those_that_hadoop_has_borne_out(version):
    kinds = set()
    for record in map(json.loads, recorded_path(version).read_text().splitlines()):
        pair = generate(version, record["seed"])
        assert recorded.checksum(files(pair, pair.trees[-1])) == record["checksum"], "Run: make yarn-record-refresh"
        kept = {path: {label: Held(*held) for label, held in own.items()} for path, own in record["kept"].items()}
        made = change(Hadoop(version), pair.site, *pair.trees[-2:], kept)
        steps = [recorded.checksum(files(pair, step)) for step in made.route.steps]
        assert (made.kind, steps) == (record["kind"], record["steps"]), record["seed"]
        assert made.kind != DIRECT or not record["is_plain_wrong"], record["seed"]
        kinds.add(made.kind)
    assert kinds == {DIRECT, SEQUENCED, REFUSED}


def test_weights_become_percentages_by_way_of_weights_in_the_new_ratio():
    found = route_of(WEIGHTS, PERCENT)
    assert found.findings == []
    assert [edits(step, PERCENT) for step in found.steps] == [
        {"root.default.capacity": "90w", "root.dev.capacity": "10w"}
    ]
    assert "root.dev keeps the 90% of its parent" in found.reason


def test_a_weight_of_long_ago_still_counts():
    later, kept = shares("50", "50"), route_of(WEIGHTS, PERCENT).kept
    assert route_of(PERCENT, later).steps == []
    assert len(route_of(PERCENT, later, kept=kept).steps) == 1
    assert route_of(PERCENT, {**PERCENT, "root.dev.user-limit-factor": "2"}, kept=kept).steps == []


def test_a_stale_share_shows_in_the_report_and_is_repaired():
    stale = {"capacity": "10.0", "absolute-capacity": "90.0", "normalized-weight": "0.9"}
    live = {"root.default": QueueStatus("RUNNING", {}), "root.dev": QueueStatus("RUNNING", stale)}
    expected = Expectation(properties(PERCENT), verdict_on(PERCENT).queues, Hadoop("3.4"), {}, live).queues
    assert differences(expected, live, ()) == ["root.dev has the absolute-capacity 90, not 10"]
    for before in (PERCENT, shares("broken", "10")):
        assert len(route_of(before, PERCENT, kept=kept_by(live)).steps) == 1


def test_a_weight_of_0_takes_the_same_refresh_twice():
    after = shares("1w", "0w")
    assert [edits(step, after) for step in route_of(WEIGHTS, after).steps] == [{}]


def test_a_lost_label_is_first_set_to_nothing():
    after = {**TWO, f"root.default.{GPU}capacity": "100"}
    assert [edits(step, after) for step in route_of(LABELLED, after).steps] == [
        {f"root.dev.{GPU}capacity": "0", f"root.dev.{GPU}maximum-capacity": "0"}
    ]


def test_a_stopped_spare_queue_takes_a_label_that_everybody_loses():
    (step,) = route_of(LABELLED, TWO).steps
    spare = {f"root.batchyard-spare.{GPU}capacity": "100", "root.batchyard-spare.state": "STOPPED"}
    assert edits(step, TWO).items() >= spare.items()


def test_created_queues_get_their_guarantee_back_when_their_parent_shrinks():
    before, after = {**shares("10", "90"), **MANAGED}, {**PERCENT, **MANAGED}
    assert route_of(before, after, "3.3").steps == []
    assert len(route_of(before, after, "3.3", created("root.dev.ann")).steps) == 1


def test_a_parent_of_created_queues_keeps_some_capacity_on_3_3():
    before, after, kept = {**TWO, **MANAGED}, {**shares("100", "0"), **MANAGED}, created("root.dev.ann")
    assert "refresh-unlike-restart" in [found.code for found in route_of(before, after, "3.3", kept).findings]
    assert "error" not in [found.severity for found in route_of(before, after, "3.4", kept).findings]


def test_created_queues_get_their_guarantee_back_when_their_parent_leaves_absolute_resources():
    before = {**shares("[memory=4096,vcores=4]", "[memory=4096,vcores=4]"), **MANAGED}
    before["root.dev.leaf-queue-template.capacity"] = "[memory=1024,vcores=1]"
    assert len(route_of(before, {**PERCENT, **MANAGED}, "3.4", created("root.dev.ann")).steps) == 1


@pytest.mark.parametrize(
    ("before", "after", "kept", "words"),
    [
        (TWO, {**TWO, "resource-calculator": DOMINANT}, None, "resource calculator"),
        (WEIGHTS, {**WEIGHTS, "legacy-queue-mode.enabled": "false"}, None, "out of legacy queue mode"),
        (TWO, {**shares("0", "0"), "root.allow-zero-capacity-sum": "true"}, None, "allow-zero-capacity-sum again"),
        ({**WEIGHTS, **FLEXIBLE}, {**PERCENT, **FLEXIBLE}, created("root.ann"), "created root.ann with a weight"),
        (
            {**TWO, **MANAGED},
            {**TWO, **MANAGED, "root.dev.queues": "a", "root.dev.a.capacity": "100"},
            None,
            "adds no declared queue",
        ),
    ],
)
def test_a_change_that_takes_a_restart_says_so(before, after, kept, words):
    (error,) = (found for found in route_of(before, after, kept=kept).findings if found.severity == "error")
    assert words in error.message
    assert "restart" in error.message.lower()


RESERVABLE = {"legacy-queue-mode.enabled": "false", "root.dev.reservable": "true"}


def reservable(**reported):
    settings = {name.replace("gpu_", GPU).replace("_", "-"): text for name, text in reported.items()}
    return {"root.default": QueueStatus("RUNNING", {}), "root.dev": QueueStatus("RUNNING", settings)}


@pytest.mark.parametrize(("guarantee", "is_repaired"), [("0", False), ("4096", True)])
def test_a_reservable_queue_may_keep_the_maximum_of_a_lost_label_but_no_guarantee(guarantee, is_repaired):
    after = {**TWO, **RESERVABLE}
    live = reservable(partitions="gpu", gpu_guaranteed_memory=guarantee, gpu_maximum_memory="8192")
    expected = Expectation(properties(after), verdict_on(after).queues, Hadoop("3.4"), {}, live).queues
    assert bool(differences(expected, live, ())) == is_repaired
    assert bool(route_of(after, after, kept=kept_by(live)).steps) == is_repaired


@pytest.mark.parametrize(("guarantee", "is_refused"), [("0", True), ("4096", False)])
def test_a_reservable_queue_that_its_siblings_left_nothing_takes_a_restart(guarantee, is_refused):
    before, after = {**shares("[memory=8192,vcores=8]", "50"), **RESERVABLE}, {**TWO, **RESERVABLE}
    kept = kept_by(reservable(guaranteed_memory=guarantee))
    assert (
        "refresh-unlike-restart" in [found.code for found in route_of(before, after, kept=kept).findings]
    ) == is_refused
    assert "error" not in [found.severity for found in route_of(before, before, kept=kept).findings]
