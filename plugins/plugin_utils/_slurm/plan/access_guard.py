"""Names the users and the pending jobs that a change would stop, and refuses one that stops everybody."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Sequence

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.live.jobs import describe_jobs
from ....module_utils._slurm.protocol.surveys import Job
from ....module_utils._wording import some
from ..access.limits import RULES, RUNNING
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


def stop_findings(model: Model, change: AccessChange) -> Iterator[Finding]:
    stops = list(Wording(change, model.secrets).stops(with_outsiders=change.locks_out))
    if not stops:
        return
    place = _place(model, stops[0].stop.obstacle, stops[0].users, change.default_partition)
    causes = some((each.text for each in stops), _CAUSES_NAMED, "; and ")
    said = f"After this change, {causes}." if change.before else f"With these settings, {causes}."
    if change.job_filter and not all(_may_run_no_job(change, each.users[0]) for each in stops):
        doubt = f"That cannot be known for sure, because {change.job_filter} may change any job. Submit one to see."
        yield warning("users-stopped", f"{said} {doubt}", place)
    elif not change.locks_out or _starts_test_job(model, change):
        fix = "" if all(each.stop.is_meant for each in stops) else " Correct that, unless it is meant."
        yield warning("users-stopped", said + fix, place)
    elif model.cluster.options["slurm_allow_lockout"]:
        yield warning("users-locked-out", f"{said} slurm_allow_lockout permits it.", place)
    else:
        fix = (
            "If jobs are to need sbatch options, give them in slurm_proof_job. Or set slurm_allow_lockout to go ahead."
        )
        yield error("users-locked-out", f"{said} That hits everybody, so correct it. {fix}", place)


def stranded_findings(model: Model, change: AccessChange, jobs: Sequence[Job]) -> Iterator[Finding]:
    if not change.before:
        return
    wording, found = Wording(change, model.secrets), stranded_jobs(jobs, change.before, change.for_queue)
    sure = [each for each, own in found.items() if change.is_sure(each.obstacle, own[0]["user"].lower())]
    sure.sort(key=lambda each: -len(found[each]))
    for stranding in sure[:_CAUSES_NAMED]:
        own = found[stranding]
        owners = {job["user"].lower() for job in own}
        doubt = "" if stranding.is_certain else ", which does not hold up a job that was submitted without a time limit"
        place = _place(model, stranding.obstacle, owners, own[0]["partitions"])
        yield _stranded(own, wording.cause(stranding.obstacle, owners) + doubt, place)
    if rest := sure[_CAUSES_NAMED:]:
        reasons = some(sorted({each.obstacle.reason for each in rest}))
        own = [job for each in rest for job in found[each]]
        yield _stranded(own, f"other settings hold them up ({reasons})", model.cluster.inventory.place)


def _stranded(jobs: Sequence[Job], cause: str, place: Place) -> Finding:
    message = (
        f"After this change, {describe_jobs(jobs)} would stay in the queue and never start: {cause}. "
        "Change them with `scontrol update job`, or tell their owners."
    )
    return warning("jobs-stranded", message, place)


def _may_run_no_job(change: AccessChange, user: str) -> bool:
    """Whether each account and QOS has a limit of no running jobs. No plugin helps then, and no trial shows it."""
    origins = (obstacle and obstacle.origin for obstacle in change.obstacles_of(user))
    rules = [origin and RULES.get(origin.entity, {}).get(origin.name) for origin in origins]
    return bool(rules) and all(rule and rule.counts == RUNNING for rule in rules)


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
