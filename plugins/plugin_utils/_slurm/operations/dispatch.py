"""The operations on live hosts, and the one function through which the roles drive any of them."""

from __future__ import annotations

from ....module_utils._findings import error
from ..._ansible.workspace import keep_secrets, kept_secrets
from ..._inventory.run import Run, commit_of
from ..._munge import standalone
from ..engine import exchange
from ..engine.rounds import Round, next_round
from ..engine.schedule import Schedule
from ..engine.stages import Planned
from ..inventory.cluster import read_inventory
from ..inventory.groups import IMAGES
from ..observed.play import FAILED_EARLIER
from .backup.restore import restore
from .backup.save import backup
from .doctor import doctor
from .history import history
from .image import image
from .maintain import maintain
from .munge import munge
from .rotate import rotate
from .site.converge import converge
from .upgrade import upgrade

OPERATIONS = {
    each.__name__: each
    for each in (backup, converge, doctor, history, image, maintain, munge, restore, rotate, upgrade)
}
READ_ONLY = ("doctor", "history")
# The playbooks whose names differ from their operation's.
_PLAYBOOKS = {"converge": "site.yml", "rotate": "rotate_keys"}
# These change a cluster, and must not seem to have checked an id.
_WITHOUT_PLAN_IDS = ("maintain", "rotate", "upgrade")


def advance(run: Run, operation: str, begins: bool, check_mode: bool) -> Round:
    """`begins` says that the first survey has just been taken. Otherwise the last round's steps have."""
    active = set(map(str, run.task_vars["ansible_play_hosts"]))
    failed = set(map(str, run.task_vars["ansible_play_hosts_all"])) - active
    schedule = Schedule(frozenset(exchange.start_afresh(active) | failed)) if begins else exchange.load_schedule()
    run.secrets = run.secrets if begins else kept_secrets()

    def plan() -> Planned:
        surveys, absent = exchange.read_surveys()
        play = schedule.play(surveys, absent, "ansible_limit" in run.task_vars)
        play = play.without(dict.fromkeys(failed, FAILED_EARLIER))
        images = run.task_vars["groups"].get(IMAGES, ()) if operation == "image" else ()
        inventory = standalone.read_inventory(run) if operation == "munge" else read_inventory(run, also=images)
        if operation in _WITHOUT_PLAN_IDS and (given := inventory.cluster_layers("slurm_plan_id", inventory.hosts)):
            message = "Only site.yml and restore check a plan id. Run this playbook without slurm_plan_id."
            return Planned(findings=[error("variable-invalid", message, given[-1].value.place)])
        planned = OPERATIONS[operation](inventory, play, check_mode)
        if changes := [each for each in planned.procedures if each.stages and each.is_change and not check_mode]:
            commit = commit_of(run.inventory_folders())
            for procedure in changes:
                procedure.started_by, procedure.commit = _PLAYBOOKS.get(operation, operation), commit
        return planned

    outcome = next_round(schedule, plan, check_mode)
    if outcome.steps:
        exchange.save_schedule(schedule)
        keep_secrets(run.secrets)
    return outcome
