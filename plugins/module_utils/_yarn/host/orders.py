"""What a plan tells one ResourceManager's host to do. A journal holds the same: see docs/stored-formats.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .queues import Statuses, from_records, to_records


class Orders(NamedTuple):
    """An empty file is a step that is not needed. A journal of format 1 lacks the fields from `part` on."""

    # Of the live file when the plan was made.
    digest: str
    # The files that make the change.
    text: str
    stopping: str = ""
    starting: str = ""
    # The files that roll it back.
    retracting: str = ""
    restoring: str = ""
    before: Statuses = {}  # noqa: RUF012
    expected: Statuses = {}  # noqa: RUF012
    added: Sequence[str] = ()
    drain: Sequence[str] = ()
    creators: Sequence[str] = ()
    drain_timeout: int = 0
    may_stop_busy: bool = True
    # The ResourceManager's state when the plan was made: active, standby or down.
    part: str = ""
    # Parents that become leaves without being drained, because they had no child.
    childless: Sequence[str] = ()

    def to_record(self) -> dict[str, Any]:
        return {**self._asdict(), "before": to_records(self.before), "expected": to_records(self.expected)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Orders:
        orders = cls(**{name: record[name] for name in cls._fields if name in record})
        return orders._replace(before=from_records(record["before"]), expected=from_records(record["expected"]))
