"""Hands a ResourceManager's host its orders, which lie in the run's workspace."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible import workspace
    from ..plugin_utils._ansible.ansible_internals import run_module_unlogged
    from ..plugin_utils._ansible.ansible_releases import PlainFailure, hidden_answer, message_of
    from ..plugin_utils._yarn.live.converge import result_file


class ActionModule(ActionBase):
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        arguments = {"step": self._task.args["step"], "orders": workspace.read(self._task.args["orders"]).decode()}
        task_vars = task_vars or {}
        answer = run_module_unlogged(self, "_yarn_change", arguments, task_vars)
        answer = hidden_answer(answer, workspace.kept_secrets().hide)
        if arguments["step"] != "recover" and not answer.get("unreachable"):
            failure = " ".join([message_of(answer), *answer.get("module_stderr", "").strip().splitlines()[-1:]])
            outcome = {"failure": failure} if answer.get("failed") else {"note": answer.get("note", "")}
            workspace.write_json(result_file(task_vars["inventory_hostname"]), outcome)
            if answer.get("failed"):
                raise PlainFailure("This task has failed. A later task prints the cause.")
        return {**result, **answer}
