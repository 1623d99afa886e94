"""Gets a key: from the host that holds it, else the supplied one, else a new one."""

from __future__ import annotations

import base64
import secrets
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._inventory.run import Run
from ..plugin_utils._munge.standalone import supplied_for


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        task_vars, asked = task_vars or {}, self._task.args
        if asked.get("path"):
            held = self._execute_module("ansible.builtin.slurp", {"src": asked["path"]}, task_vars=task_vars)
            return {"changed": False, "key": held["content"]} if "content" in held else dict(held)
        cluster = asked.get("supplied_for")
        supplied = cluster and supplied_for(Run(self._task, task_vars, self._templar), cluster)
        return {"changed": False, "key": base64.b64encode(supplied or secrets.token_bytes(int(asked["size"]))).decode()}
