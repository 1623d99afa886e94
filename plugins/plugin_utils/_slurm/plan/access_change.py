"""Who may run what before a change and after it, and whose jobs the change stops. The plan and diff share it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ....module_utils._slurm.accounts.former_accounts import LABELS, users_of
from ....module_utils._slurm.accounts.members import empty_roster, groups_of
from ....module_utils._slurm.accounts.review import Review, States
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.protocol.surveys import Accounts, AccountsRequest, MaybeNames
from ....module_utils._slurm.software.versions import Version
from ....module_utils._wording import grouped
from ..access import preemption
from ..access.policy import Policy
from ..access.request import Request
from ..access.submission import judge
from ..access.summary import Access, Changes, Summary, compare, summarize
from ..access.verdict import ANYONE, Obstacle
from ..model.access import with_members
from ..model.model import Model
from ..observed.cluster import ObservedCluster

# The settings of the cluster that can change a verdict.
SETTINGS = (
    *("AccountingStorageEnforce", "AccountingStorageType", "DisableRootJobs", "EnforcePartLimits", "SlurmUser"),
    *("DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode", "DefCpuPerGPU", "DefMemPerGPU"),
    *("GresTypes", "Licenses", "MaxNodeCount", "PriorityFlags", "SchedulerType", "SelectType", "SelectTypeParameters"),
    *preemption.SETTINGS,
)
# Whoever writes one of these on a partition means to keep people out. AllowQos and DenyQos name no people, and stop
# plain jobs by accident where they leave out the default QOS.
_CLOSING = ("State", "RootOnly", "ReqResv", "AllowGroups", "AllowAccounts", "DenyAccounts")
# Offline, one user with this before the name stands for the members of a Unix group.
MEMBERS_OF = "%"
_AMPLE_MEMORY = str(1 << 26)


def may_change_access(old: Meaning | None, new: Meaning) -> bool:
    if old is None or (old.nodes, old.down_nodes, old.partitions) != (new.nodes, new.down_nodes, new.partitions):
        return True
    return any(old.settings.get(name) != new.settings.get(name) for name in SETTINGS)


def allowed_groups(*files: Meaning | None) -> list[str]:
    partitions = (partition for each in files if each for partition in each.partitions.values())
    return sorted({name for each in partitions for name in split(each.settings.get("AllowGroups", ""))})


class Stop(NamedTuple):
    obstacle: Obstacle
    # Whether no job of the users starts, whichever partition, account and QOS they name.
    is_total: bool
    # Whether the change plainly asks for it.
    is_meant: bool


@dataclass
class AccessChange:
    # None for a new cluster.
    before: Policy | None
    after: Policy
    # For the jobs that are in the queue. It has the associations and QOS that stay until their jobs have ended.
    for_queue: Policy
    rows: States
    suspended: Collection[str]
    # As in AccessFacts.
    members: Mapping[str, MaybeNames]
    # False where the database could not be read, so that only the declared rows are here.
    is_whole: bool = True
    has_unmeasured_nodes: bool = False

    @cached_property
    def users(self) -> list[str]:
        """Without root and SlurmUser, who can run where nobody else can. ANYONE comes last."""
        policies = filter(None, (self.before, self.after))
        names = {user for each in policies if each.cluster.has_database for user in each.database.users}
        names.update(name.lower() for own in self.members.values() for name in own or ())
        return [*sorted(names - {"root", self.after.cluster.text("SlurmUser").lower()}), ANYONE]

    @cached_property
    def changes(self) -> Changes:
        return compare(self._old, self._new) if self.before else Changes()

    @cached_property
    def stops(self) -> dict[Stop, list[str]]:
        """The users whose jobs could start and no longer can, and the new users whose jobs never could."""
        alike = grouped(((self._old.get(user), self._new[user]), user) for user in self.users)
        found: dict[Stop, list[str]] = {}
        for (old, new), users in alike.items():
            if stop := self._stop(old, new, users[0]):
                found.setdefault(stop, []).extend(users)
        return found

    @cached_property
    def sent_away(self) -> set[str]:
        """The users whom the change suspends or removes."""
        had, has = (users_of(each.get("association", {})) for each in (self.rows.before, self.rows.after))
        return (had - has).union(self.suspended)

    @cached_property
    def working(self) -> set[str]:
        """Those who could start a plain job before the change. Where most needed options, all who could start any."""
        able = {user for user, old in self._old.items() if _open_partitions(old)}
        plain = {user for user, old in self._old.items() if not isinstance(old.plain_fate, Obstacle)}
        return plain if 2 * len(plain) >= len(able) else able

    @property
    def locks_out(self) -> bool:
        """Whether it stops all who could work, and does not plainly ask for that."""
        stopped = {user: stop for stop, users in self.stops.items() for user in users}
        if not stopped or not self.working.issubset(stopped):
            return False
        return any(not stopped[user].is_meant for user in self.working - self.sent_away)

    @property
    def stops_all_users(self) -> bool:
        """Whether there are users, and none of them can start any job."""
        users = [user for user in self.users if user != ANYONE and user not in self.sent_away]
        # Nearly always the first user settles it, which saves judging all.
        if not users or judge(self.after, users[0]).can_start:
            return False
        return not any(_open_partitions(self._new[user]) for user in users)

    @property
    def job_filter(self) -> str:
        """The setting that lets a plugin change or refuse any job, if there is one."""
        plugins = map(self.after.cluster.origin, ("JobSubmitPlugins", "CliFilterPlugins"))
        return next((f"{each.name}={each.value}" for each in plugins if each.value), "")

    def is_outsider(self, user: str) -> bool:
        """Whether the user is in no account, where Slurm demands one."""
        return "associations" in self.after.cluster.enforced and not self.after.person(user).associations

    def obstacles_of(self, user: str) -> Iterator[Obstacle | None]:
        """For each account, partition and QOS that the user may name."""
        return (grant.verdict.obstacle for grant in self._new[user].grants)

    def _unknown_names(self, key: str, value: str) -> list[str]:
        """Those in a partition's list that Slurm will not find."""
        if key == "AllowGroups":
            return [name for name in split(value) if self.members.get(name, ()) is None]
        if key.endswith("Accounts") and self.after.cluster.has_database and self.is_whole:
            return [name for name in split(value.lower()) if not self.after.database.has_account(name)]
        return []

    @cached_property
    def _old(self) -> Summary:
        return summarize(self.before, self.users) if self.before else {}

    @cached_property
    def _new(self) -> Summary:
        return summarize(self.after, self.users)

    def _stop(self, old: Access | None, new: Access, user: str) -> Stop | None:
        plain = new.plain_fate
        if not isinstance(plain, Obstacle):
            return None
        is_total = not _open_partitions(new)
        causes = [(plain, self.default_partition)] if old and not isinstance(old.plain_fate, Obstacle) else []
        if is_total and old and (tried := _open_partitions(old)):
            # Closing one partition does not explain why the others start no job.
            causes += self._obstacles_in(tried & self.after.cluster.partitions.keys() or _partitions(new), new, user)
        elif is_total and self.is_new(user):
            causes += self._obstacles_in(_partitions(new) or self.after.cluster.partitions, new, user)
        stops = (Stop(each, is_total, self._is_meant(each, name)) for each, name in causes if self.is_sure(each, user))
        return min(stops, key=lambda stop: stop.is_meant, default=None)

    def _obstacles_in(self, partitions: Collection[str], new: Access, user: str) -> Iterator[tuple[Obstacle, str]]:
        known = {name: why for each in reversed(new.memberships.values()) for name, why in each.obstacles.items()}
        for name in self.after.cluster.partitions:
            if name in partitions and (why := known.get(name) or judge(self.after, user, Request((name,))).obstacle):
                yield why, name

    @property
    def default_partition(self) -> str:
        return partition.name if (partition := self.after.cluster.default_partition) else ""

    def is_new(self, user: str) -> bool:
        had = self.before and self.before.person(user).associations
        return not had and bool(self.after.person(user).associations)

    def is_sure(self, obstacle: Obstacle, user: str) -> bool:
        name = obstacle.origin.name if obstacle.origin else ""
        if self.has_unmeasured_nodes and (name in ("", "Nodes") or any(w in name for w in ("Mem", "CPU", "TRES"))):
            return False
        # An association that was made by hand may be in the database that could not be read.
        return self.is_whole or not self.is_outsider(user) or user in self.sent_away

    def _is_meant(self, obstacle: Obstacle, partition: str) -> bool:
        origin, cluster = obstacle.origin, self.after.cluster
        if origin and origin.entity == "partition" and origin.name in _CLOSING:
            was = self.before and self.before.cluster.partitions.get(origin.holder)
            is_new = not was or was.text(origin.name) != origin.value
            return is_new and not self._unknown_names(origin.name, origin.value)
        if origin and origin.entity in ("association", "qos"):
            return origin.name == "MinTRES"
        # The change leaves no default partition, or takes every node out of service.
        return not partition or not any(
            kind.is_in_service for kind in cluster.partitions[partition].kinds or cluster.nodes.values()
        )


