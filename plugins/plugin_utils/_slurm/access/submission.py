"""What slurmctld does with a submission, step by step in its own order, and so the verdict on a user's job."""

from __future__ import annotations

from ....module_utils._slurm.conf.values import leading_int, split
from ....module_utils._slurm.hostlist import fold
from . import releases
from .associations import Association
from .limits import TimeLimit
from .partitions import FEATURE, Cluster, Partition
from .placement import NO_SUCH_NODES, asked_for, sized, within_memory_limit
from .policy import ACCESS_DENIED, GROUP_DENIED, INVALID_ACCOUNT, INVALID_QOS, ROOT_DENIED, Person, Policy
from .request import PLAIN_JOB, Request
from .scheduling import (
    PARTITION_CONFIG,
    PARTITION_DOWN,
    PARTITION_NODE_LIMIT,
    WRONG_NODE_COUNT,
    WRONG_TIME,
    QueuedJob,
)
from .verdict import ANYONE, ENDLESS, Obstacle, Origin, Verdict

_INVALID_PARTITION = "Invalid partition name specified"
_PARTITION_CLOSED = "Required partition not available (inactive or drain)"
_PARTITION_UNFIT = "Requested partition configuration not available now"
_INVALID_GRES = "Invalid generic resource (gres) specification"
_INVALID_NODE = "Invalid node name specified"
_WRONG_TASK_COUNT = "Task count specification invalid"


