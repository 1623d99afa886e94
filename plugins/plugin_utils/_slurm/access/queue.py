"""What a change of policy does to the jobs that are already in the queue."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from ....module_utils._slurm.conf.values import leading_int, split, to_seconds
from ....module_utils._slurm.hostlist import expand
from ....module_utils._slurm.live.jobs import has_started
from ....module_utils._slurm.protocol.surveys import Job
from ....module_utils._wording import grouped
from .limits import BUDGETS, Amounts, TimeLimit, amounts_of, is_within, rule_of
from .policy import Policy
from .request import Memory, Request, counts
from .scheduling import QueuedJob
from .verdict import Limit, Obstacle, Origin, Verdict

# A job without a time limit would reach any limit. It is taken to run for a day more.
_ENDLESS_MINUTES = 24 * 60
_SHAPE = ("required_nodes", "node_count", "resources", "cpus", "memory", "gres", "features", "licenses", "reservations")
# Pending jobs that agree in these have the same fate.
_NEEDS = ("user", "account", "qos", "partitions", "time_limit", *_SHAPE)


class Stranding(NamedTuple):
    obstacle: Obstacle
    # squeue shows the partition's MaxTime for a job with no time limit. False where it matters which the job has.
    is_certain: bool


def pending_alike(jobs: Iterable[Job]) -> Iterable[list[Job]]:
    """The pending jobs, in groups that have the same fate."""
    pending = (job for job in jobs if job["state"] == "PENDING")
    return grouped((("+" in job["id"], tuple(map(job.get, _NEEDS))), job) for job in pending).values()


def stranded_jobs(jobs: Iterable[Job], before: Policy, after: Policy) -> dict[Stranding, list[Job]]:
    """The pending jobs that could start before and never can after. One that the model misjudges is thus not blamed."""
    found: dict[Stranding, list[Job]] = defaultdict(list)
    for group in pending_alike(jobs):
        readings = [group[0]]
        shown = (before.cluster.partitions.get(name) for name in split(group[0]["partitions"]))
        if any(each and each.max_minutes == _minutes(group[0]) for each in shown):
            readings.append({**group[0], "time_limit": ""})
        obstacles = [judge_pending(after, job).obstacle for job in readings]
        # Nearly all jobs can still start, and their past does not matter.
        if any(obstacles):
            obstacles = [each for each, job in zip(obstacles, readings) if judge_pending(before, job).can_start]
        if obstacle := next(filter(None, obstacles), None):
            found[Stranding(obstacle, all(obstacles))] += group
    return found


def judge_pending(policy: Policy, job: Job) -> Verdict:
    """Whether a job that squeue shows as pending can ever start."""
    if "+" in job["id"] and (origin := policy.cluster.builtin_scheduler):
        return Verdict(True, Obstacle("None", origin, f"{origin} starts no heterogeneous job"))
    verdicts = []
    for qos in split(job["qos"].lower()) or [""]:
        queued = _queued(policy, job, qos)
        if not queued.partitions:
            obstacle: Obstacle | None = Obstacle("PartitionConfig", None, f"there is no partition {job['partitions']}")
        elif not queued.association and "associations" in policy.cluster.enforced:
            obstacle = Obstacle(
                "InvalidAccount", None, f"the user is not in the account {queued.account or 'of the job'}"
            )
        elif qos and (obstacle := policy.closed_qos(queued.association, qos)):
            obstacle = obstacle._replace(reason="InvalidQOS")
        elif obstacle := policy.cluster.lacking_license(queued.request):
            obstacle = obstacle._replace(reason="Licenses")
        verdicts.append(
            Verdict(True, obstacle, job["partitions"], queued.account, qos) if obstacle else queued.verdict()
        )
    return max(verdicts, key=lambda verdict: verdict.can_start).for_user(job["user"])


def _queued(policy: Policy, job: Job, qos: str) -> QueuedJob:
    person, known = policy.person(job["user"]), policy.cluster.partitions
    partitions = sorted(
        (known[name] for name in split(job["partitions"]) if name in known), key=lambda each: -each.tier
    )
    account = job["account"].lower() or person.default_account
    association = person.association(account, partitions[0]) if partitions else None
    time = TimeLimit(_minutes(job))
    return QueuedJob(
        policy, person.identity, _request(job), tuple(partitions), association, account, policy.qos.get(qos), time
    )


def _minutes(job: Job) -> int | None:
    seconds = to_seconds(job["time_limit"]) or 0
    return -(-seconds // 60) if seconds > 0 else None


def _amounts(job: Job) -> Amounts:
    return amounts_of("TRES", job["resources"])


def _request(job: Job) -> Request:
    return _request_for(tuple((name, job.get(name)) for name in _SHAPE))


@lru_cache(maxsize=4096)
def _request_for(shape: tuple[tuple[str, object], ...]) -> Request:
    """Many users ask for the same."""
    job = cast(Job, dict(shape))
    amounts = _amounts(job)
    least, __, most = job["node_count"].partition("-")
    nodes, cpus = amounts.get("node") or leading_int(least) or 1, amounts.get("cpu", 1)
    each = amounts_of("TRES", f"mem={job['memory']}").get("mem", 0)
    per_node = counts(job["gres"].replace("N/A", ""))
    in_all = {name[5:]: count for name, count in amounts.items() if name.startswith("gres/") and not per_node}
    typed = {name.partition(":")[0] for name in in_all if ":" in name}
    return Request(
        reservation=job["reservations"],
        min_nodes=nodes,
        max_nodes=leading_int(most),
        cpus=cpus,
        cpus_per_node=leading_int(job["cpus"]) or 1,
        # squeue does not say whether the memory is for each CPU, but the sum does.
        memory=Memory(each, cpus > nodes and amounts.get("mem", 0) > each * nodes) if each else None,
        gres_per_node=tuple(per_node.items()),
        gres_per_job=tuple((name, count) for name, count in in_all.items() if name not in typed),
        constraint=job["features"],
        licenses=tuple(counts(job["licenses"]).items()),
        required_nodes=tuple(expand(job["required_nodes"])),
    )


def ended_jobs(jobs: Sequence[Job], before: Policy, after: Policy, now: float) -> dict[Origin, list[Job]]:
    """The running jobs that a new or lower limit would end before their own time is up, by that limit."""
    later = _ending(jobs, after, now)
    earlier = _ending(jobs, before, now) if later else {}
    found = defaultdict(list)
    for job in jobs:
        # A job that one limit would end anyway may be ended sooner by a lower one.
        if (origin := later.get(job["number"])) and not is_within(origin, earlier.get(job["number"])):
            found[origin].append(job)
    return found


def _ending(jobs: Iterable[Job], policy: Policy, now: float) -> dict[str, Origin]:
    """By the job's number. With `safe`, Slurm ends no job at a limit."""
    ended: dict[str, Origin] = {}
    if "safe" in policy.cluster.enforced or "limits" not in policy.cluster.enforced:
        return ended
    spending: dict[Limit, list[Job]] = defaultdict(list)
    spent: Counter[Limit] = Counter()
    for job in filter(has_started, jobs):
        queued = _queued(policy, job, job["qos"].lower())
        left = max(1, round((job["end"] - now) / 60)) if _minutes(job) else _ENDLESS_MINUTES
        if not queued.partitions:
            continue
        for shared in queued.limits(queued.partitions[0]).holding:
            if shared.origin.name != "MaxTRESMins" and rule_of(shared).counts not in BUDGETS:
                continue
            limit = shared._replace(origin=shared.origin.for_user(job["user"]))
            count = _amounts(job).get(limit.resource, 0) if limit.resource else 1
            if limit.origin.name == "MaxTRESMins" and count * ((now - job["since"]) / 60 + left) > limit.amount:
                ended[job["number"]] = limit.origin
            elif rule_of(limit).counts in BUDGETS and count:
                spending[limit].append(job)
                spent[limit] += count * left
    for limit, sharing in spending.items():
        if limit.used + spent[limit] > limit.amount:
            ended.update(dict.fromkeys((job["number"] for job in sharing), limit.origin))
    return ended
