"""Plans the Slurm clusters of a play from their inventory and their surveys."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _workspace
from ..plugin_utils._action import ControlAction
from ..plugin_utils._inventory.definitions import Run
from ..plugin_utils._report import report
from ..plugin_utils._slurm.cluster import read_inventory
from ..plugin_utils._slurm.plan.planner import Planner


class ActionModule(ControlAction):
    def act(self, run: Run, **_: Any) -> dict[str, Any]:
        planner = Planner(read_inventory(run), _workspace.surveys(), run.task_vars["ansible_play_hosts_all"])
        if questions := planner.questions():
            return planner.for_questions(questions)
        result = report(planner.findings(only_looks=self._task.check_mode))
        earlier = run.task_vars.get("_slurm_plan", {})
        if result.get("failed"):
            # A run that has installed packages holds the lock, and needs its orders to give it up.
            return {**result, "hosts": earlier["hosts"]} if earlier.get("installs") else result
        work = planner.for_work()
        diff = {"diff": planner.diffs()} if self._task.diff and not earlier.get("installs") else {}
        return {**result, **work, **diff, "changed": bool(work["hosts"])}
