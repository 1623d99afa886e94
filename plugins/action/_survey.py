"""Takes a run's first survey of a host, and keeps the answer in the run's workspace."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.host_calls import HostFailure
    from ..plugin_utils._inventory.slices import is_sliced
    from ..plugin_utils._slurm.engine.host_action import HostAction


class ActionModule(HostAction):
    def act(self) -> dict[str, Any]:
        if is_sliced(self.task_vars.get):
            return {"skipped": True, "msg": "This job is sliced. The next task refuses it."}
        may_be_image = bool(self._task.args.get("images"))
        if self._task.args.get("slurm_only") and not self.slurm_groups() and not may_be_image:
            return {"skipped": True, "msg": "This host is in no Slurm group of the inventory."}
        if self._task.args.get("accounts") and "slurm_controller" not in self.slurm_groups():
            return {"skipped": True, "msg": "This host is not a controller."}
        try:
            self.survey({}, may_be_image, is_first=True)
        except HostFailure:
            return {"skipped": True, "msg": "This host could not be read. The next task gives the cause."}
        return {"changed": False}
