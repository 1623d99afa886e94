"""Which hosts take part in a Slurm cluster: by our groups, or by those and the slurm_roles of galaxyproject.slurm."""

from __future__ import annotations

from collections.abc import Collection, Iterable

GROUPS = ("slurm_controller", "slurm_database", "slurm_rest", "slurm_compute", "slurm_login")
THEIR_GROUPS = {
    "slurmservers": "slurm_controller",
    "slurmdbdservers": "slurm_database",
    "slurmexechosts": "slurm_compute",
}
THEIR_ROLES = {"controller": "slurm_controller", "dbd": "slurm_database", "exec": "slurm_compute"}
CONFIG_DIR = "/etc/slurm"


def our_groups(group_names: Collection[str], roles: Iterable[str] | None = None) -> set[str]:
    """A host whose slurm_roles is empty is a client."""
    groups = {THEIR_GROUPS.get(name, name) for name in group_names}.intersection(GROUPS)
    if roles is None:
        return groups
    listed = [roles] if isinstance(roles, str) else roles
    return groups | ({THEIR_ROLES[role] for role in listed if role in THEIR_ROLES} or {"slurm_login"})


def may_use_roles(group_names: Collection[str]) -> bool:
    """Whether hosts outside every known group must be searched for slurm_roles. Groups alone are much cheaper."""
    found = our_groups(group_names)
    return "slurm_controller" not in found and (bool(found) or "yarn_resourcemanager" not in group_names)


def host_pattern(group_names: Collection[str]) -> str:
    if may_use_roles(group_names):
        return "all"
    return ":".join(name for name in (*GROUPS, *THEIR_GROUPS) if name in group_names) or "all:!all"
