"""Slurm's YAML files: the releases and daemons that read each, and the keys that it may have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ...software.versions import ALWAYS, EVERY_RELEASE, NO_RELEASE, V25_05, V25_11, V26_05, Span, Version


class Key(NamedTuple):
    """What the value of one key must be. Slurm ignores a key that it does not know."""

    # "text", "bool", "int", "count", "mode", "words", "hostlist", "map", "list", or "maps" for one map or a list.
    kind: str
    # The keys of a map, or of each map of a list. A list without any holds whole numbers.
    keys: Mapping[str, Key] = {}
    since: Version = ALWAYS
    required_in: Span = NO_RELEASE


class YamlFile(NamedTuple):
    # Its field in a Config.
    field: str
    since: Version
    # A node that is configless gets its copy from slurmctld, which must therefore reread the file too.
    daemons: tuple[str, ...]
    root: Key


_TEXT, _BOOL, _INT = Key("text"), Key("bool"), Key("int")
_NAME = Key("text", required_in=EVERY_RELEASE)
_FROM_25_11 = Span(since=V25_11)


def _units(keys: Mapping[str, Key]) -> Key:
    return Key("maps", keys, required_in=_FROM_25_11)


_XYZ = Key("map", {"x": _INT, "y": _INT, "z": _INT})
_TORUS = {
    "name": _NAME,
    "nodes": _TEXT,
    "dims": _XYZ._replace(required_in=EVERY_RELEASE),
    "placements": Key("maps", {"dims": _XYZ, "anchor_seed": _XYZ, "anchor_spacing": _XYZ}),
    "regions": Key("maps", {"anchor": _XYZ, "dims": _XYZ, "nodes": _NAME}),
}
_TOPOLOGY = {
    "topology": _TEXT,
    "cluster_default": _BOOL,
    "block": Key("map", {"block_sizes": Key("list"), "blocks": _units({"block": _NAME, "nodes": _TEXT})}),
    # True or false, or from 26.05 a map.
    "flat": Key("bool", {"alpha_step_rank": Key("bool", since=V26_05)}),
    "ring": Key("map", {"rings": _units({"ring": _NAME, "nodes": _TEXT})}, V26_05),
    "torus3d": Key("map", {"toruses": _units(_TORUS)}, V26_05),
    "tree": Key("map", {"switches": _units({"switch": _NAME, "children": _TEXT, "nodes": _TEXT})}),
}
# By a topology's type: the key of its list of units, and the key of a unit's name.
TOPOLOGY_UNITS = {
    "block": ("blocks", "block"),
    "ring": ("rings", "ring"),
    "torus3d": ("toruses", "name"),
    "tree": ("switches", "switch"),
}
TOPOLOGY_TYPES = {name: _TOPOLOGY[name].since for name in (*TOPOLOGY_UNITS, "flat")}

_VARIABLES = Key("list", {"name": _NAME, "value": Key("count", required_in=EVERY_RELEASE)}, V25_11)
_LAYER = {
    "nodes": Key("hostlist", required_in=_FROM_25_11),
    "count": Key("count", required_in=_FROM_25_11),
    "base": _VARIABLES,
}
_RESOURCE = {
    "resource": Key("text", required_in=_FROM_25_11),
    "mode": Key("mode", required_in=_FROM_25_11),
    "layers": Key("list", _LAYER, required_in=_FROM_25_11),
    "topology": Key("text", since=V25_11),
    "variables": _VARIABLES,
}
RESOURCE_MODES = {"MODE_1": V25_05, "MODE_2": V25_05, "MODE_3": V25_11}

_NAMESPACE = {
    **dict.fromkeys(("auto_base_path", "disable_bpf_token", "shared"), _BOOL),
    **dict.fromkeys(("base_path", "clone_ns_epilog", "clone_ns_script", "dirs", "init_script"), _TEXT),
    "user_ns_script": _TEXT,
    "clone_ns_epilog_wait": _INT,
    "clone_ns_script_wait": _INT,
    "clone_ns_flags": Key("words"),
    "dir_confs": Key("list", {"path": _NAME, "base_path": _TEXT, "options": _TEXT, "tmpfs": _BOOL}, V26_05),
}
_NODE_NAMESPACE = {
    "nodes": Key("hostlist", required_in=EVERY_RELEASE),
    "options": Key("map", _NAMESPACE, required_in=EVERY_RELEASE),
}
_NAMESPACES = {"defaults": Key("map", _NAMESPACE), "node_confs": Key("list", _NODE_NAMESPACE)}

YAML_FILES = {
    "topology.yaml": YamlFile("topology_yaml", V25_05, ("slurmctld", "slurmd"), Key("maps", _TOPOLOGY)),
    "resources.yaml": YamlFile("resources_yaml", V25_05, ("slurmctld",), Key("list", _RESOURCE)),
    "namespace.yaml": YamlFile("namespace_yaml", V25_11, ("slurmctld", "slurmd"), Key("map", _NAMESPACES)),
}


def readers_of(name: str, version: Version) -> tuple[str, ...]:
    """The daemons of that release that read a YAML file of this name, if any do."""
    row = YAML_FILES.get(name)
    return row.daemons if row and row.since <= version else ()
