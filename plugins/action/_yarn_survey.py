"""Reads a ResourceManager's files and queues, and keeps the answer in the run's workspace."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.ansible_internals import run_module_unlogged
    from ..plugin_utils._ansible.ansible_releases import hidden_answer
    from ..plugin_utils._ansible.workspace import write_payload
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._inventory.slices import is_sliced
    from ..plugin_utils._yarn.live.play import YarnPlay


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = {**super().run(tmp, task_vars), "changed": False, "recovery": ""}
        task_vars = task_vars or {}
        # The plan refuses the job, but an interrupted change would be rolled back before that.
        if is_sliced(task_vars.get):
            return result
        run = Run(self._task, task_vars, self._templar)
        questions = YarnPlay(run).questions(task_vars["inventory_hostname"])
        if not questions:
            return result
        operation = self._task.args.get("operation", "converge")
        answer = run_module_unlogged(self, "_yarn_survey", {**questions, "history": operation == "history"}, task_vars)
        # A report goes on without the host, and gives the cause.
        if operation != "converge" and answer.pop("failed", False):
            answer["skipped"] = True
        if "survey" in answer:
            if operation == "converge" and answer["survey"]["interrupted"]:
                answer["recovery"] = write_payload({"access": questions["access"]})
            answer["survey"] = write_payload(answer["survey"])
        return {**result, **hidden_answer(answer, run.secrets.hide)}
