"""Merges layers, lowest first. The rules are in docs/layers.md."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from ...module_utils._findings import Finding, Place, error, warning
from .records import MergeBy, RecordName, Records, name_of, shown
from .rules import ADD, REMOVE, REPLACE, SET, KeyPath, Rules, dotted, split_key
from .value import KEPT, Layer, Unknown, Value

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


def merge_any(
    variable: str, layers: Iterable[Value], rules: Rules, merge_by: MergeBy, findings: list[Finding]
) -> Value | None:
    """As `merge`, for a variable of any shape. A removal of what is not there gets a warning. None without a layer."""
    merger = _Merger(variable, rules, findings, merge_by)
    merged = None
    for layer in layers:
        if layer.is_blank:
            findings.append(_blank(variable, layer))
        elif layer.data is None and merged and (merged.is_map or merged.is_list):
            merged = Value(
                [] if merged.is_list or isinstance(merged.data, Records) else {}, layer.place, overrode=merged
            )
        else:
            merged = merger.assign(merged, layer, SET, ())
    return merged


def result_of(merged: Value, in_list: bool = False) -> Any:
    """What `merge_any` has given, as plain data. A null in a list deletes nothing, unless the list was merged."""
    data = merged.data
    if merged.is_settled or not isinstance(data, (dict, list)):
        return data
    if isinstance(data, list):
        return [result_of(item, True) for item in data if not isinstance(item.data, Unknown)]
    result = {
        key: result_of(value, in_list)
        for key, value in data.items()
        if (value.data is not None or in_list or value.typed == KEPT) and not isinstance(value.data, Unknown)
    }
    return list(result.values()) if isinstance(data, Records) else result


def unknown_in(value: Value) -> list[Finding]:
    if isinstance(value.data, Unknown):
        if value.data.needs_play:
            return [warning("layer-needs-play", value.data.message, value.place)]
        return [error("layer-template", value.data.message, value.place)]
    if value.is_settled or not (value.is_map or value.is_list):
        return []
    return [found for child in (value.data.values() if value.is_map else value.data) for found in unknown_in(child)]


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
    def __init__(self, variable: str, rules: Rules, findings: list[Finding], merge_by: MergeBy | None = None) -> None:
        """`merge_by` is None for the collection's own variables, where a site may remove what a profile would add."""
        self._variable = variable
        self._rules = rules
        self._findings = findings
        self._merge_by = merge_by

    def maps(self, lower: Value, higher: Value, path: KeyPath) -> Value:
        if lower.is_settled and higher.is_settled and (overlaid := _overlaid(lower.data, higher.data)) is not None:
            return Value(overlaid, higher.place, is_settled=True)
        identity = self._rules.identity
        merged = dict(lower.opened().data)
        spellings = {identity(path, name): name for name in merged}
        # Within one layer, `Key` comes before `Key+` and `Key-`, whichever is written first.
        edits = []
        assigned: dict[Any, Value] = {}
        for key, value in higher.opened().data.items():
            name, operator = split_key(key)
            name = spellings.setdefault(identity(path, name), name)
            if value.is_blank:
                self._findings.append(_blank(self._label((*path, key)), value))
            elif operator in (ADD, REMOVE):
                merged.setdefault(name, Value(None, value.place))
                edits.append((name, operator, value))
            elif name in assigned:
                cause = f"is set twice in one map, here and at {assigned[name].place}. Keep one."
                self._fail("layer-duplicate-key", (*path, key), cause, value)
            else:
                assigned[name] = value
                merged[name] = self.assign(merged.get(name), value, operator, (*path, name))
        for name, operator, value in edits:
            merged[name] = self._edit(merged[name], value.opened(), operator, path, name)
        return Value(merged, higher.place, overrode=lower.overrode)

    def assign(self, old: Value | None, new: Value, operator: str, path: KeyPath) -> Value:
        if new.data is None and new.typed != KEPT and (old is None or (old.data is None and old.typed != KEPT)):
            self._removes_nothing(path, "is null, which deletes a key that no lower layer has", new)
        if old is None or old.data is None or new.data is None or operator == REPLACE:
            # A layer that is itself the result of a merge brings its history along.
            return self._alone(new, path).over(old or new.overrode)
        was_map, is_map = isinstance(old.data, dict), isinstance(new.data, dict)
        if not (was_map or is_map):
            new = self._alone(new, path) if self._merge_by else new
            if isinstance(new.data, Records):
                # What failed may have had records to merge into.
                self._are_known(old)
            return new.over(old)
        if isinstance(old.data, Records):
            if not is_map:
                return self._records(old, new, SET, path, old.data.field) if new.is_list else new.over(old)
        elif was_map and is_map:
            return self.maps(old, new, path)
        if self._are_known(old, new):
            way_out = f", or write `{path[-1]}!:` to replace it whole" if path else ""
            cause = f"is {_kind(new)} here but {_kind(old)} at {old.place}. Give both the same shape{way_out}."
            self._fail("layer-shape-clash", path, cause, new)
        return old

    def _alone(self, new: Value, path: KeyPath) -> Value:
        """A value that inherits nothing."""
        if new.is_settled:
            return new
        if new.is_map:
            return self.maps(_EMPTY, new, path)
        field = self._field(new, path)
        return self._records(None, new, SET, path, field) if field else new

    def _field(self, value: Value, path: KeyPath) -> str | None:
        """The key by which the records of this list are merged, if they are."""
        return self._merge_by.field_of(value, (self._variable, *path)) if self._merge_by and value.is_list else None

    def _records(self, old: Value | None, new: Value, operator: str, path: KeyPath, field: str) -> Value:
        records = Records(field, old.data if old else {})
        listed: dict[RecordName, Value] = {}
        for item in new.opened().data:
            found = name_of(item.opened(), field, may_be_bare=operator == REMOVE)
            if not found:
                if self._are_known(item.opened().data.get(field, _EMPTY) if item.is_map else item):
                    cause = f"is merged by {field}, but this item has no single value for that key. Give it one"
                    self._fail("layer-record-unnamed", path, f"{cause}, or name only other lists in merge_by.", item)
                continue
            name, sign, record = found
            before = records.get(name)
            if name in listed:
                cause = f"has two items whose {field} is {name}, here and at {listed[name].place}. Join the two."
                self._fail("layer-duplicate-key", path, cause, item)
            elif REMOVE not in (operator, sign):
                if before and before.data is None:
                    # One that comes back after its removal is the newest of the list.
                    del records[name]
                records[name] = self.assign(before, record, sign, (*path, name))
            elif before and before.data is not None:
                records[name] = Value(None, item.place, overrode=before)
            else:
                self._removes_nothing(path, f"has no item whose {field} is {name}, so none is removed", item)
            listed[name] = item
        return Value(records, new.place, overrode=old.overrode if old else None)

    def _edit(self, old: Value, edit: Value, operator: str, path: KeyPath, name: Any) -> Value:
        here, old = (*path, name), old.opened()
        if not self._are_known(old, edit):
            return old
        if isinstance(old.data, Records) and edit.is_list:
            return self._records(old, edit, operator, here, old.data.field)
        if old.data in (None, []) and (field := self._field(edit, here)):
            records = self._records(None, edit, operator, here, field)
            return old if operator == REMOVE else records
        inherited = [] if old.data is None else self._rules.items(path, name, old)
        items = self._rules.items(path, name, edit)
        if items is None:
            cause = f"takes a list, not {_kind(edit)}. Write `{name}{operator}: [item]`. {_escape(name, operator)}"
            self._fail("layer-not-a-list", (*path, f"{name}{operator}"), cause, edit)
            return old
        if inherited is None:
            cause = f"changes a list, but {name} is {_kind(old)} at {old.place}. Write `{name}:` to replace it."
            self._fail("layer-not-a-list", (*path, f"{name}{operator}"), cause, edit)
            return old

        def identity(item: Value) -> Hashable:
            return _hashable(self._rules.item_identity(path, name, item))

        if (own := self._rules.edited(path, name, inherited, operator, items)) is not None:
            result = own
        elif operator == REMOVE:
            present = set(map(identity, inherited))
            for item in items:
                if self._are_known(item) and identity(item) not in present:
                    self._removes_nothing(here, f"does not have {shown(item)}, so that is not removed", item)
            if old.data is None:
                return old
            unwanted = set(map(identity, items))
            result = [item for item in inherited if identity(item) not in unwanted]
        else:
            result = list(inherited)
            present = set(map(identity, result))
            for item in items:
                if (added := identity(item)) not in present:
                    present.add(added)
                    result.append(item)
        return Value(result, edit.place, overrode=old if old.data is not None or old.overrode else None)

    def _are_known(self, *values: Value) -> bool:
        """Reports those that are not, because the merge cannot go on without them."""
        found = [each for value in values if isinstance(value.data, Unknown) for each in unknown_in(value)]
        self._findings += found
        return not found

    def _removes_nothing(self, path: KeyPath, cause: str, value: Value) -> None:
        if self._merge_by is not None and path:
            message = f"{self._label(path)} {cause}. Correct the name, or leave it out."
            self._findings.append(warning("layer-removes-nothing", message, value.place))

    def _label(self, path: KeyPath) -> str:
        return dotted(self._variable, path) or "A layer"

    def _fail(self, code: str, path: KeyPath, cause: str, value: Value) -> None:
        self._findings.append(error(code, f"{self._label(path)} {cause}", value.place))


def _overlaid(lower: dict[Any, Any], higher: dict[Any, Any]) -> dict[Any, Any] | None:
    """A shortcut for two settled maps, which have no operator and delete nothing. None where shapes differ."""
    merged = {**lower, **higher}
    for key, new in higher.items():
        old = lower.get(key)
        if isinstance(old, dict) or (isinstance(new, dict) and old is not None):
            merged[key] = _overlaid(old, new) if type(old) is type(new) else None
            if merged[key] is None:
                return None
    return merged


def _hashable(data: Any) -> Hashable:
    if isinstance(data, dict):
        return frozenset((key, _hashable(child)) for key, child in data.items())
    if isinstance(data, (list, tuple)):
        return tuple(map(_hashable, data))
    return data if isinstance(data, Hashable) else repr(data)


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
    if value.is_list or isinstance(value.data, Records):
        return "a list"
    return "a map" if value.is_map else "a single value"
