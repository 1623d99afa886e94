"""The controller's steps that load a change and verify it. They decide how many broken nodes are too many."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from ...._host.commands import ChangeRefused, HostError, is_caller_gone, wait_until
from ...hostlist import expand, fold
from ...live.reasons import DRAINED_FOR_CHANGE, MISSED_A_CHANGE
from ...live.test_job import NOBODY
from ...protocol.changes import TestJobs, VerificationRequest
from ...protocol.controller_steps import Drain, NoteSlurmds, VerificationStep
from ..store import journal
from . import change, guard, safeguards, test_jobs
from .context import Controller, StepTable
from .probes import NOT_PASSED_ON, NodeFaults, Probes
from .test_job_access import Reservation, has_room, is_in_service, kinds_of

_ORDERS = 3
_OR_ALLOW = "Or set slurm_allow_untested to go ahead without that test."


def await_controller(controller: Controller, step: VerificationStep) -> None:
    probes_for(controller, step["verification"]).controller_answers()


def restore_partitions(controller: Controller, step: VerificationStep) -> None:
    await_controller(controller, step)
    guard.restore_partitions(controller.client, controller.required_states)


def reconfigure(controller: Controller, step: VerificationStep) -> None:
    _reconfigure(controller, probes_for(controller, step["verification"]))


def _reconfigure(controller: Controller, probes: Probes) -> None:
    probes.reconfigure()
    guard.restore_partitions(controller.client, controller.required_states)
    controller.result["changed"] = True


def hold_cpus(controller: Controller, step: VerificationStep) -> None:
    """Before anything is written, gets a CPU on each kind of node, and keeps users' jobs from meeting the change."""
    request = step["verification"]
    tests = request["test_jobs"]
    journal.renew(controller.run)
    with controller.working_client() as client:
        nodes, expected = client.nodes(), Probes(client, request, 0).expected
        kinds = kinds_of(tests, nodes.keys() & expected("registered", "through_slurm", "awake"))
        coming = expected("newly_up") & expected("up", "resumed", "corrected", "released")
        if not (coming or tests["allows_untested"] or any(is_in_service(nodes[n]) for kind in kinds for n in kind)):
            raise ChangeRefused(f"{_needs_job(tests)}, and no node is in service. Resume one. {_OR_ALLOW}")
        controller.result["baseline"]["is_holding"] = True
        reservation = Reservation.of(client, controller.request["holder"])
        seconds = 0 if tests["allows_untested"] else tests["seconds"]
        try:
            full = reservation.gather(kinds, tests["nodes_per_kind"], seconds, partial(journal.renew, controller.run))
        finally:
            if is_caller_gone():
                reservation.delete()
    if full and not tests["allows_untested"]:
        raise ChangeRefused(
            f"{_needs_job(tests)}, and no CPU came free on {fold(full)} within {tests['seconds']} seconds. "
            f"Set slurm_drain_timeout to wait longer. {_OR_ALLOW}"
        )


def note_slurmds(controller: Controller, step: NoteSlurmds) -> None:
    """Slurm shows a node as up for minutes after it has died. Such a node must not fail the change."""
    with controller.working_client() as client:
        probes, nodes = Probes(client, step["verification"], 0), client.nodes()
    names = probes.expected("through_slurm").intersection(nodes)
    dead = probes.port_faults(names)
    starts = {name: nodes[name]["slurmd_start"] if step["restarts"] else 0 for name in names if name not in dead}
    controller.result["baseline"]["slurmd_starts"] = starts
    if dead:
        controller.result["skipped"].append(f"{fold(dead)} was not verified, because it was out of reach before.")


def note_slurmds_again(controller: Controller, step: VerificationStep) -> None:
    """The failed change has started them anew, and its rollback must be seen to do so too."""
    probes, starts = probes_for(controller, step["verification"]), controller.baseline.get("slurmd_starts", {})
    due = {name for name in starts if starts[name]}
    known: dict[str, int] = {}

    def has_all() -> bool:
        nodes = controller.client.nodes()
        known.update({name: nodes[name]["slurmd_start"] for name in due & nodes.keys() if nodes[name]["slurmd_start"]})
        return len(known) == len(due)

    # slurmctld has just been restarted, and knows these times only once the nodes have registered.
    probes.controller_answers()
    wait_until(has_all, probes.seconds / _ORDERS)
    controller.result["baseline"]["slurmd_starts"] = {**starts, **known}


