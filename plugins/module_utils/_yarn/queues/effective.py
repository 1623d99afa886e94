"""Describes each queue's effective settings as plain data."""

from __future__ import annotations

import math
from typing import Any

from .model import RESERVATION, Capacity, Queue, Tree


def describe_queues(tree: Tree) -> dict[str, dict[str, Any]]:
    return {path: _describe(queue) for path, queue in tree.by_path.items() if queue.kind != RESERVATION}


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
        "user-weights": {user: _number(weight) for user, (weight, _) in queue.user_weights.items()},
        **{name: _number(value) if isinstance(value, float) else value for name, value in queue.settings.items()},
    }


def _capacity(capacity: Capacity) -> dict[str, Any]:
    own: Any = _number(capacity.fraction * 100)
    maximum: Any = _number(capacity.maximum * 100)
    if capacity.resources:
        own = dict(capacity.resources)
    elif capacity.weight >= 0:
        own = f"{capacity.weight:g}w"
    elif not capacity.fraction and any(amount for amount, _ in capacity.vector.values()):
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
