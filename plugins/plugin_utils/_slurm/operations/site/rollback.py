"""The stages that undo a failed change: the servers first, and then every other host that can be restored."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from .....module_utils._host.files import ABSENT
from .....module_utils._secrets import HIDDEN
from .....module_utils._slurm.protocol.controller_steps import ControllerStep
from .....module_utils._slurm.protocol.host_steps import HostStep, RestoreFiles
from .....module_utils._slurm.software.daemons import DAEMONS, StartOrder
from ...desired.host import RECORD
from ...desired.parts.configless import reads_slurm_key
from ...desired.resources import SLURM_KEY, ManagedPath
from ...engine.stages import Rollback
from ...observed.cluster import has_daemon
from ...plan.by_hand import changed_states, closed_by_hand
from ...plan.cluster_plan import ClusterPlan
from ...plan.job_risks import rollback_scope
from ...stages.controller import ControllerStages, change_id
from ...stages.hosts import host_stage, on_any_port, start_steps, unit_steps
from ...stages.safeguards import declared_partitions, keep_partitions
from ...stages.verification import verification_of_rollback

_SERVER_ORDERS = (StartOrder.BEFORE_CONTROLLER, StartOrder.CONTROLLER)


def rollback_of(plan: ClusterPlan, controller: ControllerStages, only_written: Collection[str] | None) -> Rollback:
    """`only_written` has the hosts that were to write their files, where the change has got no further than that."""
    observed = plan.observed
    if not observed.has_files_to_go_back_to:
        return _without_files(
            plan,
            controller,
            "The run failed, and there are no previous files to go back to. Slurm may not be running.",
        )
    if not plan.writes:
        return _without_files(
            plan, controller, "The run failed. It had changed none of Slurm's files, so nothing was undone."
        )
    # The daemons may have read anything during a run that was killed.
    steps = _Steps(plan, None if observed.was_interrupted else only_written)
    servers = steps.servers
    scope = {} if steps.is_early else rollback_scope(plan.meaning, observed, plan.job_risks)
    partitions = declared_partitions(plan.meaning) if scope else {}
    guarding: list[ControllerStep] = [{"do": "guard_rollback", "scope": scope, "partitions": partitions}]
    # A repair leaves slurmctld alone, and so the partitions' states too.
    if observed.verified and not steps.is_early and not controller.repairs:
        states = {**changed_states(plan.meaning, observed.verified), **closed_by_hand(observed)}
        controller = controller.going_by(observed.verified, states)
        guarding.append(keep_partitions(observed.verified))
    verification = verification_of_rollback(plan)
    verifying: list[ControllerStep] = [{"do": "verify_rollback", "verification": verification}]
    if "through_slurm" in verification["expected"] and not steps.is_early:
        # No stage reaches these nodes, and they fetch the previous files only when slurmctld tells them to.
        verifying.insert(0, {"do": "note_slurmds_again", "verification": verification})
        verifying.insert(1, {"do": "reconfigure", "verification": verification})
    if plan.accounts:
        verifying.append({"do": "restore_accounts", "accounts": plan.accounts})
    if earlier := plan.reservations.earlier:
        verifying.append({"do": "restore_reservations", "reservations": earlier})

    # slurmctld may die at its start if it meets a slurmdbd that still has the failed files.
    databases = {h: steps.for_server(h) for h in plan.work if h in servers and h not in observed.controllers}
    controllers = {host: steps.for_server(host) for host in observed.controllers if host in plan.work}
    others = host_stage("Restore the other hosts", {host: steps.for_rest(host) for host in plan.work}, is_rollback=True)
    others.as_nodes = frozenset(others.requests)
    stages = [
        controller.stage("Check that the rollback loses no job", guarding),
        host_stage("Restore the database hosts", databases, is_rollback=True),
        host_stage("Restore the controllers", controllers, is_rollback=True),
        others,
        controller.stage("Verify the rollback", [*verifying, {"do": "finish_rollback"}, {"do": "unlock"}]),
    ]
    undone = "The change failed and was undone: the cluster runs on its previous files."
    return Rollback(stages, undone, "The change failed. The cluster runs on its previous files again.")


def database_steps(plan: ClusterPlan, host: str) -> list[HostStep]:
    if not plan.work[host].prepares_database(plan.desired[host]):
        return []
    restarts = "mariadb" in plan.work[host].restart
    return [{"do": "prepare_database", "config": plan.observed.slurmdbd_conf(host), "restart": restarts}]


def _without_files(plan: ClusterPlan, controller: ControllerStages, outcome: str) -> Rollback:
    """Nothing can be restored, but a slurmctld that was running is started again."""
    observed = plan.observed
    steps = {
        host: start_steps("start", [on_any_port("slurmctld")])
        for host in observed.controllers
        if host in plan.work and observed.surveys[host]["units"]["slurmctld"]["running"]
    }
    starting = host_stage("Start slurmctld again", steps, is_rollback=True)
    return Rollback([starting, *controller.unlocking().stages], outcome)


class _Steps:
    """Builds each host's steps in a rollback. They name no ports, because the old files may have others."""

    def __init__(self, plan: ClusterPlan, only_written: Collection[str] | None) -> None:
        self._plan = plan
        self._written = only_written or ()
        self.is_early = only_written is not None
        # Identical hosts share one step.
        self._restores: dict[Hashable, RestoreFiles] = {}
        # The earlier slurmctld needs its slurmdbd, also on a host that the change has taken out of slurm_database.
        former = (host for host, work in plan.work.items() if "slurmdbd" in work.retire)
        self.servers = {*plan.observed.controllers, *plan.observed.cluster.databases, *former}

    def for_server(self, host: str) -> list[HostStep]:
        """Restores a controller or a database host, and starts slurmdbd and slurmctld there."""
        steps = [*self._stopping(host), *self._restoring(host)]
        if (not self.is_early or host in self._written) and self._was_in_service(host, "slurmdbd"):
            steps += database_steps(self._plan, host)
        return [*steps, *self._starting(host, on_server=True, starts_the_dead=True)]

    def for_rest(self, host: str) -> list[HostStep]:
        """Restores any other host, and restarts the remaining daemons on every host."""
        if host in self.servers:
            return self._starting(host, on_server=False, starts_the_dead=False)
        steps = self._stopping(host)
        keys = [key for key in self._plan.work[host].keys if key.name == SLURM_KEY.name]
        if keys and not reads_slurm_key(self._plan.observed.verified_setting):
            steps.append({"do": "put_files", "paths": [ManagedPath(key.path, ABSENT).request for key in keys]})
        restoring = self._restoring(host)
        return [*steps, *restoring, *self._starting(host, on_server=False, starts_the_dead=bool(restoring))]

    def _stopping(self, host: str) -> list[HostStep]:
        # slurmctld must not save its state while its files and directories change.
        stops = (name for name in self._disturbed(host) if name == "slurmctld" or not self._was_in_service(host, name))
        return unit_steps("stop", stops)

    def _restoring(self, host: str) -> list[HostStep]:
        return [self._restore(host)] if self._plan.work[host].paths or self._plan.observed.was_interrupted else []

    def _starting(self, host: str, on_server: bool, starts_the_dead: bool) -> list[HostStep]:
        """Restarts the daemons that the change has disturbed, and may start the others if they have died."""
        disturbed, is_server = self._disturbed(host), host in self.servers
        restarts, starts = [], []
        for name, row in DAEMONS.items():
            is_due = (is_server and row.order in _SERVER_ORDERS) == on_server and row.order != StartOrder.DATABASE
            if is_due and self._was_in_service(host, name):
                desired = self._plan.desired[host].daemons.get(name)
                daemon = on_any_port(name, desired.log_file if desired else "")
                if name in disturbed:
                    restarts.append(daemon)
                elif desired and starts_the_dead:
                    starts.append(daemon)
        return [*start_steps("restart", restarts), *start_steps("start", starts)]

    def _disturbed(self, host: str) -> list[str]:
        """The daemons that may have been stopped, started or given the new files."""
        plan, work = self._plan, self._plan.work[host]
        if self.is_early:
            return work.retire if host in self._written else []
        restarted = plan.desired[host].daemons if plan.action else work.restart
        return [name for name in (*restarted, *work.retire) if DAEMONS[name].order != StartOrder.DATABASE]

    def _was_in_service(self, host: str, daemon: str) -> bool:
        """Packages enable and start their daemons, so that alone does not count."""
        observed = self._plan.observed
        survey, is_deployed = observed.surveys[host], host in observed.remembered
        if daemon == "slurmctld" and host == observed.state_host:
            return True
        is_running = survey["units"][daemon]["running"] and (is_deployed or survey["slurm"]["configured"])
        return is_running or (is_deployed and has_daemon(survey, daemon))

    def _restore(self, host: str) -> RestoreFiles:
        plan, observed = self._plan, self._plan.observed
        survey = observed.surveys[host]
        config_dir = survey["config_dir"] if survey["slurm"]["configured"] or host == observed.state_host else ""
        written = frozenset(path.path for path in plan.work[host].paths) - {RECORD}
        if (config_dir, written) not in self._restores:
            # A survey hides passwords, so a file that has one cannot be written from here.
            usable = {name: text for name, text in observed.verified_files.items() if config_dir and HIDDEN not in text}
            verified = {f"{config_dir}/{name}": text for name, text in usable.items()}
            suffices = written <= verified.keys() and not observed.was_interrupted
            self._restores[config_dir, written] = {
                "do": "restore_files",
                "change": change_id(plan),
                "verified": verified,
                "verified_suffices": suffices,
            }
        return self._restores[config_dir, written]
