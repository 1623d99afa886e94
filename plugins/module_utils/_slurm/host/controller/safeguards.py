"""The controller's steps that rehearse, count the jobs and try submissions, and what follows: a refusal or a line."""

from __future__ import annotations

import base64
import json
import time
import zlib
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
from ...protocol.changes import Census, JobScope, RehearsalRequest, SubmissionRequest
from ...protocol.controller_steps import CheckTestUser, CountWork, Rehearse, TrySubmissions
from ...protocol.surveys import CountedJob, Job, Workload
from ..client import Client
from ..store import journal
from . import guard, rehearsal, submissions
from .context import Controller, StepTable

_ALLOW = "Set slurm_allow_job_loss to go ahead."
# A node that has just been resumed takes a moment to count as available.
_SUBMISSION_SECONDS = 3
# The scheduler looks at the queue within this time after a change.
_SCHEDULER_SECONDS = 3
_ENDED_BY_SLURM = ("NODE_FAIL", "BOOT_FAIL")
_AFTER_PREEMPTION = ("PREEMPTED", "PENDING", "REQUEUED")
# The reasons with which slurmctld itself fails or cancels a job.
_SLURMS_REASONS = ("SystemFailure", "InvalidAccount", "InvalidQOS", "NodeDown")


def check_test_user(__: Controller, step: CheckTestUser) -> None:
    submissions.require_user(step["user"])


def rehearse(controller: Controller, step: Rehearse) -> None:
    """It changes nothing and needs no lock, so --check takes this step too."""
    controller.rehearsal, request = step, step["rehearsal"]
    with controller.running_client() as client:
        # Without a rehearsal, the queue matters only where a partition goes.
        live = client.workload() if client and (not request["skipped_because"] or step["scope"]) else None
        if client and live:
            controller.queue = live["jobs"]
            request = {**request, "job": submissions.as_ordinary_user(client, request["job"], live["jobs"])}
    loss, verb, obstacle = _rehearsed(controller, request, step["scope"], live)
    _judge_loss(controller, step, loss, verb, live)
    if obstacle:
        lockout = f"In a rehearsal, a plain job would start in no partition ({obstacle})."
        _judge_lockout(controller, step["submissions"], lockout, is_meant=bool(step["submissions"]["restricted"]))


def try_submissions(controller: Controller, step: TrySubmissions) -> None:
    request = step["submissions"]
    submissions.require_user(request["job"]["user"])
    with controller.working_client() as client:
        queue = controller.queue or client.jobs()
        users = submissions.choose_users(client, request["job"], queue, shut_out=set(request["shut_out"]))
        verdict = submissions.first_accepted(client, request["job"], users, request["restricted"])
    if verdict.user:
        controller.result["baseline"]["trial"] = {
            **request,
            "users": users,
            "partition": verdict.partition,
            "was_default_accepted": verdict.is_default,
        }
    else:
        controller.result["skipped"].append(
            f"No trial submission was accepted even before the change ({verdict.refusal or 'there is no user'}). "
            "If your cluster demands a certain user or sbatch options, set slurm_proof_user and slurm_proof_job."
        )


def count_work(controller: Controller, step: CountWork) -> None:
    with controller.working_client() as client:
        counted = census(client.workload(), client.min_job_age(), step["exposed"])
    if controller.is_repair:
        # What becomes of the other jobs, and of reservations, may be another run's doing.
        own = set(expand(controller.request["holder"]["only_nodes"]))
        counted["jobs"] = [job for job in counted["jobs"] if job["nodes"] and not own.isdisjoint(expand(job["nodes"]))]
        counted["reservations"] = {}
    for name in controller.released:
        counted["reservations"].pop(name, None)
    controller.result["baseline"]["census"] = base64.b64encode(zlib.compress(json.dumps(counted).encode())).decode()


