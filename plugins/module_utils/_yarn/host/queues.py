"""The queues that a ResourceManager reports, and how they differ from those it should have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

from ..queues.model import RUNNING, STOPPED

# By full path: `state`, `capacity` in percent or `weight` where known, and for live ones `applications` and `dynamic`.
Queues = dict[str, dict[str, Any]]

_TOLERANCE = 0.01


def read_queues(scheduler_info: Element) -> Queues:
    """Root is left out: not every version reports its state."""
    queues: Queues = {}
    parents = [("root", scheduler_info)]
    for parent_path, parent in parents:
        for child in parent.findall("queues/queue"):
            path = f"{parent_path}.{child.findtext('queueName')}"
            queues[path] = {
                "state": child.findtext("state"),
                # Kept as text, which may be INF or NaN.
                "capacity": child.findtext("capacity"),
                "weight": child.findtext("weight"),
                "applications": int(child.findtext("numApplications", "0")),
                "dynamic": child.findtext("creationMethod", "static") != "static",
            }
            parents.append((path, child))
    return queues


def is_running(queue: Mapping[str, Any]) -> bool:
    """A stopped queue is DRAINING for as long as it holds applications."""
    return bool(queue["state"] == RUNNING)


def is_drained(queue: Mapping[str, Any]) -> bool:
    return queue["state"] == STOPPED and not queue["applications"]


def declared(live: Queues, creators: list[str]) -> Queues:
    """Without the queues that Hadoop made itself. Before 3.4, only their parent, one of `creators`, gives them away."""
    return {
        path: queue for path, queue in live.items() if not queue["dynamic"] and path.rpartition(".")[0] not in creators
    }


def differences(expected: Queues, live: Queues, creators: list[str]) -> list[str]:
    found = [f"{path} is still there" for path in declared(live, creators) if path not in expected]
    for path, wanted in expected.items():
        if path not in live:
            found.append(f"{path} is missing")
            continue
        if is_running(wanted) != is_running(live[path]):
            found.append(f"{path} is {live[path]['state']}")
        for name in ("capacity", "weight"):
            amount, actual = wanted.get(name), live[path][name]
            if amount is not None and actual is not None and abs(float(amount) - float(actual)) > _TOLERANCE:
                found.append(f"{path} has the {name} {float(actual):g}, not {float(amount):g}")
    return found
