"""slurm.conf as the scheduler sees it: the partitions, the kinds of nodes in each, and the settings about jobs."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from ....module_utils._slurm.conf.meaning import Meaning, enforced
from ....module_utils._slurm.conf.tables.behaviour import CONS_TRES_BY_DEFAULT
from ....module_utils._slurm.conf.values import leading_int, split, to_float, to_int, to_ranges
from ....module_utils._slurm.software.versions import Version
from .limits import Amounts, Qos
from .request import Counts, Memory, Request, counts, minutes
from .verdict import ENDLESS, Limit, Obstacle, Origin

FEATURE = re.compile(r"(?<![*\w.=+-])[\w.=+-]+")
_OUT_OF_SERVICE = ("DOWN", "DRAIN", "FAIL", "FUTURE")
_SHAPE = ("CPUs", "Sockets", "CoresPerSocket", "CoreSpecCount", "CpuSpecList", "RealMemory", "MemSpecLimit")
_KIND = (*_SHAPE, "Gres", "Features", "Weight")


class NodeKind(NamedTuple):
    """What nodes that are alike offer to jobs, without what is reserved for the system."""

    weight: int
    cpus: int
    # With those that are reserved.
    whole_cpus: int
    cpus_per_core: int
    sockets: int
    memory: int
    # RealMemory itself.
    whole_memory: int
    gres: Counts
    features: frozenset[str]
    is_in_service: bool

    def count_of(self, gres: str) -> int:
        """gpu counts the GPUs of every type."""
        return sum(count for name, count in self.gres if gres in (name, name.partition(":")[0]))

    def has(self, constraint: str) -> bool:
        """Slurm reads & and | from left to right. In brackets and with counts, any of the features is taken to do."""
        if not constraint:
            return True
        if re.search(r"[\[*]", constraint):
            return not self.features.isdisjoint(FEATURE.findall(constraint))
        stack = [(True, "&")]
        for token in re.findall(r"[&|,()]|[^&|,()]+", constraint):
            if token == "(":
                stack.append((True, "&"))
            elif token in "&|,":
                stack[-1] = (stack[-1][0], token)
            else:
                value = stack.pop()[0] if token == ")" and len(stack) > 1 else token in self.features
                so_far, operator = stack[-1]
                stack[-1] = (so_far or value if operator == "|" else so_far and value, operator)
        return stack[-1][0]


@lru_cache(maxsize=1024)
def _kind(texts: tuple[str | None, ...], is_in_service: bool) -> NodeKind:
    values = {key: text for key, text in zip(_KIND, texts) if text is not None}
    cpus, sockets, cores, reserved_cores, __, memory, reserved_memory = (leading_int(values.get(k, "")) for k in _SHAPE)
    per_core = max(1, cpus // (sockets * cores))
    reserved = {cpu for each in to_ranges(values.get("CpuSpecList", "")) or () for cpu in each}
    return NodeKind(
        weight=to_int(values.get("Weight", "1"), 32) or 0,
        cpus=cpus - (len(reserved) or reserved_cores * per_core),
        whole_cpus=cpus,
        cpus_per_core=per_core,
        sockets=sockets,
        memory=(memory or 1) - reserved_memory,
        whole_memory=memory or 1,
        gres=tuple(counts(values.get("Gres", "")).items()),
        features=frozenset(split(values.get("Features", ""))),
        is_in_service=is_in_service,
    )


def gres_amounts(gres: Iterable[tuple[str, int]], times: int = 1) -> Counter[str]:
    """As TRES. A typed GRES counts under its plain name too."""
    amounts: Counter[str] = Counter()
    for name, count in gres:
        amounts.update({f"gres/{each}".lower(): count * times for each in (name, name.partition(":")[0])})
    return amounts


class Cluster:
    def __init__(self, files: Meaning, version: Version) -> None:
        self.version, self._files = version, files
        self.has_database = "slurmdbd" in self.text("AccountingStorageType")
        self.enforced = enforced(self.text("AccountingStorageEnforce")) if self.has_database else set()
        # NO, ANY or ALL.
        written = self.text("EnforcePartLimits").upper()
        self.part_limits = "NO" if written in ("", "NO", "DOWN", "FALSE", "0") else "ALL" if written == "ALL" else "ANY"
        select = self.text("SelectType") or ("cons_tres" if CONS_TRES_BY_DEFAULT.covers(version) else "linear")
        self.gives_whole_nodes = "linear" in select
        self.knows_gpus = "cons_tres" in select
        is_builtin = "builtin" in self.text("SchedulerType")
        self.builtin_scheduler = self.origin("SchedulerType") if is_builtin else None
        self.licenses = counts(self.text("Licenses"))
        self.partitions = {
            name: Partition(self, name, each.nodes, each.settings) for name, each in files.partitions.items()
        }
        self.default_partition = next((p for p in self.partitions.values() if p.text("Default") == "YES"), None)

    def text(self, name: str) -> str:
        value = self._files.settings.get(name, "")
        return value if isinstance(value, str) else ",".join(value)

    def origin(self, name: str) -> Origin:
        return Origin("cluster", "", name, self.text(name))

    @cached_property
    def nodes(self) -> dict[str, NodeKind]:
        found = {}
        for name, values in self._files.nodes.items():
            state = self._files.down_nodes.get(name, values).get("State", "")
            found[name] = _kind(tuple(map(values.get, _KIND)), not state.upper().startswith(_OUT_OF_SERVICE))
        return found

    @cached_property
    def features(self) -> frozenset[str]:
        return frozenset(feature for kind in set(self.nodes.values()) for feature in kind.features)

    def lacking_license(self, job: Request) -> Obstacle | None:
        """Those with an @ are served by slurmdbd."""
        for name, count in job.licenses:
            if "@" not in name and self.licenses[name] < count:
                return Obstacle(
                    "Invalid license specification", self.origin("Licenses"), f"Licenses has too few of {name}"
                )
        return None

    def amounts(self, kinds: Iterable[tuple[NodeKind, int]]) -> Counter[str]:
        """All the TRES of these nodes, with the cluster's licences."""
        amounts = Counter({f"license/{name}".lower(): count for name, count in self.licenses.items()})
        for kind, count in kinds:
            amounts.update(
                gres_amounts(kind.gres, count), cpu=kind.cpus * count, mem=kind.whole_memory * count, node=count
            )
        return amounts