def clear_jobs(controller: Controller, scope: JobScope) -> None:
    """Drains what the change affects. Returns once it would lose no job, or slurm_allow_job_loss is set."""
    seconds, is_allowed = controller.request["drain_seconds"], controller.request["allows_job_loss"]
    with controller.working_client() as client:
        guard.drain(client, controller.run, scope)
        jobs = guard.wait_for_jobs(client, controller.run, scope, seconds, controller.awaited_jobs)
        loss = Loss(jobs, reservations_in_scope(client.reservations(), scope))
        if loss and not is_allowed:
            waited = f" after {seconds} seconds" if seconds else ", submitted since the plan was made"
            fix = "Set slurm_drain_timeout to wait longer, or slurm_allow_job_loss to go ahead."
            raise HostError(f"This change would lose {loss}{waited}. {fix}")
        if controller.awaited_jobs and controller.rehearsal:
            # Others like them may have come in meanwhile.
            rehearse(controller, {**controller.rehearsal, "may_wait": False})
        cancel_if_allowed(controller, client, scope, controller.doomed_jobs)


def cancel_if_allowed(controller: Controller, client: Client, scope: JobScope, others: Collection[str] = ()) -> None:
    if controller.request["allows_job_loss"] and (jobs := guard.cancel(client, controller.run, scope, others)):
        controller.result["lost"].append(describe_jobs(jobs))
        controller.warn(f"Cancelled {describe_jobs(jobs)}, as slurm_allow_job_loss permits.")


def verify_submissions(controller: Controller) -> None:
    if lockout := _lockout(controller):
        trial = controller.baseline["trial"]
        _judge_lockout(controller, trial, lockout, is_meant=trial["partition"] in trial["restricted"])


def verify_work(controller: Controller, broken_nodes: Collection[str]) -> None:
    if not (counted := _counted(controller, broken_nodes)):
        return
    is_allowed = controller.request["allows_job_loss"]
    if counted.on_broken_nodes:
        controller.warn(f"A node that was already broken has lost {describe_jobs(counted.on_broken_nodes)}.")
    if counted.forgotten:
        unknown = f"Slurm no longer knows how {describe_jobs(counted.forgotten)} ended, because of MinJobAge."
        controller.result["skipped"].append(unknown)
    if counted.loss and not is_allowed:
        raise ChangeRefused(f"The change has lost {counted.loss}.")
    if counted.loss:
        controller.warn(f"The change has lost {counted.loss}, as slurm_allow_job_loss permits.")
    elif not (counted.on_broken_nodes or counted.forgotten or is_allowed):
        controller.result["verified"].append("no job or reservation was lost")


def review_rollback(controller: Controller) -> None:
    """There is nothing further to go back to, so this only reports."""
    if lockout := _lockout(controller):
        controller.warn(lockout)
    _counted(controller, ())


def _rehearsed(
    controller: Controller, request: RehearsalRequest, scope: JobScope, live: Workload | None
) -> tuple[Loss, str, str]:
    """The loss, the start of a sentence about it, and what would keep a plain job from starting."""
    outcome = rehearsal.rehearse(request, live, controller.config_dir, controller.request["bin_dir"])
    if not outcome.skipped_because:
        controller.result["rehearsed"] = outcome.kept
        verb = f"In a rehearsal on {rehearsal.novelty(request['files'])}, slurmctld lost"
        return outcome.loss, verb, outcome.obstacle
    lines = controller.result["warnings"] if request["is_wanted"] else controller.result["skipped"]
    lines.append(f"The change was not rehearsed, because {outcome.skipped_because}.")
    removed = scope.get("partitions", [])
    jobs = rehearsal.jobs_that_may_list(removed, live, Path(request["state_directory"])) if live else []
    cause = "Slurm ends a job if any of the partitions that it was submitted to is removed."
    return Loss(jobs, []), f"{cause} Removing {', '.join(removed)} may lose", ""


