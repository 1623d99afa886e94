"""backup: saves a running cluster's state, database, keys and records in one archive on the control machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from .....module_utils._findings import Finding, error, has_errors, warning
from .....module_utils._host.storage import digest
from .....module_utils._slurm.hostlist import fold
from .....module_utils._slurm.live.jobs import JOB_LOSS_SETTINGS
from .....module_utils._slurm.protocol.controller_steps import ControllerStep
from .....module_utils._slurm.protocol.host_steps import CopyRequest, PackRequest
from .....module_utils._slurm.protocol.records import BACKUP_FILE, DATABASE_FILE, MARK_FILE, STATE_FILE
from .....module_utils._slurm.protocol.surveys import SurveyRequest
from ...._inventory.inventory import Inventory
from ...engine.stages import Call, Planned, Procedure, Rollback, Stage
from ...observed.cluster import ObservedCluster, key_paths
from ...observed.play import Play
from ...plan.findings import silence_findings
from ...plan.locks import NO_NODES
from ...plan.planner import Planner
from ...stages.controller import ControllerStages
from ...stages.hosts import HostSteps, host_stage, on_any_port, start_steps, unit_steps
from . import archive

_DATABASE_PARTS = (MARK_FILE, DATABASE_FILE)


def backup(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    """It goes by what the hosts have, so a mistake in the inventory's settings does not stop it."""
    planner = Planner(inventory, play)
    databases = (host for cluster in planner.clusters for host in cluster.databases)
    unread: dict[str, SurveyRequest] = {host: {} for host in databases if not play.was_visited(host)}
    if requests := {**planner.unread_controllers(), **unread}:
        return Planned(requests)
    findings = planner.findings(check_mode, {each.cluster.name: _only_nodes(each) for each in planner.observed})
    findings += [found for each in planner.observed for found in _obstacles(each)]
    procedures = [] if has_errors(findings) else [_Backup(observed).procedure() for observed in planner.observed]
    return Planned(findings=findings, procedures=procedures)


def _only_nodes(observed: ObservedCluster) -> str | None:
    """Maintenance goes on beside a backup, but not without slurmctld."""
    return None if observed.cluster.options["slurm_backup_stop"] else NO_NODES


def _folder(observed: ObservedCluster) -> Path:
    return Path(os.path.expanduser(observed.cluster.options["slurm_backup_dest"])).absolute()


def _has_accounting(observed: ObservedCluster) -> bool:
    return observed.uses_slurmdbd or not observed.verified


def _obstacles(observed: ObservedCluster) -> Iterator[Finding]:
    cluster, place = observed.cluster, observed.cluster.inventory.place
    existing, *__ = filter(os.path.exists, (_folder(observed), *_folder(observed).parents))
    if not cluster.options["slurm_backup_dest"]:
        yield error("variable-invalid", "Say where to write the backup: -e slurm_backup_dest=DIR", place)
    elif not existing.is_dir() or not os.access(existing, os.W_OK):
        message = f"slurm_backup_dest: {existing} is not a folder that you can write in. Name another."
        yield error("variable-invalid", message, cluster.options.place("slurm_backup_dest"))
    if cluster.options["slurm_backup_keep"] < 0:
        message = "slurm_backup_keep is negative. Give the number of archives to keep, or 0 to keep all."
        yield error("variable-invalid", message, cluster.options.place("slurm_backup_keep"))
    if not observed.surveys[observed.state_host]["slurm"]["version"]:
        message = (
            f"`scontrol --version` fails on {observed.state_host}, so a restore cannot check that its Slurm reads this "
            "backup. Repair scontrol, or set slurm_bin_dir."
        )
        yield warning("backup-incomplete", message, place)
    yield from silence_findings(observed)
    if not observed.controller["saved_name"]:
        yield error("backup-incomplete", f"{observed.state_host} has no saved state to back up.", place)
    needed = [*cluster.controllers, *cluster.databases] if cluster.options["slurm_backup_stop"] else []
    for host in dict.fromkeys([*needed, *cluster.databases[:1]]):
        if host not in observed.surveys:
            message = f"{host} {observed.play.absent[host]}, and the backup needs it. Run again once it is back."
            yield error("backup-incomplete", message, place)
    if observed.verified and _has_accounting(observed) and not cluster.databases:
        message = "The backup will lack the accounting database, because no host is in slurm_database."
        yield warning("backup-incomplete", message, place)


