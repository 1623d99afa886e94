"""Sorts the site's nodes into groups of identical ones, and decides which of them Ansible can manage as hosts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.conf.site import PAIRED_KEYS, Site
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.hostlist import fold, fold_in_order, natural_key
from ..._inventory.yaml_writer import Noted, bare
from ..inventory.declared import PAIRED
from ..inventory.groups import GROUPS, THEIR_GROUPS
from ..model.hardware import LAYOUT
from .values import key_for, value_of, values_of

COMPUTE = "slurm_compute"
# What an INI inventory reads as one host and nothing more.
HOST_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_GROUP_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
# With more kinds of node than this, one of a kind does not get a group and a file to itself.
_FEW_KINDS = 12
_RESERVED = {"all", "ungrouped", "localhost", "yarn_resourcemanager", *GROUPS, *THEIR_GROUPS}


@dataclass
class Alike:
    """Nodes with the same settings."""

    settings: dict[str, Any]
    paired_keys: tuple[str, ...]
    are_hosts: bool
    names: list[str] = field(default_factory=list)
    # Empty for nodes that have no group of their own.
    group: str = ""

    @property
    def fits_a_group(self) -> bool:
        """slurm_node_config is topped up with what is measured, and slurm_nodes never is."""
        is_whole = "RealMemory" in self.settings and not self.settings.keys().isdisjoint(LAYOUT)
        return bool(self.group) and is_whole and not self.paired_keys and not any("." in name for name in self.names)


def alike_nodes(site: Site, meant: Meaning, other_hosts: list[str]) -> list[Alike]:
    sharing = Counter(values.get("NodeHostname", name) for name, values in meant.nodes.items())
    kinds: dict[tuple[Any, ...], Alike] = {}
    for name in sorted(meant.nodes, key=natural_key):
        values = meant.nodes[name]
        # A machine that is only planned, or that runs several slurmds, is nothing that site.yml could set up.
        is_host = (
            values.get("State", "").upper() not in ("CLOUD", "FUTURE")
            and sharing[values.get("NodeHostname", name)] == 1
            and bool(HOST_NAME.fullmatch(name))
        )
        paired_keys = tuple(key for key in PAIRED if key in values)
        # An inventory would count the devices in gres.conf for a node that declares none.
        is_uncounted = "Gres" not in values and any("Name" in line for line in meant.gres.get(name, ()))
        key = (is_host, is_uncounted, paired_keys, *sorted(item for item in values.items() if item[0] not in PAIRED))
        if key not in kinds:
            off = {"Gres": Noted(None, "not counted from slurm_gres_config")} if is_uncounted else {}
            kinds[key] = Alike({**_settings(site, name, values), **off}, paired_keys, is_host)
        kinds[key].names.append(name)
    _name_groups([kind for kind in kinds.values() if kind.are_hosts], meant, {*meant.nodes, *other_hosts})
    return list(kinds.values())


def declared(kinds: list[Alike], meant: Meaning) -> dict[str, Any]:
    """slurm_nodes: those whose settings are not in a group's file."""
    entries = {}
    for kind in kinds:
        if not kind.fits_a_group:
            paired = {key: _paired([meant.nodes[name][key] for name in kind.names]) for key in kind.paired_keys}
            entries[key_for(fold_in_order(kind.names) if paired else fold(kind.names))] = {**paired, **kind.settings}
    return entries


def membership(nodes: tuple[str, ...], kind_of: dict[str, Alike]) -> dict[str, Any]:
    """A partition's `groups`, where it has the whole of them, and `Nodes` for the rest."""
    counts = Counter(kind_of[name].group for name in nodes)
    whole = dict.fromkeys(
        kind.group for kind in map(kind_of.__getitem__, nodes) if kind.group and counts[kind.group] == len(kind.names)
    )
    rest = fold(name for name in nodes if kind_of[name].group not in whole)
    return {**({"groups": list(whole)} if whole else {}), **({"Nodes": rest} if rest or not whole else {})}


def _settings(site: Site, name: str, values: dict[str, str]) -> dict[str, Any]:
    """As the site wrote them, without a State that says nothing."""
    written = site.nodes[name].settings
    kept = {key: written[key] for key in written if key not in PAIRED_KEYS and (key != "State" or key in values)}
    port = {"Port": value_of("node", "Port", values["Port"])} if "Port" in values else {}
    return {**values_of("node", kept), **port}


def _paired(items: list[str]) -> str:
    return items[0] if len(set(items)) == 1 else fold_in_order(items)


def _name_groups(kinds: list[Alike], meant: Meaning, hosts: set[str]) -> None:
    if len(kinds) == 1:
        kinds[0].group = COMPUTE
        return
    namesakes = defaultdict(list)
    taken = {*_RESERVED, *hosts}
    known_as = _site_names(meant)
    for kind in kinds:
        if len(kind.names) > 1 or len(kinds) <= _FEW_KINDS:
            kind.group = next((name for name in known_as.get(frozenset(kind.names), ()) if name not in taken), "")
            if kind.group:
                taken.add(kind.group)
            else:
                namesakes[_stem(kind.names)].append(kind)
    repeats: Counter[str] = Counter()
    for stem, alike in namesakes.items():
        for kind, suffix in zip(alike, _distinctions(alike)):
            wanted = f"{stem}_nodes" if stem + suffix in taken and not suffix else stem + suffix
            kind.group = wanted
            while kind.group in taken:
                repeats[wanted] += 1
                kind.group = f"{wanted}_{repeats[wanted] + 1}"
            taken.add(kind.group)


def _site_names(meant: Meaning) -> dict[frozenset[str], list[str]]:
    """What the site calls exactly these nodes, as names for a group: its partitions first, and then its features."""
    by_feature = defaultdict(list)
    for node, values in meant.nodes.items():
        for feature in split(values.get("Features", "")):
            by_feature[feature].append(node)
    names = defaultdict(list)
    for name, nodes in (*((name, each.nodes) for name, each in meant.partitions.items()), *by_feature.items()):
        group = re.sub(r"[.-]", "_", name.lower())
        if _GROUP_NAME.fullmatch(group) and not group.startswith(("slurm", "yarn")):
            names[frozenset(nodes)].append(group)
    return names


def _stem(names: list[str]) -> str:
    """What the names start with, as a group's name."""
    common = "".join(chars[0] for chars in takewhile(lambda chars: len(set(chars)) == 1, zip(*names)))
    letters = re.match(r"[a-z][a-z_]*", re.sub(r"\W", "_", common.lower()))
    return letters[0].rstrip("_") if letters else "nodes"


def _distinctions(kinds: list[Alike]) -> list[str]:
    """Endings for the names of groups that start alike, from the first thing in which they differ."""
    memory = [kind.settings.get("RealMemory") for kind in kinds]
    for endings in (
        ["_gpu" if "gpu" in str(bare(kind.settings.get("Gres"))) else "" for kind in kinds],
        [f"_{round(size / 1024)}g" if isinstance(size, int) and size >= 1024 else "" for size in memory],
        [f"_{kind.settings['CPUs']}cpu" if isinstance(kind.settings.get("CPUs"), int) else "" for kind in kinds],
    ):
        if len(set(endings)) > 1:
            return endings
    return [""] if len(kinds) == 1 else [f"_{number}" for number in range(1, len(kinds) + 1)]
