"""Builds the stages in which a cluster's controller takes steps."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.controller_steps import ControllerRequest, ControllerStep
from ..._ansible.workspace import run_id
from ..engine.exchange import use_number
from ..engine.stages import NOTHING_CHANGED, RUN_AGAIN, Call, Rollback, Stage
from ..observed.cluster import ObservedCluster
from ..observed.play import Phase
from ..plan.by_hand import closed_by_hand, nodes_out_of_service
from ..plan.cluster_plan import ClusterPlan
from ..plan.locks import abandoned_runs, disturbed_nodes, is_repair, this_run

ONLY_INSTALLED = "No file or daemon was changed. New users and packages stay."
# The other steps wait as long as the site's own time-outs say.
_QUICK = {"lock", "guard_rollback", "keep_partitions", "unlock", "hold_nodes"}


class ControllerStages:
    """Builds the stages for the controller that keeps the cluster's record. Its steps go by the verified files."""

    def __init__(self, observed: ObservedCluster, only_nodes: str | None = None, repairs: bool = False) -> None:
        """With `only_nodes`, the lock leaves the other nodes to maintain and to repairs."""
        survey, options = observed.surveys[observed.state_host], observed.cluster.options
        lock = observed.controller["lock"]
        self._observed, self._only_nodes, self.repairs = observed, only_nodes, repairs
        self.common: ControllerRequest = {
            "steps": [],
            "holder": this_run() if only_nodes is None else {**this_run(), "only_nodes": only_nodes},
            "serial": observed.record.get("serial", 0),
            "use": use_number(),
            "config_dir": survey["config_dir"],
            "bin_dir": survey["bin_dir"],
            "drain_seconds": options["slurm_drain_timeout"],
            "allows_job_loss": options["slurm_allow_job_loss"],
            "was_down": not observed.live,
            "was_locked": bool(lock or observed.controller["lock_fault"]) and not repairs,
            "closed_by_hand": closed_by_hand(observed),
            "declared_drained": fold(nodes_out_of_service(observed.verified, ("DRAIN",))),
            "required_states": {},
            "behind": self._staying_behind(is_caught_up=False),
            "own_hosts": list(observed.record.get("behind", ()) if only_nodes is None else observed.in_play),
        }
        if repairs:
            self.common["holder"]["is_repair"] = True
        self.lock: ControllerStep = {
            "do": "lock",
            "abandoned_run": lock["run"] if lock else "",
            "breaks_lock": options["slurm_break_lock"],
            "abandoned_holds": abandoned_runs(observed, only_nodes),
        }

    @classmethod
    def for_site(cls, plan: ClusterPlan) -> ControllerStages:
        """With no more of the cluster than site.yml needs for this plan."""
        return cls(plan.observed, disturbed_nodes(plan), is_repair(plan))

    def going_by(self, files: Meaning | None, required_states: dict[str, str]) -> ControllerStages:
        """The same, for steps that go by other files, under which some partitions must have other states."""
        other = copy.copy(self)
        drained = fold(nodes_out_of_service(files, ("DRAIN",)))
        other.common = {**self.common, "declared_drained": drained, "required_states": required_states}
        return other

    def stage(self, name: str, steps: Sequence[ControllerStep], rollback: Rollback | None = None) -> Stage:
        """Without steps, the stage is left out."""
        request: ControllerRequest = {**self.common, "steps": list(steps), "holder": self.common["holder"].copy()}
        if any(step["do"] == "finish" for step in steps):
            request["behind"] = self._staying_behind(is_caught_up=True)
        stage = Stage(name, Call.CONTROLLER, {self._observed.state_host: request} if steps else {})
        stage.rollback = rollback or stage.rollback
        stage.announcement = next(filter(None, (_announcement(step, request["drain_seconds"]) for step in steps)), "")
        stage.is_unbounded = not _QUICK.issuperset(step["do"] for step in steps)
        return stage

    def locking(self, *then: ControllerStep) -> Stage:
        return self.stage("Lock the cluster", [self.lock, *then], self.unlocking())

    def unlocking(self, outcome: str = "", advice: str = RUN_AGAIN) -> Rollback:
        """What follows a failure that leaves no file to restore."""
        stages = [self.stage("Resume drained nodes and release the lock", [{"do": "unlock"}])]
        if outcome or self._observed.play.phase == Phase.AFTER_PACKAGES:
            return Rollback(stages, outcome or ONLY_INSTALLED, advice=advice)
        return Rollback(stages, NOTHING_CHANGED, "No file or daemon was changed.", advice)

    def _staying_behind(self, is_caught_up: bool) -> list[str]:
        """The hosts that missed the end of an earlier change. Only a finished change catches up those of the play."""
        observed, in_play = self._observed, set(self._observed.in_play)
        hosts = set(observed.cluster.hosts) if self._only_nodes is None else in_play
        recorded = hosts.intersection(observed.record.get("behind", ())) - (in_play if is_caught_up else set())
        return sorted(recorded | (hosts - in_play if observed.was_interrupted else set()))


def change_id(plan: ClusterPlan) -> str:
    """A resumed change keeps its id, so that a rollback returns to the last verified files and not to half of them."""
    return plan.observed.record.get("pending", {}).get("change", f"{run_id()}-{use_number()}")


def _announcement(step: ControllerStep, seconds: int) -> str:
    if step["do"] == "clear_jobs" and step["scope"] and seconds:
        return f"waiting up to {seconds} seconds for the jobs that this change would lose"
    if step["do"] == "hold_cpus" and not step["verification"]["test_jobs"]["allows_untested"]:
        return (
            f"waiting up to {step['verification']['test_jobs']['seconds']} seconds for a free CPU on each kind of node"
        )
    if step["do"] == "drain":
        return f"waiting up to {seconds} seconds for the jobs on {step['scope']['reshaped'] or 'these hosts'}"
    if step["do"] == "await_free_nodes" and seconds:
        return f"waiting up to {seconds} seconds for the jobs on each drained node"
    if step["do"] == "verify" or step["do"] == "verify_rollback":
        return f"waiting up to {step['verification']['seconds']} seconds for the nodes to register"
    return ""
