"""Reads one queue's capacity and maximum capacity in each partition, and checks them against each other."""

from __future__ import annotations

from ..hadoop import java, resources
from ..hadoop.java import float32
from ..hadoop.names import LABELS, PREFIX, short
from ..hadoop.resources import Resources, Vector, describe, exceeds
from ..reading.config import Config
from .model import PLAN, Capacity, Queue, for_label, percent
from .scheduler import Scheduler

AM_PERCENT = "maximum-am-resource-percent"


def read_capacities(config: Config, scheduler: Scheduler, queue: Queue) -> None:
    hadoop = config.hadoop
    labels = scheduler.labels.get(queue.path, [])
    if queue.parent is None and hadoop.root_has_every_label:
        labels = list(dict.fromkeys(label for found in scheduler.labels.values() for label in found))
    for label in ["", *java.hash_order(labels)]:
        capacity = queue.capacities[label] = read_fractions(config, queue, label)
        if hadoop.absolute_capacities:
            _read_resources(config, scheduler, queue, label, capacity)
        if hadoop.weights_and_vectors:
            _read_vectors(config, scheduler, queue, label, capacity)
    if labels and queue.parent and scheduler.legacy_mode:
        _check_one_mode(config, queue)
        if hadoop.absolute_label_needs_parent:
            _check_parent_has_labels(config, queue, queue.parent)


def read_fractions(config: Config, queue: Queue, label: str) -> Capacity:
    """The percentages and the weight, which are all that Hadoop reads of a template."""
    hadoop = config.hadoop
    capacity = Capacity(f"{queue.prefix}{LABELS}.{label}." if label else queue.prefix)
    key = capacity.key
    text = config.get(key) if queue.parent or label or hadoop.absolute_capacities else None
    if queue.parent is None and (not label or hadoop.root_owns_whole_label):
        capacity.fraction = 1.0
    elif text is not None:
        capacity.fraction = _fraction(config, key, text, 0.0, may_be_weight=True, is_bounded=True)
    elif not label and hadoop.capacity_required:
        config.refused_keys.add(key)
        config.report("capacity-missing", f"{short(key)} is not set.", queue.declaration)
    if text is not None and hadoop.absolute_capacities:
        capacity.is_absolute = text.startswith("[") and resources.is_absolute(text)
        if hadoop.weights_and_vectors and text.endswith("w"):
            capacity.weight = _weight(config, key)

    maximum = config.get(capacity.maximum_key)
    if maximum is not None and not (label and queue.parent is None and hadoop.root_owns_whole_label):
        capacity.maximum = _fraction(config, capacity.maximum_key, maximum, 1.0, bool(label), is_bounded=bool(label))
    if hadoop.am_limit_per_label:
        for prefix in (PREFIX, queue.prefix, capacity.prefix):
            config.number(prefix + AM_PERCENT)
    _multiply_down(config, queue, label, capacity)
    return capacity


def _fraction(config: Config, key: str, text: str, default: float, may_be_weight: bool, is_bounded: bool) -> float:
    hadoop = config.hadoop
    if "[" in text and hadoop.absolute_capacities:
        if resources.is_absolute(text) or (hadoop.weights_and_vectors and resources.is_vector(text)):
            return default
        config.reject("bad-resources", key, "which is not a list of resources", _forms(config, may_be_weight))
        return default
    if text.endswith("w") and hadoop.weights_and_vectors:
        if not may_be_weight:
            config.reject("maximum-is-weight", key, "a weight")
        return default
    try:
        number = java.parse_float(text)
    except ValueError:
        config.reject("bad-number", key, "which is not a number", _forms(config, may_be_weight))
        return default
    if is_bounded and (number < 0 or number > 100):
        config.reject("capacity-range", key, "outside 0 to 100")
        return default
    return 1.0 if number == -1 else float32(number / 100)


def _forms(config: Config, may_be_weight: bool) -> str:
    forms = ["a percentage such as 50"]
    if config.hadoop.weights_and_vectors and may_be_weight:
        forms.append("a weight such as 2w")
    if config.hadoop.absolute_capacities:
        forms.append("resources such as [memory=4096,vcores=4]")
    return f"For Hadoop {config.hadoop.version}, write {' or '.join(forms)}, with no spaces around it."


def _weight(config: Config, key: str) -> float:
    weight = config.parse(key, lambda text: java.parse_float(text.partition("w")[0]), 1.0, "a weight such as 2w")
    if (weight < -1e-6 and abs(weight + 1) > 1e-6) or weight > 10000:
        config.reject("capacity-range", key, "outside the weights 0 to 10000")
        return 1.0
    return weight


