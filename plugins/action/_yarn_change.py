"""Does what one stage of a change asks of a ResourceManager's host."""

from __future__ import annotations

import json
from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible import workspace
    from ..plugin_utils._ansible.host_calls import CallingAction, ConnectionLost, HostFailure
    from ..plugin_utils._yarn.live.stages import LOST, call_for, is_undone, keep_result


class ActionModule(CallingAction):
    def act(self) -> dict[str, Any]:
        call = call_for(int(self._task.args["stage"]), self.host)
        if call is None:
            return {"skipped": True}
        changed = {"changed": True, **({"diff": call["diff"]} if self._task.diff and call["diff"] else {})}
        if self._task.check_mode:
            return changed
        if call["announcement"]:
            self.show(call["announcement"])
        orders = workspace.read(call["orders"]).decode()
        try:
            arguments = {"step": call["step"], "orders": orders, "options": json.dumps(call["options"])}
            note = self.call("_yarn_change", arguments).get("note", "")
        except HostFailure as failure:
            cause = LOST if isinstance(failure, ConnectionLost) else str(failure)
            keep_result(self.host, {"failure": cause})
            return {"changed": call["step"] == "refresh" and not is_undone(cause), **self.show_failure(cause)}
        keep_result(self.host, {"note": note} if call["is_last"] else {"reached": call["step"]})
        return changed
