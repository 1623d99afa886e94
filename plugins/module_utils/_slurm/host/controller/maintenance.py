"""The controller's steps for the playbook maintain."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ...._host.commands import HostError, StillWorking, wait_until
from ...hostlist import expand, fold
from ...live.jobs import describe_jobs
from ...live.reasons import BY_PLAYBOOK, is_in_maintenance
from ..store import journal
from . import guard, node_service
from .change import Controller

# How often the operator is told which jobs the run waits for.
_REPORT_SECONDS = 60


class Maintenance(Controller):
    def drain_batch(self) -> None:
        request = self._request["maintenance"]
        with journal.editing(self._run) as record:
            record["maintenance"] = {"task": request["task"], "done": fold(self._done()), "time": int(time.time())}
        node_service.drain(self._client, self._batch(), request["reason"], BY_PLAYBOOK)

    def await_batch(self) -> None:
        """A node that still runs jobs after the wait goes back into service, and skips the rest of the batch."""
        journal.renew(self._run)
        client, batch = self._client, self._batch()
        remaining = self._request["drain_seconds"] - self._request.get("waited", 0)
        if wait_until(lambda: not node_service.jobs_on(client, batch), min(remaining, _REPORT_SECONDS)):
            return
        jobs = node_service.jobs_on(client, batch)
        busy = {name for job in jobs for name in expand(job["nodes"])}.intersection(batch)
        if busy and remaining > _REPORT_SECONDS:
            raise StillWorking(f"{fold(busy)} still runs {describe_jobs(jobs)}")
        self.result["busy_hosts"] = [self._request["verification"]["nodes"][name]["host"] for name in busy]
        if ours := fold(name for name, node in client.nodes().items() if name in busy and is_in_maintenance(node)):
            client.ask("scontrol", "update", f"NodeName={ours}", "State=UNDRAIN")
        if busy:
            self.result["warnings"].append(f"{fold(busy)} was not maintained, because it runs {describe_jobs(jobs)}.")

    def resume_batch(self) -> None:
        """Fails if any node of the batch has, once the others are back."""
        request, client = self._request["maintenance"], self._client
        # The controller may be one of the hosts that have just rebooted.
        wait_until(client.answers, self._request["verification"]["seconds"])
        guard.resume(client, self._run, self._request["declared_drained"], {})
        failed = self._failed_nodes()
        node_service.drain(client, failed, f"{request['reason']} has failed", BY_PLAYBOOK)
        left_out = failed | self._nodes_of(self._earlier.get("busy_hosts", ()))
        due = [name for name in self._batch() if name not in left_out]
        checked = node_service.check_and_resume(
            client, self._verification(), self._request["verification"]["job"], due, BY_PLAYBOOK
        )
        with journal.editing(self._run) as record:
            done = fold(self._done().union(due).difference(checked.failed))
            record["maintenance"] = {"task": request["task"], "done": done, "time": int(time.time())}
        self._report(checked)
        if failed := failed.union(checked.failed):
            raise HostError(f"The run stops before the next batch, because {fold(failed)} has failed.")

    def finish_maintenance(self) -> None:
        if remaining := fold(set(expand(self._request["maintenance"]["nodes"])) - self._done()):
            raise HostError(
                f"{remaining} has not been maintained. A warning gives the cause. "
                "To wait longer for jobs, set slurm_drain_timeout."
            )
        with journal.releasing(self._run) as record:
            record.pop("maintenance", None)

    def _report(self, checked: node_service.Checked) -> None:
        if tested := fold(name for name in checked.resumed if name not in checked.untested):
            self.result["done"] = [f"resumed {tested}, after a test job on each"]
        for names, cause in _by_cause(checked.untested):
            self.result["warnings"].append(f"{names} was resumed without a test job, because {cause}.")
        for names, reason in _by_cause(checked.left):
            self.result["skipped"].append(f"{names} was maintained, and stays out of service as before ({reason}).")
        for name, cause in checked.failed.items():
            host = self._request["verification"]["nodes"][name]["host"]
            self.result["failed_hosts"][host] = f"The node does not work after its maintenance ({cause})."
        self.result["changed"] = True

    def _batch(self) -> list[str]:
        return expand(self._request["maintenance"]["batch"])

    def _done(self) -> set[str]:
        """The nodes that this run, or the unfinished one that it continues, has maintained."""
        request, stored = self._request["maintenance"], journal.read_record().get("maintenance")
        is_this_run = stored and stored["task"] == request["task"] and not request["is_first"]
        return set(expand(stored["done"] if stored and is_this_run else request["done"]))


def _by_cause(causes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    names = defaultdict(list)
    for name, cause in causes.items():
        names[cause].append(name)
    return ((fold(each), cause) for cause, each in names.items())