def _multiply_down(config: Config, queue: Queue, label: str, capacity: Capacity) -> None:
    above = queue.parent.capacities.get(label, Capacity("")) if queue.parent else None
    share, ceiling = (above.share or 0.0, above.maximum_share or 0.0) if above else (1.0, 1.0)
    capacity.share = float32(capacity.fraction * share) if capacity.fraction > 0 else 0.0
    capacity.maximum_share = float32(capacity.maximum * ceiling) if capacity.maximum > 0 else 0.0
    if config.hadoop.checks_own_maximum and capacity.fraction > capacity.maximum:
        amounts = f"{percent(capacity.fraction)}% of its parent, but its maximum is {percent(capacity.maximum)}%"
    elif config.hadoop.checks_absolute_maximum and capacity.share > capacity.maximum_share:
        amounts = f"{percent(capacity.share)}% of the cluster, but may use only {percent(capacity.maximum_share)}%"
    else:
        return
    cause = f"{queue.path}{for_label(label)} is guaranteed {amounts}."
    config.report("capacity-over-maximum", cause, capacity.maximum_key, capacity.key)


def read_absolute(config: Config, scheduler: Scheduler, key: str) -> Resources:
    text = config.get(key)
    if text is None or not text.startswith("["):
        return {}
    try:
        return resources.parse_absolute(text, scheduler.allocation, config.hadoop)
    except ValueError:
        config.reject("bad-resources", key, "which has an amount that Hadoop cannot read")
        return {}


def _read_resources(config: Config, scheduler: Scheduler, queue: Queue, label: str, capacity: Capacity) -> None:
    minimum = capacity.resources = read_absolute(config, scheduler, capacity.key) if capacity.is_absolute else {}
    maximum = capacity.maximum_resources = read_absolute(config, scheduler, capacity.maximum_key)
    if not config.hadoop.weights_and_vectors:
        capacity.is_absolute = bool(minimum)
    if not minimum and not maximum:
        return
    every = scheduler.counts_every_resource
    above = queue.parent.capacities.get(label) if queue.parent else None
    limit = above.maximum_resources if above else {}
    who = queue.path + for_label(label)
    if limit and exceeds(maximum, limit, every):
        cause = f"{who} may use {describe(maximum)}, but its parent only {describe(limit)}."
        config.report("maximum-over-parent", cause, capacity.maximum_key)
    capacity.maximum_resources = maximum or limit
    ceiling = capacity.maximum_resources if config.hadoop.weights_and_vectors else maximum
    if ceiling and exceeds(minimum, ceiling, every):
        cause = f"{who} is guaranteed {describe(minimum)}, but may use only {describe(ceiling)}."
        config.report("capacity-over-maximum", cause, capacity.maximum_key, capacity.key)


def _read_vectors(config: Config, scheduler: Scheduler, queue: Queue, label: str, capacity: Capacity) -> None:
    if queue.parent is None:
        return
    capacity.vector = _vector(config, scheduler, capacity.key)
    capacity.maximum_vector = _vector(config, scheduler, capacity.maximum_key)
    if queue.kind == PLAN:
        capacity.vector = dict.fromkeys(scheduler.allocation, (capacity.fraction * 100, "%"))
        capacity.maximum_vector = dict.fromkeys(scheduler.allocation, (capacity.maximum * 100, "%"))
    entries = set(capacity.vector.values())
    if len(entries) == 1 and (entry := entries.pop())[1] == "w":
        capacity.weight = entry[0]
    if scheduler.legacy_mode or not capacity.vector or label not in queue.parent.capacities:
        return
    if any(capacity.maximum_vector.get(name, (0, ""))[1] == "w" for name in scheduler.allocation):
        config.reject("maximum-is-weight", capacity.maximum_key, "which has a weight")


def _vector(config: Config, scheduler: Scheduler, key: str) -> Vector:
    text = config.get(key)
    try:
        return resources.parse_vector(text, scheduler.allocation) if text else {}
    except ValueError:
        config.reject("bad-resources", key, "which has an amount that Hadoop cannot read")
        return {}


def _check_one_mode(config: Config, queue: Queue) -> None:
    default = queue.capacities[""]
    for label, capacity in queue.capacities.items():
        if capacity.is_absolute != default.is_absolute and not config.refused_keys & {capacity.key, default.key}:
            absolute, other = (label, "") if capacity.is_absolute else ("", label)
            cause = f"{queue.path} has absolute resources in {_partition(absolute)}, but not in {_partition(other)}."
            config.report("capacity-modes-mixed", cause, capacity.key, capacity.maximum_key, default.key)


def _check_parent_has_labels(config: Config, queue: Queue, parent: Queue) -> None:
    for label, capacity in queue.capacities.items():
        if capacity.is_absolute and label not in parent.capacities:
            cause = f"{queue.path} has absolute resources for label {label}, but {parent.path} has none."
            config.report("label-not-in-parent", cause, capacity.key, fix="Give the parent a capacity for the label.")


def _partition(label: str) -> str:
    return f"label {label}" if label else "the default partition"
