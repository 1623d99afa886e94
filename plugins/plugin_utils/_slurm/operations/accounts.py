"""accounts: applies the accounts, users, QOS and reservations to a running cluster, through its controller alone."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._findings import ERROR, Finding, error, has_errors
from ....module_utils._host.storage import digest
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ....module_utils._wording import some
from ..._inventory.inventory import Inventory
from ..desired.cluster import build_cluster
from ..engine.stages import Planned, Procedure
from ..observed.cluster import ObservedCluster
from ..observed.play import Play
from ..plan.accounts_plan import AccountsPlan
from ..plan.consent import account_removals, consent
from ..plan.findings import account_change_findings, missing_uid_findings, silence_findings
from ..plan.job_risks import job_loss_findings
from ..plan.locks import NO_NODES
from ..plan.planner import Planner
from ..plan.summary import account_lines, plan_lines
from ..stages.accounts import accounts_stages
from ..stages.survey_requests import for_accounts


def accounts(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    if unread := planner.unread_controllers():
        return Planned(unread)
    findings = [found for observed in planner.observed for found in _obstacles(observed)]
    plans = [] if findings else [AccountsPlan(observed, observed.facts) for observed in planner.observed]
    findings += planner.findings(check_mode, {cluster.name: NO_NODES for cluster in planner.clusters})
    findings += [found for plan in plans for found in _inventory_findings(plan)]
    if has_errors(findings):
        return Planned(findings=findings)
    if requests := {plan.observed.state_host: request for plan in plans if (request := _question(plan, check_mode))}:
        return Planned(requests)
    findings += [found for plan in plans for found in _plan_findings(plan)]
    if has_errors(findings):
        return Planned(findings=findings)
    asked = consent([(plan, account_removals(plan)) for plan in plans], check_mode)
    findings += asked.findings
    procedures = list(map(_procedure, plans))
    if has_errors(findings):
        procedures = [replace(each, stages=[]) for each in procedures if asked.is_missing]
    return Planned(findings=findings, procedures=procedures, consent=asked)


def _obstacles(observed: ObservedCluster) -> Iterator[Finding]:
    host, name = observed.state_host, observed.cluster.name
    recorded = observed.surveys[host]["record"].get("cluster", name)
    if silence := list(silence_findings(observed)):
        yield from silence
    elif not observed.live or not observed.verified:
        cause = observed.controller["why_not_live"] or "its slurm.conf cannot be read"
        yield _site_first(f"The accounts need a running cluster, and on {host} {cause}.", observed)
    elif observed.was_interrupted:
        yield _site_first(f"A change of {observed.name} is under way, or was interrupted.", observed)
    elif name.lower() not in (recorded.lower(), observed.name.lower()):
        yield _site_first(f"{host} serves the cluster {recorded}, and the inventory calls it {name}.", observed)


def _inventory_findings(plan: AccountsPlan) -> Iterator[Finding]:
    """An error that site.yml would not report lies in what the cluster has yet to get."""
    observed = plan.observed
    whole = build_cluster(observed.cluster, observed.facts).findings if has_errors(plan.findings) else []
    places = {(found.code, found.file, found.line) for found in whole}
    for found in plan.findings:
        if found.severity == ERROR and (found.code, found.file, found.line) not in places:
            cause = "This depends on a change that the cluster has yet to get, so run site.yml first. Until then:"
            yield found._replace(code="site-first", message=f"{cause} {found.message}")
        else:
            yield found


def _question(plan: AccountsPlan, check_mode: bool) -> SurveyRequest:
    """The first survey has reviewed what the controller was last asked. That settles a run with nothing to do."""
    observed = plan.observed
    if observed.surveys[observed.state_host]["was_asked"]:
        return {}
    # The Unix groups that it has resolved may no longer be the declared ones.
    asking = AccountsPlan(observed, replace(observed.facts, unix_groups=None)) if observed.facts.unix_groups else plan
    is_answered = observed.controller["recalled_accounts"] == (
        digest(json.dumps(asking.accounts).encode()) if asking.accounts else ""
    )
    if is_answered and not plan.accounts_to_declare and not plan.reservations.has_work:
        return {}
    return {**for_accounts(asking), "remembers_accounts": not check_mode and not is_answered}


def _plan_findings(plan: AccountsPlan) -> Iterator[Finding]:
    observed = plan.observed
    if plan.accounts and observed.controller["account_commands"] is None:
        yield _site_first("The accounts cannot be read, because slurmdbd is not running.", observed)
    for name, nodes in plan.reservations.absent_nodes().items():
        yield _site_first(f"The reservation {name} takes {nodes}, which slurmctld does not have yet.", observed)
    yield from job_loss_findings(plan.job_risks, observed)
    yield from account_change_findings(plan)
    yield from missing_uid_findings(observed)


def _site_first(cause: str, observed: ObservedCluster) -> Finding:
    return error("site-first", f"{cause} Run site.yml first.", observed.cluster.inventory.place)


def _procedure(plan: AccountsPlan) -> Procedure:
    observed, stages = plan.observed, accounts_stages(plan)
    changed = {"accounts, users or QOS": bool(account_lines(plan)), "reservations": plan.reservations.has_work}
    verified = "the accounts, users, QOS and reservations are as the inventory says"
    if kept := observed.controller["kept_accounts"]:
        verified += f", except that the cluster keeps {some(kept, 3, '; ')}"
    return Procedure(
        observed.cluster.name,
        observed.title,
        # What stays for its jobs' sake is no news for a timer.
        plan_lines(plan) if stages else [],
        stages,
        changes=["; ".join(text for text, has_changed in changed.items() if has_changed)],
        verified=[] if stages else [verified],
        servers=observed.cluster.servers,
        playbook="accounts",
    )
