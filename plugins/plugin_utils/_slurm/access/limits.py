"""The limits of QOS and associations: which of them hold for a job, and whether they let it in and let it start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ....module_utils._slurm.accounts.settings import resources
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.software.versions import Version
from . import releases
from .request import minutes
from .verdict import ENDLESS, Limit, Obstacle, Origin

# How much a job asks for of each TRES.
Amounts = Mapping[str, int]

# What a limit counts.
SUBMITTED, RUNNING, ACCRUING = "submitted jobs", "running jobs", "jobs that gain age priority"
SIZE, SIZE_PER_NODE, LEAST_SIZE = "TRES", "TRES on each node", "the fewest TRES"
TRES_MINUTES, TRES_BUDGET, WALL, WALL_BUDGET = "TRES minutes", "used TRES minutes", "minutes", "used minutes"
BUDGETS = (TRES_BUDGET, WALL_BUDGET)
_ON_TIME = (TRES_MINUTES, WALL, *BUDGETS)


class Rule(NamedTuple):
    counts: str
    # Slurm's reason, with {} for the resource. It is empty for a limit that holds no job up.
    reason: str
    # The limits of a QOS that override this one of an association, beside the one of its own name.
    overridden_by: tuple[str, ...] = ()


# In the order in which Slurm checks a submission.
RULES = {
    "qos": {
        "MaxTRESPerAccount": Rule(SIZE, "Max{}PerAccount"),
        "MaxTRESPerUser": Rule(SIZE, "QOSMax{}PerUser"),
        "GrpTRES": Rule(SIZE, "QOSGrp{}"),
        "GrpSubmitJobs": Rule(SUBMITTED, "QOSGrpSubmitJobsLimit"),
        "MaxTRESMins": Rule(TRES_MINUTES, "QOSMax{}MinutesPerJob"),
        "GrpTRESMins": Rule(TRES_BUDGET, "QOSGrp{}Minutes"),
        "GrpTRESRunMins": Rule(TRES_MINUTES, "QOSGrp{}RunMinutes"),
        "MaxTRESRunMinsPerAccount": Rule(TRES_MINUTES, "Max{}RunMinsPerAccount"),
        "MaxTRESRunMinsPerUser": Rule(TRES_MINUTES, "Max{}RunMinsPerUser"),
        "MaxWall": Rule(WALL, "QOSMaxWallDurationPerJobLimit"),
        "GrpWall": Rule(WALL_BUDGET, "QOSGrpWallLimit"),
        "MaxTRES": Rule(SIZE, "QOSMax{}PerJob"),
        "MaxTRESPerNode": Rule(SIZE_PER_NODE, "QOSMax{}PerNode"),
        "MaxSubmitJobsPerAccount": Rule(SUBMITTED, "MaxSubmitJobsPerAccount"),
        "MaxSubmitJobsPerUser": Rule(SUBMITTED, "QOSMaxSubmitJobPerUserLimit"),
        "MinTRES": Rule(LEAST_SIZE, "QOSMin{}"),
        "GrpJobs": Rule(RUNNING, "QOSGrpJobsLimit"),
        "MaxJobsPerAccount": Rule(RUNNING, "MaxJobsPerAccount"),
        "MaxJobsPerUser": Rule(RUNNING, "QOSMaxJobsPerUserLimit"),
        "GrpJobsAccrue": Rule(ACCRUING, ""),
        "MaxJobsAccruePerAccount": Rule(ACCRUING, ""),
        "MaxJobsAccruePerUser": Rule(ACCRUING, ""),
    },
    "association": {
        "GrpTRES": Rule(SIZE, "AssocGrp{}"),
        "GrpSubmitJobs": Rule(SUBMITTED, "AssocGrpSubmitJobsLimit"),
        "GrpTRESMins": Rule(TRES_BUDGET, "AssocGrp{}Minutes"),
        "GrpTRESRunMins": Rule(TRES_MINUTES, "AssocGrp{}RunMinutes"),
        "GrpWall": Rule(WALL_BUDGET, "AssocGrpWallLimit"),
        "MaxTRES": Rule(SIZE, "AssocMax{}PerJob"),
        "MaxTRESPerNode": Rule(SIZE_PER_NODE, "AssocMax{}PerNode"),
        "MaxSubmitJobs": Rule(SUBMITTED, "AssocMaxSubmitJobLimit", ("MaxSubmitJobsPerAccount", "MaxSubmitJobsPerUser")),
        "MaxTRESMins": Rule(TRES_MINUTES, "AssocMax{}MinutesPerJob"),
        "MaxWall": Rule(WALL, "AssocMaxWallDurationPerJobLimit"),
        "GrpJobs": Rule(RUNNING, "AssocGrpJobsLimit"),
        "MaxJobs": Rule(RUNNING, "AssocMaxJobsLimit", ("MaxJobsPerAccount", "MaxJobsPerUser")),
        "GrpJobsAccrue": Rule(ACCRUING, ""),
        "MaxJobsAccrue": Rule(ACCRUING, "", ("MaxJobsAccruePerAccount", "MaxJobsAccruePerUser")),
    },
}
# LimitFactor multiplies these limits of associations, and no others.
_SCALED = ("GrpTRES", "MaxTRES")
# The flags of a job's QOS that lift a limit of the partition.
_LIFTING = {"MaxTime": "partitiontimelimit", "MaxNodes": "partitionmaxnodes", "MinNodes": "partitionminnodes"}
_PAIRED = {"GrpTRES": "MaxTRESPerUser", "MaxTRESPerUser": "GrpTRES"}
# In Slurm's own order.
_RESOURCE_WORDS = {
    "cpu": "Cpu",
    "mem": "Memory",
    "energy": "Energy",
    "node": "Node",
    "billing": "Billing",
    "gres": "GRES",
    "license": "License",
    "bb": "BB",
}
# Slurm's oldest reasons do not follow the pattern of the others.
_OLDER_REASONS = {
    **{
        f"{holder}{rest}": f"{holder}{rest.replace('Memory', 'Mem')}Limit"
        for holder in ("QOS", "Assoc")
        for rest in ("GrpCpu", "GrpMemory", "GrpNode", "MaxCpuPerJob", "MaxCpuMinutesPerJob", "MaxNodePerJob")
    },
    **{
        f"{holder}GrpCpu{rest}": f"{holder}GrpCPU{rest}Limit"
        for holder in ("QOS", "Assoc")
        for rest in ("Minutes", "RunMinutes")
    },
    "QOSMaxCpuPerUser": "QOSMaxCpuPerUserLimit",
    "QOSMaxNodePerUser": "QOSMaxNodePerUserLimit",
    "QOSMinCpu": "QOSMinCpuNotSatisfied",
}


def rule_of(limit: Limit) -> Rule:
    return RULES[limit.origin.entity][limit.origin.name]


def obstacle_of(limit: Limit) -> Obstacle:
    reason = rule_of(limit).reason.format(_RESOURCE_WORDS.get(limit.resource.partition("/")[0], "Unknown"))
    reason = _OLDER_REASONS.get(reason, reason)
    return Obstacle(reason.replace("Memory", "Mem") if reason.startswith("Assoc") else reason, limit.origin)


@lru_cache(maxsize=4096)
def amounts_of(name: str, value: str) -> Amounts:
    """What a limit's value allows, by resource. A value that is not set, or that sacctmgr refuses, allows anything."""
    try:
        if "TRES" in name:
            found = resources(",".join(item for item in split(value) if not item.endswith("=-1")))
            return {each: int(found[each]) for each in sorted(found, key=_place_among_resources)}
        amount = minutes(value) if name.endswith("Wall") else int(value)
    except ValueError:
        return {}
    return {"": amount} if 0 <= amount < ENDLESS else {}


