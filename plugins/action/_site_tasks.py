"""Tells a host whether it takes the site's own tasks in this stage, and afterwards records how they went."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._slurm.protocol.changes import StageResult
from ..plugin_utils._ansible.workspace import read_json
from ..plugin_utils._slurm.engine.exchange import assignment_of, keep_result


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, host = self._task.args, (task_vars or {})["inventory_hostname"]
        number = int(arguments["number"])
        assignment = assignment_of(number, host)
        if assignment is None:
            return {"skipped": True}
        # A host that becomes unreachable leaves the play, and never gets to the end.
        result: StageResult = {"error": "The connection was lost during the site's tasks."}
        if "failed_task" in arguments:
            result = {"error": f'The site\'s task "{arguments["failed_task"]}" has failed, as Ansible shows above.'}
        elif arguments.get("has_ended"):
            result = {}
        keep_result(number, host, result)
        return {"changed": False, **read_json(assignment["request"])}
