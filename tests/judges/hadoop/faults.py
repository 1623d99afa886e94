"""Changes that may or may not break a tree. They know nothing of the verdict: Hadoop decides."""

from __future__ import annotations

import json
from collections.abc import Callable

from .case import FOLDER, PREFIX
from .trees import DOMINANT, LABELS, RM, Tree

_NUMBERS = (
    *("0", "-1", "-2", "1", "50", "100", "101", "150", "99999", "10.0", "12.5", "5e1", "50f", "50d", "50%", "50,5"),
    *(" ", " 7 ", "\n  30\n", "0x10", "-0x1", "0x1p4", "+5", "1_0", "ten", "NaN", "Infinity", "inf", ".5", "5."),
    *("2147483648", "9223372036854775808", "${unset}", "${env.BATCHYARD_UNSET:-3}", "\uff15", "\u00a05", ""),
)
_CAPACITIES = (
    *("0", "0", "10", "50", "100", "0.01", "2w", "0w", "-1w", "-2w", "10001w", "w", "2w ", "2 w", "2W", "1.2.3"),
    *("[memory=1024,vcores=1]", "[memory=9999999,vcores=1]", "[memory=64,vcores=99999]", "[memory=0,vcores=2]"),
    *("[memory=2Gi,vcores=2]", "[memory=2G]", "[memory=2GB]", "[memory=1.5Gi]", "[memory=lots]", "[vcores=3]"),
    *("[memory=512, vcores=1]", "[memory = 512]", " [memory=512]", "[memory=512]\n", "[memory=512,disks=2]", "[]"),
    *("[memory=512,yarn.io/gpu=2]", "[memory-mb=512]", "[memory=-5]", "[memory]", "[memory=512", "[memory=50%]"),
    *("[memory=50%,vcores=2w]", "[memory=2w,vcores=2w]", "[memory=x%,vcores=1]", "[memory=10%,disks=1w]"),
)
_QUEUE_NUMBERS = (
    *("maximum-am-resource-percent", "maximum-applications", "user-limit-factor", "minimum-user-limit-percent"),
    *("maximum-allocation-mb", "maximum-allocation-vcores", "priority", "default-application-priority"),
    *("maximum-application-lifetime", "default-application-lifetime", "max-parallel-apps", "capacity"),
    *("user-settings.bob.weight", "user-settings.j.doe.weight", "user-settings.a-b.weight", "maximum-capacity"),
    *("auto-queue-creation-v2.maximum-queue-depth", "auto-queue-creation-v2.max-queues", "reservation-window"),
    *(f"{LABELS}.gpu.maximum-am-resource-percent", "auto-create-child-queue.max-queues"),
)
_SCHEDULER_NUMBERS = (
    *("maximum-applications", "maximum-am-resource-percent", "node-locality-delay", "global-queue-max-application"),
    *("rack-locality-additional-delay", "max-parallel-apps", "user.max-parallel-apps", "user-limit-factor"),
    *("minimum-user-limit-percent", "per-node-heartbeat.maximum-container-assignments"),
    *("per-node-heartbeat.maximum-offswitch-assignments", "schedule-asynchronously.scheduling-interval-ms"),
    *("schedule-asynchronously.maximum-pending-backlogs", "auto-queue-creation-v2.maximum-queue-depth"),
    "auto-queue-creation-v2.queue-expiration-time",
)
_QUEUE_WORDS = {
    "state": ("RUNNING", "STOPPED", "running", "DRAINING", " RUNNING", "PAUSED"),
    "ordering-policy": (
        *("fifo", "fair", "FAIR", "utilization", "priority-utilization", "fifo-with-partitions"),
        *("fifo-for-pending-apps", f"{RM}scheduler.policy.FairOrderingPolicy", f"{RM}scheduler.policy.Missing"),
    ),
    LABELS: ("*", " ", "gpu", "gpu, ssd", "fpga", "gpu,*"),
    "default-node-label-expression": ("gpu", "gpu && ssd", "fpga", " ", "gpu||ssd"),
    "reservable": ("true", "TRUE ", "yes"),
    "auto-create-child-queue.enabled": ("true",),
    "auto-queue-creation-v2.enabled": ("true",),
    "allow-zero-capacity-sum": ("true",),
    "maximum-allocation": (
        *("memory-mb=99999,vcores=1", "memory=4G,vcores=99", "memory=4096,vcores=2", "vcores=2", "memory-mb=4Gi"),
        *("[memory=1024]", "memory-mb=1024,disks=1", "memory-mb=1024,gpu=1", "memory-mb=4 g", " ", "vcores=1,"),
    ),
    "acl_application_max_priority": (
        *("[user=a max_priority=x]", "[user=a]", "[max_priority=2]", "[who=a max_priority=1]", "[ ]", "*"),
        *("[group=g max_priority=99][USER=b max_priority=1 default_priority=-1]", "[user= max_priority=1]"),
    ),
    "multi-node-sorting.policy": ("default", "usage"),
    f"{LABELS}.gpu": ("50",),
    f"ghost.{LABELS}.gpu": ("50",),
    f"ghost.{LABELS}.fpga.capacity": ("50",),
    "capcity": ("50",),
}
_SCHEDULER_WORDS = {
    "resource-calculator": (DOMINANT, f" {DOMINANT}\n", "DominantResourceCalculator", DOMINANT[:-1]),
    "workflow-priority-mappings": ("a:b:1,c:d:2", "a:b", "a:b:high", "a::b:1", "a:b:0x1"),
    "legacy-queue-mode.enabled": ("false", "true", "no"),
    "mapping-rule-format": ("json", "legacy", "JSON", " json"),
    "multi-node-sorting.policy.names": ("default", "usage"),
    "multi-node-sorting.policy": ("usage",),
    "yarn.scheduler.maximum-allocation-mb": ("512", "4096", "32768"),
}
_SITE_WORDS = {
    "yarn.scheduler.minimum-allocation-mb": ("0", "512", "99999", "1g"),
    "yarn.scheduler.maximum-allocation-mb": ("512", "2048", "8g"),
    "yarn.scheduler.minimum-allocation-vcores": ("0", "2", "64"),
    "yarn.scheduler.maximum-allocation-vcores": ("0", "1", "64"),
    "yarn.resource-types": ("yarn.io/gpu", "disks"),
    "yarn.resource-types.memory-mb.maximum-allocation": ("3000", "20000"),
    "yarn.scheduler.queue-placement-rules": ("user-group,user-group", "app-name", "user-group, app-name", "users"),
    f"{PREFIX}node-locality-delay": ("soon", "3"),
}


