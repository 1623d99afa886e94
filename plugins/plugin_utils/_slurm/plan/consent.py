"""A plan's id, and the plans that need it because they take much away, as a lost file or a typo would."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.accounts.former_accounts import BARRED, users_of
from ....module_utils._slurm.conf.meaning import Meaning, enforced
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.surveys import Accounts
from ....module_utils._wording import some
from ..._reports import plan_changed, plan_id
from ..inventory.defaults import DEFAULT_PARTITION
from ..inventory.groups import short_name
from ..inventory.variables import DEFAULT_ENTRY
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from ..observed.play import Phase, Play
from .cluster_plan import ClusterPlan
from .job_risks import confinements
from .preflight import looks_foreign
from .summary import host_lines

# So many nodes or users may always go, and so may a tenth of them.
_FEW = 5
_NAMED = 10
# Without any of these, a user can escape a limit.
_LIMITING = {"associations", "limits", "qos"}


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
        if given and given != current and play.phase == Phase.FIRST_PLAN:
            findings.append(plan_changed("slurm_plan_id", given, cluster.options.place("slurm_plan_id")))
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
    return plan_id(json.dumps(list(map(_essence, plans))) + source)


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
    # The times that scontrol is given may depend on the moment.
    reserved = [plan.reservations.declared, [(each.action, each.name, each.keys) for each in plan.reservations.changes]]
    return [sorted(host_lines(plan)), plan.files, observed.verified_files, paths, accounts, reserved, keys]


class Removal(NamedTuple):
    # The same in both plans of a run that installs packages.
    kind: str
    # The rest of a sentence that starts with "This plan".
    text: str


def removals(plan: ClusterPlan, before: ObservedCluster) -> list[Removal]:
    """`before` is the plan's own view of the cluster, except in a restore. Stopped daemons make no difference."""
    texts = {"hosts": _hosts_taken(plan.model, before), **dict(account_removals(plan))}
    # A first install that has failed leaves nothing to lose.
    if before.has_run and (before.has_files_to_go_back_to or "pending" not in before.record):
        texts["name"] = _rename(plan.model, before)
        if before.verified:
            texts["accounting"] = _accounting(before.verified, plan.meaning)
            unenforced = _enforced(before.verified) - _enforced(plan.meaning)
            texts["enforcement"] = _turned_off("enforcing", unenforced & _LIMITING)
        if before.verified and (before.verified.nodes or before.live_nodes):
            texts["confinement"] = _turned_off("confining jobs with", _unconfined(before.verified, plan.meaning))
        texts["partitions"] = _partitions(plan, before)
        texts["nodes"] = _nodes(plan.model, before)
    return [Removal(kind, text) for kind, text in texts.items() if text]


def account_removals(plan: ClusterPlan) -> list[Removal]:
    """Those of a plan that changes no file."""
    texts = {
        "users": _many("users", plan.leavers, plan.user_count),
        "reservations": _many("reservations", plan.reservations.removed, plan.reservations.count),
    }
    return [Removal(kind, text) for kind, text in texts.items() if text]


def removals_of_restore(plan: ClusterPlan, play: Play, saved: Accounts | None = None) -> list[Removal]:
    """The backup, with its `saved` accounts, stands for a lost controller. Any other knows what has gone since."""
    present, model = ObservedCluster(plan.observed.cluster, play), plan.model
    if present.has_files_to_go_back_to:
        return removals(plan, present)
    found = removals(plan, plan.observed)
    if saved and model.uses_slurmdbd and model.cluster.options["slurm_prune_accounts"]:
        users = users_of(saved.get("association", {}).keys() - saved.get(BARRED, {}))
        if text := _many("users", users - users_of(model.accounts.get("association", {})), len(users)):
            found.append(Removal("users", text))
    return found


def _rename(model: Model, before: ObservedCluster) -> str:
    was = before.verified_setting("ClusterName") or before.controller["saved_name"]
    if was and was.lower() != model.name.lower():
        return f"renames the cluster from {was} to {model.name}"
    # Two inventories may share the file that sets ClusterName.
    name = model.cluster.name
    recorded = before.surveys[before.state_host]["record"].get("cluster", name)
    if name.lower() not in (recorded.lower(), was.lower()):
        return f"renames the cluster from {recorded} to {name} in slurm_cluster"
    return ""


