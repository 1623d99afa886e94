"""The controller's steps for the playbook maintain."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping

from ...._host.commands import HostError, StillWorking, wait_until
from ...._wording import grouped
from ...hostlist import expand, fold
from ...live.jobs import describe_jobs
from ...live.maintenance import busy_until, choose, overdue
from ...live.reasons import BY_PLAYBOOK, is_in_maintenance
from ...protocol.changes import MaintenanceRequest, Window
from ...protocol.controller_steps import HoldNodes, MaintenanceStep, RoundStep
from ...protocol.records import Maintenance
from ..client import Client
from ..store import journal
from . import guard, node_service
from .context import Controller, StepTable
from .probes import Probes
from .verification import nodes_of

# How often the operator is told which jobs the run waits for.
_REPORT_SECONDS = 60


def hold_nodes(controller: Controller, step: HoldNodes) -> None:
    new: Maintenance = {
        "task": step["maintenance"]["task"],
        "nodes": step["nodes"],
        "done": step["done"],
        "time": int(time.time()),
        "waiting": {},
        "skipped": {},
    }
    journal.hold_nodes(controller.request["holder"], new, step["abandoned"])


def await_free_nodes(controller: Controller, step: MaintenanceStep) -> None:
    """Keeps the window filled until a node in it is free, or no node is left."""

    def has_outcome() -> bool:
        window = controller.result["baseline"]["window"] = _slide(controller, step["maintenance"])
        return bool(window["free"] or not window["remaining"])

    if not wait_until(has_outcome, _REPORT_SECONDS):
        waiting = _own(controller)["waiting"]
        jobs = describe_jobs(node_service.jobs_on(controller.client, waiting))
        raise StillWorking(f"{fold(waiting)} still runs {jobs}" if waiting else "choosing the next nodes")


def _slide(controller: Controller, request: MaintenanceRequest) -> Window:
    """Looks at the queue once, and drains and releases nodes to match."""
    client, own, now = controller.client, _own(controller), int(time.time())
    due = _remaining(own).difference(own["skipped"], expand(request["absent"]))
    nodes, jobs = node_service.known_nodes(client, due), client.jobs()
    drained, ends = {name for name, node in nodes.items() if is_in_maintenance(node)}, busy_until(jobs)
    # While any node is free, the busy ones have time to end their jobs.
    late = overdue(due, own["waiting"], now, controller.request["drain_seconds"]) if ends.keys() >= due else []
    if late:
        for job in jobs:
            for name in set(expand(job["nodes"])).intersection(late):
                own["skipped"].setdefault(name, describe_jobs([job]))
        due.difference_update(late)
    window, released = choose(due, drained, ends, request["size"])
    # In this order, no more nodes than allowed are out of service even for a moment.
    client.set_nodes(drained.intersection([*late, *released]), "UNDRAIN")
    # Recorded before the drain, so that a failure from here on puts them back.
    waiting = {name: own["waiting"].get(name, now) for name in window if name in ends or name not in drained}
    with journal.editing_maintenance(controller.run) as stored:
        stored.update({"waiting": waiting, "skipped": own["skipped"]})
    if node_service.to_drain({name: nodes[name] for name in window}, request["reason"], BY_PLAYBOOK):
        node_service.drain(client, window, request["reason"], BY_PLAYBOOK)
        # A job may have started before the drain.
        ends = busy_until(client.jobs())
    if free := [name for name in window if name not in ends]:
        with journal.editing_maintenance(controller.run) as stored:
            stored["waiting"] = {name: since for name, since in waiting.items() if name not in free}
    return {"free": free, "remaining": len(due)}


def recheck_jobs(controller: Controller, step: RoundStep) -> None:
    """Somebody may have resumed a node during the site's tasks. One that has a job waits for a later round."""
    client, contacts = controller.client, step["verification"]["nodes"]
    _own(controller)
    # The site's tasks may have restarted slurmctld.
    wait_until(client.answers, step["verification"]["seconds"])
    node_service.drain(client, contacts, step["maintenance"]["reason"], BY_PLAYBOOK)
    jobs = node_service.jobs_on(client, contacts)
    if busy := busy_until(jobs).keys() & contacts.keys():
        controller.result["busy_hosts"] = [contacts[name]["host"] for name in busy]
        controller.warn(
            f"The reboot of {fold(busy)} was put off, because it had been resumed and ran {describe_jobs(jobs)}."
        )