def _queue(tree: Tree) -> str:
    return tree.random.choice(list(tree.children))


def _set_one(tree: Tree, target: dict[str, str], prefix: str, choices: dict[str, tuple[str, ...]]) -> None:
    name, value = tree.random.choice([(name, value) for name, values in choices.items() for value in values])
    target[prefix + name] = value


def _queue_number(tree: Tree) -> None:
    tree.settings[f"{_queue(tree)}.{tree.random.choice(_QUEUE_NUMBERS)}"] = tree.random.choice(_NUMBERS)


def _scheduler_number(tree: Tree) -> None:
    tree.settings[tree.random.choice(_SCHEDULER_NUMBERS)] = tree.random.choice(_NUMBERS)


def _queue_word(tree: Tree) -> None:
    _set_one(tree, tree.settings, f"{_queue(tree)}.", _QUEUE_WORDS)


def _scheduler_word(tree: Tree) -> None:
    _set_one(tree, tree.settings, "", _SCHEDULER_WORDS)


def _site_word(tree: Tree) -> None:
    _set_one(tree, tree.site, "", _SITE_WORDS)


def _capacity(tree: Tree) -> None:
    label = tree.random.choice(("", "", "", f"{LABELS}.gpu."))
    name = tree.random.choice(("capacity", "capacity", "maximum-capacity"))
    tree.settings[f"{_queue(tree)}.{label}{name}"] = tree.random.choice(_CAPACITIES)


def _all_siblings(tree: Tree) -> None:
    value = tree.random.choice(("0", "0", "33.33", "33.3", "49.975", "50.025", "1w", "[memory=400000,vcores=9000]"))
    for child in tree.children[tree.random.choice(tree.parents())]:
        tree.settings[f"{child}.capacity"] = value


