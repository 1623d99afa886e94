"""The report's table of who may run what on a Slurm cluster. Users who are alike share a row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ....module_utils._slurm.accounts.settings import NAME
from ....module_utils._slurm.hostlist import natural_key
from ....module_utils._wording import grouped, some
from ..._slurm.access.grants import Opening
from ..._slurm.access.limits import Overriding
from ..._slurm.access.partitions import Cluster
from ..._slurm.access.summary import Access, Landing, summarize
from ..._slurm.access.verdict import ANYONE, Limit, Verdict
from ..._slurm.model.access import DeclaredAccess
from ..._slurm.model.model import Model
from ..explain.slurm_access import InAccount, Way, Wording, fate, unix_groups, unknowns

_NAMES_SHOWN = 4
_WAYS_SHOWN = 12
_MEMBERS = (
    "Who is in which Unix group is not known offline. A member's access is that of the group's row and of the user's "
    "own together, under the user's own limits. explain shows it, given slurm_submitter_groups."
)


class Row(NamedTuple):
    title: str
    # All of them, where the title has only the first.
    folded: str
    privileges: tuple[str, ...]
    ways: list[Way]
    more_ways: int
    plain: str
    is_stopped: bool
    limits: list[str]


class Table(NamedTuple):
    rows: list[Row]
    # By partition or QOS, the limits that hold for whoever uses it.
    shared_limits: dict[str, list[str]]
    notes: list[str]
    # slurm.conf, as the rows were judged by it.
    cluster: Cluster


def table(model: Model) -> Table:
    # Each Unix group gets one member, whose name no user can have.
    groups = unix_groups(model)
    members = {f"%{number}": group for number, group in enumerate(groups)}
    declared = DeclaredAccess(model, {group: [member] for member, group in members.items()})
    named = sorted(model.accounts.get("user", {}), key=natural_key)
    summary = summarize(declared.policy, [*members, *named, ANYONE])

    overrides = cache(_overrides)
    known: dict[object, InAccount] = {}

    def rows(users: Iterable[str], title: Callable[[list[str]], str]) -> Iterator[Row]:
        for access, alike in grouped((summary[user], user) for user in users).items():
            wording = Wording(model, declared, alike)
            ways, limits = wording.ways(access, known), _own_limits(access, overrides)
            yield _row(wording, access, alike, title(alike), ways, limits)

    everyone = "Everyone else" if members or named else "Everyone"
    if "associations" in declared.policy.cluster.enforced:
        everyone += ", unless added by hand"
    found = [
        *rows(members, lambda alike: f"Members of {' or '.join(groups[members[each]] for each in alike)}"),
        *rows(named, lambda alike: some(alike, _NAMES_SHOWN)),
        *rows([ANYONE], lambda __: everyone),
    ]
    notes = unknowns(declared, [_MEMBERS] if members else [])
    shared = _shared_limits(Wording(model, declared, [ANYONE]), summary.values())
    return Table(found, shared, notes, declared.policy.cluster)


def _row(
    wording: Wording, access: Access, users: list[str], title: str, ways: list[Way], limits: Iterable[Limit]
) -> Row:
    landing = access.plain_fate
    plain = Verdict(True, None, *landing) if isinstance(landing, Landing) else wording.plain(access)
    return Row(
        title=title,
        folded=", ".join(users) if len(users) > _NAMES_SHOWN and NAME.fullmatch(users[0]) else "",
        privileges=access.privileges,
        ways=ways[:_WAYS_SHOWN],
        more_ways=len(ways[_WAYS_SHOWN:]),
        plain=fate(plain) + (f": {wording.cause(plain.obstacle).text}" if plain.obstacle else ""),
        is_stopped=not plain.can_start,
        limits=[f"{wording.limit(limit).text} on {wording.owner(limit.origin)}" for limit in dict.fromkeys(limits)],
    )


def _own_limits(access: Access, overrides: Callable[[Opening], list[tuple[str, Overriding]]]) -> Iterator[Limit]:
    """Those of the user's associations and accounts, unless a QOS overrides them in every way to submit."""
    for membership in access.memberships.values():
        for holder, overriding in overrides(membership.opening):
            yield from overriding.left_of(membership.limits.get(holder, ()))


def _overrides(opening: Opening) -> list[tuple[str, Overriding]]:
    found = (
        (opening.holders[name], way.limits.overriding) for name, own in opening.ways.items() for way in own.values()
    )
    return list(dict.fromkeys(found))


def _shared_limits(wording: Wording, accesses: Iterable[Access]) -> dict[str, list[str]]:
    openings = dict.fromkeys(each.opening for access in accesses for each in access.memberships.values())
    ways = dict.fromkeys(way for each in openings for own in each.ways.values() for way in own.values())
    limits = sorted({limit for way in ways for limit in way.shared_limits})
    return grouped((limit.origin.owner, wording.limit(limit).text) for limit in limits)
