"""Asks the real daemons whether the cluster works, and runs the test job. A fault of a node is returned, not raised."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ...._host import daemons, network
from ...._host.commands import HostError, wait_until
from ...._wording import grouped
from ...hostlist import expand, fold
from ...live.jobs import has_ended
from ...live.reasons import is_mismatch, is_slurms_own, missed_a_change
from ...protocol.changes import VerificationRequest
from ...protocol.surveys import Job, LiveNode, TestJob
from ..client import Client
from . import guard
from .submissions import JOB_OPTIONS, NEVER_STARTS, QUEUE_IS_FULL, user_exists

# After this long, a node that has not registered is asked whether its slurmd is there at all.
_PATIENCE_SECONDS = 5
_START_SECONDS = 8
_END_SECONDS = 45
_PLACES_TRIED = 3
_USABLE = re.compile(r"(IDLE|MIXED)(\+(CLOUD|PLANNED|DYNAMIC_\w+|MAINTENANCE|RESERVED))*")
# In MiB. On a node that other jobs share, the site's default may not fit.
_MEMORY = 256
_TOP_PRIORITY = 4294967293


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

    def expected(self, kind: str = "registered") -> set[str]:
        """The nodes in one field of ExpectedNodes."""
        return self._expected.get(kind, set())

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
                return len(self._port_faults(awaited, only_refusals=True)) == len(awaited)
            return not awaited

        wait_until(is_settled, self._request["seconds"])
        missing = [name for name in names if name not in nodes or not nodes[name]["registered"]]
        return self._faults("has no valid registration from", missing, nodes)

    def unreachable_nodes(self, names: Collection[str]) -> NodeFaults:
        """A node stays registered for minutes after its slurmd has died, and registers through a firewall too."""
        newly_up = self.expected("newly_up")
        faults = {
            **self._port_faults(newly_up.intersection(names)),
            **self._port_faults(set(names) - newly_up, only_refusals=True),
        }
        # A slurmd may be reopening its port after a reconfigure.
        if faults:
            time.sleep(1)
        return NodeFaults("cannot reach slurmd on", self._port_faults(faults))

    def nodes_out_of_service(self, names: Collection[str]) -> NodeFaults:
        """Resumes the nodes whose fault the run has removed, and returns those that Slurm has newly drained."""
        nodes = {name: node for name, node in self._client.nodes().items() if name in names}
        drained = {name for name, node in nodes.items() if self.is_down_by_slurm(node) or missed_a_change(node)}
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

    def failure(self, what: str) -> HostError:
        """An error about slurmctld that quotes its log."""
        return daemons.failure("slurmctld", what, self._since, self._request["log_file"])

    def is_down_by_slurm(self, node: LiveNode) -> bool:
        return is_slurms_own(node, self._request["slurm_user"])

    def _faults(self, what: str, names: Collection[str], nodes: Mapping[str, LiveNode]) -> NodeFaults:
        ports = self._port_faults(names)
        states = {name: nodes[name]["reason"] or nodes[name]["state"] for name in names if name in nodes}
        return NodeFaults(
            what, {name: ports.get(name) or states.get(name, "slurmctld does not list it") for name in names}
        )

    def _port_faults(self, names: Iterable[str], only_refusals: bool = False) -> dict[str, str]:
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


class JobOutcome(NamedTuple):
    """The node on which the test job ran, or else why it was skipped, or else how its node failed."""

    node: str = ""
    skipped_because: str = ""
    faults: NodeFaults | None = None
    # Slurm's, where the job was kept waiting.
    reason: str = ""


class TestJobRunner:
    def __init__(self, client: Client, probes: Probes, job: TestJob) -> None:
        self._client = client
        self._probes = probes
        self._job = job

    def run(self, candidates: Collection[str]) -> JobOutcome:
        places = list(islice(self._places(candidates), _PLACES_TRIED))
        why_not = "no node in a partition that is up has a free CPU"
        # The site's options may ask for another partition or kind of node, so at last Slurm chooses.
        if places:
            for place in [*places, []]:
                for user in dict.fromkeys([self._job["user"], *self._admitted(place)]):
                    options = [*JOB_OPTIONS, *place, *self._job["options"]]
                    trial = self._client.submit(options, user, is_trial=True)
                    if QUEUE_IS_FULL in trial.err:
                        return JobOutcome(skipped_because="the queue is full")
                    if "Preempts:" in trial.said:
                        why_not = "it would have preempted another job"
                        continue
                    submitted = self._client.submit(options, user)
                    if submitted.ok:
                        outcome = self._follow(submitted.out.strip().partition(";")[0], candidates)
                        if outcome.reason not in NEVER_STARTS:
                            return outcome
                        why_not = outcome.skipped_because
                        continue
                    if "plugin" in submitted.err and "terminated with error" not in submitted.err:
                        raise HostError(f"sbatch cannot submit any job. It said:\n{submitted.said}")
                    refusal = submitted.said.splitlines()[-1]
                    why_not = f"Slurm refuses it ({refusal}). See slurm_proof_user and slurm_proof_job"
        return JobOutcome(skipped_because=why_not)

    def _admitted(self, place: list[str]) -> list[str]:
        """A maintenance reservation admits root, except on Slurm 22.05, where only a user whom it names can run."""
        if not place or not place[-1].startswith("--reservation="):
            return []
        reservation = self._client.reservations().get(place[-1].partition("=")[2])
        return ["", reservation["first_user"]] if reservation and user_exists(reservation["first_user"]) else [""]

    def _places(self, candidates: Collection[str]) -> Iterator[list[str]]:
        """sbatch's options for one node of each partition. Idle nodes outside reservations come first."""
        untried = {name for name, each in self._client.partitions().items() if each["State"] == "UP"}
        reservations = self._client.reservations().items()
        in_maintenance = {
            n: name for name, each in reservations if each["is_in_maintenance"] for n in expand(each["nodes"])
        }
        nodes = {name: node for name, node in self._client.nodes().items() if name in candidates and _has_room(node)}
        for name in sorted(nodes, key=lambda name: (name in in_maintenance, "MIXED" in nodes[name]["state"])):
            node = nodes[name]
            if "RESERVED" in node["state"] and name not in in_maintenance:
                continue
            for partition in sorted(untried.intersection(node["partitions"].split(","))):
                untried.remove(partition)
                yield [
                    f"--partition={partition}",
                    f"--nodelist={name}",
                    *([f"--mem={min(_MEMORY, node['free_memory'])}"] if node["allocated_memory"] else []),
                    *([f"--reservation={in_maintenance[name]}"] if name in in_maintenance else []),
                ]

    def _follow(self, number: str, candidates: Collection[str]) -> JobOutcome:
        seen: list[Job] = []
        clock = self._client.clock

        def job() -> Job:
            seen[:] = self._client.listed_jobs("--states=all", f"--jobs={number}") or seen
            return seen[0]

        # It would otherwise wait behind jobs that need more than this CPU.
        self._client.run("scontrol", "update", f"JobId={number}", f"Priority={_TOP_PRIORITY}")
        wait_until(lambda: job()["state"] != "PENDING" or seen[0]["reason"] in NEVER_STARTS, _START_SECONDS, clock)
        has_started = seen[0]["state"] != "PENDING"
        # The job is COMPLETING until its epilog has run.
        last = seen[0] if not has_started or wait_until(lambda: has_ended(job()), _END_SECONDS, clock) else job()
        if not has_ended(last):
            self._client.run("scancel", number)
        node, nodes = next(iter(expand(last["nodes"] or last["required_nodes"])), ""), self._client.nodes()
        if node not in candidates:
            return JobOutcome(
                skipped_because=f"Slurm did not place it on a node of this run ({last['state']}, {last['reason']})"
            )
        # Slurm drains a node whose prolog or epilog has failed.
        if self._probes.is_down_by_slurm(nodes[node]):
            return JobOutcome(faults=NodeFaults("ran a test job, and then drained", {node: nodes[node]["reason"]}))
        if not has_started:
            return JobOutcome(skipped_because=f"it stayed pending ({last['reason']})", reason=last["reason"])
        if last["state"] not in ("COMPLETED", "COMPLETING"):
            return JobOutcome(faults=NodeFaults("could not run a test job on", {node: f"the job is {last['state']}"}))
        return JobOutcome(node)


def _has_room(node: LiveNode) -> bool:
    return bool(_USABLE.fullmatch(node["state"])) and node["free_cpus"] > 0 and node["free_memory"] > 0
