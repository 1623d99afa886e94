"""Reads one host of a running site, and keeps the answer in the run's workspace."""

from __future__ import annotations

import json
from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._slurm.adopt import readings
    from ..plugin_utils._slurm.engine.host_action import HostAction, HostFailure


class ActionModule(HostAction):
    def act(self) -> dict[str, Any]:
        names = readings.names_of(self.host, str(self._variable("ansible_host", self.host)))
        request = readings.first_request() if self._task.args["is_controller"] else readings.request_for(names)
        if request is None:
            return {"skipped": True}
        request["config_dir"] = str(self._variable("slurm_config_dir", "") or "")
        request["bin_dir"] = str(self._variable("slurm_bin_dir", "") or "")
        try:
            answer = self.call("_read_site", {"request": json.dumps(request)})
        except HostFailure as failure:
            readings.keep(readings.Visit(self.host, names, None, str(failure).rstrip(".")), request)
            return {"skipped": True}
        readings.keep(readings.Visit(self.host, names, answer["reading"]), request)
        return {"changed": False}
