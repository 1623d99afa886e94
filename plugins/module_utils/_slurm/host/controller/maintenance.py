"""The controller's steps for the playbook maintain."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from ...._host.commands import HostError, StillWorking, wait_until
from ...._wording import grouped
from ...hostlist import expand, fold
from ...live.jobs import describe_jobs
from ...live.reasons import BY_PLAYBOOK, is_in_maintenance
from ...protocol.changes import MaintenanceRequest
from ...protocol.controller_steps import BatchStep, MaintenanceStep
from ..store import journal
from . import guard, node_service
from .context import Controller, StepTable
from .verification import nodes_of, probes_for

# How often the operator is told which jobs the run waits for.
_REPORT_SECONDS = 60


def drain_batch(controller: Controller, step: MaintenanceStep) -> None:
    request = step["maintenance"]
    with journal.editing(controller.run) as record:
        record["maintenance"] = {
            "task": request["task"],
            "done": fold(_done(step["maintenance"])),
            "time": int(time.time()),
        }
    node_service.drain(controller.client, expand(step["maintenance"]["batch"]), request["reason"], BY_PLAYBOOK)


def await_batch(controller: Controller, step: BatchStep) -> None:
    """A node that still runs jobs after the wait goes back into service, and skips the rest of the batch."""
    journal.renew(controller.run)
    client, batch = controller.client, expand(step["maintenance"]["batch"])
    remaining = controller.request["drain_seconds"] - controller.waited
    if wait_until(lambda: not node_service.jobs_on(client, batch), min(remaining, _REPORT_SECONDS)):
        return
    jobs = node_service.jobs_on(client, batch)
    busy = {name for job in jobs for name in expand(job["nodes"])}.intersection(batch)
    if busy and remaining > _REPORT_SECONDS:
        raise StillWorking(f"{fold(busy)} still runs {describe_jobs(jobs)}")
    controller.result["busy_hosts"] = [step["verification"]["nodes"][name]["host"] for name in busy]
    client.set_nodes(
        (name for name, node in client.nodes().items() if name in busy and is_in_maintenance(node)), "UNDRAIN"
    )
    if busy:
        controller.warn(f"{fold(busy)} was not maintained, because it runs {describe_jobs(jobs)}.")


def resume_batch(controller: Controller, step: BatchStep) -> None:
    """Fails if any node of the batch has, once the others are back."""
    request, client = step["maintenance"], controller.client
    # The controller may be one of the hosts that have just rebooted.
    wait_until(client.answers, step["verification"]["seconds"])
    guard.resume(client, controller.run, controller.request["declared_drained"], {})
    failed = nodes_of(step["verification"], controller.failed_hosts)
    node_service.drain(client, failed, f"{request['reason']} has failed", BY_PLAYBOOK)
    left_out = failed | nodes_of(step["verification"], controller.earlier.get("busy_hosts", ()))
    due = [name for name in expand(step["maintenance"]["batch"]) if name not in left_out]
    checked = node_service.check_and_resume(
        client, probes_for(controller, step["verification"]), step["verification"]["test_jobs"], due, BY_PLAYBOOK
    )
    with journal.editing(controller.run) as record:
        done = fold(_done(step["maintenance"]).union(due).difference(checked.failed))
        record["maintenance"] = {"task": request["task"], "done": done, "time": int(time.time())}
    _report(controller, step, checked)
    if failed := failed.union(checked.failed):
        raise HostError(f"The run stops before the next batch, because {fold(failed)} has failed.")


def finish_maintenance(controller: Controller, step: MaintenanceStep) -> None:
    if remaining := fold(set(expand(step["maintenance"]["nodes"])) - _done(step["maintenance"])):
        raise HostError(
            f"{remaining} has not been maintained. A warning gives the cause. "
            "To wait longer for jobs, set slurm_drain_timeout."
        )
    with journal.releasing(controller.run) as record:
        record.pop("maintenance", None)


def _report(controller: Controller, step: BatchStep, checked: node_service.Checked) -> None:
    if tested := fold(name for name in checked.resumed if name not in checked.untested):
        controller.result["done"].append(f"resumed {tested}, after a test job on each")
    for names, cause in _by_cause(checked.untested):
        controller.warn(f"{names} was resumed without a test job, because {cause}.")
    controller.result["warnings"] += checked.warnings
    for names, reason in _by_cause(checked.left):
        controller.result["skipped"].append(f"{names} was maintained, and stays out of service as before ({reason}).")
    for name, cause in checked.failed.items():
        host = step["verification"]["nodes"][name]["host"]
        controller.result["failed_hosts"][host] = f"The node does not work after its maintenance ({cause})."
    controller.result["changed"] = True


def _done(request: MaintenanceRequest) -> set[str]:
    """The nodes that this run, or the unfinished one that it continues, has maintained."""
    stored = journal.read_record().get("maintenance")
    is_this_run = stored and stored["task"] == request["task"] and not request["is_first"]
    return set(expand(stored["done"] if stored and is_this_run else request["done"]))


def _by_cause(causes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    return ((fold(names), cause) for cause, names in grouped((cause, name) for name, cause in causes.items()).items())


STEPS: StepTable = {
    "drain_batch": drain_batch,
    "await_batch": await_batch,
    "resume_batch": resume_batch,
    "finish_maintenance": finish_maintenance,
}
