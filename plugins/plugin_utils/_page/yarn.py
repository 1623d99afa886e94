"""A YARN cluster's picture: its queue tree to scale, once for each node label."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._yarn.model import Model, verdict_on

Queues = Mapping[str, Mapping[str, Any]]


def picture(model: Model) -> dict[str, Any]:
    queues = verdict_on(model).queues if model.properties else {}
    labels = sorted({label for queue in queues.values() for label in queue["labels"]})
    return {
        "name": model.name,
        "target": f"Hadoop {model.hadoop.version}",
        "trees": [_tree(queues, label) for label in ("", *labels) if queues],
    }


def _tree(queues: Queues, label: str) -> dict[str, Any]:
    """Shares are percentages of the whole partition, or None where they depend on its size."""
    rows = []
    pending = [("root", "root", 0, 0.0)]
    while pending:
        path, name, depth, start = pending.pop()
        own = _capacity(queues[path], label)
        rows.append(
            {
                "path": path,
                "name": name,
                "depth": depth,
                "start": round(start, 4),
                "share": own.get("absolute-capacity"),
                "maximum": own.get("absolute-maximum-capacity"),
                "capacity": _written(own.get("capacity")),
                "ceiling": _written(own.get("maximum-capacity")),
                "state": queues[path]["state"],
            }
        )
        children = []
        for child in queues[path]["queues"]:
            below = f"{path}.{child}"
            if capacity := _capacity(queues.get(below), label):
                children.append((below, child, depth + 1, start))
                start += capacity["absolute-capacity"] or 0
        pending += reversed(children)
    return {"label": label, "rows": rows, "depth": max(row["depth"] for row in rows) + 1}


def _capacity(queue: Mapping[str, Any] | None, label: str) -> Mapping[str, Any]:
    return {} if queue is None else queue["labels"].get(label, {}) if label else queue


def _written(capacity: Any) -> str:
    if isinstance(capacity, dict):
        return ", ".join(f"{name}={amount}" for name, amount in capacity.items())
    return f"{capacity:g}%" if isinstance(capacity, (int, float)) else capacity or ""
