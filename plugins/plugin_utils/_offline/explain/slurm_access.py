"""A Slurm cluster's access in words, for explain and the report alike. Vaulted values end here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ....module_utils._findings import Place
from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.accounts.former_accounts import BAR
from ....module_utils._slurm.accounts.members import groups_of
from ....module_utils._slurm.accounts.settings import GROUPS
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import grouped
from ..._slurm.access import grants
from ..._slurm.access.limits import amounts_of
from ..._slurm.access.request import Request
from ..._slurm.access.summary import Access
from ..._slurm.access.verdict import ANYONE, Limit, Obstacle, Origin, Verdict
from ..._slurm.model.access import DeclaredAccess, Source, source_of
from ..._slurm.model.model import Model


class Said(NamedTuple):
    text: str
    # None where no one line of the inventory is the cause.
    place: Place | None


class Way(NamedTuple):
    """Each of these partitions takes each of these accounts with each of these QOS."""

    partitions: tuple[str, ...]
    accounts: tuple[str, ...]
    qos: tuple[str, ...]
    # What else a job needs there, and what stops one that asks for nothing else.
    notes: tuple[str, ...]


# The ways of one account, each as its partitions, QOS and notes.
InAccount = list[tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]]


class Wording:
    """For users who share one Access. A value is hidden if it is vaulted for any of them, and placed for the first."""

    def __init__(self, model: Model, declared: DeclaredAccess, users: Sequence[str]) -> None:
        self._model, self._declared, self._users = model, declared, users

    def plain(self, access: Access) -> Verdict:
        return access.plain if access.plain.can_start else self._declared.judge(self._users[0])

    def ways(self, access: Access, known: dict[object, InAccount] | None = None) -> list[Way]:
        """`known` keeps the words for the next users who have the same ways, unless they may name a user."""
        known, found = {} if known is None else known, []
        for account, core in zip(access.memberships, access.cores):
            limits = (limit for own in core.limits.values() for limit in own)
            is_personal = self._declared.unmeasured or any(ANYONE in limit.origin.holder for limit in limits)
            key = (core, account, access) if is_personal else core
            if key not in known:
                known[key] = self._in_account(account, core)
            found += [(each, account) for each in known[key]]
        return [Way(where, tuple(names), qos, notes) for (where, qos, notes), names in grouped(found).items()]

    def _in_account(self, account: str, core: grants.Membership) -> InAccount:
        qos = grouped(
            ((partition, tuple(self._notes(account, way, core.limits_in(partition)))), name)
            for partition, ways in core.opening.ways.items()
            for name, way in ways.items()
        )
        partitions = grouped(((tuple(names), notes), partition) for (partition, notes), names in qos.items())
        return [(tuple(names), *key) for key, names in partitions.items()]

    def _notes(self, account: str, way: grants.Way, limits: tuple[Limit, ...]) -> Iterator[str]:
        if way.needed_groups:
            is_secret = self.source(way.partition.origin("AllowGroups")).is_secret
            yield f"needs the Unix group {HIDDEN if is_secret else ' or '.join(way.needed_groups)}"
        obstacle = way.obstacle(limits)
        if obstacle and self._declared.unmeasured:
            obstacle = self._declared.judge(self._users[0], Request((way.partition.name,), account, way.qos)).obstacle
        if obstacle:
            yield f"a small job is stopped: {self.cause(obstacle).text}"

    def source(self, origin: Origin, resource: str = "") -> Source:
        origin = self._of_anyone(origin)
        users = self._users if ANYONE in origin.holder else self._users[:1]
        sources = [self._declared.source(origin.for_user(user), resource) for user in users]
        return Source(sources[0].place, any(source.is_secret for source in sources))

    def owner(self, origin: Origin) -> str:
        origin = self._of_anyone(origin)
        return (origin.for_user(self._users[0]) if len(self._users) == 1 else origin).owner

    def setting(self, origin: Origin) -> Said:
        source, suspended = self.source(origin), self._model.roster["suspended"]
        text = f"{origin.name}={HIDDEN if source.is_secret else origin.value}" if origin.value else f"no {origin.name}"
        if origin.name in BAR and origin.entity == "association" and self._users[0].lower() in suspended:
            return Said("the user is suspended", source.place)
        return Said(f"{text} on {self.owner(origin)}", source.place)

    def limit(self, limit: Limit) -> Said:
        """As in "MaxTRES=cpu=4", without its owner."""
        origin, resource = limit.origin, limit.resource
        source, text = self.source(origin, resource), limit.text
        written = amounts_of(origin.name, origin.value).get(resource) if resource else None
        qos = self._declared.policy.qos.get(origin.holder) if origin.entity == "qos" else None
        if source.is_secret:
            text = f"{resource}={HIDDEN}" if resource else HIDDEN
        elif resource and qos and "relative" in qos.flags:
            text = f"{resource}={written}%"
        elif written is not None and written != limit.amount:
            scaled = HIDDEN if self._has_secret_factor() else text
            text = f"{limit._replace(amount=written).text} ({scaled} with LimitFactor)"
        return Said(f"{origin.name}={text}", source.place)

    def cause(self, obstacle: Obstacle) -> Said:
        """With Slurm's own reason after it. The model's details quote values, and add up the nodes' hardware."""
        origin, text, place = obstacle.origin, obstacle.detail, None
        if origin:
            setting, place = self.setting(origin)
            if origin.name == "Nodes" and self._has_secret_hardware():
                text = f"the nodes of {origin.owner} are too few or too small"
            elif not text or self.source(origin).is_secret:
                text = setting
        return Said(f"{text} ({obstacle.reason})", place if place != self._model.cluster.inventory.place else None)

    def _of_anyone(self, origin: Origin) -> Origin:
        """Undoes Origin.for_user(), which a verdict that was judged again has been through."""
        first = self._users[0].lower()
        if origin.entity == "user" and origin.holder == first:
            return origin._replace(holder=ANYONE)
        return origin._replace(holder=origin.holder.replace(f"|{first}|", f"|{ANYONE}|"))

    def _has_secret_factor(self) -> bool:
        factors = (qos.origin("LimitFactor") for qos in self._declared.policy.qos.values())
        return any(self._declared.source(origin).is_secret for origin in factors)

    def _has_secret_hardware(self) -> bool:
        kinds = {node.node_type for node in self._model.nodes.values()}
        return any(leaf.secret for kind in kinds for leaf in kind.merged.leaves())


