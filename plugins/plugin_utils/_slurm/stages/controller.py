"""Builds the requests for the steps that a run takes on a cluster's controller."""

from __future__ import annotations

from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.controller_steps import ChangeRequest, ControllerRequest, ControllerStep
from ....module_utils._slurm.protocol.records import PendingChange
from ..._ansible.workspace import run_id
from ..engine.stages import NOTHING_CHANGED, RUN_AGAIN, Call, Rollback, Stage
from ..observed.cluster import ObservedCluster
from ..plan.by_hand import closed_by_hand, nodes_out_of_service
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_risks import combined_scope
from ..plan.planner import this_run

ONLY_INSTALLED = "No file or daemon was changed. New users and packages stay."


def controller_request(observed: ObservedCluster, *steps: ControllerStep) -> ControllerRequest:
    """The fields that every step may read. The caller adds those that its steps need."""
    survey, options, lock = observed.surveys[observed.state_host], observed.cluster.options, observed.controller["lock"]
    return {
        "steps": list(steps),
        "holder": this_run(),
        "serial": observed.record.get("serial", 0),
        "abandoned_run": lock["run"] if lock else "",
        "breaks_lock": options["slurm_break_lock"],
        "config_dir": survey["config_dir"],
        "bin_dir": survey["bin_dir"],
        "drain_seconds": options["slurm_drain_timeout"],
        "allows_job_loss": options["slurm_allow_job_loss"],
        "declared_drained": fold(nodes_out_of_service(observed.verified, ("DRAIN",))),
        "required_states": {},
        "behind": _staying_behind(observed, is_caught_up="finish" in steps),
        "was_down": not observed.live,
        "closed_by_hand": closed_by_hand(observed),
    }


def controller_stage(
    name: str, observed: ObservedCluster, request: ControllerRequest, rollback: Rollback | None = None
) -> Stage:
    stage = Stage(name, Call.CONTROLLER, {observed.state_host: request}, announcement=_announcement(request))
    stage.rollback = rollback or stage.rollback
    # The other steps wait as long as the site's own time-outs say.
    stage.is_unbounded = not {"lock", "guard_rollback", "keep_partitions", "unlock"}.issuperset(request["steps"])
    return stage


def unlocking(observed: ObservedCluster, outcome: str = "", advice: str = RUN_AGAIN) -> Rollback:
    """What follows a failure that leaves no file to restore."""
    outcome = outcome or (ONLY_INSTALLED if observed.play.has_installed else NOTHING_CHANGED)
    after_loss = "No file or daemon was changed." if outcome == NOTHING_CHANGED else ""
    name = "Resume drained nodes and release the lock"
    return Rollback(
        [controller_stage(name, observed, controller_request(observed, "unlock"))], outcome, after_loss, advice
    )


def change_id(plan: ClusterPlan) -> str:
    """A resumed change keeps its id, so that a rollback returns to the last verified files and not to half of them."""
    record = plan.observed.record
    # One playbook may use the role twice.
    return record.get("pending", {}).get("change", f"{run_id()}-{record.get('serial', 0)}")


def change_request(plan: ClusterPlan) -> ChangeRequest:
    pending: PendingChange = {
        "change": change_id(plan),
        "cleared": [risk.what for risk in plan.job_risks],
        "cleared_ids": [risk.id for risk in plan.job_risks],
        "reversible": plan.observed.has_files_to_go_back_to,
    }
    return {
        "files": plan.files,
        "vaulted": plan.model.secrets.names(),
        "scope": combined_scope(plan.job_risks) if plan.observed.live else {},
        "pending": pending if plan.writes else {},
        "machines": plan.machine_records(),
        "partitions": plan.declared_partitions,
    }


def _staying_behind(observed: ObservedCluster, is_caught_up: bool) -> list[str]:
    """The hosts that missed the end of an earlier change. Only a finished change catches up those of the play."""
    hosts, in_play = set(observed.cluster.hosts), set(observed.in_play)
    recorded = hosts.intersection(observed.record.get("behind", ())) - (in_play if is_caught_up else set())
    return sorted(recorded | (hosts - in_play if observed.was_interrupted else set()))


def _announcement(request: ControllerRequest) -> str:
    steps, seconds = request["steps"], request["drain_seconds"]
    if "begin" in steps and request["change"]["scope"] and seconds:
        return f"waiting up to {seconds} seconds for the jobs that this change would lose"
    if "drain" in steps:
        return f"waiting up to {seconds} seconds for the jobs on {request['scope']['reshaped'] or 'these hosts'}"
    if "await_batch" in steps and seconds:
        return f"waiting up to {seconds} seconds for the jobs on {request['maintenance']['batch']}"
    if "verify" in steps or "verify_rollback" in steps:
        return f"waiting up to {request['verification']['seconds']} seconds for the nodes to register"
    return ""
