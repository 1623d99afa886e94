"""Tells a node that Slurm took out of service from one that an administrator did."""

from __future__ import annotations

from typing import Any


def is_mismatch(node: dict[str, Any]) -> bool:
    """Whether the node has less than its line in slurm.conf promises."""
    return str(node["reason"]).startswith(("Low ", "gres/"))


def is_slurms_own(node: dict[str, Any], slurm_user: str) -> bool:
    """An administrator's reason carries their name. Slurm's carries SlurmUser's, or root's for a mismatch."""
    return bool(node["closed"]) and (node["reason_by"] == slurm_user or is_mismatch(node))
