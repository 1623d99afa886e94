"""Finds the changes that would lose jobs, and refuses them while there are jobs to lose."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.jobs import endangered, named
from ....module_utils._slurm.meaning import Meaning
from ....module_utils._slurm.versions import V23_11, Version
from ....module_utils._slurm.vital import VITAL_SETTINGS
from ..inventory.hostnames import short_name
from ..model.model import Model
from ..observed.cluster import Observed
from .changes import reshaped_nodes

_CONSENT = "Set slurm_drain_timeout to wait that many seconds for them, or slurm_allow_job_loss to go ahead."


class Hazard(NamedTuple):
    what: str
    # As jobs.endangered() takes it.
    reach: dict[str, Any]
    place: Place
    setting: str = ""


def hazards(model: Model, wanted: Meaning, seen: Observed) -> list[Hazard]:
    """A running slurmctld is asked what it has, because its file may have been edited since it read it."""
    files = [old for old in (seen.proven, seen.on_disk if seen.state.get("pending") else None) if old]
    if seen.live:
        nodes = {name for name, node in seen.live["nodes"].items() if not node["dynamic"]}
        partitions, settings = set(seen.live["partitions"]), [seen.live["settings"]]
    else:
        nodes = {name for old in files for name in old.nodes}
        partitions, settings = {name for old in files for name in old.partitions}, [old.settings for old in files]
    place = model.cluster.inventory.place
    found = list({hazard.setting: hazard for old in settings for hazard in _of_settings(model, old, wanted)}.values())
    if removed := fold(nodes - wanted.nodes.keys()):
        found.append(Hazard(f"Removing {removed}", {"removed": removed}, place))
    # Where the old files cannot be read, any node may be changing.
    changing = [name for old in files for name in reshaped_nodes(old, wanted)] if files else nodes & wanted.nodes.keys()
    if reshaped := fold(changing):
        found.append(Hazard(f"Changing the layout or address of {reshaped}", {"reshaped": reshaped}, place))
    leaving = (host for host in seen.in_play if host not in model.node_of and seen.surveys[host]["slurm"]["jobs"])
    if retired := fold({*map(short_name, leaving)} - (nodes - wanted.nodes.keys())):
        found.append(Hazard(f"Stopping slurmd on {retired}", {"reshaped": retired}, place))
    for name in sorted(partitions - wanted.partitions.keys()):
        found.append(Hazard(f"Removing the partition {name}", {"partitions": [name]}, place))
    return found


def of_undo(wanted: Meaning, seen: Observed, found: list[Hazard]) -> dict[str, Any]:
    """The reach of going back from the wanted configuration to the proven one."""
    old = seen.proven
    if old is None:
        return {}
    reach = {
        "everything": any(hazard.setting for hazard in found),
        "removed": fold(wanted.nodes.keys() - old.nodes.keys()),
        "reshaped": fold(reshaped_nodes(wanted, old)),
        "partitions": sorted(wanted.partitions.keys() - old.partitions.keys()),
    }
    return {key: value for key, value in reach.items() if value}


def combined(found: list[Hazard]) -> dict[str, Any]:
    reach: dict[str, Any] = {}
    for hazard in found:
        for key, value in hazard.reach.items():
            joint = {"partitions": [], "reshaped": ","}.get(key)
            reach[key] = value if joint is None or key not in reach else reach[key] + joint + value
    return reach


def job_loss_findings(found: list[Hazard], seen: Observed) -> Iterator[Finding]:
    options = seen.cluster.options
    busy = fold(host for host, survey in seen.surveys.items() if survey["slurm"]["jobs"])
    losses = []
    if seen.live:
        for hazard in found:
            if jobs := endangered(seen.live["jobs"] or [], hazard.reach):
                if options["slurm_drain_timeout"] and not options["slurm_allow_job_loss"]:
                    message = f"{hazard.what} waits up to {options['slurm_drain_timeout']} seconds for {named(jobs)}."
                    yield warning("job-loss", message, hazard.place)
                else:
                    losses.append((f"{hazard.what} would lose {named(jobs)}.", _CONSENT, hazard.place))
    elif seen.controller["saved_jobs"]:
        fix = "Run without this change to bring slurmctld back, then make it; or set slurm_allow_job_loss."
        cause = f"may lose jobs, and which is unknown: {seen.controller['why_not_live']}."
        # A killed run had cleared these of jobs before it stopped slurmctld.
        cleared = seen.state.get("pending", {}).get("cleared", ())
        losses = [(f"{hazard.what} {cause}", fix, hazard.place) for hazard in found if hazard.what not in cleared]
    elif busy and not seen.surveys[seen.keeper]["units"]["slurmctld"]["running"]:
        jobs_there = sorted({job for survey in seen.surveys.values() for job in survey["slurm"]["jobs"]})
        cause = (
            f"{seen.keeper} has no saved state, so starting slurmctld there would kill the jobs that run on {busy} "
            f"({', '.join(map(str, jobs_there[:10]))})."
        )
        fix = "Restore StateSaveLocation, wait for them to end, or set slurm_allow_job_loss."
        losses = [(cause, fix, seen.cluster.inventory.place)]
    elif _has_lost_state(seen) and (unseen := fold(host for host in seen.cluster.compute if host not in seen.surveys)):
        cause = f"{seen.keeper} has no saved state, so starting slurmctld there would kill any job on {unseen}."
        losses = [(cause, "Include them in the run, or set slurm_allow_job_loss.", seen.cluster.inventory.place)]
    for cause, fix, place in losses:
        if options["slurm_allow_job_loss"]:
            yield warning("job-loss", f"{cause} slurm_allow_job_loss permits it.", place)
        else:
            yield error("job-loss", f"{cause} {fix}", place)


def _has_lost_state(seen: Observed) -> bool:
    """A controller that was rebuilt or wiped, as opposed to one that has never started."""
    is_rebuilt = not seen.surveys[seen.keeper]["record"] and any(
        s["slurm"]["configured"] for s in seen.surveys.values()
    )
    return not seen.controller["saved_name"] and bool(seen.state["files"] or is_rebuilt)


def enforces(settings: dict[str, Any]) -> bool:
    """Every word but nojobs and nosteps implies `associations`."""
    words = set(str(settings.get("AccountingStorageEnforce", "")).lower().split(","))
    return bool(words - {"", "0", "none", "nojobs", "nosteps"})


def enforcement_findings(model: Model, seen: Observed) -> Iterator[Finding]:
    """slurmctld cancels a job that has no association as soon as it starts to enforce them."""
    declared = [key.split("|")[:2] for key in model.accounts.get("association", {})]
    existing = [] if seen.cluster.options["slurm_prune_accounts"] or not seen.live else seen.live["associations"]
    known = {(each, user) for account, user in (*declared, *existing, ("root", "root")) for each in (account, "")}
    jobs = [
        job for job in (seen.live and seen.live["jobs"]) or [] if (job["account"], job["user"].lower()) not in known
    ]
    place = model.settings("AccountingStorageEnforce")[0].place
    if seen.cluster.options["slurm_allow_job_loss"]:
        return
    if not seen.live and seen.controller["saved_jobs"]:
        message = "AccountingStorageEnforce may lose jobs, and slurmctld cannot say which. Run without it first."
        yield error("users-unassociated", message, place)
    if jobs:
        message = (
            f"AccountingStorageEnforce would lose {named(jobs)}: {', '.join(sorted({job['user'] for job in jobs}))} "
            "has no association for it. Declare the user and account in slurm_users first."
        )
        yield error("users-unassociated", message, place)


def _of_settings(model: Model, old: dict[str, Any], wanted: Meaning) -> Iterator[Hazard]:
    for name in VITAL_SETTINGS:
        was, now = (_plain(name, values.get(name, ""), model.facts.version) for values in (old, wanted.settings))
        # cons_tres reads the state that cons_res saved.
        if was != now and (was, now) != ("select/cons_res", "select/cons_tres"):
            place = next((setting.place for setting in model.settings(name)), model.cluster.inventory.place)
            yield Hazard(f"Changing {name} from {was} to {now}", {"everything": True}, place, name)


def _plain(name: str, value: Any, version: Version) -> str:
    """One spelling for a value from a file and from `scontrol show config`, which prints slurm(64030) and (null)."""
    text = str(value).partition("(")[0].rstrip("/")
    if name == "SelectType" and not text:
        return "select/cons_tres" if version >= V23_11 else "select/linear"
    if name.endswith("Type") and text and "/" not in text:
        return f"{name.removesuffix('Type').lower()}/{text}"
    return text or VITAL_SETTINGS[name]
