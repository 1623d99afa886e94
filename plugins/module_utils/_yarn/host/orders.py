"""What a plan tells one ResourceManager's host to do.

A journal (docs/stored-formats.md) holds the same, and in `original` the file before the change, in base64 or null.
`part` and `childless` came with format 2, and `steps`, `undo`, `stored`, `entry`, `has_secrets` and `elsewhere` with
format 3. Format 1 has only the `state`, `capacity` and `weight` of each queue in `before` and `expected`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..._host import storage
from .queues import Statuses, from_records, to_records


class Step(NamedTuple):
    """The fields are taken in their order, and an empty one is passed over."""

    # The configuration to load.
    text: str = ""
    # By each leaf whose applications move, the leaf that gets them.
    moves: Mapping[str, str] = {}
    # The queues to wait for, until they are empty, and until they are stopped too.
    empty: Sequence[str] = ()
    drain: Sequence[str] = ()
    # In a rollback, the step is taken only if one of these queues exists.
    needs: Sequence[str] = ()


class Orders(NamedTuple):
    # Of the live file when the plan was made.
    digest: str
    # The file at the end.
    text: str
    # For a standby, the files that it has during the change.
    steps: Sequence[Step] = ()
    # The steps of a rollback, and the configuration that ends it. That is empty where the old one will do.
    undo: Sequence[Step] = ()
    restoring: str = ""
    # What a mutable store held when the plan was made. None where the queues are in the file.
    stored: Mapping[str, str] | None = None
    before: Statuses = {}  # noqa: RUF012
    expected: Statuses = {}  # noqa: RUF012
    added: Sequence[str] = ()
    creators: Sequence[str] = ()
    drain_timeout: int = 0
    # The ResourceManager's state when the plan was made: active, standby or down.
    part: str = ""
    # Parents that become leaves without being drained, because they had no child.
    childless: Sequence[str] = ()
    # For the history: all of an entry but its outcome, and whether Hadoop's words about a failure may hold a secret.
    entry: Mapping[str, Any] = {}
    has_secrets: bool = False
    # The digests of the files that the change gives other hosts. A host finds those where it shares its file with one.
    elsewhere: Sequence[str] = ()

    def texts(self) -> list[str]:
        """Every configuration that the change or its rollback may put in place."""
        return list(filter(None, (self.text, self.restoring, *(step.text for step in (*self.steps, *self.undo)))))

    def digests(self) -> list[str]:
        return [storage.digest(text.encode()) for text in self.texts()]

    def may_find(self) -> list[str]:
        """The digest of each file that the host may have during the change."""
        return [self.digest, *self.digests(), *self.elsewhere]

    def to_record(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "steps": [step._asdict() for step in self.steps],
            "undo": [step._asdict() for step in self.undo],
            "before": to_records(self.before),
            "expected": to_records(self.expected),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Orders:
        orders = cls(**{name: record[name] for name in cls._fields if name in record})
        orders = orders._replace(before=from_records(record["before"]), expected=from_records(record["expected"]))
        if "steps" in record:
            steps, undo = ([Step(**step) for step in record[name]] for name in ("steps", "undo"))
        else:
            # A journal of format 1 or 2 has a field for each step.
            steps = [Step(record["stopping"]), Step(record["starting"])]
            undo = [Step(record["retracting"], needs=[*orders.added, *orders.before])]
        return orders._replace(steps=steps, undo=undo)
