"""Turns plans into what the role's tasks read: a few flags for each host, and bulky orders in the workspace."""

from __future__ import annotations

import base64
from typing import Any

from ....module_utils._slurm.hostlist import fold
from ..._workspace import hand_over, run_id
from . import danger
from .changes import Need
from .cluster_plan import ClusterPlan
from .lock import this_run
from .names import names_to_resolve
from .preflight import looks_foreign
from .wanted import Entry

_CONTROLLER = "slurmctld"


def questions(plan: ClusterPlan) -> dict[str, str]:
    """For each host, what a second survey must find out before the plan can be trusted."""
    seen = plan.seen
    names = names_to_resolve(plan.model, seen)
    only_nodes = set(seen.cluster.compute) - {*seen.cluster.login}
    paths: dict[tuple[int, str, bool], str] = {}
    asked = {}
    for host, survey in seen.surveys.items():
        wanted = plan.wanted[host]
        role = "controller" if host in seen.controllers else "node" if host in only_nodes else "other"
        key = (id(wanted), role, looks_foreign(plan.model, seen, survey))
        if key not in paths:
            paths[key] = hand_over(
                {
                    "names": list(dict.fromkeys(names[role])),
                    "packages": wanted.packages,
                    "users": wanted.users,
                    "paths": [entry.path for entry in wanted.entries],
                    "jobs": bool(plan.hazards),
                    "controller_answers": key[2],
                }
            )
        asked[host] = paths[key]
    return asked


def host_orders(plan: ClusterPlan) -> dict[str, dict[str, Any]]:
    files: dict[tuple[int, ...], str] = {}
    seen = plan.seen
    lead = seen.keeper if seen.keeper in plan.work else next(iter(plan.work), "")
    shared = {
        "keeper": seen.keeper,
        "orders": hand_over(_controller_orders(plan)),
        "change": _change_id(plan),
        "reconfigures": _reconfigures(plan),
        "can_undo": seen.has_run and (plan.need > Need.NOTHING or any(work.entries for work in plan.work.values())),
    }
    orders = {}
    for host, work in plan.work.items():
        key = tuple(map(id, work.entries))
        if work.entries and key not in files:
            files[key] = hand_over([_entry(entry) for entry in work.entries])
        orders[host] = {
            **shared,
            "leads": host == lead,
            "family": seen.surveys[host]["os"]["family"],
            "accounts": work.accounts,
            "packages": work.packages,
            "files": files.get(key, ""),
            **_daemon_stages(plan, host),
            "undo": _undo_stages(plan, host),
        }
    return orders


def _controller_orders(plan: ClusterPlan) -> dict[str, Any]:
    seen, options = plan.seen, plan.model.cluster.options
    survey = seen.surveys[seen.keeper]
    is_disturbed = plan.need > Need.NOTHING or bool(plan.munge.work) or any(work.restart for work in plan.work.values())
    return {
        "holder": this_run(),
        "serial": seen.state.get("serial", 0),
        "abandoned_run": seen.controller["lock"].get("run", ""),
        "config_dir": survey["config_dir"],
        "bin_dir": survey["bin_dir"],
        "log_file": plan.wanted[seen.keeper].daemons[_CONTROLLER].log_file,
        "user": plan.user,
        "files": plan.files,
        "change": _change_id(plan),
        "danger": danger.combined(plan.hazards) if seen.live else {},
        "drain_seconds": options["slurm_drain_timeout"],
        "may_cancel": options["slurm_allow_job_loss"],
        "seconds": options["slurm_proof_timeout"],
        "runs_job": is_disturbed,
        **_expectations(plan),
        "remembered": {"machines": plan.remembered_machines(), "behind": _behind(plan)},
    }


def _change_id(plan: ClusterPlan) -> str:
    """A resumed change keeps its id, so that an undo returns to the last proven files and not to half of them."""
    return str(plan.seen.state.get("pending", {}).get("change", run_id()))


