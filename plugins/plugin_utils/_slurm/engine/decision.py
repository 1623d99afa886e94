"""Decides, between two lists of tasks, how a run goes on: survey, plan, apply, roll back, or end."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from ....module_utils._findings import ERROR, Finding, has_errors
from ....module_utils._wording import indented
from ..._ansible.command_line import command_with
from ..._reports import warnings_line
from ..plan.consent import Consent
from ..plan.file_changes import FileDiff
from .closing import failure_lines, rehearsal_lines, summary_lines
from .progress import Progress
from .repeats import Repeat, repeat
from .schedule import Schedule, Task
from .stages import Call, Planned, Procedure, Stage

_NO_CLUSTER = ""


@dataclass
class Decision:
    """What to print, and which tasks come next. Without tasks, the run has ended."""

    tasks: list[Task] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    diffs: list[FileDiff] = field(default_factory=list)
    # The hosts that a new plan writes to.
    written: set[str] = field(default_factory=set)
    # Whether the run has ended in failure, for causes that `lines` give.
    has_failed: bool = False
    # Set where the tasks are a procedure's next round, which the role's rounds.yml takes.
    repeat: Repeat | None = None
    # The hosts that run the tasks.
    hosts: list[str] = field(default_factory=list)


def decide(schedule: Schedule, plan: Callable[[], Planned], check_mode: bool) -> Decision:
    """`plan` is called only where the surveys have changed."""
    decision = _decided(schedule, plan, check_mode)
    decision.hosts = sorted(schedule.working) if decision.tasks else []
    return decision


def _decided(schedule: Schedule, plan: Callable[[], Planned], check_mode: bool) -> Decision:
    if schedule.needs_plan and not any(progress.rollback for progress in schedule.progress.values()):
        return _planned(schedule, plan(), check_mode)
    if check_mode:
        return _end_of_check(schedule)
    return _rollback(schedule) or _repeated(schedule) or _end(schedule, check_mode)


def _repeated(schedule: Schedule) -> Decision | None:
    tasks, where = repeat(schedule)
    return Decision(tasks, repeat=where) if tasks else None


def _planned(schedule: Schedule, planned: Planned, check_mode: bool) -> Decision:
    if planned.survey_requests:
        stage = Stage("Read further details for the plan", Call.SURVEY, planned.survey_requests)
        return Decision(schedule.add({_NO_CLUSTER: [stage]}))
    schedule.warnings = list(dict.fromkeys(f for f in (*schedule.warnings, *planned.findings) if f.severity != ERROR))
    if has_errors(planned.findings):
        return _refused(schedule, planned)
    if planned.report:
        return Decision(lines=planned.report, findings=planned.findings)
    is_first = not schedule.progress
    schedule.consent = planned.consent
    lines = [line for procedure in planned.procedures for line in _plan_lines(procedure, is_first)]
    for procedure in planned.procedures:
        if is_first:
            schedule.progress[procedure.cluster] = Progress(procedure)
        else:
            schedule.progress[procedure.cluster].go_on_with(procedure)
    schedule.needs_plan = planned.plans_again and not check_mode
    written = {host for each in planned.procedures for stage in each.stages for host in stage.written_hosts()}
    stages = {each.cluster: each.check_stages if check_mode else each.stages for each in planned.procedures}
    if not schedule.needs_plan:
        for each in planned.procedures:
            stages[each.cluster] = [*stages[each.cluster], _counting(each, planned, written, schedule, check_mode)]
        possible = (each for own in stages.values() for stage in own for each in (stage, *stage.rollback.stages))
        schedule.rest_all_but({host for stage in possible for host in stage.requests})
    tasks = schedule.add(stages)
    decision = Decision(
        tasks, [] if check_mode and tasks else lines, planned.findings, planned.diffs if is_first else [], written
    )
    if not tasks:
        end = _end(schedule, check_mode)
        decision.lines += ["", *end.lines] if lines else end.lines
        decision.has_failed = end.has_failed
    return decision


def _counting(procedure: Procedure, planned: Planned, in_all: set[str], schedule: Schedule, check_mode: bool) -> Stage:
    """For the hosts that are written to, and that Ansible would not count as changed.

    Under --check those are all. Otherwise it counts a task for one server under the play's first host.
    """
    written = {host for stage in procedure.stages for host in stage.written_hosts()}
    if check_mode:
        name = "Show which hosts would change"
        written.update(procedure.rounds.hosts if procedure.rounds else ())
    else:
        name = "Show which servers have changed"
        servers = in_all & {host for each in planned.procedures for host in each.servers}
        written &= servers if len(servers & schedule.active) > 1 else set()
        written.difference_update(*(stage.written_hosts() for stage in procedure.stages if len(stage.requests) > 1))
    return Stage(name, Call.COUNT, {host: {} for host in sorted(written & schedule.active)})


def _end_of_check(schedule: Schedule) -> Decision:
    """The plans have waited for the rehearsals."""
    end = _end(schedule, check_mode=True)
    for progress in reversed(schedule.progress.values()):
        failure = failure_lines(progress) if progress.failures else []
        end.lines[:0] = [*_plan_lines(progress.procedure, True), *indented(rehearsal_lines(progress)), *failure, ""]
    return end


def _plan_lines(procedure: Procedure, is_first: bool) -> list[str]:
    """Packages bring files and a version of their own, so the plan that follows them is printed too."""
    heading = f"Plan for {procedure.title}{'' if is_first else ', now that its packages are installed'}:"
    return [heading, *indented(procedure.plan)] if procedure.plan else []


def _refused(schedule: Schedule, planned: Planned) -> Decision:
    """A run that has installed packages holds locks, and must release them before it fails."""
    shown = [line for procedure in planned.procedures for line in _plan_lines(procedure, is_first=True)]
    shown += _id_lines(planned.consent) if planned.consent.is_missing else []
    if not schedule.progress:
        return Decision(lines=shown, findings=planned.findings)
    errors = [str(finding) for finding in planned.findings if finding.severity == ERROR]
    unlocking = _rollback(schedule) or _end(schedule, check_mode=False)
    unlocking.lines[:0] = ["With the packages installed, the plan has errors:", *indented(errors), *shown]
    unlocking.findings = [finding for finding in planned.findings if finding.severity != ERROR]
    return unlocking


def _rollback(schedule: Schedule) -> Decision | None:
    """Starts the rollback of each cluster that has failed. If a second plan was to follow, every cluster stops."""
    for progress in schedule.progress.values():
        if schedule.needs_plan and not progress.rollback and progress.procedure.stages:
            progress.rollback = progress.procedure.stages[-1].rollback
    schedule.needs_plan = False
    failed = {name: each for name, each in schedule.progress.items() if each.rollback and not each.is_rolling_back}
    lines = [line for progress in failed.values() if progress.failures for line in failure_lines(progress)]
    for progress in failed.values():
        progress.is_rolling_back = True
        progress.verified.clear()
    tasks = schedule.add({name: progress.rollback.stages for name, progress in failed.items() if progress.rollback})
    if lines and not tasks:
        return Decision(lines=[*lines, "", *_end(schedule, False).lines], has_failed=True)
    return Decision(tasks, lines) if tasks else None


def _end(schedule: Schedule, check_mode: bool) -> Decision:
    lines = [line for progress in schedule.progress.values() for line in summary_lines(progress, check_mode)]
    if schedule.warnings and lines:
        lines.append(warnings_line(len(schedule.warnings)))
    has_failed = any(progress.has_failed for progress in schedule.progress.values())
    if schedule.consent.plan_id and not has_failed:
        lines += _id_lines(schedule.consent)
    return Decision(lines=lines, has_failed=has_failed)


def _id_lines(consent: Consent) -> list[str]:
    advice = [f"To apply only this exact plan, add -e slurm_plan_id={consent.plan_id}"]
    if consent.is_missing:
        command = command_with(sys.argv[1:], "slurm_plan_id", consent.plan_id)
        advice = ["This plan takes much away, so its id is needed. To apply it, run:", *command]
    return [f"Plan id: {consent.plan_id}", *indented(advice)]
