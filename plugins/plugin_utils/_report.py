"""Shows findings to the operator: warnings as Ansible's own, and errors as the task's failure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..module_utils._findings import ERROR, Finding
from ._inventory.ansible_releases import warn

# Follows the errors that refuse a change.
REFUSED = "Nothing was changed. Fix the errors above, and run the playbook again."


def report(findings: Iterable[Finding]) -> dict[str, Any]:
    """The part of a task's result that carries the findings."""
    unique = list(dict.fromkeys(findings))
    errors = [str(finding) for finding in unique if finding.severity == ERROR]
    for finding in unique:
        if finding.severity != ERROR:
            warn(finding.without_severity)
    result: dict[str, Any] = {"findings": [finding._asdict() for finding in unique]}
    if errors:
        count = f"{len(errors)} error{'s' if len(errors) > 1 else ''}"
        result.update(failed=True, msg="\n".join([f"{count}:", *errors]))
    return result