class _Refused(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


def _refuse(reason: str, origin: Origin | None, detail: str = "") -> _Refused:
    return _Refused(Obstacle(reason, origin, detail))


def judge(policy: Policy, user: str, job: Request = PLAIN_JOB) -> Verdict:
    """Whether sbatch accepts this user's job, and whether it then starts on an empty cluster."""
    return verdict_for(policy, policy.person(user), job).for_user(user)


def verdict_for(policy: Policy, person: Person, job: Request) -> Verdict:
    """The same for all users who are alike, with ANYONE in place of their names."""
    if job.components:
        return _heterogeneous(policy, person, job)
    try:
        queued = _taken_in(policy, person, sized(job, policy.version))
    except _Refused as refused:
        return Verdict(False, refused.obstacle, doubts=policy.doubts)
    try:
        return _checked(queued).verdict()
    except _Refused as refused:
        return queued.verdict_in(queued.partitions[0], False, refused.obstacle)


def queued_job(policy: Policy, person: Person, job: Request) -> QueuedJob | None:
    """The job as it enters the queue, or None if it is refused."""
    try:
        return _checked(_taken_in(policy, person, sized(job, policy.version)))
    except _Refused:
        return None


def _heterogeneous(policy: Policy, person: Person, job: Request) -> Verdict:
    if origin := policy.cluster.builtin_scheduler:
        return Verdict(False, Obstacle("Requested operation not supported on this system", origin))
    verdicts = [verdict_for(policy, person, each) for each in (job._replace(components=()), *job.components)]
    worst = min(verdicts, key=lambda verdict: (verdict.is_accepted, verdict.can_start))
    doubt = "The components of a heterogeneous job are judged one by one, and must also fit all at once."
    return worst._replace(doubts=(*worst.doubts, doubt))


def _taken_in(policy: Policy, person: Person, job: Request) -> QueuedJob:
    """Chooses the partitions, the association and the QOS. The first partition is the one that gives defaults."""
    _check_names(policy, job)
    partitions = _partitions(policy.cluster, job)
    association = _association(policy, person, job, partitions)
    qos = job.qos or policy.database.default_qos(association)
    if obstacle := policy.closed_qos(association, qos):
        raise _Refused(obstacle)
    account = association.accounts[0] if association else job.account or person.default_account
    return QueuedJob(
        policy, person.identity, job, partitions, association, account, policy.qos.get(qos), TimeLimit(job.minutes)
    )


def _check_names(policy: Policy, job: Request) -> None:
    cluster = policy.cluster
    for name, __ in (*job.gres_per_node, *job.gres_per_job):
        if name.partition(":")[0] not in split(cluster.text("GresTypes")):
            raise _refuse(_INVALID_GRES, cluster.origin("GresTypes"), f"GresTypes lacks {name.partition(':')[0]}")
    if job.array_size and job.array_end >= leading_int(cluster.text("MaxArraySize") or "1001"):
        detail = f"an array's indexes must be below MaxArraySize, which is {cluster.text('MaxArraySize') or 1001}"
        raise _refuse("Invalid job array specification", cluster.origin("MaxArraySize"), detail)
    if policy.has_dynamic_nodes:
        return
    for feature in FEATURE.findall(job.constraint):
        if feature not in cluster.features:
            raise _refuse("Invalid feature specification", None, f"no node has the feature {feature}")
    if unknown := [
        name for name in (*job.required_nodes, *job.eligible_nodes, *job.excluded) if name not in cluster.nodes
    ]:
        raise _refuse(_INVALID_NODE, None, f"there is no node {fold(unknown)}")
    if both := set(job.required_nodes).intersection(job.excluded):
        raise _refuse(_INVALID_NODE, None, f"the job both asks for {fold(both)} and excludes it")


def _partitions(cluster: Cluster, job: Request) -> tuple[Partition, ...]:
    for name in job.partitions:
        if name not in cluster.partitions:
            raise _refuse(_INVALID_PARTITION, None, f"there is no partition {name}")
    asked = [cluster.partitions[name] for name in job.partitions]
    if not asked:
        if not cluster.default_partition:
            raise _refuse("No partition specified or system default partition", None, "no partition is the default")
        asked = [cluster.default_partition]
    if all(partition.takes_jobs for partition in asked):
        return tuple(asked)
    if releases.ONE_WAY_TO_TRY_PARTITIONS.covers(cluster.version):
        asked.sort(key=lambda partition: -partition.tier)
    if found := tuple(filter(None, map(_open_alternate, asked))):
        return found
    raise _refuse(_PARTITION_CLOSED, asked[0].origin("State"))


def _open_alternate(partition: Partition) -> Partition | None:
    """The partition itself if it takes jobs, or else the first along its Alternate that does."""
    found: Partition | None = partition
    for __ in partition.cluster.partitions:
        if found and not found.takes_jobs:
            found = partition.cluster.partitions.get(found.text("Alternate"))
    return found if found and found.takes_jobs else None


def _association(policy: Policy, person: Person, job: Request, partitions: tuple[Partition, ...]) -> Association | None:
    account, first = job.account or person.default_account, partitions[0]
    association = person.association(account, first)
    if not association and "associations" in policy.cluster.enforced:
        if not account:
            raise _refuse(INVALID_ACCOUNT, Origin("user", ANYONE, "DefaultAccount", ""), "the user is in no account")
        is_member = any(name == account for name, __ in person.associations)
        detail = (
            f"is in the account {account} only for other partitions"
            if is_member
            else f"is not in the account {account}"
        )
        raise _refuse(INVALID_ACCOUNT, None, f"the user {detail}")
    association = association or person.association(person.default_account, first)
    if association and any(person.association(association.accounts[0], each) is not association for each in partitions):
        reason = "Multiple partition job request not supported when a partition is set in the association"
        raise _refuse(reason, None, "the user has an association for one of these partitions")
    return association


def _checked(queued: QueuedJob) -> QueuedJob:
    if queued.qos and "requiresreservation" in queued.qos.flags and not queued.request.reservation:
        raise _refuse(INVALID_QOS, queued.qos.origin("Flags"))
    first = queued.partitions[0]
    by_tier = tuple(sorted(queued.partitions, key=lambda partition: -partition.tier))
    if releases.ONE_WAY_TO_TRY_PARTITIONS.covers(queued.policy.version):
        queued = queued._replace(partitions=by_tier)
    queued = _within_partitions(queued, first)
    job, time = queued.request, queued.time
    _check_memory(queued)
    job = _checked_resources(queued.policy.cluster, job)
    if "limits" in queued.policy.cluster.enforced:
        asked = asked_for(job, first)
        for partition in queued.partitions:
            obstacle, time = queued.limits(partition).admit(asked, time, partition.max_minutes, job.array_size or 1)
            if obstacle:
                raise _Refused(obstacle)
    if 0 < job.max_nodes < job.min_nodes:
        raise _refuse(WRONG_NODE_COUNT, None, f"the job needs {job.min_nodes} nodes, and allows {job.max_nodes}")
    queued = queued._replace(request=job, time=time, partitions=by_tier)
    return _tried(queued, job._replace(memory=job.memory or first.default_memory))


def _within_partitions(queued: QueuedJob, first: Partition) -> QueuedJob:
    """Refuses a job as EnforcePartLimits says, and gives it the partitions' MinNodes and DefaultTime."""
    job, cluster = queued.request, queued.policy.cluster
    seen = _checked_partitions(queued)
    fewest = min(seen, key=lambda partition: partition.min_nodes, default=None)
    least = fewest.min_nodes if fewest else ENDLESS
    is_enforced = cluster.part_limits != "NO"
    needs_tasks = releases.MIN_NODES_NEED_TASKS.covers(cluster.version)
    if is_enforced and job.min_nodes > max(1, *(each.max_nodes for each in seen)) and not queued.is_lifted("MaxNodes"):
        raise _refuse(WRONG_NODE_COUNT, first.origin("MaxNodes"))
    if job.min_nodes < least <= (job.max_nodes or ENDLESS) and not (needs_tasks and queued.is_lifted("MinNodes")):
        job = job._replace(min_nodes=least)
    if is_enforced and 0 < job.max_nodes < least and not queued.is_lifted("MinNodes"):
        raise _refuse(WRONG_NODE_COUNT, first.origin("MinNodes"))
    if needs_tasks and 0 < job.tasks < (least if is_enforced and not queued.is_lifted("MinNodes") else job.min_nodes):
        raise _refuse(_WRONG_TASK_COUNT, first.origin("MinNodes"))
    if job.minutes is None and first.default_minutes == 0:
        raise _refuse(WRONG_TIME, first.origin("DefaultTime"))
    minutes = first.default_minutes if job.minutes is None else job.minutes
    if is_enforced and (minutes or 0) > max(each.max_minutes for each in seen) and not queued.is_lifted("MaxTime"):
        raise _refuse(WRONG_TIME, first.origin("MaxTime"))
    return queued._replace(request=job._replace(min_nodes=job.min_nodes or 1), time=TimeLimit(minutes))


def _checked_partitions(queued: QueuedJob) -> list[Partition]:
    """Those that Slurm has looked at: it stops at one that denies the user, even where it then takes the job."""
    mode, job = queued.policy.cluster.part_limits, queued.request
    denials = [ACCESS_DENIED, ROOT_DENIED]
    if releases.GROUPS_ALWAYS_REFUSE.covers(queued.policy.version):
        denials.append(GROUP_DENIED)
    seen, obstacles = [], []
    for partition in queued.partitions:
        obstacle = queued.unfit_for(partition, queued.association_account)
        is_denied = obstacle and obstacle.reason in denials
        outside = (
            job.required_nodes
            and not queued.policy.has_dynamic_nodes
            and set(job.required_nodes).difference(partition.nodes)
        )
        if outside and not is_denied:
            detail = f"the partition {partition.name} does not have {fold(outside)}"
            obstacle = Obstacle("Requested nodes not in this partition", partition.origin("Nodes"), detail)
        if obstacle and (mode == "ALL" or (is_denied and (mode == "ANY" or len(queued.partitions) == 1))):
            raise _Refused(obstacle)
        if is_denied:
            break
        seen.append(partition)
        obstacles.append(obstacle)
    if mode == "ANY" and obstacles[-1] and all(obstacles):
        raise _Refused(obstacles[-1])
    return seen


def _check_memory(queued: QueuedJob) -> None:
    mode = queued.policy.cluster.part_limits
    if queued.request.memory and mode != "NO":
        small = [each for each in queued.partitions if within_memory_limit(queued.request, each) is None]
        if small and (mode == "ALL" or len(small) == len(queued.partitions)):
            raise _refuse("Memory required by task is not available", small[0].max_memory_origin)


def _checked_resources(cluster: Cluster, job: Request) -> Request:
    if obstacle := cluster.lacking_license(job):
        raise _Refused(obstacle)
    if not (job.gres_per_node or job.gres_per_job):
        return job
    if (job.gres_per_job or job.cpus_per_gpu or job.memory_per_gpu) and not cluster.knows_gpus:
        raise _refuse("Requested GRES option unsupported by configured SelectType plugin", cluster.origin("SelectType"))
    for name, count in job.gres_per_job:
        each = dict(job.gres_per_node).get(name)
        most = count // each if each else count
        if job.min_nodes > most or (each and (count % each or 0 < job.max_nodes < most)):
            raise _refuse(_INVALID_GRES, None, f"{count} of {name} cannot be shared among the job's nodes")
        job = job._replace(min_nodes=most, max_nodes=most) if each else job._replace(max_nodes=min(job.max_nodes, most))
    return job


def _tried(queued: QueuedJob, fitted: Request) -> QueuedJob:
    """Slurm tries the partitions at once. It refuses a job that finds no nodes, unless a limit stops it sooner."""
    mode, version = queued.policy.cluster.part_limits, queued.policy.version
    is_lone = len(queued.partitions) == 1 and not releases.ONE_WAY_TO_TRY_PARTITIONS.covers(version)
    untried = [PARTITION_CONFIG] if releases.NO_NODES_TRIED_WHERE_CLOSED.covers(version) else []
    untried += [PARTITION_NODE_LIMIT] if releases.NO_NODES_TRIED_FOR_WRONG_SIZE.covers(version) else []
    last: Obstacle | None = None
    is_kept = is_down = False
    for partition in queued.partitions:
        held = queued.held_by(partition)
        is_down = held is not None and held.reason == PARTITION_DOWN
        if held and not is_down and mode != "NO" and (mode == "ALL" or is_lone):
            raise _Refused(held._replace(reason=_PARTITION_UNFIT))
        if held and (not is_down if is_lone else mode == "ANY" or held.reason in untried):
            last = last or held._replace(reason=PARTITION_CONFIG)
            continue
        # A job that is held up keeps the memory and the CPUs that it last had.
        fitted = fitted if held else within_memory_limit(queued.request, partition) or fitted
        last = queued.without_nodes(partition, fitted)
        queued = queued.after_trying(partition)
        fitted = fitted._replace(is_exclusive=queued.request.is_exclusive)
        if last and last.reason == PARTITION_CONFIG and mode == "ALL":
            raise _Refused(last._replace(reason=_PARTITION_UNFIT))
        if not last or last.reason not in (NO_SUCH_NODES, PARTITION_CONFIG):
            is_kept = True
            if mode != "ALL":
                break
        is_kept = is_kept or (is_down and mode == "ALL" and not is_lone)
    if is_kept or (is_down and not is_lone) or not last or (mode == "NO" and last.reason != NO_SUCH_NODES):
        return queued
    raise _Refused(last if last.reason == NO_SUCH_NODES else last._replace(reason=_PARTITION_UNFIT))
