"""Builds the requests for the steps that a run takes on a cluster's controller."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ....module_utils._slurm.controller_messages import (
    ChangeRequest,
    ControllerRequest,
    ControllerStep,
    ExpectedNodes,
    NodeContact,
    ProofRequest,
)
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.reasons import missed_a_change
from ....module_utils._slurm.records import PendingChange
from ..._workspace import run_id
from ..desired.checks import proof_job
from ..inventory.hostnames import short_name
from ..observed.cluster import ObservedCluster
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_risks import combined_scope
from ..plan.live_edits import closed_by_hand, nodes_out_of_service, released_nodes
from ..plan.node_health import is_broken
from .lock import this_run
from .stages import NOTHING_CHANGED, RUN_AGAIN, Call, Rollback, Stage

ONLY_INSTALLED = "No file or daemon was changed. New users and packages stay."
_JOB_SCRIPTS = ("Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld", "TaskProlog", "TaskEpilog")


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
        "declared_drained": fold(nodes_out_of_service(observed.proven, ("DRAIN",))),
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
    """A resumed change keeps its id, so that a rollback returns to the last proven files and not to half of them."""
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


def proof_of_change(plan: ClusterPlan) -> ProofRequest:
    """Every node of the play must register, and those that were in service, or are new, must be in service."""
    observed, nodes = plan.observed, plan.model.nodes
    proven = observed.proven.nodes if observed.proven else {}
    expected = set(plan.expected_nodes.values())
    was_up = expected & _up(observed)
    closed = nodes_out_of_service(plan.meaning)
    is_new = expected - proven.keys() - observed.live_nodes.keys()
    edited = {name for name in expected if name in proven and proven[name] != plan.meaning.nodes.get(name)}
    # Until its slurmd is restarted, a node may report its old GRES to the new slurmctld, which then drains it.
    with_new_gres = {
        name for name in edited if proven[name].get("Gres") != plan.meaning.nodes.get(name, {}).get("Gres")
    }
    expectations: ExpectedNodes = {
        "registered": fold(expected),
        "up": fold(name for name in was_up | is_new if not nodes[name].node_type.get("State") and name not in closed),
        "newly_up": fold(expected - was_up),
        "corrected": fold((edited - was_up) | with_new_gres),
        "resumed": fold(plan.model.node_of[host].name for host in plan.catching_up),
        "released": fold(released_nodes(observed, plan.meaning)[0]),
    }
    return {
        **_proof(observed, expectations, _contacts(plan, with_ports=True), plan.known_broken),
        "runs_job": bool(plan.action or plan.munge.work or any(plan.work.values())),
        "scripts": _changed_scripts(plan),
        "accounted_as": plan.model.name.lower() if plan.model.uses_slurmdbd else "",
        "slurm_user": plan.model.slurm_user,
        "log_file": plan.desired[observed.state_host].daemons["slurmctld"].log_file,
    }


def proof_of_rollback(plan: ClusterPlan) -> ProofRequest:
    """The nodes that were working must be back, also where Slurm has drained them for the failed change."""
    observed = plan.observed
    working = {name for host, name in plan.expected_nodes.items() if host not in plan.known_broken} & _up(observed)
    # The old files may name other ports.
    contacts = _contacts(plan, with_ports=not plan.job_risks)
    expected: ExpectedNodes = {"registered": fold(working), "up": fold(working), "resumed": fold(working)}
    expected["released"] = fold(_up(observed).intersection(nodes_out_of_service(plan.meaning)))
    return _proof(observed, expected, contacts, plan.known_broken)


def proof_that_nodes_stay_up(observed: ObservedCluster, plan: ClusterPlan | None = None) -> ProofRequest:
    """For an operation that changes no setting. Without a plan, a node is taken to have its host's short name."""
    hosts = {short_name(host): host for host in observed.cluster.compute}
    contacts: dict[str, NodeContact] = {
        **{name: {"host": hosts.get(name, name), "endpoint": ""} for name in observed.live_nodes},
        **(_contacts(plan, with_ports=True) if plan else {}),
    }
    by_host = {contact["host"]: name for name, contact in contacts.items() if contact["host"] in observed.surveys}
    broken = {host for host, name in by_host.items() if is_broken(observed, host, name)}
    drained = {name for name, node in observed.live_nodes.items() if missed_a_change(node)}
    # A node that was drained for a failed upgrade comes back with the next. Otherwise only site.yml resumes it.
    up_to_date = {host for host, work in plan.work.items() if not work.paths} if plan else set()
    returning = {name for name in drained if contacts[name]["host"] in up_to_date}
    working = _up(observed) - {by_host[host] for host in broken} | returning
    expected: ExpectedNodes = {"registered": fold(working), "up": fold(working), "resumed": fold(returning)}
    return _proof(observed, expected, contacts, broken)


def _proof(
    observed: ObservedCluster, expected: ExpectedNodes, nodes: Mapping[str, NodeContact], known_broken: Collection[str]
) -> ProofRequest:
    return {
        "expected": expected,
        "nodes": dict(nodes),
        "known_broken": sorted(known_broken),
        "runs_job": True,
        "job": proof_job(observed.cluster),
        "scripts": [],
        "accounted_as": "",
        "slurm_user": observed.proven_setting("SlurmUser", "root"),
        "log_file": "",
        "seconds": observed.cluster.options["slurm_proof_timeout"],
        "is_patient": False,
    }


def _changed_scripts(plan: ClusterPlan) -> list[str]:
    old, new = plan.observed.proven.settings if plan.observed.proven else {}, plan.meaning.settings
    files = [name for name in plan.changed_site_files if name in plan.model.site_programs]
    return [*files, *(name for name in _JOB_SCRIPTS if name in new and old.get(name) != new[name])]


def _contacts(plan: ClusterPlan, with_ports: bool) -> dict[str, NodeContact]:
    def endpoint(host: str) -> str:
        is_known = with_ports and host in plan.desired
        return f"{plan.model.node_of[host].address}:{plan.desired[host].daemons['slurmd'].port}" if is_known else ""

    return {node.name: {"host": host, "endpoint": endpoint(host)} for host, node in plan.model.node_of.items()}


def _up(observed: ObservedCluster) -> set[str]:
    return {name for name, node in observed.live_nodes.items() if node["up"]}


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
    if "prove" in steps or "prove_rollback" in steps:
        return f"waiting up to {request['proof']['seconds']} seconds for the nodes to register"
    return ""
