"""The controller's steps that load a change and verify it. They decide how many broken nodes are too many."""

from __future__ import annotations

from collections.abc import Iterable

from ...hostlist import expand, fold
from ...live.reasons import DRAINED_FOR_CHANGE, MISSED_A_CHANGE
from ...protocol.changes import VerificationRequest
from ...protocol.controller_steps import Drain, VerificationStep
from ..store import journal
from . import guard, safeguards
from .context import Controller, StepTable
from .probes import NodeFaults, Probes, TestJobRunner


def await_controller(controller: Controller, step: VerificationStep) -> None:
    probes_for(controller, step["verification"]).controller_answers()


def restore_partitions(controller: Controller, step: VerificationStep) -> None:
    await_controller(controller, step)
    guard.restore_partitions(controller.client, controller.required_states)


def reconfigure(controller: Controller, step: VerificationStep) -> None:
    probes_for(controller, step["verification"]).reconfigure()
    guard.restore_partitions(controller.client, controller.required_states)
    controller.result["changed"] = True


def verify(controller: Controller, step: VerificationStep) -> None:
    request = step["verification"]
    nodes = _Nodes(controller, request, controller.earlier["allowance"])
    nodes.check()
    if request["accounted_as"]:
        nodes.probes.is_accounted(request["accounted_as"])
    safeguards.verify_submissions(controller)
    job_node = nodes.run_test_job() if request["runs_job"] else ""
    nodes.check_capacity()
    safeguards.verify_work(controller, nodes_of(request, request["known_broken"]))
    verified = ["slurmctld answers"]
    if sound := fold(nodes.sound()):
        verified.append(f"slurmd is registered and reachable on {sound}")
    if request["accounted_as"]:
        verified.append("the cluster is registered with slurmdbd")
    if job_node:
        verified.append(f"a test job ran on {job_node}")
    controller.result["verified"][:0] = verified


def verify_rollback(controller: Controller, step: VerificationStep) -> None:
    """However many nodes are broken, the rollback stands: there is nothing further to go back to."""
    _Nodes(controller, step["verification"], allowance=len(step["verification"]["nodes"])).check()
    controller.result["verified"].append("slurmctld answers")


def drain(controller: Controller, step: Drain) -> None:
    """Drains one batch of nodes and waits for their jobs. What has been upgraded so far must work first."""
    _Nodes(controller, step["verification"], controller.earlier["allowance"]).check()
    scope, contacts = step["scope"], step["verification"]["nodes"]
    guard.drain(controller.client, controller.run, scope)
    jobs = guard.wait_for_jobs(controller.client, controller.run, scope, controller.request["drain_seconds"])
    if busy := {name for job in jobs for name in expand(job["nodes"])}.intersection(expand(scope["reshaped"])):
        controller.result["busy_hosts"] = [contacts[name]["host"] for name in busy]
        controller.warn(
            f"{fold(busy)} was not upgraded, because jobs still run there. Run the upgrade again, "
            "with slurm_drain_timeout set to wait for them."
        )


def probes_for(controller: Controller, request: VerificationRequest) -> Probes:
    return Probes(controller.client, request, journal.renew(controller.run)["since"])


def nodes_of(request: VerificationRequest, hosts: Iterable[str]) -> set[str]:
    hosts = set(hosts)
    return {name for name, contact in request["nodes"].items() if contact["host"] in hosts}


class _Nodes:
    """The nodes of one verification. `allowance` says how many more of them may fail."""

    def __init__(self, controller: Controller, request: VerificationRequest, allowance: int) -> None:
        self.probes = probes_for(controller, request)
        self._controller = controller
        self._client = controller.client
        self._request = request
        self._allowance = allowance

    def sound(self) -> set[str]:
        return self.probes.expected() - self._failed()

    def check(self) -> None:
        """Waits for the nodes, drains those that have failed, and resumes what the run had drained."""
        controller, probes = self._controller, self.probes
        probes.controller_answers()
        guard.restore_partitions(self._client, controller.required_states)
        probes.release_nodes()
        self._tolerate(probes.unregistered_nodes(self.sound()))
        self._tolerate(probes.unreachable_nodes(self.sound()))
        # No cloud node is waited for, but one that was drained is resumed all the same.
        returning = probes.expected("resumed") - self._failed()
        self._tolerate(probes.nodes_out_of_service(self.sound() | returning))
        self._drain_failed()
        guard.resume(self._client, controller.run, controller.request["declared_drained"], controller.required_states)

    def run_test_job(self) -> str:
        """Returns the node on which it ran. A failure is one node's only if the job then runs on another."""
        job = TestJobRunner(self._client, self.probes, self._request["job"])
        outcome = job.run(self.sound())
        if faults := outcome.faults:
            self._tolerate(faults)
            outcome = job.run(self.sound())
            if outcome.faults or (not outcome.node and self._newly_broken(faults)):
                raise self.probes.failure(str(outcome.faults or faults))
        if outcome.skipped_because:
            self._controller.result["skipped"].append(f"No test job was run, because {outcome.skipped_because}.")
            if scripts := ", ".join(self._request["scripts"]):
                self._controller.warn(f"No job has run the changed {scripts} yet. Watch the next job.")
        if outcome.node:
            # A slurmd that dies of a reconfigure has had the time to do so.
            self._tolerate(self.probes.unreachable_nodes(self.sound()))
        return outcome.node

    def check_capacity(self) -> None:
        """No allowance covers a change that breaks the last working node."""
        if failed := self._failed():
            self._drain_failed()
            if all(node["closed"] for node in self._client.nodes().values()):
                faults = NodeFaults("has no working node left without", dict.fromkeys(failed, "failed"))
                if self._newly_broken(faults):
                    raise self.probes.failure(str(faults))
                self._controller.result["has_no_working_node"] = True

    def _tolerate(self, faults: NodeFaults) -> None:
        """Counts the nodes as failed, and fails the verification if they are more than may fail."""
        self._allowance -= len(self._newly_broken(faults))
        if self._allowance < 0:
            raise self.probes.failure(str(faults))
        for name, cause in faults.causes.items():
            host = self._request["nodes"][name]["host"]
            self._controller.result["failed_hosts"][host] = f"slurmctld {faults.what} this node ({cause})."

    def _drain_failed(self) -> None:
        """A node that Slurm or an administrator has taken out of service keeps their reason."""
        if failed := self._failed():
            nodes = self._client.nodes().items()
            in_service = (name for name, node in nodes if not node["closed"] or node["reason"] == DRAINED_FOR_CHANGE)
            self._client.set_nodes(failed.intersection(in_service), "DRAIN", MISSED_A_CHANGE, may_be_refused=True)

    def _newly_broken(self, faults: NodeFaults) -> list[str]:
        known_broken = set(self._request["known_broken"])
        return [name for name in faults.causes if self._request["nodes"][name]["host"] not in known_broken]

    def _failed(self) -> set[str]:
        return nodes_of(self._request, self._controller.failed_hosts)


STEPS: StepTable = {
    "await_controller": await_controller,
    "restore_partitions": restore_partitions,
    "reconfigure": reconfigure,
    "verify": verify,
    "verify_rollback": verify_rollback,
    "drain": drain,
}
