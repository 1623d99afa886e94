"""Works out each queue's share of the whole cluster, once all its siblings are known."""

from __future__ import annotations

from ..hadoop.java import float32
from ..hadoop.resources import MEMORY
from .model import MANAGED, RESERVATION, Capacity, Queue, Tree
from .scheduler import Scheduler

# A queue's guarantee and ceiling in one resource, as fractions of the partition. None depends on its size.
_Amounts = tuple["float | None", "float | None"]


def settle_shares(scheduler: Scheduler, tree: Tree) -> None:
    if not scheduler.legacy_mode:
        for label in tree.root.capacities:
            _share_vectors(scheduler, tree.root, label, dict.fromkeys(scheduler.allocation, (1.0, 1.0)), set())
        _apply_root_maximum(tree)
        return
    for queue in tree.by_path.values():
        weights: dict[str, float] = {}
        for child in queue.children:
            for label, capacity in child.capacities.items():
                if capacity.weight > 0 and label in queue.capacities:
                    weights[label] = float32(weights.get(label, 0.0) + capacity.weight)
        for child in queue.children:
            for label, capacity in child.capacities.items():
                _share_legacy(capacity, queue.capacities.get(label), weights.get(label, 0.0))


def _apply_root_maximum(tree: Tree) -> None:
    """Outside legacy mode, root's maximum scales the ceilings that Hadoop reports, but no queue's guarantee."""
    for queue in tree.by_path.values():
        capacity = queue.capacities[""]
        if queue.parent and capacity.maximum_share:
            capacity.maximum_share *= tree.root.capacities[""].maximum_share or 0.0


def _share_legacy(capacity: Capacity, above: Capacity | None, total_weight: float) -> None:
    share, ceiling = (above.share, above.maximum_share) if above else (0.0, 0.0)
    fraction = capacity.fraction
    if capacity.weight > 0 and total_weight > 1e-6:
        fraction = max(fraction, float32(capacity.weight / total_weight))
    if capacity.is_absolute or share is None:
        capacity.share = None
    else:
        capacity.share = float32(fraction * share) if fraction > 0 else 0.0
    if capacity.is_absolute or capacity.maximum_resources or ceiling is None:
        capacity.maximum_share = None
    else:
        capacity.maximum_share = float32(capacity.maximum * ceiling) if capacity.maximum > 0 else 0.0


def _share_vectors(scheduler: Scheduler, queue: Queue, label: str, own: dict[str, _Amounts], seen: set[str]) -> None:
    """Outside legacy mode each resource is shared apart: absolute amounts, then percentages, then weights."""
    children = [child for child in queue.children if label in child.capacities]
    given: list[dict[str, _Amounts]] = [{} for __ in children]
    for resource, (guarantee, ceiling) in own.items():
        _share_resource(
            queue, [(child, child.capacities[label]) for child in children], resource, guarantee, ceiling, given
        )
    for child, amounts in zip(children, given):
        counted = list(amounts.values()) if scheduler.counts_every_resource else [amounts[MEMORY]]
        capacity = child.capacities[label]
        capacity.share = _largest([guarantee for guarantee, __ in counted])
        capacity.maximum_share = _largest([ceiling for __, ceiling in counted])
        if child.path not in seen:
            seen.add(child.path)
            _share_vectors(scheduler, child, label, amounts, seen)


def _share_resource(
    parent: Queue,
    children: list[tuple[Queue, Capacity]],
    resource: str,
    guarantee: float | None,
    ceiling: float | None,
    given: list[dict[str, _Amounts]],
) -> None:
    entries = [
        (100.0, "%") if child.kind == RESERVATION else capacity.vector.get(resource, (0.0, "none"))
        for child, capacity in children
    ]
    total_weight = sum(amount for amount, unit in entries if unit == "w")
    left = None if any(amount and not unit for amount, unit in entries) else guarantee
    for unit, whole in (("none", 1.0), ("", 1.0), ("%", 100.0), ("w", total_weight)):
        pool = left
        for (__, capacity), (amount, own_unit), amounts in zip(children, entries, given):
            if own_unit != unit:
                continue
            limit = 0.0 if unit == "none" else _ceiling(capacity, resource, ceiling)
            memory = amounts[MEMORY][0] if MEMORY in amounts else 1.0
            share: float | None
            if not amount or memory == 0:
                share = 0.0
            elif pool is None or left is None or limit is None or memory is None:
                share = left = None
            else:
                share = min(pool * amount / whole, limit)
                if share > left + 1e-6:
                    share = 0.0 if parent.kind == MANAGED else left
                left = max(0.0, left - share)
            amounts[resource] = share, limit


def _ceiling(capacity: Capacity, resource: str, above: float | None) -> float | None:
    amount, unit = capacity.maximum_vector.get(resource, (0.0, ""))
    if not amount:
        return above
    return min(above, above * amount / 100) if unit == "%" and above is not None else None


def _largest(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return max(known) if len(known) == len(amounts) else None
