import json

from tests.unit.yarn.support import TWO, verdict_on

NESTED = {
    **TWO,
    "root.dev.queues": "a,b",
    "root.dev.a.capacity": "1w",
    "root.dev.b.capacity": "3w",
    "root.dev.maximum-capacity": "80",
    "root.dev.state": "STOPPED",
    "root.dev.maximum-allocation-mb": "2048",
    "root.dev.maximum-application-lifetime": "600",
    "root.dev.accessible-node-labels": "gpu",
    "root.dev.accessible-node-labels.gpu.capacity": "100",
    "root.dev.b.accessible-node-labels.gpu.capacity": "1w",
    "root.dev.user-settings.ann.weight": "0.5",
}


def test_a_leaf_shows_its_defaults_and_what_it_inherits():
    verdict = verdict_on(NESTED)
    assert verdict.valid
    assert verdict.queues["root.dev.b"] == {
        "type": "leaf",
        "queues": [],
        "maximum-applications-per-user": 10000,
        **{
            f"may-{what}": {"everyone": True, "users": [], "groups": []} for what in ("submit", "kill", "have-priority")
        },
        "state": "STOPPED",
        "capacity": "3w",
        "maximum-capacity": 100,
        "absolute-capacity": 30,
        "absolute-maximum-capacity": 80,
        "labels": {
            "gpu": {
                "capacity": "1w",
                "maximum-capacity": 100,
                "absolute-capacity": 100,
                "absolute-maximum-capacity": 100,
            }
        },
        "accessible-node-labels": ["gpu"],
        "default-node-label-expression": None,
        "maximum-allocation": {"memory-mb": 2048, "vcores": 4},
        "user-weights": {"ann": 0.5},
        "disable_preemption": True,
        "acl_submit_applications": " ",
        "acl_administer_queue": " ",
        "priority": 0,
        "maximum-application-lifetime": 600,
        "default-application-lifetime": 600,
        "ordering-policy": "fifo",
        "max-parallel-apps": 2147483647,
        "minimum-user-limit-percent": 100,
        "user-limit-factor": 1,
        "maximum-applications": 10000,
        "maximum-am-resource-percent": 0.1,
        "default-application-priority": 0,
    }


def test_absolute_resources_have_no_share_without_a_cluster():
    queue = verdict_on({**TWO, "root.default.capacity": "[memory=2Gi]", "root.dev.capacity": "[memory=1Gi]"}).queues
    assert queue["root.default"]["capacity"] == {"memory-mb": 2048}
    assert queue["root.default"]["absolute-capacity"] is None


def test_the_result_is_strict_json_even_for_nan():
    queues = verdict_on({**TWO, "root.dev.capacity": "NaN", "root.dev.user-limit-factor": "Infinity"}).queues
    assert json.loads(json.dumps(queues, allow_nan=False))["root.dev"]["user-limit-factor"] is None


def test_repeated_names_at_every_level_are_built_once():
    settings = {}
    for depth in range(60):
        settings["root" + ".a" * depth + ".queues"] = "a,a"
        settings["root" + ".a" * (depth + 1) + ".capacity"] = "50"
    for version in ("2.7", "3.5"):
        assert len(verdict_on(settings, version, previous=settings).queues) == 61