def _judge_loss(controller: Controller, step: Rehearse, loss: Loss, verb: str, live: Workload | None) -> None:
    # The rules have named these already, and clear_jobs() deals with them.
    known = {job["number"] for job in jobs_in_scope(live["jobs"], step["scope"])} if live else set()
    lost = [name for name in loss.reservations if name not in step["scope"].get("reservations", ())]
    loss = Loss([job for job in loss.jobs if job["number"] not in known], lost)
    if not loss:
        return
    seconds, is_allowed = controller.request["drain_seconds"], controller.request["allows_job_loss"]
    if step["may_wait"] and live and (is_allowed or not loss.reservations):
        controller.awaited_jobs = [job["number"] for job in loss.jobs]
        controller.warn(f"{verb} {loss}. The change first waits up to {seconds} seconds.")
    elif is_allowed:
        controller.warn(f"{verb} {loss}. slurm_allow_job_loss permits it.")
    else:
        is_upgrade = step["rehearsal"]["files"]["packages"]
        can_wait = not (loss.reservations or seconds or is_upgrade)
        raise ChangeRefused(f"{verb} {loss}. {WAIT_OR_ALLOW if can_wait else _ALLOW}")
    # Without a rehearsal it is not certain which jobs end, so none is cancelled.
    if is_allowed and live and "rehearsed" in controller.result:
        controller.doomed_jobs = [job["number"] for job in loss.jobs]


def _lockout(controller: Controller) -> str:
    """Says that the users who could submit before no longer can, if that is so."""
    if (trial := controller.baseline.get("trial")) is None:
        return ""
    client, verdicts = controller.client, []

    def is_accepted() -> bool:
        verdicts.append(submissions.first_accepted(client, trial["job"], trial["users"], first=trial["partition"]))
        return bool(verdicts[-1].user)

    if wait_until(is_accepted, _SUBMISSION_SECONDS, client.clock):
        if trial["was_default_accepted"] and not verdicts[-1].is_default:
            controller.warn(f"A job that names no partition is no longer accepted: {verdicts[-1].refusal}.")
        controller.result["verified"].append(f"a trial submission by {verdicts[-1].user} is accepted")
        return ""
    names = ", ".join(user["name"] for user in trial["users"])
    return f"Slurm no longer accepts a trial submission by {names}: {verdicts[-1].refusal}."


def _judge_lockout(controller: Controller, request: SubmissionRequest, lockout: str, is_meant: bool) -> None:
    if is_meant:
        controller.warn(
            f"{lockout} This is expected, because the change restricts partitions or takes them out of service."
        )
    elif request["allows_lockout"]:
        controller.warn(f"{lockout} slurm_allow_lockout permits it.")
    else:
        fix = "If jobs now need sbatch options, give them in slurm_proof_job. Or set slurm_allow_lockout to go ahead."
        raise ChangeRefused(f"{lockout} {fix}")


def _counted(controller: Controller, broken_nodes: Collection[str]) -> Count | None:
    if "census" not in controller.baseline:
        return None
    before: Census = json.loads(zlib.decompress(base64.b64decode(controller.baseline["census"])))
    client, preempted = controller.client, set()
    if before["exposed"]:
        time.sleep(_SCHEDULER_SECONDS)
        preempted = {number for number, when in client.job_field("PreemptTime").items() if when.isdecimal()}
    others = (each["only_nodes"] for each in journal.read_repairs() if each["run"] != controller.run)
    broken_nodes = {*broken_nodes, *(name for nodes in others for name in expand(nodes))}
    counted = count(before, client.workload(), client.min_job_age(), broken_nodes, preempted)
    if counted.loss:
        controller.result["lost"].append(str(counted.loss))
    return counted


class Count(NamedTuple):
    loss: Loss
    # The jobs that were lost with a node that was broken before the change.
    on_broken_nodes: list[CountedJob]
    # The jobs that are gone so long that Slurm may have forgotten how they ended.
    forgotten: list[CountedJob]


def census(workload: Workload, min_job_age: int, exposed: Collection[list[str]] = ()) -> Census:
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
        "exposed": [
            job["number"] for job in workload["jobs"] if has_started(job) and [job["partitions"], job["qos"]] in exposed
        ],
    }


def count(
    before: Census, after: Workload, min_job_age: int, broken_nodes: Collection[str], preempted: Collection[str] = ()
) -> Count:
    """`preempted` has the numbers of the jobs that Slurm has marked so. One that it has requeued loses that mark."""
    now, exposed = time.time(), set(before["exposed"])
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
        elif row and job["number"] in exposed and (job["number"] in preempted or row["state"] in _AFTER_PREEMPTION):
            lost.append(job)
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


STEPS: StepTable = {
    "check_test_user": check_test_user,
    "rehearse": rehearse,
    "try_submissions": try_submissions,
    "count_work": count_work,
}
