"""Which queue the mappings choose for a user's application, with one function for each generation of Hadoop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..hadoop import java
from ..queues.model import MANAGED, Queue, Tree
from .rule import GROUP, PRIMARY, REJECT, SECONDARY, SET_DEFAULT, SKIP, USER, USER_NAME, Rule

DEFAULT = "default"
# These stand for names that are not known.
SOME_USER, _SOME_GROUP = "(user)", "(primary group)"


class Request(NamedTuple):
    user: str
    groups: Sequence[str]
    # The queue that the user names.
    queue: str
    # Whether mappings also move an application that names a queue.
    overrides: bool

    @property
    def primary_group(self) -> str:
        return self.groups[0] if self.groups else _SOME_GROUP


class Choice(NamedTuple):
    rule: Rule
    # As a name or a path, or empty where the queue is known by its own name alone.
    parent: str = ""
    leaf: str = ""
    rejection: str = ""


def _first_match(rules: Sequence[Rule], request: Request) -> Rule | None:
    return next((rule for rule in rules if rule.is_for(request.user, request.groups)), None)


def _split(target: str) -> tuple[str, str]:
    parent, __, leaf = map(java.trim, target.rpartition("."))
    return parent, leaf


def _by_leaf_name(__: Tree, rules: Sequence[Rule], request: Request) -> Choice | None:
    rule = _first_match(rules, request)
    if rule is None or not (request.queue == DEFAULT or request.overrides):
        return None
    variables = {USER_NAME: request.user, PRIMARY: request.primary_group} if rule.is_for_everyone else {}
    return Choice(rule, "", variables.get(rule.target, rule.target))


def _by_short_parent(tree: Tree, rules: Sequence[Rule], request: Request) -> Choice | None:
    rule = _first_match(rules, request)
    if rule is None:
        return None
    parent, leaf = _split(rule.target)
    if leaf == USER_NAME and (rule.is_for_everyone or rule.kind == GROUP):
        leaf = request.user
    elif leaf == PRIMARY and rule.is_for_everyone:
        leaf = request.primary_group
    elif (declared := tree.find_short(leaf)) and not declared.is_created:
        # Hadoop accepts the path of a declared leaf, and then looks for a queue with that whole name.
        parent, leaf = "", rule.target
    return Choice(rule, parent, leaf) if request.queue in (DEFAULT, leaf) or request.overrides else None


def _by_path(tree: Tree, rules: Sequence[Rule], request: Request) -> Choice | None:
    rule = _first_match(rules, request)
    if rule is None:
        return None
    parent, leaf = _split(rule.target)
    secondary = next((group for group in request.groups[1:] if tree.find(group)), "")
    groups = {PRIMARY: request.primary_group, SECONDARY: secondary}
    if leaf == USER_NAME and (rule.is_for_everyone or rule.kind == GROUP):
        leaf = request.user
        if parent in groups and rule.is_for_everyone:
            above = tree.find(groups[parent])
            if above is None:
                return None
            parent, own = above.path, tree.find(f"{above.path}.{leaf}")
            if above.kind != MANAGED and not (own and own.is_leaf):
                return Choice(rule, rejection=f"{parent} has no leaf named {leaf}")
    elif rule.kind == USER:
        leaf = groups.get(leaf, leaf)
        if not leaf:
            is_fatal = parent and rule.is_for_everyone and (request.queue == DEFAULT or request.overrides)
            return (
                Choice(rule, rejection="no queue is named after one of the user's secondary groups")
                if is_fatal
                else None
            )
    if not parent and len(tree.by_name.get(leaf, ())) > 1:
        return Choice(rule, rejection=f"several queues are named {leaf}")
    named = tree.find(parent or leaf)
    above = named if parent or named is None else named.parent
    if above is None or (above.kind != MANAGED and not tree.find(f"{above.path}.{leaf}")):
        return None
    return Choice(rule, above.path, leaf) if request.queue in (DEFAULT, leaf) or request.overrides else None


def _by_rules(tree: Tree, rules: Sequence[Rule], request: Request) -> Choice | None:
    if request.queue != DEFAULT and not request.overrides:
        return None
    variables = {
        USER_NAME: _without_dots(request.user),
        PRIMARY: _without_dots(request.primary_group),
        "%specified": "" if request.queue == DEFAULT else request.queue,
        "%default": "root.default",
    }
    for rule in (rule for rule in rules if rule.is_for(request.user, request.groups)):
        if rule.action == REJECT:
            return Choice(rule, rejection="the rule's policy is reject")
        if rule.action == SET_DEFAULT:
            variables["%default"] = _filled(tree, rule.target, variables, ())
            continue
        target = _filled(tree, rule.target, variables, request.groups[1:])
        path = _usable_path(tree, target, rule.creates)
        if not path and rule.fallback == SKIP:
            continue
        if not path and rule.fallback != REJECT:
            path = _usable_path(tree, variables["%default"], False)
        return (
            Choice(rule, *_split(path))
            if path
            else Choice(rule, rejection=f"{target or 'its target'} is not a leaf queue")
        )
    return None


def _without_dots(name: str) -> str:
    return name.replace(".", "_dot_")


def _filled(tree: Tree, target: str, variables: dict[str, str], other_groups: Sequence[str]) -> str:
    parts: list[str] = []
    for part in java.split(target, "."):
        if part == SECONDARY:
            candidates = map(_without_dots, other_groups)
            parts.append(next((group for group in candidates if tree.find(".".join([*parts, group]))), ""))
        else:
            parts.append(variables.get(part, part))
    return ".".join(parts)


def _usable_path(tree: Tree, target: str, may_create: bool) -> str:
    """The full path of a leaf that exists or might be created, or nothing."""
    first, *rest = target.split(".")
    start = tree.find(first)
    if start is None or not all(rest):
        return ""
    path = ".".join([start.path, *rest])
    if queue := tree.by_path.get(path):
        return path if queue.is_leaf else ""
    above = path.rpartition(".")[0]
    parent, grandparent = tree.by_path.get(above), tree.by_path.get(above.rpartition(".")[0])
    can_create = _creates(parent) if parent else bool(grandparent and grandparent.creates_children)
    return path if may_create and can_create else ""


def _creates(queue: Queue) -> bool:
    return queue.kind == MANAGED or queue.creates_children


CHOOSERS: dict[str, Callable[[Tree, Sequence[Rule], Request], Choice | None]] = {
    "leaf": _by_leaf_name,
    "short": _by_short_parent,
    "path-or-group": _by_path,
    "rule": _by_rules,
}
