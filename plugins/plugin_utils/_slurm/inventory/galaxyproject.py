"""Accepts the groups and variable shapes of the role galaxyproject.slurm, and turns them into the collection's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from ....module_utils._findings import Finding, Place, did_you_mean, error, warning
from ....module_utils._slurm.hostlist import fold
from ..._inventory.declared import Option
from ..._inventory.inventory import Inventory
from ..._inventory.options import typed
from ..._layers.value import Value
from .groups import THEIR_GROUPS, THEIR_ROLES, our_groups

_INSTEAD = {
    "slurm_acct_gather_config": "Give acct_gather.conf in slurm_files.",
    "slurm_configure_munge": "munge is always configured, and a running cluster keeps its key.",
    "slurm_create_dirs": "Directories are always created.",
    "slurm_create_user": "SlurmUser is created wherever it is missing.",
    "slurm_rotate_logs": "Logs are always rotated.",
    "slurm_start_services": "Daemons are always started; the playbook render writes the files alone.",
    "slurm_upgrade": "Use the playbook batchyard.cluster.upgrade.",
    "slurmctld_service_name": "The unit must be named slurmctld.",
    "slurmd_service_name": "The unit must be named slurmd.",
    "slurmdbd_service_name": "The unit must be named slurmdbd.",
}
READ = {"slurm_roles": Option([]), "slurm_munge_key": Option(""), "slurm_user": Option("")}
IGNORED = tuple(_INSTEAD)
_ACCOUNT_FIELDS = ("group", "groups", "home", "shell")


class Listed(Value):
    """A map by name that was written as that role's list."""


def normalise(inventory: Inventory, outside: Collection[str]) -> None:
    """The playbooks do not run on the hosts `outside`, because groups say which hosts are Slurm's."""
    unreached: dict[Place, list[str]] = defaultdict(list)
    for theirs, ours in THEIR_GROUPS.items():
        inventory.add_to_group(ours, inventory.groups.get(theirs, []))
    for host in inventory.hosts:
        if value := inventory.plain("slurm_roles", host):
            roles = typed(inventory, "slurm_roles", Option([]), value)
            if host in outside:
                unreached[value.place] += [host] if roles else []
                continue
            for role in set(roles) - THEIR_ROLES.keys():
                message = f"slurm_roles takes {', '.join(THEIR_ROLES)}, not {role}.{did_you_mean(role, THEIR_ROLES)}"
                inventory.findings.append(error("variable-invalid", message, value.place))
            for group in our_groups((), roles):
                inventory.add_to_group(group, [host])
    for place, hosts in unreached.items():
        if hosts:
            message = (
                f"{fold(hosts)} has slurm_roles but is in none of Slurm's groups. The controller is in one, so only "
                f"the groups count, and it would be left out. Add it to one of {', '.join(THEIR_GROUPS)}, "
                "or remove its slurm_roles."
            )
            inventory.findings.append(error("variable-invalid", message, place))
    inventory.translate("slurm_munge_key", "munge_key_file", lambda value: value)
    inventory.translate("slurm_user", "slurm_user_id", lambda value: _field(value, "uid"))
    inventory.translate("slurm_user", "slurm_config", _slurm_user)
    for variable in ("slurm_nodes", "slurm_partitions"):
        inventory.translate(variable, variable, lambda value: _by_name(value, inventory.findings))
    for variable, instead in _INSTEAD.items():
        if inventory.hosts:
            for layer in inventory.cluster_layers(variable, inventory.hosts):
                inventory.findings.append(
                    warning("variable-ignored", f"{variable} is ignored. {instead}", layer.value.place)
                )


def user_gid(inventory: Inventory, hosts: Sequence[str]) -> Value | None:
    """The gid in slurm_user, if it is a number. The fields that have no effect are reported."""
    users = [layer.value for layer in inventory.cluster_layers("slurm_user", hosts)]
    inventory.findings += [finding for user in users for finding in _account_findings(user)]
    gids = [_field(user, "gid") for user in users]
    return next((gid for gid in reversed(gids) if gid and re.fullmatch("[0-9]{1,10}", str(gid.data))), None)


def _account_findings(user: Value) -> list[Finding]:
    if user.is_map and any(entry.is_map for entry in user.entries().values()):
        message = "slurm_user describes SlurmUser's Unix account, and this is a map of users. Did you mean slurm_users?"
        return [error("variable-misspelt", message, user.place)]
    name = _field(user, "name")
    fields = {key: field for key in _ACCOUNT_FIELDS if (field := _field(user, key))}
    if "group" in fields and fields["group"].data == (name.data if name else "slurm"):
        del fields["group"]
    message = (
        f"slurm_user: {', '.join(fields)} cannot be set here. An account that exists stays as it is, and a new one "
        "gets a group of its own name, no home and no shell. To have it otherwise, create the account first."
    )
    return [warning("variable-ignored", message, user.place)] if fields else []


def _field(value: Value, name: str) -> Value | None:
    return value.entries().get(name) if value.is_map else None


def _slurm_user(value: Value) -> Value | None:
    name = _field(value, "name")
    return name and Value({"SlurmUser": name}, value.place)


def _by_name(value: Value, findings: list[Finding]) -> Value:
    """A list of `name` plus settings becomes a map. A DEFAULT entry holds for those after it, as in slurm.conf."""
    if not value.is_list:
        return value
    entries: dict[str, Value] = {}
    inherited: dict[str, Value] = {}
    for item in value.data:
        name = _field(item, "name")
        text = name and (name.typed or str(name.data))
        if not text or text in entries:
            message = (
                "Each item of this list needs a `name` of its own. Add one, or write a map from names to settings."
            )
            findings.append(error("layer-not-a-map", message, item.place))
            continue
        own = {key: setting for key, setting in item.data.items() if key != "name"}
        settings = {**{key: old for key, old in inherited.items() if key.lower() not in map(str.lower, own)}, **own}
        if text.upper() == "DEFAULT":
            inherited = settings
        else:
            entries[text] = replace(item, data=settings)
    return Listed(entries, value.place)
