"""Finds layers of a cluster-wide variable that share no host, so that neither outranks the other, and disagree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...module_utils._findings import Finding, Place, error
from .rules import ADD, REMOVE, REPLACE, KeyPath, Rules, dotted, split_key
from .value import Layer, Value

_MERGE, ASSIGN = "merge", "assign"


class Statement(NamedTuple):
    """What a layer says about one key."""

    verb: str
    content: tuple[str, ...] = ()


class _Speaker(NamedTuple):
    hosts: frozenset[str]
    place: Place
    path: KeyPath


def conflicts(variable: str, layers: Sequence[Layer], rules: Rules) -> list[Finding]:
    if sum(layer.hosts is not None for layer in layers) < 2:
        return []
    said: dict[KeyPath, dict[Statement, list[_Speaker]]] = defaultdict(lambda: defaultdict(list))
    for layer in layers:
        if layer.hosts is not None and not layer.value.is_blank:
            for identity, path, statement, place in statements_of(layer.value, rules):
                said[identity][statement].append(_Speaker(layer.hosts, place, path))
    findings = []
    for statements in said.values():
        pair = next(_disagreements(statements), None)
        if pair:
            first, second = pair
            message = (
                f"{dotted(variable, second.path)} differs from the one at {first.place}, and the two share no host, "
                "so neither takes precedence. The whole cluster has one value. Set it in one place."
            )
            findings.append(error("layer-conflict", message, second.place))
    return findings


def statements_of(
    value: Value, rules: Rules, identity: KeyPath = (), path: KeyPath = ()
) -> Iterator[tuple[KeyPath, KeyPath, Statement, Place]]:
    yield identity, path, Statement(_MERGE if value.is_map else ASSIGN), value.place
    if not value.is_map:
        return
    for key, child in value.data.items():
        name, operator = split_key(key)
        child_identity = (*identity, rules.identity(path, name))
        if child.is_map and operator != REPLACE:
            yield from statements_of(child, rules, child_identity, (*path, name))
        elif not child.is_blank:
            verb = operator if operator in (ADD, REMOVE) else ASSIGN
            yield child_identity, (*path, name), Statement(verb, _content(child, rules, path, name)), child.place


def _content(value: Value, rules: Rules, path: KeyPath, name: Any) -> tuple[str, ...]:
    items = rules.items(path, name, value)
    if items is None:
        return (str(value.plain()),)
    return tuple(str(rules.item_identity(path, name, item)) for item in items)


def _disagreements(statements: dict[Statement, list[_Speaker]]) -> Iterator[tuple[_Speaker, _Speaker]]:
    earlier: dict[str, list[Statement]] = defaultdict(list)
    for statement, speakers in statements.items():
        for verb, others in earlier.items():
            # Additions never disagree with each other, nor do removals; skipping them keeps this linear.
            if verb == statement.verb != ASSIGN:
                continue
            for other in others:
                if _disagree(other, statement):
                    yield from ((a, b) for a in statements[other] for b in speakers if a.hosts.isdisjoint(b.hosts))
        earlier[statement.verb].append(statement)


def _disagree(first: Statement, second: Statement) -> bool:
    if {first.verb, second.verb} == {ADD, REMOVE}:
        return not set(first.content).isdisjoint(second.content)
    return True