def check_health(controller: Controller, step: VerificationStep) -> None:
    """The changed health check has run on one node of each kind, and must spare all of these before it meets more."""
    probes = probes_for(controller, step["verification"])
    probes.controller_answers()
    if (faults := probes.nodes_out_of_service(probes.expected("up"))).causes:
        raise ChangeRefused(
            f"The changed health check has {faults}. If that is right, drain those nodes yourself, and run again."
        )


def verify(controller: Controller, step: VerificationStep) -> None:
    request = step["verification"]
    nodes = _Nodes(controller, request, controller.earlier["allowance"])
    nodes.check()
    unseen = controller.baseline.get("slurmd_starts")
    if unseen and "NO_CONF_HASH" in controller.client.settings(("DebugFlags",))["DebugFlags"]:
        controller.result["skipped"].append(
            f"The slurm.conf of {fold(unseen)} was not compared, because of DebugFlags=NO_CONF_HASH."
        )
    if request["accounted_as"]:
        nodes.probes.is_accounted(request["accounted_as"])
    _require_health_check(controller, request)
    safeguards.verify_submissions(controller)
    tested = nodes.run_test_jobs() if request["test_jobs"]["kinds"] else ""
    nodes.check_capacity()
    # Before the count, because no job preempts another on a node that is held.
    change.release_hold(controller)
    safeguards.verify_work(controller, nodes_of(request, request["known_broken"]))
    verified = ["slurmctld answers"]
    if sound := fold(nodes.sound()):
        verified.append(f"slurmd is registered and reachable on {sound}")
    if request["accounted_as"]:
        verified.append("the cluster is registered with slurmdbd")
    if tested:
        verified.append(f"a test job ran on {tested}")
    controller.result["verified"][:0] = verified


