"""The ways in which users may submit: each account, partition and QOS, and whether a small job starts that way.

Thousands of users may each have limits of their own, of which few can matter to a job that asks for nothing. Such a
job is therefore judged once for each set of limits that can, and whole verdicts are made only on request.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from .associations import Association
from .limits import Amounts
from .partitions import Partition
from .policy import Person, Policy
from .request import Request
from .submission import queued_job, verdict_for
from .verdict import Limit, Obstacle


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
        deciding = self.limits.that_can_matter(of_association, *self._needs) if self._needs else of_association
        if deciding not in self._obstacles:
            self._obstacles[deciding] = verdict_for(self._policy, self._with(deciding), self._job).obstacle
        return self._obstacles[deciding]

    @cached_property
    def _needs(self) -> tuple[Amounts, int | None] | None:
        queued = queued_job(self._policy, self._with(()), self._job)
        return queued and (queued.most_amounts(self.partition), queued.time.minutes)

    def _with(self, limits: tuple[Limit, ...]) -> Person:
        own = {(self._job.account, ""): self._association.with_limits(limits)} if self._association else {}
        return replace(self._person, associations=own)


class Place(NamedTuple):
    """What one association gives in one partition."""

    # By QOS.
    ways: dict[str, Way]
    # Those of the association that are enforced.
    limits: tuple[Limit, ...]


@dataclass(frozen=True, eq=False)
class Membership:
    """All that a user has through one account."""

    # By partition. Each has at least one way.
    places: dict[str, Place]
    rights: frozenset[Right]

    @cached_property
    def obstacles(self) -> dict[str, Obstacle | None]:
        """By partition: None where a small job starts in some QOS, and else what stops it in the first."""
        found = {}
        for name, (ways, limits) in self.places.items():
            is_stopped = all(way.obstacle(limits) for way in ways.values())
            found[name] = next(iter(ways.values())).obstacle(limits) if is_stopped else None
        return found


class Memberships:
    """Makes each way and each membership once, however many users have it."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._memberships: dict[object, Membership] = {}
        self._ways: dict[object, Way] = {}
        self._open: dict[object, tuple[dict[str, Way], frozenset[Right]]] = {}

    def of(self, person: Person) -> dict[str, Membership]:
        """By account."""
        by_account: dict[str, list[Association]] = {}
        for (account, __), association in person.associations.items():
            by_account.setdefault(account, []).append(association)
        found = {}
        for account, associations in sorted(by_account.items()) or [("", [])]:
            key = (person.identity, *associations)
            if key not in self._memberships:
                self._memberships[key] = self._membership(person, account)
            found[account] = self._memberships[key]
        return found

    def _membership(self, person: Person, account: str) -> Membership:
        places: dict[str, Place] = {}
        rights: set[Right] = set()
        for name, partition in self._policy.cluster.partitions.items():
            association = person.association(account, partition)
            key = (person.identity, account, name, association and association.qos)
            if key not in self._open:
                ways = {
                    qos: self._way(person, account, partition, qos) for qos in self._qos(person, association, partition)
                }
                named = (("account", account), ("partition", name), *(("qos", qos) for qos in ways))
                self._open[key] = ways, frozenset(Right(*each) for each in named if each[1])
            ways, given = self._open[key]
            if ways:
                places[name] = Place(ways, self._policy.enforced_limits(association))
                rights |= given
        return Membership(places, frozenset(rights))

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
