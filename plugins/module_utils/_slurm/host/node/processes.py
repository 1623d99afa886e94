"""Finds the jobs that have processes on this host, without asking Slurm."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

_STEP = re.compile(rb"slurmstepd: \[(\d+)\.")


def running_jobs() -> list[int]:
    jobs = set()
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            step = _STEP.match(command_line.read_bytes())
            jobs |= {int(step[1])} if step else set()
    return sorted(jobs)
