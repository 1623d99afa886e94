"""upgrade: moves a cluster to the Slurm that its hosts' package sources now offer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....module_utils._findings import ERROR, Finding, error
from ....module_utils._slurm.hostlist import fold, natural_key
from ....module_utils._slurm.versions import RELEASES, Version, parse_version, version_text
from ..._workspace import hand_over
from ..model.model import build_model
from ..plan.cluster_plan import ClusterPlan
from ..plan.preflight import is_compatible
from ..run.controller_requests import basic_orders
from ..run.planner import Planner


def upgrade(planner: Planner, check_mode: bool) -> tuple[list[Finding], dict[str, Any]]:
    hosts: dict[str, dict[str, Any]] = {}
    lines = []
    for plan in planner.plans:
        planner.inventory.findings.extend(list(_obstacles(plan)))
        behind = [host for host in plan.work if _is_behind(plan, host)]
        offered = ", ".join(sorted({v for host in behind for v in plan.observed.surveys[host]["candidates"].values()}))
        news = (
            f"upgrade {fold(behind)} to {offered or 'the installed packages'}"
            if behind
            else "no newer Slurm is on offer"
        )
        lines.append(f"{plan.model.setting('ClusterName')}: {news}")
        hosts.update(_host_orders(plan, behind) if behind else {})
    batches = max((orders["batch"] + 1 for orders in hosts.values()), default=0)
    result = {"changed": bool(hosts), "summary": "\n".join(lines), "hosts": hosts, "batches": list(range(batches))}
    return planner.findings(check_mode), result


def _is_behind(plan: ClusterPlan, host: str) -> bool:
    """Daemons that a killed upgrade left stopped, or on the old program, count too."""
    return bool(plan.observed.surveys[host]["candidates"] or plan.work[host].restart)


def _offered_release(survey: dict[str, Any]) -> Version | None:
    found = (re.search(r"\d\d\.\d\d", version) for version in survey["candidates"].values())
    text = next((match[0] for match in found if match), survey["slurm"]["version"])
    return parse_version(text) if text else None


def _obstacles(plan: ClusterPlan) -> Iterator[Finding]:
    observed, cluster = plan.observed, plan.model.cluster
    place = cluster.inventory.place
    if not cluster.options["slurm_install_packages"]:
        message = "slurm_install_packages is false, so the site's own build is not ours to upgrade."
        yield error("upgrade-unavailable", message, cluster.options.place("slurm_install_packages"))
    if plan.differences or observed.state_host not in plan.work or any(work.packages for work in plan.work.values()):
        message = "Upgrade a cluster that is as its inventory says, with its controller in the run. Run site.yml first."
        yield error("cluster-unconverged", message, place)
    target = _offered_release(observed.surveys[observed.state_host]) or plan.model.facts.version
    faults = defaultdict(list)
    for host, survey in observed.surveys.items():
        installed = parse_version(survey["slurm"]["version"]) if survey["slurm"]["version"] else target
        faults[_fault(installed, _offered_release(survey) or target, target)].append(host)
    yield from (error("upgrade-refused", f"{fold(hosts)}: {fault}", place) for fault, hosts in faults.items() if fault)
    if target != plan.model.facts.version:
        if unseen := fold(host for host in cluster.hosts if host not in observed.surveys):
            yield error("upgrade-refused", f"A new release must be checked against {unseen} too. Include them.", place)
        known = set(cluster.findings)
        build_model(cluster, replace(plan.model.facts, version=target))
        refusals = [finding for finding in cluster.findings if finding not in known and finding.severity == ERROR]
        if refusals:
            message = (
                f"Slurm {version_text(target)} would refuse this configuration. Correct it and run site.yml first."
            )
            yield error("upgrade-refused", message, place)


def _fault(installed: Version, offered: Version, target: Version) -> str:
    if not is_compatible(target, installed):
        steps = [release for release in RELEASES if installed < release < target and is_compatible(release, installed)]
        way = f" Go through {version_text(steps[-1])} first." if steps else ""
        return f"Slurm {version_text(installed)} to {version_text(target)} is outside Slurm's upgrade window.{way}"
    if offered != target:
        return f"is offered {version_text(offered)}, but the controller {version_text(target)}. Give both one source."
    return ""


def _host_orders(plan: ClusterPlan, behind: list[str]) -> dict[str, dict[str, Any]]:
    observed, model = plan.observed, plan.model
    servers = {*observed.cluster.databases, *observed.controllers}
    size = max(1, model.cluster.options["slurm_upgrade_batch"])
    others = sorted((host for host in behind if host not in servers), key=natural_key)
    batch_of = {host: position // size for position, host in enumerate(others)}
    nodes_by_batch: list[list[str]] = [[] for _ in range(0, len(others), size)]
    for host in others:
        if host in model.node_of:
            nodes_by_batch[batch_of[host]].append(model.node_of[host].name)
    orders = hand_over({**basic_orders(observed, plan.user), "batches": list(map(fold, nodes_by_batch))})
    moves_servers = not servers.isdisjoint(behind)
    hosts = {}
    for host in plan.work:
        survey, daemons = observed.surveys[host], plan.desired[host].daemons
        is_moved = moves_servers and host in servers
        dumps_database = is_moved and host in observed.cluster.databases[:1]
        restarts = [daemon._asdict() for name, daemon in daemons.items() if name != "mariadb"]
        hosts[host] = {
            "keeper": observed.state_host,
            "lead": observed.lead,
            "leads": host == observed.lead,
            "orders": orders,
            "family": survey["os"]["family"],
            "node": model.node_of[host].name if host in model.node_of else "",
            "packages": list(survey["candidates"]),
            "stop": [name for name in ("slurmctld", "slurmdbd") if is_moved and name in daemons],
            "backup": {
                "state": plan.state_directory if is_moved and host == observed.state_host else "",
                "database": f"{survey['config_dir']}/slurmdbd.conf" if dumps_database else "",
            },
            "stage": "" if not is_moved else "database" if host in observed.cluster.databases else "controller",
            "batch": batch_of.get(host, -1),
            "database_daemons": [daemon for daemon in restarts if is_moved and daemon["name"] == "slurmdbd"],
            "other_daemons": [daemon for daemon in restarts if daemon["name"] != "slurmdbd"],
            "is_server": is_moved,
        }
    return hosts
