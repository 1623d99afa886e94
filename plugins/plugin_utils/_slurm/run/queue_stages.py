"""The stages before and after the first start of a slurmctld whose queue was restored or lost."""

from __future__ import annotations

from ....module_utils._slurm.controller_messages import ControllerStep, QueueRequest, RestoredQueue
from ....module_utils._slurm.versions import version_text
from ..plan.cluster_plan import ClusterPlan
from .controller_requests import controller_request, controller_stage, unlocking
from .stages import Rollback, Stage


def mending_stages(plan: ClusterPlan, restored: RestoredQueue | None, rollback: Rollback) -> list[Stage]:
    if not restored and not plan.has_history_without_state:
        return []
    name = "Bring the restored queue up to date" if restored else "Go on with the database's job numbers"
    return [_stage(name, "mend_queue", plan, restored, rollback)]


def runaway_stages(plan: ClusterPlan, is_restore: bool) -> list[Stage]:
    if not plan.model.uses_slurmdbd or not (is_restore or plan.has_history_without_state):
        return []
    outcome = "The change is in place, but the database may list lost jobs as open."
    rollback = unlocking(
        plan.observed, outcome, "Run `sacctmgr show runawayjobs` on the controller, and then site.yml."
    )
    return [_stage("Close the records of lost jobs", "close_runaway_jobs", plan, None, rollback)]


def _stage(
    name: str, step: ControllerStep, plan: ClusterPlan, restored: RestoredQueue | None, rollback: Rollback
) -> Stage:
    queue: QueueRequest = {
        "state_directory": plan.state_directory,
        "slurm_user": plan.model.slurm_user,
        "slurm_version": version_text(plan.model.facts.version),
        "has_database": plan.model.uses_slurmdbd,
    }
    if restored:
        queue["restored"] = restored
    request = controller_request(plan.observed, step)
    request["queue"] = queue
    return controller_stage(name, plan.observed, request, rollback)
