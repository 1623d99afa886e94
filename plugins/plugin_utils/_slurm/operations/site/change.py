"""The stages that carry out a plan."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .....module_utils._slurm.hostlist import fold
from .....module_utils._slurm.live.reasons import is_down, is_future
from .....module_utils._slurm.protocol.controller_steps import (
    ControllerRequest,
    ControllerStep,
    QueueRequest,
    RestoredQueue,
)
from .....module_utils._slurm.protocol.host_steps import FilesRequest, HostRequest, SecretSource
from .....module_utils._slurm.software.daemons import DAEMONS, RequiredAction, StartOrder
from .....module_utils._slurm.software.versions import version_text
from ...._ansible.workspace import run_id
from ...desired.resources import ManagedPath
from ...engine.stages import Call, Rollback, Stage, host_stage
from ...inventory.groups import short_name
from ...plan.by_hand import changed_states, closed_by_hand, nodes_out_of_service
from ...plan.cluster_plan import ClusterPlan
from ...stages.controller import change_id, change_request, controller_request, controller_stage, unlocking
from ...stages.keys import fetch_stage, munge_stages
from ...stages.safeguards import declared_partitions, rehearsal_request, submission_request
from ...stages.verification import verification_of_change
from .rollback import database_request, rollback_of


def accounts_stages(plan: ClusterPlan) -> list[Stage]:
    """For a cluster in which nothing else changes."""
    observed = plan.observed
    request = _accounts_request(plan, "lock", "try_submissions", "count_work", "declare_accounts", "finish_accounts")
    if request is None:
        return []
    request["submissions"] = submission_request(plan)
    undo = controller_request(observed, "restore_accounts", "unlock")
    undo["accounts"] = request["accounts"]
    outcome = "The change failed. Accounts, users and QOS are as they were, but a right that it took stays away."
    rollback = Rollback([controller_stage("Restore the accounts and release the lock", observed, undo)], outcome)
    return [controller_stage("Declare accounts, users and QOS", observed, request, rollback)]


def check_stages(plan: ClusterPlan) -> list[Stage]:
    """What --check does on the hosts."""
    request = controller_request(plan.observed, "rehearse")
    if not plan.has_work or not (rehearsal := rehearsal_request(plan, check_mode=True)):
        return []
    request["change"], request["rehearsal"] = change_request(plan), rehearsal
    request["submissions"] = submission_request(plan)
    return [controller_stage("Rehearse the change", plan.observed, request)]


def change_stages(
    plan: ClusterPlan, loading: Sequence[Stage] = (), restored: RestoredQueue | None = None
) -> list[Stage]:
    """`loading` fills the accounting database, once its host has its files and before slurmdbd starts."""
    return _ChangeStages(plan).in_order(loading, restored)


class _ChangeStages:
    def __init__(self, plan: ClusterPlan) -> None:
        self._plan = plan
        self._observed = plan.observed
        self._change = change_request(plan)
        self._is_together = plan.action == RequiredAction.RESTART_TOGETHER
        # A restart of slurmctld alone would leave every slurmd on the old file.
        self._reconfigures = RequiredAction.NOTHING < plan.action < RequiredAction.RESTART_ALL
        # These write their files only once slurmctld has stopped, and every other host has its own.
        self._stopping = [host for host in self._observed.controllers if self._is_together and host in plan.work]
        # A new or down node is not drained in advance, so its slurmd waits until the partitions have their states back.
        present = {name for name, node in plan.observed.live_nodes.items() if not (is_future(node) or is_down(node))}
        new = (host for host, node in plan.model.node_of.items() if node.name not in present)
        self._late_hosts = set(new) if closed_by_hand(plan.observed) else set()
        self._files: dict[tuple[ManagedPath, ...], FilesRequest] = {}

    def in_order(self, loading: Sequence[Stage], restored: RestoredQueue | None) -> list[Stage]:
        plan = self._plan
        writing = {host: self._write(host) for host in plan.work if host not in self._stopping}
        stopping: dict[str, HostRequest] = {
            host: {**self._write(host), "stop": ["slurmctld"]} for host in self._stopping
        }
        # Until slurmctld or a slurmd has read the new files, a rollback need not restart them.
        early = rollback_of(plan, writing)
        full = rollback_of(plan, None)
        after = self._restarts("Restart the daemons that go after slurmctld", StartOrder.AFTER_CONTROLLER, full)
        return [
            *([] if loading else _database_check(plan)),
            *self._shared_state_stages(),
            self._begin(),
            *munge_stages(plan.munge, early),
            self._fetch_keys(early),
            host_stage("Write the files", writing, early),
            host_stage("Stop slurmctld and write its files", stopping, full),
            *(loading or _external_database_check(plan, full if stopping else early)),
            self._restarts("Restart the daemons that go before slurmctld", StartOrder.BEFORE_CONTROLLER, full),
            # Before slurmctld starts to enforce them.
            *self._accounts(full),
            *mending_stages(plan, restored, full),
            self._restarts("Restart slurmctld", StartOrder.CONTROLLER, full),
            *(self._before_nodes(full) if after.requests else []),
            after,
            *self._verify(
                full, reconfigures=self._reconfigures and not after.requests, is_restore=bool(loading or restored)
            ),
        ]

    def _request(self, *steps: ControllerStep) -> ControllerRequest:
        """For steps that go by the new files."""
        request = controller_request(self._observed, *steps)
        request["declared_drained"] = fold(nodes_out_of_service(self._plan.meaning, ("DRAIN",)))
        request["required_states"] = changed_states(self._observed.verified, self._plan.meaning)
        return request

    def _shared_state_stages(self) -> list[Stage]:
        observed = self._observed
        controllers = [host for host in observed.controllers if host in self._plan.work]
        if len(controllers) < 2:
            return []

        def requests(hosts: Collection[str], is_primary: bool) -> dict[str, HostRequest]:
            directory, token = self._plan.state_directory, run_id()
            return {
                h: {"shared_state": {"directory": directory, "token": token, "is_primary": is_primary}} for h in hosts
            }

        rollback = unlocking(observed)
        return [
            controller_stage("Lock the cluster", observed, controller_request(observed, "lock"), rollback),
            host_stage(
                "Write a test file in the primary's StateSaveLocation", requests(controllers[:1], True), rollback
            ),
            host_stage("Read that file on each backup controller", requests(controllers[1:], False), rollback),
        ]

    def _begin(self) -> Stage:
        plan, observed = self._plan, self._observed
        request = self._request("lock", "rehearse", "begin")
        request["change"], request["submissions"] = self._change, submission_request(plan)
        if rehearsal := rehearsal_request(plan, check_mode=False):
            request["rehearsal"] = rehearsal
        if observed.live:
            # The submissions come before the drain, and the count after the wait.
            request["steps"] = ["lock", "rehearse", "try_submissions", "begin", "count_work"]
        if observed.has_run and plan.reloads_controller:
            request["steps"].append("keep_partitions")
            request["partitions"] = declared_partitions(plan.meaning)
        return controller_stage(
            "Lock the cluster, rehearse and check the jobs", self._observed, request, unlocking(self._observed)
        )

    def _fetch_keys(self, rollback: Rollback) -> Stage:
        plan = self._plan
        sources: list[tuple[str, SecretSource]] = []
        for name in sorted({key.name for work in plan.work.values() for key in work.keys}):
            key, holder, *__ = plan.keys[name]
            source: SecretSource = {"name": name, "path": key.path} if holder else {"name": name, "size": key.size}
            sources.append((holder or self._observed.state_host, source))
        witness = plan.munge.witness if plan.munge.work else ""
        return fetch_stage("Get the other keys, and a munge credential", sources, witness, rollback)

    def _write(self, host: str) -> HostRequest:
        """Everything that a host does before any daemon of Slurm's restarts."""
        plan, work = self._plan, self._plan.work[host]
        request: HostRequest = {}
        if plan.munge.work:
            request["decode_credential"] = True
        if work.retire:
            request["retire"] = work.retire
        if paths := tuple(work.paths):
            if paths not in self._files:
                self._files[paths] = {"change": change_id(plan), "paths": [path.request for path in paths]}
            request["files"] = self._files[paths]
        if work.keys:
            owner = plan.model.slurm_user
            request["keys"] = [{"step": "install", "name": k.name, "path": k.path, "owner": owner} for k in work.keys]
        if work.ports:
            request["ports"] = work.ports
        if database := database_request(plan, host):
            request["database"] = database
        if enable := [name for name in work.enable if name not in work.restart]:
            request["enable"] = enable
        return request

    def _restarts(self, name: str, order: StartOrder, rollback: Rollback) -> Stage:
        requests: dict[str, HostRequest] = {}
        as_nodes = set()
        for host, work in self._plan.work.items():
            daemons = self._plan.desired[host].daemons
            if names := [daemon for daemon in work.restart if self._order(host, daemon) == order]:
                requests[host] = {"restart": [daemons[daemon].request for daemon in names]}
                as_nodes.update([host] if names == ["slurmd"] else [])
        # A slurmdbd of a new release first converts its database. Nodes in the same stage must not hang it for ever.
        may_convert = not as_nodes and any(
            daemon["name"] == "slurmdbd" for request in requests.values() for daemon in request["restart"]
        )
        return Stage(name, Call.HOST, requests, rollback, as_nodes=frozenset(as_nodes), is_unbounded=may_convert)

    def _order(self, host: str, daemon: str) -> StartOrder:
        if self._makes_controllers_credentials(host, daemon):
            return StartOrder.BEFORE_CONTROLLER
        if DAEMONS[daemon].order != StartOrder.NODE:
            return DAEMONS[daemon].order
        # A configless slurmd cannot start without the controller.
        is_early = self._is_together and self._plan.desired[host].has_shared_files and host not in self._late_hosts
        return StartOrder.BEFORE_CONTROLLER if is_early else StartOrder.AFTER_CONTROLLER

    def _makes_controllers_credentials(self, host: str, daemon: str) -> bool:
        """Under auth/slurm, sacctmgr needs a daemon on its own host, also while slurmctld is not running."""
        model, observed = self._plan.model, self._observed
        if model.uses_munge or not model.uses_slurmdbd or host != observed.state_host:
            return False
        is_needed = host not in observed.cluster.databases and (self._is_together or not observed.live)
        return is_needed and daemon in ("sackd", "slurmd")

    def _accounts(self, rollback: Rollback) -> list[Stage]:
        request = _accounts_request(self._plan, "declare_accounts")
        return (
            [controller_stage("Declare accounts, users and QOS", self._observed, request, rollback)] if request else []
        )

    def _before_nodes(self, rollback: Rollback) -> list[Stage]:
        if self._reconfigures:
            name, request = "Reconfigure the running daemons", self._request("reconfigure")
        elif self._late_hosts:
            name, request = "Restore the partitions' states", self._request("restore_partitions")
        else:
            return []
        request["verification"] = verification_of_change(self._plan)
        return [controller_stage(name, self._observed, request, rollback)]

    def _verify(self, rollback: Rollback, reconfigures: bool, is_restore: bool) -> list[Stage]:
        """A host is retired only once the change stands, because a rollback would need it again."""
        plan, observed = self._plan, self._observed
        verifying: list[ControllerStep] = ["reconfigure", "verify"] if reconfigures else ["verify"]
        if recording := _accounts_request(plan):
            verifying.insert(-1, "declare_awaited_limits")
        request = self._request(*verifying, "finish")
        request["verification"], request["change"] = verification_of_change(plan), self._change
        request["submissions"] = submission_request(plan)
        if recording:
            request["accounts"] = recording["accounts"]
            request["steps"].insert(-1, "record_accounts")
        # No rollback may follow a removal: the earlier slurm.conf may name a QOS that is gone.
        may_remove = recording and (recording["accounts"]["prunes"] or observed.controller["has_declared_accounts"])
        if not (plan.departures or may_remove):
            return [
                controller_stage("Verify the change", observed, request, rollback),
                *runaway_stages(plan, is_restore),
            ]
        finishing: ControllerRequest = {**request, "steps": request["steps"][len(verifying) :]}
        retired = set(map(short_name, plan.departures))
        if dynamic := fold(name for name, node in observed.live_nodes.items() if node["dynamic"] and name in retired):
            finishing["steps"].insert(0, "delete_nodes")
            finishing["deleted_nodes"] = dynamic
        departures: dict[str, HostRequest] = {
            host: {"retire": each.daemons, "depart": {"keys": each.keys, "paths": [p.request for p in each.paths]}}
            for host, each in plan.departures.items()
        }
        stands = unlocking(observed, "The change is in place, but could not be recorded on the controller.")
        return [
            controller_stage("Verify the change", observed, {**request, "steps": verifying}, rollback),
            # Slurm does not remove an association that has a runaway job.
            *runaway_stages(plan, is_restore),
            host_stage("Retire the hosts in slurm_retired", departures, stands),
            controller_stage("Record the change", observed, finishing, stands),
        ]


