"""Finds the plans that take much away from a live cluster, as a lost file, a typo or the wrong inventory would."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ....module_utils._slurm.enforcement import enforced
from ....module_utils._slurm.host.controller.former_accounts import BARRED, users_of
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.meaning import Meaning
from ....module_utils._slurm.messages import Accounts
from ....module_utils._slurm.values import split
from ..inventory.defaults import DEFAULT_PARTITION
from ..inventory.hostnames import short_name
from ..inventory.variables import DEFAULT_ENTRY
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from ..observed.play import Play
from .cluster_plan import ClusterPlan
from .preflight import looks_foreign

# So many nodes or users may always go, and so may a tenth of them.
_FEW = 5
_NAMED = 10
# Without any of these, a user can escape a limit.
_LIMITING = {"associations", "limits", "qos"}
_CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")


class Removal(NamedTuple):
    # The same in both plans of a run that installs packages.
    kind: str
    # The rest of a sentence that starts with "This plan".
    text: str


def removals(plan: ClusterPlan, before: ObservedCluster) -> list[Removal]:
    """`before` is the plan's own view of the cluster, except in a restore. Stopped daemons make no difference."""
    texts = {"hosts": _hosts_taken(plan.model, before), "users": _users(plan.leavers, plan.user_count)}
    # A first install that has failed leaves nothing to lose.
    if before.has_run and (before.has_files_to_go_back_to or "pending" not in before.record):
        texts["name"] = _rename(plan.model, before)
        if before.proven:
            texts["accounting"] = _accounting(before.proven, plan.meaning)
            unenforced = _enforced(before.proven) - _enforced(plan.meaning)
            texts["enforcement"] = _turned_off("enforcing", unenforced & _LIMITING)
        if before.proven and (before.proven.nodes or before.live_nodes):
            texts["confinement"] = _turned_off("confining jobs with", _unconfined(before.proven, plan.meaning))
        texts["partitions"] = _partitions(plan, before)
        texts["nodes"] = _nodes(plan.model, before)
    return [Removal(kind, text) for kind, text in texts.items() if text]


def removals_of_restore(plan: ClusterPlan, play: Play, saved: Accounts | None = None) -> list[Removal]:
    """The backup, with its `saved` accounts, stands for a lost controller. Any other knows what has gone since."""
    present, model = ObservedCluster(plan.observed.cluster, play), plan.model
    if present.has_files_to_go_back_to:
        return removals(plan, present)
    found = removals(plan, plan.observed)
    if saved and model.uses_slurmdbd and model.cluster.options["slurm_prune_accounts"]:
        users = users_of(saved.get("association", {}).keys() - saved.get(BARRED, {}))
        if text := _users(users - users_of(model.accounts.get("association", {})), len(users)):
            found.append(Removal("users", text))
    return found


def _rename(model: Model, before: ObservedCluster) -> str:
    was = before.proven_setting("ClusterName") or before.controller["saved_name"]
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
    return "slurmdbd" in _text(meant, "AccountingStorageType")


def _enforced(meant: Meaning) -> set[str]:
    return enforced(meant.settings.get("AccountingStorageEnforce"))


def _unconfined(old: Meaning, new: Meaning) -> set[str]:
    kept = set(_confinements(new))
    # The kernel's limit does the same work.
    replaced = {"OverMemoryKill"} if "ConstrainRAMSpace" in kept else set()
    return set(_confinements(old)) - kept - replaced


def _confinements(meant: Meaning) -> Iterator[str]:
    if "overmemorykill" in split(_text(meant, "JobAcctGatherParams")):
        yield "OverMemoryKill"
    if meant.cgroup.get("CgroupPlugin", "").lower() == "disabled":
        return
    # It is Slurm's own default.
    if "cgroup" in (_text(meant, "ProctrackType") or "cgroup"):
        yield "proctrack/cgroup"
    if "cgroup" in _text(meant, "TaskPlugin"):
        yield from (name for name in _CONSTRAINTS if meant.cgroup.get(name) == "YES")


def _turned_off(doing: str, lost: Collection[str]) -> str:
    return f"stops {doing} {', '.join(sorted(lost))}" if lost else ""


def _partitions(plan: ClusterPlan, before: ObservedCluster) -> str:
    """The default partition does not stand in for a declared one of the same name."""
    declared = _formerly_declared(plan.model, before)
    if declared <= plan.meaning.partitions.keys():
        return ""
    if declared.isdisjoint(plan.declared_partitions):
        return f"removes every declared partition ({_listed(declared)})"
    return ""


def _formerly_declared(model: Model, before: ObservedCluster) -> set[str]:
    if "partitions" in before.record:
        return set(before.record["partitions"])
    if not before.proven:
        return set(before.live["partitions"]) if before.live else set()
    # Earlier releases did not record them. The default partition stands alone, with only what DEFAULT gives it.
    partitions = before.proven.partitions
    if partitions.keys() != {DEFAULT_PARTITION}:
        return set(partitions)
    has_template = any(name.upper() == DEFAULT_ENTRY for name in model.merged["slurm_partitions"].entries())
    nodes, settings = partitions[DEFAULT_PARTITION]
    is_plain = settings.keys() <= {"Default", "DefMemPerCPU"} and before.proven.nodes.keys() == set(nodes)
    return set() if is_plain or has_template else set(partitions)


def _nodes(model: Model, before: ObservedCluster) -> str:
    nodes = {*(before.proven.nodes if before.proven else ()), *before.live_nodes}
    staying = set(model.nodes)
    for host in model.cluster.retired:
        staying.update((host, short_name(host)))
    if model.setting("MaxNodeCount"):
        # A node that has announced itself needs no line in slurm.conf.
        staying.update(name for name, node in before.live_nodes.items() if node["dynamic"])
    going = nodes - staying
    return f"removes {len(going)} of {len(nodes)} nodes ({fold(going)})" if _is_much(going, len(nodes)) else ""


def _users(going: Collection[str], count: int) -> str:
    return f"removes {len(going)} of {count} users ({_listed(going)})" if _is_much(going, count) else ""


def _is_much(going: Collection[str], count: int) -> bool:
    return len(going) > _FEW and len(going) * 10 > count


def _listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:_NAMED]) + (", ..." if len(names) > _NAMED else "")


def _text(meant: Meaning, name: str) -> str:
    return str(meant.settings.get(name, "")).lower()
