"""Decides what follows from the rehearsal, the count of jobs and the trial submissions: a refusal or a summary line."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ...._host.commands import ChangeRefused, HostError, wait_until
from ...hostlist import expand
from ...live.jobs import (
    WAIT_OR_ALLOW,
    Loss,
    describe_jobs,
    has_started,
    is_active,
    jobs_in_scope,
    pending_tasks,
    reservations_in_scope,
)
from ...live.reasons import is_down
from ...protocol.controller_steps import Baseline, Census, ControllerRequest, RehearsalRequest, StageResult
from ...protocol.surveys import CountedJob, Job, Workload
from ..client import Client
from . import guard, submissions

_ALLOW = "Set slurm_allow_job_loss to go ahead."
# A node that has just been resumed takes a moment to count as available.
_SUBMISSION_SECONDS = 3
_ENDED_BY_SLURM = ("NODE_FAIL", "BOOT_FAIL")
# The reasons with which slurmctld itself fails or cancels a job.
_SLURMS_REASONS = ("SystemFailure", "InvalidAccount", "InvalidQOS", "NodeDown")


class Safeguards:
    """It adds to `result`. `baseline` is what an earlier stage has noted."""

    def __init__(self, request: ControllerRequest, baseline: Baseline, result: StageResult) -> None:
        self._request = request
        self._earlier = baseline
        self._result = result
        # By number, the jobs that the rehearsal lost: those to wait for, and those to cancel where that is allowed.
        self.awaited_jobs: list[str] = []
        self.doomed_jobs: list[str] = []

    @property
    def _baseline(self) -> Baseline:
        return {**self._earlier, **self._result["baseline"]}

    def rehearse(self, client: Client | None, may_wait: bool) -> None:
        """`client` is None where slurmctld is not running."""
        submissions.require_user(self._request["submissions"]["job"])
        if "rehearsal" not in self._request:
            return
        # Without a rehearsal, the queue matters only where a partition goes.
        needs_queue = not self._request["rehearsal"]["skipped_because"] or self._request["change"]["scope"]
        live = client.workload() if client and needs_queue else None
        request = self._request["rehearsal"]
        if client and live:
            request = {**request, "job": submissions.as_ordinary_user(client, request["job"], live["jobs"])}
        loss, verb, obstacle = self._rehearsed(request, live)
        self._judge_loss(loss, verb, live, may_wait)
        if obstacle:
            lockout = f"In a rehearsal, a plain job would start in no partition ({obstacle})."
            self._judge_lockout(lockout, is_meant=bool(self._request["submissions"]["restricted"]))

    def _judge_loss(self, loss: Loss, verb: str, live: Workload | None, may_wait: bool) -> None:
        # The rules have named these already, and clear_jobs() deals with them.
        scope = self._request["change"]["scope"]
        known = {job["number"] for job in jobs_in_scope(live["jobs"], scope)} if live else set()
        loss = Loss([job for job in loss.jobs if job["number"] not in known], loss.reservations)
        if not loss:
            return
        is_allowed = self._request["allows_job_loss"]
        if may_wait and live and (is_allowed or not loss.reservations):
            self.awaited_jobs = [job["number"] for job in loss.jobs]
            self._warn(f"{verb} {loss}. The change first waits up to {self._request['drain_seconds']} seconds.")
        elif is_allowed:
            self._warn(f"{verb} {loss}. slurm_allow_job_loss permits it.")
        else:
            is_upgrade = self._request["rehearsal"]["files"]["packages"]
            can_wait = not (loss.reservations or self._request["drain_seconds"] or is_upgrade)
            raise ChangeRefused(f"{verb} {loss}. {WAIT_OR_ALLOW if can_wait else _ALLOW}")
        # Without a rehearsal it is not certain which jobs end, so none is cancelled.
        if is_allowed and live and "rehearsed" in self._result:
            self.doomed_jobs = [job["number"] for job in loss.jobs]

    def clear_jobs(self, client: Client) -> None:
        """Drains what the change affects. Returns once it would lose no job, or slurm_allow_job_loss is set."""
        request, run = self._request, self._request["holder"]["run"]
        scope, seconds = request["change"]["scope"], request["drain_seconds"]
        guard.drain(client, run, scope)
        jobs = guard.wait_for_jobs(client, run, scope, seconds, self.awaited_jobs)
        loss = Loss(jobs, reservations_in_scope(client.reservations(), scope))
        if loss and not request["allows_job_loss"]:
            waited = f" after {seconds} seconds" if seconds else ", submitted since the plan was made"
            fix = "Set slurm_drain_timeout to wait longer, or slurm_allow_job_loss to go ahead."
            raise HostError(f"This change would lose {loss}{waited}. {fix}")
        if self.awaited_jobs:
            # Others like them may have come in meanwhile.
            self.rehearse(client, may_wait=False)
        if jobs := guard.cancel(client, run, scope, self.doomed_jobs) if request["allows_job_loss"] else []:
            self._result["lost"].append(describe_jobs(jobs))
            self._warn(f"Cancelled {describe_jobs(jobs)}, as slurm_allow_job_loss permits.")

    def try_submissions(self, client: Client) -> None:
        request = self._request["submissions"]
        submissions.require_user(request["job"])
        users = submissions.choose_users(client, request["job"], client.jobs(), shut_out=set(request["shut_out"]))
        verdict = submissions.first_accepted(client, request["job"], users, request["restricted"])
        if verdict.user:
            self._result["baseline"].update(
                {"submitters": users, "partition": verdict.partition, "was_default_accepted": verdict.is_default}
            )
        else:
            self._result["skipped"].append(
                f"No trial submission was accepted even before the change ({verdict.refusal or 'there is no user'}). "
                "Set slurm_proof_user and slurm_proof_job to a user and sbatch options that your cluster accepts."
            )

    def verify_submissions(self, client: Client) -> None:
        if lockout := self._lockout(client):
            self._judge_lockout(lockout, self._baseline["partition"] in self._request["submissions"]["restricted"])

    def verify_work(self, client: Client, broken_nodes: Collection[str]) -> None:
        if not (counted := self._count(client, broken_nodes)):
            return
        if counted.on_broken_nodes:
            self._warn(f"A node that was already broken has lost {describe_jobs(counted.on_broken_nodes)}.")
        if counted.forgotten:
            unknown = f"Slurm no longer knows how {describe_jobs(counted.forgotten)} ended, because of MinJobAge."
            self._result["skipped"].append(unknown)
        if not counted.loss:
            has_kept_all = not (counted.on_broken_nodes or counted.forgotten or self._request["allows_job_loss"])
            self._result["verified"] += ["no job or reservation was lost"] if has_kept_all else []
        elif self._request["allows_job_loss"]:
            self._warn(f"The change has lost {counted.loss}, as slurm_allow_job_loss permits.")
        else:
            raise ChangeRefused(f"The change has lost {counted.loss}.")

    def review_rollback(self, client: Client) -> None:
        """There is nothing further to go back to, so this only reports."""
        if lockout := self._lockout(client):
            self._warn(lockout)
        self._count(client, ())

    def _rehearsed(self, request: RehearsalRequest, live: Workload | None) -> tuple[Loss, str, str]:
        """The loss, the start of a sentence about it, and what would keep a plain job from starting."""
        # Imported late, so that the other stages do not compile it.
        from . import rehearsal

        outcome = rehearsal.rehearse(request, live, Path(self._request["config_dir"]), self._request["bin_dir"])
        if not outcome.skipped_because:
            self._result["rehearsed"] = outcome.kept
            return (
                outcome.loss,
                f"In a rehearsal on {rehearsal.novelty(request['files'])}, slurmctld lost",
                outcome.obstacle,
            )
        lines = self._result["warnings"] if request["is_wanted"] else self._result["skipped"]
        lines.append(f"The change was not rehearsed, because {outcome.skipped_because}.")
        removed = self._request["change"]["scope"].get("partitions", [])
        jobs = rehearsal.jobs_that_may_list(removed, live, Path(request["state_directory"])) if live else []
        cause = "Slurm ends a job if any of the partitions that it was submitted to is removed."
        return Loss(jobs, []), f"{cause} Removing {', '.join(removed)} may lose", ""

    def _lockout(self, client: Client) -> str:
        """Says that the users who could submit before no longer can, if that is so."""
        if "submitters" not in self._baseline:
            return ""
        users, verdicts = self._baseline["submitters"], []

        def is_accepted() -> bool:
            verdicts.append(
                submissions.first_accepted(
                    client, self._request["submissions"]["job"], users, first=self._baseline["partition"]
                )
            )
            return bool(verdicts[-1].user)

        if wait_until(is_accepted, _SUBMISSION_SECONDS, client.clock):
            if self._baseline["was_default_accepted"] and not verdicts[-1].is_default:
                self._warn(f"A job that names no partition is no longer accepted: {verdicts[-1].refusal}.")
            self._result["verified"].append(f"a trial submission by {verdicts[-1].user} is accepted")
            return ""
        names = ", ".join(user["name"] for user in users)
        return f"Slurm no longer accepts a trial submission by {names}: {verdicts[-1].refusal}."

    def _judge_lockout(self, lockout: str, is_meant: bool) -> None:
        if is_meant:
            self._warn(
                f"{lockout} This is expected, because the change restricts partitions or takes them out of service."
            )
        elif self._request["submissions"]["allows_lockout"]:
            self._warn(f"{lockout} slurm_allow_lockout permits it.")
        else:
            fix = (
                "If jobs now need sbatch options, give them in slurm_proof_job. Or set slurm_allow_lockout to go ahead."
            )
            raise ChangeRefused(f"{lockout} {fix}")

    def _count(self, client: Client, broken_nodes: Collection[str]) -> Count | None:
        if "census" not in self._baseline:
            return None
        counted = count(self._baseline["census"], client.workload(), client.min_job_age(), broken_nodes)
        if counted.loss:
            self._result["lost"].append(str(counted.loss))
        return counted

    def _warn(self, line: str) -> None:
        self._result["warnings"].append(line)


class Count(NamedTuple):
    loss: Loss
    # The jobs that were lost with a node that was broken before the change.
    on_broken_nodes: list[CountedJob]
    # The jobs that are gone so long that Slurm may have forgotten how they ended.
    forgotten: list[CountedJob]


def census(workload: Workload, min_job_age: int) -> Census:
    jobs: list[CountedJob] = [
        {
            "number": job["number"],
            "id": job["id"],
            "state": job["state"],
            "user": job["user"],
            "nodes": job["nodes"],
            "reason": job["reason"],
            "end": job["end"],
        }
        for job in workload["jobs"]
        if is_active(job)
    ]
    return {
        "time": int(time.time()),
        "min_job_age": min_job_age,
        "jobs": jobs,
        "reservations": workload["reservations"],
    }


def count(before: Census, after: Workload, min_job_age: int, broken_nodes: Collection[str]) -> Count:
    now = time.time()
    may_forget = any(0 < age <= now - before["time"] + 1 for age in (before["min_job_age"], min_job_age))
    later = {job["number"]: job for job in after["jobs"]}
    arrays = {job["id"].partition("_")[0]: job for job in after["jobs"] if pending_tasks(job)}
    lost: list[CountedJob] = []
    on_broken_nodes: list[CountedJob] = []
    forgotten = []
    for job in before["jobs"]:
        row = later.get(job["number"]) or _row_of_array(job, arrays)
        if row is None and may_forget:
            forgotten.append(job)
        elif row is None or _was_cut_short(job, row, after):
            is_excused = not set(expand(job["nodes"])).isdisjoint(broken_nodes)
            (on_broken_nodes if is_excused else lost).append(job)
    gone = [name for name, each in before["reservations"].items() if name not in after["reservations"]]
    return Count(Loss(lost, [n for n in gone if before["reservations"][n]["end"] > now]), on_broken_nodes, forgotten)


def _row_of_array(task: CountedJob, arrays: Mapping[str, Job]) -> Job | None:
    """squeue folds a task that was requeued into the row of its array's other pending tasks."""
    array, __, index = task["id"].partition("_")
    row = arrays.get(array)
    return row if row and index.isdecimal() and any(int(index) in each for each in pending_tasks(row)) else None


def _was_cut_short(was: CountedJob, now: Job, after: Workload) -> bool:
    # A job that its owner cancels keeps the reason for which it was waiting.
    has_slurms_reason = now["reason"] in _SLURMS_REASONS and now["reason"] != was["reason"]
    if now["state"] in _ENDED_BY_SLURM or (has_slurms_reason and not is_active(now)):
        return True
    if not has_started(was):
        return False
    if now["state"] == "TIMEOUT":
        return not was["end"] or now["end"] < was["end"]
    # Users and preemption requeue jobs too, and a killed job is COMPLETING first. Here the node shows the cause.
    left = set(expand(was["nodes"])) - set(expand(now["nodes"]) if has_started(now) else ())
    has_lost_node = any(name not in after["nodes"] or is_down(after["nodes"][name]) for name in left)
    return now["state"] != "COMPLETED" and (has_lost_node or now["reason"] == "NodeDown")