def _partitions(access: Access) -> set[str]:
    return {name for each in access.memberships.values() for name in each.opening.ways}


def _open_partitions(access: Access) -> set[str]:
    """Those in which a small job starts, in some account and QOS."""
    return set().union(*(each.open_partitions for each in access.memberships.values()))


def live_change(
    model: Model, files: Meaning, observed: ObservedCluster, request: AccountsRequest | None
) -> AccessChange | None:
    """None where the change cannot touch access."""
    controller, old = observed.controller, observed.verified
    facts, former = controller["access"], controller["recorded_accounts"]
    if not may_change_access(old, files) and not (request and former is not None):
        return None
    if facts["accounts"] and request and former is not None:
        rows = Review(facts["accounts"], request, former).states()
    elif facts["accounts"]:
        rows = States(*[facts["accounts"]] * 3)
    else:
        rows = States(model.accounts if former is None else _labelled(former, model.accounts), *[model.accounts] * 2)
    owners = [job["user"] for job in observed.live["jobs"]] if observed.live else []
    groups = _groups_by_user(facts["members"], allowed_groups(old, files), rows, owners)
    has_dynamic_nodes = any(node["dynamic"] for node in observed.live_nodes.values()) or None

    def policy(meant: Meaning, accounts: Accounts) -> Policy:
        return Policy(meant, model.facts.version, accounts, groups, facts["usage"], has_dynamic_nodes)

    # A first install that has failed has given nobody access.
    before = policy(old, rows.before) if old and observed.has_files_to_go_back_to else None
    # A database that is new to the cluster is taken to hold just what the inventory declares, if that is anything.
    is_declared = not (before and before.cluster.has_database) and bool(model.accounts or not model.uses_slurmdbd)
    after, for_queue = policy(files, rows.after), policy(files, rows.kept)
    is_whole = bool(facts["accounts"]) or is_declared
    return AccessChange(before, after, for_queue, rows, model.roster["suspended"], facts["members"], is_whole)


