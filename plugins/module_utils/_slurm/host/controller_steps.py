"""Takes a request's steps on the controller, and enters the run in the cluster's history."""

from __future__ import annotations

import contextlib
import time

from ..._host.commands import ChangeRefused, HostError, StillWorking, explained
from ..protocol.controller_steps import ControllerRequest, EarlierStages, HistoryNote, StageResult
from .controller.change import Controller
from .store import history, journal

_UNFINISHED = "It has not finished: it is still running, or was interrupted."


def take_steps(request: ControllerRequest, earlier: EarlierStages) -> StageResult:
    """After a step that fails only `unlock` is still taken. The result carries the first error."""
    controller, had_lock = _controller(request, earlier), _holds_lock(request)
    result = controller.result
    for number, step in list(enumerate(request["steps"]))[request.get("first_step", 0) :]:
        try:
            if step == "unlock" or "error" not in result:
                getattr(controller, step)()
                had_lock = had_lock or step == "lock"
        except StillWorking as progress:
            result["unfinished"] = {"step": number, "progress": str(progress)}
            break
        except (HostError, OSError) as failure:
            result.setdefault("error", explained(failure))
            result.setdefault("is_refusal", isinstance(failure, ChangeRefused))
    if had_lock and (note := earlier.get("history")):
        # A full disk must not fail a change, nor its rollback.
        with contextlib.suppress(HostError, OSError):
            _enter(request, note, result)
    return result


def _controller(request: ControllerRequest, earlier: EarlierStages) -> Controller:
    # Imported late, so that a change does not compile them.
    if "maintenance" in request:
        from .controller.maintenance import Maintenance

        return Maintenance(request, earlier)
    if "archive" in request:
        from .backup.state import Archiver

        return Archiver(request, earlier)
    if "queue" in request:
        from .backup.queue import Recovery

        return Recovery(request, earlier)
    return Controller(request, earlier)


def _holds_lock(request: ControllerRequest) -> bool:
    with contextlib.suppress(HostError, OSError):
        return journal.holds(request["holder"]["run"])
    return False


def _enter(request: ControllerRequest, note: HistoryNote, result: StageResult) -> None:
    holder, is_over = request["holder"], not _holds_lock(request)
    if is_over or "lock" in request["steps"]:
        history.write(
            {
                "id": f"{holder['run']}-{request['serial']}",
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
