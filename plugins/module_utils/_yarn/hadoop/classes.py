"""The policies, calculators and rules that Hadoop ships."""

from __future__ import annotations

from .names import PREFIX
from .versions import Hadoop

_RM = "org.apache.hadoop.yarn.server.resourcemanager."

DOMINANT_CALCULATOR = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
DEFAULT_CALCULATOR = "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator"
CAPACITY_OVER_TIME = f"{_RM}reservation.CapacityOverTimePolicy"

# Each name maps to the first version that has it and the first that has lost it.
Choices = dict[str, tuple[str, str]]
_ALWAYS = ("2.7", "")
_FROM_2_10 = ("2.10", "")
_BEFORE_2_10 = ("2.7", "2.10")

CALCULATORS: Choices = {DEFAULT_CALCULATOR: _ALWAYS, DOMINANT_CALCULATOR: _ALWAYS}
LEAF_ORDERINGS: Choices = {
    "fifo": _ALWAYS,
    "fair": _ALWAYS,
    "fifo-with-partitions": _ALWAYS,
    "fifo-for-pending-apps": ("3.1", ""),
    f"{_RM}scheduler.policy.FifoOrderingPolicy": _ALWAYS,
    f"{_RM}scheduler.policy.FairOrderingPolicy": _ALWAYS,
    f"{_RM}scheduler.policy.FifoOrderingPolicyWithExclusivePartitions": _ALWAYS,
    f"{_RM}scheduler.policy.FifoOrderingPolicyForPendingApps": _ALWAYS,
}
PARENT_ORDERINGS: Choices = {"utilization": _ALWAYS, "priority-utilization": _ALWAYS}
QUEUE_MANAGERS: Choices = {f"{_RM}scheduler.capacity.queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy": _ALWAYS}
NODE_SORTERS: Choices = {f"{_RM}scheduler.placement.ResourceUsageMultiNodeLookupPolicy": _ALWAYS}
PLACEMENT_RULES: Choices = {
    "user-group": _ALWAYS,
    "app-name": ("3.1", ""),
    f"{_RM}placement.UserGroupMappingPlacementRule": ("2.10", "3.4"),
    f"{_RM}placement.AppNameMappingPlacementRule": ("3.1", "3.4"),
    f"{_RM}placement.CSMappingPlacementRule": ("3.4", ""),
}
RESERVATION_POLICIES: Choices = {CAPACITY_OVER_TIME: _ALWAYS, f"{_RM}reservation.NoOverCommitPolicy": _ALWAYS}
RESERVATION_AGENTS: Choices = {
    f"{_RM}reservation.GreedyReservationAgent": _BEFORE_2_10,
    f"{_RM}reservation.planning.AlignedPlannerWithGreedy": _FROM_2_10,
    f"{_RM}reservation.planning.GreedyReservationAgent": _FROM_2_10,
}
RESERVATION_PLANNERS: Choices = {
    f"{_RM}reservation.SimpleCapacityReplanner": _BEFORE_2_10,
    f"{_RM}reservation.planning.SimpleCapacityReplanner": _FROM_2_10,
}
PREEMPTION = f"{_RM}monitor.capacity.ProportionalCapacityPreemptionPolicy"
QUEUE_MANAGEMENT, _AUTO_REFRESH, _DELETION = (
    f"{_RM}scheduler.capacity.{name}Policy"
    for name in ("QueueManagementDynamicEdit", "QueueConfigurationAutoRefresh", "AutoCreatedQueueDeletion")
)
MONITORS: Choices = {
    PREEMPTION: _ALWAYS,
    QUEUE_MANAGEMENT: ("3.1", ""),
    _AUTO_REFRESH: ("3.4", ""),
    _DELETION: ("3.4", ""),
    f"{_RM}monitor.invariants.MetricsInvariantChecker": _FROM_2_10,
    f"{_RM}monitor.invariants.ReservationInvariantsChecker": _FROM_2_10,
}
# The property that says how often each runs.
MONITOR_INTERVALS = {
    PREEMPTION: "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval",
    QUEUE_MANAGEMENT: "yarn.resourcemanager.monitor.capacity.queue-management.monitoring-interval",
    _AUTO_REFRESH: f"{PREFIX}queue.auto.refresh.monitoring-interval",
    _DELETION: f"{PREFIX}auto-queue-creation-v2.queue-expiration-time",
}


def available(hadoop: Hadoop, choices: Choices) -> list[str]:
    since = hadoop.since
    return [name for name, (first, gone) in choices.items() if since(first) and not (gone and since(gone))]
