"""Gets the keys that a later stage hands out: from the host that holds them, from the inventory, or newly made."""

from __future__ import annotations

import base64
import json
from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._host.keys import generate
    from ..module_utils._slurm.protocol.changes import StageResult
    from ..module_utils._slurm.protocol.host_steps import SecretSource, SecretsRequest
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._munge.standalone import supplied_for
    from ..plugin_utils._slurm.engine.exchange import Assignment
    from ..plugin_utils._slurm.engine.host_action import HostAction


class ActionModule(HostAction):
    def act(self) -> dict[str, Any]:
        """The keys go only into the task's result, and never into the run's workspace."""
        self._fetched: dict[str, object] = {}
        return {**super().act(), **self._fetched}

    def carry_out(self, assignment: Assignment, request: str) -> StageResult:
        asked: SecretsRequest = json.loads(request)
        found = {key["name"]: self._supplied_or_new(key) for key in asked["keys"] if "path" not in key}
        paths = {key["name"]: key["path"] for key in asked["keys"] if "path" in key}
        if paths or asked["makes_credential"]:
            found.update(self.call("_fetch_keys", {"paths": paths, "credential": asked["makes_credential"]})["secrets"])
        self._fetched = {"cluster": assignment["cluster"], "secrets": found}
        return {}

    def _supplied_or_new(self, source: SecretSource) -> str:
        cluster = source.get("supplied_for")
        supplied = cluster and supplied_for(Run(self._task, self.task_vars, self._templar), cluster)
        return base64.b64encode(supplied or generate(source.get("file_name", ""), source["size"])).decode()
