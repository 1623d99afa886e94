"""The base of the action plugins that work on the control machine alone, and how their findings are shown."""

from __future__ import annotations

import gc
from collections.abc import Iterable
from typing import Any, ClassVar

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._findings import ERROR, Finding, Place, error
from ...module_utils._host.commands import OBJECTS_PER_COLLECTION
from .._inventory import slices
from .._inventory.run import Run
from .ansible_internals import diff_text, has_default_output, shown_by_callback
from .ansible_releases import PlainFailure, warn

_NEVER = 1 << 30
_TEXTS = ("summary", "msg", "changes")
_OTHER_GROUPS = (
    "Put the controller in one of these groups. To move in a running Slurm cluster that another role set up, run the "
    "playbook batchyard.cluster.adopt on this inventory with -e adopt_host=CONTROLLER -e adopt_dest=DIR."
)
# Follows the errors that refuse a change.
REFUSED = "Nothing was changed. Fix the errors above, and run the playbook again."


class ControlAction(ActionBase):
    """act() returns the task's result. Its `summary`, and the `msg` of a failure, are printed as plain lines.

    Whatever secret the run has read is taken out of them here.
    """

    _requires_connection = False
    ARGUMENTS: ClassVar[dict[str, Any]] = {}

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = {**super().run(tmp, task_vars), "changed": False}
        __, arguments = self.validate_argument_spec(self.ARGUMENTS)
        # Nearly all that a plan makes stays until this worker ends. Python's garbage collector would double its time.
        # So each new object is looked at once, and the inventory that the worker has inherited not at all.
        gc.freeze()
        gc.set_threshold(OBJECTS_PER_COLLECTION, _NEVER)
        run = Run(self._task, task_vars or {}, self._templar)
        if slices.is_sliced(run.task_vars.get):
            result.update(report([error("inventory-sliced", slices.ADVICE, Place("(job template)"))]))
        else:
            result.update(self.act(run, **arguments))
        result.update({name: run.secrets.hide(result[name]) for name in _TEXTS if name in result})
        text = result.get("summary", "")
        # Ansible shows a diff only for a changed host, and this task's host may have no part in the change.
        if result.get("diff") and not result["changed"]:
            text = f"{diff_text(result['diff'])}{text}"
        # A callback that the site has chosen, or a playbook that handles the failure, reads the result itself.
        if not has_default_output() or (result.get("failed") and self._task.ignore_errors):
            return {**result, **shown_by_callback(text.splitlines())} if text and not result.get("failed") else result
        if text:
            Display().display(f"\n{text}\n")
        if result.get("failed"):
            Display().display(f"\n{result['msg']}\n", color=constants.COLOR_ERROR)
            raise PlainFailure("The run has failed, for the cause that is given above.")
        return result

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        raise NotImplementedError


def failed(message: str) -> dict[str, Any]:
    """The result of a task that fails."""
    return {"failed": True, "msg": message}


def no_cluster_message(run: Run) -> str:
    """For an inventory that has neither a Slurm nor a YARN cluster."""
    advice = _OTHER_GROUPS if run.task_vars["groups"]["all"] else "Name yours with -i."
    return f"The inventory has no host in slurm_controller or yarn_resourcemanager. {advice}"


def report(findings: Iterable[Finding]) -> dict[str, Any]:
    """The part of a task's result that carries the findings."""
    unique = list(dict.fromkeys(findings))
    errors = [str(finding) for finding in unique if finding.severity == ERROR]
    for finding in unique:
        if finding.severity != ERROR:
            warn(finding.without_severity)
    result: dict[str, Any] = {"findings": [finding._asdict() for finding in unique]}
    if errors:
        count = f"{len(errors)} error{'s' if len(errors) > 1 else ''}"
        result.update(failed("\n".join([f"{count}:", *errors])))
    return result
