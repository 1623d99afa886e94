"""What Slurm's and YARN's playbooks report in the same form: a plan's id, the history, and doctor's file."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..module_utils._findings import ERROR, WARNING, Finding, Place, error, has_errors
from ..module_utils._host import storage
from ..module_utils._host.commands import explained
from ..module_utils._host.history import HistoryEntry
from ..module_utils._wording import indented
from ._ansible import workspace
from ._ansible.ansible_internals import has_hosts_within_limit
from ._inventory.run import Run

_DIGITS = 12


def plan_id(essence: str) -> str:
    return storage.digest(essence.encode())[:_DIGITS]


def plan_changed(variable: str, given: str, place: Place) -> Finding:
    message = (
        f"The plan is no longer {given}: the inventory, the cluster or the play's hosts have changed since. "
        f"Run with --check and without {variable}, and review the new plan."
    )
    return error("plan-changed", message, place)


def warnings_line(count: int) -> str:
    """For a summary, which repeats none of them."""
    return f"  Warnings: {count}, each on a line that starts with [WARNING]."


def history_lines(cluster: str, changes: Sequence[HistoryEntry]) -> Iterator[str]:
    yield f"History of {cluster}, the oldest change first:" if changes else f"{cluster} has no history yet."
    for change in changes:
        when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(change["time"]))
        source = change["commit"] or "an inventory outside git"
        yield ""
        yield f"{when}: {change['playbook']}, by {change['user']} on {change['machine']}, from {source}"
        yield from indented(["Plan:", *indented(change["plan"]), "Outcome:", *indented(change["outcome"])])


def write_report(
    service: str, findings: Sequence[Finding], destinations: Mapping[str, Place], is_last: bool = True
) -> list[Finding]:
    """Both services' findings of this run go to the doctor_dest of either, or one would seem to vouch for the other.

    So the files wait for the last play. An error ends the playbook, which makes its play the last.
    """
    folder = workspace.folder("doctor")
    workspace.write_json(
        folder / service, [findings, {dest: [each.file, each.line] for dest, each in destinations.items()}]
    )
    if not is_last and not has_errors(findings):
        return []
    reports = [workspace.read_json(path) for path in sorted(folder.iterdir())]
    together = [Finding(*row) for rows, __ in reports for row in rows]
    places = {dest: Place(*place) for __, own in reports for dest, place in own.items() if dest}
    return [failure for dest, place in places.items() for failure in _write_findings(dest, together, place)]


def yarn_follows(run: Run) -> bool:
    """Whether this is Slurm's play in one of our playbooks, and neither --limit nor a tag leaves YARN's play out."""
    if "_slurm_ends_play" not in run.task_vars:
        return False
    variables, tags = run.task_vars, {*run.play.tags, "yarn", "all", "tagged"} - {"slurm"}
    is_chosen = not tags.isdisjoint(variables["ansible_run_tags"]) and tags.isdisjoint(variables["ansible_skip_tags"])
    return is_chosen and has_hosts_within_limit(run.manager, "yarn_resourcemanager")


def _write_findings(dest: str, findings: Sequence[Finding], place: Place) -> list[Finding]:
    """A reader never sees half a file. Returns a finding if it cannot be written."""
    path = Path(os.path.expanduser(dest))
    text = _metrics(findings) if path.suffix == ".prom" else _json(findings)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.write(path.absolute(), text.encode(), 0o644)
    except OSError as failure:
        return [error("variable-invalid", f"doctor_dest cannot be written: {explained(failure)}", place)]
    return []


def _json(findings: Sequence[Finding]) -> str:
    report = {
        "time": int(time.time()),
        "healthy": not has_errors(findings),
        "findings": [finding._asdict() for finding in findings],
    }
    return f"{storage.encoded(report).decode()}\n"


def _metrics(findings: Sequence[Finding]) -> str:
    """The labels hold only our own words, so they need no escaping."""
    severities = Counter(finding.severity for finding in findings)
    codes = Counter((finding.severity, finding.code) for finding in findings)
    metrics = {
        "healthy": ("1 if doctor found no error.", {"": int(not severities[ERROR])}),
        "timestamp_seconds": ("When doctor ran.", {"": int(time.time())}),
        "findings": (
            "Findings by severity.",
            {f'{{severity="{each}"}}': severities[each] for each in (ERROR, WARNING)},
        ),
        "finding": (
            "Findings by code.",
            {f'{{severity="{severity}",code="{code}"}}': count for (severity, code), count in sorted(codes.items())},
        ),
    }
    lines = []
    for name, (meaning, samples) in metrics.items():
        lines += [f"# HELP batchyard_doctor_{name} {meaning}", f"# TYPE batchyard_doctor_{name} gauge"]
        lines += [f"batchyard_doctor_{name}{labels} {value}" for labels, value in samples.items()]
    return "\n".join([*lines, ""])