class Partition:
    def __init__(self, cluster: Cluster, name: str, nodes: tuple[str, ...], settings: dict[str, str]) -> None:
        self.cluster, self.name, self.nodes, self._settings = cluster, name, nodes, settings
        self.state = self.text("State").upper() or "UP"
        self.takes_jobs, self.starts_jobs = self.state in ("UP", "DOWN"), self.state in ("UP", "DRAIN")
        self.tier = self._number("PriorityTier", 1)
        self.min_nodes, self.max_nodes = self._number("MinNodes", 0), self._number("MaxNodes", ENDLESS)
        self.max_cpus_per_node = self._number("MaxCPUsPerNode", ENDLESS)
        self.max_cpus_per_socket = self._number("MaxCPUsPerSocket", ENDLESS)
        self.max_minutes = minutes(self.text("MaxTime") or "INFINITE")
        default = minutes(self.text("DefaultTime")) if self.text("DefaultTime") else None
        # Slurm drops a DefaultTime that is above MaxTime.
        self.default_minutes = default if (default or 0) <= self.max_minutes else None
        self.is_exclusive = (
            self.text("OverSubscribe").upper() == "EXCLUSIVE" or self.text("Exclusive").upper() == "NODE"
        )
        self.gives_whole_nodes = self.is_exclusive or cluster.gives_whole_nodes
        self.default_memory, __ = self._memory("DefMem")
        self.max_memory, self.max_memory_origin = self._memory("MaxMem")
        self.cpus_per_gpu = leading_int(self.inherited("DefCpuPerGPU").value)
        self.memory_per_gpu = leading_int(self.inherited("DefMemPerGPU").value)
        of_cluster = cluster.text("SelectTypeParameters").lower()
        of_cluster = of_cluster or ("" if cluster.gives_whole_nodes else "cr_core_memory")
        self.counts_memory = "memory" in (self.text("SelectTypeParameters").lower() or of_cluster)
        unit = re.search(
            r"cr_(cpu|core|socket)(_memory)?\b", f"{self.text('SelectTypeParameters').lower()},{of_cluster}"
        )
        self._unit = unit[1] if unit else "cpu"
        self.gives_sockets = self._unit == "socket"

    def text(self, name: str) -> str:
        return self._settings.get(name, "")

    def names(self, name: str) -> list[str]:
        return split(self.text(name))

    def origin(self, name: str) -> Origin:
        return Origin("partition", self.name, name, self.text(name))

    def inherited(self, name: str) -> Origin:
        return self.origin(name) if name in self._settings else self.cluster.origin(name)

    def unit_of(self, kind: NodeKind) -> int:
        """How many CPUs a job is given at a time: one, a core's, or a socket's."""
        return {"cpu": 1, "core": kind.cpus_per_core, "socket": max(1, kind.cpus // kind.sockets)}[self._unit]

    def _number(self, name: str, default: int) -> int:
        number = to_int(self.text(name), 32) if name in self._settings else None
        return default if number is None else number

    def _memory(self, prefix: str) -> tuple[Memory, Origin | None]:
        """A partition's DefMemPerCPU=0 hides the cluster's setting, and its DefMemPerNode=0 does not."""
        for scope in (self, self.cluster):
            for name in (f"{prefix}PerNode", f"{prefix}PerCPU"):
                amount, is_per_cpu = leading_int(scope.text(name)), name.endswith("CPU")
                if amount or (is_per_cpu and scope.text(name)):
                    return Memory(amount, is_per_cpu and amount > 0), scope.origin(name) if amount else None
        return Memory(0), None

    @cached_property
    def kinds(self) -> dict[NodeKind, list[str]]:
        found = defaultdict(list)
        for name in self.nodes:
            if kind := self.cluster.nodes.get(name):
                found[kind].append(name)
        return found

    @cached_property
    def cpus(self) -> int:
        return sum(kind.whole_cpus * len(names) for kind, names in self.kinds.items())

    @cached_property
    def whole(self) -> Counter[str]:
        amounts = self.cluster.amounts((kind, len(names)) for kind, names in self.kinds.items())
        amounts["billing"] = self.billing(amounts)
        return amounts

    def limits_on(self, qos: Qos | None) -> tuple[Limit, ...]:
        return tuple(limit for name, limit in self._limits.items() if not (qos and qos.lifts(name)))

    @cached_property
    def _limits(self) -> dict[str, Limit]:
        amounts = {
            "MaxTime": self.max_minutes,
            "MaxNodes": self.max_nodes,
            "MinNodes": self.min_nodes,
            "MaxCPUsPerNode": self.max_cpus_per_node,
            "MaxCPUsPerSocket": self.max_cpus_per_socket,
        }
        found = {
            name: Limit(self.origin(name), "", n) for name, n in amounts.items() if self.text(name) and n < ENDLESS
        }
        if origin := self.max_memory_origin:
            found[origin.name] = Limit(origin, "", self.max_memory.mebibytes)
        return found

    def billing(self, amounts: Amounts) -> int:
        """Without TRESBillingWeights, a job is billed for its CPUs."""
        if not self.text("TRESBillingWeights"):
            return amounts.get("cpu", 0)
        flags = self.cluster.text("PriorityFlags").upper()
        summed, highest = 0.0, 0.0
        for item in split(self.text("TRESBillingWeights").lower()):
            name, __, text = item.partition("=")
            weight = to_float(text.rstrip("kmgtp")) or 0
            if text[-1:] in ("k", "m", "g", "t", "p"):
                weight /= 1024.0 ** ("kmgtp".index(text[-1]) + (-1 if name == "mem" else 1))
            is_on_node = name in ("cpu", "mem", "node") or (name.startswith("gres/") and "MAX_TRES_GRES" not in flags)
            if "MAX_TRES" in flags and is_on_node:
                highest = max(highest, weight * amounts.get(name, 0))
            else:
                summed += weight * amounts.get(name, 0)
        return int(summed + highest)
