"""The operations on live hosts, and the one function through which the roles drive any of them."""

from __future__ import annotations

from ..._inventory.run import Run
from ..._munge import standalone
from ..inventory.cluster import read_inventory
from ..observed.play import FAILED_EARLIER
from ..run import exchange
from ..run.rounds import Round, next_round
from ..run.schedule import Schedule
from ..run.stages import Planned
from .converge import converge
from .doctor import doctor
from .munge import munge
from .rotate import rotate
from .upgrade import upgrade

OPERATIONS = {"converge": converge, "doctor": doctor, "munge": munge, "rotate": rotate, "upgrade": upgrade}


def advance(run: Run, operation: str, begins: bool, check_mode: bool) -> Round:
    """`begins` says that the first survey has just been taken. Otherwise the last round's steps have."""
    active = set(map(str, run.task_vars["ansible_play_hosts"]))
    failed = set(map(str, run.task_vars["ansible_play_hosts_all"])) - active
    schedule = Schedule(frozenset(exchange.start_afresh(active) | failed)) if begins else exchange.load_schedule()

    def plan() -> Planned:
        surveys, absent = exchange.read_surveys()
        play = schedule.play(surveys, absent, "ansible_limit" in run.task_vars)
        play = play.without(dict.fromkeys(failed, FAILED_EARLIER))
        inventory = standalone.read_inventory(run) if operation == "munge" else read_inventory(run)
        return OPERATIONS[operation](inventory, play, check_mode)

    outcome = next_round(schedule, plan, check_mode)
    if outcome.steps:
        exchange.save_schedule(schedule)
    return outcome
