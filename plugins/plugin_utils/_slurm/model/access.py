"""Who may run what by the inventory alone, and the inventory's line behind each setting that decides on it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

from ....module_utils._findings import Place
from ....module_utils._slurm.accounts.former_accounts import BAR
from ....module_utils._slurm.accounts.members import Joined, joined
from ....module_utils._slurm.accounts.settings import GROUPS, SHORTHANDS, known_settings
from ....module_utils._slurm.conf.meaning import Meaning, Values, meaning
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.protocol.surveys import Accounts, Roster, UnixGroup
from ..._layers.value import Value
from ..access.policy import Policy
from ..access.request import PLAIN_JOB, Request
from ..access.submission import judge
from ..access.verdict import Origin, Verdict
from ..inventory.variables import DEFAULT_ENTRY, settings_of
from .hardware import LAYOUT
from .model import Model
from .nodes import Node


class _Size(NamedTuple):
    cpus: int
    mebibytes: int


# What a node that was never measured may have. Larger is not always better: a whole node may be above a limit.
_SIZES = [_Size(1 << power, memory) for power in range(11) for memory in (4096 << power, 1 << 26)]


class DeclaredAccess:
    """For a model without errors. `members` has users by Unix group, and `groups` is as for Policy."""

    def __init__(
        self,
        model: Model,
        members: Mapping[str, list[str]] | None = None,
        groups: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._model, self._groups = model, groups
        self._accounts = _accounts_of(model, members or {}) if model.accounts else {}
        self.source = cache(partial(source_of, model))
        self._files = meaning(model.config, model.facts.version)
        self._detecting = model.cluster.nodes_with("slurm_detect_gpus")
        self._policies: dict[tuple[_Size, str], Policy] = {}

    @cached_property
    def unmeasured(self) -> list[Node]:
        """The nodes whose CPUs, memory or GPUs only the host can tell."""
        model = self._model
        unseen = (node for host, node in model.node_of.items() if host not in model.facts.machines)
        return [node for node in unseen if not node.is_dynamic and self._assumed(node, _SIZES[0], "gpu")]

    @property
    def policy(self) -> Policy:
        """Unmeasured nodes are small in it. Only judge() tells whether an obstacle holds on larger ones too."""
        return self._policy(_SIZES[0], "")

    def judge(self, user: str, job: Request = PLAIN_JOB) -> Verdict:
        """On unmeasured nodes that suit the job, if any do."""
        asked = (pair for each in (job, *job.components) for pair in (*each.gres_per_node, *each.gres_per_job))
        gpus = ",".join(f"{name}:{count}" for name, count in asked if name.partition(":")[0] == "gpu")
        smallest = judge(self._policy(_SIZES[0], gpus), user, job)
        if smallest.can_start or not self.unmeasured:
            return smallest
        largest = judge(self._policy(_SIZES[-1], gpus), user, job)
        if largest.obstacle == smallest.obstacle and not _lacks_nodes(largest):
            return smallest
        verdicts = [judge(self._policy(size, gpus), user, job) for size in _SIZES]
        fitting = [verdict for verdict in verdicts if not _lacks_nodes(verdict)]
        return max(fitting, key=lambda verdict: verdict.can_start, default=largest)

    def _policy(self, size: _Size, gpus: str) -> Policy:
        if (size, gpus) not in self._policies:
            files = self._with_hardware(size, gpus)
            self._policies[size, gpus] = Policy(files, self._model.facts.version, self._accounts, self._groups)
        return self._policies[size, gpus]

    def _with_hardware(self, size: _Size, gpus: str) -> Meaning:
        nodes, settings = dict(self._files.nodes), dict(self._files.settings)
        for node in self.unmeasured:
            nodes[node.name] = {**nodes[node.name], **self._assumed(node, size, gpus)}
        if gpus and any(node.host in self._detecting for node in self.unmeasured):
            settings["GresTypes"] = f"{settings.get('GresTypes', '')},gpu"
        return self._files._replace(nodes=nodes, settings=settings)

    def _assumed(self, node: Node, size: _Size, gpus: str) -> Values:
        kind = node.node_type
        assumed: Values = {}
        if kind.values.keys().isdisjoint(LAYOUT):
            assumed.update(CPUs=str(size.cpus), CoresPerSocket=str(size.cpus))
        if not kind.memory:
            assumed["RealMemory"] = str(size.mebibytes)
        if gpus and node.host in self._detecting and "gpu" not in kind.get("Gres"):
            assumed["Gres"] = ",".join(filter(None, (kind.get("Gres"), gpus)))
        return assumed


def with_members(declared: Accounts, roster: Roster, members: Mapping[str, list[str]]) -> Accounts:
    """`members` has users by Unix group, in place of those that only the controller can tell."""
    groups = {
        name: UnixGroup(members=users, looked_up=[], unconfirmed=[], unfit=[], fault="")
        for name, users in members.items()
    }
    return joined(Joined(declared, [], []), roster, groups).accounts


def _accounts_of(model: Model, members: Mapping[str, list[str]]) -> Accounts:
    """Those who are suspended coordinate no account."""
    accounts = with_members(model.accounts, model.roster, members)
    rows = {}
    for account, row in accounts["account"].items():
        named = split(row.get("Coordinators", "").lower())
        rows[account] = {**row, "Coordinators": ",".join(set(named).difference(model.roster["suspended"]))}
    return {**accounts, "account": rows}


def _lacks_nodes(verdict: Verdict) -> bool:
    obstacle = verdict.obstacle
    return obstacle is not None and (obstacle.origin is None or obstacle.origin.name == "Nodes")


class Source(NamedTuple):
    place: Place
    # The value comes from a vault.
    is_secret: bool = False


def source_of(model: Model, origin: Origin, resource: str = "") -> Source:
    """Where the setting is written, or one resource of it. Where it is not, the place of what it would be set on."""
    if origin.entity == "cluster":
        value = settings_of("slurm", model.merged["slurm_config"]).get(origin.name)
        return Source(model.place_of(origin.name), _is_secret(value))
    if origin.entity == "partition":
        return _of_partition(model, origin)
    holders = list(_holders(model, origin))
    user = origin.holder.split("|")[1] if origin.entity == "association" else ""
    if origin.name in BAR and user in model.roster["suspended"]:
        return Source((_child(holders[-1], "suspended") or holders[-1]).place)
    for holder in (each for each in holders if each.is_map):
        if values := list(_written(holder, origin, resource)):
            return Source(values[0].place, any(map(_is_secret, values)))
    return Source(holders[0].place if holders else model.cluster.inventory.place)


def _written(holder: Value, origin: Origin, resource: str) -> Iterator[Value]:
    """Under any name that sacctmgr takes. GrpCPUs and the like each give one resource of a limit."""
    known = known_settings("qos") if origin.entity == "qos" else known_settings("account", "user", "association")
    for key, value in holder.entries().items():
        name = known.get(key.lower(), ("", key))[1]
        name, only = SHORTHANDS.get(name, (name, ""))
        if name.lower() == origin.name.lower() and (not resource or only in ("", resource)):
            yield from filter(None, [_child(value, resource) if resource and value.is_map else value])


def _of_partition(model: Model, origin: Origin) -> Source:
    lines = (line for line in model.config.slurm.lines if line[0][:2] == ("PartitionName", origin.holder))
    line = next(lines, None)
    if line is None:
        return Source(model.cluster.inventory.place)
    place = next((setting.place for setting in line if setting.key == origin.name), line[0].place)
    entries = model.merged["slurm_partitions"].entries()
    written = (entry for name, entry in entries.items() if name == origin.holder or name.upper() == DEFAULT_ENTRY)
    values = (settings_of("partition", entry).get(origin.name) for entry in written)
    return Source(place, any(_is_secret(value) for value in values if value and value.place == place))


def _holders(model: Model, origin: Origin) -> Iterator[Value]:
    """The entries that may have the setting, each before those that it overrides."""
    entity, name = origin.entity, origin.holder
    if entity == "association":
        account, user, partition = name.split("|")
        entity, name = ("user", user) if user else ("account", account)
        if user:
            own = _child(_child(_child(model.merged.get("slurm_users"), user), "accounts"), account)
            of_group = _child(_child(model.merged.get("slurm_accounts"), account), GROUPS)
            yield from filter(None, (_child(_child(own, "partition"), partition), own or of_group))
    variable = {"qos": "slurm_qos", "user": "slurm_users", "account": "slurm_accounts"}[entity]
    yield from filter(None, [_child(model.merged.get(variable), name)])


def _child(value: Value | None, name: str) -> Value | None:
    """In any letter case."""
    if value is None or not value.is_map:
        return None
    found = value.data.get(name) or next((each for key, each in value.data.items() if key.lower() == name), None)
    return found if found and found.data is not None else None


def _is_secret(value: Value | None) -> bool:
    return value is not None and any(leaf.secret for leaf in value.leaves())
