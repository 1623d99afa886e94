"""A YARN cluster's picture: its queue tree to scale for each node label, who may use the queues, and the mappings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....module_utils._secrets import HIDDEN
from ....module_utils._yarn.hadoop.names import short
from ....module_utils._yarn.mappings.rule import PLACE, REJECT, SET_DEFAULT
from ....module_utils._yarn.queues.model import PARENT, RESERVATION, Queue
from ....module_utils._yarn.running.submission import Loaded
from ..._yarn.hidden import follows_from, has_hidden_figures, secret_names
from ..._yarn.model import Model, verdict_on
from ..explain.yarn_submitter import admitted, hindrance

Queues = Mapping[str, Mapping[str, Any]]

_ACTIONS = {PLACE: "", REJECT: "(rejected)", SET_DEFAULT: "(sets the default queue) "}
_FIGURES = ("guaranteed-resources", "maximum-resources", "user-resources", "running-applications")


def picture(model: Model) -> dict[str, Any]:
    verdict = verdict_on(model) if model.properties else None
    queues = verdict.queues if verdict else {}
    labels = sorted({label for queue in queues.values() for label in queue["labels"]})
    hidden = secret_names(model.secrets, model.properties)
    return {
        "name": model.name,
        "target": f"Hadoop {model.hadoop.version}",
        "trees": [_tree(model, queues, label, hidden) for label in ("", *labels) if queues],
        **_people(model, verdict.loaded if verdict else None, hidden),
    }


def _people(model: Model, loaded: Loaded | None, hidden: list[str]) -> dict[str, list[tuple[str, ...]]]:
    if loaded is None:
        return {"access": [], "rules": []}
    # Also the parents whose children come and go, since those children have no row.
    leaves = (
        queue
        for queue in loaded.tree.by_path.values()
        if queue.kind not in (PARENT, RESERVATION) or queue.creates_children
    )
    return {
        "access": [(queue.path, *_rights(model, loaded, queue, hidden)) for queue in leaves],
        "rules": [
            (HIDDEN, HIDDEN)
            if short(rule.key) in hidden
            else (
                "everyone" if rule.is_for_everyone else f"the {rule.kind} {rule.matches}",
                _ACTIONS[rule.action] + rule.target,
            )
            for rule in loaded.rules
        ],
    }


def _rights(model: Model, loaded: Loaded, queue: Queue, hidden: list[str]) -> tuple[str, str, str]:
    """Who may submit, what stands in their way all the same, and who may kill."""
    note = (
        ""
        if follows_from(hidden, queue.path, "state")
        else model.secrets.hide_values_of(hidden, hindrance(loaded, queue))
    )
    if follows_from(hidden, queue.path, "acl_"):
        return HIDDEN, note, HIDDEN
    return admitted(loaded, queue), note, str(loaded.access.killers(queue))


def _tree(model: Model, queues: Queues, label: str, hidden: list[str]) -> dict[str, Any]:
    """Shares are percentages of the whole partition, or None where they depend on its size."""
    rows: list[dict[str, Any]] = []
    pending = [("root", "root", 0, 0.0)]
    while pending:
        path, name, depth, start = pending.pop()
        own = _capacity(queues[path], label)
        rows.append(
            {
                "path": path,
                "name": name,
                "parents": path.removesuffix(name),
                "depth": depth,
                "start": round(start, 4),
                "share": own.get("absolute-capacity"),
                "no_share": "by cluster size",
                "maximum": own.get("absolute-maximum-capacity"),
                "capacity": _written(own.get("capacity")),
                "ceiling": _written(own.get("maximum-capacity")),
                "state": queues[path]["state"],
                "figures": [_figure(own.get(name)) for name in _FIGURES] if _FIGURES[0] in own else [],
            }
        )
        row = rows[-1]
        if follows_from(hidden, path, "capacity"):
            row.update(share=None, maximum=None, start=0, **dict.fromkeys(("capacity", "ceiling", "no_share"), HIDDEN))
        if has_hidden_figures(model, hidden, path):
            row["figures"] = [HIDDEN] * len(row["figures"])
        if follows_from(hidden, path, "state"):
            row["state"] = HIDDEN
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


def _figure(figure: Any) -> str:
    if not isinstance(figure, dict):
        return "" if figure is None else f"{figure:,}"
    return f"{figure['memory']:,} MB" + ("" if figure["vcores"] is None else f", {figure['vcores']:,} cores")


def _written(capacity: Any) -> str:
    if isinstance(capacity, dict):
        return ", ".join(f"{name}={amount}" for name, amount in capacity.items())
    return f"{capacity:g}%" if isinstance(capacity, (int, float)) else capacity or ""
