"""Reads the file that `sacctmgr dump` writes."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.accounts.settings import (
    FRACTION,
    LIST,
    NAME,
    ROWS,
    SETTINGS,
    SHORTHANDS,
    TRES,
    comparable,
    is_relative,
    known_settings,
)
from ....module_utils._slurm.conf.codes import shown
from ....module_utils._slurm.conf.reader import MAX_BAD_LINES, MAX_BYTES
from ....module_utils._slurm.conf.values import split, time_text
from ..desired.parts.account_values import QOS_SETTINGS, UNSAFE
from .values import number_or_text

_LEAD = re.compile(r"(Cluster|QOS|Parent|Account|User)\s+-\s*", re.IGNORECASE)
# sacctmgr escapes nothing, so a quote ends a value only before the next setting. An unquoted gres/gpu:a100 is one word.
_VALUE = r"""(?:(?P<quote>['"])(?P<quoted>.*?)(?P=quote)|(?P<bare>(?!['"\s])(?:gres/[\w.-]*:|[^:#])*))"""
_LINE_END = re.compile(r":?\s*(?:#.*)?$")
_END = rf"\s*(?=:\s*\w+\s*[-+]?=|{_LINE_END.pattern})"
_NAME = re.compile(_VALUE + _END)
_PAIR = re.compile(r":\s*(?P<key>\w+)\s*(?P<sign>[-+]?)=\s*" + _VALUE + _END)
_START_BYTES = 1 << 16
# By the kind of line, whose settings it holds.
_ENTITIES = {
    "qos": ("qos",),
    "cluster": ("account", "association"),
    "account": ("account", "association"),
    "user": ("user", "association"),
}
# A user's line has these too, which are no settings of the user.
_OF_USERS = ("partition", "coordinator")
# A dump has these as bare numbers, of so many seconds. sacctmgr itself would read each as minutes.
_UNITS = {"GrpWall": 60, "MaxWall": 60, "PreemptExemptTime": 1}
_SHARES_OF_PARENT = str(2**31 - 1)


class Entry(NamedTuple):
    """One line. Its kind is the first word, in lower case."""

    kind: str
    name: str
    settings: dict[str, str]
    place: Place


def is_dump(path: Path) -> bool:
    """By its first line that is no comment."""
    # The reader of slurm.conf says why a file cannot be read. Opening a pipe would wait for ever.
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                lines = _lines(stream.read(_START_BYTES).decode("utf-8-sig", "replace"))
            return bool(lines and _LEAD.match(lines[0][1]))
    return False


def read_dump(path: str, findings: list[Finding]) -> list[Entry]:
    with open(path, "rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        message = f"The file is over {MAX_BYTES >> 20} MiB. Check that it is the right one."
        findings.append(error("limit-exceeded", message, Place(path)))
        return []
    entries, faults = [], []
    for number, line in _lines(content.decode("utf-8-sig", "replace")):
        place = Place(path, number)
        if "\ufffd" in line:
            message = "This line is not UTF-8, and would be changed. Save the file as UTF-8."
            faults.append(error("adopt-incomplete", message, place))
        elif entry := _entry(line, place):
            entries.append(entry)
        else:
            message = "This is not a line of a sacctmgr dump. Write it as User - 'name':Key=value, or dump again."
            faults.append(error("syntax", message, place))
    findings += faults[:MAX_BAD_LINES]
    return entries


def _lines(text: str) -> list[tuple[int, str]]:
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    return [(number, line) for number, line in numbered if line and not line.startswith("#")]


def _entry(line: str, place: Place) -> Entry | None:
    lead = _LEAD.match(line)
    name = _NAME.match(line, lead.end()) if lead else None
    if not lead or not name:
        return None
    settings, position = {}, name.end()
    while pair := _PAIR.match(line, position):
        # QOS+=high is what a dump writes as QOS='+high'.
        settings[pair["key"]], position = pair["sign"] + _text(pair), pair.end()
    return Entry(lead[1].lower(), _text(name), settings, place) if _LINE_END.match(line, position) else None


def _text(match: re.Match[str]) -> str:
    return match["quoted"] if match["quote"] else match["bare"].strip()


def left(what: str, cause: str, entry: Entry) -> Finding:
    message = f"{what} is not in the inventory, because {cause}. On a new database, set it with sacctmgr."
    return warning("adopt-setting-left", message, entry.place)


def settings_in(entry: Entry, findings: list[Finding]) -> dict[str, Any]:
    """Without those that only restate Slurm's default."""
    values: dict[str, Any] = {}
    for key, text in entry.settings.items():
        if (entry.kind == "user" and key.lower() in _OF_USERS) or text == "(null)":
            continue
        entity, name = known_settings(*_ENTITIES[entry.kind]).get(key.lower(), ("", ""))
        if name in SHORTHANDS:
            name, text = SHORTHANDS[name][0], f"{SHORTHANDS[name][1]}={text}"
        if cause := _obstacle(entity, name, text):
            findings.append(left(f"{shown(key)} of {shown(entry.name)}", cause, entry))
        elif not comparable(entity, name, text):
            continue
        elif name == "QOS" and is_relative(text):
            values.update(_changes_of_qos(split(text)))
        else:
            value = _value(SETTINGS[entity][name], name, text)
            values[name] = {**values.get(name, {}), **value} if SETTINGS[entity][name] == TRES else value
    return values


def _changes_of_qos(items: list[str]) -> dict[str, list[str]]:
    """In QOS+=a,b the first sign stands for both."""
    changes = defaultdict(list)
    for item in items:
        changes[f"QOS{item[0] if is_relative(item) else items[0][0]}"].append(item.lstrip("+-"))
    return changes


def _obstacle(entity: str, name: str, text: str) -> str:
    if not name:
        return "an inventory cannot declare this setting"
    if UNSAFE.search(text) or not text.isprintable():
        return "its value has a quote, a bar, a backslash or a control character"
    names = [item.lstrip("+-") for item in split(text)] if name == "QOS" and is_relative(text) else split(text)
    if (
        (name in QOS_SETTINGS or SETTINGS[entity][name] == ROWS)
        and text != "-1"
        and not all(map(NAME.fullmatch, names))
    ):
        return "names in an inventory may have only letters, digits and ._@+-"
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
    if kind in (LIST, ROWS):
        return split(text)
    if kind == FRACTION and re.fullmatch(r"[0-9]{1,9}\.[0-9]+", text) and "e" not in str(float(text)):
        return float(text)
    return number_or_text(text)
