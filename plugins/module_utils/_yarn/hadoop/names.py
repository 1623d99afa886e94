"""Every property that the CapacityScheduler reads. The tables leave out PREFIX."""

from __future__ import annotations

from typing import NamedTuple

FILE = "capacity-scheduler.xml"
PREFIX = "yarn.scheduler.capacity."
LABELS = "accessible-node-labels"
LEGACY_MODE = PREFIX + "legacy-queue-mode.enabled"
# Hadoop's two ways to create queues on demand: the legacy one, for leaves, and the flexible one.
CREATES_LEAVES, LEAF_TEMPLATE = "auto-create-child-queue.enabled", "leaf-queue-template"
FLEXIBLE = "auto-queue-creation-v2."
CREATES_QUEUES = FLEXIBLE + "enabled"
ZERO_SUM = "allow-zero-capacity-sum"


def short(key: str) -> str:
    return key.removeprefix(PREFIX)


class Setting(NamedTuple):
    # int, long, float, bool, capacity or text.
    kind: str
    since: str = "2.7"
    # The queues on which it has an effect: any, leaf, parent or reservable.
    scope: str = "any"


QUEUE_SETTINGS = {
    "queues": Setting("text"),
    "capacity": Setting("capacity"),
    "maximum-capacity": Setting("capacity"),
    "allow-zero-capacity-sum": Setting("bool", "3.4", "parent"),
    "state": Setting("text"),
    "priority": Setting("int", "2.10"),
    "accessible-node-labels": Setting("text"),
    "default-node-label-expression": Setting("text"),
    "acl_submit_applications": Setting("text"),
    "acl_administer_queue": Setting("text"),
    "acl_application_max_priority": Setting("text", "2.10", "leaf"),
    "default-application-priority": Setting("int", "2.10", "leaf"),
    "minimum-user-limit-percent": Setting("float", "2.7", "leaf"),
    "user-limit-factor": Setting("float", "2.7", "leaf"),
    "maximum-applications": Setting("int", "2.7", "leaf"),
    "maximum-am-resource-percent": Setting("float", "2.7", "leaf"),
    "max-parallel-apps": Setting("int", "3.3"),
    "maximum-allocation": Setting("text", "3.3"),
    "maximum-allocation-mb": Setting("int"),
    "maximum-allocation-vcores": Setting("int"),
    "maximum-application-lifetime": Setting("long", "2.10"),
    "default-application-lifetime": Setting("long", "2.10"),
    "ordering-policy": Setting("text", "2.10"),
    "ordering-policy.fair.enable-size-based-weight": Setting("bool", "2.10", "leaf"),
    "ordering-policy.exclusive-enforced-partitions": Setting("text", "2.10", "leaf"),
    "multi-node-sorting.policy": Setting("text", "3.2"),
    "disable_preemption": Setting("bool"),
    "intra-queue-preemption.disable_preemption": Setting("bool", "2.10"),
    "reservable": Setting("bool"),
    "reservation-window": Setting("long", "2.7", "reservable"),
    "reservation-enforcement-window": Setting("long", "2.7", "reservable"),
    "reservation-policy": Setting("text", "2.7", "reservable"),
    "reservation-agent": Setting("text", "2.7", "reservable"),
    "reservation-planner": Setting("text", "2.7", "reservable"),
    "reservation-move-on-expiry": Setting("bool", "2.7", "reservable"),
    "show-reservations-as-queues": Setting("bool", "2.7", "reservable"),
    "average-capacity": Setting("float", "2.7", "reservable"),
    "instantaneous-max-capacity": Setting("float", "2.7", "reservable"),
    "acl_submit_reservations": Setting("text", "2.10", "reservable"),
    "acl_list_reservations": Setting("text", "2.10", "reservable"),
    "acl_administer_reservations": Setting("text", "2.10", "reservable"),
    "auto-create-child-queue.enabled": Setting("bool", "3.1"),
    "auto-create-child-queue.max-queues": Setting("int", "3.1", "parent"),
    "auto-create-child-queue.management-policy": Setting("text", "3.1", "parent"),
    "auto-create-child-queue.fail-on-exceeding-parent-capacity": Setting("bool", "3.1", "parent"),
    "auto-queue-creation-v2.enabled": Setting("bool", "3.4"),
    "auto-queue-creation-v2.max-queues": Setting("int", "3.4", "parent"),
    "auto-queue-creation-v2.maximum-queue-depth": Setting("int", "3.4", "parent"),
    "auto-queue-creation-v2.queue-auto-removal.enable": Setting("bool", "3.4"),
}

# These follow QUEUE.accessible-node-labels.LABEL.
LABEL_SETTINGS = {
    "capacity": Setting("capacity"),
    "maximum-capacity": Setting("capacity"),
    "maximum-am-resource-percent": Setting("float", "2.10"),
}