def _absolute_ceilings(tree: Tree) -> None:
    parent = tree.random.choice(tree.parents())
    for path in (parent, tree.children[parent][0]):
        memory, vcores = tree.random.choice((64, 1 << 20, 1 << 22)), tree.random.choice((1, 1 << 20))
        tree.settings[f"{path}.maximum-capacity"] = f"[memory={memory},vcores={vcores}]"


def _drop(tree: Tree) -> None:
    del tree.settings[tree.random.choice(list(tree.settings))]


def _queue_list(tree: Tree) -> None:
    parent = tree.random.choice(tree.parents())
    names = [child.rpartition(".")[2] for child in tree.children[parent]]
    other = _queue(tree).rpartition(".")[2]
    extra = tree.random.choice(("", " ", names[0], other, other, "a.b", "two words"))
    tree.settings[f"{parent}.queues"] = tree.random.choice((",", " ,\n ")).join([*names, extra])
    if extra not in names and tree.chance(0.8):
        tree.settings[f"{parent}.{extra.strip()}.capacity"] = "0"


def _parent_against_child(tree: Tree) -> None:
    parent = tree.random.choice(tree.parents())
    above, high, below, low = tree.random.choice(
        (
            ("state", "STOPPED", "state", "RUNNING"),
            (LABELS, "gpu", LABELS, tree.random.choice(("*", "ssd", "gpu"))),
            ("default-node-label-expression", "gpu", LABELS, "ssd"),
            (LABELS, "ssd", "default-node-label-expression", "gpu"),
            ("maximum-application-lifetime", "100", "default-application-lifetime", "200"),
            ("default-application-lifetime", "200", "maximum-application-lifetime", "100"),
            ("user-settings.bob.weight", "3", "minimum-user-limit-percent", tree.random.choice(("0", "33", "34"))),
            ("maximum-capacity", "30", "maximum-capacity", "20"),
        )
    )
    tree.settings[f"{parent}.{above}"] = high
    tree.settings[f"{tree.random.choice(tree.children[parent])}.{below}"] = low


def _target(tree: Tree) -> str:
    creators = [key.partition(".auto-")[0] for key in tree.settings if key.startswith("root") and ".auto-" in key]
    path = tree.random.choice(creators) if creators and tree.chance(0.6) else _queue(tree)
    start = tree.random.choice((path, path, path.rpartition(".")[2], path[5:], "ghost", "%primary_group", "%user"))
    return start + tree.random.choice(("", "", "", ".%user", ".%user", ".new", ".new.er", ".new.%user", "..x", "."))


def _mapping(tree: Tree) -> None:
    head = tree.random.choice(("u:bob", "u:%user", "g:ops", "u:bob", "u: bob ", "u::bob", "x:bob", "u"))
    tree.settings["queue-mappings"] = f"{head}:{_target(tree)}"


def _application_mapping(tree: Tree) -> None:
    tree.site["yarn.scheduler.queue-placement-rules"] = tree.random.choice(("app-name", "user-group,app-name"))
    tree.settings["yarn.scheduler.queue-placement-rules.app-name"] = f"report:{_target(tree)}"


def _json_mapping(tree: Tree) -> None:
    random = tree.random
    policies = ("custom", "custom", "user", "primaryGroupUser", "specified", "reject", "setDefaultQueue")
    rule: dict[str, object] = {"type": "user", "matches": "*", "policy": random.choice(policies)}
    rule[random.choice(("customPlacement", "parentQueue", "value"))] = _target(tree)
    if tree.chance(0.4):
        name = random.choice(("type", "matches", "policy", "fallbackResult", "create", "comment"))
        rule[name] = random.choice(("group", "", None, 1, True, "true", "skip", "User", [], 1.5))
    text = json.dumps({"rules": [rule]})
    odd = (text[:-1], text + " x", "{}", "[]", "null", '{"rules": null}', '{"rules": [null]}', '{"rule": []}')
    tree.settings["mapping-rule-format"] = "json"
    tree.settings["mapping-rule-json"] = random.choice(odd) if tree.chance(0.2) else text
    if tree.chance(0.15):
        del tree.settings["mapping-rule-json"]
        tree.settings["mapping-rule-json-file"] = f"{FOLDER}/{random.choice(('rules', 'absent'))}.json"


