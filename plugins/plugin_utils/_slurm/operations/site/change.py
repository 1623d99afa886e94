"""The stages that carry out a plan. _ChangeStages.in_order lists them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .....module_utils._host.files import ABSENT
from .....module_utils._slurm.hostlist import fold
from .....module_utils._slurm.live.reasons import is_down, is_future
from .....module_utils._slurm.protocol.changes import RehearsalRequest, RestoredQueue
from .....module_utils._slurm.protocol.controller_steps import ControllerStep
from .....module_utils._slurm.protocol.host_steps import HostStep, SecretSource, WriteFiles
from .....module_utils._slurm.protocol.records import PendingChange
from .....module_utils._slurm.software.daemons import DAEMONS, RequiredAction, StartOrder
from .....module_utils._slurm.software.versions import V23_11, version_text
from ...desired.resources import ManagedPath
from ...engine.stages import Rollback, Stage
from ...inventory.groups import short_name
from ...plan.by_hand import changed_states, closed_by_hand
from ...plan.cluster_plan import ClusterPlan, accounts_request
from ...stages.accounts import PARTLY_RESERVED, with_reservations
from ...stages.controller import ControllerStages, change_id
from ...stages.hosts import HostSteps, host_stage, pin_steps, start_steps, unit_steps
from ...stages.keys import fetch_stage, munge_source, munge_stages, munge_steps
from ...stages.safeguards import (
    count_work,
    keep_partitions,
    rehearsal_request,
    rehearsal_steps,
    scope_of,
    try_submissions,
)
from ...stages.verification import verification_of_change
from .host_checks import external_database_check, health_checks, local_database_check, shared_state_check
from .rollback import database_steps, rollback_of


def check_stages(plan: ClusterPlan) -> list[Stage]:
    """What --check does on the hosts."""
    if not plan.has_work or not (rehearsal := rehearsal_request(plan, check_mode=True)):
        return []
    return [ControllerStages(plan.observed).stage("Rehearse the change", _rehearsing(plan, rehearsal))]


def change_stages(
    plan: ClusterPlan, loading: Sequence[Stage] = (), restored: RestoredQueue | None = None
) -> list[Stage]:
    """`loading` fills the accounting database, once its host has its files and before slurmdbd starts."""
    return _ChangeStages(plan, is_restore=bool(loading or restored)).in_order(loading, restored)


class _ChangeStages:
    def __init__(self, plan: ClusterPlan, is_restore: bool) -> None:
        self._plan, self._is_restore = plan, is_restore
        self._observed = observed = plan.observed
        self._controller = ControllerStages(observed) if is_restore else ControllerStages.for_site(plan)
        self._on_new_files = self._controller.going_by(plan.meaning, changed_states(observed.verified, plan.meaning))
        self._accounts = plan.accounts_to_declare
        self._verification = verification_of_change(plan, is_restore)
        self._is_together = plan.action == RequiredAction.RESTART_TOGETHER
        # A restart of slurmctld alone would leave every slurmd on the old file.
        self._reconfigures = RequiredAction.NOTHING < plan.action < RequiredAction.RESTART_ALL
        # These write their files only once slurmctld has stopped, and every other host has its own.
        self._stopping = [host for host in observed.controllers if self._is_together and host in plan.work]
        # A new or down node is not drained in advance, so its slurmd waits until the partitions have their states back.
        present = {name for name, node in observed.live_nodes.items() if not (is_future(node) or is_down(node))}
        new = (host for host, node in plan.model.node_of.items() if node.name not in present)
        self._late_hosts = set(new) if closed_by_hand(observed) else set()
        # In a new cluster these have no daemon that could read a file too early, so one call does all their work.
        first = {*observed.cluster.servers, plan.munge.witness}
        unused = (h for h, own in observed.surveys.items() if not (own["record"] or own["units"]["slurmd"]["running"]))
        self._fresh = set() if observed.has_run else plan.work.keys() & set(unused) - first
        # A slurmd that is reconfigured after it has lost its slurm.conf hangs for a minute, and then dies.
        self._turning_configless = {host for host in plan.work.keys() - self._fresh if _turns_configless(plan, host)}
        # Identical hosts share one step.
        self._files: dict[tuple[ManagedPath, ...], WriteFiles] = {}

    def in_order(self, loading: Sequence[Stage], restored: RestoredQueue | None) -> list[Stage]:
        """A stage that has no host is left out, so a change of one setting takes only three."""
        plan = self._plan
        writing = {
            host: self._write(host) for host in plan.work if host not in self._stopping and host not in self._fresh
        }
        stopping = {host: self._write(host, stops=["slurmctld"]) for host in self._stopping}
        # Until slurmctld or a slurmd has read the new files, a rollback need not restart them.
        early = rollback_of(plan, self._controller, only_written=writing.keys())
        full = rollback_of(plan, self._controller, only_written=None)
        munge_work = {host: work for host, work in plan.munge.work.items() if host not in self._fresh}
        after = self._restarts("Restart the daemons that go after slurmctld", StartOrder.AFTER_CONTROLLER, full)
        return [
            *([] if loading else [local_database_check(plan, self._controller.unlocking())]),
            *shared_state_check(plan, self._controller),
            self._begin(),
            self._move_reservations(early),
            *munge_stages(plan.munge._replace(work=munge_work), early),
            self._fetch_keys(early),
            host_stage("Write the files", writing, early),
            host_stage("Stop slurmctld and write its files", stopping, full),
            *(loading or [external_database_check(plan, full if stopping else early)]),
            self._restarts("Restart the daemons that go before slurmctld", StartOrder.BEFORE_CONTROLLER, full),
            # Before slurmctld starts to enforce them.
            self._controller.stage("Declare accounts, users and QOS", self._on_accounts("declare_accounts"), full),
            *self._mend_queue(restored, full),
            self._restarts("Restart slurmctld", StartOrder.CONTROLLER, full),
            *self._second_restart(full),
            *(self._before_nodes(full) if after.requests else []),
            after,
            self._set_up_fresh_hosts(full),
            *([] if self._is_restore else health_checks(plan, self._on_new_files, self._verification, full)),
            *self._verify(full, self._reconfigures and not after.requests),
        ]

    def _begin(self) -> Stage:
        """The submissions come before the drain, and the count after the wait."""
        plan, observed = self._plan, self._observed
        pending: PendingChange = {
            "change": change_id(plan),
            "cleared_ids": [risk.id for risk in plan.job_risks],
            "reversible": observed.has_files_to_go_back_to,
        }
        steps = [self._controller.lock, *_rehearsing(plan, rehearsal_request(plan, check_mode=False))]
        if observed.live:
            steps.append(try_submissions(plan))
        steps.append({"do": "clear_jobs", "scope": scope_of(plan)})
        if subject := self._verification["test_jobs"]["subject"]:
            pending["untested"] = plan.model.secrets.hide(subject)
            if observed.live:
                steps.append({"do": "hold_cpus", "verification": self._verification})
        if self._verification["suspects_health_check"]:
            pending["checks_health"] = True
        if "through_slurm" in self._verification["expected"]:
            restarts = plan.model.facts.version >= V23_11
            steps.append({"do": "note_slurmds", "verification": self._verification, "restarts": restarts})
        if self._controller.repairs:
            written = [host for host, work in plan.work.items() if work.paths or work.keys]
            steps.append({"do": "begin_repair", "hosts": written})
        else:
            steps.append({"do": "begin", "pending": pending if plan.writes else {}})
        if observed.live:
            steps.append(count_work(plan))
        if observed.has_run and plan.reloads_controller:
            steps.append(keep_partitions(plan.meaning))
        name = "Lock the cluster, rehearse and check the jobs"
        return self._on_new_files.stage(name, steps, self._controller.unlocking())

    def _move_reservations(self, rollback: Rollback) -> Stage:
        moved = self._plan.reservations.moved
        steps: list[ControllerStep] = [{"do": "move_reservations", "reservations": moved}] if moved else []
        return self._controller.stage("Move reservations off the nodes and partitions that go", steps, rollback)

    def _fetch_keys(self, rollback: Rollback) -> Stage:
        plan = self._plan
        sources: list[tuple[str, SecretSource]] = []
        for name in sorted({key.name for work in plan.work.values() for key in work.keys}):
            key, holder, *__ = plan.keys[name]
            source: SecretSource = {"name": name, "path": key.path} if holder else {"name": name, "size": key.size}
            sources.append((holder or self._observed.state_host, source))
        witness = plan.munge.witness if plan.munge.work else ""
        if not self._fresh.isdisjoint(plan.munge.work):
            sources.append((witness, munge_source(plan.munge.cluster, is_held=True)))
        return fetch_stage("Get the other keys, and a munge credential", sources, witness, rollback)

    def _write(self, host: str, stops: Sequence[str] = ()) -> list[HostStep]:
        """Everything that a host does before any daemon of Slurm's restarts."""
        plan, work = self._plan, self._plan.work[host]
        steps: list[HostStep] = [{"do": "decode_credential"}] if plan.munge.work else []
        steps += [*unit_steps("stop", stops), *unit_steps("retire", work.retire), *pin_steps(work.pin)]
        if host not in self._turning_configless:
            steps += self._write_files(host)
        for key in work.keys:
            steps.append({"do": "install_key", "name": key.name, "path": key.path, "owner": plan.model.slurm_user})
        if work.ports:
            steps.append({"do": "open_ports", "ports": work.ports})
        steps += database_steps(plan, host)
        return [*steps, *unit_steps("enable", (name for name in work.enable if name not in work.restart))]

    def _write_files(self, host: str) -> list[HostStep]:
        if not (paths := tuple(self._plan.work[host].paths)):
            return []
        if paths not in self._files:
            requests = [path.request for path in paths]
            self._files[paths] = {"do": "write_files", "change": change_id(self._plan), "paths": requests}
        return [self._files[paths]]

    def _set_up_fresh_hosts(self, rollback: Rollback) -> Stage:
        plan, steps = self._plan, HostSteps()
        for host in (host for host in plan.work if host in self._fresh):
            munge = munge_steps(plan.munge.work[host]) if host in plan.munge.work else []
            daemons = (plan.desired[host].daemons[name].request for name in plan.work[host].restart)
            steps[host] = [*munge, *self._write(host), *start_steps("restart", daemons)]
        return host_stage("Set up the new cluster's other hosts", steps, rollback)

    def _restarts(self, name: str, order: StartOrder, rollback: Rollback) -> Stage:
        due = {
            host: [daemon for daemon in work.restart if self._order(host, daemon) == order]
            for host, work in self._plan.work.items()
            if host not in self._fresh
        }
        steps = {
            host: start_steps("restart", (self._plan.desired[host].daemons[daemon].request for daemon in daemons))
            for host, daemons in due.items()
        }
        for host in self._turning_configless:
            if due[host]:
                steps[host] = [*self._write_files(host), *steps[host]]
        stage = host_stage(name, steps, rollback)
        stage.as_nodes = frozenset(host for host, daemons in due.items() if daemons == ["slurmd"])
        # A slurmdbd of a new release first converts its database. Nodes in the same stage must not hang it for ever.
        stage.is_unbounded = not stage.as_nodes and any("slurmdbd" in daemons for daemons in due.values())
        return stage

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

    def _on_accounts(
        self, do: Literal["declare_accounts", "declare_awaited_limits", "record_accounts"]
    ) -> list[ControllerStep]:
        return [{"do": do, "accounts": self._accounts}] if self._accounts else []

    def _mend_queue(self, restored: RestoredQueue | None, rollback: Rollback) -> list[Stage]:
        """Before the first start of a slurmctld whose queue was restored or lost."""
        plan = self._plan
        if not restored and not plan.has_history_without_state:
            return []
        step: ControllerStep = {
            "do": "mend_queue",
            "state_directory": plan.state_directory,
            "slurm_user": plan.model.slurm_user,
            "slurm_version": version_text(plan.model.facts.version),
            "has_database": plan.model.uses_slurmdbd,
            "restored": restored,
        }
        name = "Bring the restored queue up to date" if restored else "Go on with the database's job numbers"
        return [self._controller.stage(name, [step], rollback)]

    def _second_restart(self, rollback: Rollback) -> list[Stage]:
        """From 23.11 a reconfigure starts slurmctld anew, and the verification has one more of those instead."""
        if not self._plan.adds_tres or self._plan.model.facts.version >= V23_11:
            return []
        step: ControllerStep = {"do": "await_controller", "verification": self._verification}
        return [
            self._on_new_files.stage("Wait for slurmctld to create the new TRES", [step], rollback),
            self._restarts("Restart slurmctld again, to count the new TRES", StartOrder.CONTROLLER, rollback),
        ]

    def _before_nodes(self, rollback: Rollback) -> list[Stage]:
        if self._reconfigures:
            step: ControllerStep = {"do": "reconfigure", "verification": self._verification}
            return [self._on_new_files.stage("Reconfigure the running daemons", [step], rollback)]
        if self._late_hosts:
            step = {"do": "restore_partitions", "verification": self._verification}
            return [self._on_new_files.stage("Restore the partitions' states", [step], rollback)]
        return []

    def _verify(self, rollback: Rollback, reconfigures: bool) -> list[Stage]:
        """A host is retired only once the change stands, because a rollback would need it again."""
        plan, verification = self._plan, self._verification
        steps: list[ControllerStep] = [{"do": "reconfigure", "verification": verification}] if reconfigures else []
        if plan.adds_tres and plan.model.facts.version >= V23_11:
            steps.append({"do": "reconfigure", "verification": verification})
        if self._accounts:
            steps.append({"do": "await_controller", "verification": verification})
        steps += [*self._on_accounts("declare_awaited_limits"), {"do": "verify", "verification": verification}]
        # No rollback may follow a removal: the earlier slurm.conf may name a QOS that is gone.
        may_remove = self._accounts and (self._accounts["prunes"] or self._observed.controller["has_declared_accounts"])
        if not (plan.departures or may_remove or plan.reservations.has_work):
            verifying = self._on_new_files.stage("Verify the change", [*steps, *self._recording()], rollback)
            return [verifying, *self._close_lost_jobs()]
        departures: HostSteps = {
            host: [
                *unit_steps("retire", each.daemons),
                *pin_steps("" if each.has_pin else None),
                {"do": "depart", "keys": each.keys, "paths": [path.request for path in each.paths]},
            ]
            for host, each in plan.departures.items()
        }
        stands = self._controller.unlocking("The change is in place, but could not be recorded on the controller.")
        recording = self._controller.unlocking(PARTLY_RESERVED) if plan.reservations.has_work else stands
        return [
            self._on_new_files.stage("Verify the change", steps, rollback),
            # Slurm does not remove an association that has a runaway job.
            *self._close_lost_jobs(),
            host_stage("Retire the hosts in slurm_retired", departures, stands),
            self._on_new_files.stage("Record the change", with_reservations(plan, self._recording()), recording),
        ]

    def _recording(self) -> list[ControllerStep]:
        plan, steps = self._plan, list[ControllerStep]()
        retired = set(map(short_name, plan.departures))
        nodes = self._observed.live_nodes.items()
        if dynamic := fold(name for name, node in nodes if node["dynamic"] and name in retired):
            steps.append({"do": "delete_nodes", "nodes": dynamic})
        finish: ControllerStep = {
            "do": "finish",
            "files": plan.files,
            "vaulted": plan.model.secrets.names(),
            "machines": plan.machine_records(),
            "partitions": plan.declared_partitions,
        }
        return [*steps, *self._on_accounts("record_accounts"), finish]

    def _close_lost_jobs(self) -> list[Stage]:
        if not self._plan.model.uses_slurmdbd or not (self._is_restore or self._plan.has_history_without_state):
            return []
        rollback = self._controller.unlocking(
            "The change is in place, but the database may list lost jobs as open.",
            "Run `sacctmgr show runawayjobs` on the controller, and then site.yml.",
        )
        steps: list[ControllerStep] = [{"do": "close_runaway_jobs"}]
        if self._is_restore:
            accounts = self._accounts or accounts_request(self._plan.model, self._plan.meaning)
            steps.append({"do": "name_privileges", "accounts": accounts})
        return [self._controller.stage("Close the records of lost jobs", steps, rollback)]


def _turns_configless(plan: ClusterPlan, host: str) -> bool:
    """Whether a node loses its slurm.conf, and no daemon but its slurmd waits for the new files."""
    work, config = plan.work[host], f"{plan.observed.surveys[host]['config_dir']}/slurm.conf"
    is_removed = any(path.path == config and path.kind == ABSENT for path in work.paths)
    return is_removed and list(work.restart) == ["slurmd"]


def _rehearsing(plan: ClusterPlan, rehearsal: RehearsalRequest | None) -> list[ControllerStep]:
    may_wait = bool(plan.model.cluster.options["slurm_drain_timeout"])
    return [{"do": "parse_files", "files": plan.files}, *rehearsal_steps(plan, rehearsal, may_wait)]