def _hosts_taken(model: Model, before: ObservedCluster) -> str:
    """Each host's record names its cluster, also where it has no slurm.conf or its controller is stopped."""
    by_cluster = defaultdict(list)
    former = before.surveys[before.state_host]["record"].get("cluster")
    for host in before.in_play:
        survey = before.surveys[host]
        name = survey["record"].get("cluster", model.cluster.name)
        is_in_use = survey["slurm"]["configured"] or survey["units"]["slurmd"]["running"]
        # A host of this cluster has its earlier name until a run reaches it.
        is_ours = name == former or (host in before.remembered and not looks_foreign(model, before, survey))
        if name != model.cluster.name and is_in_use and not is_ours:
            by_cluster[name].append(host)
    taken = [f"{fold(hosts)} from the cluster {name}" for name, hosts in by_cluster.items()]
    return f"takes {' and '.join(taken)}" if taken else ""


def _accounting(old: Meaning, new: Meaning) -> str:
    def records_jobs(meant: Meaning) -> bool:
        return _has_accounting(meant) and "nojobs" not in _enforced(meant)

    if _has_accounting(old) and not _has_accounting(new):
        return "turns off accounting"
    return "turns off the accounting of jobs" if records_jobs(old) and not records_jobs(new) else ""


def _has_accounting(meant: Meaning) -> bool:
    return "slurmdbd" in meant.in_lower_case("AccountingStorageType")


def _enforced(meant: Meaning) -> set[str]:
    return enforced(meant.settings.get("AccountingStorageEnforce"))


def _unconfined(old: Meaning, new: Meaning) -> set[str]:
    kept = set(confinements(new))
    # The kernel's limit does the same work.
    replaced = {"OverMemoryKill"} if "ConstrainRAMSpace" in kept else set()
    return set(confinements(old)) - kept - replaced


def _turned_off(doing: str, lost: Collection[str]) -> str:
    return f"stops {doing} {', '.join(sorted(lost))}" if lost else ""


def _partitions(plan: ClusterPlan, before: ObservedCluster) -> str:
    """The default partition does not stand in for a declared one of the same name."""
    declared = _formerly_declared(plan.model, before)
    if declared <= plan.meaning.partitions.keys():
        return ""
    if declared.isdisjoint(plan.declared_partitions):
        return f"removes every declared partition ({some(sorted(declared), _NAMED)})"
    return ""


def _formerly_declared(model: Model, before: ObservedCluster) -> set[str]:
    if "partitions" in before.record:
        return set(before.record["partitions"])
    if not before.verified:
        return set(before.live["partitions"]) if before.live else set()
    # Earlier releases did not record them. The default partition stands alone, with only what DEFAULT gives it.
    partitions = before.verified.partitions
    if partitions.keys() != {DEFAULT_PARTITION}:
        return set(partitions)
    has_template = any(name.upper() == DEFAULT_ENTRY for name in model.merged["slurm_partitions"].entries())
    nodes, settings = partitions[DEFAULT_PARTITION]
    is_plain = settings.keys() <= {"Default", "DefMemPerCPU"} and before.verified.nodes.keys() == set(nodes)
    return set() if is_plain or has_template else set(partitions)


def _nodes(model: Model, before: ObservedCluster) -> str:
    nodes = {*(before.verified.nodes if before.verified else ()), *before.live_nodes}
    staying = set(model.nodes)
    for host in model.cluster.retired:
        staying.update((host, short_name(host)))
    if model.setting("MaxNodeCount"):
        # A node that has announced itself needs no line in slurm.conf.
        staying.update(name for name, node in before.live_nodes.items() if node["dynamic"])
    going = nodes - staying
    return f"removes {len(going)} of {len(nodes)} nodes ({fold(going)})" if _is_much(going, len(nodes)) else ""


def _many(what: str, going: Collection[str], count: int) -> str:
    return f"removes {len(going)} of {count} {what} ({some(sorted(going), _NAMED)})" if _is_much(going, count) else ""


def _is_much(going: Collection[str], count: int) -> bool:
    return len(going) > _FEW and len(going) * 10 > count
