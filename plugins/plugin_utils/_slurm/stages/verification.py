"""What the controller must find to be true after a change, a rollback, or an operation that changes no setting."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.reasons import missed_a_change
from ....module_utils._slurm.protocol.changes import ExpectedNodes, NodeContact, VerificationRequest
from ..desired.checks import declared_test_job
from ..inventory.groups import short_name
from ..observed.cluster import ObservedCluster
from ..plan.by_hand import nodes_out_of_service, released_nodes
from ..plan.cluster_plan import ClusterPlan
from ..plan.node_health import is_broken

_JOB_SCRIPTS = ("Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld", "TaskProlog", "TaskEpilog")


def verification_of_change(plan: ClusterPlan) -> VerificationRequest:
    """Every node of the play must register, and those that were in service, or are new, must be in service."""
    observed, nodes = plan.observed, plan.model.nodes
    verified = observed.verified.nodes if observed.verified else {}
    expected = set(plan.expected_nodes.values())
    was_up = expected & _up(observed)
    closed = nodes_out_of_service(plan.meaning)
    is_new = expected - verified.keys() - observed.live_nodes.keys()
    edited = {name for name in expected if name in verified and verified[name] != plan.meaning.nodes.get(name)}
    # Until its slurmd is restarted, a node may report its old GRES to the new slurmctld, which then drains it.
    with_new_gres = {
        name for name in edited if verified[name].get("Gres") != plan.meaning.nodes.get(name, {}).get("Gres")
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
        **_verification(observed, expectations, _contacts(plan, with_ports=True), plan.known_broken),
        "runs_job": bool(plan.action or plan.munge.work or any(plan.work.values())),
        "scripts": _changed_scripts(plan),
        "accounted_as": plan.model.name.lower() if plan.model.uses_slurmdbd else "",
        "slurm_user": plan.model.slurm_user,
        "log_file": plan.desired[observed.state_host].daemons["slurmctld"].log_file,
    }


def verification_of_rollback(plan: ClusterPlan) -> VerificationRequest:
    """The nodes that were working must be back, also where Slurm has drained them for the failed change."""
    observed = plan.observed
    working = {name for host, name in plan.expected_nodes.items() if host not in plan.known_broken} & _up(observed)
    # The old files may name other ports.
    contacts = _contacts(plan, with_ports=not plan.job_risks)
    expected: ExpectedNodes = {"registered": fold(working), "up": fold(working), "resumed": fold(working)}
    expected["released"] = fold(_up(observed).intersection(nodes_out_of_service(plan.meaning)))
    return _verification(observed, expected, contacts, plan.known_broken)


def verification_of_nodes(observed: ObservedCluster, plan: ClusterPlan | None = None) -> VerificationRequest:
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
    return _verification(observed, expected, contacts, broken)


def _verification(
    observed: ObservedCluster, expected: ExpectedNodes, nodes: Mapping[str, NodeContact], known_broken: Collection[str]
) -> VerificationRequest:
    return {
        "expected": expected,
        "nodes": dict(nodes),
        "known_broken": sorted(known_broken),
        "runs_job": True,
        "job": declared_test_job(observed.cluster),
        "scripts": [],
        "accounted_as": "",
        "slurm_user": observed.verified_setting("SlurmUser", "root"),
        "log_file": "",
        "seconds": observed.cluster.options["slurm_proof_timeout"],
        "is_patient": False,
    }


def _changed_scripts(plan: ClusterPlan) -> list[str]:
    old, new = plan.observed.verified.settings if plan.observed.verified else {}, plan.meaning.settings
    files = [name for name in plan.changed_site_files if name in plan.model.site_programs]
    return [*files, *(name for name in _JOB_SCRIPTS if name in new and old.get(name) != new[name])]


def _contacts(plan: ClusterPlan, with_ports: bool) -> dict[str, NodeContact]:
    def endpoint(host: str) -> str:
        is_known = with_ports and host in plan.desired
        return f"{plan.model.node_of[host].address}:{plan.desired[host].daemons['slurmd'].port}" if is_known else ""

    return {node.name: {"host": host, "endpoint": endpoint(host)} for host, node in plan.model.node_of.items()}


def _up(observed: ObservedCluster) -> set[str]:
    return {name for name, node in observed.live_nodes.items() if node["up"]}
