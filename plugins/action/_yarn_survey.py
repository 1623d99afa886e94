"""Reads a ResourceManager's files and queues, and keeps the answer in the run's workspace."""

from __future__ import annotations

import json
from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.ansible_releases import warn
    from ..plugin_utils._ansible.host_calls import CallingAction, HostFailure
    from ..plugin_utils._ansible.workspace import write_payload
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._inventory.slices import is_sliced
    from ..plugin_utils._yarn.live.play import YarnPlay


class ActionModule(CallingAction):
    def act(self) -> dict[str, Any]:
        # The plan refuses the job, but an interrupted change would be rolled back before that.
        if is_sliced(self.task_vars.get):
            return {"skipped": True}
        run = Run(self._task, self.task_vars, self._templar)
        questions = YarnPlay(run).questions(self.host)
        if not questions:
            return {"skipped": True}
        operation = self._task.args.get("operation", "converge")
        try:
            survey = self.call("_yarn_survey", {**questions, "history": operation == "history"})["survey"]
            recovers = operation == "converge" and survey["interrupted"] and not self._task.check_mode
            if recovers:
                self.show("rolling back the change of an interrupted run")
                orders = json.dumps({"access": questions["access"]})
                if note := self.call("_yarn_change", {"step": "recover", "orders": orders})["note"]:
                    warn(run.secrets.hide(f"{self.host}: {note}"))
                survey = self.call("_yarn_survey", questions)["survey"]
        except HostFailure as failure:
            # The plan gives the cause.
            return {"skipped": True, "msg": run.secrets.hide(str(failure))}
        return {"changed": recovers, "survey": write_payload(survey)}
