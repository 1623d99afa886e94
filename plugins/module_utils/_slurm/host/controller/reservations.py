"""The controller's steps for the declared reservations."""

from __future__ import annotations

from collections.abc import Mapping

from ...._host.commands import ChangeRefused, HostError, wait_until
from ...live.jobs import describe_jobs
from ...protocol.changes import JobScope
from ...protocol.controller_steps import PlainStep, ReservationsStep
from ...protocol.surveys import Reservations
from ...reservations.review import Change, Review
from ...reservations.settings import as_declared
from ..client import Client
from ..store import journal
from . import guard, safeguards
from .context import Controller, StepTable

# slurmctld takes a moment to learn of a new account, and one reservation may wait for another's nodes.
_RETRY_SECONDS = 3
_HINTS = {
    "nodes are busy": "Jobs may run there until after its start. Start it later, or add the flag IGNORE_JOBS.",
    "overlaps": "Give it other nodes or times, or add the flag OVERLAP.",
    "Invalid user": "Each of its Users needs a Unix account on the controller.",
    "Invalid account": "Each of its Accounts must exist, and each of its Users must be in one of them.",
}


def declare_reservations(controller: Controller, step: ReservationsStep) -> None:
    """A refusal holds up nothing else. `confirm_reservations` fails for it, once the rest of the change is recorded."""
    journal.renew(controller.run)
    recorded = journal.read_reservations()
    review = _review(controller.client, step["reservations"])
    # Recorded first, so that one that a killed run has made still counts as ours, with the times that it got.
    created = {change.name for change in review.changes if change.action == "create"}
    journal.save_reservations({**recorded, **{name: review.record()[name] for name in created}})
    refusals = _make(controller, review.changes)
    done = {name: each for name, each in review.record().items() if name not in refusals}
    journal.save_reservations({**{name: recorded[name] for name in refusals if name in recorded}, **done})
    after = _review(controller.client, {name: step["reservations"][name] for name in done})
    for change in (change for change in after.changes if change.name in done):
        refusals[change.name] = f"scontrol took it, but does not show its {', '.join(change.keys) or 'name'}."
    journal.save_reservations({**journal.read_reservations(), **after.record()})
    controller.refusals += [f"The reservation {name} is not as declared: {why}" for name, why in refusals.items()]
    controller.result["changed"] = True


def confirm_reservations(controller: Controller, __: PlainStep) -> None:
    if controller.refusals:
        raise ChangeRefused("\n".join(controller.refusals))
    controller.result["verified"].append("slurmctld shows the declared reservations")


def move_reservations(controller: Controller, step: ReservationsStep) -> None:
    """Takes these off the nodes and partitions that are about to go, so that Slurm does not purge them."""
    changes = _review(controller.client, step["reservations"]).changes
    for name, why in _make(controller, [change for change in changes if change.name in step["reservations"]]).items():
        raise ChangeRefused(f"The reservation {name} cannot be moved: {why}")
    controller.result["changed"] = True


def restore_reservations(controller: Controller, step: ReservationsStep) -> None:
    """Brings back what a failed change has moved, or has made Slurm purge."""
    try:
        refusals = _make(controller, Review(step["reservations"], controller.client.reservation_state({})).changes)
    except HostError as failure:
        refusals = dict.fromkeys(step["reservations"], str(failure))
    for name, why in refusals.items():
        controller.warn(f"The reservation {name} could not be put back: {why}")


def _review(client: Client, declared: Reservations) -> Review:
    return Review(declared, client.reservation_state(journal.read_reservations()))


def _make(controller: Controller, changes: list[Change]) -> dict[str, str]:
    """By name, why a change was not made."""
    refusals: dict[str, str] = {}
    left = {change.name: change for change in changes}

    def are_all_made() -> bool:
        for name, change in list(left.items()):
            refusals[name] = _jobs_in_the_way(controller, change) or _refusal(controller.client, change)
            if not refusals[name]:
                del left[name], refusals[name]
            elif change.action == "replace":
                del left[name]
        return not left

    wait_until(are_all_made, _RETRY_SECONDS)
    return refusals


def _jobs_in_the_way(controller: Controller, change: Change) -> str:
    """Nothing keeps new jobs out of a reservation, so the queue is read once more at the last moment."""
    if not change.cut:
        return ""
    scope: JobScope = {"reservations": {change.name: change.cut}}
    safeguards.cancel_if_allowed(controller, controller.client, scope)
    jobs = guard.wait_for_jobs(controller.client, controller.run, scope, 0)
    return f"changing it would now lose {describe_jobs(jobs)}. Run again." if jobs else ""


def _refusal(client: Client, change: Change) -> str:
    name = change.name
    if change.action != "replace":
        return _scontrol(client, change.action, name, change.settings)
    before = client.reservation_state({})["shown"].get(name)
    if refusal := _scontrol(client, "delete", name, {}):
        return refusal
    if (refusal := _scontrol(client, "create", name, change.settings)) and before:
        earlier = Review({name: as_declared(before)}, client.reservation_state({})).changes
        is_lost = any(_scontrol(client, "create", name, each.settings) for each in earlier)
        return f"{refusal} {'The earlier one could not be put back.' if is_lost else 'The earlier one was put back.'}"
    return refusal


def _scontrol(client: Client, verb: str, name: str, settings: Mapping[str, str]) -> str:
    """Returns Slurm's refusal, if there is one."""
    words = (f"{key}={text}" for key, text in settings.items())
    result = client.run("scontrol", verb, f"ReservationName={name}", *words)
    if result.ok:
        return ""
    said = " ".join(result.said.split()).rstrip(".")
    return " ".join([f"{said}.", *(hint for phrase, hint in _HINTS.items() if phrase in said)])


STEPS: StepTable = {
    "declare_reservations": declare_reservations,
    "confirm_reservations": confirm_reservations,
    "move_reservations": move_reservations,
    "restore_reservations": restore_reservations,
}
