"""Which settings a question is about."""

from __future__ import annotations

from collections.abc import Iterable

from .history import Entry


def matches(entry: Entry, query: str) -> bool:
    """Whole parts of the dotted name, in any letter case: MaxTime, gpu, gpu.MaxTime."""
    return f".{query.lower()}." in f".{entry.name.lower()}."


def changed_by_site(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not all(step.is_built_in for step in entry.steps)]