def declared_change(model: Model, new: Meaning, old: Meaning | None = None, rows: States | None = None) -> AccessChange:
    """From the inventory alone. Without `old` and `rows`, the cluster is a new one."""
    version = model.facts.version
    rows = rows or States({}, *[with_stand_ins(model.accounts)] * 2)
    before, after = old and _offline_policy(old, version, rows.before), _offline_policy(new, version, rows.after)
    is_unmeasured = any("RealMemory" not in node for each in (old, new) if each for node in each.nodes.values())
    is_whole = bool(model.accounts) or not model.uses_slurmdbd
    return AccessChange(before, after, after, rows, model.roster["suspended"], {}, is_whole, is_unmeasured)


def with_stand_ins(declared: Accounts) -> Accounts:
    """With one user for the members of each Unix group, who are not known offline."""
    groups = {name: [MEMBERS_OF + name] for names in groups_of(declared).values() for name in names}
    return with_members(declared, empty_roster(), groups) if groups else declared


def _offline_policy(files: Meaning, version: Version, accounts: Accounts) -> Policy:
    nodes = {name: {"RealMemory": _AMPLE_MEMORY, **node} for name, node in files.nodes.items()}
    return Policy(files._replace(nodes=nodes), version, accounts)


def _labelled(recorded: Accounts, declared: Accounts) -> Accounts:
    """The record of the declared accounts lacks parents and default accounts, which are taken to be unchanged."""
    found: Accounts = {}
    for entity in ("qos", "association", "user"):
        rows, now = recorded.get(entity, {}), declared.get(entity, {})
        found[entity] = {
            name: {**{key: text for key, text in now.get(name, {}).items() if key in LABELS}, **rows.get(name, {})}
            for name in (users_of(found["association"]) if entity == "user" else rows)
        }
    return found


def _groups_by_user(
    members: Mapping[str, MaybeNames], named: Collection[str], rows: States, owners: Collection[str]
) -> dict[str, list[str]] | None:
    """None unless the members of every named group are known."""
    if not named or not members.keys() >= set(named):
        return None
    users = users_of(rows.before.get("association", {})) | users_of(rows.kept.get("association", {}))
    in_groups = grouped((name.lower(), group) for group, own in members.items() for name in own or ())
    return {**{user.lower(): [] for user in (*users, *owners, ANYONE)}, **in_groups}
