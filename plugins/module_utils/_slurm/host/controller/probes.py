"""Asks the real daemons whether the cluster works. A fault of a node is returned, not raised."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ...._host import daemons, logs, network
from ...._host.commands import HostError, wait_until
from ...._wording import grouped
from ...hostlist import expand, fold
from ...live.reasons import is_closed_by_others, is_mismatch, is_slurms_own, missed_a_change
from ...protocol.changes import VerificationRequest
from ...protocol.surveys import LiveNode
from ..client import Client
from . import guard
from .kept_files import KeptFiles

# After this long, a node that has not registered is asked whether its slurmd is there at all.
_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.3
NOT_PASSED_ON = "could not pass the change on to"


class NodeFaults(NamedTuple):
    # Completes the sentence "slurmctld ... these nodes".
    what: str
    # By node.
    causes: dict[str, str]

    def __str__(self) -> str:
        by_cause = grouped((cause, name) for name, cause in self.causes.items())
        return f"{self.what} {'; '.join(f'{fold(names)} ({cause})' for cause, names in by_cause.items())}"


class Probes:
    def __init__(self, client: Client, request: VerificationRequest, since: float, is_local: bool = True) -> None:
        """`is_local` says that slurmctld runs on this host."""
        self._is_local = is_local
        self._client = client
        self._request = request
        self._since = since
        self.seconds = request["seconds"]
        self._expected = {name: set(expand(str(hostlist))) for name, hostlist in request["expected"].items()}

    def expected(self, kind: str = "registered", *others: str) -> set[str]:
        """The nodes in these fields of ExpectedNodes."""
        return {name for each in (kind, *others) for name in self._expected.get(each, ())}

    def controller_answers(self) -> None:
        def has_stopped() -> bool:
            return self._is_local and not daemons.is_alive("slurmctld")

        if not wait_until(lambda: has_stopped() or self._client.answers(), self._request["seconds"]):
            raise self.failure("does not answer")
        if has_stopped():
            raise self.failure("has stopped")

    def reconfigure(self) -> None:
        self.controller_answers()
        guard.drain_undrained(self._client)
        asked = self._client.run_once("scontrol", "reconfigure", timeout=self._request["seconds"])
        # A node whose name does not resolve keeps slurmctld busy for longer than scontrol waits.
        if not asked.ok and "timed out" not in asked.err:
            raise self.failure("refused the new configuration")
        self.controller_answers()
        if not wait_until(self._client.has_this_file, self._request["seconds"]):
            raise self.failure("has not loaded the new configuration")

    def release_nodes(self) -> None:
        released = self.expected("released")
        nodes = self._client.nodes() if released else {}
        if closed := {name for name, node in nodes.items() if name in released and node["closed"]}:
            self._client.set_nodes(closed, "RESUME")
            guard.wait_for_ping(self._client, closed & self.expected())

    def unregistered_nodes(self, names: Collection[str]) -> NodeFaults:
        """Waits for the nodes to register, and returns those that do not."""
        recovering = self.expected("resumed") | self.expected("corrected")
        nodes: dict[str, LiveNode] = {}
        started = time.monotonic()

        def is_settled() -> bool:
            self.controller_answers()
            nodes.update(self._client.nodes())
            awaited = [name for name in names if not _has_reported(nodes.get(name), name in recovering)]
            if awaited and not self._request["is_patient"] and time.monotonic() - started > _PATIENCE_SECONDS:
                return len(self.port_faults(awaited, only_refusals=True)) == len(awaited)
            return not awaited

        wait_until(is_settled, self._request["seconds"])
        missing = [name for name in names if name not in nodes or not nodes[name]["registered"]]
        return self._faults("has no valid registration from", missing, nodes)

    def unchanged_nodes(self, starts: Mapping[str, int], seconds: float) -> NodeFaults:
        """A slurmd that fails to take its new files carries on in silence. One that takes them starts anew.

        It waits until none has done so for that many seconds.
        """
        names = list(starts)

        def has_progressed() -> bool:
            nodes, count = self._client.nodes(), len(names)
            names[:] = [name for name in names if name in nodes and nodes[name]["slurmd_start"] in (0, starts[name])]
            return len(names) < count

        while names and wait_until(has_progressed, seconds):
            time.sleep(_POLL_SECONDS if names else 0)
        ports = self.port_faults(names)
        return NodeFaults(
            NOT_PASSED_ON,
            {name: ports.get(name, "its slurmd has not started on the new files") for name in names},
        )

    def kept_files(self, unproven: Collection[str], seconds: float) -> KeptFiles:
        log = logs.Follower("slurmctld", self._since, self._request["log_file"])
        return KeptFiles(self._client, log, unproven, seconds)

    def unreachable_nodes(self, names: Collection[str]) -> NodeFaults:
        """A node stays registered for minutes after its slurmd has died, and registers through a firewall too."""
        newly_up = self.expected("newly_up")
        faults = {
            **self.port_faults(newly_up.intersection(names)),
            **self.port_faults(set(names) - newly_up, only_refusals=True),
        }
        # A slurmd may be reopening its port after a reconfigure.
        if faults:
            time.sleep(1)
        return NodeFaults("cannot reach slurmd on", self.port_faults(faults))

    def nodes_out_of_service(self, names: Collection[str]) -> NodeFaults:
        """Resumes the nodes whose fault the run has removed, and returns those that Slurm has newly drained."""
        nodes = {name: node for name, node in self._client.nodes().items() if name in names}
        drained = {name for name, node in nodes.items() if self._is_broken(node) or missed_a_change(node)}
        corrected = {name for name in drained & self.expected("corrected") if is_mismatch(nodes[name])}
        resumed = drained & self.expected("resumed") | corrected
        if resumed:
            self._client.set_nodes(resumed, "RESUME")
            guard.wait_for_ping(self._client, resumed)
        return self._faults("drained or marked down", drained & self.expected("up") - resumed, nodes)

    def is_accounted(self, cluster: str) -> None:
        def is_registered() -> bool:
            shown = self._client.run_once("sacctmgr", "-nP", "show", "cluster", cluster, "format=ControlHost")
            return shown.ok and bool(shown.out.strip())

        if not wait_until(is_registered, self._request["seconds"]):
            raise self.failure("has not registered with slurmdbd")

    def failure(self, what: str | NodeFaults) -> HostError:
        """An error about slurmctld that quotes its log."""
        nodes = what.causes if isinstance(what, NodeFaults) else ()
        return daemons.failure("slurmctld", str(what), self._since, self._request["log_file"], nodes)

    def is_down_by_slurm(self, node: LiveNode) -> bool:
        return is_slurms_own(node, self._request["slurm_user"])

    def _is_broken(self, node: LiveNode) -> bool:
        """A health check drains a node as root, just as an administrator would."""
        return is_closed_by_others(node) if self._request["suspects_health_check"] else self.is_down_by_slurm(node)

    def _faults(self, what: str, names: Collection[str], nodes: Mapping[str, LiveNode]) -> NodeFaults:
        ports = self.port_faults(names)
        states = {name: nodes[name]["reason"] or nodes[name]["state"] for name in names if name in nodes}
        return NodeFaults(
            what, {name: ports.get(name) or states.get(name, "slurmctld does not list it") for name in names}
        )

    def port_faults(self, names: Iterable[str], only_refusals: bool = False) -> dict[str, str]:
        contacts = self._request["nodes"]
        by_endpoint = {contacts[name]["endpoint"]: name for name in names if name in contacts}
        return {
            by_endpoint[endpoint]: f"port {endpoint.rpartition(':')[2]}: {why}"
            for endpoint, why in network.port_faults(list(filter(None, by_endpoint))).items()
            if why == network.REFUSED or not only_refusals
        }


def _has_reported(node: LiveNode | None, is_recovering: bool) -> bool:
    """A refused registration is final, unless it dates from before a rollback or a correction."""
    return node is not None and (node["registered"] or ("INVALID_REG" in node["state"] and not is_recovering))
