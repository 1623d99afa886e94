"""What a second survey must find out before a plan can be trusted. A converged cluster is never asked."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ..._workspace import hand_over
from ..plan.cluster_plan import ClusterPlan
from ..plan.names import names_to_resolve
from ..plan.preflight import looks_foreign


def questions(plan: ClusterPlan, purpose: str) -> dict[str, str]:
    """For each host, the path of its questions."""
    seen = plan.seen
    names = names_to_resolve(plan.model, seen)
    only_nodes = set(seen.cluster.compute) - {*seen.cluster.login}
    paths: dict[Hashable, str] = {}
    asked = {}
    for host, survey in seen.surveys.items():
        wanted = plan.wanted[host]
        role = "controller" if host in seen.controllers else "node" if host in only_nodes else "other"
        key = (id(wanted), role, looks_foreign(plan.model, seen, survey))
        if key not in paths:
            subjects: dict[str, Any] = {
                "names": list(dict.fromkeys(names[role])),
                "packages": wanted.packages,
                "users": wanted.users,
                "paths": [entry.path for entry in wanted.entries],
                "keys": [each.path for each in wanted.keys],
                "jobs": bool(plan.hazards) or plan.starts_enforcing,
                "associations": plan.starts_enforcing,
                "controller_answers": key[2],
                "endpoints": list(endpoints(plan, role == "controller")) if purpose == "doctor" else [],
                "pam": "pam" in wanted.package_roles,
                "state_directory": plan.state_directory,
                "candidates": purpose == "upgrade",
            }
            paths[key] = hand_over(subjects)
        asked[host] = paths[key]
    return asked


def endpoints(plan: ClusterPlan, from_controller: bool) -> dict[str, tuple[str, str]]:
    """The cluster's own ports that a host must reach, as `address:port`, each with its host and daemon."""
    model, seen = plan.model, plan.seen
    targets = [(seen.keeper, "slurmctld", next(iter(model.controller_addresses().values())))]
    targets += [(host, "slurmdbd", model.setting("AccountingStorageHost")) for host in seen.cluster.databases[:1]]
    targets += [(host, "slurmd", node.address) for host, node in model.node_of.items() if from_controller]
    return {
        f"{address}:{plan.wanted[host].daemons[daemon].port}": (host, daemon)
        for host, daemon, address in targets
        if host in seen.surveys
    }
