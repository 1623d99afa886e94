"""Finds the changes that would lose jobs, and refuses them while there are jobs to lose."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.jobs import VITAL_SETTINGS, endangered, named
from ....module_utils._slurm.meaning import Meaning
from ....module_utils._slurm.versions import V23_11, Version
from ..model import Model
from .changes import reshaped_nodes
from .observed import Observed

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
    if reshaped := fold(name for old in files for name in reshaped_nodes(old, wanted)):
        found.append(Hazard(f"Changing the layout or address of {reshaped}", {"reshaped": reshaped}, place))
    for name in sorted(partitions - wanted.partitions.keys()):
        found.append(Hazard(f"Removing the partition {name}", {"partitions": [name]}, place))
    return found


def combined(found: list[Hazard]) -> dict[str, Any]:
    reach: dict[str, Any] = {}
    for hazard in found:
        for key, value in hazard.reach.items():
            reach[key] = reach[key] + value if key == "partitions" and key in reach else value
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
        losses = [(f"{hazard.what} {cause}", fix, hazard.place) for hazard in found]
    elif busy and not seen.surveys[seen.keeper]["units"]["slurmctld"]["running"]:
        jobs_there = sorted({job for survey in seen.surveys.values() for job in survey["slurm"]["jobs"]})
        cause = (
            f"{seen.keeper} has no saved state, so starting slurmctld there would kill the jobs that run on {busy} "
            f"({', '.join(map(str, jobs_there[:10]))})."
        )
        fix = "Restore StateSaveLocation, wait for them to end, or set slurm_allow_job_loss."
        losses = [(cause, fix, seen.cluster.inventory.place)]
    for cause, fix, place in losses:
        if options["slurm_allow_job_loss"]:
            yield warning("job-loss", f"{cause} slurm_allow_job_loss permits it.", place)
        else:
            yield error("job-loss", f"{cause} {fix}", place)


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
    if jobs and not seen.cluster.options["slurm_allow_job_loss"]:
        message = (
            f"AccountingStorageEnforce would lose {named(jobs)}: {', '.join(sorted({job['user'] for job in jobs}))} "
            "has no association for it. Declare the user and account in slurm_users first."
        )
        yield error("users-unassociated", message, model.settings("AccountingStorageEnforce")[0].place)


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
