"""Who may run what: one cluster's slurm.conf, accounts and Unix groups, and the verdict on a user's job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.conf.values import leading_int
from ....module_utils._slurm.protocol.surveys import Accounts
from ....module_utils._slurm.software.versions import Version
from . import releases
from .associations import Association, Database, Usage
from .limits import Amounts, Limits, Qos, relative_to
from .partitions import Cluster, Partition
from .placement import Placement
from .request import Request
from .verdict import Limit, Obstacle

ACCESS_DENIED = "Access/permission denied"
ROOT_DENIED = "Invalid user id"
GROUP_DENIED = "User's group not permitted to use this partition"
INVALID_ACCOUNT = "Invalid account or account/partition combination specified"
INVALID_QOS = "Invalid qos specification"


class Identity(NamedTuple):
    """What a partition's settings can tell apart in a Unix user."""

    is_root: bool
    # Root or SlurmUser.
    runs_slurm: bool
    # Those of the user's groups that some AllowGroups names. None where the groups are not known.
    groups: frozenset[str] | None

    def needed_groups(self, partition: Partition) -> tuple[str, ...]:
        """Where it is not known whether the user may use the partition: the groups of which one would do."""
        return tuple(partition.names("AllowGroups")) if self.groups is None and not self.runs_slurm else ()


@dataclass(frozen=True, eq=False)
class Person:
    """Any of the users who are alike."""

    identity: Identity
    default_account: str
    # By account and partition.
    associations: Mapping[tuple[str, str], Association]
    privileges: tuple[str, ...]

    def association(self, account: str, partition: Partition) -> Association | None:
        """The one for the partition comes before the one for all partitions."""
        return self.associations.get((account, partition.name.lower())) or self.associations.get((account, ""))


