"""Turns YAML values into the text that Slurm reads, and refuses those that would not arrive as they were meant."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ....module_utils._findings import Finding, Place, error
from ....module_utils._secrets import is_named_like_password
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.config import Line, Setting
from ....module_utils._slurm.conf.site import RECORD_SECTIONS
from ....module_utils._slurm.hostlist import HostlistError, expand
from ..._inventory.options import as_written
from ..._layers.merge import is_map_or_null
from ..._layers.value import Value
from .variables import settings_of

_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")
_HOMES = {"NodeName": "slurm_nodes", "PartitionName": "slurm_partitions"}
_RECORDS = [key for key in RECORD_SECTIONS if key not in _HOMES]


class _Fault(Exception):
    def __init__(self, code: str, message: str, value: Value) -> None:
        self.finding = error(code, message, value.place)


def spell(section: str, settings: Mapping[str, Value], findings: list[Finding]) -> list[Setting]:
    """A key that may repeat gives one Setting for each item, and an empty list gives none."""
    spelt = []
    for name, value in settings.items():
        try:
            spelt += _settings(section, name, value)
        except _Fault as fault:
            findings.append(fault.finding)
    return spelt


def lines_of(section: str, merged: Value, findings: list[Finding]) -> list[Line]:
    """A file of global settings, one to a line. Records such as NodeSet are maps by name, and give a line each."""
    settings = settings_of(section, merged)
    records = {key: settings.pop(key) for key in _RECORDS if key in settings and settings[key].is_map}
    lines: list[Line] = [[setting] for setting in spell(section, settings, findings)]
    for key, by_name in records.items():
        for name, entry in by_name.entries().items():
            if is_map_or_null(f"{key}.{name}", entry, findings) and text_of(key, Value(name, entry.place), findings):
                own = spell(RECORD_SECTIONS[key], settings_of(RECORD_SECTIONS[key], entry), findings)
                lines.append([Setting(key, name, entry.place), *own])
    return lines


def names_in(hostlist: str, place: Place, findings: list[Finding]) -> list[str]:
    try:
        return expand(hostlist)
    except HostlistError as failure:
        findings.append(error("hostlist-invalid", str(failure), place))
        return []


def text_of(name: str, value: Value, findings: list[Finding]) -> str | None:
    """One value that is none of Slurm's options, such as a partition's name."""
    try:
        return _writable(name, ",".join(_word(name, None, item) for item in _items(name, value)), value)
    except _Fault as fault:
        findings.append(fault.finding)
        return None


def quoted(text: str) -> str:
    """The text as it stands in a file. Slurm removes comments and escapes before it looks at quotes."""
    escaped = text.replace("\\", "\\\\").replace("#", "\\#")
    return f'"{escaped}"' if not text or " " in text else escaped


def _settings(section: str, name: str, value: Value) -> list[Setting]:
    option = options.find(section, name)
    if not _KEY.fullmatch(name):
        raise _Fault("value-unwritable", f"{name!r} cannot be the name of a setting. Write `Name: value`.", value)
    if section == "slurm" and option and option.kind == "record":
        home = _HOMES.get(option.name, f"a map by name: `{option.name}: {{NAME: {{Key: value}}}}`")
        raise _Fault("setting-misplaced", f"{name} is not a global setting. Declare it in {home}.", value)
    items = _items(name, value)
    if option and option.repeatable:
        return [Setting(name, _writable(name, _word(name, option, item), item), item.place) for item in items]
    # A layer's old name for an option has become the present one, so its value must follow.
    text = options.renewed(section, name, ",".join(_word(name, option, item) for item in items))
    return [Setting(name, _writable(name, text, value), value.place)] if items else []


def _items(name: str, value: Value) -> list[Value]:
    # In a map, a higher layer can change one count. Slurm would add up two items of a list.
    if value.is_map and name.rpartition(".")[2].lower() == "licenses":
        return [_licence(name, each, count) for each, count in value.entries().items()]
    items: list[Value] = value.data if value.is_list else [value]
    for item in items:
        if item.is_map or item.is_list or item.data is None:
            message = f"{name} takes a value or a list of values. Write each item as text, such as `- bf_window=60`."
            raise _Fault("value-unwritable", message, item)
    return items


def _licence(name: str, licence: str, count: Value) -> Value:
    text = _word(f"{name}.{licence}", None, count)
    if not re.fullmatch(r"[^\s,;:=]+:[0-9]+", f"{licence}:{text}"):
        message = f"{name} takes each licence's name and a whole number, such as `matlab: 10`. Correct {licence!r}."
        raise _Fault("value-unwritable", message, count)
    return Value(f"{licence}:{text}", count.place, secret=count.secret)


def _word(name: str, option: options.Option | None, value: Value) -> str:
    typed = "the value" if value.secret or (option and option.secret) else value.typed
    if isinstance(value.data, bool):
        # An option newer than our tables most likely takes Slurm's usual words.
        words = (option.booleans or ("", "")) if option else ("YES", "NO")
        word = words[0] if value.data else words[1]
        if not word:
            meant = str(value.data).lower()
            message = f"{name} cannot be {meant}, which is how YAML reads {typed or meant}. Put the text in quotes."
            raise _Fault("value-altered", message, value)
        return word
    # Trailing zeros change nothing in a number that Slurm reads as a fraction.
    is_same_fraction = option and option.kind == "float" and isinstance(value.data, float) and ":" not in str(typed)
    if value.is_altered and not is_same_fraction:
        change = "the value into another number" if typed != value.typed else f"{typed} into {value.data}"
        example = "" if typed != value.typed else f': "{typed}"'
        raise _Fault("value-altered", f"{name}: YAML turns {change}. Put it in quotes{example}.", value)
    return str(value.data)


def _writable(name: str, text: str, value: Value) -> str:
    if _UNWRITABLE.search(text):
        message = (
            f"{name} holds a line break or another control character, which Slurm's files cannot hold. "
            "Write it on one line; a YAML block needs `>-`."
        )
        raise _Fault("value-unwritable", message + _shown(name, value), value)
    if '"' in text and (" " in text or text.startswith('"')):
        message = f"{name} holds a double quote where Slurm cannot read one. Remove it: quotes are added where needed."
        raise _Fault("value-unwritable", message + _shown(name, value), value)
    return text


def _shown(name: str, value: Value) -> str:
    return "" if is_named_like_password(name) else as_written(value)