def _database_check(plan: ClusterPlan) -> list[Stage]:
    """No run starts slurmdbd on an empty database for a controller whose state expects one, unless it is told to."""
    host, options = plan.database_to_check, plan.model.cluster.options
    if not host or options["slurm_allow_empty_database"] or not plan.desired[host].manages_database:
        return []
    database = plan.meaning.slurmdbd.get("StorageLoc", "slurm_acct_db")
    request: HostRequest = {"check_database": {"database": database, "cluster": plan.model.name.lower()}}
    return [host_stage("Check that the database holds the cluster", {host: request}, unlocking(plan.observed))]


def _external_database_check(plan: ClusterPlan, rollback: Rollback) -> list[Stage]:
    """Only slurmdbd's own login reaches such a database, so slurmdbd.conf must have been written."""
    host, options = plan.database_to_check, plan.model.cluster.options
    if not host or options["slurm_allow_empty_database"] or plan.desired[host].manages_database:
        return []
    config = f"{plan.observed.surveys[host]['config_dir']}/slurmdbd.conf"
    request: HostRequest = {"check_external_database": {"config": config, "cluster": plan.model.name.lower()}}
    return [host_stage("Check that the external database holds the cluster", {host: request}, rollback)]


def _accounts_request(plan: ClusterPlan, *steps: ControllerStep) -> ControllerRequest | None:
    """Returns None where the accounts are known to be as declared, and to be on record."""
    commands = plan.observed.controller["account_commands"]
    # A restarted slurmdbd may be on another database than the one that was surveyed.
    is_known = commands is not None and not any("slurmdbd" in work.restart for work in plan.work.values())
    if plan.accounts is None or (is_known and not commands and plan.observed.controller["are_accounts_recorded"]):
        return None
    request = controller_request(plan.observed, *steps)
    request["accounts"] = plan.accounts
    if commands is None:
        # No plan has shown what was made by hand, so that is left to the next run.
        request["accounts"] = {**plan.accounts, "prunes": False}
    return request