class Policy:
    """Everything that decides on access. It works nothing out until it is asked, and nothing twice.

    `groups` has the Unix groups of each user for whom they are known, the primary one included. `has_dynamic_nodes`
    says whether there are nodes that slurm.conf lacks. Without it, there may be where MaxNodeCount leaves room.
    """

    def __init__(
        self,
        files: Meaning,
        version: Version,
        accounts: Accounts,
        groups: Mapping[str, Collection[str]] | None = None,
        usage: Usage | None = None,
        has_dynamic_nodes: bool | None = None,
    ) -> None:
        self.version = version
        self.cluster = cluster = Cluster(files, version)
        self.database = Database(accounts, usage or {}, version)
        self._groups = {user.lower(): names for user, names in (groups or {}).items()}
        self._named_groups = frozenset(
            name for each in cluster.partitions.values() for name in each.names("AllowGroups")
        )
        has_room = leading_int(cluster.text("MaxNodeCount")) > len(files.nodes)
        self.has_dynamic_nodes = has_room if has_dynamic_nodes is None else has_dynamic_nodes
        self.qos = dict(self.database.qos) if cluster.has_database else {}
        self._owners = {each.text("QOS").lower(): each for each in cluster.partitions.values()}
        for name, qos in self.qos.items():
            if "relative" in qos.flags:
                self.qos[name] = qos._replace(limits=relative_to(qos.limits, self._whole_of(name)))
        self._people: dict[object, Person] = {}
        self._person_of: dict[str, Person] = {}
        self._limits: dict[object, Limits] = {}
        self._placements: dict[object, Amounts | Obstacle] = {}

    def _whole_of(self, qos: str) -> Amounts:
        if qos in self._owners:
            return self._owners[qos].whole
        amounts = self.cluster.amounts(Counter(self.cluster.nodes.values()).items())
        amounts["billing"] = max((each.whole["billing"] for each in self.cluster.partitions.values()), default=0)
        return amounts

    @property
    def users(self) -> list[str]:
        """Those of the database and those whose groups are known, in lower case."""
        return list(dict.fromkeys((*(self.database.users if self.cluster.has_database else ()), *self._groups)))

    @cached_property
    def doubts(self) -> tuple[str, ...]:
        """Those that hold for every job."""
        plugins = (self.cluster.origin(name) for name in ("JobSubmitPlugins", "CliFilterPlugins"))
        found = [
            f"{each.name}={each.value} may change or refuse any job, which only a submission shows."
            for each in plugins
            if each.value
        ]
        if "wckeys" in self.cluster.enforced:
            found.append("AccountingStorageEnforce has wckeys, so the user also needs a WCKey.")
        if self.has_dynamic_nodes:
            found.append("Dynamic nodes are not in slurm.conf, so the job is taken to find nodes.")
        return tuple(found)

    def person(self, user: str) -> Person:
        if user not in self._person_of:
            self._person_of[user] = self._person(user.lower())
        return self._person_of[user]

    def _person(self, user: str) -> Person:
        database = self.database
        groups = self._named_groups.intersection(self._groups[user]) if user in self._groups else None
        identity = Identity(user == "root", user in ("root", self.cluster.text("SlurmUser").lower()), groups)
        person = Person(identity, "", {}, ())
        if self.cluster.has_database:
            person = Person(
                identity, database.default_account(user), database.associations_of(user), database.privileges(user)
            )
        likeness = (identity, person.default_account, frozenset(person.associations.values()), person.privileges)
        return self._people.setdefault(likeness, person)

    def enforced_limits(self, association: Association | None) -> tuple[Limit, ...]:
        return association.limits if association and "limits" in self.cluster.enforced else ()

    def limits(self, association: Association | None, partition: Partition, qos: Qos | None) -> Limits:
        of_partition = self.qos.get(partition.text("QOS").lower())
        if not association or "limits" not in self.cluster.enforced:
            association = qos = of_partition = None
        own = self.enforced_limits(association)
        key = (own, qos and qos.name, of_partition and of_partition.name)
        if key not in self._limits:
            self._limits[key] = Limits(self.version, "safe" in self.cluster.enforced, own, qos, of_partition)
        return self._limits[key]

    def placement(
        self, job: Request, fitted: Request, partition: Partition, least_nodes: int, most_nodes: int
    ) -> Amounts | Obstacle:
        key = (
            fitted._replace(account="", qos="", minutes=None),
            job.memory,
            job.cpus_per_task,
            job.cpus_per_node,
            partition,
            least_nodes,
            most_nodes,
        )
        if key not in self._placements:
            self._placements[key] = Placement(job, fitted, partition, least_nodes, most_nodes).outcome()
        return self._placements[key]

    def closed_qos(self, association: Association | None, name: str) -> Obstacle | None:
        """Why the association may not use the QOS."""
        if "qos" in self.cluster.enforced:
            if name not in self.qos:
                return Obstacle(INVALID_QOS, None, f"there is no QOS {name}")
            if association and name not in association.qos:
                return Obstacle(INVALID_QOS, association.qos_origin, f"the association may not use the QOS {name}")
        if name in self.qos and "relative" in self.qos[name].flags and name in self._owners:
            detail = f"the QOS {name} is relative to the partition {self._owners[name].name}, so no job can have it"
            return Obstacle(INVALID_QOS, self.qos[name].origin("Flags"), detail)
        return None

    def closed_to_user(self, partition: Partition, identity: Identity) -> Obstacle | None:
        if partition.text("RootOnly") == "YES" and not identity.runs_slurm:
            return Obstacle(ACCESS_DENIED, partition.origin("RootOnly"))
        if identity.is_root and (origin := partition.inherited("DisableRootJobs")).value == "YES":
            return Obstacle(ROOT_DENIED, origin)
        return None

    def closed_to_groups(self, partition: Partition, identity: Identity) -> Obstacle | None:
        """A user whose groups are not known is taken to be in one of those that are allowed."""
        allowed = partition.names("AllowGroups")
        if allowed and not identity.runs_slurm and identity.groups is not None and identity.groups.isdisjoint(allowed):
            return Obstacle(GROUP_DENIED, partition.origin("AllowGroups"))
        return None

    def closed_to_account(self, partition: Partition, account: str) -> Obstacle | None:
        """Slurm drops names that it does not know. It heeds DenyAccounts only where AllowAccounts is left with none."""
        follows_tree = releases.ACCOUNT_LISTS_FOLLOW_THE_TREE.covers(self.version)
        if follows_tree and "associations" not in self.cluster.enforced:
            return None
        for key in ("AllowAccounts", "DenyAccounts"):
            names, own = [name.lower() for name in partition.names(key)], {account}
            if names and follows_tree:
                names = [name for name in names if self.database.has_account(name)]
                own = set(self.database.account(account).accounts)
            if names:
                is_closed = own.isdisjoint(names) == (key == "AllowAccounts")
                return Obstacle(INVALID_ACCOUNT, partition.origin(key)) if is_closed else None
        return None

    def closed_to_qos(self, partition: Partition, qos: Qos | None) -> Obstacle | None:
        key = "AllowQos" if partition.text("AllowQos") else "DenyQos"
        names = [name.lower() for name in partition.names(key)]
        if names and self.qos and (qos is not None and qos.name in names) != (key == "AllowQos"):
            return Obstacle(INVALID_QOS, partition.origin(key))
        return None
