"""The orders for the steps that a run takes on a cluster's controller."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ....module_utils._slurm.hostlist import fold
from ..._workspace import hand_over, run_id
from ..observed.cluster import ObservedCluster
from ..plan import job_risks as danger
from ..plan.changes import RequiredAction
from ..plan.cluster_plan import ClusterPlan
from .lock import this_run


def basic_orders(observed: ObservedCluster, user: str) -> dict[str, Any]:
    """Enough to lock the cluster, and to prove that its nodes come back."""
    survey, options = observed.surveys[observed.state_host], observed.cluster.options
    live = observed.live_nodes
    return {
        "holder": this_run(),
        "serial": observed.state.get("serial", 0),
        "abandoned_run": observed.controller["lock"].get("run", ""),
        "config_dir": survey["config_dir"],
        "bin_dir": survey["bin_dir"],
        "user": user,
        "seconds": options["slurm_proof_timeout"],
        "drain_seconds": options["slurm_drain_timeout"],
        "log_file": "",
        "runs_job": True,
        "endpoints": {},
        "expected": _still_up([name for name, node in live.items() if node["up"]]),
        "accounted_as": "",
    }


def change_orders(plan: ClusterPlan) -> dict[str, Any]:
    observed, model = plan.observed, plan.model
    is_disturbed = plan.action > RequiredAction.NOTHING or bool(plan.munge.work) or any(plan.work.values())
    return {
        **basic_orders(observed, plan.user),
        "log_file": plan.desired[observed.state_host].daemons["slurmctld"].log_file,
        "files": plan.files,
        "change": change_id(plan),
        "danger": danger.combined(plan.job_risks) if observed.live else {},
        "hazards": [risk.what for risk in plan.job_risks],
        "danger_of_undo": danger.of_undo(plan.meaning, observed, plan.job_risks),
        "writes": plan.action > RequiredAction.NOTHING or any(work.paths or work.keys for work in plan.work.values()),
        "may_cancel": model.cluster.options["slurm_allow_job_loss"],
        "runs_job": is_disturbed,
        "accounted_as": model.setting("ClusterName").lower() if plan.has_accounting else "",
        **_expectations(plan),
        "remembered": {"machines": plan.remembered_machines(), "behind": _behind(observed)},
    }


def accounts_orders(plan: ClusterPlan) -> str:
    survey = plan.observed.surveys[plan.observed.state_host]
    return hand_over(
        {
            "config_dir": survey["config_dir"],
            "bin_dir": survey["bin_dir"],
            "cluster": plan.model.setting("ClusterName").lower(),
            "wanted": plan.model.accounts,
            "prunes": plan.model.cluster.options["slurm_prune_accounts"],
        }
    )


def change_id(plan: ClusterPlan) -> str:
    """A resumed change keeps its id, so that an undo returns to the last proven files and not to half of them."""
    return str(plan.observed.state.get("pending", {}).get("change", run_id()))


def _still_up(names: Collection[str]) -> dict[str, str]:
    return {"registered": fold(names), "up": fold(names), "newly_up": "", "corrected": "", "resumed": ""}


def _expectations(plan: ClusterPlan) -> dict[str, Any]:
    observed, nodes = plan.observed, plan.model.nodes
    live = observed.live_nodes
    proven = observed.proven.nodes if observed.proven else {}
    expected = set(plan.expected_nodes().values())
    was_up = {name for name in expected if live.get(name, {}).get("up")}
    is_new = expected - proven.keys() - live.keys()
    edited = {name for name in expected if name in proven and proven[name] != plan.meaning.nodes.get(name)}
    return {
        "endpoints": {
            name: f"{nodes[name].address}:{plan.desired[nodes[name].host].daemons['slurmd'].port}" for name in expected
        },
        "expected": {
            "registered": fold(expected),
            "up": fold(name for name in was_up | is_new if not nodes[name].node_type.get("State")),
            "newly_up": fold(expected - was_up),
            "corrected": fold(edited - was_up),
            "resumed": "",
        },
        "expected_after_undo": {**_still_up(was_up), "resumed": fold(was_up)},
    }


def _behind(observed: ObservedCluster) -> list[str]:
    """Hosts whose daemons may hold files that are no longer theirs, because they missed the end of a change."""
    missed = set(observed.state.get("behind", ())) | (
        set(observed.cluster.hosts) if observed.was_interrupted else set()
    )
    return sorted(missed.intersection(observed.cluster.hosts).difference(observed.in_play))
