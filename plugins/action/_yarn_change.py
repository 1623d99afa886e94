"""Hands a ResourceManager's host its orders, which lie in the run's workspace."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible import workspace
    from ..plugin_utils._ansible.ansible_internals import run_module_unlogged
    from ..plugin_utils._ansible.ansible_releases import hidden_answer


class ActionModule(ActionBase):
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        arguments = {"step": self._task.args["step"], "orders": workspace.read(self._task.args["orders"]).decode()}
        answer = run_module_unlogged(self, "_yarn_change", arguments, task_vars or {})
        return {**result, **hidden_answer(answer, workspace.kept_secrets().hide)}