def mending_stages(plan: ClusterPlan, restored: RestoredQueue | None, rollback: Rollback) -> list[Stage]:
    if not restored and not plan.has_history_without_state:
        return []
    name = "Bring the restored queue up to date" if restored else "Go on with the database's job numbers"
    return [_stage(name, "mend_queue", plan, restored, rollback)]


def runaway_stages(plan: ClusterPlan, is_restore: bool) -> list[Stage]:
    if not plan.model.uses_slurmdbd or not (is_restore or plan.has_history_without_state):
        return []
    outcome = "The change is in place, but the database may list lost jobs as open."
    rollback = unlocking(
        plan.observed, outcome, "Run `sacctmgr show runawayjobs` on the controller, and then site.yml."
    )
    return [_stage("Close the records of lost jobs", "close_runaway_jobs", plan, None, rollback)]


def _stage(
    name: str, step: ControllerStep, plan: ClusterPlan, restored: RestoredQueue | None, rollback: Rollback
) -> Stage:
    queue: QueueRequest = {
        "state_directory": plan.state_directory,
        "slurm_user": plan.model.slurm_user,
        "slurm_version": version_text(plan.model.facts.version),
        "has_database": plan.model.uses_slurmdbd,
    }
    if restored:
        queue["restored"] = restored
    request = controller_request(plan.observed, step)
    request["queue"] = queue
    return controller_stage(name, plan.observed, request, rollback)
