"""Compares all that two ResourceManagers report of their queues."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .hadoop import Answer

# By a queue's path and a partition's name, each figure by the names of its elements.
Report = dict[tuple[str, str], dict[str, str]]

_IGNORED = (
    # Hadoop's working figure, whose effect the absolute capacity shows.
    "normalizedWeight",
    # What follows from the applications.
    *("health", "users", "numApplications", "numActiveApplications", "numPendingApplications", "pendingContainers"),
    # Their use, and the limits on masters as they were last asked for. `describe` asks anew.
    *("resources", "usedAMResource", "AMResourceLimit", "userAMResourceLimit"),
    # These are read apart, or repeat the amounts.
    *("queues", "partitionName", "resourceInformations"),
)
# The first master starts whatever the limit is, so a lower limit means the same.
_ONE_MASTER = 1024


def read(info: Element, figures: Answer) -> Report:
    """`figures` are the limits that the web service leaves out, from the command `describe`."""
    report: Report = {}
    queues = [("root", info)]
    for path, queue in queues:
        for label, name, text in _leaves(queue, "", ""):
            own = report.setdefault((path, label), {})
            # Hadoop lists labels and properties in no fixed order.
            own[name] = ",".join(sorted({*own[name].split(","), *text.split(",")})) if name in own else text
        # The share of a default reservation in nothing is 0 divided by 0.
        if queue.findtext("hideReservationQueues") == "true" and queue.findtext("minEffectiveCapacity/memory") == "0":
            continue
        queues += [(f"{path}.{child.findtext('queueName')}", child) for child in queue.findall("queues/queue")]
    for path, own in figures.items():
        for label, limits in own.items():
            if (path, "") in report and isinstance(limits, dict):
                masters = limits["calculateAndGetAMResourceLimitPerPartition"] or (0, 0)
                report.setdefault((path, label), {}).update({"masters/memory": str(max(masters[0], _ONE_MASTER))})
    return report


def _leaves(element: Element, label: str, prefix: str) -> Iterator[tuple[str, str, str]]:
    label = element.findtext("partitionName") or label
    for child in element:
        name = prefix + child.tag + (child.findtext("name") or child.findtext("accessType") or "")
        if child.tag not in _IGNORED:
            yield from _leaves(child, label, f"{name}/") if len(child) else [(label, name, child.text or "")]


def differences(refreshed: Report, restarted: Report) -> list[str]:
    found = []
    for path, label in {**restarted, **refreshed}:
        sides = [report.get((path, label), {}) for report in (refreshed, restarted)]
        if not label and not all(sides):
            found.append(f"{path} is in only one of them")
        for name in {**sides[0], **sides[1]} if (path, "") in refreshed and (path, "") in restarted else ():
            ours, theirs = (side.get(name) for side in sides)
            # A reservable queue may keep its maximum for a lost label, which its reservations do not get.
            is_idle = "effectiveMaxResource" in name and theirs is None and _is_reservable(refreshed, path)
            if not _is_same(name, ours, theirs) and not (label and (is_idle or _is_unused(path, name, ours, theirs))):
                found.append(f"{path} {label} {name}: {ours} after the refresh, {theirs} after a restart")
    return found


def _is_reservable(report: Report, path: str) -> bool:
    return report[path, ""].get("hideReservationQueues") == "true"


def _is_unused(path: str, name: str, ours: str | None, theirs: str | None) -> bool:
    """A running queue goes on listing a partition that it has lost. That is no difference if it has nothing there."""
    last = name.rpartition("/")[2]
    if last == "maxAMLimitPercentage":
        return "0.0" in (ours, theirs) or None in (ours, theirs)
    if None not in (ours, theirs):
        return False
    is_share = last.lower().endswith("capacity") or last in ("memory", "vCores")
    blank = "100" if last == "maxCapacity" else "0"
    return path == "root" or not is_share or _is_same(name, ours or theirs, blank)


def _is_same(name: str, ours: str | None, theirs: str | None) -> bool:
    try:
        first, second = (float((text or "").replace("NaN", "0")) for text in (ours, theirs))
    except ValueError:
        return ours == theirs
    # Hadoop rounds down what it works out in 32-bit floats, so 1 MB, one core or one application is noise.
    slack = 1 if "." not in f"{ours}" and name.endswith(("memory", "vCores", "Applications", "PerUser")) else 0.01
    return abs(first - second) <= slack
