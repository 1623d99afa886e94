"""Merges layers, lowest first. The rules are in docs/layers.md."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._findings import Finding, Place, error
from .rules import ADD, REMOVE, REPLACE, KeyPath, Rules, dotted, split_key
from .value import Layer, Value

_EMPTY = Value({}, Place("(nowhere)"))


def merge(variable: str, layers: Iterable[Value], rules: Rules, findings: list[Finding]) -> Value:
    """The merged map. A faulty key is reported and left as it was, so that one pass finds every fault."""
    merger = _Merger(variable, rules, findings)
    merged = _EMPTY
    for layer in map(rules.prepared, layers):
        if not is_map_or_null(variable or "A layer", layer, findings):
            continue
        merged = Value({}, layer.place, overrode=merged) if layer.data is None else merger.maps(merged, layer, ())
    return merged


def is_map_or_null(label: str, value: Value, findings: list[Finding]) -> bool:
    """Reports what cannot stand where a map of settings belongs."""
    if value.is_blank:
        findings.append(_blank(label, value))
        return False
    if value.is_map or value.data is None:
        return True
    message = f"{label} is {_kind(value)}. Write it as a map of `name: value` lines."
    findings.append(error("layer-not-a-map", message, value.place))
    return False


def is_key_of_map(label: str, key: str, value: Value, findings: list[Finding]) -> bool:
    """Reports + or - after a key whose value must be a map."""
    name, operator = split_key(key)
    if operator not in (ADD, REMOVE):
        return True
    message = (
        f"{label}.{key} ends in {operator}, which changes a list, but {name} is a map. "
        f"Remove the {operator}. To delete the entry, set it to null. {_escape(name, operator)}"
    )
    findings.append(error("layer-not-a-list", message, value.place))
    return False


def descend(label: str, layers: Sequence[Layer], name: str, findings: list[Finding]) -> list[Layer]:
    """What each layer has under one key, in any letter case, left unmerged so that its operators still apply."""
    found: list[Layer] = []
    for layer in layers:
        if not is_map_or_null(label, layer.value, findings):
            continue
        if layer.value.data is None:
            found = []
            continue
        for key, value in layer.value.data.items():
            key_name, operator = split_key(key)
            if key_name.lower() == name.lower() and is_key_of_map(label, key, value, findings):
                found = [*([] if operator == REPLACE else found), Layer(value, layer.hosts)]
    return found


class _Merger:
    def __init__(self, variable: str, rules: Rules, findings: list[Finding]) -> None:
        self._variable = variable
        self._rules = rules
        self._findings = findings

    def maps(self, lower: Value, higher: Value, path: KeyPath) -> Value:
        merged = dict(lower.data)
        spellings = {self._rules.identity(path, name): name for name in merged}
        # Within one layer, `Key` comes before `Key+` and `Key-`, whichever is written first.
        edits = []
        assigned: dict[Any, Value] = {}
        for key, value in higher.data.items():
            name, operator = split_key(key)
            name = spellings.setdefault(self._rules.identity(path, name), name)
            if value.is_blank:
                self._findings.append(_blank(self._label(path, key), value))
            elif operator in (ADD, REMOVE):
                merged.setdefault(name, Value(None, value.place))
                edits.append((name, operator, value))
            elif name in assigned:
                cause = f"is set twice in one map, here and at {assigned[name].place}. Keep one."
                self._fail("layer-duplicate-key", path, key, cause, value)
            else:
                assigned[name] = value
                merged[name] = self._assign(merged.get(name), value, operator, path, name)
        for name, operator, value in edits:
            merged[name] = self._edit(merged[name], value, operator, path, name)
        return Value(merged, higher.place, overrode=lower.overrode)

    def _assign(self, old: Value | None, new: Value, operator: str, path: KeyPath, name: Any) -> Value:
        if old is None or old.data is None or new.data is None or operator == REPLACE:
            # A layer that is itself the result of a merge brings its history along.
            return replace(self.maps(_EMPTY, new, (*path, name)) if new.is_map else new, overrode=old or new.overrode)
        if old.is_map and new.is_map:
            return self.maps(old, new, (*path, name))
        if old.is_map or new.is_map:
            cause = (
                f"is {_kind(new)} here but {_kind(old)} at {old.place}. "
                f"Give both the same shape, or write `{name}!:` to replace it whole."
            )
            self._fail("layer-shape-clash", path, name, cause, new)
            return old
        return replace(new, overrode=old)

    def _edit(self, old: Value, edit: Value, operator: str, path: KeyPath, name: Any) -> Value:
        inherited = [] if old.data is None else self._rules.items(path, name, old)
        items = self._rules.items(path, name, edit)
        if items is None:
            cause = f"takes a list, not {_kind(edit)}. Write `{name}{operator}: [item]`. {_escape(name, operator)}"
            self._fail("layer-not-a-list", path, f"{name}{operator}", cause, edit)
            return old
        if inherited is None:
            cause = f"changes a list, but {name} is {_kind(old)} at {old.place}. Write `{name}:` to replace it."
            self._fail("layer-not-a-list", path, f"{name}{operator}", cause, edit)
            return old

        def identity(item: Value) -> Any:
            return self._rules.item_identity(path, name, item)

        if (own := self._rules.edited(path, name, inherited, operator, items)) is not None:
            result = own
        elif operator == REMOVE:
            if old.data is None:
                return old
            unwanted = [identity(item) for item in items]
            result = [item for item in inherited if identity(item) not in unwanted]
        else:
            result = list(inherited)
            present = [identity(item) for item in result]
            for item in items:
                if identity(item) not in present:
                    present.append(identity(item))
                    result.append(item)
        return Value(result, edit.place, overrode=old if old.data is not None or old.overrode else None)

    def _label(self, path: KeyPath, key: Any) -> str:
        return dotted(self._variable, (*path, key))

    def _fail(self, code: str, path: KeyPath, key: Any, cause: str, value: Value) -> None:
        self._findings.append(error(code, f"{self._label(path, key)} {cause}", value.place))


def _blank(label: str, value: Value) -> Finding:
    message = (
        f"{label} is left blank; perhaps the lines under it are commented out. "
        "Remove it, give it a value ({} for an empty map), or write null to delete what it inherits."
    )
    return error("layer-blank-key", message, value.place)


def _escape(name: Any, operator: str) -> str:
    return f"If the {operator} is part of the name, write `{name}{operator}{REPLACE}:`."


def _kind(value: Value) -> str:
    if value.data is None:
        return "null"
    return "a map" if value.is_map else "a list" if value.is_list else "a single value"
