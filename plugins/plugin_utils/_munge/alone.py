"""Plans the role munge where it is used without the role slurm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._inventory.definitions import Run
from .._inventory.inventory import Inventory
from .._inventory.membership import by_cluster
from .key import Survey
from .plan import for_tasks, plan_munge


def read_inventory(run: Run, play: Sequence[str]) -> Inventory:
    """A Slurm cluster's controllers and nodes count even outside the play, because they may hold its key."""
    return Inventory(run, ("munge_", "slurm_cluster"), ("slurm_controller", "slurm_compute"), play)


def plan_alone(inventory: Inventory, visited: Mapping[str, Survey | None], play: Sequence[str]) -> dict[str, Any]:
    in_play = {host: survey for host in play if (survey := visited.get(host))}
    plans = []
    for name, hosts in by_cluster(inventory, "slurm_cluster", inventory.hosts).items():
        if changing := [host for host in hosts if host in in_play]:
            surveys = {host: survey for host in hosts if (survey := visited.get(host))}
            plans.append(plan_munge(inventory, name, hosts, surveys, changing))
    return for_tasks(plans, in_play)
