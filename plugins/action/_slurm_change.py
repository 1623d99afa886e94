"""Takes a step on a controller, and says so first where it may wait: Ansible is silent until a task has ended."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils._slurm.plan.summary import announcement


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        asked = {**self._task.args, "orders": Path(self._task.args["orders"]).read_text()}
        if text := announcement(asked["step"], json.loads(asked["orders"]), int(asked.get("batch", 0))):
            Display().display(f"{self._task.delegate_to or (task_vars or {})['inventory_hostname']}: {text}")
        return {**result, **self._execute_module("batchyard.cluster._slurm_change", asked, task_vars=task_vars)}
