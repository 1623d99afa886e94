"""Finds the changes that would lose jobs, and refuses them while there are jobs to lose."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.conf.meaning import Meaning, enforced
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.jobs import (
    JOB_LOSS_SETTINGS,
    WAIT_OR_ALLOW,
    Loss,
    describe_jobs,
    jobs_in_scope,
    reservations_in_scope,
)
from ....module_utils._slurm.live.reasons import is_down
from ....module_utils._slurm.protocol.changes import JobScope
from ....module_utils._slurm.protocol.records import PendingChange
from ....module_utils._slurm.protocol.surveys import LiveNode
from ....module_utils._slurm.software.versions import V23_11, Version
from ....module_utils._wording import some
from ..desired.checks import is_volatile
from ..inventory.groups import short_name
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from .by_hand import nodes_out_of_service
from .changes import reshaped_nodes

_CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")
# Earlier releases recorded a cleared risk only in these words. Each gives the risk's id. Never edit them.
_RECORDED_WORDS = {
    r"Changing the layout or address of (\S+)": r"reshape \1",
    r"Changing (\w+) from (.*) to (.*)": r"set \1 \2 \3",
    r"Removing the partition (.+)": r"unpartition \1",
    r"Removing (\S+)": r"remove \1",
    r"Stopping slurmd on (\S+)": r"retire \1",
}


class JobRisk(NamedTuple):
    # Stored with an unfinished change, so its form never changes.
    id: str
    what: str
    scope: JobScope
    place: Place


class _Present(NamedTuple):
    """What slurmctld has before the change."""

    # Those that it may have read, the verified ones first.
    files: list[Meaning]
    nodes: set[str]
    partitions: set[str]
    settings: list[Mapping[str, object]]
    live_nodes: Mapping[str, LiveNode]
    in_memory: Collection[str] = ()

    @classmethod
    def in_files(cls, files: list[Meaning]) -> _Present:
        nodes = {name for old in files for name in old.nodes}
        return cls(
            files, nodes, {name for old in files for name in old.partitions}, [old.settings for old in files], {}
        )


def job_risks(model: Model, desired: Meaning, observed: ObservedCluster) -> list[JobRisk]:
    """A running slurmctld is asked what it has, because its file may have been edited since it read it."""
    files = [old for old in (observed.verified, observed.on_disk if observed.record.get("pending") else None) if old]
    present, live = _Present.in_files(files), observed.live
    if live:
        nodes = {name for name, node in live["nodes"].items() if not node["dynamic"]}
        # Up to 22.05, scontrol does not list a cloud node that is powered down. Jobs may still require it.
        nodes.update(nodes_out_of_service(observed.verified, ("CLOUD",)))
        present = _Present(files, nodes, set(live["partitions"]), [live["settings"]], live["nodes"])
    present = present._replace(in_memory=observed.controller["in_memory"])
    leaving = {
        short_name(h) for h in observed.in_play if h not in model.node_of and observed.surveys[h]["slurm"]["jobs"]
    }
    leaving.update(observed.live_nodes.keys() & set(map(short_name, observed.retired)) - desired.nodes.keys())
    return _risks(model, desired, present, leaving, any(old != desired for old in (*files, observed.on_disk)))


def declared_risks(model: Model, old: Meaning, desired: Meaning) -> list[JobRisk]:
    """Those that the files alone show."""
    return _risks(model, desired, _Present.in_files([old]), set(), is_reloaded=old != desired)


def _risks(model: Model, desired: Meaning, present: _Present, leaving: set[str], is_reloaded: bool) -> list[JobRisk]:
    place, (files, nodes, partitions, settings, __, in_memory) = model.cluster.inventory.place, present
    risks = list(
        {name: risk for old in settings for name, risk in _of_settings(model, old, desired, in_memory)}.values()
    )
    removed = nodes - desired.nodes.keys()
    if names := fold(removed):
        risks.append(JobRisk(f"remove {names}", f"Removing {names}", {"removed": names}, place))
    # Where the old files cannot be read, any node may be changing.
    changing = [name for old in files for name in reshaped_nodes(old, desired)] if files else nodes - removed
    if names := fold(changing):
        what = f"Changing the layout or address of {names}"
        risks.append(JobRisk(f"reshape {names}", what, {"reshaped": names}, place))
    if is_reloaded:
        risks += _of_running_nodes(model, desired, present, nodes - removed - set(changing))
    if names := fold(leaving - removed):
        risks.append(JobRisk(f"retire {names}", f"Stopping slurmd on {names}", {"reshaped": names}, place))
    for name in sorted(partitions - desired.partitions.keys()):
        risks.append(JobRisk(f"unpartition {name}", f"Removing the partition {name}", {"partitions": [name]}, place))
    return risks


def combined_scope(risks: list[JobRisk]) -> JobScope:
    scopes = [risk.scope for risk in risks]
    combined = _scope(
        any(scope.get("everything") for scope in scopes),
        ",".join(scope["removed"] for scope in scopes if "removed" in scope),
        ",".join(scope["reshaped"] for scope in scopes if "reshaped" in scope),
        [name for scope in scopes for name in scope.get("partitions", ())],
    )
    # The reservations' own risks come last, and say what each loses.
    cuts = {name: cut for scope in scopes for name, cut in scope.get("reservations", {}).items()}
    return {**combined, "reservations": cuts} if cuts else combined


def rollback_scope(desired: Meaning, observed: ObservedCluster, risks: list[JobRisk]) -> JobScope:
    """The jobs that going back from the desired configuration to the verified one puts at risk."""
    old = observed.verified
    if old is None:
        return {}
    # The state is not copied back.
    was, now = (str(each.settings.get("StateSaveLocation")).rstrip("/") for each in (old, desired))
    return _scope(
        was != now or any(risk.scope.get("everything") for risk in risks),
        fold(desired.nodes.keys() - old.nodes.keys()),
        fold(reshaped_nodes(desired, old)),
        sorted(desired.partitions.keys() - old.partitions.keys()),
    )


def job_loss_findings(risks: list[JobRisk], observed: ObservedCluster) -> Iterator[Finding]:
    options = observed.cluster.options
    losses = []
    if observed.live:
        for risk in risks:
            jobs = jobs_in_scope(observed.live["jobs"], risk.scope)
            if reservations := reservations_in_scope(observed.live["reservations"], risk.scope):
                fix = "Move or delete the reservation first, or set slurm_allow_job_loss to go ahead."
                losses.append((f"{risk.what} would lose {Loss(jobs, reservations)}.", fix, risk.place))
            elif jobs and options["slurm_drain_timeout"] and not options["slurm_allow_job_loss"]:
                message = f"{risk.what} waits up to {options['slurm_drain_timeout']} seconds for {describe_jobs(jobs)}."
                yield warning("job-loss", message, risk.place)
            elif jobs:
                losses.append((f"{risk.what} would lose {describe_jobs(jobs)}.", WAIT_OR_ALLOW, risk.place))
    elif observed.controller["saved_jobs"]:
        fix = "Run without this change to bring slurmctld back, then make it; or set slurm_allow_job_loss."
        cause = f"may lose jobs, and the queue cannot be read: {observed.controller['why_not_live']}."
        # A killed run had cleared these of jobs before it stopped slurmctld.
        cleared = _cleared_ids(observed.record.get("pending", {}))
        losses = [(f"{risk.what} {cause}", fix, risk.place) for risk in risks if risk.id not in cleared]
    else:
        losses = [(cause, fix, observed.cluster.inventory.place) for cause, fix in _losses_without_state(observed)]
        if not losses and _has_lost_state(observed) and (nodes := _working_nodes(observed)):
            message = (
                f"{observed.state_host} has no saved state, although slurmd already runs on {nodes}. slurmctld will "
                "start without the pending jobs and reservations that it had. To keep them, run the playbook restore."
            )
            yield warning("state-missing", message, observed.cluster.inventory.place)
    for cause, fix, place in losses:
        yield job_loss_finding(cause, fix, place, is_allowed=options["slurm_allow_job_loss"])


def job_loss_finding(cause: str, fix: str, place: Place, is_allowed: bool) -> Finding:
    """An error, or only a warning where slurm_allow_job_loss is set."""
    if is_allowed:
        return warning("job-loss", f"{cause} slurm_allow_job_loss permits it.", place)
    return error("job-loss", f"{cause} {fix}", place)


def enforces_associations(settings: Mapping[str, object]) -> bool:
    return "associations" in enforced(settings.get("AccountingStorageEnforce"))


def confinements(meant: Meaning) -> Iterator[str]:
    """What keeps jobs within their allocations."""
    if "overmemorykill" in split(meant.in_lower_case("JobAcctGatherParams")):
        yield "OverMemoryKill"
    if meant.cgroup.get("CgroupPlugin", "").lower() == "disabled":
        return
    # It is Slurm's own default.
    if "cgroup" in (meant.in_lower_case("ProctrackType") or "cgroup"):
        yield "proctrack/cgroup"
    if "cgroup" in meant.in_lower_case("TaskPlugin"):
        yield from (name for name in _CONSTRAINTS if meant.cgroup.get(name) == "YES")


def enforces_memory(meant: Meaning) -> bool:
    return not {"OverMemoryKill", "ConstrainRAMSpace"}.isdisjoint(confinements(meant))


def enforcement_findings(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    """slurmctld cancels a job that has no association as soon as it starts to enforce them."""
    options, live = observed.cluster.options, observed.live
    place = model.settings("AccountingStorageEnforce")[0].place
    if options["slurm_allow_job_loss"]:
        return
    if not live:
        if observed.controller["saved_jobs"]:
            message = (
                "AccountingStorageEnforce may lose jobs, and slurmctld is not answering, "
                "so the queue cannot be read. Run without that setting first."
            )
            yield error("users-unassociated", message, place)
        return
    # An association that has jobs is never pruned. Slurm finds a user only by the exact Unix name.
    spellings = {name.lower(): name for name in model.user_spellings}
    declared = [key.split("|")[:2] for key in model.accounts.get("association", {})]
    unknown = observed.controller["account_notes"]["unknown"]
    declared += [[account, spellings[user]] for account, user in declared if user in spellings and user not in unknown]
    pairs = (*declared, *live["associations"], ("root", "root"))
    known = {(each, user) for account, user in pairs for each in (account, "")}
    if jobs := [job for job in live["jobs"] if (job["account"], job["user"]) not in known]:
        users = ", ".join(sorted({job["user"] for job in jobs}))
        message = (
            f"AccountingStorageEnforce would lose {describe_jobs(jobs)}: {users} "
            "has no association for it. Declare the user and account in slurm_users first."
        )
        yield error("users-unassociated", message, place)


def _scope(everything: bool, removed: str, reshaped: str, partitions: list[str]) -> JobScope:
    """Returns an empty scope where no job is at risk."""
    if not (everything or removed or reshaped or partitions):
        return {}
    return {"everything": everything, "removed": removed, "reshaped": reshaped, "partitions": partitions}


def _cleared_ids(pending: PendingChange) -> set[str]:
    if "cleared_ids" in pending:
        return set(pending["cleared_ids"])
    texts = pending.get("cleared", ())
    matches = ((re.fullmatch(words, text), form) for text in texts for words, form in _RECORDED_WORDS.items())
    return {match.expand(form) for match, form in matches if match}


def _losses_without_state(observed: ObservedCluster) -> Iterator[tuple[str, str]]:
    """A slurmctld that starts without its saved state kills the jobs that it finds on the nodes."""
    starting = f"{observed.state_host} has no saved state, so starting slurmctld there would kill"
    jobs = {host: survey["slurm"]["jobs"] for host, survey in observed.surveys.items() if survey["slurm"]["jobs"]}
    unseen = fold(host for host in observed.cluster.compute if host not in observed.surveys)
    if jobs and not observed.is_slurmctld_running:
        numbers = some(map(str, sorted({job for there in jobs.values() for job in there})), 10)
        fix = "Restore StateSaveLocation with the playbook restore, wait for them to end, or set slurm_allow_job_loss."
        yield f"{starting} the jobs that run on {fold(jobs)} ({numbers}).", fix
    elif unseen and _has_lost_state(observed):
        yield f"{starting} any job on {unseen}.", "Include them in the run, or set slurm_allow_job_loss."


def _has_lost_state(observed: ObservedCluster) -> bool:
    """Whether the controller was rebuilt or wiped, as opposed to never started."""
    is_configured = any(survey["slurm"]["configured"] for survey in observed.surveys.values())
    is_rebuilt = is_configured and not observed.surveys[observed.state_host]["record"]
    return not observed.controller["saved_name"] and bool(observed.record.get("files") or is_rebuilt)


def _working_nodes(observed: ObservedCluster) -> str:
    """Those that an earlier run has set up, as a hostlist."""
    surveys = observed.surveys.items()
    return fold(host for host, survey in surveys if survey["record"] and survey["units"]["slurmd"]["running"])


def _of_running_nodes(model: Model, desired: Meaning, present: _Present, names: set[str]) -> Iterator[JobRisk]:
    """The changes that leave a node's layout alone, and still harm the jobs that run on it."""
    live = present.live_nodes
    # An administrator may have resumed a node that is declared DOWN, and slurmctld would take it down again.
    declared = nodes_out_of_service(next(iter(present.files), None), ("DOWN", "FUTURE"))
    idle = {name for name in declared if name not in live or live[name]["closed"]}
    idle.update(name for name, node in live.items() if is_down(node))
    for state in ("DOWN", "FUTURE"):
        if ending := sorted(names.intersection(nodes_out_of_service(desired, (state,))) - idle):
            what = f"Declaring {fold(ending)} {state}"
            yield JobRisk(f"down {fold(ending)}", what, {"reshaped": fold(ending)}, _place(model, ending[0], "State"))
    sized = (name for name in names if name in live and name in model.nodes)
    if full := [name for name in sized if 0 < model.nodes[name].node_type.job_memory < live[name]["allocated_memory"]]:
        what = f"Leaving {fold(full)} less memory than its jobs hold"
        yield JobRisk(f"shrink {fold(full)}", what, {"reshaped": fold(full)}, _place(model, full[0], "RealMemory"))


