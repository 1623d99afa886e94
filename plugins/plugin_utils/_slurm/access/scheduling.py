"""Whether a job that slurmctld has taken in would start on an empty cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from . import releases
from .associations import Association
from .limits import Amounts, Limits, Qos, TimeLimit, obstacle_of
from .partitions import Partition
from .placement import (
    NO_SUCH_NODES,
    NODES_OUT_OF_SERVICE,
    RESOURCES,
    asked_for,
    has_any_node,
    within_memory_limit,
)
from .policy import ACCESS_DENIED, Identity, Policy
from .request import Request
from .verdict import ENDLESS, Obstacle, Verdict

TOO_MANY_CPUS = "More processors requested than permitted"
WRONG_NODE_COUNT = "Node count specification invalid"
WRONG_TIME = "Requested time limit is invalid (missing or exceeds some limit)"
# squeue's reasons for a job that its partition holds up.
PARTITION_CONFIG, PARTITION_DOWN, PARTITION_NODE_LIMIT = "PartitionConfig", "PartitionDown", "PartitionNodeLimit"
_REASONS = {WRONG_TIME: "PartitionTimeLimit", WRONG_NODE_COUNT: PARTITION_NODE_LIMIT}
# Slurm looks for no more for one job.
_MOST_NODES = 500_000


class QueuedJob(NamedTuple):
    """A job with the partitions, association, QOS and time limit that Slurm has chosen for it."""

    policy: Policy
    identity: Identity
    request: Request
    # In the order in which they are tried.
    partitions: tuple[Partition, ...]
    association: Association | None
    account: str
    qos: Qos | None
    time: TimeLimit

    def verdict(self) -> Verdict:
        """In the first partition in which it can start, or else with the obstacle of the first."""
        obstacles, job = [], self
        for partition in self.partitions:
            held = job.held_by(partition)
            obstacles.append(held or job.over_a_limit(partition))
            if obstacles[-1] is None:
                return self.verdict_in(partition, True, None)
            job = job if held else job.after_trying(partition)
        return self.verdict_in(self.partitions[0], True, obstacles[0])

    def after_trying(self, partition: Partition) -> QueuedJob:
        """In old releases, a job that has looked for whole nodes in one partition wants them everywhere."""
        if not partition.gives_whole_nodes or not releases.EXCLUSIVE_STAYS.covers(self.policy.version):
            return self
        fitted = self._fitted(partition)
        outcome = self.without_nodes(partition, fitted)
        has_searched = not outcome or outcome.reason in (NO_SUCH_NODES, NODES_OUT_OF_SERVICE, RESOURCES)
        is_exclusive = self.request.is_exclusive or (has_searched and has_any_node(fitted, partition))
        return self._replace(request=self.request._replace(is_exclusive=is_exclusive))

    def _fitted(self, partition: Partition) -> Request:
        return within_memory_limit(self.request, partition) or self.request

    def verdict_in(self, partition: Partition, is_accepted: bool, obstacle: Obstacle | None) -> Verdict:
        limits = self.limits(partition).holding + partition.limits_on(self.qos)
        qos = self.qos.name if self.qos else ""
        return Verdict(is_accepted, obstacle, partition.name, self.account, qos, limits, tuple(self._doubts(partition)))

    def limits(self, partition: Partition) -> Limits:
        return self.policy.limits(self.association, partition, self.qos)

    def is_lifted(self, limit: str) -> bool:
        return self.qos is not None and self.qos.lifts(limit)

    @property
    def association_account(self) -> str:
        """Where associations are not enforced, the job's own account may be any word."""
        return self.association.accounts[0] if self.association else ""

    def unfit_for(self, partition: Partition, account: str) -> Obstacle | None:
        """The partition's check of a job, as sbatch's error. Slurm makes it at submission, and again in the queue."""
        policy, job = self.policy, self.request
        if partition.text("ReqResv") == "YES" and not job.reservation:
            return Obstacle(ACCESS_DENIED, partition.origin("ReqResv"))
        if obstacle := policy.closed_to_user(partition, self.identity):
            return obstacle
        of_groups = policy.closed_to_groups(partition, self.identity)
        if of_groups and releases.GROUPS_ALWAYS_REFUSE.covers(policy.version):
            return of_groups
        obstacle = self._too_big_for(partition)
        if obstacle or policy.cluster.part_limits == "NO":
            return obstacle
        return policy.closed_to_qos(partition, self.qos) or of_groups or policy.closed_to_account(partition, account)

    def _too_big_for(self, partition: Partition) -> Obstacle | None:
        job, name = self.request, partition.name
        if not self.policy.has_dynamic_nodes:
            cpus, nodes = partition.cpus, partition.whole["node"]
            if partition.starts_jobs and job.cpus > cpus:
                return Obstacle(TOO_MANY_CPUS, partition.origin("Nodes"), f"the partition {name} has {cpus} CPUs")
            if partition.starts_jobs and job.cpus > partition.max_cpus_per_node * nodes:
                return Obstacle(TOO_MANY_CPUS, partition.origin("MaxCPUsPerNode"))
            if partition.starts_jobs and job.min_nodes > nodes:
                return Obstacle(WRONG_NODE_COUNT, partition.origin("Nodes"), f"the partition {name} has {nodes} nodes")
        if not partition.starts_jobs:
            return None
        is_over = {
            "MinNodes": 0 < job.min_nodes < partition.min_nodes,
            "MaxNodes": job.max_nodes > partition.max_nodes,
            "MaxTime": (self.time.minutes or 0) > partition.max_minutes,
        }
        for key in filter(is_over.get, is_over):
            if not self.is_lifted(key):
                origin, source = partition.origin(key), self.time.source
                if key == "MaxTime" and source:
                    detail = f"a job without a time limit gets that of {source}, which is above {origin}"
                    return Obstacle(WRONG_TIME, source.origin, detail)
                return Obstacle(WRONG_TIME if key == "MaxTime" else WRONG_NODE_COUNT, origin)
        return None

    def held_by(self, partition: Partition) -> Obstacle | None:
        """What of the partition's own settings keeps the job waiting, with squeue's reason."""
        if obstacle := self.unfit_for(partition, self.account):
            return obstacle._replace(reason=_REASONS.get(obstacle.reason, PARTITION_CONFIG))
        if not partition.starts_jobs:
            return Obstacle(PARTITION_DOWN if partition.takes_jobs else "PartitionInactive", partition.origin("State"))
        if partition.max_memory_origin and within_memory_limit(self.request, partition) is None:
            return Obstacle("MaxMemPerLimit", partition.max_memory_origin)
        return None

    def without_nodes(self, partition: Partition, fitted: Request) -> Obstacle | None:
        """What ends Slurm's search for nodes. `fitted` is the request as within_memory_limit() leaves it."""
        outcome = self._search(partition, fitted)
        return outcome if isinstance(outcome, Obstacle) else None

    def _search(self, partition: Partition, fitted: Request) -> Amounts | Obstacle:
        """The TRES that the job would be given, or the first obstacle that Slurm meets on its way to them."""
        policy, job, limits = self.policy, self.request, self.limits(partition)
        if obstacle := limits.obstacle_before_nodes(self.time):
            return obstacle
        obstacle = policy.closed_to_qos(partition, self.qos)
        obstacle = obstacle or policy.closed_to_account(partition, self.association_account)
        if not releases.GROUPS_ALWAYS_REFUSE.covers(policy.version):
            obstacle = obstacle or policy.closed_to_groups(partition, self.identity)
        if obstacle:
            return obstacle._replace(reason=PARTITION_CONFIG)
        least = job.min_nodes if self.is_lifted("MinNodes") else max(job.min_nodes, partition.min_nodes)
        most = job.max_nodes if job.max_nodes and self.is_lifted("MaxNodes") else partition.max_nodes
        most = min(most, job.max_nodes or _MOST_NODES)
        limit = limits.most_nodes()
        outcome = policy.placement(job, fitted, partition, least, min(most, limit.amount) if limit else most)
        if isinstance(outcome, Obstacle):
            if outcome.reason == NO_SUCH_NODES and not policy.has_dynamic_nodes and not has_any_node(fitted, partition):
                return outcome
            if limit and limit.amount < least:
                return obstacle_of(limit)
            if most < least:
                return Obstacle(PARTITION_CONFIG, partition.origin("MaxNodes" if most < job.min_nodes else "MinNodes"))
            if policy.has_dynamic_nodes:
                return asked_for(job, partition)
            if limit and not isinstance(policy.placement(job, fitted, partition, least, most), Obstacle):
                return outcome._replace(origin=limit.origin, detail=f"the job needs more nodes than {limit} allows")
        return outcome

    def most_amounts(self, partition: Partition) -> Amounts:
        """Of each TRES, the more of what the job asks for and what it would be given."""
        given = self._search(partition, self._fitted(partition))
        return Counter(asked_for(self.request, partition)) | Counter({} if isinstance(given, Obstacle) else given)

    def over_a_limit(self, partition: Partition) -> Obstacle | None:
        given = self._search(partition, self._fitted(partition))
        if isinstance(given, Obstacle):
            return given
        # Slurm does not put MaxTime in the place of a missing time limit before this check.
        minutes = self.time.minutes if self.time.minutes is not None else partition.default_minutes or ENDLESS
        limits = self.limits(partition)
        obstacle = limits.obstacle_with_nodes(given, minutes)
        if obstacle and minutes == ENDLESS and not limits.obstacle_with_nodes(given, 1):
            detail = f"without a DefaultTime on its partition, the job counts as endless under {obstacle.origin}"
            return obstacle._replace(detail=detail)
        return obstacle

    def _doubts(self, partition: Partition) -> Iterator[str]:
        job = self.request
        yield from self.policy.doubts
        if self.identity.needed_groups(partition):
            yield f"The user's Unix groups are not known, and there is {partition.origin('AllowGroups')}."
        if partition.text("AllocNodes").upper() not in ("", "ALL"):
            yield f"The job must be submitted from a host of {partition.origin('AllocNodes')}."
        if self.qos and "enforceusagethreshold" in self.qos.flags and self.qos.settings.get("UsageThreshold"):
            yield f"The job waits while the user's fair share is below {self.qos.origin('UsageThreshold')}."
        if any(count > 1 for __, count in job.gres_per_job):
            yield "Slurm has rules of thumb for sharing --gpus among nodes, so it may choose other nodes or find none."
        if job.reservation:
            yield f"The job must also fit the reservation {job.reservation}, and be allowed in it."
        if "[" in job.constraint or "*" in job.constraint:
            yield "Any of the features in a constraint with brackets or counts is taken to do."
        if any("@" in name for name, __ in job.licenses):
            yield "The licences that slurmdbd serves are not known, and are taken to be there."
