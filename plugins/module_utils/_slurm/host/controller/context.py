"""What the controller's steps share during one call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...._host import daemons
from ...protocol.changes import Baseline, EarlierStages, StageResult
from ...protocol.controller_steps import ControllerRequest, Rehearse
from ...protocol.surveys import Job
from ..client import Client, controller_client, working_client


class Controller:
    def __init__(self, request: ControllerRequest, earlier: EarlierStages, waited: int = 0) -> None:
        self.request = request
        self.earlier = earlier
        # The seconds since the stage's first call.
        self.waited = waited
        self.run = request["holder"]["run"]
        self.is_repair = request["holder"].get("is_repair", False)
        self.config_dir = Path(request["config_dir"])
        self.client = controller_client(self.config_dir, request["bin_dir"])
        self.required_states = request["required_states"]
        self.result: StageResult = {"verified": [], "skipped": [], "warnings": [], "failed_hosts": {}}
        self.result.update({"done": [], "lost": [], "baseline": {}})
        # What `rehearse` leaves for `clear_jobs`: its own step, and by number the jobs to wait for and those to cancel.
        self.rehearsal: Rehearse | None = None
        self.awaited_jobs: list[str] = []
        self.doomed_jobs: list[str] = []
        # The jobs that `rehearse` has listed, for a step that need not have the very latest.
        self.queue: list[Job] = []
        # The reservations that `clear_jobs` has cleared for a change, and what `declare_reservations` could not do.
        self.released: list[str] = []
        self.refusals: list[str] = []

    @property
    def baseline(self) -> Baseline:
        """What this stage and the earlier ones have noted."""
        return {**self.earlier["baseline"], **self.result["baseline"]}

    @property
    def failed_hosts(self) -> set[str]:
        return {*self.earlier["failed_hosts"], *self.result["failed_hosts"]}

    def warn(self, line: str) -> None:
        self.result["warnings"].append(line)

    def working_client(self) -> contextlib.AbstractContextManager[Client]:
        return working_client(self.config_dir, self.request["bin_dir"])

    @contextlib.contextmanager
    def running_client(self) -> Iterator[Client | None]:
        """Gives None where slurmctld has stopped, or where the run is to repair one that does not answer."""
        with self.working_client() as client:  # pylint: disable=contextmanager-generator-missing-cleanup
            is_running = daemons.is_alive("slurmctld") and (not self.request["was_down"] or client.answers())
            yield client if is_running else None


# By `do`, the function that takes such a step.
StepTable = Mapping[str, Callable[[Controller, Any], None]]
