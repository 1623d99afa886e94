"""What the controller must find to be true after a change, a rollback, or an operation that changes no setting."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.reasons import is_down_for_silence, missed_a_change
from ....module_utils._slurm.protocol.changes import ExpectedNodes, NodeContact, TestJobs, VerificationRequest
from ....module_utils._slurm.protocol.surveys import Accounts
from ..desired.checks import declared_test_job
from ..desired.host import slurmd_port
from ..inventory.groups import short_name
from ..observed.cluster import ObservedCluster
from ..plan.by_hand import nodes_out_of_service, released_nodes
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_tests import (
    Reach,
    health_check,
    kinds_of,
    nodes_through_slurm,
    nodes_to_revive,
    partitions_for,
    reach_of_job_changes,
    runs_job,
)
from ..plan.node_health import is_broken

# For a change that only a job can test. One job over two nodes does for any other.
_NODES_PER_KIND = 16


def verification_of_change(plan: ClusterPlan, is_restore: bool = False) -> VerificationRequest:
    """Every node of the play must register, and those that were in service, or are new, must be in service."""
    observed, nodes = plan.observed, plan.model.nodes
    verified = observed.verified.nodes if observed.verified else {}
    expected = set(plan.expected_nodes.values())
    through_slurm = nodes_through_slurm(plan)
    was_up = expected & observed.up_nodes | through_slurm
    closed = nodes_out_of_service(plan.meaning)
    is_new = expected - verified.keys() - observed.live_nodes.keys()
    edited = {name for name in expected if name in verified and verified[name] != plan.meaning.nodes.get(name)}
    # Until its slurmd is restarted, a node may report its old GRES to the new slurmctld, which then drains it.
    with_new_gres = {
        name for name in edited if verified[name].get("Gres") != plan.meaning.nodes.get(name, {}).get("Gres")
    }
    # A restore brings back what the cluster had, and has nothing to go back to.
    reach = Reach("", set()) if is_restore else reach_of_job_changes(plan)
    catching_up = (plan.model.node_of[host].name for host in plan.catching_up)
    expectations: ExpectedNodes = {
        "registered": fold(expected),
        "up": fold(name for name in was_up | is_new if not nodes[name].node_type.get("State") and name not in closed),
        "newly_up": fold(expected - was_up),
        "corrected": fold((edited - was_up) | with_new_gres),
        "resumed": fold([*catching_up, *nodes_to_revive(plan, reach)]),
        "released": fold(released_nodes(observed, plan.meaning)[0]),
    }
    if through_slurm:
        expectations["through_slurm"] = fold(through_slurm)
    in_play = (node.name for host, node in plan.model.node_of.items() if host in plan.work and not node.is_expected)
    if awake := observed.up_nodes.intersection(in_play):
        expectations["awake"] = fold(awake)
    tests = _test_jobs(observed, plan, expected | through_slurm | awake if runs_job(plan) else ())
    touched = {
        plan.model.node_of[h].name for own in plan.changed_paths.values() for h in own if h in plan.model.node_of
    }
    tests["preferred"] = fold(touched | (expected - was_up))
    if reach.subject:
        tests["kinds"] = list(map(fold, kinds_of(plan, reach.nodes)))
        tests.update({"subject": reach.subject, "is_strict": True, "nodes_per_kind": _NODES_PER_KIND})
    elif not observed.has_files_to_go_back_to:
        tests["kinds"] = list(map(fold, kinds_of(plan, expected)))
    return {
        **_verification(observed, expectations, _contacts(plan, with_ports=True), plan.known_broken, tests),
        "suspects_health_check": not is_restore and bool(health_check(plan)),
        "accounted_as": plan.model.name.lower() if plan.model.uses_slurmdbd else "",
        "slurm_user": plan.model.slurm_user,
        "log_file": plan.desired[observed.state_host].daemons["slurmctld"].log_file,
    }


def verification_of_rollback(plan: ClusterPlan) -> VerificationRequest:
    """The nodes that were working must be back, also where Slurm has drained them for the failed change."""
    observed = plan.observed
    working = {name for host, name in plan.expected_nodes.items() if host not in plan.known_broken} & observed.up_nodes
    # The old files may name other ports.
    contacts = _contacts(plan, with_ports=not plan.job_risks)
    expected: ExpectedNodes = {"registered": fold(working), "up": fold(working), "resumed": fold(working)}
    expected["released"] = fold(observed.up_nodes.intersection(nodes_out_of_service(plan.meaning)))
    if through_slurm := nodes_through_slurm(plan):
        returning = fold(working | through_slurm)
        expected.update({"through_slurm": fold(through_slurm), "up": returning, "resumed": returning})
    if repaired := _repaired_and_tested(plan):
        expected["resumed"] = fold(working | through_slurm | repaired)
    request = _verification(observed, expected, contacts, plan.known_broken, _test_jobs(observed, plan, ()))
    return {**request, "suspects_health_check": bool(health_check(plan))}


def _repaired_and_tested(plan: ClusterPlan) -> set[str]:
    """The nodes that only lacked their slurmd. The run has started it, so its test job may have drained them too."""
    live, tested = plan.observed.live_nodes, reach_of_job_changes(plan).nodes
    broken = (name for host, name in plan.expected_nodes.items() if host in plan.known_broken and name in tested)
    return {n for n in broken if n in live and (not live[n]["closed"] or is_down_for_silence(live[n]))}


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
    working = observed.up_nodes - {by_host[host] for host in broken} | returning
    expected: ExpectedNodes = {"registered": fold(working), "up": fold(working), "resumed": fold(returning)}
    return _verification(
        observed, expected, contacts, broken, _test_jobs(observed, plan, observed.live_nodes or contacts)
    )


def _verification(
    observed: ObservedCluster,
    expected: ExpectedNodes,
    nodes: Mapping[str, NodeContact],
    known_broken: Collection[str],
    tests: TestJobs,
) -> VerificationRequest:
    return {
        "expected": expected,
        "nodes": dict(nodes),
        "known_broken": sorted(known_broken),
        "test_jobs": tests,
        "suspects_health_check": False,
        "accounted_as": "",
        "slurm_user": observed.verified_setting("SlurmUser", "root"),
        "log_file": "",
        "seconds": observed.cluster.options["slurm_proof_timeout"],
        "is_patient": False,
    }


def _test_jobs(observed: ObservedCluster, plan: ClusterPlan | None, nodes: Collection[str]) -> TestJobs:
    """One job, on any two of the nodes."""
    job, options = declared_test_job(observed.cluster), observed.cluster.options
    files, rows = observed.verified, Accounts()
    if plan and nodes:
        files, rows = plan.meaning, plan.access.rows.after if plan.access else plan.model.accounts
    return {
        "job": job,
        "kinds": [fold(nodes)] if nodes else [],
        "nodes_per_kind": 2,
        "preferred": "",
        "partitions": partitions_for(job, files, observed.facts.version, rows) if files and nodes else {},
        "subject": "",
        "is_strict": False,
        "allows_untested": options["slurm_allow_untested"],
        "seconds": max(options["slurm_proof_timeout"], options["slurm_drain_timeout"]),
    }


def _contacts(plan: ClusterPlan, with_ports: bool) -> dict[str, NodeContact]:
    through_slurm = nodes_through_slurm(plan)

    def endpoint(host: str) -> str:
        node = plan.model.node_of[host]
        is_known = with_ports and (host in plan.desired or node.name in through_slurm)
        return f"{node.address}:{slurmd_port(plan.model, node)}" if is_known else ""

    return {node.name: {"host": host, "endpoint": endpoint(host)} for host, node in plan.model.node_of.items()}
