"""A plan's id, by which a run applies the plan that was reviewed or nothing. Taking much away needs it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from ....module_utils._findings import Finding, error, warning
from .cluster_plan import ClusterPlan
from .removals import Removal
from .summary import host_lines

_DIGITS = 12


class Consent(NamedTuple):
    """What follows from slurm_plan_id, for all the clusters of a run."""

    findings: Sequence[Finding] = ()
    # Empty where it is not to be shown.
    plan_id: str = ""
    # Each cluster's name with each kind of its removals.
    removals: frozenset[tuple[str, str]] = frozenset()
    # Whether the run goes ahead only once it is given the id.
    is_missing: bool = False


def consent(
    taken: Sequence[tuple[ClusterPlan, list[Removal]]], check_mode: bool, is_sound: bool = True, source: str = ""
) -> Consent:
    """Takes each plan with its removals. A restore says whether its plan is sound enough to show, and its `source`."""
    plans = [plan for plan, __ in taken]
    kinds = frozenset((plan.model.cluster.name, each.kind) for plan, own in taken for each in own)
    is_wanted = kinds or check_mode or any(map(_given, plans))
    current = _plan_id(plans, source) if plans and is_wanted else ""
    findings: list[Finding] = []
    is_missing = False
    for plan, own in taken:
        cluster, play, given = plan.model.cluster, plan.observed.play, _given(plan)
        # The plan that follows the packages is the rest of the same one, as long as it takes nothing more away.
        if given and given != current and not play.has_installed:
            message = (
                f"The plan is no longer {given}: the inventory, the cluster or the play's hosts have changed since. "
                "Run with --check and without slurm_plan_id, and review the new plan."
            )
            findings.append(error("plan-changed", message, cluster.options.place("slurm_plan_id")))
        if given != current and (unasked := [each for each in own if (cluster.name, each.kind) not in play.consented]):
            is_missing = True
            fix = f"add -e slurm_plan_id={current}" if is_sound else "the run needs its id once the errors are fixed"
            message = (
                f"On {plan.observed.name}, this plan {'; '.join(each.text for each in unasked)}. Look for a lost "
                f"file, a misspelt name or the wrong inventory. If all this is meant, {fix}"
            )
            finding = warning if check_mode else error
            findings.append(finding("plan-id-needed", message, cluster.inventory.place))
    is_shown = is_sound and (check_mode or is_missing)
    return Consent(findings, current if is_shown else "", kinds, is_missing and is_sound)


def _given(plan: ClusterPlan) -> str:
    return str(plan.model.cluster.options["slurm_plan_id"]).strip().lower()


def _plan_id(plans: Sequence[ClusterPlan], source: str) -> str:
    """It covers the plans' words, and each file before and after. Jobs come and go, and do not count."""
    return hashlib.sha256((json.dumps(list(map(_essence, plans))) + source).encode()).hexdigest()[:_DIGITS]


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
    notes = observed.controller["account_notes"]
    accounts = [plan.accounts, notes["intent"], notes["leavers"]]
    return [sorted(host_lines(plan)), plan.files, observed.proven_files, paths, accounts, keys]
