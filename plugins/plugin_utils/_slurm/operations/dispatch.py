"""The operations on live hosts, and the one function through which the roles drive any of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ....module_utils._findings import error
from ..._ansible.workspace import keep_secrets, kept_secrets
from ..._inventory.inventory import Inventory
from ..._inventory.run import Run, commit_of
from ..._munge import standalone
from ..engine import exchange
from ..engine.decision import Decision, decide
from ..engine.schedule import Schedule
from ..engine.stages import Planned
from ..inventory.cluster import read_inventory
from ..observed.play import FAILED_EARLIER, Play
from .accounts import accounts
from .backup.restore import restore
from .backup.save import backup
from .doctor import doctor
from .history import history
from .image import image, read_with_images
from .maintain import maintain
from .munge import munge
from .rotate import rotate
from .site.converge import converge
from .upgrade import upgrade


class Operation(NamedTuple):
    # Given the inventory, the play and whether it is --check, it asks for surveys or returns the stages.
    plan: Callable[[Inventory, Play, bool], Planned]
    # Its name in the history.
    playbook: str
    read_inventory: Callable[[Run], Inventory] = read_inventory
    is_read_only: bool = False
    # Whether it changes a cluster without looking at slurm_plan_id, and so must not seem to have checked one.
    refuses_plan_id: bool = False
    is_for_images: bool = False


OPERATIONS = {
    "converge": Operation(converge, "site.yml"),
    "accounts": Operation(accounts, "accounts"),
    "backup": Operation(backup, "backup"),
    "restore": Operation(restore, "restore"),
    "doctor": Operation(doctor, "doctor", is_read_only=True),
    "history": Operation(history, "history", is_read_only=True),
    "maintain": Operation(maintain, "maintain", refuses_plan_id=True),
    "rotate": Operation(rotate, "rotate_keys", refuses_plan_id=True),
    "upgrade": Operation(upgrade, "upgrade", refuses_plan_id=True),
    "image": Operation(image, "image", read_with_images, is_for_images=True),
    "munge": Operation(munge, "munge", standalone.read_inventory),
}


def advance(run: Run, operation: Operation, begins: bool, check_mode: bool) -> Decision:
    """`begins` says that the first survey has just been taken. Otherwise a list of tasks has just ended."""
    active = set(map(str, run.task_vars["ansible_play_hosts"]))
    failed = set(map(str, run.task_vars["ansible_play_hosts_all"])) - active
    if begins:
        schedule = Schedule(frozenset(exchange.start_afresh(active) | failed), operation.is_for_images)
        schedule.failed_earlier = frozenset(failed)
    else:
        schedule, run.secrets = exchange.load_schedule(), kept_secrets()

    def plan() -> Planned:
        surveys, absent = exchange.read_surveys()
        play = schedule.play(surveys, absent, "ansible_limit" in run.task_vars)
        play = play.without(dict.fromkeys(failed, FAILED_EARLIER))
        inventory = operation.read_inventory(run)
        if operation.refuses_plan_id and (given := inventory.cluster_layers("slurm_plan_id", inventory.hosts)):
            message = "Only site.yml, accounts and restore check a plan id. Run this playbook without slurm_plan_id."
            return Planned(findings=[error("variable-invalid", message, given[-1].value.place)])
        planned = operation.plan(inventory, play, check_mode)
        if changes := [each for each in planned.procedures if each.stages and each.is_change and not check_mode]:
            commit = commit_of(run.inventory_folders())
            for procedure in changes:
                procedure.started_by, procedure.commit = operation.playbook, commit
        return planned

    decision = decide(schedule, plan, check_mode)
    if decision.tasks:
        exchange.save_schedule(schedule)
        keep_secrets(run.secrets)
    return decision
