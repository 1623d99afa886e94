"""The rules that a running scheduler adds when it moves from one tree of queues to another."""

from __future__ import annotations

from ..hadoop import java
from ..hadoop.names import CREATES_LEAVES, CREATES_QUEUES, LEGACY_MODE, ZERO_SUM
from ..reading.config import Config
from .model import LEAF, MANAGED, PARENT, PLAN, RESERVATION, RUNNING, STOPPED, Queue, Tree
from .scheduler import Scheduler
from .siblings import check_children

_KINDS = {LEAF: "a leaf", PARENT: "a parent", MANAGED: "an auto-creating parent", PLAN: "a reservable queue"}
# The changes of kind that no refresh makes, even to a stopped queue.
_IMPOSSIBLE = {(PARENT, MANAGED), (PLAN, MANAGED), (PLAN, PARENT), (MANAGED, LEAF), (MANAGED, PARENT), (MANAGED, PLAN)}


def check_refresh(config: Config, scheduler: Scheduler, old: Tree, new: Tree) -> None:
    by_path = config.hadoop.full_paths
    for before in old.by_path.values():
        if before.kind == RESERVATION or not (by_path or old.find_short(before.name) is before):
            continue
        after = new.by_path.get(before.path) if by_path else new.find_short(before.name)
        if after is None:
            _check_removal(config, before)
        elif after.path != before.path:
            config.report("refresh-moves-queue", f"{before.path} moves to {after.path}.", after.declaration)
        elif after.kind != before.kind:
            _check_conversion(config, before, after)
    _reload(config, scheduler, old.root, new.root, RUNNING, set())


def check_mode_switch(config: Config, running: Scheduler, scheduler: Scheduler, old: Tree, new: Tree) -> None:
    labels = [label for label in new.root.capacities if label and label in old.root.capacities]
    if running.legacy_mode and not scheduler.legacy_mode and labels:
        cause = f"A refresh out of legacy queue mode fails if the cluster lacks a label, such as {labels[0]}."
        config.report("refresh-impossible", cause, LEGACY_MODE)


def _is_stopped(config: Config, before: Queue, reads_new_state: bool) -> bool:
    """Stopped already, or by this very file, where only the exact word counts."""
    is_stopping = reads_new_state and config.get(before.prefix + "state") == STOPPED
    return before.state == STOPPED or is_stopping


def _check_removal(config: Config, before: Queue) -> None:
    if not config.hadoop.refresh_removes:
        cause = f"{before.path} is removed, but this Hadoop version cannot remove a queue on a refresh."
        fix = "Keep it with the state STOPPED, or restart the ResourceManager."
        config.report("refresh-removes-queue", cause, before.declaration, fix=fix)
    elif not _is_stopped(config, before, config.hadoop.removal_reads_new_state):
        config.report("refresh-removes-queue", f"{before.path} is removed, but it is running.", before.declaration)


def _check_conversion(config: Config, before: Queue, after: Queue) -> None:
    cause = f"{before.path} changes from {_KINDS[before.kind]} to {_KINDS.get(after.kind, 'a leaf')}"
    switches = ("queues", CREATES_LEAVES, CREATES_QUEUES, "reservable")
    keys = [*(after.prefix + name for name in switches), after.declaration]
    if not config.hadoop.refresh_removes or (before.kind, after.kind) in _IMPOSSIBLE:
        config.report("refresh-converts-queue", f"{cause}.", *keys)
    elif before.kind == LEAF and not after.is_leaf:
        is_stopping = config.hadoop.conversion_inherits_state and after.state == STOPPED
        if not is_stopping and not _is_stopped(config, before, config.hadoop.conversion_reads_new_state):
            fix = "Set its state to STOPPED and refresh first."
            config.report("refresh-converts-queue", f"{cause}, but it is running.", *keys, fix=fix)


def _reload(
    config: Config, scheduler: Scheduler, before: Queue, after: Queue, parent_state: str, seen: set[str]
) -> None:
    """Follows Hadoop as it updates, in place, the queues that both trees have."""
    seen.add(after.path)
    state = _next_state(config, before, after, parent_state)
    if before.kind == LEAF:
        _check_allocation(config, before, after)
    if before.kind == MANAGED:
        if before.children:
            cause = (
                f"Every refresh fails, because {before.path} runs with declared children and auto-create-child-queue."
            )
            config.report("refresh-impossible", cause, after.prefix + "queues", after.declaration)
        return
    earlier = {child.path: child for child in before.children}
    for child in after.children:
        twin = earlier.get(child.path)
        # A queue that a namesake hides escapes the checks by name, but not these.
        if twin and twin.kind != child.kind and not _can_reload_as(config, twin, child):
            _check_conversion(config, twin, child)
        elif twin and twin.is_leaf == child.is_leaf and child.path not in seen:
            _reload(config, scheduler, twin, child, state, seen)
    if config.hadoop.refresh_rechecks_siblings and before.kind == PARENT and after.children_fit:
        # The running parent keeps its children in a hash map, and remembers its old labels.
        children = {child.path: child for child in after.children}
        paths = [*earlier, *(path for path in java.hash_order(children) if path not in earlier)]
        ordered = [children[path] for path in java.hash_order(paths) if path in children]
        check_children(config, scheduler, after, ordered, before.capacities)
        if after.allows_zero_sum and not before.allows_zero_sum:
            code = "refresh-impossible" if after.needs_zero_sum else "refresh-needs-restart"
            config.report(code, f"A running {after.path} does not read {ZERO_SUM} again.", after.prefix + ZERO_SUM)


def _can_reload_as(config: Config, before: Queue, after: Queue) -> bool:
    if before.is_leaf != after.is_leaf:
        return config.hadoop.refresh_removes
    return before.kind not in (PLAN, MANAGED)


def _next_state(config: Config, before: Queue, after: Queue, parent_state: str) -> str:
    if not config.hadoop.inherits_state or before.state == RUNNING:
        return after.state
    key = after.prefix + "state"
    if after.declared_state == RUNNING:
        if parent_state == STOPPED and after.parent and after.parent.state == RUNNING:
            config.report("refresh-parent-stopped", f"{after.path} is started, but its parent stays stopped.", key)
        return RUNNING
    if after.state == RUNNING and parent_state == RUNNING and after.kind != RESERVATION:
        cause = f"{after.path} is stopped, and has no state in this file, so it stays stopped."
        config.report("refresh-stays-stopped", cause, after.declaration)
    return STOPPED


def _check_allocation(config: Config, before: Queue, after: Queue) -> None:
    for name, amount in before.allocation.items():
        if after.allocation.get(name, amount) < amount:
            cause = f"The maximum allocation of {after.path} falls from {amount} to {after.allocation[name]} {name}."
            key = after.prefix + "maximum-allocation"
            config.report(
                "refresh-lowers-allocation", cause, key, f"{key}-{name.rpartition('-')[2]}", after.declaration
            )
