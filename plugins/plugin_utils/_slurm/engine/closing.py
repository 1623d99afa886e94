"""What the operator reads when a procedure has failed, and when a run ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ....module_utils._host.daemons import LEADS_TO_LOG
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import grouped, indented
from ..plan.summary import likely_origins
from .progress import Progress
from .stages import Rollback

# Past this many different causes, only the first line of each is shown.
_CAUSES_IN_FULL = 3


def failure_lines(progress: Progress) -> list[str]:
    procedure = progress.procedure
    origins = likely_origins(procedure.origins, progress.refusal) if progress.refusal else []
    places = (f"{origin.place}: this line changes: {origin.text}" for origin in origins)
    return [f"{procedure.title} has failed:", *indented([*_causes(progress.failures), *places])]


def rehearsal_lines(progress: Progress) -> list[str]:
    return [f"Rehearsed: {progress.rehearsed}"] if progress.rehearsed and not progress.rollback else []


def summary_lines(progress: Progress, check_mode: bool) -> list[str]:
    """Says what changed, what was verified and skipped, and which hosts were not updated."""
    procedure = progress.procedure
    if progress.rollback:
        lines = list(_outcome_of_failure(progress, progress.rollback))
        lines += [f"Lost: {work}. A rollback cannot bring that back." for work in dict.fromkeys(progress.lost)]
    elif not procedure.stages:
        lines = ["Changed: nothing."]
    elif check_mode:
        lines = ["Changed: nothing, because of --check."]
    else:
        changes = ["nothing, because every host has failed"] if progress.has_every_host_failed else procedure.changes
        lines = [*(f"Changed: {change}." for change in changes), *_tolerated(progress)]
    if procedure.unsurveyed:
        lines.append(
            f"Failed: {fold(procedure.unsurveyed)} was not set up. Fix the cause that its warning gives, "
            "and run the playbook again."
        )
    lines += [] if check_mode else rehearsal_lines(progress)
    lines += [f"Done: {line}." for line in progress.done]
    if verified := dict.fromkeys([*procedure.verified, *progress.verified]):
        lines.append(f"Verified: {'; '.join(verified)}.")
    lines += [f"Skipped: {line}" for line in dict.fromkeys(progress.skipped)]
    lines += [f"Warning: {line}" for line in dict.fromkeys(progress.warnings)]
    return [f"Summary for {procedure.title}:", *indented(lines)]


def _tolerated(progress: Progress) -> Iterator[str]:
    if progress.failures:
        is_drained = (
            not progress.procedure.needs_every_host and not progress.procedure.departing >= progress.failures.keys()
        )
        yield _not_updated(progress, progress.failures, "failed", is_drained)
        yield from indented(_causes(progress.failures))
    if progress.has_no_working_node:
        yield "No node of the cluster is working, so the run counts as failed. Repair one, and run site.yml again."


def _outcome_of_failure(progress: Progress, rollback: Rollback) -> Iterator[str]:
    if progress.kept_because:
        yield f"The change failed, but it stays in place, because {progress.kept_because}."
        yield "Fix the cause shown above, and run site.yml again."
        return
    if progress.is_server_unrestored:
        yield "The run failed, and a controller or database host could not be restored. Check `scontrol ping` now."
    elif progress.rollback_error:
        yield "The run failed, and the controller could not finish the rollback. Check `scontrol ping` now."
    else:
        yield rollback.outcome_for(bool(progress.lost))
        yield rollback.advice
    if progress.rollback_error and progress.rollback_error not in progress.failures.values():
        yield from indented([progress.rollback_error])
    if progress.rollback_error:
        yield "Once the controller is repaired, run site.yml, which finishes or repeats the change."
    if progress.unrestored:
        yield _not_updated(
            progress, progress.unrestored, "could not be restored", is_drained=not progress.rollback_error
        )
        new = {host: cause for host, cause in progress.unrestored.items() if cause != progress.failures.get(host)}
        yield from indented(_causes(new))


def _not_updated(progress: Progress, hosts: Iterable[str], what: str, is_drained: bool) -> str:
    meanwhile = " Until then, any compute node among them stays drained." if is_drained else ""
    fix = f"Repair it and run {progress.procedure.playbook}, which brings it up to date."
    return f"Not updated: {fold(hosts)} {what}. {fix}{meanwhile}"


def _causes(failures: Mapping[str, str]) -> list[str]:
    """Each cause once, with its hosts."""
    shown: dict[str, list[str]] = defaultdict(list)
    for position, (cause, hosts) in enumerate(grouped((cause, host) for host, cause in failures.items()).items()):
        shown[cause if position < _CAUSES_IN_FULL else cause.partition("\n")[0].removesuffix(LEADS_TO_LOG)] += hosts
    return [f"{fold(hosts)}: {cause}" for cause, hosts in shown.items()]
