"""The controller's steps in a run. Each method of Controller is a ControllerStep."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from ...._host import daemons, packages
from ...._host.commands import ChangeRefused, HostError, NoAnswer, wait_until
from ...._host.storage import DamagedRecord
from ...hostlist import expand, fold
from ...live.jobs import describe_jobs, jobs_in_scope
from ...live.reasons import DRAINED_FOR_CHANGE, MISSED_A_CHANGE
from ...protocol.controller_steps import ControllerRequest, EarlierStages, JobScope, StageResult
from ...protocol.surveys import Job
from ..client import Client, controller_client, trial_client, working_client
from ..node.closed_start import restart_slurmctld
from ..store import journal
from . import guard
from .probes import NodeFaults, Probes, TestJobRunner
from .safeguards import Safeguards, census

# A cancelled test job takes a moment to go.
_TEST_JOB_SECONDS = 5


class Controller:
    def __init__(self, request: ControllerRequest, earlier: EarlierStages) -> None:
        self._request = request
        self._earlier = earlier
        self._run = request["holder"]["run"]
        self._config_dir = Path(request["config_dir"])
        self._client = controller_client(self._config_dir, request["bin_dir"])
        self._required_states = request["required_states"]
        self._allowance = earlier["allowance"]
        self.result: StageResult = {"verified": [], "skipped": [], "warnings": [], "failed_hosts": {}}
        self.result.update({"lost": [], "baseline": {}})
        self._safeguards = Safeguards(request, earlier["baseline"], self.result)

    def lock(self) -> None:
        request = self._request
        journal.acquire(request["holder"], request["serial"], request["abandoned_run"], request["breaks_lock"])

    def try_submissions(self) -> None:
        with self._working_client() as client:
            self._safeguards.try_submissions(client)

    def rehearse(self) -> None:
        """It changes nothing and needs no lock, so --check takes this step too."""
        with trial_client(self._request["change"]["files"], self._request["bin_dir"]) as trial:
            parsed = trial.parses()
        if not parsed.ok:
            raise ChangeRefused(f"Slurm's own parser refuses the new files:\n{parsed.said}")
        with self._running_client() as client:
            self._safeguards.rehearse(client, may_wait=bool(self._request["drain_seconds"]))

    def rehearse_upgrade(self) -> None:
        """It only fills the package manager's cache, so --check takes this step too."""
        packages.download_upgrades(self._request["rehearsal"]["files"]["packages"])
        with self._running_client() as client:
            self._safeguards.rehearse(client, may_wait=False)

    def begin(self) -> None:
        """Makes the last checks. After them the change counts as under way, until it is finished or undone."""
        change = self._request["change"]
        if change["scope"] or self._safeguards.awaited_jobs or self._safeguards.doomed_jobs:
            with self._working_client() as client:
                self._safeguards.clear_jobs(client)
        if self._request.get("was_down") and change["pending"].get("reversible"):
            self.result["skipped"].append("No job was counted and no submission tried, because slurmctld was down.")
        if change["pending"]:
            with journal.editing(self._run) as record:
                record["pending"] = change["pending"]

    def keep_partitions(self) -> None:
        if "kept_because" in self.result:
            return
        try:
            with self._running_client() as client:
                guard.keep_partitions(client, self._request)
        except HostError:
            # A rollback goes on without an answer, and must not open the partitions either.
            guard.keep_partitions(None, self._request)

    def restore_partitions(self) -> None:
        self._verification().controller_answers()
        guard.restore_partitions(self._client, self._required_states)

    def count_work(self) -> None:
        with self._working_client() as client:
            self.result["baseline"]["census"] = census(client.workload(), client.min_job_age())

    def restore_accounts(self) -> None:
        # A new database has nothing to go back to.
        if (before := self._earlier["baseline"].get("accounts", {})).get("live", {}).get("association"):
            from .sacctmgr import restore

            try:
                self.result["warnings"] += restore(self._client, self._request["accounts"], before)
            except HostError as failure:
                self.result["warnings"].append(f"The accounts' earlier settings could not be put back: {failure}")

    def declare_awaited_limits(self) -> None:
        baseline = self.result["baseline"].get("accounts") or self._earlier["baseline"].get("accounts", {})
        if baseline.get("awaits_resources"):
            from .sacctmgr import declare_awaited

            if "verification" in self._request:
                self._verification().controller_answers()
            declare_awaited(self._client, self._request["accounts"])

    def record_accounts(self) -> None:
        from .sacctmgr import finish

        self.result["warnings"] += finish(self._client, self._request["accounts"])
        self.result["changed"] = True

    def delete_nodes(self) -> None:
        """A dynamic node is in no file, so Slurm keeps it until it is deleted."""
        deleted = self._client.run("scontrol", "delete", f"NodeName={self._request['deleted_nodes']}")
        if not deleted.ok:
            self.result["warnings"].append(f"Slurm still lists {self._request['deleted_nodes']}: {deleted.said}")

    def finish_accounts(self) -> None:
        """For a change in which only accounts change."""
        self.declare_awaited_limits()
        self._safeguards.verify_submissions(self._client)
        self._safeguards.verify_work(self._client, set())
        self.record_accounts()
        # The old associations are gone, so the new ones must stay whatever fails from here on.
        self.result["baseline"]["accounts"] = {}
        self.unlock()

    def begin_rotation(self) -> None:
        with journal.editing(self._run) as record:
            record["rotating"] = True

    def declare_accounts(self) -> None:
        # Imported late, so that a run without accounts does not compile it.
        from .sacctmgr import declare

        journal.renew(self._run)
        if declare(self._client, self._request["accounts"], self.result["baseline"].setdefault("accounts", {})):
            self.result["changed"] = True
        self.result["verified"].append("slurmdbd shows the declared accounts, users and QOS")

    def reconfigure(self) -> None:
        self._verification().reconfigure()
        guard.restore_partitions(self._client, self._required_states)
        self.result["changed"] = True

    def drain(self) -> None:
        """Drains one batch of nodes and waits for their jobs. What has been upgraded so far must work first."""
        self._check_nodes(self._verification())
        scope, contacts = self._request["scope"], self._request["verification"]["nodes"]
        guard.drain(self._client, self._run, scope)
        jobs = guard.wait_for_jobs(self._client, self._run, scope, self._request["drain_seconds"])
        if busy := {name for job in jobs for name in expand(job["nodes"])}.intersection(expand(scope["reshaped"])):
            self.result["busy_hosts"] = [contacts[name]["host"] for name in busy]
            warning = (
                f"{fold(busy)} was not upgraded, because jobs still run there. Run the upgrade again, "
                "with slurm_drain_timeout set to wait for them."
            )
            self.result["warnings"].append(warning)

    def verify(self) -> None:
        request, verification = self._request["verification"], self._verification()
        self._check_nodes(verification)
        if request["accounted_as"]:
            verification.is_accounted(request["accounted_as"])
        self._safeguards.verify_submissions(self._client)
        job_node = self._run_test_job(verification) if request["runs_job"] else ""
        if job_node:
            # A slurmd that dies of a reconfigure has had the time to do so.
            self._tolerate(verification, verification.unreachable_nodes(self._sound_nodes(verification)))
        self._check_capacity(verification)
        self._safeguards.verify_work(self._client, self._nodes_of(request["known_broken"]))
        sound = fold(self._sound_nodes(verification))
        self.result["verified"][:0] = [
            "slurmctld answers",
            *([f"slurmd is registered and reachable on {sound}"] if sound else []),
            *(["the cluster is registered with slurmdbd"] if request["accounted_as"] else []),
            *([f"a test job ran on {job_node}"] if job_node else []),
        ]

    def finish(self) -> None:
        """Records the verified files, and unlocks the cluster."""
        change = self._request["change"]
        with journal.releasing(self._run) as record:
            record.update({"files": change["files"], "machines": change["machines"], "behind": self._behind()})
            record["partitions"] = change["partitions"]
            record["vaulted"] = change["vaulted"]
            record.pop("pending", None)
            record.pop("rotating", None)
            record.pop("restoring", None)
        self.result["changed"] = True

    def finish_rotation(self) -> None:
        self._resume()
        with journal.releasing(self._run) as record:
            record["behind"] = self._behind()
            if not self._earlier["is_controller_behind"]:
                record.pop("rotating", None)

    def guard_rollback(self) -> None:
        """Jobs may have started on what the change added, and taking it away again would lose them."""
        if not self._holds_or_retakes_lock():
            self.result["kept_because"] = "this run no longer holds the cluster's lock"
            return
        scope = self._request["scope"]
        if not scope or not daemons.is_alive("slurmctld"):
            return
        try:
            jobs = self._jobs_after_drain(scope)
        except HostError as failure:
            # A slurmctld that is silent even after a restart serves nobody, and only the rollback can bring it back.
            self.result["warnings"].append(f"The rollback could not look for jobs on what the change added: {failure}")
            return
        if jobs:
            self._required_states = {}
            self.result["kept_because"] = f"undoing it would now lose {describe_jobs(jobs)}"
            self.unlock()

    def verify_rollback(self) -> None:
        """However many nodes are broken, the rollback stands: there is nothing further to go back to."""
        verification = self._verification()
        self._allowance = len(self._request["verification"]["nodes"])
        self._check_nodes(verification)
        self.result["verified"].append("slurmctld answers")
        self.restore_accounts()
        self._safeguards.review_rollback(self._client)
        with journal.editing(self._run) as record:
            record["behind"] = self._behind()
            if not self._earlier["is_controller_behind"]:
                record.pop("pending", None)

    def unlock(self) -> None:
        """Resumes drained nodes and partitions, then unlocks. An unfinished change stays recorded for the next run."""
        if not journal.holds(self._run):
            return
        self._resume()
        journal.unlock(self._run)

    def _resume(self) -> None:
        try:
            if "closed" in journal.read_record() and daemons.is_alive("slurmctld"):
                with self._working_client() as client:
                    guard.resume(client, self._run, self._request["declared_drained"], self._required_states)
        except (HostError, OSError) as failure:
            self.result["warnings"].append(f"What the run has drained stays so until the next run: {failure}")

    def _jobs_after_drain(self, scope: JobScope) -> list[Job]:
        try:
            guard.drain(self._client, self._run, scope)
        except NoAnswer:
            # It may have started jobs before it fell silent, and a new slurmctld finds them in the saved queue.
            restart_slurmctld(partial(daemons.restart, "slurmctld"))
            guard.drain(self._client, self._run, scope)
        except (HostError, OSError):
            # Where the drain cannot be recorded, the jobs are still looked for.
            pass
        wait_until(lambda: not jobs_in_scope(self._client.jobs(), scope), _TEST_JOB_SECONDS)
        return jobs_in_scope(self._client.jobs(), scope)

    def _holds_or_retakes_lock(self) -> bool:
        """A lock that was removed or damaged is taken again, unless a change has been finished since."""
        with contextlib.suppress(DamagedRecord):
            if journal.holds(self._run):
                return True
        try:
            journal.acquire(self._request["holder"], self._request["serial"], "", breaks_lock=True)
        except HostError:
            return False
        return True

    def _check_nodes(self, verification: Probes) -> None:
        """Waits for the nodes, drains those that have failed, and resumes what the run had drained."""
        self.restore_partitions()
        verification.release_nodes()
        self._tolerate(verification, verification.unregistered_nodes(self._sound_nodes(verification)))
        self._tolerate(verification, verification.unreachable_nodes(self._sound_nodes(verification)))
        # The verification waits for no cloud node, but one that was drained is resumed all the same.
        returning = verification.expected("resumed") - self._failed_nodes()
        self._tolerate(verification, verification.nodes_out_of_service(self._sound_nodes(verification) | returning))
        self._drain_failed_nodes()
        guard.resume(self._client, self._run, self._request["declared_drained"], self._required_states)

    def _run_test_job(self, verification: Probes) -> str:
        """Returns the node on which it ran. A failure is one node's only if the job then runs on another."""
        job = TestJobRunner(self._client, verification, self._request["verification"]["job"])
        outcome = job.run(self._sound_nodes(verification))
        if faults := outcome.faults:
            self._tolerate(verification, faults)
            outcome = job.run(self._sound_nodes(verification))
            if outcome.faults or (not outcome.node and self._newly_broken(faults)):
                raise verification.failure(str(outcome.faults or faults))
        if outcome.skipped_because:
            self.result["skipped"].append(f"No test job was run, because {outcome.skipped_because}.")
            if scripts := ", ".join(self._request["verification"]["scripts"]):
                self.result["warnings"].append(f"No job has run the changed {scripts} yet. Watch the next job.")
        return outcome.node

    def _tolerate(self, verification: Probes, faults: NodeFaults) -> None:
        """Counts the nodes as failed, and fails the verification if they are more than may fail."""
        self._allowance -= len(self._newly_broken(faults))
        if self._allowance < 0:
            raise verification.failure(str(faults))
        for name, cause in faults.causes.items():
            host = self._request["verification"]["nodes"][name]["host"]
            self.result["failed_hosts"][host] = f"slurmctld {faults.what} this node ({cause})."

    def _check_capacity(self, verification: Probes) -> None:
        """No allowance covers a change that breaks the last working node."""
        if failed := self._failed_nodes():
            self._drain_failed_nodes()
            if all(node["closed"] for node in self._client.nodes().values()):
                faults = NodeFaults("has no working node left without", dict.fromkeys(failed, "failed"))
                if self._newly_broken(faults):
                    raise verification.failure(str(faults))
                self.result["has_no_working_node"] = True

    def _drain_failed_nodes(self) -> None:
        """A node that Slurm or an administrator has taken out of service keeps their reason."""
        failed = self._failed_nodes()
        nodes = self._client.nodes() if failed else {}
        in_service = (
            name for name, node in nodes.items() if not node["closed"] or node["reason"] == DRAINED_FOR_CHANGE
        )
        if names := fold(failed.intersection(in_service)):
            self._client.run("scontrol", "update", f"NodeName={names}", "State=DRAIN", f"Reason={MISSED_A_CHANGE}")

    def _newly_broken(self, faults: NodeFaults) -> list[str]:
        request = self._request["verification"]
        known_broken = set(request["known_broken"])
        return [name for name in faults.causes if request["nodes"][name]["host"] not in known_broken]

    def _failed_hosts(self) -> set[str]:
        return {*self._earlier["failed_hosts"], *self.result["failed_hosts"]}

    def _failed_nodes(self) -> set[str]:
        return self._nodes_of(self._failed_hosts())

    def _nodes_of(self, hosts: Iterable[str]) -> set[str]:
        hosts = set(hosts)
        return {name for name, contact in self._request["verification"]["nodes"].items() if contact["host"] in hosts}

    def _sound_nodes(self, verification: Probes) -> set[str]:
        return verification.expected() - self._failed_nodes()

    def _behind(self) -> list[str]:
        return sorted({*self._request["behind"], *self._failed_hosts()})

    def _verification(self) -> Probes:
        return Probes(self._client, self._request["verification"], journal.renew(self._run)["since"])

    @contextlib.contextmanager
    def _running_client(self) -> Iterator[Client | None]:
        """Gives None where slurmctld has stopped, or where the run is to repair one that does not answer."""
        with self._working_client() as client:  # pylint: disable=contextmanager-generator-missing-cleanup
            is_running = daemons.is_alive("slurmctld") and (not self._request.get("was_down") or client.answers())
            yield client if is_running else None

    def _working_client(self) -> contextlib.AbstractContextManager[Client]:
        return working_client(self._config_dir, self._request["bin_dir"])
