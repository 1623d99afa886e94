"""Every user's access at once, and what differs between two such summaries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from .grants import Membership, Memberships, Opening, Right, Way
from .limits import Overriding
from .policy import Person, Policy
from .request import PLAIN_JOB, Request
from .submission import verdict_for
from .verdict import ANYONE, Limit, Obstacle, Verdict

_Change = TypeVar("_Change")


class Grant(NamedTuple):
    """One way in which a user may submit. The account or the QOS is empty where there is none."""

    account: str
    partition: str
    qos: str
    # On a job that names these three, and asks for nothing else. It has the limits.
    verdict: Verdict
    # Where the user's Unix groups are not known: the user must be in one of these.
    needed_groups: tuple[str, ...]


class Landing(NamedTuple):
    partition: str
    account: str
    qos: str


class Access:
    """Users who are alike share one. Its origins have ANYONE for the user's name, which Origin.for_user() fills in."""

    def __init__(self, policy: Policy, person: Person, memberships: dict[str, Membership]) -> None:
        self._policy, self._person, self.memberships = policy, person, memberships
        # Administrator, Operator, or "coordinator of ACCOUNT".
        self.privileges = person.privileges

    @cached_property
    def rights(self) -> frozenset[Right]:
        accounts = (Right("account", name) for name, each in self.memberships.items() if name and each.opening.ways)
        privileges = (Right("privilege", name) for name in self.privileges)
        return frozenset((*accounts, *privileges)).union(*(each.opening.rights for each in self.memberships.values()))

    @cached_property
    def cores(self) -> tuple[Membership, ...]:
        """Where these are the same for two users, so is the fate of every small job."""
        return tuple(each.core for each in self.memberships.values())

    @cached_property
    def grants(self) -> tuple[Grant, ...]:
        return tuple(
            Grant(
                account,
                partition,
                qos,
                verdict_for(self._policy, self._person, Request((partition,), account, qos)),
                way.needed_groups,
            )
            for account, membership in self.memberships.items()
            for partition, ways in membership.opening.ways.items()
            for qos, way in ways.items()
        )

    @cached_property
    def plain(self) -> Verdict:
        """On the job that names nothing."""
        return verdict_for(self._policy, self._person, PLAIN_JOB)

    @cached_property
    def plain_fate(self) -> Landing | Obstacle:
        """Where the plain job starts, or what stops it. For many users this is far quicker than `plain`."""
        account, partition = self._person.default_account, self._policy.cluster.default_partition
        membership = self.memberships.get(account)
        if membership and partition and (ways := membership.opening.ways.get(partition.name)):
            qos = self._policy.database.default_qos(self._person.association(account, partition))
            if qos in ways:
                return ways[qos].obstacle(membership.limits_in(partition.name)) or Landing(partition.name, account, qos)
        return self.plain.obstacle or Landing(self.plain.partition, self.plain.account, self.plain.qos)


# By user. ANYONE stands for every other Unix user, who is in no account and whose groups are not known.
Summary = dict[str, Access]


def summarize(policy: Policy, users: Iterable[str] | None = None) -> Summary:
    """Of these users, or else of all that the policy knows, and of ANYONE."""
    memberships = Memberships(policy)

    @cache
    def access(person: Person) -> Access:
        return Access(policy, person, memberships.of(person))

    return {user: access(policy.person(user)) for user in ((*policy.users, ANYONE) if users is None else users)}


class LimitChange(NamedTuple):
    """One limit on one resource. It is None before it begins to hold for the users, or after it has ceased to."""

    old: Limit | None
    new: Limit | None


