"""doctor and history, which change nothing."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import ERROR, Finding, error, has_errors, warning
from ....module_utils._host.history import HistoryEntry
from ....module_utils._wording import some
from ..._reports import history_lines, write_report
from .plan import Plan
from .play import YarnPlay, wishes_of

# The warnings that are about the cluster as it is, and not about a change or the inventory's style.
_SYMPTOMS = ("manager-down", "live-file-broken", "file-not-in-use", "label-unknown", "application-stranded")
_MOST_SHOWN = 10


def doctor(play: YarnPlay, check_mode: bool) -> list[str]:
    """Returns the lines of a report without errors, and leaves what is wrong in the play's findings."""
    play.accesses()
    lines = _undeclared(play)
    for cluster in [] if has_errors(play.findings) else play.clusters:
        # A queue that the inventory lacks is drift here, and nothing to refuse.
        plan = play.plan(cluster, wishes_of(cluster)._replace(removals=["true"]), needs_all=False)
        if plan:
            play.findings += _symptoms(plan)
            lines.append(
                f"{cluster.name} (YARN): nothing is broken on {', '.join(each.host for each in plan.managers)}"
            )
    play.findings[:] = play.run.secrets.hidden_findings(play.findings)
    clusters = (*play.clusters, *play.undeclared)
    if not check_mode:
        destinations = {each.options["doctor_dest"]: each.options.place("doctor_dest") for each in clusters}
        play.findings += write_report("yarn", play.findings, destinations)
    return [] if has_errors(play.findings) else lines


def _symptoms(plan: Plan) -> Iterator[Finding]:
    for found in plan.findings:
        if found.code == "manager-down" and not plan.active:
            yield found._replace(severity=ERROR)
        elif found.code in (*_SYMPTOMS, "store-not-shared") or (
            found.severity == ERROR and found.code != "application-loss"
        ):
            yield found
    for observed in plan.managers:
        if observed.is_interrupted:
            message = (
                f"{observed.host}: a change was interrupted, so a queue may be stopped. site.yml will repair this."
            )
            yield error("change-interrupted", message, observed.place)
        elif observed.host in plan.work:
            what = "its queues are" if plan.work[observed.host][0] == "refresh" else "its file is"
            changes = some(plan.differences[observed.host], _MOST_SHOWN, "; ") or "rewrite the file"
            message = f"{observed.host}: {what} not as the inventory declares. The plan of site.yml is: {changes}."
            yield warning("config-drift", message, observed.place)


def history(play: YarnPlay) -> list[str]:
    """Each host records its own part of a change, so the entries are joined by their id."""
    play.accesses()
    lines = _undeclared(play)
    for cluster in [] if has_errors(play.findings) else play.clusters:
        changes: dict[str, HistoryEntry] = {}
        for host, entries in play.answers(cluster).items():
            for entry in entries:
                own = [f"{host}: {line}" for line in entry["outcome"]]
                entry["outcome"] = []
                changes.setdefault(entry["id"], entry)["outcome"] += own
        lines += history_lines(f"{cluster.name} (YARN)", sorted(changes.values(), key=lambda entry: entry["time"]))
    return lines


def _undeclared(play: YarnPlay) -> list[str]:
    return [f"{cluster.name} (YARN) has no yarn_queues, so it is not managed." for cluster in play.undeclared]
