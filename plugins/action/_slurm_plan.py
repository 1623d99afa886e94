"""Plans an operation on the Slurm clusters of a play, from their inventory and their surveys."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils import _workspace
from ..plugin_utils._action import ControlAction
from ..plugin_utils._inventory.run import Run
from ..plugin_utils._report import report
from ..plugin_utils._slurm.inventory.cluster import read_inventory
from ..plugin_utils._slurm.operations.result import OPERATIONS, planned
from ..plugin_utils._slurm.run.planner import Planner


class ActionModule(ControlAction):
    PLANS_HOSTS = True
    ARGUMENTS: ClassVar[dict[str, Any]] = {"purpose": {"type": "str", "required": True, "choices": list(OPERATIONS)}}

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        planner = Planner(read_inventory(run), _workspace.surveys(), run.task_vars["ansible_play_hosts_all"])
        findings, plan = planned(planner, arguments["purpose"], self._task.check_mode)
        result = report(findings)
        earlier = run.task_vars.get("_slurm_plan", {})
        if result.get("failed"):
            # A run that has installed packages holds the lock, and needs its orders to give it up.
            return {**result, "hosts": earlier["hosts"]} if earlier.get("installs") else result
        if not self._task.diff or earlier.get("installs"):
            plan.pop("diff", None)
        return {**result, **plan}