def _place(model: Model, node: str, key: str) -> Place:
    setting = model.nodes[node].node_type.settings.get(key) if node in model.nodes else None
    return setting.place if setting and setting.place.line else model.place_of("DownNodes")


def _of_settings(
    model: Model, old: Mapping[str, object], desired: Meaning, in_memory: Collection[str]
) -> Iterator[tuple[str, JobRisk]]:
    for name in JOB_LOSS_SETTINGS:
        was, now = (_plain(name, values.get(name, ""), model.facts.version) for values in (old, desired.settings))
        # The state is copied while slurmctld is stopped. Waiting for an empty queue would risk more than that does.
        if name == "StateSaveLocation" and is_volatile(was, in_memory):
            continue
        # cons_tres reads the state that cons_res saved.
        if was != now and (was, now) != ("select/cons_res", "select/cons_tres"):
            what = f"Changing {name} from {was} to {now}"
            yield name, JobRisk(f"set {name} {was} {now}", what, {"everything": True}, model.place_of(name))


def _plain(name: str, value: object, version: Version) -> str:
    """One spelling for a value from a file and from `scontrol show config`, which prints slurm(64030) and (null)."""
    text = str(value).partition("(")[0].rstrip("/")
    if name == "SelectType" and not text:
        return "select/cons_tres" if version >= V23_11 else "select/linear"
    if name.endswith(("Type", "Plugin")) and text and "/" not in text:
        return f"{name.removesuffix('Type').removesuffix('Plugin').lower()}/{text}"
    return text or JOB_LOSS_SETTINGS[name]
