"""Recognises one slice of a sliced AWX job, whose inventory has every group but only some of the hosts."""

from __future__ import annotations

from collections.abc import Callable

ADVICE = (
    "This job is one slice of a sliced AWX job, so its inventory has only some of the hosts, and the others would "
    "count as removed. Set Job Slicing to 1 in the job template. To work on some hosts, use Limit, which keeps the "
    "inventory whole. For more speed, raise Forks. If the job is not sliced, give its workflow another name than "
    "its job template."
)


def is_sliced(variable: Callable[[str], object]) -> bool:
    """`variable` gives the value of a variable, or None.

    AWX 24 tells a playbook nothing of its slice. But it runs the slices in a workflow job that it names after the
    job template, and it tells both names.
    """
    for prefix in ("awx", "tower"):
        if (count := str(variable(f"{prefix}_job_slice_count"))).isdecimal():
            return int(count) > 1
        if workflow := variable(f"{prefix}_workflow_job_name"):
            return workflow == variable(f"{prefix}_job_template_name")
    return False
