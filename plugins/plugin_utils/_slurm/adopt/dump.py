"""Reads the file that `sacctmgr dump` writes."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from ....module_utils._findings import Finding, Place, error
from ....module_utils._slurm.reader import MAX_BAD_LINES, MAX_BYTES

_LEAD = re.compile(r"(Cluster|QOS|Parent|Account|User)\s+-\s*", re.IGNORECASE)
# sacctmgr escapes nothing, so a quote ends a value only before the next setting. An unquoted gres/gpu:a100 is one word.
_VALUE = r"""(?:(?P<quote>['"])(?P<quoted>.*?)(?P=quote)|(?P<bare>(?!['"\s])(?:gres/[\w.-]*:|[^:#])*))"""
_LINE_END = re.compile(r":?\s*(?:#.*)?$")
_END = rf"\s*(?=:\s*\w+\s*[-+]?=|{_LINE_END.pattern})"
_NAME = re.compile(_VALUE + _END)
_PAIR = re.compile(r":\s*(?P<key>\w+)\s*(?P<sign>[-+]?)=\s*" + _VALUE + _END)
_START_BYTES = 1 << 16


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
