"""Which jobs a change would lose. The plan asks this once, and the controller again just before the change."""

from __future__ import annotations

from typing import Any

from .hostlist import expand

_NAMED = 10


def endangered(jobs: list[dict[str, str]], danger: dict[str, Any]) -> list[dict[str, str]]:
    """A danger reaches `everything`, or hostlists of `removed` and `reshaped` nodes, or some `partitions`."""
    if danger.get("everything"):
        return jobs
    removed = set(expand(danger.get("removed", "")))
    nodes = removed | set(expand(danger.get("reshaped", "")))
    partitions = set(danger.get("partitions", ()))
    return [
        job
        for job in jobs
        if not partitions.isdisjoint(job["partitions"].split(","))
        or not nodes.isdisjoint(expand(job["nodes"]))
        or not removed.isdisjoint(expand(job["required_nodes"]))
    ]


def named(jobs: list[dict[str, str]]) -> str:
    names = ", ".join(f"{job['id']} ({job['user']}, {job['state'].lower()})" for job in jobs[:_NAMED])
    more = f" and {len(jobs) - _NAMED} more" if len(jobs) > _NAMED else ""
    return f"job{'s' if len(jobs) > 1 else ''} {names}{more}"
