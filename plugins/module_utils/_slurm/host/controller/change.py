"""The controller's steps that open and close a run: the lock, the record of the change, and the rollback's guard."""

from __future__ import annotations

import contextlib
from functools import partial

from ...._host import daemons, packages
from ...._host.commands import ChangeRefused, HostError, NoAnswer, wait_until
from ...._host.storage import DamagedRecord
from ...live.jobs import describe_jobs, jobs_in_scope
from ...protocol.controller_steps import (
    Begin,
    BeginRepair,
    ClearJobs,
    DeleteNodes,
    DownloadUpgrades,
    Finish,
    GuardRollback,
    KeepPartitions,
    ParseFiles,
    PlainStep,
    TakeLock,
)
from ...protocol.records import ClusterRecord
from ...protocol.surveys import Job
from ..client import trial_client
from ..node.closed_start import restart_slurmctld
from ..store import journal
from . import guard, safeguards
from .context import Controller, StepTable
from .test_job_access import Reservation, remove_leftovers

# A cancelled test job takes a moment to go.
_TEST_JOB_SECONDS = 5


def lock(controller: Controller, step: TakeLock) -> None:
    holder, serial = controller.request["holder"], controller.request["serial"]
    dead = [each for each in journal.read_repairs() if each["run"] in step["abandoned_holds"]]
    journal.acquire(holder, serial, step["abandoned_run"], step["breaks_lock"], step["abandoned_holds"])
    if dead and not controller.request["was_down"]:
        with controller.working_client() as client:
            for each in dead:
                Reservation.of(client, each).delete()
                controller.result["warnings"] += remove_leftovers(client, each)


def parse_files(controller: Controller, step: ParseFiles) -> None:
    with trial_client(step["files"], controller.request["bin_dir"]) as trial:
        parsed = trial.parses()
    if not parsed.ok:
        raise ChangeRefused(f"Slurm's own parser refuses the new files:\n{parsed.said}")


def download_upgrades(__: Controller, step: DownloadUpgrades) -> None:
    """It only fills the package manager's cache, so --check takes this step too."""
    packages.download_upgrades(step["packages"], step["pin"])


def clear_jobs(controller: Controller, step: ClearJobs) -> None:
    controller.released = list(step["scope"].get("reservations", ()))
    if step["scope"] or controller.awaited_jobs or controller.doomed_jobs:
        safeguards.clear_jobs(controller, step["scope"])


def begin(controller: Controller, step: Begin) -> None:
    """From here on the change counts as under way, until it is finished or undone."""
    if controller.request["was_down"] and step["pending"].get("reversible"):
        controller.result["skipped"].append("No job was counted and no submission tried, because slurmctld was down.")
    if step["pending"]:
        with journal.editing(controller.run) as record:
            record["pending"] = step["pending"]


def begin_repair(controller: Controller, step: BeginRepair) -> None:
    """If the run is killed, the next one restarts these hosts' daemons, and no others."""
    with journal.editing(controller.run) as record:
        record["behind"] = sorted({*record.get("behind", ()), *step["hosts"]})


def keep_partitions(controller: Controller, step: KeepPartitions) -> None:
    if "kept_because" in controller.result:
        return
    try:
        with controller.running_client() as client:
            guard.keep_partitions(client, controller.request, step["partitions"])
    except HostError:
        # A rollback goes on without an answer, and must not open the partitions either.
        guard.keep_partitions(None, controller.request, step["partitions"])


def delete_nodes(controller: Controller, step: DeleteNodes) -> None:
    """A dynamic node is in no file, so Slurm keeps it until it is deleted."""
    deleted = controller.client.run("scontrol", "delete", f"NodeName={step['nodes']}")
    if not deleted.ok:
        controller.warn(f"Slurm still lists {step['nodes']}: {deleted.said}")


def finish(controller: Controller, step: Finish) -> None:
    """Records the verified files, and unlocks the cluster."""
    with journal.releasing(controller.run) as record:
        record["behind"] = _behind(controller, record)
        if controller.is_repair:
            own = step["machines"].keys() & controller.request["own_hosts"]
            record.setdefault("machines", {}).update({host: step["machines"][host] for host in own})
        else:
            record.update({"files": step["files"], "machines": step["machines"]})
            record.update({"partitions": step["partitions"], "vaulted": step["vaulted"]})
            record.pop("pending", None)
            record.pop("rotating", None)
            record.pop("restoring", None)
    controller.result["changed"] = True


def begin_rotation(controller: Controller, __: PlainStep) -> None:
    with journal.editing(controller.run) as record:
        record["rotating"] = True


