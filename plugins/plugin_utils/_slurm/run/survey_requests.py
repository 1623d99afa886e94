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
    observed = plan.observed
    names = names_to_resolve(plan.model, observed)
    only_nodes = set(observed.cluster.compute) - {*observed.cluster.login}
    paths: dict[Hashable, str] = {}
    asked = {}
    for host, survey in observed.surveys.items():
        desired = plan.desired[host]
        role = "controller" if host in observed.controllers else "node" if host in only_nodes else "other"
        key = (id(desired), role, looks_foreign(plan.model, observed, survey))
        if key not in paths:
            subjects: dict[str, Any] = {
                "names": list(dict.fromkeys(names[role])),
                "packages": desired.packages,
                "users": desired.users,
                "paths": [entry.path for entry in desired.paths],
                "keys": [each.path for each in desired.keys],
                "jobs": bool(plan.job_risks) or plan.starts_enforcing,
                "associations": plan.starts_enforcing,
                "controller_answers": key[2],
                "endpoints": list(endpoints(plan, role == "controller")) if purpose == "doctor" else [],
                "pam": "pam" in desired.package_roles,
                "state_directory": plan.state_directory,
                "candidates": purpose == "upgrade",
            }
            paths[key] = hand_over(subjects)
        asked[host] = paths[key]
    return asked


def endpoints(plan: ClusterPlan, from_controller: bool) -> dict[str, tuple[str, str]]:
    """The cluster's own ports that a host must reach, as `address:port`, each with its host and daemon."""
    model, observed = plan.model, plan.observed
    targets = [(observed.state_host, "slurmctld", next(iter(model.controller_addresses().values())))]
    targets += [(host, "slurmdbd", model.setting("AccountingStorageHost")) for host in observed.cluster.databases[:1]]
    targets += [(host, "slurmd", node.address) for host, node in model.node_of.items() if from_controller]
    return {
        f"{address}:{plan.desired[host].daemons[daemon].port}": (host, daemon)
        for host, daemon, address in targets
        if host in observed.surveys
    }
