"""The ways in which users may submit: each account, partition and QOS, and whether a small job starts that way.

Thousands of users may each have limits of their own, of which few can matter to a job that asks for nothing. Such a
job is therefore judged once for each set of limits that can, and whole verdicts are made only on request.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Optional

from .associations import Association
from .limits import Amounts, Limits
from .partitions import Partition
from .policy import Person, Policy
from .request import Request
from .submission import queued_job, verdict_for
from .verdict import Limit, Obstacle

# The most TRES and the minutes of a small job.
_Needs = tuple[Amounts, Optional[int]]


class Right(NamedTuple):
    # account, partition, qos or privilege.
    kind: str
    name: str


class Way:
    """One partition and QOS, for all who may use them. The person and the account stand for any of those."""

    def __init__(self, policy: Policy, person: Person, account: str, partition: Partition, qos: str) -> None:
        self._policy, self._person, self._association = policy, person, person.association(account, partition)
        self.partition, self.qos = partition, qos
        self._job = Request((partition.name,), account, qos)
        # Without those of the association.
        self.limits = policy.limits(
            self._association and self._association.with_limits(()), partition, policy.qos.get(qos)
        )
        self.shared_limits = self.limits.holding + partition.limits_on(policy.qos.get(qos))
        self.needed_groups = person.identity.needed_groups(partition)
        self._obstacles: dict[tuple[Limit, ...], Obstacle | None] = {}

    def obstacle(self, of_association: tuple[Limit, ...]) -> Obstacle | None:
        deciding = self.limits.that_can_matter(of_association, *self.needs) if self.needs else of_association
        if deciding not in self._obstacles:
            self._obstacles[deciding] = verdict_for(self._policy, self._with(deciding), self._job).obstacle
        return self._obstacles[deciding]

    @cached_property
    def needs(self) -> _Needs | None:
        queued = queued_job(self._policy, self._with(()), self._job)
        return queued and (queued.most_amounts(self.partition), queued.time.minutes)

    def _with(self, limits: tuple[Limit, ...]) -> Person:
        own = {(self._job.account, ""): self._association.with_limits(limits)} if self._association else {}
        return replace(self._person, associations=own)


class Opening:
    """The partitions and QOS that an account opens to a user, whatever the limits are. Many accounts share it."""

    def __init__(self, ways: dict[str, dict[str, Way]], holders: dict[str, str]) -> None:
        # By partition, and then by QOS. Each partition has at least one way.
        self.ways = ways
        # By partition, the one that the association for it names, which is none for most.
        self.holders = holders
        named = {("partition", name) for name in ways} | {("qos", qos) for own in ways.values() for qos in own}
        self.rights = frozenset(Right(*each) for each in named if each[1])
        self._memberships: dict[object, Membership] = {}

    def under(self, limits: dict[str, tuple[Limit, ...]]) -> Membership:
        return self._memberships.setdefault(tuple(limits.items()), Membership(self, limits))

    def deciding(self, limits: tuple[Limit, ...]) -> tuple[Limit, ...]:
        """Those that can matter to a small job in any of the ways."""
        if self._most_needs is None:
            return limits
        found = {
            limit for shared, needs in self._most_needs.items() for limit in shared.that_can_matter(limits, *needs)
        }
        return tuple(limit for limit in limits if limit in found)

    @cached_property
    def _most_needs(self) -> dict[Limits, _Needs] | None:
        """None where some way refuses the job, so that its needs are not known."""
        found: dict[Limits, _Needs] = {}
        for way in (way for own in self.ways.values() for way in own.values()):
            if way.needs is None:
                return None
            (amounts, minutes), (most, longest) = way.needs, found.get(way.limits, way.needs)
            longest = None if minutes is None or longest is None else max(minutes, longest)
            found[way.limits] = Counter(amounts) | Counter(most), longest
        return found


@dataclass(frozen=True, eq=False)
class Membership:
    """All that a user has through one account, apart from its name."""

    opening: Opening
    # The enforced limits of each association, by the partition that it names.
    limits: dict[str, tuple[Limit, ...]]

    def limits_in(self, partition: str) -> tuple[Limit, ...]:
        return self.limits.get(self.opening.holders[partition], ())

    @cached_property
    def core(self) -> Membership:
        """Without the limits that change nothing for a small job. Users with limits of their own mostly share it."""
        return self.opening.under({name: self.opening.deciding(own) for name, own in self.limits.items()})

    @cached_property
    def obstacles(self) -> dict[str, Obstacle | None]:
        """By partition: None where a small job starts in some QOS, and else what stops it in the first."""
        if self.core is not self:
            return self.core.obstacles
        found = {}
        for name, ways in self.opening.ways.items():
            limits = self.limits_in(name)
            is_stopped = all(way.obstacle(limits) for way in ways.values())
            found[name] = next(iter(ways.values())).obstacle(limits) if is_stopped else None
        return found

    @cached_property
    def open_partitions(self) -> frozenset[str]:
        """Those in which a small job starts."""
        if self.core is not self:
            return self.core.open_partitions
        return frozenset(name for name, why in self.obstacles.items() if not why)


class Memberships:
    """Makes each way, each opening and each membership once, however many users have it."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._ways: dict[object, Way] = {}
        self._openings: dict[object, Opening] = {}
        self._alike: dict[object, Opening] = {}

    def of(self, person: Person) -> dict[str, Membership]:
        """By account."""
        by_account: dict[str, dict[str, Association]] = {}
        for (account, partition), association in person.associations.items():
            by_account.setdefault(account, {})[partition] = association
        found = {}
        for account, own in sorted(by_account.items()) or [("", {})]:
            key = (person.identity, account, *((partition, each.qos) for partition, each in own.items()))
            if key not in self._openings:
                self._openings[key] = self._opening(person, account)
            limits = {partition: self._policy.enforced_limits(each) for partition, each in own.items()}
            found[account] = self._openings[key].under(limits)
        return found

    def _opening(self, person: Person, account: str) -> Opening:
        ways, holders = {}, {}
        for name, partition in self._policy.cluster.partitions.items():
            allowed = self._qos(person, person.association(account, partition), partition)
            if own := {qos: self._way(person, account, partition, qos) for qos in allowed}:
                ways[name], holders[name] = own, name.lower() if (account, name.lower()) in person.associations else ""
        key = (*(way for own in ways.values() for way in own.values()), *holders.values())
        if key not in self._alike:
            self._alike[key] = Opening(ways, holders)
        return self._alike[key]

    def _way(self, person: Person, account: str, partition: Partition, qos: str) -> Way:
        key = (person.identity, partition, qos, person.association(account, partition) is None)
        if key not in self._ways:
            self._ways[key] = Way(self._policy, person, account, partition, qos)
        return self._ways[key]

    def _qos(self, person: Person, association: Association | None, partition: Partition) -> Iterator[str]:
        policy = self._policy
        if (
            not partition.takes_jobs
            or (not association and "associations" in policy.cluster.enforced)
            or policy.closed_to_user(partition, person.identity)
            or policy.closed_to_groups(partition, person.identity)
            or policy.closed_to_account(partition, association.accounts[0] if association else "")
        ):
            return
        for name in sorted(policy.qos) or [""]:
            if not policy.closed_qos(association, name) and not policy.closed_to_qos(partition, policy.qos.get(name)):
                yield name
