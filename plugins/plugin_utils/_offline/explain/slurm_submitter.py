"""What one user can do on a Slurm cluster: where jobs may run, under which limits, and what becomes of one job."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path

from ....module_utils._findings import Place, did_you_mean
from ....module_utils._slurm.accounts.members import groups_of
from ....module_utils._slurm.accounts.settings import GROUPS, NAME
from ....module_utils._slurm.conf.values import split
from ....module_utils._wording import grouped
from ..._slurm.access.partitions import Partition
from ..._slurm.access.summary import Grant, summarize
from ..._slurm.access.verdict import Limit, Origin, Verdict
from ..._slurm.model.access import DeclaredAccess
from ..._slurm.model.model import Model
from .answer import title_of
from .question import Submitter
from .slurm import target
from .slurm_access import Said, Wording, fate, unknowns
from .table import columns, near

_Row = tuple[str, ...]
_KINDS = ("partition", "account", "QOS")
# What narrows down who may use a partition.
_GATES = ("AllowGroups", "AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos")


def answer(model: Model, submitter: Submitter, home: Path) -> str:
    who = f"the user {submitter.name}" + (f" in {', '.join(submitter.groups)}" if submitter.groups else "")
    title = f"{title_of(model.cluster.name, target(model))}, and {who}"
    first, *others = _Answer(model, submitter, home).paragraphs()
    return "\n\n".join("\n".join(lines) for lines in ([title, *first], *others) if lines)


class _Answer:
    def __init__(self, model: Model, submitter: Submitter, home: Path) -> None:
        self._model, self._submitter, self._home = model, submitter, home
        self._user = user = submitter.name
        members = {group: [user] for group in submitter.groups if NAME.fullmatch(user)}
        self._declared = DeclaredAccess(model, members, {user: submitter.groups} if submitter.groups else None)
        self._policy = self._declared.policy
        self._associations = model.accounts.get("association", {})
        self._person = self._policy.person(user)
        self._wording = Wording(model, self._declared, [user])
        self._access = summarize(self._policy, [user])[user]
        self._grants = list(self._access.grants)

    def paragraphs(self) -> list[list[str]]:
        job, options = self._submitter.job, self._submitter.options
        verdict = self._declared.judge(self._user, job) if job else self._wording.plain(self._access)
        lines = [f"A job {f'with {options}' if job else 'that asks for nothing'} {fate(verdict)}."]
        if verdict.obstacle:
            cause = self._wording.cause(verdict.obstacle)
            place = f", at {self._near(cause.place)}" if cause.place else ""
            lines.append(f"The cause: {cause.text}{place}.")
        if self._policy.cluster.has_database and not self._person.associations:
            lines.append(self._about_a_stranger())
        access = [
            _table(("PARTITION", "ACCOUNT", "QOS", "NOTE"), self._ways()),
            _table(("ACCESS", "SETTING", "SET AT"), (*self._partitions(), *self._rights())),
        ]
        return [
            lines,
            *([] if job and verdict.is_accepted else access),
            _table(("LIMIT", "ON", "HOLDS FOR", "SET AT"), self._limits_of(verdict) if job else self._limits()),
            [*self._notes(), *unknowns(self._declared, verdict.doubts)],
        ]

    def _about_a_stranger(self) -> str:
        user, known = self._user, [*self._model.accounts.get("user", {}), *self._model.roster["own"]]
        hint = "" if user.lower() in known else did_you_mean(user, known)
        return f"The inventory puts {user} in no account. The answer does not hold if {user} was added by hand.{hint}"

    def _ways(self) -> Iterator[_Row]:
        for way in self._wording.ways(self._access):
            yield *map(", ".join, way[:3]), "; ".join(way.notes)

    def _partitions(self) -> Iterator[_Row]:
        """Partitions that are closed for one cause share a row."""
        partitions, usable = self._policy.cluster.partitions, {grant.partition for grant in self._grants}
        for name, partition in partitions.items():
            if name in usable:
                gates = [self._wording.setting(partition.origin(key)) for key in _GATES if partition.text(key)]
                yield from self._rows(f"partition {name}", gates or [self._at(partition.origin("PartitionName"))])
        closed = grouped((self._why_closed(each), name) for name, each in partitions.items() if name not in usable)
        for causes, names in closed.items():
            yield from self._rows(f"not partition {', '.join(names)}", causes)

    def _why_closed(self, partition: Partition) -> tuple[Said, ...]:
        policy, person = self._policy, self._person
        if not partition.takes_jobs:
            return (self._wording.setting(partition.origin("State")),)
        accounts = [account for account, __ in person.associations if person.association(account, partition)]
        if not accounts and "associations" in policy.cluster.enforced:
            return (Said(f"{self._user} has no account for it", None),)
        shut = policy.closed_to_user(partition, person.identity) or policy.closed_to_groups(partition, person.identity)
        obstacles = [shut or policy.closed_to_account(partition, account) for account in accounts or [""]]
        origins = [each.origin for each in obstacles if each and each.origin]
        if not all(obstacles):
            origins += [partition.origin(key) for key in ("AllowQos", "DenyQos") if partition.text(key)][:1]
        causes = tuple(map(self._wording.setting, dict.fromkeys(origins)))
        return causes or (Said(f"{self._user} has no QOS that a job can have", None),)

    def _rights(self) -> Iterator[_Row]:
        for account, partitions in grouped(self._person.associations).items():
            title = f"account {account}" + (" (default)" if account == self._person.default_account else "")
            key = f"{account}|{self._user.lower()}|{partitions[0]}"
            how = "" if key in self._associations or account == "root" else GROUPS
            how = f"Partition={','.join(partitions)}" if all(partitions) else how
            yield from self._rows(title, [self._at(Origin("association", key, "Partition", ""), how)])
        yield from self._qos_rights()
        for privilege in self._access.privileges:
            yield from self._rows(privilege, [self._at(self._origin_of(privilege))])

    def _qos_rights(self) -> Iterator[_Row]:
        if "qos" not in self._policy.cluster.enforced:
            if len(self._policy.qos) > 1 and self._grants:
                origin = self._policy.cluster.origin("AccountingStorageEnforce")
                yield from self._rows("every QOS", [self._at(origin, "AccountingStorageEnforce lacks qos")])
            return
        lists = ((account, each.qos_origin) for (account, __), each in self._person.associations.items())
        for account, origin in dict.fromkeys(lists):
            said = self._wording.setting(origin)
            if origin.holder == "root||" and not self._associations.get("root||", {}).get("QOS"):
                said = Said("normal, by Slurm's default", None)
            yield from self._rows(f"QOS in {account}", [said])

    def _origin_of(self, privilege: str) -> Origin:
        rows = self._model.accounts.get("account", {})
        for account, row in rows.items():
            if privilege.endswith(f" {account}") and self._user.lower() in split(row.get("Coordinators", "").lower()):
                return Origin("account", account, "Coordinators", "")
        return Origin("user", self._user.lower(), "AdminLevel", "")

    def _limits(self) -> Iterator[_Row]:
        """Each once, however many ways to submit it holds for."""
        holding = grouped(
            (limit, grant) for grant in self._grants for limit in grant.verdict.for_user(self._user).limits
        )
        for limit, grants in holding.items():
            first, *others = _scopes(grants, self._grants)
            yield self._limit(limit, first)
            yield from (("", "", scope, "") for scope in others)

    def _limits_of(self, verdict: Verdict) -> Iterator[_Row]:
        return (self._limit(limit, "") for limit in verdict.limits)

    def _limit(self, limit: Limit, scope: str) -> _Row:
        said = self._wording.limit(limit)
        return said.text, self._wording.owner(limit.origin), scope, self._near(said.place)

    def _notes(self) -> Iterator[str]:
        user, groups, cluster = self._user, self._submitter.groups, self._policy.cluster
        assumed = [f"in no group that {GROUPS} names"] if groups_of(self._model.accounts) else []
        assumed += ["in a group of each AllowGroups"] if any(grant.needed_groups for grant in self._grants) else []
        if assumed and not groups:
            yield f"{user} is taken to be {', but '.join(assumed)}. Give slurm_submitter_groups."
        if spaced := next((group for group in groups if " " in group), None):
            yield f"'{spaced}' is taken to be one group. Put commas between groups."
        if self._model.accounts and "limits" not in cluster.enforced:
            yield "AccountingStorageEnforce lacks limits, so no limit of an account, a user or a QOS holds."

    def _at(self, origin: Origin, text: str = "") -> Said:
        return Said(text, self._wording.source(origin).place)

    def _rows(self, title: str, reasons: Iterable[Said]) -> Iterator[_Row]:
        for position, said in enumerate(reasons):
            yield "" if position else title, said.text, self._near(said.place)

    def _near(self, place: Place | None) -> str:
        return str(near(place, self._home)) if place else ""


def _scopes(some: list[Grant], every: list[Grant]) -> list[str]:
    """Tells some of the grants from the others by as few of partition, account and QOS as will do."""
    for kinds in (each for count in range(len(_KINDS) + 1) for each in combinations(_KINDS, count)):
        keys = dict.fromkeys(_named(grant, kinds) for grant in some)
        if sum(_named(grant, kinds) in keys for grant in every) == len(some):
            break
    if not kinds:
        return ["every job"]
    lasts = grouped((key[:-1], key[-1]) for key in keys)
    return ["; ".join(map(" ".join, zip(kinds, (*key, ", ".join(names))))) for key, names in lasts.items()]


def _named(grant: Grant, kinds: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(getattr(grant, kind.lower()) for kind in kinds)


def _table(headings: _Row, rows: Iterable[_Row]) -> list[str]:
    """Without the columns that are empty, and nothing where all are."""
    kept = [column for column in zip(headings, *rows) if any(column[1:])]
    return columns(list(zip(*kept))) if kept else []
