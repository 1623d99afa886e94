"""Every user's access at once, and what differs between two such summaries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from .associations import Association
from .partitions import Partition
from .policy import Identity, Person, Policy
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


class Right(NamedTuple):
    # account, partition, qos or privilege.
    kind: str
    name: str


@dataclass(frozen=True, eq=False)
class Access:
    """Users who are alike share one. Its origins have ANYONE for the user's name, which Origin.for_user() fills in."""

    grants: tuple[Grant, ...]
    # On the job that names nothing.
    plain: Verdict
    # Administrator, Operator, or "coordinator of ACCOUNT".
    privileges: tuple[str, ...]

    @cached_property
    def rights(self) -> frozenset[Right]:
        kinds = ("account", "partition", "qos")
        named = {pair for grant in self.grants for pair in zip(kinds, grant) if pair[1]}
        return frozenset(
            Right(kind, str(name)) for kind, name in (*named, *(("privilege", p) for p in self.privileges))
        )


# By user. ANYONE stands for every other Unix user, who is in no account and whose groups are not known.
Summary = dict[str, Access]


def summarize(policy: Policy, users: Iterable[str] | None = None) -> Summary:
    """Of these users, or else of all that the policy knows, and of ANYONE."""
    grants = _Grants(policy)
    shared: dict[Person, Access] = {}
    summary = {}
    for user in (*policy.users, ANYONE) if users is None else users:
        person = policy.person(user)
        if person not in shared:
            shared[person] = Access(grants.of(person), grants.plain(person), person.privileges)
        summary[user] = shared[person]
    return summary


class _Grants:
    """Users differ in which associations they have far more than associations differ, so each is judged once."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._known: dict[object, tuple[Grant, ...]] = {}
        self._plain: dict[object, Verdict] = {}

    def plain(self, person: Person) -> Verdict:
        own = frozenset(
            each for (account, __), each in person.associations.items() if account == person.default_account
        )
        key = (person.identity, person.default_account, own)
        if key not in self._plain:
            self._plain[key] = verdict_for(self._policy, person, PLAIN_JOB)
        return self._plain[key]

    def of(self, person: Person) -> tuple[Grant, ...]:
        cluster = self._policy.cluster
        found: list[Grant] = []
        for account in sorted({account for account, __ in person.associations}) or [""]:
            for partition in cluster.partitions.values():
                association = person.association(account, partition)
                if partition.takes_jobs and (association or "associations" not in cluster.enforced):
                    found += self._in(person, account, association, partition)
        return tuple(found)

    def _in(
        self, person: Person, account: str, association: Association | None, partition: Partition
    ) -> tuple[Grant, ...]:
        policy, identity = self._policy, person.identity
        if policy.closed_to_user(partition, identity) or policy.closed_to_groups(partition, identity):
            return ()
        needed = _needed_groups(partition, identity)
        key = (association or person, account, partition, needed, identity.is_root)
        if key not in self._known:
            self._known[key] = tuple(
                Grant(
                    account,
                    partition.name,
                    qos,
                    verdict_for(policy, person, Request((partition.name,), account, qos)),
                    needed,
                )
                for qos in self._usable_qos(association, partition)
            )
        return self._known[key]

    def _usable_qos(self, association: Association | None, partition: Partition) -> Iterator[str]:
        policy = self._policy
        if policy.closed_to_account(partition, association.accounts[0] if association else ""):
            return
        names = association.qos if association and "qos" in policy.cluster.enforced else policy.qos or [""]
        for name in sorted(names):
            if not policy.closed_qos(association, name) and not policy.closed_to_qos(partition, policy.qos.get(name)):
                yield name


def _needed_groups(partition: Partition, identity: Identity) -> tuple[str, ...]:
    return tuple(partition.names("AllowGroups")) if identity.groups is None and not identity.runs_slurm else ()


class LimitChange(NamedTuple):
    """One limit on one resource. It is None before it begins to hold for the users, or after it has ceased to."""

    old: Limit | None
    new: Limit | None


class GroupChange(NamedTuple):
    """Another AllowGroups, for users whose groups are not known. An empty one admits all."""

    partition: str
    old: tuple[str, ...]
    new: tuple[str, ...]


class Landing(NamedTuple):
    partition: str
    account: str
    qos: str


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
    changes = Changes()
    for (old, new), users in alike.items():
        _note(changes.gains, sorted(new.rights - old.rights), users)
        _note(changes.losses, sorted(old.rights - new.rights), users)
        if old.plain.obstacle and new.plain.can_start:
            _note(changes.freed, [old.plain.obstacle], users)
        elif old.plain.can_start and new.plain.obstacle:
            _note(changes.stopped, [new.plain.obstacle], users)
        elif old.plain.can_start and _landing(old.plain) != _landing(new.plain):
            _note(changes.moved, [(_landing(old.plain), _landing(new.plain))], users)
        if old.grants != new.grants:
            _compare_grants(changes, old, new, users)
    return changes


def _compare_grants(changes: Changes, old: Access, new: Access, users: list[str]) -> None:
    had = {grant[:3]: grant for grant in old.grants}
    kept = [(had[grant[:3]], grant) for grant in new.grants if had.get(grant[:3], grant) != grant]
    _note(changes.limits, (change for was, now in kept for change in _limit_changes(was.verdict, now.verdict)), users)
    regrouped = ((now.partition, was.needed_groups, now.needed_groups) for was, now in kept)
    _note(changes.groups, (GroupChange(*each) for each in regrouped if set(each[1]) != set(each[2])), users)
    ceased = _starting(old) - _starting(new)
    obstacles = {each.partition: each.verdict.obstacle for each in reversed(new.grants) if each.partition in ceased}
    _note(changes.stopped_in, ((name, obstacle) for name, obstacle in obstacles.items() if obstacle), users)


def _limit_changes(old: Verdict, new: Verdict) -> Iterator[LimitChange]:
    if old.limits == new.limits:
        return
    was, now = ({(*limit.origin[:3], limit.resource): limit._replace(used=0) for limit in v.limits} for v in (old, new))
    for key in {**was, **now}:
        if key not in was or key not in now or was[key].amount != now[key].amount:
            yield LimitChange(was.get(key), now.get(key))


def _starting(access: Access) -> set[str]:
    return {grant.partition for grant in access.grants if grant.verdict.can_start}


def _landing(verdict: Verdict) -> Landing:
    return Landing(verdict.partition, verdict.account, verdict.qos)


def _note(found: dict[_Change, list[str]], changes: Iterable[_Change], users: list[str]) -> None:
    for change in dict.fromkeys(changes):
        found.setdefault(change, []).extend(users)
