"""site.yml: makes the clusters what the inventory says."""

from __future__ import annotations

from .....module_utils._findings import has_errors
from .....module_utils._slurm.hostlist import fold
from .....module_utils._wording import some_lines
from ...._inventory.inventory import Inventory
from ...desired.checks import tolerated_failures
from ...engine.stages import Planned, Procedure, Stage
from ...observed.play import Phase, Play
from ...plan.cluster_plan import ClusterPlan
from ...plan.consent import consent, removals
from ...plan.file_changes import diffs
from ...plan.locks import disturbed_nodes, is_repair
from ...plan.planner import Planner
from ...plan.summary import account_lines, origins, plan_lines, title
from ...stages import survey_requests
from ...stages.accounts import accounts_stages
from ...stages.controller import ControllerStages
from ...stages.packages import install_stages
from .change import change_stages, check_stages

_CHANGES_NAMED = 5


def converge(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play, skips_broken_nodes=True)
    if requests := planner.further_surveys(survey_requests.for_change):
        return Planned(requests)
    plans = planner.plans
    only_nodes = {plan.model.cluster.name: disturbed_nodes(plan) for plan in plans}
    findings = planner.findings(check_mode, only_nodes, [plan.model.cluster.name for plan in plans if is_repair(plan)])
    asked = consent([(plan, removals(plan, plan.observed)) for plan in plans], check_mode)
    findings += asked.findings
    if has_errors(findings):
        shown = [procedure_of(plan, [], check_mode=False) for plan in plans] if asked.is_missing else []
        return Planned(findings=findings, procedures=shown, consent=asked)
    installs = [
        [] if play.phase == Phase.AFTER_PACKAGES else install_stages(plan, ControllerStages.for_site(plan))
        for plan in plans
    ]
    stages = installs if any(installs) and not check_mode else list(map(_stages, plans))
    return Planned(
        findings=findings,
        procedures=[procedure_of(plan, own, check_mode) for plan, own in zip(plans, stages)],
        diffs=[diff for plan in plans if plan.has_work and plan.work for diff in diffs(plan)],
        plans_again=any(installs),
        consent=asked,
    )


def _stages(plan: ClusterPlan) -> list[Stage]:
    if plan.has_work and plan.work:
        return change_stages(plan)
    # Every host of the play has failed while packages were installed, and the run still holds the lock.
    is_locked = plan.observed.play.phase == Phase.AFTER_PACKAGES and not plan.work
    return accounts_stages(plan) or (ControllerStages(plan.observed).unlocking().stages if is_locked else [])


def procedure_of(plan: ClusterPlan, stages: list[Stage], check_mode: bool) -> Procedure:
    cluster = plan.model.cluster
    lines = plan_lines(plan)
    # A node that the cluster already has counts as broken before the run.
    unsurveyed = plan.observed.play.unsurveyed(cluster.hosts)
    verified = [f"the files, keys and daemons on {fold(plan.work)} are as the inventory says"] if plan.work else []
    return Procedure(
        cluster.name,
        title(plan),
        lines,
        stages,
        changes=_changes(plan),
        verified=[] if lines else verified,
        origins=origins(plan) if plan.has_work else [],
        check_stages=check_stages(plan) if check_mode else [],
        servers=cluster.servers,
        allowance=tolerated_failures(cluster) or 0,
        known_broken=plan.known_broken,
        hosts=set(plan.work),
        departing=set(plan.departures),
        unsurveyed=[host for host in unsurveyed if host in cluster.servers or host not in plan.observed.remembered],
    )


def _changes(plan: ClusterPlan) -> list[str]:
    """The plan in a few words."""
    texts = some_lines((difference.text for difference in plan.differences), _CHANGES_NAMED)
    if hosts := fold(host for host, work in plan.work.items() if work or host in plan.munge.work):
        texts.append(f"the planned steps on {hosts}")
    if plan.departures:
        texts.append(f"the retirement of {fold(plan.departures)}")
    if account_lines(plan):
        texts.append("accounts, users or QOS")
    if plan.reservations.has_work:
        texts.append("reservations")
    return ["; ".join(texts) if texts else "only the collection's record on the controller"]
