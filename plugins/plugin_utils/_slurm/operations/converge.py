"""site.yml: what the role's tasks must do to make the clusters what the inventory says."""

from __future__ import annotations

from typing import Any

from ....module_utils._findings import Finding, has_errors
from ..._munge.plan import for_tasks
from ..plan.summary import diffs, summary
from ..run.controller_requests import accounts_orders
from ..run.host_requests import host_orders
from ..run.planner import Planner
from ..run.survey_requests import questions


def converge(planner: Planner, check_mode: bool) -> tuple[list[Finding], dict[str, Any]]:
    """A converged cluster's hosts are not in the result."""
    plans = [plan for plan in planner.plans if plan.has_work and plan.work]
    findings = planner.findings(check_mode)
    if has_errors(findings):
        return findings, {}
    hosts: dict[str, dict[str, Any]] = {}
    key_sources: list[dict[str, Any]] = []
    for plan in plans:
        lacking = sorted({key.name for work in plan.work.values() for key in work.keys})
        hosts.update(host_orders(plan, {name: len(key_sources) + i for i, name in enumerate(lacking)}))
        key_sources += [plan.key_sources[name] for name in lacking]
    installs = any(orders["users"] or orders["packages"] for orders in hosts.values())
    for plan in plans if installs else ():
        # Packages bring their own units, files and version, so their hosts are surveyed again.
        for host, asked in questions(plan, "converge").items():
            hosts.get(host, {})["questions"] = asked
    surveys = {host: plan.observed.surveys[host] for plan in plans for host in plan.observed.in_play}
    return findings, {
        "changed": bool(hosts),
        "diff": [diff for plan in plans for diff in diffs(plan)],
        "summary": "\n".join(line for plan in plans for line in summary(plan)),
        "installs": installs,
        "has_extras": any(orders["new_keys"] or orders["ports"] or orders["database"] for orders in hosts.values()),
        "hosts": hosts,
        "munge": for_tasks([plan.munge for plan in plans], surveys),
        "key_sources": key_sources,
        # A change declares the accounts itself, before slurmctld starts to enforce them.
        "accounts": [
            {"keeper": plan.observed.state_host, "orders": accounts_orders(plan)}
            for plan in planner.plans
            if plan.model.accounts and plan.had_accounting and (check_mode or plan not in plans)
        ],
    }
