"""Refuses a run that leaves out hosts which its change must reach."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, error
from ....module_utils._slurm.daemons import RequiredAction
from ....module_utils._slurm.hostlist import fold
from .cluster_plan import ClusterPlan


def limit_findings(plan: ClusterPlan) -> Iterator[Finding]:
    observed, cluster = plan.observed, plan.observed.cluster
    place = cluster.inventory.place
    deployed = observed.record.get("machines", cluster.hosts if observed.has_run else ())
    left_out = [host for host in observed.outside_play if host in deployed or host in observed.controllers]
    if cluster.options["slurm_configless"] and plan.action < RequiredAction.RESTART_ALL:
        # The controller hands these their files.
        only_nodes = {*cluster.compute} - {*observed.controllers, *cluster.login, *cluster.databases}
        left_out = [host for host in left_out if host not in only_nodes]
    state_host = observed.state_host
    if left_out and (plan.changes_files or observed.was_interrupted):
        reasons = "; ".join(difference.text for difference in plan.differences[:3])
        fix = "Run without --limit." if observed.play.has_limit else "Run the role on every host of the cluster."
        message = f"This change ({reasons}) must reach {fold(left_out)} too, which is {observed.play.outside}. {fix}"
        yield error("limit-too-narrow", message, place)
    elif state_host not in observed.in_play and (not observed.live or not plan.has_shared_files(state_host)):
        cause = observed.controller["why_not_live"] or "its files were edited"
        yield error("limit-too-narrow", f"Include the controller {state_host} in the run: {cause}.", place)
    proven = observed.proven.nodes if observed.proven else {}
    unknown = (host for host in cluster.compute if host not in plan.model.facts.machines)
    if lost := fold(host for host in unknown if host in proven and host not in plan.model.nodes):
        message = (
            f"{lost} is in the live cluster, but it was not reached and no earlier run has measured its hardware. "
            "Include it in the run, or declare its CPUs and RealMemory."
        )
        yield error("hardware-unknown", message, place)
