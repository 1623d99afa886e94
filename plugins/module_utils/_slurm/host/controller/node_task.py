"""What the module slurm_node does."""

from __future__ import annotations

import time
from typing import TypedDict

from ...._host.commands import HostError, wait_until
from ...controller_messages import ProofRequest
from ...hostlist import HostlistError, expand, fold
from ...job_risk import describe_jobs
from ...messages import ProofJob
from ...reasons import BY_MODULE, is_in_maintenance
from ..client import Client
from . import node_service, submissions
from .proof import Proof

_REGISTRATION_SECONDS = 90


class Result(TypedDict):
    changed: bool
    nodes: str
    left: dict[str, str]
    untested: dict[str, str]


class NodeTask:
    def __init__(self, client: Client, nodes: object, seconds: int | None, check_mode: bool) -> None:
        self._client = client
        self._seconds = seconds
        self._check_mode = check_mode
        try:
            listed = nodes if isinstance(nodes, list) else [nodes]
            self._names = list(dict.fromkeys(name for item in listed for name in expand(str(item))))
        except HostlistError as fault:
            raise HostError(f"nodes is not a hostlist: {fault}") from None
        if not self._names:
            raise HostError("nodes is empty. Name at least one node.")
        self._nodes = node_service.known_nodes(client, self._names)

    def drain(self, reason: str) -> Result:
        due = node_service.to_drain(self._nodes, reason, BY_MODULE)
        if not self._check_mode:
            node_service.drain(self._client, self._names, reason, BY_MODULE)
            wait_until(lambda: not node_service.jobs_on(self._client, self._names), self._seconds or 0)
            if jobs := node_service.jobs_on(self._client, self._names):
                raise HostError(
                    f"After {self._seconds or 0} seconds, {fold(self._names)} still runs {describe_jobs(jobs)}. "
                    "It stays drained. Give a longer timeout, or resume it."
                )
        return {
            "changed": bool(due),
            "nodes": fold(due),
            "left": node_service.closed_by_others(self._nodes, BY_MODULE),
            "untested": {},
        }

    def resume(self, job: ProofJob) -> Result:
        submissions.require_user(job)
        due = [name for name, node in self._nodes.items() if is_in_maintenance(node, BY_MODULE)]
        checked = node_service.Checked(due, {}, {}, node_service.closed_by_others(self._nodes, BY_MODULE))
        if not self._check_mode:
            checked = node_service.check_and_resume(self._client, self._proof(job), job, self._names, BY_MODULE)
        if checked.failed:
            causes = "; ".join(f"{name} ({cause})" for name, cause in checked.failed.items())
            raise HostError(f"These nodes do not work, and stay drained: {causes}.")
        return {
            "changed": bool(due),
            "nodes": fold(checked.resumed),
            "left": checked.left,
            "untested": checked.untested,
        }

    def _proof(self, job: ProofJob) -> Proof:
        request: ProofRequest = {
            "expected": {"registered": fold(self._names)},
            "nodes": {},
            "known_broken": [],
            "runs_job": True,
            "job": job,
            "scripts": [],
            "accounted_as": "",
            "slurm_user": self._client.settings(("SlurmUser",))["SlurmUser"].partition("(")[0],
            "log_file": "",
            "seconds": _REGISTRATION_SECONDS if self._seconds is None else self._seconds,
            "is_patient": True,
        }
        return Proof(self._client, request, time.time(), is_local=False)
