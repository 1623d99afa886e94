"""Stands in for YARN's plan: n1 takes a step, with the orders in the JSON file $STAGES."""

import json
import os
from pathlib import Path

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible.workspace import write_payload


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        orders = write_payload(json.loads(Path(os.environ["STAGES"]).read_text()))
        return {"hosts": {"n1": {"step": self._task.args["step"], "after": "", "orders": orders}}}
