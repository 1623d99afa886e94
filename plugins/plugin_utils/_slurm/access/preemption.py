"""Which running jobs a change lets others preempt. A job that is only suspended loses nothing, and does not count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ....module_utils._slurm.conf.values import split, to_seconds
from ....module_utils._slurm.hostlist import expand
from ....module_utils._slurm.live.jobs import has_started
from ....module_utils._slurm.protocol.surveys import Job
from ....module_utils._wording import grouped
from .policy import Policy
from .queue import judge_pending, pending_alike
from .verdict import Origin

SETTINGS = ("PreemptType", "PreemptMode", "PreemptExemptTime", "PreemptParameters")
_ENDING = {"cancel", "requeue"}
# A job with such a reason does not ask for nodes yet, whatever the change does.
_NOT_DUE = ("Dependency", "JobHeld", "BeginTime", "JobArrayTaskLimit", "Cleaning", "launch failed", "job requeued")
_AT_A_LIMIT = ("Assoc", "QOS", "Max", "Licenses")


class Standing(NamedTuple):
    """What decides whether one job may preempt another."""

    partition: str
    qos: str


class Preemption(NamedTuple):
    # The setting that lets them, the pending jobs that would preempt, and the running ones that they would end.
    origin: Origin
    preemptors: list[Job]
    victims: list[Job]


def is_on(policy: Policy) -> bool:
    is_off = policy.cluster.text("PreemptMode").lower() in ("", "off")
    return not is_off and policy.cluster.text("PreemptType").lower().endswith(("partition_prio", "qos"))


def exposed_jobs(jobs: Sequence[Job], before: Policy, after: Policy, now: float) -> list[Job]:
    """The running jobs that the jobs of some partition or QOS may end after the change, and could not before."""
    if not is_on(after):
        return []
    found = []
    is_by_qos = "qos" in after.cluster.text("PreemptType").lower()
    for (victim, was_exempt), own in _victims(jobs, before, after, now).items():
        partitions = after.cluster.partitions
        nodes = {name for job in own for name in expand(job["nodes"])}
        rivals = [name for name, each in partitions.items() if not nodes.isdisjoint(each.nodes)]
        standings = [Standing(name, qos) for name in rivals for qos in (after.qos if is_by_qos else [""])]
        if any(_right(after, each, victim) and (was_exempt or not _right(before, each, victim)) for each in standings):
            found += own
    return found


def preemptions(jobs: Sequence[Job], before: Policy, after: Policy, now: float) -> list[Preemption]:
    """What the pending jobs would do as soon as the change is in place, and are not doing now."""
    victims = _victims(jobs, before, after, now) if is_on(after) else {}
    search = _Search(victims, before, after)
    found: dict[Origin, tuple[dict[str, Job], set[str]]] = {}
    due = (job for job in jobs if victims and not job["reason"].startswith(_NOT_DUE))
    by_cause = grouped((job["reason"].startswith(_AT_A_LIMIT), job) for job in due)
    for group in (group for own in by_cause.values() for group in pending_alike(own)):
        for origin, ended in search.ended_by(group[0]):
            preemptors, known = found.setdefault(origin, ({}, set()))
            preemptors.update({job["id"]: job for job in group})
            known.update(job["id"] for job in ended)
    return [
        Preemption(origin, [*own.values()], [job for job in jobs if job["id"] in ended])
        for origin, (own, ended) in found.items()
    ]


# By their standing, and by whether they were exempt before the change.
_Victims = dict[tuple[Standing, bool], list[Job]]


def _victims(jobs: Sequence[Job], before: Policy, after: Policy, now: float) -> _Victims:
    running = (job for job in jobs if has_started(job) and not _is_exempt(after, job, now))
    return grouped(
        ((Standing(job["partitions"], job["qos"].lower()), _is_exempt(before, job, now)), job) for job in running
    )


class _Targets(NamedTuple):
    """The running jobs of one standing that a setting lets the jobs of another end."""

    origin: Origin
    by_node: dict[str, list[Job]]
    # By one node of each kind. The list is emptied once its jobs have been named.
    by_kind: dict[str, list[Job]]


class _Search:
    """A long queue has thousands of jobs on each side, so the running ones are sorted once for all the pending ones."""

    def __init__(self, victims: _Victims, before: Policy, after: Policy) -> None:
        self._victims, self._before, self._after = victims, before, after
        self._targets = cache(self._targets_of)

    def ended_by(self, job: Job) -> Iterator[tuple[Origin, list[Job]]]:
        """Each setting that lets the job preempt. Its victims may be left out where an earlier job had the same."""
        before, after = self._before, self._after
        for partition in filter(after.cluster.partitions.__contains__, split(job["partitions"])):
            standing, here = Standing(partition, job["qos"].lower()), job.copy()
            here["partitions"] = partition
            if not self._targets(standing, False):
                continue
            was, is_at_limit = judge_pending(before, here), job["reason"].startswith(_AT_A_LIMIT)
            targets = self._targets(standing, was.can_start and not is_at_limit)
            if not targets or not (now := judge_pending(after, here)).can_start:
                continue
            if not is_at_limit or (was.limits, before.cluster.licenses) != (now.limits, after.cluster.licenses):
                yield from (found for each in targets for found in self._within_reach(here, each))

    def _within_reach(self, job: Job, targets: _Targets) -> Iterator[tuple[Origin, list[Job]]]:
        required = expand(job["required_nodes"])
        if ended := [each for name in required for each in targets.by_node.get(name, ())]:
            yield targets.origin, ended
        if required and job["node_count"] == str(len(required)):
            return
        preempts = bool(ended)
        for node, unnamed in targets.by_kind.items():
            if (unnamed or not preempts) and judge_pending(self._after, {**job, "required_nodes": node}).can_start:
                preempts, targets.by_kind[node] = True, []
                yield targets.origin, unnamed

    def _targets_of(self, standing: Standing, could_start: bool) -> list[_Targets]:
        """Without those that a job which could start was already allowed to end."""
        before, cluster = self._before, self._after.cluster
        nodes = set(cluster.partitions[standing.partition].nodes)
        added = nodes.difference(before.cluster.partitions[standing.partition].nodes if could_start else ())
        found = []
        for (victim, was_exempt), jobs in self._victims.items():
            if origin := _right(self._after, standing, victim):
                new = nodes if was_exempt or not _right(before, standing, victim) else added
                by_node = grouped((name, job) for job in jobs if new for name in expand(job["nodes"]) if name in new)
                kinds = grouped((cluster.nodes[name], name) for name in by_node).values()
                by_kind = {names[0]: [job for name in names for job in by_node[name]] for names in kinds}
                found += [_Targets(origin, by_node, by_kind)] if by_node else []
        return found


def _right(policy: Policy, preemptor: Standing, victim: Standing) -> Origin | None:
    """The setting by which a job of the first standing may end one of the second, if it may."""
    cluster = policy.cluster
    above, below = cluster.partitions.get(preemptor.partition), cluster.partitions.get(victim.partition)
    if not is_on(policy) or not above or not below:
        return None
    of_cluster = _words(cluster.text("PreemptMode"))
    if "partition_prio" in cluster.text("PreemptType").lower():
        is_ended = _ENDING & (_words(below.text("PreemptMode")) or of_cluster)
        return above.origin("PriorityTier") if is_ended and above.tier > below.tier else None
    own, other = policy.qos.get(preemptor.qos), policy.qos.get(victim.qos)
    if not own or not other:
        return None
    mode = _words(other.origin("PreemptMode").value) - {"cluster", "off"}
    if not _ENDING & (mode or of_cluster):
        return None
    if own.name == other.name:
        return own.origin("PreemptMode") if "within" in mode | of_cluster else None
    return own.origin("Preempt") if other.name in _words(own.origin("Preempt").value) else None


def _is_exempt(policy: Policy, job: Job, now: float) -> bool:
    """PreemptExemptTime is that of the partition's QOS, of the job's, or else of the cluster."""
    partition = policy.cluster.partitions.get(job["partitions"])
    own, of_partition = policy.qos.get(job["qos"].lower()), partition and policy.qos.get(partition.text("QOS").lower())
    holders = (own, of_partition) if own and "overpartqos" in own.flags else (of_partition, own)
    texts = [
        *(each.origin("PreemptExemptTime").value for each in holders if each),
        policy.cluster.text("PreemptExemptTime"),
    ]
    seconds = next((each for each in map(to_seconds, filter(None, texts)) if each is not None and each >= 0), 0)
    return now < job["since"] + seconds


def _words(text: str) -> set[str]:
    return {word.strip() for word in split(text.lower())}