class _Backup:
    def __init__(self, observed: ObservedCluster) -> None:
        self._observed = observed
        self._controller = ControllerStages(observed, _only_nodes(observed))
        cluster = observed.cluster
        self._stops = cluster.options["slurm_backup_stop"]
        self._databases = cluster.databases if _has_accounting(observed) else []
        self._archive = archive.new_archive(_folder(observed), observed.name)
        self._obsolete = archive.obsolete(self._archive, cluster.hosts, cluster.options["slurm_backup_keep"])
        # Each controller has one such folder, so that its next backup removes what a killed one has left.
        own = digest(f"{observed.name} {observed.state_host}".encode())
        self._parts = str(self._archive.with_name(f".{cluster.name}-{own[:8]}.partial"))

    def procedure(self) -> Procedure:
        observed = self._observed
        stopped = fold({*observed.controllers, *self._databases})
        stopping = (
            [f"stop and disable slurmctld and slurmdbd on {stopped}. Running jobs continue"] if self._stops else []
        )
        lines = [
            *stopping,
            f"{observed.state_host}: save the state, the keys and the records",
            *(f"{host}: save the accounting database" for host in self._databases[:1]),
            f"write {self._archive}",
            *(f"remove {path}, because of slurm_backup_keep" for path in self._obsolete),
        ]
        stays = (
            [f"slurmctld and slurmdbd stay stopped on {stopped}, until you run restore or site.yml"]
            if self._stops
            else []
        )
        return Procedure(
            observed.cluster.name,
            observed.title,
            lines,
            self._stages(),
            changes=[f"the backup is in {self._archive}", *stays],
            servers=observed.cluster.servers,
            is_change=self._stops,
            holds_lock_long=True,
        )

    def _stages(self) -> list[Stage]:
        observed, rollback, controller = self._observed, self._rollback(), self._observed.state_host
        dumps = {host: unit_steps("retire", ["slurmdbd"]) for host in self._databases if self._stops}
        copies: dict[str, CopyRequest] = {controller: {"names": [BACKUP_FILE, STATE_FILE], "place": self._parts}}
        for host in self._databases[:1]:
            config, cluster = observed.slurmdbd_conf(host), observed.controller["saved_name"]
            dumps.setdefault(host, []).append({"do": "dump_database", "config": config, "cluster": cluster})
            copies.setdefault(host, {"names": [], "place": self._parts})["names"] += _DATABASE_PARTS
        others = [host for host in observed.controllers if self._stops and host != controller]
        standby = {host: unit_steps("retire", ["slurmctld"]) for host in others}
        return [
            self._controller.locking(),
            self._packing("Remove the files of any unfinished backup", "", rollback),
            host_stage("Stop the backup controllers", standby, rollback),
            # The state comes first, so that the database knows every association that the state names.
            self._saving_state(rollback),
            host_stage("Save the accounting database", dumps, rollback, is_unbounded=True),
            Stage("Copy the backup to the control machine", Call.FETCH, copies, rollback, is_unbounded=True),
            self._packing("Write the archive", str(self._archive), rollback),
            self._controller.stage("Release the lock", [{"do": "unlock"}]),
        ]

    def _saving_state(self, rollback: Rollback) -> Stage:
        observed = self._observed
        survey = observed.surveys[observed.state_host]
        running = observed.live["settings"]["StateSaveLocation"] if observed.live else ""
        step: ControllerStep = {
            "do": "save_state",
            "cluster": observed.cluster.name,
            "slurm_version": survey["slurm"]["version"],
            "state_directory": running
            or observed.verified_setting("StateSaveLocation", JOB_LOSS_SETTINGS["StateSaveLocation"]),
            "keys": key_paths(survey),
            "stops": self._stops,
        }
        return self._controller.stage("Save the controller's state, keys and records", [step], rollback)

    def _packing(self, name: str, target: str, rollback: Rollback) -> Stage:
        names = [BACKUP_FILE, STATE_FILE, *(_DATABASE_PARTS if self._databases else ())]
        request: PackRequest = {"folder": self._parts, "names": names, "archive": target, "obsolete": []}
        if target:
            request["obsolete"] = list(map(str, self._obsolete))
        return Stage(name, Call.PACK, {self._observed.state_host: request}, rollback, is_unbounded=True)

    def _rollback(self) -> Rollback:
        observed, outcome = self._observed, "No backup was written."
        steps: HostSteps = {}
        for daemon, hosts in (("slurmdbd", self._databases), ("slurmctld", observed.controllers)):
            for host in filter(observed.surveys.__contains__, hosts):
                own = steps.setdefault(host, [{"do": "clear_transfer_folder"}])
                if self._stops and observed.surveys[host]["units"][daemon]["running"]:
                    own += start_steps("start", [on_any_port(daemon)])
        stages = [
            host_stage(
                "Remove the temporary files from the hosts, and start the stopped daemons", steps, is_rollback=True
            ),
            self._packing("Remove the temporary files from the control machine", "", Rollback([], outcome)),
            *self._controller.unlocking().stages,
        ]
        return Rollback(stages, outcome)
