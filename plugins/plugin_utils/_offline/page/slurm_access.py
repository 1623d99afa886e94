"""The report's table of who may run what on a Slurm cluster. Users who are alike share a row."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._slurm.hostlist import natural_key
from ....module_utils._wording import grouped, some
from ..._slurm.access.summary import Access, summarize
from ..._slurm.access.verdict import ANYONE
from ..._slurm.model.access import DeclaredAccess
from ..._slurm.model.model import Model
from ..explain.slurm_access import Way, Wording, fate, unknowns

_NAMES_SHOWN = 4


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
    notes: list[str]


def table(model: Model) -> Table:
    declared = DeclaredAccess(model)
    named = [user for user in declared.policy.users if user != "root" or user in model.accounts.get("user", {})]
    summary = summarize(declared.policy, sorted(named, key=natural_key))
    alike = grouped((access, user) for user, access in summary.items())
    rows = [_row(Wording(model, declared, users), access, users) for access, users in alike.items()]
    others = _row(Wording(model, declared, [ANYONE]), summarize(declared.policy, [ANYONE])[ANYONE], [])
    return Table([*rows, others._replace(title="Everyone else" if rows else "Everyone")], unknowns(declared, ()))


def _row(wording: Wording, access: Access, users: list[str]) -> Row:
    grants, plain = list(wording.grants(access)), wording.plain(access)
    limits = dict.fromkeys(limit for grant in grants for limit in grant.verdict.limits)
    return Row(
        title=some(users, _NAMES_SHOWN),
        folded=", ".join(users) if len(users) > _NAMES_SHOWN else "",
        privileges=access.privileges,
        ways=wording.ways(grants),
        plain=fate(plain) + (f": {wording.cause(plain.obstacle).text}" if plain.obstacle else ""),
        is_stopped=not plain.can_start,
        limits=[f"{wording.limit(limit).text} on {wording.owner(limit.origin)}" for limit in limits],
    )
