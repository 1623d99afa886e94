"""A change of access in words: a few lines for any number of users, without the values that come from a vault."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.accounts.former_accounts import BAR
from ....module_utils._wording import grouped, some, some_lines
from ..._inventory.hiding import Secrets
from ..access.grants import Right
from ..access.summary import Landing, LimitChange
from ..access.verdict import ANYONE, Obstacle, Origin
from .access_change import MEMBERS_OF, AccessChange, Stop

# More lines of one kind are folded, and so are more names in a line.
_LINES, _NAMES = 4, 5
_IN_DATABASE = ("association", "qos")
_COORDINATOR = "coordinator of "
# For each kind of right, its words for one and for several, and the settings whose values it would give away.
_KINDS = {
    "account": ("the account", "the accounts", ("accounts", "DefaultAccount")),
    "partition": ("the partition", "the partitions", ("Partition",)),
    "qos": ("the QOS", "the QOS", ("QOS",)),
    "privilege": ("the privilege", "the privileges", ("AdminLevel",)),
    "coordinator": ("the role of coordinator in", "the role of coordinator in", ("Coordinators",)),
}


class Stopped(NamedTuple):
    stop: Stop
    users: list[str]
    text: str


class Wording:
    def __init__(self, change: AccessChange, secrets: Secrets) -> None:
        self._change, self._secrets = change, secrets

    def lines(self, with_stops: bool = False) -> list[str]:
        """A live plan has findings in place of the stops. Where the database could not be read, it has no line."""
        change = self._change
        if not change.is_whole:
            return []
        found = [
            *self._of_rights("gain", change.changes.gains),
            *self._of_rights("lose", change.changes.losses),
            *self._of_groups(),
            *self._of_limits(),
            *self._of_jobs(),
            *(some_lines((each.text for each in self.stops()), _LINES) if with_stops else ()),
        ]
        if found and change.job_filter:
            found.append(f"what {change.job_filter} then does to a job cannot be known")
        # The resources of a vaulted limit all read alike.
        return [f"access: {line}" for line in dict.fromkeys(found)]

    def stops(self, with_outsiders: bool = False) -> Iterator[Stopped]:
        """The likeliest mistake comes first. Whoever is sent away is left out."""
        change = self._change
        for stop, all_users in sorted(change.stops.items(), key=lambda item: (item[0].is_meant, -len(item[1]))):
            users = [each for each in all_users if each not in change.sent_away]
            users = [each for each in users if with_outsiders or not change.is_outsider(each)]
            if users:
                which = "no job" if stop.is_total else "no job that is submitted without options"
                cause = self.cause(stop.obstacle, users)
                yield Stopped(stop, users, f"for {self.who(users)}, {which} can start: {cause}")

    def who(self, users: Collection[str]) -> str:
        everybody = len(self._change.users)
        names = sorted(set(users) - {ANYONE})
        if ANYONE in users and len(names) + 1 == everybody:
            return "every user"
        shown = some(map(_user_text, names), _NAMES)
        if len(names) > _NAMES:
            shown = f"{'all ' if len(names) + 1 == everybody else ''}{len(names):,} users ({shown})"
        others = "every user who is in no account"
        if self._change.members:
            others = f"{others} and no allowed group" if self._change.rows.kept else "every user in no allowed group"
        return " and ".join(filter(None, (shown, others if ANYONE in users else "")))

    def cause(self, obstacle: Obstacle, users: Collection[str]) -> str:
        origin = obstacle.origin
        if origin and self._hides(origin, users):
            obstacle = Obstacle(obstacle.reason, origin._replace(value=HIDDEN))
        return str(obstacle.for_user(*users) if len(users) == 1 else obstacle)

    def _of_rights(self, verb: str, changed: Mapping[Right, list[str]]) -> Iterator[str]:
        """What the same users gain or lose shares a line."""
        parts = []
        for kind, rights in grouped((_kind(right), right) for right in sorted(changed, key=_order)).items():
            by_users = grouped((frozenset(changed[right]), right) for right in rights)
            if len(by_users) > _LINES:
                users = frozenset().union(*by_users)
                parts.append((users, f"one or more of {self._rights(kind, rights, users)}"))
            else:
                parts += [(users, self._rights(kind, own, users)) for users, own in by_users.items()]
        for users, texts in grouped(parts).items():
            is_one = self.who(users).startswith("every") or (len(users) == 1 and min(users)[0] != MEMBERS_OF)
            yield f"{self.who(users)} {verb}{'s' if is_one else ''} {'; '.join(texts)}"

    def _rights(self, kind: str, rights: list[Right], users: Collection[str]) -> str:
        one, several, settings = _KINDS[kind]
        names = some((right.name.removeprefix(_COORDINATOR) for right in rights), _NAMES)
        return f"{one if len(rights) == 1 else several} {HIDDEN if self._is_vaulted(settings, users) else names}"

    def _of_groups(self) -> Iterator[str]:
        for (partition, __, new), users in self._change.changes.groups.items():
            names = HIDDEN if self._secrets.has("AllowGroups", partition) else ", ".join(new)
            needed = f"only to members of {names}" if new else "whatever their Unix groups"
            yield f"for {self.who(users)}, the partition {partition} is open {needed}"

    def _of_limits(self) -> Iterator[str]:
        """Those of slurm.conf are among the plan's settings, and a suspension has a line of its own."""
        changed: dict[LimitChange, list[str]] = {}
        suspended = set(self._change.suspended)
        for each, all_users in self._change.changes.limits.items():
            origin = _origin(each)
            concerned = [user for user in all_users if origin.name not in BAR or user not in suspended]
            if concerned and origin.entity in _IN_DATABASE:
                changed[each] = concerned
        by_name = grouped((_origin(each).name, each) for each in changed)
        for name, own in sorted(by_name.items()):
            own.sort(key=lambda each: (-len(changed[each]), _origin(each)))
            shown = own if len(own) <= _LINES else own[: _LINES - 2]
            yield from (f"for {self.who(changed[each])}, {self._limit(each, changed[each])}" for each in shown)
            if rest := own[len(shown) :]:
                users = {user for each in rest for user in changed[each]}
                yield f"for {self.who(users)}, there are {len(rest):,} more changes of {name}"

    def _limit(self, change: LimitChange, users: list[str]) -> str:
        origin = _origin(change)
        is_hidden = self._hides(origin, users, *(each.resource for each in change if each))
        old, new = (each and (HIDDEN if is_hidden else each.text) for each in change)
        owner = (origin.for_user(*users) if len(users) == 1 else origin).owner
        if old and new:
            return f"{origin.name} {old} -> {new} on {owner}"
        return f"{origin.name}={old or new} on {owner} {'now holds' if new else 'no longer holds'}"

    def _of_jobs(self) -> Iterator[str]:
        change, changes = self._change, self._change.changes
        if len(changes.moved) > _LINES:
            moved = {user for users in changes.moved.values() for user in users}
            yield f"for {self.who(moved)}, a job without options runs in another account, partition or QOS"
        else:
            for landings, users in changes.moved.items():
                yield f"for {self.who(users)}, a job without options runs in {self._move(*landings, users)}"
        # A new user's access is among the gains.
        if freed := {user for users in changes.freed.values() for user in users if not change.is_new(user)}:
            yield f"for {self.who(freed)}, a job without options can now start"
        named = {user for users in change.stops.values() for user in users}
        narrowed = [
            f"for {self.who(users)}, a small job no longer starts in the partition {name}: {self.cause(why, users)}"
            for (name, why), all_users in changes.stopped_in.items()
            if (users := [user for user in all_users if user not in named and change.is_sure(why, user)])
        ]
        yield from some_lines(narrowed, _LINES)
        if suspended := named.intersection(change.suspended):
            yield f"for {self.who(suspended)}, Slurm accepts no new job, because of a suspension"

    def _move(self, old: Landing, new: Landing, users: list[str]) -> str:
        is_hidden = self._is_vaulted(("DefaultAccount", "DefaultQOS", "QOS"), users)
        return " and ".join(
            f"{_KINDS[kind][0]} {HIDDEN}" if is_hidden else f"{_KINDS[kind][0]} {now or 'none'}, not {was or 'none'}"
            for kind, was, now in zip(Landing._fields, old, new)
            if was != now
        )

    def _hides(self, origin: Origin, users: Collection[str], *resources: str) -> bool:
        """In a map of TRES, each resource is a setting of its own."""
        account, user, __ = origin.holder.split("|") if origin.entity == "association" else (origin.holder, "", "")
        written = (item.partition("=")[0] for item in origin.value.split(",") if "=" in item)
        return self._has_any({origin.name, *resources, *written}, users if user else [account])

    def _is_vaulted(self, settings: Iterable[str], users: Collection[str]) -> bool:
        """For any of these users, or for any account from which they might inherit."""
        return self._has_any(settings, [*users, *self._change.rows.kept.get("account", ())])

    def _has_any(self, settings: Iterable[str], owners: Iterable[str]) -> bool:
        return any(self._secrets.has(name, owner) for name, owner in product(settings, owners))


def _origin(change: LimitChange) -> Origin:
    return next(each.origin for each in reversed(change) if each)


def _kind(right: Right) -> str:
    return "coordinator" if right.name.startswith(_COORDINATOR) else right.kind


def _order(right: Right) -> tuple[int, str]:
    return list(_KINDS).index(_kind(right)), right.name


def _user_text(name: str) -> str:
    return f"the members of {name[1:]}" if name.startswith(MEMBERS_OF) else name
