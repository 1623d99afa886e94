"""The variables through which a site describes its Slurm clusters."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ....module_utils._slurm.conf import options
from ....module_utils._slurm.reservations import settings as reservations
from ..._inventory import declared
from ..._inventory.declared import Option
from ..._layers.rules import KeyPath, Rules
from ..._layers.value import Value
from .account_rules import AccountingRules, UserRules

PREFIXES = ("slurm", "munge", "render_", "doctor_", "openhpc_")
# In any letter case, the name of the entry that holds for all nodes, or for all partitions.
DEFAULT_ENTRY = "DEFAULT"
# In any letter case, the entry among the blocks of a topology that holds their sizes.
BLOCK_SIZES = "BlockSizes"


class Shape(NamedTuple):
    """Where a layered variable keeps its settings: the option table that names them, and how many keys deep."""

    section: str = ""
    depth: int = 0


LAYERED = {
    "slurm_config": Shape("slurm"),
    "slurm_partitions": Shape("partition", depth=1),
    "slurm_nodes": Shape("node", depth=1),
    "slurm_node_config": Shape("node"),
    "slurm_cgroup_config": Shape("cgroup"),
    "slurm_gres_config": Shape("gres"),
    "slurm_topology": Shape("topology", depth=1),
    "slurmdbd_config": Shape("slurmdbd"),
    "slurm_accounts": Shape(),
    "slurm_users": Shape(),
    "slurm_qos": Shape(),
    "slurm_reservations": Shape(),
    "slurm_files": Shape(),
    "slurm_packages": Shape(),
    "slurm_os_map": Shape(),
}
OWN_NAMES = "slurm_own_names"
PLAIN = {
    **declared.SLURM,
    **declared.MUNGE,
    # It takes true and false beside its default, which an argument spec cannot say.
    "slurm_prune_accounts": declared.SLURM["slurm_prune_accounts"]._replace(choices=("declared",), is_flag=True),
    "render_dir": Option(""),
}
# Each host may have its own. Any other of the role's plain variables holds for a whole cluster.
_PER_HOST = (
    "slurm_cluster",
    "slurm_config_dir",
    "slurm_bin_dir",
    "slurm_detect_gpus",
    "slurm_dynamic_node",
    "slurm_pam_adopt",
)
CLUSTER_OPTIONS = {name: PLAIN[name] for name in declared.SLURM if name not in (*_PER_HOST, OWN_NAMES)}

# Commas inside brackets belong to a hostlist, and inside parentheses to one GRES.
_ITEM = re.compile(r"(?:\[[^\]]*\]|\([^)]*\)|[^,])+")
_OWN_LISTS = ("groups", "nodes")
_OPTION_NAMES = frozenset().union(*options.SPELLINGS.values())


class SlurmRules(Rules):
    """Settings match in any letter case and under their aliases. Names of partitions and nodes are exact."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def identity(self, path: KeyPath, name: Any) -> Any:
        if self._holds_settings(path):
            return canonical_name(self._shape.section, name).lower()
        has_default = not path and self._shape.section in ("node", "partition")
        return DEFAULT_ENTRY if has_default and name.upper() == DEFAULT_ENTRY else name

    def is_list(self, path: KeyPath, name: Any) -> bool:
        if not self._holds_settings(path):
            return False
        option = options.find(self._shape.section, name)
        return name.lower() in _OWN_LISTS or bool(option and option.is_list)

    def items(self, path: KeyPath, name: Any, value: Value) -> list[Value] | None:
        """A key that may repeat is a list of its lines, even where there is one."""
        option = options.find(self._shape.section, name) if self._holds_settings(path) else None
        if option and option.repeatable and isinstance(value.data, str):
            return [value]
        return super().items(path, name, value)

    def split(self, text: str) -> list[str]:
        return [item.strip() for item in _ITEM.findall(text) if item.strip()]

    def _holds_settings(self, path: KeyPath) -> bool:
        return bool(self._shape.section) and len(path) == self._shape.depth


class TopologyRules(SlurmRules):
    """A named topology has its units two keys further down: under its name and its type."""

    def identity(self, path: KeyPath, name: Any) -> Any:
        return BLOCK_SIZES if self._is_sizes(path, name) else super().identity(path, name)

    def is_list(self, path: KeyPath, name: Any) -> bool:
        return self._is_sizes(path, name) or super().is_list(path, name)

    def _is_sizes(self, path: KeyPath, name: Any) -> bool:
        return len(path) in (0, 2) and name.lower() == BLOCK_SIZES.lower()

    def _holds_settings(self, path: KeyPath) -> bool:
        return len(path) in (1, 3)


class ReservationRules(SlurmRules):
    def identity(self, path: KeyPath, name: Any) -> Any:
        return reservations.key_of(name) if len(path) == 1 else name

    def is_list(self, path: KeyPath, name: Any) -> bool:
        return len(path) == 1 and reservations.key_of(name) in reservations.LISTS


class AnywhereRules(SlurmRules):
    """For data of unknown shape: Slurm's rules for the keys that are Slurm's, at any depth."""

    def __init__(self) -> None:
        super().__init__(Shape())

    def identity(self, path: KeyPath, name: Any) -> Any:
        return name.lower() if isinstance(name, str) and name.lower() in _OPTION_NAMES else name

    def is_list(self, path: KeyPath, name: Any) -> bool:
        return isinstance(name, str) and any(option.is_list for option in options.find_all(name))


RULES: dict[str, Rules] = {
    **{variable: SlurmRules(shape) for variable, shape in LAYERED.items()},
    "slurm_topology": TopologyRules(LAYERED["slurm_topology"]),
    **dict.fromkeys(("slurm_accounts", "slurm_qos"), AccountingRules()),
    "slurm_users": UserRules(),
    "slurm_reservations": ReservationRules(LAYERED["slurm_reservations"]),
}


def canonical_name(section: str, name: str) -> str:
    """Slurm's own spelling of a key, or the name itself where Slurm has no such key."""
    # It leads a node's line, so the table of that line's options lacks it.
    if section == "node" and name.lower() == "nodename":
        return "NodeName"
    option = options.find(section, name)
    return (option.alias_of or option.name) if option else name


def settings_of(section: str, merged: Value) -> dict[str, Value]:
    return {canonical_name(section, name): value for name, value in merged.entries().items()}
