"""The stages that undo a failed change: the servers first, and then every other host that can be restored."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from .....module_utils._host.files import ABSENT
from .....module_utils._host.messages import DaemonRequest
from .....module_utils._secrets import HIDDEN
from .....module_utils._slurm.protocol.host_steps import DatabaseRequest, HostRequest, RestoreRequest
from .....module_utils._slurm.software.daemons import DAEMONS, StartOrder
from ...desired.host import RECORD
from ...desired.resources import SLURM_KEY, ManagedPath
from ...engine.stages import Rollback, Stage, host_stage
from ...observed.cluster import has_daemon
from ...plan.by_hand import changed_states, closed_by_hand
from ...plan.cluster_plan import ClusterPlan
from ...plan.job_risks import rollback_scope
from ...stages.controller import change_id, controller_request, controller_stage, unlocking
from ...stages.safeguards import declared_partitions, submission_request
from ...stages.verification import verification_of_rollback

_SERVER_ORDERS = (StartOrder.BEFORE_CONTROLLER, StartOrder.CONTROLLER)


def rollback_of(plan: ClusterPlan, only_sent: Mapping[str, HostRequest] | None) -> Rollback:
    """`only_sent` has the requests that the hosts have had, where the change has got no further than those."""
    observed = plan.observed
    if not observed.has_files_to_go_back_to:
        return _without_files(
            plan,
            "The run failed, and there are no previous files to go back to. Slurm may not be running.",
        )
    if not plan.writes:
        return _without_files(plan, "The run failed. It had changed none of Slurm's files, so nothing was undone.")
    # The daemons may have read anything during a run that was killed.
    builder = _Requests(plan, None if observed.was_interrupted else only_sent)
    servers = builder.servers
    guard = controller_request(observed, "guard_rollback")
    guard["scope"] = {} if builder.is_early else rollback_scope(plan.meaning, observed, plan.job_risks)
    verification = controller_request(observed, "verify_rollback", "unlock")
    verification["verification"], verification["submissions"] = verification_of_rollback(plan), submission_request(plan)
    if plan.accounts:
        verification["accounts"] = plan.accounts
    if observed.verified and not builder.is_early:
        states = {**changed_states(plan.meaning, observed.verified), **closed_by_hand(observed)}
        guard["required_states"] = verification["required_states"] = states
        guard["steps"].append("keep_partitions")
        guard["partitions"] = declared_partitions(observed.verified)
    others = host_stage("Restore the other hosts", {h: builder.for_rest(h, h not in servers) for h in plan.work})
    others.as_nodes = frozenset(others.requests)
    # slurmctld may die at its start if it meets a slurmdbd that still has the failed files.
    databases = {h: builder.for_server(h) for h in plan.work if h in servers and h not in observed.controllers}
    stages = [
        controller_stage("Check that the rollback loses no job", observed, guard),
        host_stage("Restore the database hosts", databases),
        host_stage(
            "Restore the controllers", {h: builder.for_server(h) for h in observed.controllers if h in plan.work}
        ),
        others,
        controller_stage("Verify the rollback", observed, verification),
    ]
    undone = "The change failed and was undone: the cluster runs on its previous files."
    return Rollback(stages, undone, "The change failed. The cluster runs on its previous files again.")


def database_request(plan: ClusterPlan, host: str) -> DatabaseRequest | None:
    """MariaDB is prepared for slurmdbd.conf whenever it or slurmdbd restarts."""
    restart = plan.work[host].restart
    if not plan.desired[host].manages_database or not {"mariadb", "slurmdbd"}.intersection(restart):
        return None
    return {"config": f"{plan.observed.surveys[host]['config_dir']}/slurmdbd.conf", "restart": "mariadb" in restart}


def _without_files(plan: ClusterPlan, outcome: str) -> Rollback:
    """Nothing can be restored, but a slurmctld that was running is started again."""
    observed = plan.observed
    running = (
        h for h in observed.controllers if h in plan.work and observed.surveys[h]["units"]["slurmctld"]["running"]
    )
    start: HostRequest = {"is_rollback": True, "start": [{"name": "slurmctld", "port": 0, "log_file": ""}]}
    stages: list[Stage] = [host_stage("Start slurmctld again", dict.fromkeys(running, start))]
    return Rollback([*stages, *unlocking(observed).stages], outcome)


class _Requests:
    """Builds each host's requests in a rollback. They name no ports, because the old files may have others."""

    def __init__(self, plan: ClusterPlan, only_sent: Mapping[str, HostRequest] | None) -> None:
        self._plan = plan
        self._only_sent = only_sent
        self.is_early = only_sent is not None
        self._restores: dict[Hashable, RestoreRequest] = {}
        # The earlier slurmctld needs its slurmdbd, also on a host that the change has taken out of slurm_database.
        former = (host for host, work in plan.work.items() if "slurmdbd" in work.retire)
        self.servers = {*plan.observed.controllers, *plan.observed.cluster.databases, *former}

    def for_server(self, host: str) -> HostRequest:
        """Restores a controller or a database host, and starts slurmdbd and slurmctld there."""
        request = self._with_daemons(self._restoring(host), host, on_server=True)
        is_prepared = self._only_sent is None or "database" in self._only_sent.get(host, {})
        if is_prepared and self._was_in_service(host, "slurmdbd") and (database := database_request(self._plan, host)):
            request["database"] = database
        return request

    def for_rest(self, host: str, restores: bool) -> HostRequest:
        """Restores any other host, and restarts the remaining daemons on every host."""
        request: HostRequest = self._restoring(host) if restores else {"is_rollback": True}
        # Under munge, a configless slurmd that finds a key for auth/slurm cannot fetch its files.
        if restores and "munge" in self._plan.observed.verified_setting("AuthType", "munge"):
            keys = [key for key in self._plan.work[host].keys if key.name == SLURM_KEY.name]
            if keys:
                request["reset"] = [ManagedPath(key.path, ABSENT).request for key in keys]
        return self._with_daemons(request, host, on_server=False)

    def _restoring(self, host: str) -> HostRequest:
        request: HostRequest = {"is_rollback": True}
        disturbed = self._disturbed(host)
        # slurmctld must not save its state while its files and directories change.
        if stop := [name for name in disturbed if name == "slurmctld" or not self._was_in_service(host, name)]:
            request["stop"] = stop
        if self._plan.work[host].paths or self._plan.observed.was_interrupted:
            request["restore"] = self._restore(host)
        return request

    def _with_daemons(self, request: HostRequest, host: str, on_server: bool) -> HostRequest:
        """Restarts the daemons that the change has disturbed, and starts the others if they have died."""
        plan, disturbed = self._plan, self._disturbed(host)
        is_server = host in self.servers
        for name, row in DAEMONS.items():
            is_due = (is_server and row.order in _SERVER_ORDERS) == on_server and row.order != StartOrder.DATABASE
            if is_due and self._was_in_service(host, name):
                desired = plan.desired[host].daemons.get(name)
                daemon: DaemonRequest = {"name": name, "port": 0, "log_file": desired.log_file if desired else ""}
                if name in disturbed:
                    request.setdefault("restart", []).append(daemon)
                elif desired and (on_server or "restore" in request):
                    request.setdefault("start", []).append(daemon)
        return request

    def _disturbed(self, host: str) -> list[str]:
        """The daemons that may have been stopped, started or given the new files."""
        plan, work = self._plan, self._plan.work[host]
        if self._only_sent is not None:
            return self._only_sent.get(host, {}).get("retire", [])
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

    def _restore(self, host: str) -> RestoreRequest:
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
                "change": change_id(plan),
                "verified": verified,
                "verified_suffices": suffices,
            }
        return self._restores[config_dir, written]
