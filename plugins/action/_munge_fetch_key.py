"""Gets a cluster's munge key: from the host that holds it, else the supplied one, else a new one."""

from __future__ import annotations

import base64
import secrets
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._inventory.definitions import Run
from ..plugin_utils._inventory.membership import by_cluster
from ..plugin_utils._munge.alone import read_inventory
from ..plugin_utils._munge.key import KEY_SIZE, supplied_key


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        task_vars = task_vars or {}
        if self._task.args["held"]:
            held = self._execute_module("ansible.builtin.slurp", {"src": "/etc/munge/munge.key"}, task_vars=task_vars)
            return {"changed": False, "key": held["content"]} if "content" in held else dict(held)
        inventory = read_inventory(Run(self._task, task_vars, self._templar), task_vars["ansible_play_hosts_all"])
        supplied = supplied_key(
            inventory, by_cluster(inventory, "slurm_cluster", inventory.hosts)[self._task.args["cluster"]]
        )
        key = supplied.key if supplied else secrets.token_bytes(KEY_SIZE)
        return {"changed": False, "key": base64.b64encode(key).decode()}
