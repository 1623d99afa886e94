"""What a running queue keeps across a refresh, where a restart would work it out afresh.

Hadoop updates a queue in place, and overwrites only what the new file speaks of. Two things are left behind:
the fraction that a weight gave, which then serves as the least capacity, and the resources of a label.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..hadoop.java import float32
from ..hadoop.resources import MEMORY
from ..hadoop.versions import Hadoop
from .model import PLAN, RESERVATION, Capacity, Queue, Tree, for_label, percent
from .scheduler import Scheduler

NEGLIGIBLE = 1e-6
# The least that Hadoop does not read as unset, in MB. No container fits in it.
TOKEN = 1


class Held(NamedTuple):
    """What one queue holds for one partition."""

    # Its fraction of its parent when it last had a weight. Hadoop reports this as normalizedWeight.
    weight: float = 0.0
    # Whether it has an effective guarantee or maximum, and whether it has a capacity in absolute resources.
    is_sized: bool = False
    is_absolute: bool = False
    # Hadoop sets the share from the old weight first, and a new one of 0 does not replace it until the next refresh.
    late_weight: float = 0.0
    # Hadoop has created the queue on demand.
    is_created: bool = False
    # The ResourceManager reports a guarantee of nothing. With absolute resources, the file alone cannot tell that.
    is_starved: bool = False


# By path, and then by label.
Kept = Mapping[str, Mapping[str, Held]]


class Remnant(NamedTuple):
    """A way in which a refreshed queue differs from a restarted one."""

    queue: Queue
    label: str
    # 0 where it is the resources that remain.
    weight: float = 0.0

    @property
    def cause(self) -> str:
        if self.weight:
            who = self.queue.path + for_label(self.label)
            return f"{who} keeps the {percent(self.weight)}% of its parent that its earlier weight gave it"
        return f"{self.queue.path} keeps the resources that it had for label {self.label}"


def kept_after(hadoop: Hadoop, scheduler: Scheduler, tree: Tree, kept: Kept) -> Kept:
    """After a refresh to this tree. With nothing kept, that is a start."""
    held: dict[str, dict[str, Held]] = {"root": dict.fromkeys([*kept.get("root", ()), *tree.root.capacities], Held())}
    for parent in tree.by_path.values():
        totals = weight_totals(parent) if scheduler.legacy_mode else {}
        for child in parent.children:
            own = held[child.path] = {**dict.fromkeys(child.capacities, Held()), **kept.get(child.path, {})}
            for label, before in own.items():
                total = totals.get(label, 0.0) if label in held[parent.path] else 0.0
                own[label] = _updated(hadoop, child, label, before, total)
    return {**held, **{path: kept[path] for path in created_queues(kept, tree)}}


def created_queues(kept: Kept, tree: Tree) -> dict[str, Queue]:
    """Those that Hadoop has created directly below a parent of this tree, which a refresh leaves there."""
    parents = ((path, tree.by_path.get(path.rpartition(".")[0])) for path in kept if path not in tree.by_path)
    return {
        path: parent
        for path, parent in parents
        if parent and not parent.is_leaf and any(held.is_created for held in kept[path].values())
    }


def _updated(hadoop: Hadoop, queue: Queue, label: str, before: Held, total_weight: float) -> Held:
    weight, is_sized, is_absolute = before.weight, before.is_sized, before.is_absolute
    capacity = queue.capacities.get(label)
    if total_weight > NEGLIGIBLE:
        weight = float32(max(capacity.weight, 0) / total_weight) if capacity else 0.0
    if capacity:
        is_absolute = bool(capacity.resources) and capacity.resources[MEMORY] > TOKEN
    if _is_resized(hadoop, queue, label):
        # With absolute resources, a queue that says nothing of the label gets its parent's maximum.
        is_sized = not _is_empty(capacity, before.weight) if capacity else queue.capacities[""].is_absolute
    return Held(weight, is_sized, is_absolute, 0.0 if weight else before.weight)


def _is_resized(hadoop: Hadoop, queue: Queue, label: str) -> bool:
    """Whether Hadoop works out the queue's effective resources for the label."""
    owner = queue.parent if queue.parent and hadoop.parent_sizes_children else queue
    return label in owner.capacities


def _is_empty(capacity: Capacity, old_weight: float) -> bool:
    if capacity.maximum_resources:
        return capacity.maximum_resources[MEMORY] <= TOKEN
    return not capacity.maximum and not capacity.fraction and old_weight <= 0


def weight_totals(parent: Queue) -> dict[str, float]:
    """By label, the sum of the children's weights. Empty where they have none."""
    totals: dict[str, float] = {}
    for child in parent.children:
        for label, capacity in child.capacities.items():
            if capacity.weight >= 0:
                totals[label] = float32(totals.get(label, 0.0) + capacity.weight)
    return totals


def remnants(hadoop: Hadoop, scheduler: Scheduler, tree: Tree, kept: Kept) -> Iterator[Remnant]:
    """What a refresh to this tree leaves behind."""
    if not hadoop.absolute_capacities:
        return
    refreshed, restarted = (kept_after(hadoop, scheduler, tree, start) for start in (kept, {}))
    for path, queue in tree.by_path.items():
        if queue.parent is None or queue.kind == RESERVATION:
            continue
        for label, held in refreshed[path].items():
            fresh, capacity = restarted[path].get(label, Held()), queue.capacities.get(label, Capacity(""))
            is_used = scheduler.legacy_mode and not capacity.is_absolute
            weight = max(held.weight, held.late_weight)
            if is_used and weight > max(fresh.weight, capacity.fraction) + NEGLIGIBLE:
                yield Remnant(queue, label, weight)
            # No refresh takes the maximum from such a queue, and none of its reservations can use it.
            is_spent = queue.kind == PLAN and not scheduler.legacy_mode and is_starved(kept, path, label)
            if (held.is_sized > fresh.is_sized and not is_spent) or held.is_absolute > fresh.is_absolute:
                yield Remnant(queue, label)


def is_starved(kept: Kept, path: str, label: str = "") -> bool:
    return kept.get(path, {}).get(label, Held()).is_starved


def surviving(kept: Kept, old: Tree, new: Tree) -> Kept:
    """Hadoop builds a queue anew when a leaf becomes a parent, or a parent a leaf."""
    both = old.by_path.keys() & new.by_path.keys()
    rebuilt = {path for path in both if old.by_path[path].is_leaf != new.by_path[path].is_leaf}
    return {path: held for path, held in kept.items() if path not in rebuilt}
