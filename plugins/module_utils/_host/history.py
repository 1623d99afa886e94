"""A list of the changes that runs have made. Its size is bounded, and it holds no secret."""

from __future__ import annotations

import json
from typing import TypedDict

from .._wording import some_lines

_MOST_ENTRIES = 500
_MOST_BYTES = 1 << 20
_MOST_LINES = 60
_LINE_LENGTH = 300


class HistoryEntry(TypedDict):
    id: str
    time: int
    user: str
    machine: str
    playbook: str
    # The inventory's git commit, in words. Empty where it is in no repository.
    commit: str
    plan: list[str]
    outcome: list[str]


class HistoryRecord(TypedDict):
    """The oldest change comes first."""

    changes: list[HistoryEntry]


def with_entry(changes: list[HistoryEntry], entry: HistoryEntry) -> HistoryRecord:
    """Adds the entry, or replaces the one with its id, which keeps its time."""
    time = next((each["time"] for each in changes if each["id"] == entry["id"]), entry["time"])
    changes = [each for each in changes if each["id"] != entry["id"]]
    changes.append({**entry, "time": time, "plan": shortened(entry["plan"]), "outcome": shortened(entry["outcome"])})
    del changes[:-_MOST_ENTRIES]
    while len(json.dumps(changes, indent=2)) > _MOST_BYTES:
        del changes[: len(changes) // 10 + 1]
    return HistoryRecord(changes=changes)


def shortened(lines: list[str]) -> list[str]:
    lines = some_lines(lines, _MOST_LINES - 1) if len(lines) > _MOST_LINES else lines
    return [line if len(line) <= _LINE_LENGTH else f"{line[: _LINE_LENGTH - 3]}..." for line in lines]