def unix_groups(model: Model) -> dict[str, str]:
    """The Unix groups whose members are users of accounts, each with the name under which it may be shown."""
    found: dict[str, str] = {}
    for account, names in groups_of(model.accounts).items():
        is_secret = source_of(model, Origin("account", account, GROUPS, "")).is_secret
        found.update({name: HIDDEN if is_secret else name for name in names})
    return found


def fate(verdict: Verdict) -> str:
    """As in "A job can start in ...", up to the cause."""
    if not verdict.is_accepted:
        return "is refused"
    chosen = (("partition", verdict.partition), ("account", verdict.account), ("QOS", verdict.qos))
    where = ", ".join(f"{kind} {name}" for kind, name in chosen if name)
    return f"can start: {where}" if verdict.can_start else "is accepted, but never starts"


def unknowns(declared: DeclaredAccess, doubts: Iterable[str]) -> list[str]:
    """Whole sentences on what cannot be known offline."""
    notes = list(dict.fromkeys((*declared.policy.doubts, *doubts)))
    if declared.policy.cluster.has_database:
        notes.append("What was made by hand with sacctmgr is not known offline, nor how much of a budget is used.")
    if declared.unmeasured:
        names = fold(node.name for node in declared.unmeasured)
        notes.append(f"The undeclared hardware of {names} is not known offline, and is taken to suit the job.")
    return notes