def _template(tree: Tree) -> None:
    leaf = tree.random.choice(tree.leaves())
    tree.settings[f"{leaf}.auto-create-child-queue.enabled"] = "true"
    choices = {
        "leaf-queue-template.capacity": ("50", "150", "half", "2w", "[memory=8,vcores=1]", "[memory=8]", "[memory=x]"),
        "leaf-queue-template.maximum-capacity": ("1", "100", "x", "[memory=x]"),
        f"leaf-queue-template.{LABELS}.gpu.capacity": ("10", "-1"),
        f"leaf-queue-template.{LABELS}.fpga.capacity": ("10", "0"),
        "auto-create-child-queue.management-policy": ("none", f"{RM}Missing"),
    }
    _set_one(tree, tree.settings, f"{leaf}.", choices)


def _reservation(tree: Tree) -> None:
    leaf = tree.random.choice(tree.leaves())
    tree.settings[f"{leaf}.reservable"] = "true"
    tree.site["yarn.resourcemanager.reservation-system.enable"] = tree.random.choice(("true", "true", "false"))
    package = f"{RM}reservation."
    choices = {
        "reservation-window": ("1d", "5000"),
        "average-capacity": ("half", "150"),
        "instantaneous-max-capacity": ("50%", "50"),
        "reservation-enforcement-window": ("1.5", "100"),
        "reservation-policy": (f"{package}NoOverCommitPolicy", f"{package}Missing", f" {package}NoOverCommitPolicy"),
        "reservation-agent": (f"{package}GreedyReservationAgent", f"{package}planning.GreedyReservationAgent"),
        "reservation-planner": (f"{package}SimpleCapacityReplanner", f"{package}planning.SimpleCapacityReplanner"),
    }
    _set_one(tree, tree.settings, f"{leaf}.", choices)


def _node_sorting(tree: Tree) -> None:
    known = f"{RM}scheduler.placement.ResourceUsageMultiNodeLookupPolicy"
    tree.settings["multi-node-sorting.policy.names"] = "usage"
    tree.settings["multi-node-sorting.policy.usage.class"] = tree.random.choice((known, known, known + "s"))
    tree.settings["multi-node-sorting.policy.usage.sorting-interval.ms"] = tree.random.choice(("0", "-1", "x"))


def _preemption(tree: Tree) -> None:
    name = tree.random.choice(("monitoring_interval", "total_preemption_per_round", "max_wait_before_kill"))
    tree.site["yarn.resourcemanager.scheduler.monitor.enable"] = tree.random.choice(("true", "true", "false"))
    tree.site[f"yarn.resourcemanager.monitor.capacity.preemption.{name}"] = tree.random.choice(("5", "0.5", "5s"))


def _variable(tree: Tree) -> None:
    name = tree.random.choice([*tree.settings, "root.acl_submit_applications"])
    value = tree.settings.get(name, "*")
    tree.settings[name] = "${site.v0}"
    length = tree.random.choice((1, 2, 19, 20))
    for step in range(length - 1):
        tree.settings[f"site.v{step}"] = f"${{site.v{step + 1}}}"
    last = tree.random.choice((value, value, "${site.v0}"))
    tree.random.choice((tree.settings, tree.site))[f"site.v{length - 1}"] = last


def _no_queues(tree: Tree) -> None:
    tree.settings["root.queues"] = tree.random.choice(("", ","))


FAULTS: dict[Callable[[Tree], None], int] = {
    _queue_number: 10,
    _scheduler_number: 4,
    _queue_word: 14,
    _scheduler_word: 4,
    _site_word: 3,
    _capacity: 14,
    _all_siblings: 4,
    _absolute_ceilings: 2,
    _drop: 4,
    _queue_list: 4,
    _parent_against_child: 6,
    _mapping: 6,
    _application_mapping: 2,
    _json_mapping: 4,
    _template: 4,
    _reservation: 3,
    _node_sorting: 1,
    _preemption: 1,
    _variable: 3,
    _no_queues: 1,
}


def add_fault(tree: Tree) -> None:
    tree.random.choices(list(FAULTS), list(FAULTS.values()))[0](tree)
