"""Reports the variables and groups that were meant for Slurm or munge, and that would not be read."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, error, likely_name, warning
from ....module_utils._slurm import options
from ..._inventory.inventory import Inventory
from ..._inventory.misspelt import Names, group_findings, stray_findings, variable_findings
from ..._layers.rules import split_key
from ..._layers.value import Value
from . import foreign, galaxyproject
from .groups import GROUPS, IMAGES, RETIRED, THEIR_GROUPS
from .variables import LAYERED, MUNGE_OPTIONS, OWN_NAMES, PLAIN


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
    yield from foreign.openhpc_findings(inventory, (*LAYERED, *_NAMES.plain), bool(inventory.hosts))
    yield from stray_findings(inventory, _OUR_GROUPS, _NAMES)
    yield from _groups(inventory, has_cluster)


def munge_name_findings(inventory: Inventory) -> list[Finding]:
    """For the role munge alone."""
    plain = {**MUNGE_OPTIONS, **{name: _NAMES.plain[name] for name in ("slurm_cluster", "slurm_munge_key")}}
    return _variables(inventory, Names((), plain, OWN_NAMES))


def _variables(inventory: Inventory, names: Names) -> list[Finding]:
    keys = foreign.unread_keys(inventory, names)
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
