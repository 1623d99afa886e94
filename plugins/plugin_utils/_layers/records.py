"""Lists of records that are merged by a key which the caller names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .rules import ADD, REMOVE, REPLACE, SET, KeyPath
from .value import Unknown, Value

_SIGNS = (SET, REMOVE, REPLACE, ADD)
_HIDDEN = "(hidden)"
_USAGE = "merge_by takes the key that names each record, such as 'name', or a key for each list: {'users': 'name'}."


class BadMergeBy(ValueError):
    """Its text says how to write the argument."""


class RecordName(str):
    """Names are compared as text, because Jinja gives 80 on one release of Ansible where it gives "80" on another."""

    __slots__ = ()


class _SecretName(RecordName):
    __slots__ = ()

    def __str__(self) -> str:
        return _HIDDEN


class Records(dict[RecordName, Value]):
    """A merged list, held as a map until the result is made."""

    def __init__(self, field: str, records: Mapping[RecordName, Value]) -> None:
        super().__init__(records)
        self.field = field


class MergeBy:
    """Which lists are merged, and by which key. It is false where none is."""

    def __init__(self, given: object = None) -> None:
        """One key for every list whose records have it, or a map from the end of a list's path to its key."""
        self._everywhere = given if isinstance(given, str) else None
        named: dict[Any, Any] = (
            dict(given.items()) if isinstance(given, Mapping) else {} if given is None else {"": given}
        )
        if not all(isinstance(path, str) and isinstance(field, str) and field for path, field in named.items()):
            raise BadMergeBy(_USAGE)
        # The longest path comes first, because it says the most.
        self._named = {f".{path}": named[path] for path in sorted(named, key=len, reverse=True)}

    def __bool__(self) -> bool:
        return bool(self._named)

    def field_of(self, items: Value, path: KeyPath) -> str | None:
        if field := self._everywhere:
            keys = [field + sign for sign in _SIGNS]
            return (
                field if any(item.is_map and key in item.data for item in items.opened().data for key in keys) else None
            )
        whole = "".join(f".{key}" for key in path if not isinstance(key, RecordName))
        return next((field for end, field in self._named.items() if whole.endswith(end)), None)


def name_of(item: Value, field: str, may_be_bare: bool) -> tuple[RecordName, str, Value] | None:
    """A record's name, the operator after its key, and the record without that. None where it has no one name."""
    name, sign = item, SET
    if item.is_map:
        signs = [sign for sign in _SIGNS if field + sign in item.data]
        if len(signs) != 1:
            return None
        sign = signs[0]
        name = item.data[field + sign]
        if sign:
            item = Value({field if key == field + sign else key: each for key, each in item.data.items()}, item.place)
    elif not may_be_bare:
        return None
    if name.data is None or isinstance(name.data, (dict, list, Unknown)):
        return None
    return (_SecretName if name.secret else RecordName)(name.data), sign, item


def shown(item: Value) -> str:
    """An item of a list, for a message."""
    return "this item" if item.secret or item.is_map or item.is_list else str(item.data)
