"""A plan's id, by which a run applies the plan that was reviewed or nothing."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence

from ....module_utils._findings import Finding, error
from .cluster_plan import ClusterPlan
from .summary import plan_lines

_DIGITS = 12


def plan_id(plans: Sequence[ClusterPlan]) -> str:
    """It covers the plans' words, and each file before and after. Jobs come and go, and do not count."""
    return hashlib.sha256(json.dumps(list(map(_essence, plans))).encode()).hexdigest()[:_DIGITS]


def plan_id_findings(plans: Sequence[ClusterPlan]) -> Iterator[Finding]:
    for options in (plan.model.cluster.options for plan in plans):
        if (given := options["slurm_plan_id"].strip().lower()) and given != plan_id(plans):
            message = (
                f"The plan is no longer {given}: the inventory, the cluster or the play's hosts have changed since. "
                "Run with --check and without slurm_plan_id, and review the new plan."
            )
            yield error("plan-changed", message, options.place("slurm_plan_id"))


def _essence(plan: ClusterPlan) -> object:
    observed = plan.observed
    paths = {
        host: [
            (path.path, path.digest, path.owner, path.mode, (state := found.get(path.path)) and state["digest"])
            for path in work.paths
        ]
        for host, work in sorted(plan.work.items())
        if (found := observed.surveys[host]["paths"]) is not None
    }
    # The keys also keep anybody from testing guesses at a password against the id.
    keys = [plan.munge.choice.fingerprint, *(key.fingerprint for key in plan.keys.values())]
    return [sorted(plan_lines(plan)), plan.files, observed.proven_files, paths, plan.accounts, keys]
