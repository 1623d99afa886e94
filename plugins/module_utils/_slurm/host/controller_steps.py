"""Takes a request's steps on the controller, and enters the run in the cluster's history."""

from __future__ import annotations

import contextlib
import time

from ..._host.commands import ChangeRefused, HostError, explained
from ..protocol.changes import EarlierStages, HistoryNote, StageResult
from ..protocol.controller_steps import ControllerRequest, ControllerStep
from .backup import queue, state
from .controller import accounts, change, maintenance, reservations, safeguards, verification
from .controller.context import Controller, StepTable
from .runner import take_steps
from .store import history, journal

_UNFINISHED = "It has not finished: it is still running, or was interrupted."
_OPENING = ("lock", "hold_nodes")
_SUBJECTS = (change, safeguards, verification, accounts, reservations, maintenance, state, queue)
STEPS: StepTable = {do: function for subject in _SUBJECTS for do, function in subject.STEPS.items()}


def carry_out(request: ControllerRequest, earlier: EarlierStages, first_step: int = -1, waited: int = 0) -> StageResult:
    """After a step that fails only `unlock` is still taken. `first_step` is where an earlier call has left off."""
    controller, had_lock = Controller(request, earlier, waited), _holds_lock(request)

    def take(step: ControllerStep) -> None:
        nonlocal had_lock
        STEPS[step["do"]](controller, step)
        had_lock = had_lock or step["do"] in _OPENING

    result = controller.result
    if failures := take_steps(request["steps"], max(0, first_step), take, lambda step: step["do"] == "unlock", result):
        result.update({"error": explained(failures[0]), "is_refusal": isinstance(failures[0], ChangeRefused)})
    if had_lock and (note := earlier.get("history")):
        # A full disk must not fail a change, nor its rollback.
        with contextlib.suppress(HostError, OSError), journal.exclusive():
            _enter(request, note, result)
    return result


def _holds_lock(request: ControllerRequest) -> bool:
    with contextlib.suppress(HostError, OSError):
        return journal.holds_nodes(request["holder"]["run"]) or journal.holds(request["holder"]["run"])
    return False


def _enter(request: ControllerRequest, note: HistoryNote, result: StageResult) -> None:
    holder, is_over = request["holder"], not _holds_lock(request)
    if is_over or any(step["do"] in _OPENING for step in request["steps"]):
        history.write(
            {
                "id": f"{holder['run']}-{request['use']}",
                "time": int(time.time()),
                "user": holder["user"],
                "machine": holder["machine"],
                "playbook": note["playbook"],
                "commit": note["commit"],
                "plan": note["plan"],
                "outcome": _outcome(note, result) if is_over else [_UNFINISHED],
            }
        )


def _outcome(note: HistoryNote, result: StageResult) -> list[str]:
    """This call's own error is left out, because only the control machine can hide the secrets in it."""
    if "kept_because" in result:
        outcome = "The change failed, and stayed in place."
    elif "error" in result:
        outcome = "The run failed in its last step on the controller."
    else:
        outcome = note["outcome"]
    lost = dict.fromkeys([*note["lost"], *result["lost"]])
    failed = (f"{host}: {cause}" for host, cause in result["failed_hosts"].items())
    return [outcome, *note["failures"], *failed, *(f"Lost: {work}." for work in lost)]
