"""The controller's steps in a change, in the order in which a run takes them. Each may return a warning."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from ...._host import daemons, storage
from ...._host.commands import HostError
from ...hostlist import expand
from ...jobs import named
from ..client import Client, trial_client, working_client
from ..store import journal
from . import guard
from .proof import Proof

# A cancelled test job takes a moment to go.
_PROOF_JOB_SECONDS = 5


class Change:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._run: str = orders["holder"]["run"]
        self._config_dir = Path(orders["config_dir"])
        self._client = Client(str(self._config_dir / "slurm.conf"), orders["bin_dir"])

    def lock(self) -> str:
        journal.acquire(self._orders["holder"], self._orders["serial"], self._orders["abandoned_run"])
        return ""

    def begin(self) -> str:
        """The last checks. After them the change counts as under way, until it is finished or undone."""
        self.lock()
        with trial_client(self._orders["files"], self._orders["bin_dir"]) as trial:
            parsed = trial.parses()
        if not parsed.ok:
            raise HostError(f"Nothing was changed: Slurm's own parser refuses the new files.\n{parsed.said}")
        note = ""
        if self._orders["danger"]:
            with working_client(self._config_dir, self._orders["bin_dir"]) as client:
                guard.close(client, self._run, self._orders["danger"])
                note = guard.clear(
                    client, self._run, self._orders["danger"], self._orders["drain_seconds"], self._orders["may_cancel"]
                )
        # Starting a stopped daemon leaves nothing half done, whatever becomes of the run.
        if self._orders["writes"]:
            journal.update(self._run, pending={"change": self._orders["change"], "cleared": self._orders["hazards"]})
        return note

    def reconfigure(self) -> str:
        self._proof().reconfigure()
        return ""

    def prove(self) -> str:
        proof = self._proof()
        proof.nodes_register(self._orders["expected"])
        if self._orders["accounted_as"]:
            proof.is_accounted(self._orders["accounted_as"])
        guard.reopen(self._client, self._run)
        return proof.job_runs() if self._orders["runs_job"] else ""

    def finish(self) -> str:
        journal.release(
            self._run, pending=None, rotating=None, files=self._orders["files"], **self._orders["remembered"]
        )
        return ""

    def guard_undo(self) -> str:
        """Jobs may have arrived on what the change added, and taking it away again would lose them."""
        danger = self._orders["danger_of_undo"]
        if danger and daemons.is_alive("slurmctld") and self._client.answers():
            guard.close(self._client, self._run, danger)
            if jobs := guard.wait(self._client, self._run, danger, _PROOF_JOB_SECONDS):
                raise HostError(
                    f"The change failed, but undoing it would now lose {named(jobs)}, so it stays. "
                    "Mend the cause above, and run again."
                )
        return ""

    def prove_undo(self) -> str:
        self._proof().nodes_register(self._orders["expected_after_undo"])
        journal.update(self._run, pending=None, behind=self._orders["remembered"]["behind"])
        return ""

    def begin_rotation(self) -> str:
        self.lock()
        journal.update(self._run, rotating=True)
        return ""

    def finish_rotation(self) -> str:
        journal.release(self._run, rotating=None)
        return ""

    def drain(self, batch: int) -> list[str]:
        """Closes one batch of nodes, waits for their jobs, and returns the nodes that still have some."""
        # What has been upgraded so far must work before more is touched.
        self._proof().nodes_register(self._orders["expected"])
        guard.reopen(self._client, self._run)
        nodes = "".join(self._orders["batches"][batch : batch + 1])
        guard.close(self._client, self._run, {"reshaped": nodes})
        jobs = guard.wait(self._client, self._run, {"reshaped": nodes}, self._orders["drain_seconds"])
        return sorted({name for job in jobs for name in expand(job["nodes"])}.intersection(expand(nodes)))

    def give_up(self) -> str:
        """Leaves a change that was neither finished nor undone on record, for the next run."""
        if journal.holds(self._run):
            if daemons.is_alive("slurmctld"):
                # What cannot be reopened now stays on record too.
                with (
                    contextlib.suppress(HostError),
                    working_client(self._config_dir, self._orders["bin_dir"]) as client,
                ):
                    guard.reopen(client, self._run)
            journal.release(self._run)
        return ""

    def _proof(self) -> Proof:
        journal.renew(self._run)
        return Proof(self._client, self._orders, storage.load("lock")["since"])
