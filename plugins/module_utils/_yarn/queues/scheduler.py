"""The settings that belong to the whole scheduler."""

from __future__ import annotations

from typing import NamedTuple

from ..hadoop import classes, java
from ..hadoop.names import (
    LABELS,
    LEGACY_MODE,
    OPTIONAL_PREEMPTION_SETTINGS,
    PREEMPTION_ORDER,
    PREEMPTION_SETTINGS,
    PREFIX,
    SCHEDULER_SETTINGS,
    short,
)
from ..hadoop.resources import MEMORY, VCORES, Resources
from ..reading.config import Config

CALCULATOR = PREFIX + "resource-calculator"
MONITORS = "yarn.resourcemanager.scheduler.monitor.enable"
RESERVATIONS = "yarn.resourcemanager.reservation-system.enable"
_UNITS = ((MEMORY, "mb"), (VCORES, "vcores"))
_SORTING = PREFIX + "multi-node-sorting.policy"
POLICIES = "yarn.resourcemanager.scheduler.monitor.policies"
_ORDERS = ("userlimit_first", "priority_first")
ASYNC = PREFIX + "schedule-asynchronously."


class Scheduler(NamedTuple):
    """What every queue's checks need to know."""

    counts_every_resource: bool
    legacy_mode: bool
    preempts: bool
    # The largest container, for each resource type that the cluster knows.
    allocation: Resources
    smallest: Resources
    # The labels that properties name, by queue path.
    labels: dict[str, list[str]]


def read_scheduler(config: Config) -> Scheduler:
    hadoop = config.hadoop
    named = config.get(CALCULATOR)
    calculator = classes.DEFAULT_CALCULATOR if named is None else java.trim(named)
    config.check_class(CALCULATOR, calculator, classes.CALCULATORS)
    allocation = _cluster_allocation(config)
    if hadoop.resource_types_need_dominant and calculator == classes.DEFAULT_CALCULATOR and len(allocation) > 2:
        cause = f"The cluster has the resource types {', '.join(allocation)}, but the calculator counts only memory."
        config.report("calculator-too-simple", cause, CALCULATOR, "yarn.resource-types")
    _check_switches(config)
    _check_node_sorting(config)
    return Scheduler(
        counts_every_resource=calculator != classes.DEFAULT_CALCULATOR,
        legacy_mode=is_legacy_mode(config),
        preempts=config.boolean(MONITORS),
        allocation=allocation,
        smallest={name: config.integer(f"yarn.scheduler.minimum-allocation-{unit}") for name, unit in _UNITS},
        labels=labels_by_queue(config),
    )


def is_legacy_mode(config: Config) -> bool:
    return not config.hadoop.weights_and_vectors or config.boolean(LEGACY_MODE, True)


def reads(config: Config, name: str) -> bool:
    """Whether this version has the scheduler-wide setting."""
    return config.hadoop.since(SCHEDULER_SETTINGS[name].since)


def _cluster_allocation(config: Config) -> Resources:
    allocation = {}
    for resource, suffix in _UNITS:
        low_key, high_key = (f"yarn.scheduler.{end}-allocation-{suffix}" for end in ("minimum", "maximum"))
        low, high = config.integer(low_key), config.integer(high_key)
        if not 0 < low <= high and not config.refused_keys & {low_key, high_key}:
            config.report("cluster-allocation", f"{low_key} is {low} and {high_key} is {high}.", low_key, high_key)
        allocation[resource] = high if high_key not in config.refused_keys else 2**31
    if config.hadoop.resource_types:
        allocation.update({name: 2**63 - 1 for name in config.entries("yarn.resource-types") if name not in allocation})
        for name in allocation:
            if (limit := config.long(f"yarn.resource-types.{name}.maximum-allocation")) != -1:
                allocation[name] = limit
    return allocation


def _check_switches(config: Config) -> None:
    hadoop = config.hadoop
    is_async = config.boolean(ASYNC + "enable", hadoop.async_by_default)
    if is_async or hadoop.async_interval_always_read:
        config.long(ASYNC + "scheduling-interval-ms")
    for name, is_read in (
        ("schedule-asynchronously.maximum-threads", is_async or hadoop.async_interval_always_read),
        ("schedule-asynchronously.maximum-pending-backlogs", is_async),
        ("per-node-heartbeat.maximum-container-assignments", True),
        ("per-node-heartbeat.maximum-offswitch-assignments", True),
    ):
        if is_read and reads(config, name):
            config.integer(PREFIX + name)
    monitors = monitors_in_use(config)
    for name in monitors:
        config.check_class(POLICIES, name, classes.MONITORS)
    if classes.PREEMPTION in monitors:
        _check_preemption(config)


def _check_preemption(config: Config) -> None:
    for key, setting in {**PREEMPTION_SETTINGS, **OPTIONAL_PREEMPTION_SETTINGS}.items():
        if config.hadoop.since(setting.since):
            (config.long if setting.kind == "long" else config.number)(key)
    order = config.get(PREEMPTION_ORDER)
    if config.hadoop.orders_preemption and order is not None and order.lower() not in _ORDERS:
        fix = f"Write {' or '.join(_ORDERS)}, with no spaces around it."
        config.reject("unknown-class", PREEMPTION_ORDER, "so the ResourceManager does not start", fix)


def monitors_in_use(config: Config) -> list[str]:
    if not config.boolean(MONITORS):
        return []
    return config.entries(POLICIES) if POLICIES in config.properties else [classes.PREEMPTION]


def _check_node_sorting(config: Config) -> None:
    if not reads(config, "multi-node-sorting.policy.names"):
        return
    for name in config.entries(f"{_SORTING}.names"):
        if name != "default" or f"{_SORTING}.default.class" in config.properties:
            check_node_sorter(config, f"{_SORTING}.names", name)
        interval = f"{_SORTING}.{name}.sorting-interval.ms"
        if config.long(interval, 0) < 0:
            config.reject("node-sorting", interval, "which is negative")


def check_node_sorter(config: Config, naming_key: str, name: str) -> None:
    key = f"{_SORTING}.{name}.class"
    sorter = config.get(key)
    if sorter is None:
        config.report("node-sorting", f"{short(naming_key)} names {name}, but {short(key)} is not set.", naming_key)
    else:
        config.check_class(key, java.trim(sorter), classes.NODE_SORTERS)


def labels_by_queue(config: Config) -> dict[str, list[str]]:
    labels: dict[str, dict[str, None]] = {}
    for key in config.properties:
        if f".{LABELS}." in key and key.startswith(PREFIX):
            path, __, rest = key.partition(f".{LABELS}.")
            label, dot, __ = rest.partition(".")
            if dot and path.startswith(PREFIX):
                labels.setdefault(short(path), {})[label] = None
    return {path: [label for label in found if label] for path, found in labels.items()}