def _require_health_check(controller: Controller, request: VerificationRequest) -> None:
    is_due = request["suspects_health_check"] and request["nodes"] and not request["test_jobs"]["allows_untested"]
    if is_due and not controller.baseline.get("was_health_checked"):
        raise ChangeRefused(
            "The changed health check is for idle nodes, and jobs have started on all of them since the plan was made. "
            f"Run again. {_OR_ALLOW}"
        )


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
        self._starts = controller.baseline.get("slurmd_starts", {})
        unproven = [name for name, start in self._starts.items() if not start]
        self._kept_files = self.probes.kept_files(unproven, self.probes.seconds / _ORDERS)

    def sound(self) -> set[str]:
        through_slurm = self.probes.expected("through_slurm").intersection(self._starts)
        return (self.probes.expected() | through_slurm) - self._failed()

    def _testable(self) -> set[str]:
        return self.sound() | self.probes.expected("awake") - self._failed()

    def check(self) -> None:
        """Waits for the nodes, drains those that have failed, and resumes what the run had drained."""
        controller, probes = self._controller, self.probes
        probes.controller_answers()
        guard.restore_partitions(self._client, controller.required_states)
        probes.release_nodes()
        self._await_nodes()
        # No cloud node is waited for, but one that was drained is resumed all the same.
        returning = probes.expected("resumed") - self._failed()
        self._tolerate(probes.nodes_out_of_service(self.sound() | returning))
        self._tolerate(NodeFaults(NOT_PASSED_ON, self._kept_files.among(self.sound().intersection(self._starts))))
        self._drain_failed()
        guard.resume(self._client, controller.run, controller.request["declared_drained"], controller.required_states)

    def _await_nodes(self) -> None:
        """Slurm tells configless nodes only once to fetch a change, and on a large cluster some may miss that."""
        probes, starts = self.probes, self._starts
        for order in range(_ORDERS):
            if order:
                _reconfigure(self._controller, probes)
            self._tolerate(probes.unregistered_nodes(self.sound()))
            self._tolerate(probes.unreachable_nodes(self.sound()))
            due = {name: starts[name] for name in self.sound() if starts.get(name)}
            unchanged = probes.unchanged_nodes(due, probes.seconds / _ORDERS)
            reached = self.sound().intersection(starts).difference(unchanged.causes)
            unchanged.causes.update(self._kept_files.among(reached))
            if not unchanged.causes:
                return
        self._tolerate(unchanged)

    def run_test_jobs(self) -> str:
        """Returns where and as whom they ran. A failure is one node's only if a job runs on another of its kind."""
        tests, result = self._request["test_jobs"], self._controller.result
        kinds = kinds_of(tests, self._testable())
        held = [name for kind in kinds for name in kind if tests["subject"]]
        outcome = self._run_jobs(tests, kinds, held)
        if outcome.faults and not outcome.passed and self._runs_only_for_root(outcome.faults):
            return ""
        if outcome.faults_of_pairs:
            faults = NodeFaults("ran a test job on each node alone, but not across", outcome.faults_of_pairs)
            if tests["subject"]:
                raise self._job_failure(faults, "If no job may span nodes, put --nodes=1 into slurm_proof_job.")
            self._controller.warn(f"slurmctld {faults}.")
        if faults_by_node := outcome.faults:
            faults = NodeFaults("could not run a test job on", faults_by_node)
            broken = set(self._newly_broken(faults))
            if max(len(broken), outcome.likely_broken(kinds, broken) if tests["subject"] else 0) > self._allowance:
                raise self._job_failure(faults)
            self._tolerate(faults)
            doubtful = [kind for kind in kinds if outcome.passed.isdisjoint(kind) and faults_by_node.keys() & kind]
            again = self._run_jobs(tests, kinds_of(tests, self._testable() & {n for k in doubtful for n in k}), held)
            outcome.passed |= again.passed
            is_unproven = any(outcome.passed.isdisjoint(kind) for kind in doubtful)
            if again.faults or (is_unproven and self._newly_broken(faults)):
                raise self._job_failure(faults._replace(causes=again.faults or faults_by_node))
        untested = self._untested(outcome)
        result["skipped"] += [f"No test job ran on {fold(names)}, because {why}." for why, names in untested.items()]
        others = {name for kind in kinds if outcome.passed.intersection(kind) for name in kind} - outcome.passed
        if tests["subject"] and others:
            result["skipped"].append(f"No test job ran on {fold(others)}, but one ran on other nodes of the same kind.")
        if tests["subject"] and untested:
            self._judge_untested(untested, has_passed=bool(outcome.passed))
        if not outcome.passed:
            return ""
        # A slurmd that dies of a reconfigure has had the time to do so.
        self._tolerate(self.probes.unreachable_nodes(self.sound()))
        return f"{fold(outcome.passed)}, as the user {tests['job']['user'] or NOBODY}, with srun"

    def _run_jobs(self, tests: TestJobs, kinds: Sequence[Sequence[str]], held: Collection[str]) -> test_jobs.Outcome:
        """Users' jobs are kept off the nodes in `held` until the verification ends."""
        reservation, is_held = Reservation.of(self._client, self._controller.request["holder"]), bool(held and kinds)
        if is_held:
            # slurmctld may have been down until now, or have lost the reservation.
            self._controller.result["baseline"]["is_holding"] = True
            reservation.cover(held)
            wait_until(lambda: self._have_room(kinds), 0 if tests["allows_untested"] else self.probes.seconds)
        outcome = test_jobs.run(self._client, tests, kinds, reservation, self.probes, is_held)
        self._controller.result["warnings"] += outcome.warnings
        return outcome

    def _have_room(self, kinds: Sequence[Sequence[str]]) -> bool:
        nodes = self._client.nodes()
        working = ([nodes[name] for name in kind if name in nodes and is_in_service(nodes[name])] for kind in kinds)
        return all(any(map(has_room, own)) for own in working if own)

    def _runs_only_for_root(self, faults: Mapping[str, str]) -> bool:
        """A site's scripts may need a real user. That must not hold up a change which leaves them alone."""
        tests = self._request["test_jobs"]
        if tests["is_strict"] or tests["job"]["user"] or faults.keys() <= self.probes.expected("newly_up"):
            return False
        nodes = self._client.nodes()
        if drained := {name for name in faults if self.probes.is_down_by_slurm(nodes[name])}:
            self._client.set_nodes(drained, "RESUME")
            guard.wait_for_ping(self._client, drained)
        as_root = self._run_jobs({**tests, "job": {**tests["job"], "user": "root"}}, [list(faults)], faults)
        if as_root.faults or as_root.faults_of_pairs or not as_root.passed:
            return False
        failure = NodeFaults(f"could not run a job as the user {NOBODY} on", dict(faults))
        self._controller.warn(
            f"slurmctld {failure}. The change leaves alone how jobs run, so it stays. "
            "See whether your users' jobs work. If so, name such a user in slurm_proof_user."
        )
        return True

    def _job_failure(self, faults: NodeFaults, fix: str = "") -> HostError:
        if self._request["test_jobs"]["subject"]:
            # The rollback resumes a node with our reason, and would take a script's for an administrator's.
            nodes = self._client.nodes()
            by_script = (n for n in faults.causes if nodes[n]["closed"] and not self.probes.is_down_by_slurm(nodes[n]))
            self._client.set_nodes(by_script, "DRAIN", MISSED_A_CHANGE, may_be_refused=True)
        if not fix and not self._request["test_jobs"]["job"]["user"]:
            fix = f"It ran as the user {NOBODY}. If your scripts need a real user, name one in slurm_proof_user."
        return ChangeRefused("\n".join(filter(None, (str(self.probes.failure(faults)), fix))))

    def _untested(self, outcome: test_jobs.Outcome) -> dict[str, list[str]]:
        """By cause, the nodes of the kinds on which no job has run."""
        kinds = (expand(kind) for kind in self._request["test_jobs"]["kinds"])
        found: dict[str, list[str]] = {}
        for kind in (kind for kind in kinds if outcome.passed.isdisjoint(kind)):
            why = next(filter(None, map(outcome.untested.get, kind)), test_jobs.NO_NODE)
            found.setdefault(why, []).extend(kind)
        return found

    def _judge_untested(self, untested: Mapping[str, list[str]], has_passed: bool) -> None:
        """A kind of which no node is in service cannot be waited for, and must not hold up the others."""
        tests = self._request["test_jobs"]
        missed = {why: names for why, names in untested.items() if why != test_jobs.NO_NODE or not has_passed}
        if missed and not tests["allows_untested"]:
            causes = "; ".join(f"none ran on {fold(names)}, because {why}" for why, names in missed.items())
            raise ChangeRefused(f"{_needs_job(tests)}, and {causes}. {_OR_ALLOW}")
        nodes = fold(name for names in untested.values() for name in names)
        self._controller.warn(f"The change to {tests['subject']} is untested on {nodes}. Watch the next job there.")

    def check_capacity(self) -> None:
        """No allowance covers a change that breaks the last working node."""
        if failed := self._failed():
            self._drain_failed()
            if all(node["closed"] for node in self._client.nodes().values()):
                faults = NodeFaults("has no working node left without", dict.fromkeys(failed, "failed"))
                if self._newly_broken(faults):
                    raise self.probes.failure(faults)
                self._controller.result["has_no_working_node"] = True

    def _tolerate(self, faults: NodeFaults) -> None:
        """Counts the nodes as failed, and fails the verification if they are more than may fail."""
        self._allowance -= len(self._newly_broken(faults))
        if self._allowance < 0:
            raise self.probes.failure(faults)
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


def _needs_job(tests: TestJobs) -> str:
    return f"The change to {tests['subject']} needs a test job on each kind of node"


STEPS: StepTable = {
    "hold_cpus": hold_cpus,
    "note_slurmds": note_slurmds,
    "note_slurmds_again": note_slurmds_again,
    "check_health": check_health,
    "await_controller": await_controller,
    "restore_partitions": restore_partitions,
    "reconfigure": reconfigure,
    "verify": verify,
    "verify_rollback": verify_rollback,
    "drain": drain,
}
