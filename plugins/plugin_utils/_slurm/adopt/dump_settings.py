"""Turns the settings of one line of a sacctmgr dump into those of an inventory, and names the ones that it cannot."""

from __future__ import annotations

import re
from typing import Any

from ....module_utils._findings import Finding, warning
from ....module_utils._slurm.accounting_settings import ALIASES, FRACTION, LIST, SETTINGS, TRES, comparable
from ....module_utils._slurm.codes import shown
from ....module_utils._slurm.values import split, time_text
from ..desired.parts.accounts import NAME, QOS_SETTINGS, UNSAFE
from .dump import Entry
from .values import number_or_text

# By the kind of line, whose settings it holds.
_ENTITIES = {
    "qos": ("qos",),
    "cluster": ("association",),
    "account": ("account", "association"),
    "user": ("user", "association"),
}
_KNOWN = {
    kind: {name.lower(): (entity, name) for entity in entities for name in SETTINGS[entity]}
    for kind, entities in _ENTITIES.items()
}
# A dump has these as bare numbers, of so many seconds. sacctmgr itself would read each as minutes.
_UNITS = {"GrpWall": 60, "MaxWall": 60, "PreemptExemptTime": 1}
_SHARES_OF_PARENT = str(2**31 - 1)


def left(what: str, cause: str, entry: Entry) -> Finding:
    message = f"{what} is not in the inventory, because {cause}. On a new database, set it with sacctmgr."
    return warning("adopt-setting-left", message, entry.place)


def settings_in(entry: Entry, findings: list[Finding]) -> dict[str, Any]:
    """Without those that only restate Slurm's default."""
    values = {}
    for key, text in entry.settings.items():
        if (entry.kind, key.lower()) == ("user", "partition") or text == "(null)":
            continue
        entity, name = _KNOWN[entry.kind].get(ALIASES.get(key.lower(), key).lower(), ("", ""))
        if cause := _obstacle(entity, name, text):
            findings.append(left(f"{shown(key)} of {shown(entry.name)}", cause, entry))
        elif comparable(entity, name, text):
            values[name] = _value(SETTINGS[entity][name], name, text)
    return values


def _obstacle(entity: str, name: str, text: str) -> str:
    if not name:
        return "an inventory cannot declare this setting"
    if UNSAFE.search(text) or not text.isprintable():
        return "its value has a quote, a bar, a backslash or a control character"
    if name in QOS_SETTINGS and text != "-1" and not all(map(NAME.fullmatch, split(text))):
        return "an inventory takes only plain QOS names, without the + or - that changes the parent's list"
    try:
        comparable(entity, name, text)
    except ValueError:
        return f"{shown(text)} is not a valid {SETTINGS[entity][name]} value"
    return ""


def _value(kind: str, name: str, text: str) -> Any:
    if (name, text) == ("Fairshare", _SHARES_OF_PARENT):
        return "parent"
    if name in _UNITS and isinstance(count := number_or_text(text), int):
        return time_text(count * _UNITS[name])
    if kind == TRES:
        amounts = (item.partition("=") for item in split(text.replace(" ", "")))
        return {resource: number_or_text(amount) for resource, __, amount in amounts}
    if kind == LIST:
        return split(text)
    if kind == FRACTION and re.fullmatch(r"[0-9]{1,9}\.[0-9]+", text) and "e" not in str(float(text)):
        return float(text)
    return number_or_text(text)