def _place_among_resources(resource: str) -> tuple[int, str]:
    return [*_RESOURCE_WORDS, resource.partition("/")[0]].index(resource.partition("/")[0]), resource


def is_within(new: Origin, old: Origin | None) -> bool:
    """Whether it is the same limit as the old one, and no lower for any resource."""
    before = amounts_of(old.name, old.value) if old and old[:3] == new[:3] else {}
    return all(amount >= before.get(each, ENDLESS**2) for each, amount in amounts_of(new.name, new.value).items())


def limits_of(entity: str, holder: str, settings: Mapping[str, str], used: Amounts) -> Iterator[Limit]:
    """The limits that are set on one QOS or association."""
    for name, rule in RULES[entity].items():
        if value := settings.get(name):
            for resource, amount in amounts_of(name, value).items():
                spent = used.get(resource or "wall", 0) if rule.counts in BUDGETS else 0
                yield Limit(Origin(entity, holder, name, value), resource, amount, spent)


class Qos(NamedTuple):
    name: str
    # In lower case.
    flags: frozenset[str]
    limits: tuple[Limit, ...]
    limit_factor: float | None
    usage_factor: float
    settings: Mapping[str, str]

    def lifts(self, limit_of_partition: str) -> bool:
        return _LIFTING.get(limit_of_partition) in self.flags

    def origin(self, name: str) -> Origin:
        return Origin("qos", self.name, name, self.settings.get(name, ""))


