"""The controller's list of the changes that runs have made."""

from __future__ import annotations

from ...._host import storage
from ...._host.history import HistoryEntry, HistoryRecord, with_entry


def read() -> list[HistoryEntry]:
    """The oldest comes first."""
    record = storage.load_if_intact("history", HistoryRecord)
    return record["changes"] if record else []


def write(entry: HistoryEntry) -> None:
    storage.save("history", with_entry(read(), entry))
