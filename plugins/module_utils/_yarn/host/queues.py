"""The queues that a ResourceManager runs or should run, and how the two differ."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ..hadoop.names import LABELS
from ..queues.model import RUNNING, STOPPED
from .spelling import NONE

ROOT = "root"
TYPE = "type"
# Before a number that Hadoop works out and then rounds down, so that it may be 1 off.
ABOUT = "about "

_PERCENT_TOLERANCE = 0.01
# A queue reports only the labels that it has a setting for. This is what it has of any other.
WITHOUT_LABEL = {
    "capacity": "0",
    "maximum-capacity": "100",
    "weight": "-1",
    "resources": NONE,
    "maximum-resources": NONE,
    "capacity-vector": NONE,
}


class QueueStatus(NamedTuple):
    """`settings` go by Hadoop's names, in the words of report.py. One that either side lacks is not compared."""

    # Empty for a live root: no version reports its state.
    state: str
    settings: Mapping[str, str]
    applications: int = 0
    # Hadoop has created it on demand, and may remove it when it is idle.
    dynamic: bool = False

    @property
    def is_running(self) -> bool:
        """A stopped queue is DRAINING for as long as it holds applications."""
        return self.state == RUNNING

    @property
    def is_drained(self) -> bool:
        return self.state == STOPPED and not self.applications


# By full path, parents first.
Statuses = dict[str, QueueStatus]


def to_records(queues: Statuses) -> dict[str, dict[str, Any]]:
    """For JSON, as a survey and a journal hold them."""
    return {
        path: {"state": queue.state, "applications": queue.applications, "dynamic": queue.dynamic, **queue.settings}
        for path, queue in queues.items()
    }


def from_records(records: Mapping[str, Mapping[str, Any]]) -> Statuses:
    return {
        path: QueueStatus(
            record["state"],
            {name: str(text) for name, text in record.items() if name not in QueueStatus._fields and text is not None},
            record.get("applications", 0),
            record.get("dynamic", False),
        )
        for path, record in records.items()
    }


def parent_of(path: str) -> str:
    return path.rpartition(".")[0]


def ancestors(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := parent_of(path):
        yield path


def on_demand(live: Statuses, creators: Collection[str]) -> list[str]:
    """The queues that Hadoop made itself. A reservation is known only by its parent, one of `creators`."""
    return [path for path, queue in live.items() if queue.dynamic or parent_of(path) in creators]


def differences(expected: Statuses, live: Statuses, creators: Collection[str]) -> list[str]:
    may_stay = {ROOT, *expected, *on_demand(live, creators)}
    found = [f"{path} still exists" for path in live if path not in may_stay]
    for path, wanted in expected.items():
        if path in live:
            found += _differences(path, wanted, live[path])
        elif path != ROOT and not wanted.dynamic:
            found.append(f"{path} is missing")
    return found


def _differences(path: str, wanted: QueueStatus, live: QueueStatus) -> Iterator[str]:
    if live.state and wanted.is_running != live.is_running:
        yield f"{path} is {live.state}"
    if live.dynamic and not wanted.dynamic:
        yield f"{path} is still a queue that Hadoop created on demand"
    for name, text in wanted.settings.items():
        actual = reported(live, name)
        if actual is not None and not is_same(name, text, actual):
            yield f"{path} has the {name} {_shown(actual)}, not {_shown(text)}"


def reported(live: QueueStatus, name: str) -> str | None:
    """None where this version does not tell."""
    own = name.rpartition(".")[2]
    if name not in live.settings and name.startswith(f"{LABELS}.") and {own, "partitions"} <= live.settings.keys():
        return WITHOUT_LABEL.get(own)
    return live.settings.get(name)


def is_same(name: str, wanted: str, actual: str) -> bool:
    if wanted == actual:
        return True
    try:
        difference = abs(float(wanted.removeprefix(ABOUT)) - float(actual))
    except ValueError:
        return False
    if wanted.startswith(ABOUT):
        return difference <= 1
    if name.endswith("capacity"):
        # A share of a cluster without nodes may be no number.
        return difference <= _PERCENT_TOLERANCE or math.isnan(difference)
    # The validator rounds a fraction to six digits. Whole numbers are exact on both sides.
    return "." in wanted + actual and math.isclose(float(wanted), float(actual), rel_tol=1e-5)


def _shown(text: str) -> str:
    """Without the noise of a 32-bit float."""
    try:
        return f"{float(text):g}" if "." in text else text
    except ValueError:
        return text
