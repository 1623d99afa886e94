"""Asks the real daemons whether the cluster works."""

from __future__ import annotations

import re
import time
from typing import Any

from ...._host import daemons, network
from ...._host.commands import HostError, wait_until
from ...hostlist import expand, fold
from ...reasons import is_mismatch, is_slurms_own
from ..client import Client
from . import guard

_JOB_START_SECONDS = 8
_JOB_END_SECONDS = 45
_ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL"}


class Proof:
    def __init__(self, client: Client, orders: dict[str, Any], since: float) -> None:
        self._client = client
        self._orders = orders
        self._since = since

    def controller_answers(self) -> None:
        wait_until(lambda: not daemons.is_alive("slurmctld") or self._client.answers(), self._orders["seconds"])
        if not daemons.is_alive("slurmctld"):
            raise self._failure("has stopped")
        if not self._client.answers():
            raise self._failure("does not answer")

    def reconfigure(self) -> None:
        self.controller_answers()
        asked = self._client.run("scontrol", "reconfigure", timeout=self._orders["seconds"])
        # A node whose name does not resolve keeps slurmctld busy for longer than scontrol waits.
        if not asked.ok and "timed out" not in asked.err:
            raise self._failure("refused the new configuration")
        self.controller_answers()
        if not wait_until(self._client.has_this_file, self._orders["seconds"]):
            raise self._failure("has not loaded the new configuration")

    def nodes_register(self, expected: dict[str, str]) -> None:
        """Takes hostlists. Slurm does not notice when a node's line is `corrected`, or a bad change undone."""
        registered, up, corrected, resumed = (
            set(expand(expected[k])) for k in ("registered", "up", "corrected", "resumed")
        )
        nodes: dict[str, dict[str, Any]] = {}

        def is_settled() -> bool:
            self.controller_answers()
            nodes.update(self._client.nodes())
            return all(_has_reported(nodes.get(name), name in resumed or name in corrected) for name in registered)

        wait_until(is_settled, self._orders["seconds"])
        missing = [name for name in registered if not nodes.get(name, {}).get("registered")]
        if missing:
            raise self._failure(f"has no valid registration from {self._why(missing, nodes)}")
        # A node registers by calling out, which says nothing of a firewall in front of it.
        if closed := self._closed_ports(expand(expected["newly_up"])):
            raise HostError(f"slurmctld cannot reach {self._why(list(closed), nodes)}. Open the port.")
        drained = {name for name in registered if self._is_down_by_slurm(nodes[name])}
        resumed |= {name for name in drained & corrected if is_mismatch(nodes[name])}
        if drained & resumed:
            self._client.ask("scontrol", "update", f"NodeName={fold(drained & resumed)}", "State=RESUME")
        if lost := drained & up - resumed:
            raise self._failure(f"took out of service {self._why(list(lost), nodes)}")

    def is_accounted(self, cluster: str) -> None:
        def is_registered() -> bool:
            shown = self._client.run("sacctmgr", "-nP", "show", "cluster", cluster, "format=ControlHost")
            return shown.ok and bool(shown.out.strip())

        if not wait_until(is_registered, self._orders["seconds"]):
            raise self._failure("has not registered with slurmdbd")

    def job_runs(self) -> str:
        """Says why, if it ran none. Only an idle node is tried, so that no user's job is preempted or delayed."""
        open_partitions = {name for name, state in self._client.partitions().items() if state == "UP"}
        candidates = set(expand(self._orders["expected"]["registered"]))
        places = {
            partition: name
            for name, node in self._client.nodes().items()
            if name in candidates and node["state"] in ("IDLE", "IDLE+CLOUD")
            for partition in node["partitions"].split(",")
            if partition in open_partitions
        }
        note = ""
        for partition, node in list(places.items())[:3]:
            place = [f"--partition={partition}", f"--nodelist={node}"]
            job = ["--job-name=batchyard-proof", "--time=1", "--chdir=/", "--output=/dev/null", "--no-requeue"]
            submitted = self._client.run("sbatch", "--parsable", *place, *job, "--wrap=true")
            if submitted.ok:
                return self._follow(submitted.out.strip().partition(";")[0], node)
            if "plugin" in submitted.err and "terminated with error" not in submitted.err:
                raise HostError(f"sbatch cannot submit any job. It said:\n{submitted.said}")
            note = f"No test job was run, because the site's rules refuse it: {submitted.said.splitlines()[-1]}"
        return note

    def _follow(self, job: str, node: str) -> str:
        def field(name: str) -> str:
            found = re.search(rf"\b{name}=(\S+)", self._client.ask("scontrol", "show", "job", job))
            return found[1] if found else ""

        if not wait_until(lambda: field("JobState") != "PENDING", _JOB_START_SECONDS):
            reason = field("Reason")
            self._client.run("scancel", job)
            return f"No test job was run: it was kept waiting ({reason})."
        wait_until(lambda: field("JobState") in _ENDED, _JOB_END_SECONDS)
        state = field("JobState")
        if state != "COMPLETED":
            self._client.run("scancel", job)
            raise self._failure(f"could not run a test job on {node}, where it is {state}")
        # The epilog runs after the job has ended, and Slurm drains a node on which it fails.
        wait_until(lambda: "COMPLETING" not in self._client.nodes()[node]["state"], _JOB_END_SECONDS)
        if self._is_down_by_slurm(self._client.nodes()[node]):
            raise self._failure(f"took out of service, after a test job, {self._why([node], self._client.nodes())}")
        return ""

    def _is_down_by_slurm(self, node: dict[str, Any]) -> bool:
        return is_slurms_own(node, self._orders["user"]) and node["reason"] != guard.REASON

    def _why(self, names: list[str], nodes: dict[str, dict[str, Any]]) -> str:
        closed = self._closed_ports(names)
        causes: dict[str, list[str]] = {}
        for name in names:
            node = nodes.get(name, {"state": "unknown to it", "reason": ""})
            causes.setdefault(closed.get(name) or node["reason"] or node["state"], []).append(name)
        return "; ".join(f"{fold(group)} ({cause})" for cause, group in causes.items())

    def _closed_ports(self, names: list[str]) -> dict[str, str]:
        nodes = {self._orders["endpoints"][name]: name for name in names if name in self._orders["endpoints"]}
        faults = network.port_faults(list(nodes))
        return {nodes[endpoint]: f"port {endpoint.rpartition(':')[2]}: {why}" for endpoint, why in faults.items()}

    def _failure(self, what: str) -> HostError:
        return daemons.failure("slurmctld", what, self._since or time.time(), self._orders["log_file"])


def _has_reported(node: dict[str, Any] | None, is_recovering: bool) -> bool:
    """A refused registration is final, unless it dates from before an undo or a correction."""
    return node is not None and (node["registered"] or ("INVALID_REG" in node["state"] and not is_recovering))
