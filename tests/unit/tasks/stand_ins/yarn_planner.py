"""Stands in for YARN's plan: n1 takes a step, with the orders in the JSON file $STAGES."""

import json
import os
from pathlib import Path

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible.workspace import write_payload
from ..plugin_utils._yarn.live.stages import write_stages


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        if "step" not in self._task.args:
            return {}
        work = {
            "leader": "n1" if self._task.args["step"] == "refresh" else "",
            "orders": {"n1": write_payload(json.loads(Path(os.environ["STAGES"]).read_text()))},
            "diffs": {"n1": {}},
            "prepared": [],
            "handovers": [],
            "announcement": "",
        }
        return {"file": write_stages([work], check_mode=False)}
