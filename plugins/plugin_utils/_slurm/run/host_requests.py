"""Turns a plan into what the role's tasks read: a few flags for each host, and bulky orders in the workspace."""

from __future__ import annotations

import base64
from typing import Any

from ..._workspace import hand_over
from ..desired.resources import Entry
from ..observed.cluster import has_daemon
from ..plan.changes import Need
from ..plan.cluster_plan import ClusterPlan
from .controller_requests import accounts_orders, change_id, change_orders

_CONTROLLER = "slurmctld"


def host_orders(plan: ClusterPlan, key_positions: dict[str, int]) -> dict[str, dict[str, Any]]:
    seen = plan.seen
    shared = {
        "keeper": seen.keeper,
        "orders": hand_over(change_orders(plan)),
        "change": change_id(plan),
        "reconfigures": _reconfigures(plan),
        "can_undo": seen.has_run and (plan.need > Need.NOTHING or any(work.entries for work in plan.work.values())),
        "declares_accounts": accounts_orders(plan) if plan.model.accounts else "",
    }
    files: dict[tuple[Entry, ...], str] = {}
    orders = {}
    for host, work in plan.work.items():
        entries, survey = tuple(work.entries), seen.surveys[host]
        if entries and entries not in files:
            files[entries] = hand_over([_entry(entry) for entry in entries])
        orders[host] = {
            **shared,
            "leads": host == seen.lead,
            "family": survey["os"]["family"],
            "users": work.users,
            "packages": work.packages,
            "files": files.get(entries, ""),
            "new_keys": [
                {"path": key.path, "owner": plan.user, "source": key_positions[key.name]} for key in work.keys
            ],
            "is_excused": host in plan.excused and host not in seen.controllers,
            "ports": work.ports,
            "shared_state": _shared_state(plan, host),
            "database": _database(plan, host),
            **_daemon_stages(plan, host),
            "undo": _undo_stages(plan, host),
        }
    return orders


def _entry(entry: Entry) -> dict[str, Any]:
    fields = {name: getattr(entry, name) for name in ("path", "kind", "owner", "mode", "inherits")}
    return {**fields, "content": base64.b64encode(entry.content).decode()}


def _reconfigures(plan: ClusterPlan) -> bool:
    """A restart of slurmctld alone would leave every slurmd on the old file."""
    return Need.NOTHING < plan.need < Need.RESTART_ALL


def _shared_state(plan: ClusterPlan, host: str) -> dict[str, Any]:
    controllers = [controller for controller in plan.seen.controllers if controller in plan.work]
    if len(controllers) < 2 or host not in controllers:
        return {}
    return {"directory": plan.state_directory, "is_first": host == controllers[0]}


def _database(plan: ClusterPlan, host: str) -> dict[str, Any]:
    restart = plan.work[host].restart
    if not plan.wanted[host].manages_database or not {"mariadb", "slurmdbd"}.intersection(restart):
        return {}
    return {"config": f"{plan.seen.surveys[host]['config_dir']}/slurmdbd.conf", "restart": "mariadb" in restart}


def _daemon_stages(plan: ClusterPlan, host: str) -> dict[str, Any]:
    work, wanted = plan.work[host], plan.wanted[host]
    is_together = plan.need == Need.RESTART_TOGETHER
    is_checked = "slurmd" in wanted.daemons and _reconfigures(plan) and host not in plan.excused
    # A configless slurmd cannot start without the controller.
    early = ("slurmdbd", "slurmd") if is_together and wanted.has_shared_files else ("slurmdbd",)
    restarts = [wanted.daemons[name]._asdict() for name in work.restart if name != "mariadb"]
    return {
        "stop": [_CONTROLLER] if is_together and _CONTROLLER in wanted.daemons else [],
        "retire": work.retire,
        "enable": [name for name in work.enable if name not in work.restart],
        **_in_order(restarts, early),
        "check": [wanted.daemons["slurmd"]._asdict()] if is_checked else [],
    }


def _undo_stages(plan: ClusterPlan, host: str) -> dict[str, Any]:
    """The old files may name other ports, so the proof that follows does the waiting."""
    work, survey, seen = plan.work[host], plan.seen.surveys[host], plan.seen
    restarted = plan.wanted[host].daemons if plan.need > Need.NOTHING else work.restart
    disturbed = [name for name in (*restarted, *work.retire) if seen.has_run and name != "mariadb"]
    returning = [name for name in disturbed if name == _CONTROLLER or _was_in_service(plan, host, name)]
    # Without a file of its own, a slurmd fetches one from the controller.
    early = ("slurmdbd", "slurmd") if survey["slurm"]["configured"] else ("slurmdbd",)
    logs = {name: daemon.log_file for name, daemon in plan.wanted[host].daemons.items()}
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
    survey = plan.seen.surveys[host]
    is_ours = has_daemon(survey, daemon) and host in plan.seen.state.get("machines", ())
    return bool(is_ours or (survey["units"][daemon]["running"] and survey["slurm"]["configured"]))