# QUEUE.user-settings.USER.weight
USER_WEIGHT = Setting("float", "2.10")

# Any queue setting may follow one of these, for the queues that are created on demand. The value is `since`.
TEMPLATES = {
    "leaf-queue-template.": "3.1",
    "auto-queue-creation-v2.template.": "3.4",
    "auto-queue-creation-v2.leaf-template.": "3.4",
    "auto-queue-creation-v2.parent-template.": "3.4",
}

# A * stands for the name of a user or of a policy.
SCHEDULER_SETTINGS = {
    "maximum-applications": Setting("int"),
    "global-queue-max-application": Setting("int", "2.10"),
    "maximum-am-resource-percent": Setting("float"),
    "minimum-user-limit-percent": Setting("float", "3.4"),
    "user-limit-factor": Setting("float", "3.4"),
    "max-parallel-apps": Setting("int", "3.3"),
    "user.max-parallel-apps": Setting("int", "3.3"),
    "user.*.max-parallel-apps": Setting("int", "3.3"),
    "resource-calculator": Setting("text"),
    "legacy-queue-mode.enabled": Setting("bool", "3.4"),
    "node-locality-delay": Setting("int"),
    "rack-locality-additional-delay": Setting("int", "2.10"),
    "rack-locality-full-reset": Setting("bool"),
    "reservations-continue-look-all-nodes": Setting("bool"),
    "skip-allocate-on-nodes-with-reserved-containers": Setting("bool", "3.4"),
    "user-metrics.enable": Setting("bool"),
    "application.fail-fast": Setting("bool", "3.1"),
    "lazy-preemption-enabled": Setting("bool", "2.10"),
    "per-node-heartbeat.multiple-assignments-enabled": Setting("bool", "2.10"),
    "per-node-heartbeat.maximum-container-assignments": Setting("int", "2.10"),
    "per-node-heartbeat.maximum-offswitch-assignments": Setting("int", "2.10"),
    "schedule-asynchronously.enable": Setting("bool"),
    "schedule-asynchronously.scheduling-interval-ms": Setting("long"),
    "schedule-asynchronously.maximum-threads": Setting("int", "2.10"),
    "schedule-asynchronously.maximum-pending-backlogs": Setting("int", "3.1"),
    "queue-mappings": Setting("text"),
    "queue-mappings-override.enable": Setting("bool"),
    "mapping-rule-format": Setting("text", "3.4"),
    "mapping-rule-json": Setting("text", "3.4"),
    "mapping-rule-json-file": Setting("text", "3.4"),
    "workflow-priority-mappings": Setting("text", "2.10"),
    "workflow-priority-mappings-override.enable": Setting("bool", "2.10"),
    "ordering-policy.priority-utilization.underutilized-preemption.enabled": Setting("bool", "2.10"),
    "ordering-policy.priority-utilization.underutilized-preemption.allow-move-reservation": Setting("bool", "2.10"),
    "ordering-policy.priority-utilization.underutilized-preemption.reserved-container-delay-ms": Setting(
        "long", "2.10"
    ),
    "multi-node-placement-enabled": Setting("bool", "3.2"),
    "multi-node-sorting.policy": Setting("text", "3.2"),
    "multi-node-sorting.policy.names": Setting("text", "3.2"),
    "multi-node-sorting.policy.*.class": Setting("text", "3.2"),
    "multi-node-sorting.policy.*.sorting-interval.ms": Setting("long", "3.2"),
    "auto-queue-creation-v2.maximum-queue-depth": Setting("int", "3.4"),
    "auto-queue-creation-v2.queue-expiration-time": Setting("long", "3.4"),
    "queue.auto.refresh.monitoring-interval": Setting("long", "3.4"),
}

_PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption."
# The preemption monitor's numbers, by full name.
PREEMPTION_SETTINGS = {
    _PREEMPTION + name: Setting(kind)
    for name, kind in (
        ("monitoring_interval", "long"),
        ("max_wait_before_kill", "long"),
        ("total_preemption_per_round", "float"),
        ("max_ignored_over_capacity", "float"),
        ("natural_termination_factor", "float"),
    )
}
# It reads these whether or not their kind of preemption is on.
OPTIONAL_PREEMPTION_SETTINGS = {
    f"{_PREEMPTION}intra-queue-preemption.max-allowable-limit": Setting("float", "2.10"),
    f"{_PREEMPTION}intra-queue-preemption.minimum-threshold": Setting("float", "2.10"),
    f"{_PREEMPTION}preemption-to-balance-queue-after-satisfied.max-wait-before-kill": Setting("long", "3.2"),
}
PREEMPTION_ORDER = f"{_PREEMPTION}intra-queue-preemption.preemption-order-policy"
