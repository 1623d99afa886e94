"""The lines of a plan that give each queue's guarantee before and after."""

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.calculator import Amount
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.effects import share_changes

from tests.unit.yarn.support import TWO, verdict_on

WEIGHTS = {**TWO, "root.default.capacity": "50w", "root.dev.capacity": "50w"}
ABSOLUTE = {**TWO, "root.default.capacity": "[memory=4096]", "root.dev.capacity": "[memory=4096]"}
SIZE = {"": Amount(32768, 32)}


def lines(before, after, size=None):
    return share_changes(verdict_on(before).loaded, verdict_on(after).loaded, size)


def test_a_new_weight_shows_what_the_others_lose():
    assert lines(WEIGHTS, {**WEIGHTS, "root.queues": "default,dev,ml", "root.ml.capacity": "100w"}) == [
        "guarantee of root.default, root.dev: 50% -> 25%",
        "guarantee of root.ml: nothing -> 50%",
    ]


def test_absolute_resources_above_the_cluster_show_what_the_others_keep():
    assert lines(ABSOLUTE, {**ABSOLUTE, "root.dev.capacity": "[memory=409600]"}, SIZE) == [
        "guarantee of root.default: 12.5% (4,096 MB) -> 0.9888% (324 MB)",
        "guarantee of root.dev: 12.5% (4,096 MB) -> 99.01% (32,443 MB)",
        "The children of root ask for 413,696 MB, but the nodes have 32,768, so Hadoop scales every guarantee down. "
        "The largest is root.dev.capacity.",
    ]


def test_without_a_size_absolute_resources_stand_for_themselves():
    assert lines(ABSOLUTE, {**ABSOLUTE, "root.dev.capacity": "[memory=8192]"}) == [
        "guarantee of root.dev: what [memory=4096] gives -> what [memory=8192] gives"
    ]


def test_a_child_and_a_label_follow_their_parent():
    gpu = "accessible-node-labels.gpu.capacity"
    tree = {**TWO, "root.dev.queues": "a", "root.dev.a.capacity": "100"}
    before = {**tree, f"root.dev.{gpu}": "100", f"root.dev.a.{gpu}": "100"}
    after = {**tree, "root.default.capacity": "80", "root.dev.capacity": "20", f"root.default.{gpu}": "100"}
    assert lines(before, after) == [
        "guarantee of root.default: 60% -> 80%",
        "guarantee of root.default for label gpu: nothing -> 100%",
        "guarantee of root.dev, root.dev.a: 40% -> 20%",
        "guarantee of root.dev, root.dev.a for label gpu: 100% -> nothing",
    ]


def test_the_same_shares_in_another_form_are_no_change():
    assert lines(TWO, {**TWO, "root.default.capacity": "3w", "root.dev.capacity": "2w"}, SIZE) == []
