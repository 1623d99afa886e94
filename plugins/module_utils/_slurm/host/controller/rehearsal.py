"""Asks the real slurmctld what a change would do, before anything is written.

A fault counts only if a second slurmctld, on the present files and the same copy of the state, does not have it. That
rules out what the sandbox itself causes, and the jobs that have ended since the copy was made.
"""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ...._host.commands import ChangeRefused, HostError, NoAnswer, explained
from ...hostlist import expand, fold
from ...live.jobs import EMPTY_JOB_STATE, Loss, has_started, is_active, task_count
from ...protocol.changes import RehearsalFiles, RehearsalRequest
from ...protocol.surveys import Job, Workload
from ..node.paths import as_owner
from ..store import journal
from . import saved_state
from .sandboxed_slurmctld import Attempt, Setup, attempt, without_servers

_WORDS_SHOWN = 12
_SILENT = "slurmctld did not answer in the sandbox"


class Outcome(NamedTuple):
    loss: Loss = Loss([], [])
    # What slurmctld kept, as a sentence, or else why there was no rehearsal.
    kept: str = ""
    skipped_because: str = ""
    # Slurm's reason for which a plain job would no longer start in any partition.
    obstacle: str = ""


def rehearse(request: RehearsalRequest, live: Workload | None, config_dir: Path, bin_dir: str) -> Outcome:
    """`live` is None where slurmctld is not running. Raises ChangeRefused if it would not start.

    A host that can never rehearse goes on without. One that lacks the time or memory just now must not risk its jobs.
    """
    directory = Path(request["state_directory"])
    try:
        if live:
            saved_state.wait_for_save(directory, list(filter(is_active, live["jobs"])), live["reservations"])
        if request["skipped_because"]:
            return Outcome(skipped_because=request["skipped_because"])
        setup = Setup(saved_state.read(directory), config_dir, bin_dir, request["job"])
        return _Rehearsal(request["files"], setup).outcome(live)
    except ChangeRefused:
        raise
    except (HostError, OSError) as failure:
        if isinstance(failure, NoAnswer) and _has_work(live, directory):
            raise HostError(
                f"The change could not be rehearsed, because {failure}. Run again when the controller is less busy, "
                "or set slurm_rehearse to false to go ahead without a rehearsal."
            ) from None
        return Outcome(skipped_because=explained(failure).rstrip("."))


def _has_work(live: Workload | None, directory: Path) -> bool:
    if live:
        return any(map(is_active, live["jobs"])) or bool(live["reservations"])
    with as_owner(directory):
        return (directory / "job_state").exists() and (directory / "job_state").stat().st_size > EMPTY_JOB_STATE


def novelty(files: RehearsalFiles) -> str:
    """What is rehearsed, in words."""
    return "the new packages" if files["packages"] else "the new files"


def jobs_that_may_list(removed: list[str], live: Workload, directory: Path) -> list[Job]:
    """For want of a rehearsal, the running jobs that may also have been submitted to one of the removed partitions."""
    jobs = list(filter(is_active, live["jobs"]))
    if not removed or not any(map(has_started, jobs)):
        return []
    lists = saved_state.partition_lists(directory, live["partitions"]) - Counter(job["partitions"] for job in jobs)
    others = {name for text in lists if set(text.split(",")).intersection(removed) for name in text.split(",")}
    return [job for job in jobs if has_started(job) and job["partitions"] in others]


class _Rehearsal:
    def __init__(self, new: RehearsalFiles, setup: Setup) -> None:
        self._new = new
        self._setup = setup
        self._has_servers = True

    def outcome(self, live: Workload | None) -> Outcome:
        new = self._attempt(self._new)
        text = self._new["shared"]["slurm.conf"]
        if not new["workload"] and without_servers(text) != text:
            self._has_servers = False
            new = self._attempt(self._new)
        after = new["workload"]
        if after and live and not _loss(live, after) and not new["obstacle"]:
            return Outcome(kept=self._kept(live, after))
        if new["is_unfinished"]:
            raise NoAnswer(_SILENT)
        if not after and not new["has_died"]:
            return Outcome(skipped_because=_SILENT)
        verified = journal.read_record().get("files", {})
        old = self._attempt(
            {"shared": verified, "paths": [], "keys": {}, "removed_state": [], "packages": [], "pin": ""}
        )
        if old["is_unfinished"]:
            raise NoAnswer(_SILENT)
        before = old["workload"]
        if before and not after:
            words = [line for line in new["words"] if line not in old["words"]] or new["words"] or ["(nothing)"]
            said = "\n".join(f"  {line}" for line in words[-_WORDS_SHOWN:])
            raise ChangeRefused(f"In a rehearsal, slurmctld did not start on {novelty(self._new)}. It said:\n{said}")
        if not after or (live and not before):
            last = "".join(f" ({line})" for line in old["words"][-1:])
            return Outcome(skipped_because=f"slurmctld does not start in the sandbox even on its present files{last}")
        loss = _loss(before, after) if before else Loss([], [])
        if live:
            # Each sandboxed slurmctld may start other jobs, so a job must be lost by the live one's view too.
            numbers = {job["number"] for job in loss.jobs}
            loss = Loss([job for job in _loss(live, after).jobs if job["number"] in numbers], loss.reservations)
        return Outcome(loss, self._kept(before or after, after), obstacle="" if old["obstacle"] else new["obstacle"])

    def _attempt(self, files: RehearsalFiles) -> Attempt:
        return attempt(files, self._setup, self._has_servers)

    def _kept(self, before: Workload, after: Workload) -> str:
        lost = {job["number"] for job in _loss(before, after).jobs}
        counts = {
            "job": sum(task_count(job) for job in before["jobs"] if is_active(job) and job["number"] not in lost),
            "reservation": len(before["reservations"].keys() & after["reservations"].keys()),
            "node": len(before["nodes"].keys() & after["nodes"].keys()),
            "partition": len(before["partitions"].keys() & after["partitions"].keys()),
        }
        *first, last = (f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())
        files = novelty(self._new) + ("" if self._has_servers else ", without the settings that need a database,")
        return " ".join(
            [f"slurmctld started on {files} and kept {', '.join(first)} and {last}.", *_news(before, after)]
        )


def _loss(before: Workload, after: Workload) -> Loss:
    """A job that is requeued, or loses one of its nodes, counts as lost too."""
    later = {job["number"]: job for job in after["jobs"] if is_active(job)}

    def is_kept(job: Job) -> bool:
        now = later.get(job["number"])
        if now is None or not has_started(job):
            return now is not None
        return has_started(now) and set(expand(job["nodes"])) <= set(expand(now["nodes"]))

    jobs = [job for job in before["jobs"] if is_active(job) and not is_kept(job)]
    return Loss(jobs, sorted(before["reservations"].keys() - after["reservations"].keys()))


def _news(before: Workload, after: Workload) -> list[str]:
    """What became of the nodes, partitions and reservations, in sentences."""
    closed = (name for name, node in after["nodes"].items() if node["closed"] and name in before["nodes"])
    gone = [
        *filter(None, [fold(before["nodes"].keys() - after["nodes"].keys())]),
        *(f"the partition {name}" for name in before["partitions"] if name not in after["partitions"]),
    ]
    news = [f"It dropped {', '.join(gone)}."] if gone else []
    if names := fold(name for name in closed if not before["nodes"][name]["closed"]):
        news.append(f"It took {names} out of service.")
    for name, now in after["reservations"].items():
        if (was := before["reservations"].get(name, now)["nodes"]) != now["nodes"]:
            news.append(f"It moved the reservation {name} from {was} to {now['nodes'] or 'no node'}.")
    return news
