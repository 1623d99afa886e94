"""Which hosts take part in a Slurm cluster: by our groups, or by those and the slurm_roles of galaxyproject.slurm."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Iterable

GROUPS = ("slurm_controller", "slurm_database", "slurm_rest", "slurm_compute", "slurm_login")
# Its hosts leave their cluster, whatever other groups they are in.
RETIRED = "slurm_retired"
# Roots that are not running. Only the playbook image reads this group.
IMAGES = "slurm_image"
THEIR_GROUPS = {
    "slurmservers": "slurm_controller",
    "slurmdbdservers": "slurm_database",
    "slurmexechosts": "slurm_compute",
}
THEIR_ROLES = {"controller": "slurm_controller", "dbd": "slurm_database", "exec": "slurm_compute"}
CONFIG_DIR = "/etc/slurm"


def our_groups(group_names: Collection[str], roles: Iterable[str] | None = None) -> set[str]:
    """A host whose slurm_roles is empty is a client."""
    if RETIRED in group_names:
        return {RETIRED}
    groups = {THEIR_GROUPS.get(name, name) for name in group_names}.intersection(GROUPS)
    if roles is None:
        return groups
    listed = [roles] if isinstance(roles, str) else roles
    return groups | ({THEIR_ROLES[role] for role in listed if role in THEIR_ROLES} or {"slurm_login"})


def may_use_roles(group_names: Collection[str]) -> bool:
    """Whether hosts outside every known group must be searched for slurm_roles. Groups alone are much cheaper."""
    found = our_groups(set(group_names) - {RETIRED})
    return "slurm_controller" not in found and (bool(found) or "yarn_resourcemanager" not in group_names)


def has_only_yarn(group_names: Collection[str]) -> bool:
    return "yarn_resourcemanager" in group_names and IMAGES not in group_names and not our_groups(set(group_names))


def host_pattern(group_names: Collection[str], kind: str = "all") -> str:
    """`kind` is `all`, `controllers` or `images`. A run reads any other host that it needs."""
    if kind == "images" and IMAGES in group_names:
        return IMAGES
    if may_use_roles(group_names):
        return "all"
    wanted = {"controllers": ("slurm_controller",), "images": ("slurm_compute", "slurm_login")}.get(kind)
    names = (name for name in (*GROUPS, *THEIR_GROUPS, RETIRED) if not wanted or THEIR_GROUPS.get(name, name) in wanted)
    return ":".join(name for name in names if name in group_names) or "all:!all"


def short_name(host: str) -> str:
    """The first label of a name. An address stays whole."""
    if host[:1].isdigit() or ":" in host:
        try:
            return str(ipaddress.ip_address(host))
        except ValueError:
            pass
    return host.partition(".")[0]