def finish_rotation(controller: Controller, __: PlainStep) -> None:
    _resume(controller)
    with journal.releasing(controller.run) as record:
        record["behind"] = _behind(controller, record)
        if not controller.earlier["is_controller_behind"]:
            record.pop("rotating", None)


def guard_rollback(controller: Controller, step: GuardRollback) -> None:
    """Jobs may have started on what the change added, and taking it away again would lose them."""
    if not _holds_or_retakes_lock(controller):
        controller.result["kept_because"] = "this run no longer holds the cluster's lock"
        return
    if not step["scope"] or not daemons.is_alive("slurmctld"):
        return
    try:
        jobs = _jobs_after_drain(controller, step)
    except HostError as failure:
        # A slurmctld that is silent even after a restart serves nobody, and only the rollback can bring it back.
        controller.warn(f"The rollback could not look for jobs on what the change added: {failure}")
        return
    if jobs:
        controller.required_states = {}
        controller.result["kept_because"] = f"undoing it would now lose {describe_jobs(jobs)}"
        unlock(controller)


def finish_rollback(controller: Controller, __: PlainStep) -> None:
    safeguards.review_rollback(controller)
    with journal.editing(controller.run) as record:
        record["behind"] = _behind(controller, record)
        if not (controller.earlier["is_controller_behind"] or controller.is_repair):
            record.pop("pending", None)


def unlock(controller: Controller, __: PlainStep | None = None) -> None:
    """Resumes drained nodes and partitions, then unlocks. An unfinished change stays recorded for the next run."""
    if journal.holds(controller.run):
        _resume(controller)
        journal.unlock(controller.run)


def release_hold(controller: Controller) -> None:
    """Lets users' jobs start again. A killed run may have left its hold too."""
    if controller.baseline.get("is_holding") or controller.request["was_locked"]:
        with controller.working_client() as client:
            Reservation.of(client, controller.request["holder"]).delete()
            if controller.request["was_locked"]:
                controller.result["warnings"] += remove_leftovers(client, controller.request["holder"])
        controller.result["baseline"]["is_holding"] = False


def _resume(controller: Controller) -> None:
    try:
        if controller.baseline.get("is_holding") and daemons.is_alive("slurmctld"):
            release_hold(controller)
        if "closed" in journal.read_record() and daemons.is_alive("slurmctld"):
            with controller.working_client() as client:
                guard.resume(client, controller.run, controller.request["declared_drained"], controller.required_states)
    except (HostError, OSError) as failure:
        controller.warn(f"What the run has drained stays so until the next run: {failure}")


def _jobs_after_drain(controller: Controller, step: GuardRollback) -> list[Job]:
    client, scope = controller.client, step["scope"]
    # Where the drain cannot be recorded, the jobs are still looked for.
    with contextlib.suppress(HostError, OSError):
        try:
            guard.drain(client, controller.run, scope)
        except NoAnswer:
            # It may have started jobs before it fell silent, and a new slurmctld finds them in the saved queue.
            guard.keep_partitions(None, controller.request, step["partitions"])
            restart_slurmctld(partial(daemons.restart, "slurmctld"))
            guard.drain(client, controller.run, scope)
    wait_until(lambda: not jobs_in_scope(client.jobs(), scope), _TEST_JOB_SECONDS)
    return jobs_in_scope(client.jobs(), scope)


def _holds_or_retakes_lock(controller: Controller) -> bool:
    """A lock that was removed or damaged is taken again, unless a change has been finished since."""
    with contextlib.suppress(DamagedRecord):
        if journal.holds(controller.run):
            return True
    try:
        journal.acquire(controller.request["holder"], controller.request["serial"], "", breaks_lock=True)
    except HostError:
        return False
    return True


def _behind(controller: Controller, record: ClusterRecord) -> list[str]:
    """Repairs may have begun or ended since the plan was made, so the other hosts' entries stay as they are now."""
    others = set(record.get("behind", ())).difference(controller.request["own_hosts"])
    return sorted({*others, *controller.request["behind"], *controller.failed_hosts})


STEPS: StepTable = {
    "lock": lock,
    "parse_files": parse_files,
    "download_upgrades": download_upgrades,
    "clear_jobs": clear_jobs,
    "begin": begin,
    "begin_repair": begin_repair,
    "keep_partitions": keep_partitions,
    "delete_nodes": delete_nodes,
    "finish": finish,
    "begin_rotation": begin_rotation,
    "finish_rotation": finish_rotation,
    "guard_rollback": guard_rollback,
    "finish_rollback": finish_rollback,
    "unlock": unlock,
}
