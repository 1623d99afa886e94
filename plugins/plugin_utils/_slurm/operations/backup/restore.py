"""restore: puts a backup on the controller and the database host, and then converges as site.yml does.

The first plan is made as if the controller had the backup's state and record already, so that all that site.yml would
refuse is refused before anything has changed. Its stages install the packages and put the state in place. The second
plan is site.yml's own, with the database loaded before slurmdbd starts.
"""

from __future__ import annotations

import os
import posixpath
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from .....module_utils._findings import Finding, error, has_errors, warning
from .....module_utils._slurm.conf.redaction import without_passwords
from .....module_utils._slurm.hostlist import fold
from .....module_utils._slurm.live.jobs import EMPTY_JOB_STATE
from .....module_utils._slurm.live.restored_jobs import named
from .....module_utils._slurm.protocol.changes import RestoredQueue
from .....module_utils._slurm.protocol.controller_steps import ControllerStep
from .....module_utils._slurm.protocol.host_steps import CopyRequest, HostStep
from .....module_utils._slurm.protocol.records import BACKUP_FILE, STATE_FILE
from .....module_utils._slurm.protocol.surveys import HostSurvey, SurveyRequest
from .....module_utils._slurm.software.versions import is_compatible, release_of_package, version_text
from ...._inventory.inventory import Inventory
from ...engine.stages import Call, Planned, Procedure, Rollback, Stage
from ...inventory.cluster import Cluster
from ...observed.play import Phase, Play
from ...plan.by_hand import nodes_out_of_service
from ...plan.cluster_plan import ClusterPlan
from ...plan.consent import consent, removals_of_restore
from ...plan.job_risks import job_loss_finding
from ...plan.planner import Planner
from ...stages import survey_requests
from ...stages.controller import ControllerStages
from ...stages.hosts import HostSteps, host_stage
from ...stages.packages import install_stages
from ..site.change import change_stages
from ..site.converge import procedure_of
from . import archive
from .archive import Backup, UnusableBackup
from .keys import RestoredKeys, restored_keys, with_keys

_STOPPED = "The restore has not finished, and slurmctld may not be running."
_ADVICE = "Fix the cause shown above, and run the restore again. If slurmctld is running by now, run site.yml instead."
# So many nodes are asked whether some controller still answers them.
_NODES_ASKED = 3
# After this time, the cluster may well have run again since a backup that had stopped it.
_LONGEST_DOWNTIME = 3 * 24 * 3600


