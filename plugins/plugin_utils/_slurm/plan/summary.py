"""What the operator reads: a plan in a few lines, its files as a diff, and what a run is waiting for."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from typing import Any

from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.versions import version_text
from ..desired.host import RECORD
from ..model.files import redactor
from .changes import ACTION_TEXTS
from .cluster_plan import ClusterPlan
from .work import has_content

_LISTED = 12
_NAMED_FILES = 4


def summary(plan: ClusterPlan) -> list[str]:
    observed = plan.observed
    lines = [f"{plan.model.setting('ClusterName')} (Slurm {version_text(plan.model.facts.version)}):"]
    lines += [
        f"  {change.text} ({ACTION_TEXTS[change.action]})" for change in plan.differences[:_LISTED] if observed.has_run
    ]
    if len(plan.differences) > _LISTED:
        lines.append(f"  and {len(plan.differences) - _LISTED} more changes ({ACTION_TEXTS[plan.action]})")
    lines += [f"  {risk.what} ends any job there: jobs are checked again first" for risk in plan.job_risks]
    if plan.munge.work and not plan.munge.choice.holder:
        lines.append(f"  {'install the supplied' if plan.munge.choice.fingerprint else 'generate a'} munge key")
    hosts_by_work = defaultdict(list)
    for host in plan.work:
        hosts_by_work[_work(plan, host)].append(host)
    lines += [f"  {fold(hosts)}: {work}" for work, hosts in hosts_by_work.items() if work]
    redact = redactor(plan.model)
    return [redact(line) for line in lines] if lines[1:] else [f"{lines[0]} check it, and update its record"]


def diffs(plan: ClusterPlan) -> list[dict[str, str]]:
    """Every host gets the same files, so the controller's stand for all."""
    redact = redactor(plan.model)
    config_dir = plan.observed.surveys[plan.observed.state_host]["config_dir"]
    pairs = {
        name: (redact(plan.observed.controller["files"].get(name, "")), redact(text))
        for name, text in plan.files.items()
    }
    return [
        {"before_header": f"{config_dir}/{name}", "before": old, "after_header": f"{config_dir}/{name}", "after": new}
        for name, (old, new) in pairs.items()
        if old != new
    ]


def announcement(step: str, orders: dict[str, Any], batch: int) -> str:
    """Empty for a step on the controller that does not wait."""
    if step == "begin" and orders["danger"] and orders["drain_seconds"]:
        return f"waiting up to {orders['drain_seconds']} seconds for the jobs that this change would lose"
    if step == "drain" and batch < len(orders["batches"]):
        return (
            f"batch {batch + 1} of {len(orders['batches'])}, waiting up to {orders['drain_seconds']} seconds for jobs"
        )
    if step in ("prove", "prove_undo"):
        return f"waiting up to {orders['seconds']} seconds for the nodes to register"
    return ""


def _work(plan: ClusterPlan, host: str) -> str:
    work, survey, munge = plan.work[host], plan.observed.surveys[host], plan.munge.work.get(host)
    entries = [entry for entry in work.paths if entry.path != RECORD]
    written = [e.path for e in entries if e.kind != ABSENT and not has_content(e, survey)]
    restarts = [*(["munge"] if munge and munge.restart else []), *work.restart]
    steps = {
        "create the user": [user["name"] for user in work.users],
        "install": [*(["munge"] if munge and munge.install else []), *work.packages],
        "write": _files(
            [*(["munge.key"] if munge and munge.write_key else []), *written, *(key.path for key in work.keys)]
        ),
        "mend the owner or mode of": _files([e.path for e in entries if e.kind != ABSENT and has_content(e, survey)]),
        "remove": _files([entry.path for entry in entries if entry.kind == ABSENT]),
        "open port": work.ports,
        "start": [name for name in restarts if not survey["units"][name]["running"]],
        "restart": [name for name in restarts if survey["units"][name]["running"]],
        "enable": [
            name for name in (*(["munge"] if munge and munge.enable else []), *work.enable) if name not in restarts
        ],
        "stop and disable": work.retire,
    }
    return "; ".join(f"{verb} {', '.join(objects)}" for verb, objects in steps.items() if objects)


def _files(paths: list[str]) -> list[str]:
    names = [posixpath.basename(path) for path in paths]
    return names if len(names) <= _NAMED_FILES else [f"{len(names)} files"]
