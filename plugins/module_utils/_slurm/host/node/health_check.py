"""Runs a node's HealthCheckProgram once, as slurmd would."""

from __future__ import annotations

import os

from ...._host.commands import HostError, run
from ...protocol.changes import StageResult
from ...protocol.host_steps import RunHealthCheck
from .processes import running_jobs


def run_once(step: RunHealthCheck) -> StageResult:
    """Slurm heeds only what the program does to the node, which the controller looks at next."""
    program = step["program"]
    if not os.access(program, os.X_OK):
        raise HostError(f"HealthCheckProgram is {program}, and this node has no such program.")
    if step["needs_idle"] and running_jobs():
        return {"skipped": [f"The health check was not run on {step['node']}, because a job has started there."]}
    # slurmd gives it no other variable, not even PATH.
    environment = {**dict.fromkeys((*os.environ, "LC_ALL", "PATH")), "SLURMD_NODENAME": step["node"]}
    done = run(program, env=environment, timeout=step["seconds"], with_descendants=True)
    said = " ".join(done.said.splitlines()[-3:]) or "it has printed nothing"
    warnings = [] if done.ok else [f"The health check has not ended well on {step['node']}: {said}"]
    return {"baseline": {"was_health_checked": True}, "warnings": warnings}
