"""Describes each queue's effective settings as plain data."""

from __future__ import annotations

import math
from typing import Any

from .hadoop.calculator import Amount
from .queues.leaves import APPLICATIONS
from .queues.model import RESERVATION, Capacity, Queue, Tree
from .running.access import People
from .running.obstacles import applications_per_user
from .running.sizes import Sizes
from .running.submission import Loaded


def describe_queues(tree: Tree, loaded: Loaded | None, sizes: Sizes | None) -> dict[str, dict[str, Any]]:
    queues = {path: _describe(queue) for path, queue in tree.by_path.items() if queue.kind != RESERVATION}
    if loaded:
        for path, described in queues.items():
            _add_figures(described, tree.by_path[path], loaded, sizes)
    return queues


def _add_figures(described: dict[str, Any], queue: Queue, loaded: Loaded, sizes: Sizes | None) -> None:
    described["may-submit"] = _people(loaded.access.submitters(queue))
    described["may-kill"] = _people(loaded.access.killers(queue))
    if queue.is_leaf:
        described["may-have-priority"] = _people(loaded.access.with_priority(queue))
        limit = described[APPLICATIONS] = sizes.applications(queue) if sizes else described[APPLICATIONS]
        described[f"{APPLICATIONS}-per-user"] = limit and applications_per_user(loaded.config, queue, limit)
    for label, portions in sizes.portions.items() if sizes else ():
        if sizes and queue in portions and label in queue.capacities:
            figures = described["labels"][label] if label else described
            figures["guaranteed-resources"] = portions[queue].guaranteed._asdict()
            figures["maximum-resources"] = portions[queue].maximum._asdict()
            if queue.is_leaf:
                leaf, counts_cores = sizes.of_leaf(queue, label), sizes.calculator.counts_cores
                figures["user-resources"] = _enforced(leaf.user, counts_cores)
                figures["master-resources"] = _enforced(leaf.masters, counts_cores)
                figures["running-applications"] = leaf.running
                figures["running-applications-per-user"] = leaf.running_per_user


def _people(people: People) -> dict[str, Any]:
    return {"everyone": people.everyone, "users": sorted(people.users), "groups": sorted(people.groups)}


def _enforced(amount: Amount, counts_cores: bool) -> dict[str, int | None]:
    return {"memory": amount.memory, "vcores": amount.vcores if counts_cores else None}


def _describe(queue: Queue) -> dict[str, Any]:
    return {
        "type": queue.kind,
        "queues": [child.name for child in queue.children if child.kind != RESERVATION],
        "state": queue.state,
        **_capacity(queue.capacities[""]),
        "labels": {label: _capacity(capacity) for label, capacity in queue.capacities.items() if label},
        "accessible-node-labels": sorted(queue.labels),
        "default-node-label-expression": queue.label_expression,
        "maximum-allocation": dict(queue.allocation),
        "user-weights": {user: _number(weight) for user, (weight, __) in queue.user_weights.items()},
        **{name: _number(value) if isinstance(value, float) else value for name, value in queue.settings.items()},
    }


def _capacity(capacity: Capacity) -> dict[str, Any]:
    own: Any = _number(capacity.fraction * 100)
    maximum: Any = _number(capacity.maximum * 100)
    if capacity.resources:
        own = dict(capacity.resources)
    elif capacity.weight >= 0:
        own = f"{capacity.weight:g}w"
    elif not capacity.fraction and any(amount for amount, __ in capacity.vector.values()):
        own = {name: f"{amount:.10g}{unit}" for name, (amount, unit) in capacity.vector.items()}
    if capacity.maximum_resources:
        maximum = dict(capacity.maximum_resources)
    elif len(set(capacity.maximum_vector.values())) > 1:
        maximum = {name: f"{amount:.10g}{unit}" for name, (amount, unit) in capacity.maximum_vector.items()}
    share, ceiling = capacity.share, capacity.maximum_share
    return {
        "capacity": own,
        "maximum-capacity": maximum,
        "absolute-capacity": None if share is None else _number(share * 100),
        "absolute-maximum-capacity": None if ceiling is None else _number(ceiling * 100),
    }


def _number(value: float) -> float | None:
    """Without the noise of a 32-bit float. JSON has no NaN or infinity."""
    return float(f"{value:.6g}") if math.isfinite(value) else None
