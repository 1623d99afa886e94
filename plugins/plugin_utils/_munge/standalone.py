"""Plans the role munge where it is used without the role slurm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._findings import error
from .._inventory.inventory import Inventory
from .._inventory.membership import by_cluster
from .._inventory.run import Run
from .._slurm.inventory.cluster import read_inventory as read_slurm_inventory
from .key import Survey, supplied_key
from .plan import for_tasks, plan_munge


def read_inventory(run: Run) -> Inventory:
    """A Slurm cluster's hosts count even outside the play, because they may hold its key."""
    inventory = read_slurm_inventory(run, also=run.task_vars["ansible_play_hosts_all"])
    # Only what munge reads is reported: the role slurm has its own say on the rest.
    inventory.findings.clear()
    return inventory


def supplied_for(run: Run, cluster: str) -> bytes | None:
    inventory = read_inventory(run)
    supplied = supplied_key(inventory, by_cluster(inventory, "slurm_cluster", inventory.hosts)[cluster])
    return supplied.key if supplied else None


def plan_alone(
    inventory: Inventory, visited: Mapping[str, Survey | None], play: Sequence[str], is_limited: bool
) -> dict[str, Any]:
    in_play = {host: survey for host in play if (survey := visited.get(host))}
    plans = []
    for name, hosts in by_cluster(inventory, "slurm_cluster", inventory.hosts).items():
        if changing := [host for host in hosts if host in in_play]:
            surveys = {host: survey for host in hosts if (survey := visited.get(host))}
            plans.append(plan_munge(inventory, name, hosts, surveys, changing))
            if is_limited and not plans[-1].choice.fingerprint:
                message = (
                    "Hosts outside --limit may hold a key, so none will be made. Include one, or supply munge_key."
                )
                inventory.findings.append(error("key-unknown", message, inventory.place))
    return for_tasks(plans, in_play)
