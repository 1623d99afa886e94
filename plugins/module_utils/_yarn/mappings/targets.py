"""Checks a mapping's target, with one function for each generation of Hadoop. Each returns the problem, or None."""

from __future__ import annotations

from collections.abc import Callable

from ..hadoop import java
from ..queues.model import MANAGED, PARENT, Queue, Tree
from .rule import PRIMARY, SECONDARY, USER_NAME

_VARIABLES = frozenset((USER_NAME, PRIMARY, SECONDARY, "%application", "%specified", "%default"))


def _leaf_name(tree: Tree, target: str) -> str | None:
    if target in (USER_NAME, PRIMARY):
        return None
    queue = tree.find_short(target)
    return (
        _must_be_leaf(queue)
        if queue
        else "no leaf queue has that short name, and this Hadoop version does not accept a path"
    )


def _short_parent(tree: Tree, target: str) -> str | None:
    parent, dot, leaf = map(java.trim, target.rpartition("."))
    if USER_NAME not in target and PRIMARY not in target:
        if queue := tree.find_short(target) or tree.find_short(leaf):
            return _must_be_leaf(queue)
        if not dot:
            return _missing(tree, target)
    return _must_be_managed(tree.find_short(parent), parent) if dot else None


def _full_path(tree: Tree, target: str, free_parents: tuple[str, ...] = ()) -> str | None:
    parent, dot, leaf = map(java.trim, target.rpartition("."))
    if not any(variable in leaf for variable in (USER_NAME, PRIMARY, SECONDARY)):
        if queue := tree.find(parent + dot + leaf):
            return _must_be_leaf(queue)
        if not dot:
            return _missing(tree, target)
    return _must_be_managed(tree.find(parent), parent) if dot and parent not in free_parents else None


def _rule_path(tree: Tree, target: str) -> str | None:
    parent, dot, leaf = map(java.trim, target.rpartition("."))
    parts = java.split(parent + dot + leaf, ".")
    fixed = next((index for index, part in enumerate(parts) if part in _VARIABLES), len(parts))
    if not parts or not all(parts[:fixed]):
        return "a part of that path is empty"
    if fixed == 0:
        return None
    start = tree.find(parts[0])
    if start is None:
        return _missing(tree, parts[0])
    path = ".".join([start.path, *parts[1:fixed]])
    queue, above = tree.by_path.get(path), path.rpartition(".")[0]
    if queue and fixed == len(parts):
        return _must_be_leaf(queue)
    if queue:
        return f"{path} is a leaf, and can have no queue under it" if queue.is_leaf else None
    if creator := tree.by_path.get(above):
        if creator.kind == MANAGED or (creator.kind == PARENT and creator.creates_children):
            return None
        return f"{path} does not exist, and {above} does not create queues"
    creator = tree.by_path.get(above.rpartition(".")[0])
    return None if fixed == len(parts) and creator and creator.creates_children else f"{above} does not exist"


def _must_be_leaf(queue: Queue) -> str | None:
    return None if queue.is_leaf else f"{queue.path} is not a leaf"


def _must_be_managed(queue: Queue | None, name: str) -> str | None:
    if queue is None:
        return f"{name or 'its parent'} does not name exactly one queue in this Hadoop version"
    return None if queue.kind == MANAGED else f"{queue.path} does not have auto-create-child-queue.enabled"


def _missing(tree: Tree, name: str) -> str:
    namesakes = tree.by_name.get(name)
    return f"{name} could be {namesakes[0].path} or {namesakes[-1].path}" if namesakes else f"there is no queue {name}"


TARGET_CHECKS: dict[str, Callable[[Tree, str], str | None]] = {
    "leaf": _leaf_name,
    "short": _short_parent,
    "path": _full_path,
    "path-or-group": lambda tree, target: _full_path(tree, target, (PRIMARY, SECONDARY)),
    "rule": _rule_path,
}
