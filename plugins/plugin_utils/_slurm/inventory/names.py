"""Reports the variables and groups that were meant for Slurm or munge, and that would not be read."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ....module_utils._findings import Finding, error, likely_name, warning
from ....module_utils._host.munge import KEY
from ....module_utils._slurm.conf import options
from ..._inventory.declared import MUNGE
from ..._inventory.inventory import Inventory
from ..._inventory.misspelt import Names, group_findings, stray_findings, variable_findings
from ..._layers.rules import split_key
from ..._layers.value import Value
from . import galaxyproject
from .groups import GROUPS, IMAGES, RETIRED, THEIR_GROUPS
from .variables import LAYERED, OWN_NAMES, PLAIN

_OPENHPC = re.compile("openhpc_")
# A key or its file, and not such a name as munge_key_owner.
_MUNGE_KEY = re.compile(r"\w*munge_?key_?(file|path|src|content|b64|base64)?$", re.IGNORECASE)
_WAY_IN = (
    "To move that cluster here, run the playbook batchyard.cluster.adopt on this inventory. It reads the running "
    "cluster, changes nothing there, and writes a new inventory: -e adopt_host=CONTROLLER -e adopt_dest=DIR."
)


def _has_entries_of(variable: str, value: Value) -> bool:
    shape = LAYERED[variable]
    if shape.section and not shape.depth:
        return any(options.find(shape.section, split_key(key)[0]) or each.is_map for key, each in value.data.items())
    if variable == "slurm_packages":
        return any(each.is_list for each in value.data.values())
    return any(each.is_map or each.data is None for each in value.data.values())


# One letter from ours, and something else in many other roles.
_OTHER_WORDS = ("slurm_sbin_dir", "slurm_user_gid")
_NAMES = Names(
    LAYERED,
    {**PLAIN, **galaxyproject.READ},
    OWN_NAMES,
    listed=("slurm_gres_config", "slurm_nodes", "slurm_partitions"),
    foreign=(*galaxyproject.IGNORED, *_OTHER_WORDS),
    has_entries_of=_has_entries_of,
)
_OUR_GROUPS = (*GROUPS, RETIRED, IMAGES)


def name_findings(inventory: Inventory, has_cluster: bool) -> Iterator[Finding]:
    yield from _variables(inventory, _NAMES)
    yield from openhpc_findings(inventory, (*LAYERED, *_NAMES.plain), bool(inventory.hosts))
    yield from stray_findings(inventory, _OUR_GROUPS, _NAMES)
    yield from _groups(inventory, has_cluster)


def munge_name_findings(inventory: Inventory) -> list[Finding]:
    """For the role munge alone."""
    plain = {name: _NAMES.plain[name] for name in (*MUNGE, "slurm_munge_key")}
    return _variables(inventory, Names((), plain, OWN_NAMES))


def _variables(inventory: Inventory, names: Names) -> list[Finding]:
    keys = unread_keys(inventory, names)
    return [*keys.values(), *variable_findings(inventory, names._replace(foreign=(*names.foreign, *keys)))]


def _groups(inventory: Inventory, has_cluster: bool) -> Iterator[Finding]:
    # Beside our own groups, slurm_servers is no slip for galaxyproject.slurm's slurmservers.
    theirs = {} if inventory.written_members("slurm_controller") else THEIR_GROUPS
    read = {**{group: group for group in _OUR_GROUPS}, **theirs}
    slips = group_findings(inventory, read, _NAMES, settled=inventory.groups.get(RETIRED, ()))
    yield from slips.values()
    members, others = set(inventory.hosts), {*slips, IMAGES, *inventory.listed(OWN_NAMES)}
    for group, hosts in inventory.groups.items():
        is_outside = group.startswith("slurm") and group not in others and hosts and members.isdisjoint(hosts)
        if likely := is_outside and likely_name(group, _OUR_GROUPS, cutoff=0.85):
            message = (
                f"The group {group} is not one that this collection uses, so its hosts are left alone. "
                f"Did you mean {likely}? {_NAMES.advice()}"
            )
            yield (warning if has_cluster else error)("group-misspelt", message, inventory.place)


def openhpc_findings(inventory: Inventory, known: Collection[str], has_cluster: bool) -> Iterator[Finding]:
    places = inventory.unused(_OPENHPC, known)
    if places and not has_cluster:
        (name, place), *__ = places.items()
        message = (
            f"This inventory is written for the role stackhpc.openhpc, whose variables, such as {name}, are not read. "
            f"It has no host in slurm_controller. {_WAY_IN}"
        )
        yield (warning if inventory.groups.get("yarn_resourcemanager") else error)("inventory-foreign", message, place)
    for position, (name, place) in enumerate(places.items() if has_cluster else ()):
        message = f"{name} belongs to the role stackhpc.openhpc, and is ignored."
        yield warning("variable-ignored", f"{message} {'Remove it.' if position else _WAY_IN}", place)


def unread_keys(inventory: Inventory, names: Names) -> dict[str, Finding]:
    """By variable. Other roles have many names for a munge key."""
    advice = (
        "is not a variable of this collection, so this key would go unused. Rename it to munge_key_file for a path, "
        f"or to munge_key for the key in base64. {names.advice()}"
    )
    suspects = [each for each in inventory.definitions if _MUNGE_KEY.match(each.name) and each.name not in names.plain]
    unread = inventory.unread({each.name for each in suspects}, names.own_names)
    findings = {}
    for definition in (each for each in suspects if each.name in unread):
        value = inventory.tried(definition)
        # Some roles say where on the hosts the key goes.
        is_key = value and isinstance(value.data, str) and value.data not in ("", str(KEY))
        finding = error if is_key else warning
        findings[definition.name] = finding(
            "variable-misspelt", f"{definition.name} {advice}", definition.source().place
        )
    return findings
