"""Turns a YAML value into the text that Hadoop reads, and refuses one that would not arrive as it was meant."""

from __future__ import annotations

import json
import re

from ...module_utils._findings import error
from ...module_utils._yarn.hadoop.names import QUEUE_SETTINGS, SCHEDULER_SETTINGS, USER_WEIGHT
from .._layers.value import Value

JSON_RULES = "mapping-rule-json"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SETTINGS = {**SCHEDULER_SETTINGS, **QUEUE_SETTINGS, "weight": USER_WEIGHT}


class Fault(Exception):
    def __init__(self, code: str, message: str, value: Value) -> None:
        self.finding = error(code, message, value.place)


def spell(name: str, value: Value) -> str:
    """`name` is the property's, without the scheduler's prefix."""
    if name == JSON_RULES and value.is_map:
        for leaf in value.leaves():
            _word(name, "", leaf)
        return json.dumps(value.plain())
    kind = kind_of(name)
    if not value.is_list:
        return writable(name, _word(name, kind, value), value)
    for item in value.data:
        if item.is_map or item.is_list or item.data is None:
            raise Fault("value-unwritable", f"{name} takes a value or a list of values. Write each as text.", item)
    text = ",".join(_word(name, "text", item) for item in value.data)
    # YAML takes an unquoted [memory=4096,vcores=4] for a list.
    if kind == "capacity" or name.endswith("acl_application_max_priority"):
        text = f"[{text}]"
    # Hadoop skips an empty value. Its way to write "none" is one space.
    return writable(name, text or " ", value)


def writable(name: str, text: str, value: Value) -> str:
    if found := _NOT_IN_XML.search(text):
        message = f"{name!r} holds the character U+{ord(found[0]):04X}, which XML cannot hold. Remove it."
        raise Fault("value-unwritable", message, value)
    return text


def kind_of(name: str) -> str:
    """The type in which Hadoop reads a property, going by the end of its name. Empty for an unknown one."""
    parts = name.split(".")
    endings = (".".join(parts[-count:]) for count in (3, 2, 1))
    return next((_SETTINGS[ending].kind for ending in endings if ending in _SETTINGS), "")


def _word(name: str, kind: str, value: Value) -> str:
    is_boolean = isinstance(value.data, bool)
    text = str(value.data).lower() if is_boolean else str(value.data)
    if is_boolean:
        is_changed = kind not in ("bool", "") and value.typed not in (None, text)
    else:
        is_changed = value.is_altered and (kind in ("text", "") or not _is_same_number(value))
    if is_changed:
        message = f'{name}: YAML turns {value.typed} into {text}. Put it in quotes: "{value.typed}".'
        raise Fault("value-altered", message, value)
    return text


def _is_same_number(value: Value) -> bool:
    """True of 33.30 and 0x10, but not of 010 or 1:30."""
    typed = str(value.typed)
    try:
        return bool(value.data == (int(typed, 16) if "0x" in typed else float(typed)))
    except ValueError:
        return False
