"""Which running jobs a change lets others preempt. A job that is only suspended loses nothing, and does not count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
    found: dict[Origin, tuple[dict[str, Job], dict[str, Job]]] = {}
    due = (job for job in jobs if victims and not job["reason"].startswith(_NOT_DUE))
    by_cause = grouped((job["reason"].startswith(_AT_A_LIMIT), job) for job in due)
    for group in (group for own in by_cause.values() for group in pending_alike(own)):
        for origin, ended in _ended_by(group[0], victims, before, after):
            preemptors, known = found.setdefault(origin, ({}, {}))
            preemptors.update({job["id"]: job for job in group})
            known.update({job["id"]: job for job in ended})
    return [Preemption(origin, [*own.values()], [*ended.values()]) for origin, (own, ended) in found.items()]


# By their standing, and by whether they were exempt before the change.
_Victims = dict[tuple[Standing, bool], list[Job]]


def _victims(jobs: Sequence[Job], before: Policy, after: Policy, now: float) -> _Victims:
    running = (job for job in jobs if has_started(job) and not _is_exempt(after, job, now))
    return grouped(
        ((Standing(job["partitions"], job["qos"].lower()), _is_exempt(before, job, now)), job) for job in running
    )


def _ended_by(job: Job, victims: _Victims, before: Policy, after: Policy) -> Iterator[tuple[Origin, list[Job]]]:
    for partition in filter(after.cluster.partitions.__contains__, split(job["partitions"])):
        standing, here = Standing(partition, job["qos"].lower()), job.copy()
        here["partitions"] = partition
        rights = {key: origin for key in victims if (origin := _right(after, standing, key[0]))}
        if not rights or not (now := judge_pending(after, here)).can_start:
            continue
        was = judge_pending(before, here)
        is_at_limit = job["reason"].startswith(_AT_A_LIMIT)
        if is_at_limit and (was.limits, before.cluster.licenses) == (now.limits, after.cluster.licenses):
            continue
        had = set(before.cluster.partitions[partition].nodes) if was.can_start and not is_at_limit else set()
        nodes = _usable_nodes(after, here)
        for (victim, was_exempt), origin in rights.items():
            new = nodes if was_exempt or not _right(before, standing, victim) else nodes - had
            if ended := [each for each in victims[victim, was_exempt] if not new.isdisjoint(expand(each["nodes"]))]:
                yield origin, ended


def _usable_nodes(policy: Policy, job: Job) -> set[str]:
    """The nodes of the job's partition on which it could run."""
    required = expand(job["required_nodes"])
    if required and job["node_count"] == str(len(required)):
        return set(required)
    kinds = grouped((policy.cluster.nodes[name], name) for name in policy.cluster.partitions[job["partitions"]].nodes)
    fitting = (
        names for names in kinds.values() if judge_pending(policy, {**job, "required_nodes": names[0]}).can_start
    )
    return {*required, *(name for names in fitting for name in names)}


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
