"""Writes the configuration that makes Hadoop overwrite what a refresh would otherwise leave behind.

It is the wanted configuration in other words, so no queue's share moves while it is loaded.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..hadoop.names import LABELS
from ..reading.config import Config
from .kept import NEGLIGIBLE, TOKEN, Remnant, weight_totals
from .leaves import USER_LIMIT
from .model import STOPPED, Queue, Tree
from .scheduler import Scheduler

# A stopped queue that takes what Hadoop insists on giving to somebody. The next refresh removes it.
SPARE = "batchyard-spare"

# Values by the properties' full names.
Edits = dict[str, str]


def _prefix(queue: Queue, label: str) -> str:
    return f"{queue.prefix}{LABELS}.{label}." if label else queue.prefix


def empty_labels(config: Config, scheduler: Scheduler, tree: Tree, remnants: Iterable[Remnant]) -> Edits:
    """Gives nothing of a label, in so many words, to each queue that would keep its resources."""
    edits: Edits = {}
    for queue, label, weight in remnants:
        if weight:
            continue
        highest = queue
        while highest.parent and label not in highest.parent.capacities:
            highest = highest.parent
        _empty(config, scheduler, highest, label, edits)
        own = highest.capacities[""]
        if config.hadoop.parent_sizes_children and highest.parent and own.is_absolute:
            # After a restart it would have its parent's maximum.
            del edits[f"{_prefix(highest, label)}maximum-capacity"]
    return edits


def _empty(config: Config, scheduler: Scheduler, queue: Queue, label: str, edits: Edits) -> None:
    own = queue.capacities[""]
    if queue.parent is None:
        capacity = maximum = "100"
    elif not scheduler.legacy_mode:
        # Here a maximum of 0 means the parent's.
        capacity, maximum = "0", f"[memory={TOKEN},vcores={TOKEN}]"
    elif own.is_absolute:
        # Before Hadoop 3.4 no memory at all counts as a percentage, which may not stand beside absolute resources.
        capacity = f"[memory={0 if config.hadoop.weights_and_vectors else TOKEN},vcores=0]"
        maximum = f"[memory={TOKEN},vcores=0]"
    else:
        capacity, maximum = "0w" if own.weight >= 0 else "0", "0"
    edits.update({f"{_prefix(queue, label)}capacity": capacity, f"{_prefix(queue, label)}maximum-capacity": maximum})
    for child in queue.children:
        if child.declaration in config.properties:
            _empty(config, scheduler, child, label, edits)


def restate_shares(config: Config, scheduler: Scheduler, tree: Tree, remnants: Iterable[Remnant]) -> Edits:
    """Gives the children of a parent weights in the ratio of their percentages, where one would keep an old weight."""
    edits: Edits = {}
    parents = dict.fromkeys(queue.parent for queue, __, weight in remnants if weight and queue.parent)
    for parent in parents:
        if not any(child.capacities[""].is_absolute for child in parent.children):
            edits.update(_as_weights(config, parent))
    root = tree.root
    is_percent = not weight_totals(root) and not any(child.capacities[""].is_absolute for child in root.children)
    if scheduler.legacy_mode and is_percent and root not in parents:
        unclaimed = (label for label in root.capacities if not _sum_of_fractions(root, label))
        edits.update(_spare(config, root, dict.fromkeys(unclaimed, "100"), "0"))
    return edits


def _sum_of_fractions(parent: Queue, label: str) -> float:
    return sum(child.capacities[label].fraction for child in parent.children if label in child.capacities)


def _as_weights(config: Config, parent: Queue) -> Edits:
    # Hadoop works out no fraction from weights that add up to 0.
    if totals := weight_totals(parent):
        return _spare(config, parent, {label: "1w" for label in parent.capacities if not totals.get(label)}, "0w")
    edits = {
        capacity.key: f"{capacity.fraction * 100:.5f}".rstrip("0").rstrip(".") + "w"
        for child in parent.children
        for capacity in child.capacities.values()
    }
    # Percentages may add up to a little under 100, or to 0.
    left = {label: 1 - _sum_of_fractions(parent, label) for label in parent.capacities}
    weights = {label: f"{rest * 100:.5f}w" for label, rest in left.items() if rest > NEGLIGIBLE}
    return {**edits, **_spare(config, parent, weights, "0w")}


def _spare(config: Config, parent: Queue, capacities: dict[str, str], nothing: str) -> Edits:
    if not capacities:
        return {}
    spare = Queue(SPARE, parent)
    return {
        spare.declaration: f"{config.get(spare.declaration)},{SPARE}",
        spare.prefix + "state": STOPPED,
        # So that it allows whichever weights for users it inherits.
        spare.prefix + USER_LIMIT: "1",
        **{f"{_prefix(spare, label)}capacity": text for label, text in {"": nothing, **capacities}.items()},
    }
