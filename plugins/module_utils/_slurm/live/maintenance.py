"""Decides which nodes maintain takes next, and which other runs can go on beside it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..hostlist import expand, fold, natural_key
from ..protocol.records import LockHolder, Maintenance
from ..protocol.surveys import Job

# After this long, the same command is new maintenance, and not the rest of an unfinished one.
CONTINUED_SECONDS = 7 * 24 * 3600


def overlaps(only_nodes: str | None, other: LockHolder) -> bool:
    """Whether two runs may disturb the same node. None stands for the whole cluster."""
    theirs = other.get("only_nodes")
    return only_nodes is None or theirs is None or not set(expand(only_nodes)).isdisjoint(expand(theirs))


def held_message(only_nodes: str | None, hold: LockHolder) -> str:
    """For a run that overlaps a repair or a run of maintain."""
    kind = "A repair" if hold.get("is_repair") else "A run of maintain"
    start, theirs = f"{kind}, by {hold['user']} on {hold['machine']},", hold.get("only_nodes")
    if theirs is None:
        return f"{start} holds the whole cluster, because one of its nodes is a server too. Wait for it to end."
    if only_nodes is None:
        return (
            f"{start} has yet to finish {theirs or 'its last step'}, and this run concerns the whole cluster. "
            "Wait for it to end. Meanwhile you can take backups, and apply accounts with the playbook accounts."
        )
    shared = fold(set(expand(only_nodes)).intersection(expand(theirs)))
    return f"{start} has yet to finish {shared}. Wait for it to end, or leave those nodes out of this run."


def is_replaced(old: Maintenance, new: Maintenance) -> bool:
    """Whether no later run is to continue the old maintenance."""
    is_stale = new["time"] - old["time"] > CONTINUED_SECONDS
    return is_stale or not set(expand(old["nodes"])).isdisjoint(expand(new["nodes"]))


def busy_until(jobs: Iterable[Job]) -> dict[str, float]:
    """For each node that has a job, when the time limits of its jobs end."""
    ends: dict[str, float] = {}
    for job in jobs:
        for name in expand(job["nodes"]):
            ends[name] = max(ends.get(name, 0), job["end"] or float("inf"))
    return ends


class Choice(NamedTuple):
    # The nodes to have out of service now.
    window: list[str]
    # The drained ones that go back to running jobs until their turn comes again.
    released: list[str]


def choose(due: Collection[str], drained: Collection[str], ends: Mapping[str, float], size: int) -> Choice:
    """Takes the free nodes first, then those that are draining already, then those whose jobs must end soonest.

    So a node that falls idle takes the place of the draining one that has the longest to go. A drained node without
    jobs is never released, because an earlier run may have left its tasks half done.
    """

    def rank(name: str) -> tuple[bool, bool, float]:
        return name in ends, name not in drained, ends.get(name, 0)

    ranked = sorted(sorted(due, key=natural_key), key=rank)
    return Choice(ranked[:size], [name for name in ranked[size:] if name in drained and name in ends])


def overdue(due: Iterable[str], waiting: Mapping[str, int], now: float, seconds: int) -> list[str]:
    """Of busy nodes, those to give up. Without a time to wait, that is all of them."""
    return [name for name in due if now - waiting.get(name, now) >= seconds]
