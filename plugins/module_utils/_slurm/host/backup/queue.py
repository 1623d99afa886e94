"""The controller's steps that make an old or a lost queue agree with what has happened since it was saved."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ...._host import storage
from ...._host.commands import HostError, require
from ...conf.syntax import setting, with_includes
from ...live import job_state
from ...live.jobs import EMPTY_JOB_STATE
from ...live.restored_jobs import Run, SavedJob, displaced, judge, named
from ...protocol.changes import RestoredQueue
from ...protocol.controller_steps import AccountsStep, MendQueue, PlainStep
from ...software.versions import parse_version
from ..controller import sacctmgr, saved_state
from ..controller.context import Controller, StepTable
from ..node.paths import as_owner
from ..store import journal
from .queue_editor import Edited, queue_editor
from .state import retire_slurmctld

_SACCT_SECONDS = 1800
_JOBS_PER_CALL = 1000
_HOUR = 3600
# How far back to look for the newest job, in turn, because a large database is slow to list.
_SPANS = (_HOUR, 24 * _HOUR, 30 * 24 * _HOUR, 400 * 24 * _HOUR, 30 * 365 * 24 * _HOUR)
# So many numbers are passed over for jobs that slurmdbd had not heard of yet. Where it has heard of none, it is more.
_UNREPORTED = 1000
_UNRECORDED, _UNRECORDED_PER_SECOND = 100_000, 10
_MAX_JOB_ID = 67_043_328


def mend_queue(controller: Controller, step: MendQueue) -> None:
    """Runs after slurmdbd has started, and before slurmctld does."""
    _Queue(controller, step).mend()


def close_runaway_jobs(controller: Controller, __: PlainStep) -> None:
    """The database would count a job that slurmctld no longer has as running for ever."""
    closed = controller.client.run_once(
        "sacctmgr", "--immediate", "--noheader", "--parsable2", "show", "runawayjobs", "format=ID,State",
        timeout=_SACCT_SECONDS,
    )  # fmt: skip
    if not closed.ok:
        warning = f"The database may list lost jobs as open. Run `sacctmgr show runawayjobs`. It said: {closed.said}"
        controller.warn(warning)
    elif lost := re.findall(r"(?m)^(\d+)\|", closed.out):
        controller.result["done"].append(
            f"closed the database's records of the lost {named(set(lost))}. sacct shows them as COMPLETED"
        )


def name_privileges(controller: Controller, step: AccountsStep) -> None:
    """A database that comes from a dump has each privilege back that was removed by hand since."""
    if controller.earlier["baseline"].get("has_database_survived", True):
        return
    review = sacctmgr.reviewed(controller.client, step["accounts"], journal.read_declared())
    if privileges := review.undeclared_privileges():
        controller.warn(
            f"The restored database has privileges that the inventory does not declare: {'; '.join(privileges)}. "
            "If one was taken away after the backup, take it away again with sacctmgr."
        )


class _Queue:
    def __init__(self, controller: Controller, step: MendQueue) -> None:
        self._controller = controller
        self._client = controller.client
        self._step = step

    def mend(self) -> None:
        step, restored = self._step, self._step["restored"]
        directory, version = Path(step["state_directory"]), parse_version(step["slurm_version"])
        retire_slurmctld(self._client)
        path = directory / "job_state"
        with as_owner(directory):
            state = path.read_bytes() if path.exists() else job_state.empty(version, int(time.time()))
        try:
            saved = job_state.next_number(state)
        except ValueError as fault:
            raise HostError(f"{path} is damaged: {fault}. Restore a backup, or remove the file.") from None
        if (number := self._next_number(saved)) != saved:
            state = job_state.with_next_number(state, number)
            self._controller.result["done"].append(f"job numbers go on from {number}, past any that may have been used")
        if step["has_database"] and not self._has_current_database() and restored and not restored["is_final"]:
            self._controller.warn("The database is the backup's. It lacks later jobs and their usage.")
        if restored and len(state) > EMPTY_JOB_STATE:
            state = self._with_jobs_mended(state, restored)
        if job_state.next_number(state):
            with as_owner(directory, writes=True):
                storage.write(path, state, 0o600, (storage.ids(step["slurm_user"])[0], -1))
            self._controller.result["changed"] = True
        with journal.editing(self._controller.run) as record:
            record.pop("restoring", None)
            record["mended_queue"] = storage.digest(state)

    def _has_current_database(self) -> bool:
        """Whether the database has heard of all that happened after the queue was saved."""
        restored = self._step["restored"]
        has_survived = self._controller.earlier["baseline"].get("has_database_survived", True)
        return self._step["has_database"] and (has_survived or not restored)

    def _next_number(self, saved: int) -> int:
        restored = self._step["restored"]
        on_nodes = restored["on_nodes"].values() if restored else ()
        used = max([self._newest_in_database(), *(job for jobs in on_nodes for job in jobs)])
        if restored and used >= saved:
            # A later job shows that slurmctld was started again after a backup that had stopped it.
            restored["is_final"] = False
        if restored and not self._has_current_database():
            gap = _UNRECORDED + _UNRECORDED_PER_SECOND * max(0, int(time.time()) - restored["time"])
        elif restored or used:
            gap = _UNREPORTED
        else:
            return saved
        config = with_includes(self._controller.config_dir / "slurm.conf")
        first, end = _number(setting(config, "FirstJobId"), 1), _number(setting(config, "MaxJobId"), _MAX_JOB_ID)
        # Slurm starts again at the first number, so a gap must leave most of them.
        number = max(saved, used + 1, first) + min(gap, (end - first) // 4)
        return first + (number - first) % max(1, end - first)

    def _newest_in_database(self) -> int:
        """The highest number of late, as numbers start again after MaxJobId. 0 where the database has no job."""
        if not self._step["has_database"]:
            return 0
        name = setting(with_includes(self._controller.config_dir / "slurm.conf"), "ClusterName")
        if not self._client.ask("sacctmgr", "--noheader", "--parsable2", "show", "cluster", name).strip():
            return 0
        newest, window = 0, ("",)
        for span in _SPANS:
            window = (f"--starttime=now-{span}",)
            rows = self._sacct("JobIDRaw,Submit", *window)
            if newest := max((int(job) for job, at in rows if _number(at, 0) >= time.time() - span), default=0):
                break
        # sacct lists a job that has never been eligible only when it is asked for its number.
        while later := self._sacct("JobIDRaw", *window, _jobs(range(newest + 1, newest + 1 + _JOBS_PER_CALL))):
            if (highest := max(int(job) for (job,) in later)) <= newest:
                break
            newest = highest
        return newest

    def _with_jobs_mended(self, state: bytes, restored: RestoredQueue) -> bytes:
        step = self._step
        if restored["is_final"] and not self._has_current_database():
            return state
        copy = saved_state.read(Path(step["state_directory"]))
        copy.files["job_state"] = (0o600, state)
        with queue_editor(copy, self._controller.config_dir, self._controller.request["bin_dir"]) as editor:
            jobs = editor.read()
            runs = self._runs(jobs)
            verdict = judge(jobs, runs, restored["on_nodes"], self._has_current_database())
            self._guard_running_jobs(verdict.doomed)
            if not any(verdict) or (restored["is_final"] and not verdict.ended):
                return state
            edited = editor.edit(jobs, verdict, parse_version(step["slurm_version"]))
        self._report(verdict.ended.keys(), verdict.doubtful, edited)
        if rows := {*displaced(runs, edited.jobs), *edited.remembered} - {job.id for job in edited.jobs}:
            self._controller.warn(f"Slurm will overwrite the database's record of the ended {named(rows)}.")
        return edited.job_state

    def _guard_running_jobs(self, killed: Sequence[str]) -> None:
        """The plan does not see that a job was requeued onto other nodes, nor which an upgrade has saved as pending."""
        if killed and not self._controller.request["allows_job_loss"]:
            raise HostError(
                f"slurmctld would kill {named(killed)}, which has started since the backup. Wait for it to end, or "
                "set slurm_allow_job_loss to go ahead."
            )

    def _runs(self, jobs: Sequence[SavedJob]) -> list[Run]:
        numbers = sorted({int(job.id.partition("_")[0]) for job in jobs if self._step["has_database"]})
        runs: list[Run] = []
        for start in range(0, len(numbers), _JOBS_PER_CALL):
            columns = "JobID,JobIDRaw,State,Submit,ElapsedRaw,NodeList"
            runs += map(_run, self._sacct(columns, _jobs(numbers[start : start + _JOBS_PER_CALL])))
        return runs

    def _sacct(self, columns: str, *conditions: str) -> list[list[str]]:
        options = ("--allusers", "--allocations", "--duplicates", "--local", "--noheader", "--parsable2")
        listed = self._client.run("sacct", *options, f"--format={columns}", *conditions, timeout=_SACCT_SECONDS)
        return [line.split("|") for line in require(listed, "sacct cannot read the database's jobs").splitlines()]

    def _report(self, ended: Collection[str], doubtful: Sequence[str], edited: Edited) -> None:
        staying = {job.id: job for job in edited.jobs}
        warnings = self._controller.result["warnings"]
        if gone := [job for job in ended if job not in staying]:
            self._controller.result["done"].append(
                f"took {named(gone)} out of the queue, which the database knows to have ended"
            )
        if held := [job for job in (*ended, *doubtful) if job in staying and staying[job].is_held]:
            warnings.append(
                f"Held: {named(held)}. Each may have run since the backup, or waits for a job that has. "
                "Its owner or an administrator decides: `scontrol release JOB` or `scancel JOB`."
            )
        if free := [job for job in (*ended, *doubtful) if job in staying and not staying[job].is_held]:
            warnings.append(f"Slurm would neither hold nor cancel {named(free)}, which may run again.")


def _run(row: Sequence[str]) -> Run:
    name, number, state, submitted, seconds, nodes = row
    return Run(
        id=name if "_" in name else number,
        # It may go on, as in "CANCELLED by 1000".
        state=state.partition(" ")[0],
        submitted=_number(submitted, 0),
        number=int(number),
        has_started=nodes != "None assigned",
        seconds=_number(seconds, 0),
    )


def _jobs(numbers: Iterable[int]) -> str:
    return f"--jobs={','.join(map(str, numbers))}"


def _number(text: str, default: int) -> int:
    return int(text) if text.isdecimal() else default


STEPS: StepTable = {
    "mend_queue": mend_queue,
    "close_runaway_jobs": close_runaway_jobs,
    "name_privileges": name_privileges,
}
