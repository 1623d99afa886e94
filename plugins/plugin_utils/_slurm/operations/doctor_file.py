"""Writes doctor's findings for a monitoring system."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ....module_utils._findings import ERROR, WARNING, Finding, Place, error, has_errors
from ....module_utils._host import storage
from ....module_utils._host.commands import explained


def write_findings(dest: str, findings: Sequence[Finding], place: Place) -> list[Finding]:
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
        "format": storage.FORMAT,
        "time": int(time.time()),
        "healthy": not has_errors(findings),
        "findings": [finding._asdict() for finding in findings],
    }
    return json.dumps(report, indent=1) + "\n"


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
