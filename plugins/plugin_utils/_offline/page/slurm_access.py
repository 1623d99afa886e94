"""The report's table of who may run what on a Slurm cluster. Users who are alike share a row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ....module_utils._slurm.accounts.settings import NAME
from ....module_utils._slurm.hostlist import natural_key
from ....module_utils._wording import grouped, some
from ..._slurm.access.partitions import Cluster
from ..._slurm.access.policy import Policy
from ..._slurm.access.summary import Access, Landing, summarize
from ..._slurm.access.verdict import ANYONE, Limit, Verdict
from ..._slurm.model.access import DeclaredAccess
from ..._slurm.model.model import Model
from ..explain.slurm_access import Way, Wording, fate, unix_groups, unknowns

_NAMES_SHOWN = 4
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

    def rows(users: Iterable[str], title: Callable[[list[str]], str]) -> Iterator[Row]:
        for access, alike in grouped((summary[user], user) for user in users).items():
            yield _row(Wording(model, declared, alike), declared.policy, access, alike, title(alike))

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


def _row(wording: Wording, policy: Policy, access: Access, users: list[str], title: str) -> Row:
    landing = access.plain_fate
    plain = Verdict(True, None, *landing) if isinstance(landing, Landing) else wording.plain(access)
    limits = dict.fromkeys(_own_limits(policy, access, users[0]))
    return Row(
        title=title,
        folded=", ".join(users) if len(users) > _NAMES_SHOWN and NAME.fullmatch(users[0]) else "",
        privileges=access.privileges,
        ways=wording.ways(access),
        plain=fate(plain) + (f": {wording.cause(plain.obstacle).text}" if plain.obstacle else ""),
        is_stopped=not plain.can_start,
        limits=[f"{wording.limit(limit).text} on {wording.owner(limit.origin)}" for limit in limits],
    )


def _own_limits(policy: Policy, access: Access, user: str) -> Iterator[Limit]:
    """Those of the user's associations and accounts, unless a QOS overrides them in every way to submit."""
    person = policy.person(user)
    for account, membership in access.memberships.items():
        ways = (way for place in membership.places.values() for way in place.ways.values())
        unlike = {(person.association(account, way.partition), way.limits): way for way in ways}
        for (association, __), way in unlike.items():
            holding = policy.limits(association, way.partition, policy.qos.get(way.qos)).holding
            yield from (limit for limit in holding if limit.origin.entity == "association")


def _shared_limits(wording: Wording, accesses: Iterable[Access]) -> dict[str, list[str]]:
    memberships = dict.fromkeys(each for access in accesses for each in access.memberships.values())
    ways = dict.fromkeys(way for each in memberships for place in each.places.values() for way in place.ways.values())
    limits = sorted({limit for way in ways for limit in way.shared_limits})
    return grouped((limit.origin.owner, wording.limit(limit).text) for limit in limits)
