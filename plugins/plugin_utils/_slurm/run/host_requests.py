"""Turns a plan into what the role's tasks read: a few flags for each host, and bulky orders in the workspace."""

from __future__ import annotations

import base64
from typing import Any

from ..._workspace import hand_over
from ..desired.resources import ManagedPath
from ..observed.cluster import has_daemon
from ..plan.changes import RequiredAction
from ..plan.cluster_plan import ClusterPlan
from .controller_requests import accounts_orders, change_id, change_orders

_CONTROLLER = "slurmctld"


def host_orders(plan: ClusterPlan, key_positions: dict[str, int]) -> dict[str, dict[str, Any]]:
    observed = plan.observed
    shared = {
        "keeper": observed.state_host,
        "orders": hand_over(change_orders(plan)),
        "change": change_id(plan),
        "reconfigures": _reconfigures(plan),
        "can_undo": observed.has_run
        and (plan.action > RequiredAction.NOTHING or any(work.paths for work in plan.work.values())),
        "declares_accounts": accounts_orders(plan) if plan.model.accounts else "",
    }
    files: dict[tuple[ManagedPath, ...], str] = {}
    orders = {}
    for host, work in plan.work.items():
        entries, survey = tuple(work.paths), observed.surveys[host]
        if entries and entries not in files:
            files[entries] = hand_over([_entry(entry) for entry in entries])
        orders[host] = {
            **shared,
            "leads": host == observed.lead,
            "family": survey["os"]["family"],
            "users": work.users,
            "packages": work.packages,
            "files": files.get(entries, ""),
            "new_keys": [
                {"path": key.path, "owner": plan.user, "source": key_positions[key.name]} for key in work.keys
            ],
            "is_excused": host in plan.known_broken and host not in observed.controllers,
            "ports": work.ports,
            "shared_state": _shared_state(plan, host),
            "database": _database(plan, host),
            **_daemon_stages(plan, host),
            "undo": _undo_stages(plan, host),
        }
    return orders


def _entry(entry: ManagedPath) -> dict[str, Any]:
    fields = {name: getattr(entry, name) for name in ("path", "kind", "owner", "mode", "inherits")}
    return {**fields, "content": base64.b64encode(entry.content).decode()}


def _reconfigures(plan: ClusterPlan) -> bool:
    """A restart of slurmctld alone would leave every slurmd on the old file."""
    return RequiredAction.NOTHING < plan.action < RequiredAction.RESTART_ALL


def _shared_state(plan: ClusterPlan, host: str) -> dict[str, Any]:
    controllers = [controller for controller in plan.observed.controllers if controller in plan.work]
    if len(controllers) < 2 or host not in controllers:
        return {}
    return {"directory": plan.state_directory, "is_first": host == controllers[0]}


def _database(plan: ClusterPlan, host: str) -> dict[str, Any]:
    restart = plan.work[host].restart
    if not plan.desired[host].manages_database or not {"mariadb", "slurmdbd"}.intersection(restart):
        return {}
    return {"config": f"{plan.observed.surveys[host]['config_dir']}/slurmdbd.conf", "restart": "mariadb" in restart}


def _daemon_stages(plan: ClusterPlan, host: str) -> dict[str, Any]:
    work, desired = plan.work[host], plan.desired[host]
    is_together = plan.action == RequiredAction.RESTART_TOGETHER
    is_checked = "slurmd" in desired.daemons and _reconfigures(plan) and host not in plan.known_broken
    # A configless slurmd cannot start without the controller.
    early = ("slurmdbd", "slurmd") if is_together and desired.has_shared_files else ("slurmdbd",)
    restarts = [desired.daemons[name]._asdict() for name in work.restart if name != "mariadb"]
    return {
        "stop": [_CONTROLLER] if is_together and _CONTROLLER in desired.daemons else [],
        "retire": work.retire,
        "enable": [name for name in work.enable if name not in work.restart],
        **_in_order(restarts, early),
        "check": [desired.daemons["slurmd"]._asdict()] if is_checked else [],
    }


def _undo_stages(plan: ClusterPlan, host: str) -> dict[str, Any]:
    """The old files may name other ports, so the proof that follows does the waiting."""
    work, survey, observed = plan.work[host], plan.observed.surveys[host], plan.observed
    restarted = plan.desired[host].daemons if plan.action > RequiredAction.NOTHING else work.restart
    disturbed = [name for name in (*restarted, *work.retire) if observed.has_run and name != "mariadb"]
    returning = [name for name in disturbed if name == _CONTROLLER or _was_in_service(plan, host, name)]
    # Without a file of its own, a slurmd fetches one from the controller.
    early = ("slurmdbd", "slurmd") if survey["slurm"]["configured"] else ("slurmdbd",)
    logs = {name: daemon.log_file for name, daemon in plan.desired[host].daemons.items()}
    restarts = [{"name": name, "log_file": logs.get(name, "")} for name in returning]
    return {
        "stop": [name for name in disturbed if name == _CONTROLLER or name not in returning],
        "database": _database(plan, host) if "slurmdbd" in returning else {},
        **_in_order(restarts, early),
    }


def _in_order(restarts: list[dict[str, Any]], early: tuple[str, ...]) -> dict[str, list[dict[str, Any]]]:
    return {
        "before_controller": [daemon for daemon in restarts if daemon["name"] in early],
        "controller": [daemon for daemon in restarts if daemon["name"] == _CONTROLLER],
        "after_controller": [daemon for daemon in restarts if daemon["name"] not in (*early, _CONTROLLER)],
    }


def _was_in_service(plan: ClusterPlan, host: str, daemon: str) -> bool:
    """Packages enable their daemons, so being enabled counts only where an earlier run set the daemon up."""
    survey = plan.observed.surveys[host]
    is_ours = has_daemon(survey, daemon) and host in plan.observed.state.get("machines", ())
    return bool(is_ours or (survey["units"][daemon]["running"] and survey["slurm"]["configured"]))
