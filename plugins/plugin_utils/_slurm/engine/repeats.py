"""Queues the next round of the procedures that have rounds, and keeps the other hosts out of its tasks."""

from __future__ import annotations

from collections.abc import Collection
from typing import TypedDict

from .schedule import Schedule, Task
from .stages import Stage

# Ansible repeats tasks only in a loop of a known length, or by nesting includes, which ends at Python's recursion
# limit. So each nested loop is as long as all before it. A turn that is left over costs one skipped task.
_FEWEST_TURNS = 4
_MOST_TURNS = 100


class Repeat(TypedDict):
    """A round as the role's rounds.yml reads it."""

    # The hosts that may run those of any round. Only the first round has them, because every host gets a copy.
    members: list[str]
    # The length of the next loop.
    turns: int


def repeat(schedule: Schedule) -> tuple[list[Task], Repeat]:
    stages: dict[str, list[Stage]] = {}
    members: set[str] = set()
    for cluster, progress in schedule.progress.items():
        if rounds := progress.procedure.rounds:
            members |= rounds.hosts
            if not progress.rollback:
                stages[cluster] = rounds.next_stages(progress.baseline, progress.busy)
                progress.busy = set()
    # A host that loses its connection in the site's tasks leaves the play. Another must then end the run.
    sound = schedule.active.difference(*(each.failures for each in schedule.progress.values()))
    members = _with_one_more(members, schedule.active)
    hosts = {host for own in stages.values() for stage in own for host in stage.requests}
    schedule.rest_all_but(_with_one_more(hosts, sound & members))
    where: Repeat = {
        "members": [] if schedule.rounds_taken else sorted(members),
        "turns": min(max(_FEWEST_TURNS, schedule.rounds_taken), _MOST_TURNS),
    }
    schedule.rounds_taken += bool(hosts)
    return schedule.add(stages), where


def _with_one_more(hosts: set[str], among: Collection[str]) -> set[str]:
    return hosts.union(sorted(set(among) - hosts)[:1])
