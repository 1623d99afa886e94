"""Reads the inventory for munge alone, without Slurm's settings."""

from __future__ import annotations

from .._inventory.inventory import Inventory
from .._inventory.options import by_cluster
from .._inventory.run import Run
from .._slurm.inventory.cluster import read_inventory as read_slurm_inventory
from .._slurm.inventory.names import munge_name_findings
from .key import supplied_key


def read_inventory(run: Run) -> Inventory:
    """A Slurm cluster's hosts count even outside the play, because they may hold its key."""
    inventory = read_slurm_inventory(run, also=run.task_vars["ansible_play_hosts_all"])
    # Only what munge reads is reported. The role slurm reports the rest.
    inventory.findings[:] = munge_name_findings(inventory)
    return inventory


def supplied_for(run: Run, cluster: str) -> bytes | None:
    """The key that the inventory gives for the cluster, if it gives one."""
    inventory = read_inventory(run)
    supplied = supplied_key(inventory, by_cluster(inventory, "slurm_cluster", inventory.hosts)[cluster])
    return supplied.key if supplied else None
