"""Checks that the capacities of a queue's children fit together, and fit their parent's."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from ..._wording import some
from ..hadoop.java import float32
from ..hadoop.resources import describe, exceeds
from ..reading.config import Config
from .model import MANAGED, Capacity, Queue, for_label, percent
from .scheduler import Scheduler

_TOLERANCE = float32(0.0005)
_PERCENT, _WEIGHT, _ABSOLUTE = "percentages", "weights", "absolute resources"
_SHOWN = 8
_FIGURES = 40

# The children that have each of the parent's labels, in order.
_Members = dict[str, list[tuple[Queue, Capacity]]]


def check_children(
    config: Config, scheduler: Scheduler, parent: Queue, children: list[Queue], stale_labels: Iterable[str] = ()
) -> None:
    """`stale_labels` are those that a running parent remembers from an earlier file."""
    if not scheduler.legacy_mode:
        _check_resource_names(config, scheduler, parent)
        return
    labels = [*parent.capacities, *stale_labels] if config.hadoop.checks_label_sums else [""]
    members: _Members = {label: [] for label in labels}
    for child in children:
        for label, capacity in child.capacities.items():
            if label in members:
                members[label].append((child, capacity))
    # A capacity that could not be read has its own finding, and would only add a misleading one here.
    if config.refused_keys and any(
        capacity.key in config.refused_keys for queue in (parent, *children) for capacity in queue.capacities.values()
    ):
        return
    check = _check_with_weights if config.hadoop.weights_and_vectors else _check_without_weights
    check(config, scheduler, parent, children, members)


def _check_without_weights(
    config: Config, scheduler: Scheduler, parent: Queue, children: list[Queue], members: _Members
) -> None:
    is_absolute = parent.capacities[""].is_absolute
    odd = [child for child in children if child.capacities[""].is_absolute != is_absolute]
    if parent.parent and odd:
        _report_parent_mode(config, parent, odd[0])
        return
    has_absolute_child = any(child.capacities[""].is_absolute for child in children)
    for label, group in members.items():
        own, total = parent.capacities[label].fraction, _total(group)
        if own > 0 and not has_absolute_child and abs(float32(1 - total)) > _TOLERANCE:
            _report_sum(config, parent, label, group)
        elif own == 0 and total > 0:
            _report_zero_parent(config, parent, label)
    _check_resources(config, scheduler, parent, members)


def _check_with_weights(
    config: Config, scheduler: Scheduler, parent: Queue, children: list[Queue], members: _Members
) -> None:
    modes, own_modes = _modes(config, children, members), _modes(config, [parent], members)
    for found, whose in ((modes, f"The children of {parent.path} mix"), (own_modes, f"{parent.path} mixes")):
        if len(found) > 1 and (found is modes or parent.parent):
            examples = " and ".join(f"{mode} ({queue.path})" for mode, (queue, __) in found.items())
            config.report("capacity-modes-mixed", f"{whose} {examples}.", *reversed([k for __, k in found.values()]))
            return
    mode, own_mode = (next((m for m in (_WEIGHT, _ABSOLUTE) if m in found), _PERCENT) for found in (modes, own_modes))
    if not children:
        if own_mode == _ABSOLUTE and parent.parent:
            cause = f"{parent.path} has absolute resources and no children, so Hadoop can start but cannot refresh."
            fix = "Give it a child with absolute resources, or restart the ResourceManager."
            config.report("refresh-impossible", cause, parent.prefix + "capacity", fix=fix)
        return
    if _ABSOLUTE in (mode, own_mode):
        if mode != own_mode and parent.parent:
            _report_parent_mode(config, parent, children[0])
            return
        _check_resources(config, scheduler, parent, members)
    if mode != _PERCENT:
        return
    for label, group in members.items():
        own, total = parent.capacities[label].fraction if label in parent.capacities else 0.0, _total(group)
        is_short = abs(float32(1 - total)) > _TOLERANCE
        if is_short and abs(total) > _TOLERANCE:
            _report_sum(config, parent, label, group)
        elif own_mode == _PERCENT and (abs(own) > _TOLERANCE if is_short else own == 0):
            if parent.allows_zero_sum:
                parent.needs_zero_sum = True
            elif is_short:
                _report_sum(config, parent, label, group)
            else:
                _report_zero_parent(config, parent, label)


def _modes(config: Config, queues: list[Queue], members: _Members) -> dict[str, tuple[Queue, str]]:
    """Each form in use, with a queue and a property that use it."""
    found: dict[str, tuple[Queue, str]] = {}
    for queue in queues:
        for label, capacity in queue.capacities.items():
            if label not in members:
                continue
            if capacity.fraction > 0 and _PERCENT not in found:
                found[_PERCENT] = queue, capacity.key
            if capacity.weight >= 0 and _WEIGHT not in found:
                found[_WEIGHT] = queue, capacity.key
            if capacity.is_absolute if config.hadoop.mixing_goes_by_brackets else capacity.resources:
                found.setdefault(_ABSOLUTE, (queue, capacity.key))
                # Hadoop forgets the percentages before an absolute value, so the order of siblings matters.
                found.pop(_PERCENT, None)
    return found


def _total(group: list[tuple[Queue, Capacity]]) -> float:
    total = 0.0
    for __, capacity in group:
        total = float32(total + capacity.fraction)
    return total


def _check_resources(config: Config, scheduler: Scheduler, parent: Queue, members: _Members) -> None:
    for label, own in parent.capacities.items():
        if not own.resources:
            continue
        total: Counter[str] = Counter()
        for __, capacity in members[label]:
            total.update(capacity.resources)
        if exceeds(total, own.resources, scheduler.counts_every_resource):
            cause = (
                f"The children of {parent.path}{for_label(label)} are guaranteed {describe(total)}, "
                f"but it has only {describe(own.resources)}."
            )
            config.report("children-over-parent", cause, own.key)


def _check_resource_names(config: Config, scheduler: Scheduler, parent: Queue) -> None:
    for capacity in parent.capacities.values():
        unknown = [name for name in capacity.vector if name not in scheduler.allocation]
        if unknown and parent.kind != MANAGED:
            fix = "Remove it, or declare it in yarn.resource-types."
            config.reject("bad-resources", capacity.key, f"but the cluster has no resource named {unknown[0]}", fix)


def _report_parent_mode(config: Config, parent: Queue, child: Queue) -> None:
    cause = f"Only one of {parent.path} and its child {child.name} has absolute resources."
    config.report("capacity-modes-mixed", cause, child.prefix + "capacity", parent.prefix + "capacity")


def _report_sum(config: Config, parent: Queue, label: str, group: list[tuple[Queue, Capacity]]) -> None:
    parts = [
        f"{child.name} {percent(capacity.fraction) if capacity.fraction or config.peek(capacity.key) else 'unset'}"
        for child, capacity in group
    ]
    cause = (
        f"The children of {parent.path}{for_label(label)} add up to {percent(_total(group))}, not 100 "
        f"({some(parts, _SHOWN) or 'none has a capacity for it'})."
    )
    written = {child: capacity for child, capacity in group if capacity.key in config.properties}
    suspects = _suspects(config, parent, written)
    own = [parent.capacities[label].key] if label in parent.capacities else []
    keys = (*(written[child].key for child in (*suspects, *written)), *own, parent.prefix + "queues")
    config.report("capacity-sum", cause, *keys, fix=_scaled(written, suspects))


def _suspects(config: Config, parent: Queue, children: dict[Queue, Capacity]) -> list[Queue]:
    """Any child can be what spoils a sum. Empty where nothing tells them apart."""
    # In an inventory, the list of children is placed in the highest layer that has any of them.
    listed = config.properties.get(parent.prefix + "queues")
    top = listed.place.file if listed else None
    suspects = [child for child, capacity in children.items() if config.is_changed(capacity.key)] or [*children]
    suspects = [child for child in suspects if config.properties[children[child].key].place.file == top] or suspects
    if len(suspects) < len(children):
        return suspects
    # Without a queue that has been added, the others still add up.
    excess = sum(capacity.fraction for capacity in children.values()) - 1
    return [child for child, capacity in children.items() if abs(capacity.fraction - excess) <= _TOLERANCE][-1:]


def _scaled(children: dict[Queue, Capacity], suspects: list[Queue]) -> str:
    """The figures that make 100 and keep the ratios. The suspects keep theirs, where that leaves the others room."""
    if not all(math.isfinite(capacity.fraction) for capacity in children.values()):
        return ""
    for fixed in (suspects, []):
        room = 10_000 - sum(round(children[child].fraction * 10_000) for child in fixed)
        others = {child: each.fraction for child, each in children.items() if child not in fixed and each.fraction}
        total = sum(others.values())
        if room > 0 and total > 0:
            # In hundredths. The largest takes what rounding leaves over.
            parts = {child: round(fraction / total * room) for child, fraction in others.items()}
            parts[max(parts, key=parts.__getitem__)] += room - sum(parts.values())
            figures = some((f"{child.name} {part / 100:g}" for child, part in parts.items()), _FIGURES)
            held = some(f"{child.name} at {percent(children[child].fraction)}" for child in fixed)
            return f"To keep {held or 'their ratios'}, write {figures}."
    return ""


def _report_zero_parent(config: Config, parent: Queue, label: str) -> None:
    cause = f"{parent.path}{for_label(label)} has a capacity of 0, but its children have more."
    own = [parent.capacities[label].key] if label in parent.capacities else []
    config.report("capacity-under-zero", cause, *own, parent.prefix + "queues", parent.declaration)