def restore(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    clusters = Planner(inventory, play).clusters
    naming = next((cluster for cluster in clusters if cluster.options["slurm_backup_src"]), None)
    if naming is None:
        missing = error("variable-invalid", "Say which backup to restore: -e slurm_backup_src=FILE", inventory.place)
        return Planned(findings=[*inventory.findings, missing])
    path = Path(os.path.expanduser(naming.options["slurm_backup_src"])).absolute()
    try:
        backup = archive.read(path)
        restoring = _Restore(_cluster_of(backup, clusters), backup, play)
        return restoring.first_plan(check_mode) if play.phase == Phase.FIRST_PLAN else restoring.second_plan()
    except UnusableBackup as fault:
        return Planned(findings=[error("backup-unusable", f"{path} {fault}", naming.options.place("slurm_backup_src"))])


def _cluster_of(backup: Backup, clusters: list[Cluster]) -> Cluster:
    name = backup.record["cluster"] if backup.record else backup.state.name
    matching = [cluster for cluster in clusters if cluster.name.lower() == name.lower() or len(clusters) == 1]
    if not matching:
        raise UnusableBackup(
            f"is a backup of the cluster {name}, and the play has several other clusters. Choose one with --limit."
        )
    return matching[0]


class _Restore:
    def __init__(self, cluster: Cluster, backup: Backup, play: Play) -> None:
        self._cluster = cluster
        self._backup = backup
        self._play = play._replace(hosts=play.hosts.intersection([*cluster.hosts, *cluster.retired]))
        self._restores_state = cluster.options["slurm_restore_state"]
        self._databases = cluster.databases[:1] if backup.dump else []
        self._place = cluster.options.place("slurm_backup_src")
        self._saved_keys = backup.record["keys"] if backup.record else {}
        self._keys = RestoredKeys([], {}, [])

    def first_plan(self, check_mode: bool) -> Planned:
        """Only this one needs consent, so that a restore is never refused halfway."""
        planner = Planner(self._cluster.inventory, self._as_if_restored(), skips_broken_nodes=True)
        if requests := planner.further_surveys(self._survey_requests):
            return Planned(requests)
        if self._restores_state and planner.plans:
            planner = self._with_keys(planner)
        if not planner.plans:
            return Planned(findings=self._findings(planner, check_mode))
        (plan,), record = planner.plans, self._backup.record
        self._require_own_backup(plan)
        # What else is wrong may follow from a controller that still runs.
        findings = list(self._running_controllers(plan)) or [
            *self._obstacles(plan),
            *self._findings(planner, check_mode),
        ]
        taken = [(plan, removals_of_restore(plan, self._play, record["accounts"] if record else None))]
        asked = consent(taken, check_mode, not has_errors(findings), source=self._backup.state.digest)
        findings += asked.findings
        if has_errors(findings) and not asked.is_missing:
            return Planned(findings=findings)
        archive.check_dump(self._backup)
        return Planned(findings=findings, procedures=[self._first(plan)], plans_again=True, consent=asked)

    def second_plan(self) -> Planned:
        restarts: dict[str, dict[str, str]] = {
            host: {"slurmdbd": "its database is restored"} for host in self._databases
        }
        for host in self._cluster.controllers:
            if self._databases:
                restarts.setdefault(host, {})["slurmctld"] = "it remembers the lost database's associations"
        planner = Planner(self._cluster.inventory, self._play, skips_broken_nodes=True, restarts=restarts)
        if requests := planner.further_surveys(self._survey_requests):
            return Planned(requests)
        findings = self._findings(planner, check_mode=False)
        return Planned(
            findings=findings, procedures=[] if has_errors(findings) else list(map(self._second, planner.plans))
        )

    def _findings(self, planner: Planner, check_mode: bool) -> list[Finding]:
        """Without those that the restore itself mends."""
        mended = ("restore-unfinished" if self._restores_state else "", "database-missing" if self._databases else "")
        return [finding for finding in planner.findings(check_mode) if finding.code not in mended]

    def _with_keys(self, planner: Planner) -> Planner:
        """Chooses the controller's keys, and plans as if it had them too."""
        (plan,) = planner.plans
        play, host = self._as_if_restored(), plan.observed.state_host
        self._keys = restored_keys(plan, self._play.surveys[host], self._saved_keys)
        if not any(self._keys):
            return planner
        surveys = {**play.surveys, host: with_keys(play.surveys[host], self._keys, self._saved_keys)}
        return Planner(self._cluster.inventory, play._replace(surveys=surveys), skips_broken_nodes=True)

    def _as_if_restored(self) -> Play:
        surveys, state, saved = dict(self._play.surveys), self._backup.state, self._backup.record
        if self._restores_state:
            for host in self._cluster.controllers[:1]:
                if own := host in surveys and surveys[host]["controller"]:
                    record = saved["record"] if saved else own["state"]
                    files = {name: without_passwords(text) for name, text in record.get("files", {}).items()}
                    accounts = own["recorded_accounts"]
                    reserved = {**own["reservations"]["recorded"], **(saved.get("reservations", {}) if saved else {})}
                    surveys[host] = {
                        **surveys[host],
                        "controller": {
                            **own,
                            "state": {**record, "files": files, "serial": own["state"].get("serial", 0)},
                            "saved_name": state.name,
                            "saved_jobs": state.size > EMPTY_JOB_STATE,
                            # A rebuilt controller has no record, and the running jobs were under the backup's limits.
                            "recorded_accounts": saved["accounts"] if saved and accounts == {} else accounts,
                            "reservations": {**own["reservations"], "recorded": reserved},
                        },
                    }
        return self._play._replace(surveys=surveys)

    def _survey_requests(self, plan: ClusterPlan) -> dict[str, SurveyRequest]:
        requests = survey_requests.for_all(plan)
        nodes = (host for host in requests if host not in self._cluster.servers)
        if self._restores_state:
            for host in list(islice(nodes, _NODES_ASKED)):
                requests[host] = {**requests[host], "controller_answers": True}
        for host in requests.keys() & self._cluster.controllers:
            requests[host] = {**requests[host], "state_digest": True}
        return requests

    def _require_own_backup(self, plan: ClusterPlan) -> None:
        record, name, version = self._backup.record, self._backup.state.name, plan.model.facts.version
        if name != plan.model.name.lower():
            raise UnusableBackup(
                f"is a backup of the cluster {name}, and this inventory's cluster is {plan.model.name}."
            )
        hosts = record["record"].get("machines", {}).keys() if record else set()
        if hosts and hosts.isdisjoint(self._cluster.inventory.hosts):
            raise UnusableBackup(
                f"is a backup of another cluster named {name}: none of its hosts ({fold(hosts)}) is in this inventory."
            )
        # A backup has no version where scontrol did not work.
        saved = release_of_package(record["slurm_version"]) if record else None
        if saved and not is_compatible(version, saved):
            raise UnusableBackup(
                f"is from Slurm {version_text(saved)}, whose state Slurm {version_text(version)} on "
                f"{plan.observed.state_host} cannot read. Give the hosts that release, and upgrade afterwards."
            )

    def _running_controllers(self, plan: ClusterPlan) -> Iterator[Finding]:
        surveys = {**plan.observed.surveys, **plan.observed.retired} if self._restores_state else {}
        running = fold(h for h, each in surveys.items() if each["units"]["slurmctld"]["running"] and _is_set_up(each))
        answered = fold(host for host, survey in surveys.items() if survey["slurm"]["controller_answers"])
        if running or answered:
            where = f"runs on {running}" if running else f"answers {answered}"
            message = (
                f"slurmctld still {where}, and its queue is newer than any backup. Stop it first. "
                "To restore only the database, set slurm_restore_state to false."
            )
            yield error("controller-running", message, self._place)

    def _obstacles(self, plan: ClusterPlan) -> Iterator[Finding]:
        observed, options = plan.observed, self._cluster.options
        if left_out := fold({observed.state_host, *self._databases}.difference(observed.in_play)):
            message = f"A restore needs {left_out}, which was not reached or is {observed.play.outside}."
            yield error("limit-too-narrow", message, self._place)
        if self._restores_state:
            for loss in self._losses(plan):
                fix = "Set slurm_allow_job_loss to go ahead."
                yield job_loss_finding(loss, fix, self._place, is_allowed=options["slurm_allow_job_loss"])
        if names := ", ".join(map(posixpath.basename, self._keys.renewed)):
            message = (
                f"No host has {names} any more, and the backup's may have been rotated away since, so the restore "
                "makes a new one. Tokens, and copies of the old key outside this inventory, no longer work."
            )
            yield warning("key-renewed", message, self._place)
        if self._databases and not self._restores_state:
            message = (
                "If the database is loaded, it lacks what has happened since the backup: jobs, their usage, and what "
                "was changed by hand with sacctmgr. The run then names the privileges that nothing declares."
            )
            yield warning("history-lost", message, self._place)

    def _losses(self, plan: ClusterPlan) -> Iterator[str]:
        """slurmctld kills a job that it finds on a node and does not have as running."""
        observed, record, state = plan.observed, self._backup.record, self._backup.state
        known = set(record.get("running_jobs", state.jobs)) if record else state.jobs
        unknown = {host: set(survey["slurm"]["jobs"]) - known for host, survey in observed.surveys.items()}
        if hosts := fold(host for host, jobs in unknown.items() if jobs):
            jobs = named(str(job) for own in unknown.values() for job in own)
            yield f"The restore would kill {jobs} on {hosts}, which the backup does not list as running."
        planned = nodes_out_of_service(plan.meaning, ("FUTURE",))
        unseen = fold(
            n for n, node in plan.model.nodes.items() if node.host not in observed.surveys and n not in planned
        )
        if unseen and not (record and record.get("is_final")):
            yield (
                f"{unseen} was not read in this run, "
                "and the restore would kill any job there that started after the backup."
            )
        own = self._play.surveys[observed.state_host]["controller"]
        if not own or not own["saved_jobs"]:
            return
        # An earlier attempt may have edited the backup's queue, and slurmctld has not saved another since.
        if own["state_digest"] not in (state.digest, own["state"].get("mended_queue")):
            yield (
                f"{observed.state_host} has a saved queue that differs from the backup's, and the restore would "
                "replace it. To keep it, set slurm_restore_state to false."
            )

    def _first(self, plan: ClusterPlan) -> Procedure:
        observed, backup = plan.observed, self._backup
        saved = "state and records" if backup.record else "state"
        state_lines = [
            f"{observed.state_host}: restore the {saved} from {backup.path}",
            f"the queue goes back to {time.strftime('%F %T UTC', time.gmtime(backup.state.time))}, without later jobs",
            "take the jobs that have ended since out of the queue, and hold those that may have",
            "go on with job numbers past any that may have been used",
            *(f"{observed.state_host}: make a new {path}" for path in self._keys.renewed),
        ]
        lines = [
            *(state_lines if self._restores_state else []),
            *(
                f"{host}: load the accounting database, unless the one there is at least as new"
                for host in self._databases
            ),
        ]
        if self._databases and not self._restores_state:
            lines.append(f"{fold(observed.controllers)}: restart slurmctld, which keeps its queue")
        stages = install_stages(plan, ControllerStages(plan.observed), self._state_stages(plan), is_needed=True)
        procedure = procedure_of(plan, self._stopping_at_failure(plan, stages), check_mode=False)
        changes = [f"the cluster is restored from {backup.path}"]
        return replace(procedure, plan=[*lines, *procedure.plan], changes=changes, holds_lock_long=True)

    def _second(self, plan: ClusterPlan) -> Procedure:
        backup = self._backup
        copies: dict[str, CopyRequest] = {
            h: {"names": [backup.dump], "place": str(backup.path)} for h in self._databases
        }
        loads: HostSteps = {}
        for host in self._databases:
            step: HostStep = {
                "do": "load_database",
                "config": plan.observed.slurmdbd_conf(host),
                "cluster": backup.state.name,
                "dump": backup.dump,
                "mark": backup.mark,
                "time": backup.record["time"] if backup.record else backup.state.time,
            }
            loads[host] = [step]
        loading = [
            Stage("Copy the accounting database to its host", Call.SEND, copies, is_unbounded=True),
            host_stage("Load the accounting database", loads, is_unbounded=True),
        ]
        stages = change_stages(plan, loading if self._databases else [], self._queue(plan))
        procedure = procedure_of(plan, self._stopping_at_failure(plan, stages), check_mode=False)
        return replace(procedure, holds_lock_long=True)

    def _queue(self, plan: ClusterPlan) -> RestoredQueue | None:
        if not self._restores_state:
            return None
        record, nodes = self._backup.record, plan.model.node_of
        on_nodes = {
            nodes[host].name if host in nodes else survey["hostname"]: survey["slurm"]["jobs"]
            for host, survey in plan.observed.surveys.items()
            if survey["slurm"]["jobs"]
        }
        running = {job for jobs in on_nodes.values() for job in jobs}
        # A later job shows that slurmctld was started again after a backup that had stopped it.
        is_final = record and record.get("is_final") and running.issubset(record.get("running_jobs", running))
        return {
            "time": self._backup.state.time,
            "is_final": bool(is_final) and time.time() - self._backup.state.time < _LONGEST_DOWNTIME,
            "on_nodes": on_nodes,
        }

    def _state_stages(self, plan: ClusterPlan) -> list[Stage]:
        observed, record = plan.observed, self._backup.record
        controller = ControllerStages(observed)
        recall: ControllerStep = {"do": "recall_accounts", "accounts": record["accounts"] if record else {}}
        if not self._restores_state:
            return [controller.stage("Recall the accounts that the backup declares", [recall])]
        load: ControllerStep = {
            "do": "load_state",
            "slurm_user": plan.model.slurm_user,
            "state_directory": observed.verified_setting("StateSaveLocation") or plan.state_directory,
            "keys": self._keys.confirmed,
            "new_keys": self._keys.renewed,
            "discarded_keys": self._keys.discarded,
        }
        copy: CopyRequest = {
            "names": [BACKUP_FILE, STATE_FILE] if record else [STATE_FILE],
            "place": str(self._backup.path),
        }
        return [
            Stage("Copy the state to the controller", Call.SEND, {observed.state_host: copy}, is_unbounded=True),
            controller.stage("Restore the controller's state", [load, recall]),
        ]

    def _stopping_at_failure(self, plan: ClusterPlan, stages: list[Stage]) -> list[Stage]:
        """There is nothing to go back to, and a rollback must not start slurmctld on half a restore."""
        observed = plan.observed
        steps: HostSteps = {host: [{"do": "clear_transfer_folder"}] for host in (observed.state_host, *self._databases)}
        removal = host_stage("Remove the temporary files from the hosts", steps, is_rollback=True)
        rollback = Rollback([removal, *ControllerStages(observed).unlocking().stages], _STOPPED, advice=_ADVICE)
        # Another run may hold the lock, and be using the transfer folder.
        first = stages[:1] if observed.play.phase == Phase.FIRST_PLAN else []
        return [*first, *(replace(stage, rollback=rollback) for stage in stages[len(first) :])]


def _is_set_up(survey: HostSurvey) -> bool:
    """A package may start a slurmctld that has no configuration."""
    return survey["slurm"]["configured"] or bool(survey["record"])
