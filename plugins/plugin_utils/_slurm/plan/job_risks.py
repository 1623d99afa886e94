"""Finds the changes that would lose jobs, and refuses them while there are jobs to lose."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.jobs import endangered, named
from ....module_utils._slurm.meaning import Meaning
from ....module_utils._slurm.versions import V23_11, Version
from ....module_utils._slurm.vital import JOB_LOSS_SETTINGS
from ..inventory.hostnames import short_name
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from .changes import reshaped_nodes

_CONSENT = "Set slurm_drain_timeout to wait that many seconds for them, or slurm_allow_job_loss to go ahead."


class JobRisk(NamedTuple):
    what: str
    # As jobs.endangered() takes it.
    reach: dict[str, Any]
    place: Place
    setting: str = ""


def job_risks(model: Model, desired: Meaning, observed: ObservedCluster) -> list[JobRisk]:
    """A running slurmctld is asked what it has, because its file may have been edited since it read it."""
    files = [old for old in (observed.proven, observed.on_disk if observed.state.get("pending") else None) if old]
    if observed.live:
        nodes = {name for name, node in observed.live["nodes"].items() if not node["dynamic"]}
        partitions, settings = set(observed.live["partitions"]), [observed.live["settings"]]
    else:
        nodes = {name for old in files for name in old.nodes}
        partitions, settings = {name for old in files for name in old.partitions}, [old.settings for old in files]
    place = model.cluster.inventory.place
    found = list({risk.setting: risk for old in settings for risk in _of_settings(model, old, desired)}.values())
    if removed := fold(nodes - desired.nodes.keys()):
        found.append(JobRisk(f"Removing {removed}", {"removed": removed}, place))
    # Where the old files cannot be read, any node may be changing.
    changing = (
        [name for old in files for name in reshaped_nodes(old, desired)] if files else nodes & desired.nodes.keys()
    )
    if reshaped := fold(changing):
        found.append(JobRisk(f"Changing the layout or address of {reshaped}", {"reshaped": reshaped}, place))
    leaving = (
        host for host in observed.in_play if host not in model.node_of and observed.surveys[host]["slurm"]["jobs"]
    )
    if retired := fold({*map(short_name, leaving)} - (nodes - desired.nodes.keys())):
        found.append(JobRisk(f"Stopping slurmd on {retired}", {"reshaped": retired}, place))
    for name in sorted(partitions - desired.partitions.keys()):
        found.append(JobRisk(f"Removing the partition {name}", {"partitions": [name]}, place))
    return found


def of_undo(desired: Meaning, observed: ObservedCluster, found: list[JobRisk]) -> dict[str, Any]:
    """The reach of going back from the wanted configuration to the proven one."""
    old = observed.proven
    if old is None:
        return {}
    reach = {
        "everything": any(risk.setting for risk in found),
        "removed": fold(desired.nodes.keys() - old.nodes.keys()),
        "reshaped": fold(reshaped_nodes(desired, old)),
        "partitions": sorted(desired.partitions.keys() - old.partitions.keys()),
    }
    return {key: value for key, value in reach.items() if value}


def combined(found: list[JobRisk]) -> dict[str, Any]:
    reach: dict[str, Any] = {}
    for risk in found:
        for key, value in risk.reach.items():
            joint = {"partitions": [], "reshaped": ","}.get(key)
            reach[key] = value if joint is None or key not in reach else reach[key] + joint + value
    return reach


def job_loss_findings(found: list[JobRisk], observed: ObservedCluster) -> Iterator[Finding]:
    options = observed.cluster.options
    busy = fold(host for host, survey in observed.surveys.items() if survey["slurm"]["jobs"])
    losses = []
    if observed.live:
        for risk in found:
            if jobs := endangered(observed.live["jobs"] or [], risk.reach):
                if options["slurm_drain_timeout"] and not options["slurm_allow_job_loss"]:
                    message = f"{risk.what} waits up to {options['slurm_drain_timeout']} seconds for {named(jobs)}."
                    yield warning("job-loss", message, risk.place)
                else:
                    losses.append((f"{risk.what} would lose {named(jobs)}.", _CONSENT, risk.place))
    elif observed.controller["saved_jobs"]:
        fix = "Run without this change to bring slurmctld back, then make it; or set slurm_allow_job_loss."
        cause = f"may lose jobs, and which is unknown: {observed.controller['why_not_live']}."
        # A killed run had cleared these of jobs before it stopped slurmctld.
        cleared = observed.state.get("pending", {}).get("cleared", ())
        losses = [(f"{risk.what} {cause}", fix, risk.place) for risk in found if risk.what not in cleared]
    elif busy and not observed.surveys[observed.state_host]["units"]["slurmctld"]["running"]:
        jobs_there = sorted({job for survey in observed.surveys.values() for job in survey["slurm"]["jobs"]})
        cause = (
            f"{observed.state_host} has no saved state, so starting slurmctld there would kill the jobs that run on {busy} "
            f"({', '.join(map(str, jobs_there[:10]))})."
        )
        fix = "Restore StateSaveLocation, wait for them to end, or set slurm_allow_job_loss."
        losses = [(cause, fix, observed.cluster.inventory.place)]
    elif _has_lost_state(observed) and (
        unseen := fold(host for host in observed.cluster.compute if host not in observed.surveys)
    ):
        cause = f"{observed.state_host} has no saved state, so starting slurmctld there would kill any job on {unseen}."
        losses = [(cause, "Include them in the run, or set slurm_allow_job_loss.", observed.cluster.inventory.place)]
    for cause, fix, place in losses:
        if options["slurm_allow_job_loss"]:
            yield warning("job-loss", f"{cause} slurm_allow_job_loss permits it.", place)
        else:
            yield error("job-loss", f"{cause} {fix}", place)


def _has_lost_state(observed: ObservedCluster) -> bool:
    """A controller that was rebuilt or wiped, as opposed to one that has never started."""
    is_rebuilt = not observed.surveys[observed.state_host]["record"] and any(
        s["slurm"]["configured"] for s in observed.surveys.values()
    )
    return not observed.controller["saved_name"] and bool(observed.state["files"] or is_rebuilt)


def enforces(settings: dict[str, Any]) -> bool:
    """Every word but nojobs and nosteps implies `associations`."""
    words = set(str(settings.get("AccountingStorageEnforce", "")).lower().split(","))
    return bool(words - {"", "0", "none", "nojobs", "nosteps"})


def enforcement_findings(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    """slurmctld cancels a job that has no association as soon as it starts to enforce them."""
    declared = [key.split("|")[:2] for key in model.accounts.get("association", {})]
    existing = (
        [] if observed.cluster.options["slurm_prune_accounts"] or not observed.live else observed.live["associations"]
    )
    known = {(each, user) for account, user in (*declared, *existing, ("root", "root")) for each in (account, "")}
    jobs = [
        job
        for job in (observed.live and observed.live["jobs"]) or []
        if (job["account"], job["user"].lower()) not in known
    ]
    place = model.settings("AccountingStorageEnforce")[0].place
    if observed.cluster.options["slurm_allow_job_loss"]:
        return
    if not observed.live and observed.controller["saved_jobs"]:
        message = "AccountingStorageEnforce may lose jobs, and slurmctld cannot say which. Run without it first."
        yield error("users-unassociated", message, place)
    if jobs:
        message = (
            f"AccountingStorageEnforce would lose {named(jobs)}: {', '.join(sorted({job['user'] for job in jobs}))} "
            "has no association for it. Declare the user and account in slurm_users first."
        )
        yield error("users-unassociated", message, place)


def _of_settings(model: Model, old: dict[str, Any], desired: Meaning) -> Iterator[JobRisk]:
    for name in JOB_LOSS_SETTINGS:
        was, now = (_plain(name, values.get(name, ""), model.facts.version) for values in (old, desired.settings))
        # cons_tres reads the state that cons_res saved.
        if was != now and (was, now) != ("select/cons_res", "select/cons_tres"):
            place = next((setting.place for setting in model.settings(name)), model.cluster.inventory.place)
            yield JobRisk(f"Changing {name} from {was} to {now}", {"everything": True}, place, name)


def _plain(name: str, value: Any, version: Version) -> str:
    """One spelling for a value from a file and from `scontrol show config`, which prints slurm(64030) and (null)."""
    text = str(value).partition("(")[0].rstrip("/")
    if name == "SelectType" and not text:
        return "select/cons_tres" if version >= V23_11 else "select/linear"
    if name.endswith("Type") and text and "/" not in text:
        return f"{name.removesuffix('Type').lower()}/{text}"
    return text or JOB_LOSS_SETTINGS[name]
