"""Names the users and the pending jobs that a change would stop, and refuses one that stops everybody."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Sequence

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.live.jobs import describe_jobs
from ....module_utils._slurm.protocol.surveys import Job
from ....module_utils._wording import some
from ..access.limits import RULES, RUNNING, SUBMITTED
from ..access.queue import stranded_jobs
from ..access.request import PLAIN_JOB, parse_options
from ..access.submission import judge
from ..access.verdict import Obstacle
from ..desired.checks import declared_test_job
from ..model.access import source_of
from ..model.model import Model
from .access_change import AccessChange
from .access_wording import Wording

_CAUSES_NAMED = 5
_FILTERS = ("JobSubmitPlugins", "CliFilterPlugins")


def stop_findings(model: Model, change: AccessChange) -> Iterator[Finding]:
    stops = list(Wording(change, model.secrets).stops(with_outsiders=change.locks_out))
    if not stops:
        return
    place = _place(model, stops[0].stop.obstacle, stops[0].users, change.default_partition)
    causes = some((each.text for each in stops), _CAUSES_NAMED, "; and ")
    said = f"After this change, {causes}." if change.before else f"With these settings, {causes}."
    if doubt := _doubt(change, [each.users[0] for each in stops]):
        message = f"{said} That cannot be known for sure, because {doubt} may change any job. Submit one to be sure."
        yield warning("users-stopped", message, place)
    elif not change.locks_out or _starts_test_job(model, change):
        fix = "" if all(each.stop.is_meant for each in stops) else " Correct that, unless it is meant."
        yield warning("users-stopped", said + fix, place)
    elif model.cluster.options["slurm_allow_lockout"]:
        yield warning("users-locked-out", f"{said} slurm_allow_lockout permits it.", place)
    else:
        fix = (
            "If jobs are to need sbatch options, give them in slurm_proof_job. Or set slurm_allow_lockout to go ahead."
        )
        yield error("users-locked-out", f"{said} That stops everybody who can work now. Correct it. {fix}", place)


def stranded_findings(model: Model, change: AccessChange, jobs: Sequence[Job]) -> Iterator[Finding]:
    if not change.before:
        return
    wording = Wording(change, model.secrets)
    for (obstacle, is_certain), own in stranded_jobs(jobs, change.before, change.for_queue).items():
        owners = {job["user"].lower() for job in own}
        if all(change.is_sure(obstacle, owner) for owner in owners):
            doubt = "" if is_certain else ", which does not hold up a job that was submitted without a time limit"
            message = (
                f"After this change, {describe_jobs(own)} would stay in the queue and never start: "
                f"{wording.cause(obstacle, owners)}{doubt}. "
                "Change them with `scontrol update job`, or tell their owners."
            )
            yield warning("jobs-stranded", message, _place(model, obstacle, owners, own[0]["partitions"]))


def _doubt(change: AccessChange, users: Collection[str]) -> str:
    """The plugin that may yet make these users' jobs start. None helps where every way has a limit of no jobs."""
    plugins = (change.after.cluster.origin(name) for name in _FILTERS)
    plugin = next((f"{each.name}={each.value}" for each in plugins if each.value), "")
    return (
        plugin
        if plugin and not all(_allows_no_job(each) for user in users for each in change.obstacles_of(user))
        else ""
    )


def _allows_no_job(obstacle: Obstacle | None) -> bool:
    origin = obstacle and obstacle.origin
    rule = origin and RULES.get(origin.entity, {}).get(origin.name)
    return bool(rule and rule.counts in (RUNNING, SUBMITTED))


def _starts_test_job(model: Model, change: AccessChange) -> bool:
    """With slurm_proof_job, a site says which options its jobs need."""
    try:
        job = parse_options(shlex.join(declared_test_job(model.cluster)["options"]))
    except ValueError:
        return False
    return job != PLAIN_JOB and any(judge(change.after, user, job).can_start for user in change.working)


def _place(model: Model, obstacle: Obstacle, users: Collection[str], partition: str) -> Place:
    if obstacle.origin:
        return source_of(model, obstacle.origin.for_user(min(users))).place
    return model.place_of_partition(partition)