class TimeLimit(NamedTuple):
    minutes: int | None
    # The limit that gave the job its time, where it asked for none.
    source: Limit | None = None


class Overriding(NamedTuple):
    """What the QOS of a job and of its partition do to the limits of associations."""

    # Pairs of a limit's name and its resource.
    taken: frozenset[tuple[str, str]]
    limit_factor: float | None

    def left_of(self, limits: tuple[Limit, ...]) -> tuple[Limit, ...]:
        return tuple(
            _scaled(limit, self.limit_factor)
            for limit in limits
            if _key(limit) not in self.taken
            and self.taken.isdisjoint((name, limit.resource) for name in rule_of(limit).overridden_by)
        )


class Limits:
    """The limits on the jobs of one association, in one partition and one QOS."""

    def __init__(
        self,
        version: Version,
        is_safe: bool,
        of_association: tuple[Limit, ...],
        of_job: Qos | None,
        of_partition: Qos | None,
    ) -> None:
        self._version, self._is_safe, self._of_association = version, is_safe, of_association
        order = (of_job, of_partition) if of_job and "overpartqos" in of_job.flags else (of_partition, of_job)
        self._qos = [qos for qos in order if qos]
        self._factor = next((qos.limit_factor for qos in self._qos if qos.limit_factor is not None), 0)
        self._usage_factor = of_job.usage_factor if of_job else 1
        self._time_factor = self._usage_factor if of_job and "usagefactorsafe" in of_job.flags else 1
        self._denies = not self._qos or any("denyonlimit" in qos.flags for qos in self._qos)
        of_qos = self._of_qos(is_paired=False)
        self.overriding = Overriding(frozenset(map(_key, of_qos)), self._factor)
        self.holding = (*of_qos, *self.overriding.left_of(of_association))

    def _of_qos(self, is_paired: bool) -> list[Limit]:
        """The first QOS that limits a resource in some way overrides the second."""
        found: list[Limit] = []
        for qos in self._qos:
            taken = set(map(_key, found))
            taken |= {(_PAIRED[name], each) for name, each in taken if is_paired and name in _PAIRED}
            found += (limit for limit in qos.limits if _key(limit) not in taken)
        return found

    def _at_submission(self) -> Iterator[Limit]:
        """Of the accounts' limits on time, a submission is compared only with the nearest."""
        of_qos = self._of_qos(releases.GROUP_AND_USER_LIMITS_ARE_ONE.covers(self._version))
        yield from of_qos
        seen = set()
        for limit in Overriding(frozenset(map(_key, of_qos)), self._factor).left_of(self._of_association):
            if _key(limit) not in seen or rule_of(limit).counts not in _ON_TIME:
                seen.add(_key(limit))
                yield limit

    def that_can_matter(self, limits: tuple[Limit, ...], most: Amounts, minutes: int | None) -> tuple[Limit, ...]:
        """Leaves out the limits of an association that change nothing for one job of at most this size and time."""
        found = [limit for limit in limits if self._can_matter(limit, most, minutes)]
        # One limit on time may hide another.
        if any(rule_of(limit).counts in _ON_TIME for limit in found):
            return tuple(limit for limit in limits if limit in found or rule_of(limit).counts in _ON_TIME)
        return tuple(found)

    def _can_matter(self, limit: Limit, most: Amounts, minutes: int | None) -> bool:
        counts, left = rule_of(limit).counts, limit.amount - limit.used
        count = most.get(limit.resource, 0) if limit.resource else 1
        if counts not in _ON_TIME:
            return counts != ACCRUING and min(left, _scaled(limit, self._factor).amount) < count
        if counts == TRES_BUDGET and not self._is_safe and not self._denies:
            return left <= 0
        return count > 0 and (minutes is None or left <= count * minutes * max(1, self._time_factor))

    def admit(self, asked: Amounts, time: TimeLimit, max_time: int, jobs: int) -> tuple[Obstacle | None, TimeLimit]:
        """Why a submission is refused, and the time limit that it has from here on.

        Without DenyOnLimit only the number of submitted jobs refuses one. A job that asks for no time gets the longest
        that the limits allow.
        """
        for limit in self._at_submission() if self._denies else self.holding:
            counts = rule_of(limit).counts
            if counts in (WALL, WALL_BUDGET) or (counts in (TRES_MINUTES, TRES_BUDGET) and self._denies):
                count = asked.get(limit.resource, 0) if limit.resource else 1
                is_of_association = limit.origin.entity != "qos"
                if not count or (time.minutes is not None and is_of_association and not self._denies):
                    continue
                longest = limit.amount // count
                if time.minutes is None:
                    time = TimeLimit(longest or max_time, limit)
                elif time.source and time.minutes > longest:
                    time = TimeLimit(longest, limit)
                is_over = (self._denies or is_of_association) and (time.minutes or 0) > longest
            elif counts == SUBMITTED:
                is_over = jobs > limit.amount
            else:
                is_over = self._denies and _is_wrong_size(limit, asked)
            if is_over:
                return obstacle_of(limit), time
        return None, time

    def obstacle_before_nodes(self, time: TimeLimit) -> Obstacle | None:
        """The limits that Slurm checks before it looks for nodes."""
        for limit in sorted(self.holding, key=lambda limit: rule_of(limit).counts == WALL):
            counts = rule_of(limit).counts
            if counts == RUNNING:
                is_over = limit.amount == 0
            elif counts == WALL:
                is_over = self._wall_minutes(time, limit) > limit.amount
            elif counts == WALL_BUDGET:
                left = limit.amount - limit.used
                is_over = left <= 0 or (self._is_safe and self._wall_minutes(time, limit) > left)
            else:
                continue
            if is_over:
                return obstacle_of(limit)
        return None

    def _wall_minutes(self, time: TimeLimit, limit: Limit) -> int:
        """A job that asked for no time is taken to ask for no more than the limit allows."""
        asked = ENDLESS if time.minutes is None else time.minutes
        if time.minutes is None or time.source:
            asked = min(asked, limit.amount) if time.source else limit.amount or ENDLESS
        return int(asked * self._time_factor)

    def most_nodes(self) -> Limit | None:
        """The lowest limit on nodes. Slurm looks for no more than that, and here heeds only the first QOS's factor."""
        on_nodes = [limit for limit in self.holding if limit.resource == "node" and rule_of(limit).counts == SIZE]
        if not on_nodes:
            return None
        found = [limit for limit in on_nodes if limit.origin.entity == "qos"]
        has_group = any(limit.origin.name == "GrpTRES" for limit in found)
        has_each = any(limit.origin.name != "GrpTRES" for limit in found)
        factor = self._qos[0].limit_factor if self._qos else None
        for limit in self._of_association:
            name = limit.origin.name
            if limit.resource == "node" and name in _SCALED and not (has_group if name == "GrpTRES" else has_each):
                found.append(_scaled(limit, factor))
        return min(found, key=lambda limit: limit.amount)

    def obstacle_with_nodes(self, given: Amounts, minutes: int) -> Obstacle | None:
        """The limits that Slurm checks once it knows what the job would be given."""
        minutes = int(minutes * self._time_factor)
        for limit in self.holding:
            counts, needed = rule_of(limit).counts, given.get(limit.resource, 0) * minutes
            if counts == TRES_MINUTES:
                is_over = needed > limit.amount
            elif counts == TRES_BUDGET:
                left = limit.amount - (limit.used if self._usage_factor else 0)
                is_over = needed > 0 and (left <= 0 or (self._is_safe and needed > left))
            else:
                is_over = _is_wrong_size(limit, given)
            if is_over:
                return obstacle_of(limit)
        return None


def _key(limit: Limit) -> tuple[str, str]:
    return limit.origin.name, limit.resource


def _scaled(limit: Limit, factor: float | None) -> Limit:
    if factor and factor > 0 and limit.origin.name in _SCALED:
        return limit._replace(amount=int(limit.amount * factor))
    return limit


def _is_wrong_size(limit: Limit, amounts: Amounts) -> bool:
    counts, amount = rule_of(limit).counts, amounts.get(limit.resource, 0)
    if counts == SIZE_PER_NODE:
        return amount // amounts["node"] > limit.amount
    return amount > limit.amount if counts == SIZE else counts == LEAST_SIZE and amount < limit.amount


def relative_to(limits: Iterable[Limit], whole: Amounts) -> tuple[Limit, ...]:
    """Under the flag Relative, each limit on a TRES is a percentage of the partition or the cluster."""
    return tuple(
        limit._replace(amount=min(limit.amount, 100) * whole.get(limit.resource, 0) // 100) if limit.resource else limit
        for limit in limits
    )
