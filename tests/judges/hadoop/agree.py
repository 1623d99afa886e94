"""Asks the validator about a case, and says where its answer differs from Hadoop's."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import RUNNING_ERRORS
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import Verdict, judge_documents
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_file, read_site
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.running.cluster_size import ClusterSize

from .case import PREVIOUS, SCHEDULER, SITE, Case, write
from .hadoop import Answer

_GETTERS = {
    "getState": "state",
    "getDefaultNodeLabelExpression": "default-node-label-expression",
    "getPreemptionDisabled": "disable_preemption",
    "getMaxApplications": "maximum-applications",
    "getUserLimit": "minimum-user-limit-percent",
    "getUserLimitFactor": "user-limit-factor",
    "getMaximumApplicationLifetime": "maximum-application-lifetime",
    "getDefaultApplicationLifetime": "default-application-lifetime",
}


def validate(version: str, case: Case, folder: Path, size: ClusterSize | None = None) -> Verdict:
    write(case, folder)
    hadoop = Hadoop(version)
    return judge_documents(
        read_file(str(folder / SCHEDULER), hadoop),
        hadoop,
        previous=read_file(str(folder / PREVIOUS), hadoop) if PREVIOUS in case else None,
        site=read_site(str(folder / SITE), hadoop),
        size=size,
    )


def loads(verdict: Verdict) -> bool:
    """Whether the validator expects Hadoop to load the file, whatever then happens while it runs."""
    return all(found.severity != "error" or found.code in RUNNING_ERRORS for found in verdict.findings)


def refusal(answer: Answer) -> str | None:
    """Why Hadoop will not both start with the file and refresh to it."""
    reason: str | None = answer["start"].get("refusal") or answer.get("refresh", {}).get("refusal")
    return reason


def is_close(ours: float | None, theirs: float) -> bool:
    """The validator rounds to six digits, and gives None for what is not finite."""
    return not math.isfinite(theirs) if ours is None else math.isclose(ours, theirs, rel_tol=1e-5, abs_tol=1e-4)


def same_share(ours: float, theirs: float) -> bool:
    """Outside legacy mode, Hadoop works out the share of a queue under an empty parent as 0 / 0."""
    return is_close(ours, theirs) or (ours == 0 and math.isnan(theirs))


def differences(verdict: Verdict, answer: Answer) -> list[str]:
    if loads(verdict) != (refusal(answer) is None):
        errors = [finding.message for finding in verdict.findings if finding.severity == "error"]
        return [f"verdict: Hadoop says {refusal(answer) or 'valid'}; the validator says {errors or 'valid'}"]
    doubts_previous = any(finding.code == "previous-invalid" for finding in verdict.findings)
    if loads(verdict) and doubts_previous != ("refusal" in answer.get("previous", {})):
        return [f"verdict on the previous file: Hadoop says {answer['previous']}"]
    if not loads(verdict):
        return []
    theirs = answer["start"]["queues"]
    found = [f"{path}: only the validator has it" for path in verdict.queues if path not in theirs]
    for path, queue in theirs.items():
        if path in verdict.queues:
            found += [f"{path}: {text}" for text in _queue_differences(verdict.queues[path], queue)]
        elif not path.endswith("-default"):
            found.append(f"{path}: only Hadoop has it")
    return found


def _queue_differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    pairs = [(name, ours.get(name), theirs[getter]) for getter, name in _GETTERS.items()]
    # The limit follows from the share, and so may depend on the cluster's size.
    pairs = [pair for pair in pairs if pair[2] is not None and pair[:2] != ("maximum-applications", None)]
    # On a cluster with a size, Hadoop rounds shares to whole resources before it truncates the limit.
    if theirs.get("sized") and abs((ours.get("maximum-applications") or 0) - (theirs["getMaxApplications"] or 0)) == 1:
        pairs = [pair for pair in pairs if pair[0] != "maximum-applications"]
    if ours["type"] != "leaf":
        pairs = [pair for pair in pairs if pair[0] in ours]
    if theirs["getMaximumAllocation"]:
        allocation = [ours["maximum-allocation"][name] for name in ("memory-mb", "vcores")]
        pairs.append(("maximum-allocation", allocation, theirs["getMaximumAllocation"]))
    for label, capacity in {"": ours, **ours["labels"]}.items():
        for name, real in (("absolute-capacity", "shares"), ("absolute-maximum-capacity", "ceilings")):
            # Where Hadoop lets a queue use nothing at all, it leaves the ceiling that it had before the sizing.
            if theirs.get("sized") and real == "ceilings" and capacity[name] == 0:
                continue
            share = theirs[real][label] * 100
            if capacity[name] is not None and not same_share(capacity[name], share):
                pairs.append((f"{name} {label}", capacity[name], share))
    return [
        f"{name} is {mine!r}, but Hadoop has {real!r}"
        for name, mine, real in pairs
        if not (is_close(mine, real) if isinstance(real, float) else mine == real)
    ]
