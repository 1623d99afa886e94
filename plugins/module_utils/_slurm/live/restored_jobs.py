"""Decides what becomes of the jobs of a restored queue, by what the database and the nodes know of them since."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from ..._wording import some
from ..hostlist import expand
from .jobs import ENDED

_MOST_NAMED = 200
# These wait for one outcome of another job, and a cancellation is another outcome than the true one.
_BY_OUTCOME = ("afterok", "afternotok", "aftercorr")


class SavedJob(NamedTuple):
    """A job or an array task that had not ended when the queue was saved."""

    # Such as 7, or 7_3 for a task. The pending tasks of an array share one number.
    id: str
    number: int
    is_pending: bool
    is_held: bool
    submitted: int
    # As squeue prints it.
    dependency: str = ""
    nodes: str = ""


class Run(NamedTuple):
    """A row of sacct. A job gets a new one, with a later time of submission, whenever it is requeued."""

    # As in SavedJob, or such as 7_[3-9%2] for the tasks of an array that have not started.
    id: str
    state: str
    submitted: int
    number: int = 0
    has_started: bool = True
    seconds: int = 1


class Verdict(NamedTuple):
    # By id, the state in which each job has ended since.
    ended: dict[str, str]
    # The jobs that may have run since, and those that wait for an outcome which Slurm can no longer be shown.
    doubtful: list[str]
    # By id, what is left of a dependency once the jobs that have met it are gone.
    dependencies: dict[str, str]
    # The jobs that run where the queue does not have them, and that slurmctld will therefore kill.
    doomed: list[str]


def judge(
    jobs: Sequence[SavedJob], runs: Iterable[Run], on_nodes: Mapping[str, Collection[int]], is_current: bool
) -> Verdict:
    """`is_current` says that the database has heard of all that happened after the queue was saved."""
    latest = _latest(runs)
    verdict = Verdict({}, [], {}, [])
    places: dict[int, set[str]] = defaultdict(set)
    for node, numbers in on_nodes.items():
        for number in numbers:
            places[number].add(node)
    for job in jobs:
        has_moved = bool(places[job.number]) and (job.is_pending or not places[job.number] <= set(expand(job.nodes)))
        runs_on = bool(places[job.number]) and not has_moved
        run = latest.get(job.id)
        state = run.state if run and run.submitted >= job.submitted and not _was_given_up(run, job) else ""
        is_waiting = is_current and state in ("PENDING", "REQUEUED")
        if state in ENDED:
            verdict.ended[job.id] = state
            continue
        if has_moved:
            verdict.doomed.append(job.id)
        if not (job.is_held or is_waiting or runs_on):
            verdict.doubtful.append(job.id)
    outcomes: dict[str, set[str]] = defaultdict(set)
    for job in jobs:
        for name in (job.id, f"{job.id.partition('_')[0]}_*"):
            outcomes[name].add(verdict.ended.get(job.id, ""))
    doubtful = set(verdict.doubtful)
    for job in jobs:
        if job.is_pending and job.dependency and job.id not in verdict.ended:
            rest = _unmet(job.dependency, outcomes)
            if rest is None and not job.is_held and job.id not in doubtful:
                verdict.doubtful.append(job.id)
            elif rest is not None and rest != _written(job.dependency):
                verdict.dependencies[job.id] = rest
    return verdict


def displaced(runs: Iterable[Run], staying: Sequence[SavedJob]) -> list[str]:
    """The last task of an array to start takes over the array's own row, and another is now to do so again."""
    waiting = {job.number for job in staying if job.is_pending and "_" in job.id}
    ids = {job.id for job in staying}
    return [
        run.id
        for run in runs
        if run.number in waiting and run.state in ENDED and "[" not in run.id and run.id not in ids
    ]


def folded(ids: Iterable[str]) -> list[str]:
    """As scancel and scontrol take them, with one word for the tasks of each array."""
    tasks: dict[int, list[int]] = defaultdict(list)
    for job, __, task in (each.partition("_") for each in ids):
        tasks[int(job)] += [int(task)] if task else []
    return [f"{job}_[{_ranges(own)}]" if own else str(job) for job, own in sorted(tasks.items())]


def named(ids: Iterable[str]) -> str:
    """For a message."""
    words = folded(ids)
    return f"job{'s' if len(words) > 1 else ''} {some(words, _MOST_NAMED)}"


def _was_given_up(run: Run, job: SavedJob) -> bool:
    """sacctmgr closes a runaway job as COMPLETED after no time, whatever became of it."""
    return run.state == "COMPLETED" and not (run.has_started and (run.seconds or job.is_pending))


def _ranges(numbers: Iterable[int]) -> str:
    rows = ([n for __, n in row] for __, row in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{row[0]}-{row[-1]}" if row[1:] else str(row[0]) for row in rows)


def _latest(runs: Iterable[Run]) -> dict[str, Run]:
    """An array's own row may still list a task that has started, so the task's row counts before it."""
    latest = {}
    for run in sorted(runs, key=lambda run: (run.submitted, "[" not in run.id)):
        array, __, tasks = run.id.partition("_[")
        for first, last, step in re.findall(r"(\d+)(?:-(\d+))?(?::(\d+))?", tasks.partition("%")[0]):
            latest.update({f"{array}_{n}": run for n in range(int(first), int(last or first) + 1, int(step or 1))})
        latest[run.id] = run
    return latest


def _unmet(dependency: str, outcomes: Mapping[str, set[str]]) -> str | None:
    """Returns None where cancelling the ended jobs could start this one wrongly, or keep it waiting wrongly.

    `outcomes` has the states in which a job, or an array's tasks, have ended. An empty one is for those that have not.
    """
    kept = []
    for clause in re.split("[,?]", _written(dependency)):
        kind, __, other = clause.partition(":")
        states = outcomes.get(other, {""})
        if kind not in _BY_OUTCOME or states == {""}:
            kept.append(clause)
        elif states == {"COMPLETED"} and kind != "afternotok":
            if "?" in dependency:
                return ""
        elif "" not in states and states != {"COMPLETED"} and kind != "aftercorr" and not other.endswith("*"):
            kept.append(clause)
        else:
            return None
    rest = ("?" if "?" in dependency else ",").join(kept)
    # Written anew, a dependency on a job that has failed and is forgotten would count as met.
    return None if "(failed)" in dependency and rest != _written(dependency) else rest


def _written(dependency: str) -> str:
    return re.sub(r"\(\w+\)", "", dependency)
