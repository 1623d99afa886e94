"""Plans munge alone, for the hosts of a play."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _workspace
from ..plugin_utils._action import ControlAction
from ..plugin_utils._inventory.run import Run
from ..plugin_utils._munge.standalone import plan_alone, read_inventory
from ..plugin_utils._report import report


class ActionModule(ControlAction):
    PLANS_HOSTS = True

    def act(self, run: Run, **_: Any) -> dict[str, Any]:
        play = run.task_vars["ansible_play_hosts_all"]
        inventory = read_inventory(run)
        plan = plan_alone(inventory, _workspace.surveys(), play, is_limited="ansible_limit" in run.task_vars)
        return {**plan, "changed": bool(plan["clusters"]), **report(inventory.findings)}
