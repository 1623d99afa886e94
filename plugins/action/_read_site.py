"""Reads one host of a running site, and keeps the answer in the run's workspace."""

from __future__ import annotations

import json
from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._slurm.protocol.reading import NO_SLURM_CONF
    from ..plugin_utils._ansible import workspace
    from ..plugin_utils._ansible.host_calls import HostFailure
    from ..plugin_utils._slurm.adopt import readings
    from ..plugin_utils._slurm.engine.host_action import HostAction
    from ..plugin_utils._yarn.variables import GROUP, HOST_OPTIONS


class ActionModule(HostAction):
    def act(self) -> dict[str, Any]:
        names = readings.names_of(self.host, str(self._variable("ansible_host", self.host)))
        request = readings.first_request() if self._task.args["is_controller"] else readings.request_for(names)
        if request is None:
            return {"skipped": True}
        may_be_manager = request["is_controller"] and "slurm_controller" not in self.slurm_groups()
        if may_be_manager and GROUP in self._variable("group_names", ()):
            return self._read_manager()
        request["config_dir"] = str(self._variable("slurm_config_dir", "") or "")
        request["bin_dir"] = str(self._variable("slurm_bin_dir", "") or "")
        try:
            answer = self.call("_read_site", {"request": json.dumps(request)})
        except HostFailure as failure:
            if may_be_manager and NO_SLURM_CONF in str(failure):
                self._read_manager(is_guess=True)
            readings.keep(readings.Visit(self.host, names, None, str(failure).rstrip(".")), request)
            return {"skipped": True}
        readings.keep(readings.Visit(self.host, names, answer["reading"]), request)
        return {"changed": False}

    def _read_manager(self, is_guess: bool = False) -> dict[str, Any]:
        # Reading runs no command.
        names = HOST_OPTIONS.keys() - {"yarn_command"}
        access = {name.removeprefix("yarn_"): str(self._variable(name, "") or "") for name in names}
        version = str(self._variable("yarn_hadoop_version", "") or "")
        try:
            found = {"survey": self.call("_yarn_survey", {"access": access, "version": version})["survey"]}
        except HostFailure as failure:
            if is_guess and "Set yarn_conf_dir" in str(failure):
                return {"skipped": True}
            found = {"failure": str(failure)}
        workspace.write_json(workspace.folder("adopt") / "manager", found)
        return {"changed": False}