class GroupChange(NamedTuple):
    """Another AllowGroups, for users whose groups are not known. An empty one admits all."""

    partition: str
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass
class Changes:
    """Each change with the users whom it hits, who are never none. ANYONE may be among them."""

    gains: dict[Right, list[str]] = field(default_factory=dict)
    losses: dict[Right, list[str]] = field(default_factory=dict)
    # Within the grants that a user has both before and after.
    limits: dict[LimitChange, list[str]] = field(default_factory=dict)
    groups: dict[GroupChange, list[str]] = field(default_factory=dict)
    # The plain job could start, and is now refused or waits for ever. The verdict's obstacle says why.
    stopped: dict[Obstacle, list[str]] = field(default_factory=dict)
    # The plain job could not start, for this reason, and now can.
    freed: dict[Obstacle, list[str]] = field(default_factory=dict)
    # The user still has the partition, but a job that asks for nothing else no longer starts there in any way.
    stopped_in: dict[tuple[str, Obstacle], list[str]] = field(default_factory=dict)
    # The plain job starts before and after, but in another partition, account or QOS.
    moved: dict[tuple[Landing, Landing], list[str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())


def compare(before: Summary, after: Summary) -> Changes:
    """A user whom one summary lacks has the access of ANYONE there."""
    alike = defaultdict(list)
    for user in {**before, **after}:
        alike[before.get(user) or before[ANYONE], after.get(user) or after[ANYONE]].append(user)
    changes, differences, newly_stopped = Changes(), _Differences(), cache(_newly_stopped)
    for (old, new), users in alike.items():
        _note(changes.gains, sorted(new.rights - old.rights), users)
        _note(changes.losses, sorted(old.rights - new.rights), users)
        was, now = old.plain_fate, new.plain_fate
        if isinstance(was, Landing) and isinstance(now, Landing):
            _note(changes.moved, [(was, now)] * (was != now), users)
        elif isinstance(was, Obstacle) and isinstance(now, Landing):
            _note(changes.freed, [was], users)
        elif isinstance(was, Landing) and isinstance(now, Obstacle):
            _note(changes.stopped, [now], users)
        _note(changes.stopped_in, newly_stopped(old.cores, new.cores), users)
        kept = [
            differences.of(old.memberships[name], each)
            for name, each in new.memberships.items()
            if name in old.memberships
        ]
        _note(changes.limits, (each for found in kept for each in found if isinstance(each, LimitChange)), users)
        _note(changes.groups, (each for found in kept for each in found if isinstance(each, GroupChange)), users)
    return changes


def _note(found: dict[_Change, list[str]], changes: Iterable[_Change], users: list[str]) -> None:
    for change in dict.fromkeys(changes):
        found.setdefault(change, []).extend(users)


def _newly_stopped(old: tuple[Membership, ...], new: tuple[Membership, ...]) -> list[tuple[str, Obstacle]]:
    had, has = (frozenset().union(*(each.open_partitions for each in side)) for side in (old, new))
    stopped = {name: why for each in reversed(new) for name, why in each.obstacles.items() if why}
    return [(name, why) for name, why in stopped.items() if name in had and name not in has]


# The partitions that an association names before and after, and how a QOS overrides its limits before and after.
_Pairing = tuple[str, str, Overriding, Overriding]


class _Differences:
    """The changed limits and groups between two memberships of one account. What many share is compared once."""

    def __init__(self) -> None:
        self.of, self._shared, self._of_ways = cache(self._of_memberships), cache(self._of_openings), cache(_of_ways)

    def _of_memberships(self, old: Membership, new: Membership) -> list[LimitChange | GroupChange]:
        shared, pairings = self._shared(old.opening, new.opening)
        found = list(shared)
        for was, now, before, after in pairings:
            found += _limit_changes(before.left_of(old.limits.get(was, ())), after.left_of(new.limits.get(now, ())))
        return list(dict.fromkeys(found))

    def _of_openings(self, old: Opening, new: Opening) -> tuple[list[LimitChange | GroupChange], list[_Pairing]]:
        found: list[LimitChange | GroupChange] = []
        pairings: list[_Pairing] = []
        for partition, now in new.ways.items():
            if was := old.ways.get(partition):
                shared, under = self._of_ways(tuple(was.values()), tuple(now.values()))
                found += shared
                pairings += ((old.holders[partition], new.holders[partition], *each) for each in under)
        return list(dict.fromkeys(found)), list(dict.fromkeys(pairings))


def _of_ways(
    old: tuple[Way, ...], new: tuple[Way, ...]
) -> tuple[list[LimitChange | GroupChange], tuple[tuple[Overriding, Overriding], ...]]:
    """The changes that are not an association's, and how the QOS override an association's limits before and after."""
    had = {way.qos: way for way in old}
    kept = [(had[way.qos], way) for way in new if way.qos in had]
    found: list[LimitChange | GroupChange] = []
    for was, now in kept:
        found += _limit_changes(was.shared_limits, now.shared_limits)
        if set(was.needed_groups) != set(now.needed_groups):
            found.append(GroupChange(now.partition.name, was.needed_groups, now.needed_groups))
    return found, tuple(dict.fromkeys((was.limits.overriding, now.limits.overriding) for was, now in kept))


def _limit_changes(old: tuple[Limit, ...], new: tuple[Limit, ...]) -> Iterator[LimitChange]:
    was = {(limit.origin[:3], limit.resource): limit._replace(used=0) for limit in old if limit not in new}
    now = {(limit.origin[:3], limit.resource): limit._replace(used=0) for limit in new if limit not in old}
    for key in {**was, **now}:
        if key not in was or key not in now or was[key].amount != now[key].amount:
            yield LimitChange(was.get(key), now.get(key))