def _entry(entry: Entry) -> dict[str, Any]:
    fields = {name: getattr(entry, name) for name in ("path", "kind", "owner", "mode", "inherits")}
    return {**fields, "content": base64.b64encode(entry.content).decode()}


def _reconfigures(plan: ClusterPlan) -> bool:
    """A restart of slurmctld alone would leave every slurmd on the old file."""
    return Need.NOTHING < plan.need < Need.RESTART_ALL


def _daemon_stages(plan: ClusterPlan, host: str) -> dict[str, Any]:
    work, daemons = plan.work[host], plan.wanted[host].daemons
    is_together = plan.need == Need.RESTART_TOGETHER
    early = ("slurmdbd", "slurmd") if is_together else ("slurmdbd",)
    restarts = [daemons[name]._asdict() for name in work.restart]
    return {
        "stop": [_CONTROLLER] if is_together and _CONTROLLER in daemons else [],
        "retire": work.retire,
        "enable": [name for name in work.enable if name not in work.restart],
        "before_controller": [daemon for daemon in restarts if daemon["name"] in early],
        "controller": [daemon for daemon in restarts if daemon["name"] == _CONTROLLER],
        "after_controller": [daemon for daemon in restarts if daemon["name"] not in (*early, _CONTROLLER)],
        "check": [daemons["slurmd"]._asdict()] if "slurmd" in daemons and _reconfigures(plan) else [],
    }


def _undo_stages(plan: ClusterPlan, host: str) -> dict[str, Any]:
    """The old files may name other ports, so the proof that follows does the waiting."""
    work, survey = plan.work[host], plan.seen.surveys[host]
    restarted = plan.wanted[host].daemons if plan.need > Need.NOTHING else work.restart
    disturbed = [*restarted, *work.retire] if plan.seen.has_run else []
    is_deployed = survey["slurm"]["configured"] and host in plan.seen.state.get("machines", plan.seen.cluster.hosts)
    returning = [
        name
        for name in disturbed
        if name == _CONTROLLER
        or (is_deployed and (survey["units"][name]["enabled"] or survey["units"][name]["running"]))
    ]
    return {
        "stop": [name for name in disturbed if name == _CONTROLLER or name not in returning],
        "others": [{"name": name} for name in returning if name != _CONTROLLER],
        "controller": [{"name": name} for name in returning if name == _CONTROLLER],
    }


def _expectations(plan: ClusterPlan) -> dict[str, Any]:
    seen, nodes = plan.seen, plan.model.nodes
    live = seen.live["nodes"] if seen.live else {}
    expected = set(plan.expected_nodes().values())
    was_up = {name for name in expected if live.get(name, {}).get("up")}
    is_new = {name for name in expected if not seen.proven or name not in seen.proven.nodes}
    edited = {name for name in expected - is_new if seen.proven and seen.proven.nodes[name] != plan.meaning.nodes[name]}
    ports = {name: plan.wanted[nodes[name].host].daemons["slurmd"].port for name in expected}
    return {
        "endpoints": {name: f"{nodes[name].address}:{port}" for name, port in ports.items()},
        "expected": {
            "registered": fold(expected),
            "up": fold(name for name in was_up | is_new if not nodes[name].kind.get("State")),
            "newly_up": fold(expected - was_up),
            # Slurm drains a node that does not match its line, and does not notice when the line is corrected.
            "resumed": fold(name for name in edited if "INVALID_REG" in live.get(name, {}).get("state", "")),
        },
        "expected_after_undo": {
            "registered": fold(was_up),
            "up": fold(was_up),
            "newly_up": "",
            "resumed": fold(was_up),
        },
    }


def _behind(plan: ClusterPlan) -> list[str]:
    """Hosts whose daemons may hold files that are no longer theirs, because they missed the end of a change."""
    seen = plan.seen
    missed = set(seen.state.get("behind", ())) | (set(seen.cluster.hosts) if seen.state.get("pending") else set())
    return sorted(missed.intersection(seen.cluster.hosts).difference(seen.in_play))