def resume_nodes(controller: Controller, step: RoundStep) -> None:
    """Fails if any node of the round has, once the others are back."""
    request, verification, client = step["maintenance"], step["verification"], controller.client
    hold = _own(controller)["hold"]
    # The controller may be one of the hosts that have just rebooted.
    wait_until(client.answers, verification["seconds"])
    if "only_nodes" not in hold:
        guard.resume(client, controller.run, controller.request["declared_drained"], {})
    failed = nodes_of(verification, controller.failed_hosts)
    node_service.drain(client, failed, f"{request['reason']} has failed", BY_PLAYBOOK)
    left_out = failed | nodes_of(verification, controller.earlier.get("busy_hosts", ()))
    due = [name for name in verification["nodes"] if name not in left_out]
    probes = Probes(client, verification, hold["since"])
    checked = node_service.check_and_resume(client, probes, verification["test_jobs"], due, BY_PLAYBOOK)
    with journal.editing_maintenance(controller.run) as own:
        own["done"] = fold({*expand(own["done"]), *due}.difference(checked.failed))
        if "only_nodes" in own["hold"]:
            own["hold"]["only_nodes"] = fold(_remaining(own))
    _report(controller, step, checked)
    if failed := failed.union(checked.failed):
        raise HostError(f"The run stops before the next nodes, because {fold(failed)} has failed.")


def finish_maintenance(controller: Controller, __: MaintenanceStep) -> None:
    own = _own(controller)
    for names, jobs in _by_cause(own["skipped"]):
        controller.warn(f"{names} was not maintained, because it ran {jobs}.")
    if remaining := fold(_remaining(own)):
        raise HostError(
            f"{remaining} has not been maintained. A warning gives the cause. "
            "To wait longer for jobs, set slurm_drain_timeout."
        )
    journal.release_nodes(controller.run, is_finished=True)
    if "only_nodes" not in own["hold"]:
        journal.unlock(controller.run)


def release_nodes(controller: Controller, __: MaintenanceStep) -> None:
    """After a failure, the nodes that were only waiting for their turn go back into service."""
    if not journal.holds_nodes(controller.run):
        return
    try:
        _undrain(controller.client, _own(controller)["waiting"])
    except (HostError, OSError) as failure:
        controller.warn(f"The nodes that were waiting for their turn stay drained: {failure}")
    journal.release_nodes(controller.run, is_finished=False)


def _undrain(client: Client, names: Collection[str]) -> None:
    if names:
        nodes = node_service.known_nodes(client, names)
        client.set_nodes((name for name, node in nodes.items() if is_in_maintenance(node)), "UNDRAIN")


def _report(controller: Controller, step: RoundStep, checked: node_service.Checked) -> None:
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


def _own(controller: Controller) -> Maintenance:
    """Fails if the run no longer holds its nodes."""
    with journal.editing_maintenance(controller.run) as own:
        return own


def _remaining(maintenance: Maintenance) -> set[str]:
    return set(expand(maintenance["nodes"])).difference(expand(maintenance["done"]))


def _by_cause(causes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    return ((fold(names), cause) for cause, names in grouped((cause, name) for name, cause in causes.items()).items())


STEPS: StepTable = {
    "hold_nodes": hold_nodes,
    "await_free_nodes": await_free_nodes,
    "recheck_jobs": recheck_jobs,
    "resume_nodes": resume_nodes,
    "finish_maintenance": finish_maintenance,
    "release_nodes": release_nodes,
}
