"""Plans the YARN clusters of a play from their inventory and from what their hosts report."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.action import REFUSED, ControlAction, report
    from ..plugin_utils._ansible.workspace import keep_secrets
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._yarn.live.play import YarnPlay


class ActionModule(ControlAction):
    def act(self, run: Run, **__: Any) -> dict[str, Any]:
        play = YarnPlay(run)
        plan = play.plan()
        keep_secrets(run.secrets)
        result = report(run.secrets.hidden_findings(play.findings))
        if result.get("failed"):
            return {**result, "msg": f"{result['msg']}\n{REFUSED}"}
        if not self._task.diff:
            del plan["diff"]
        return {**result, **plan, "changed": bool(plan["hosts"])}
