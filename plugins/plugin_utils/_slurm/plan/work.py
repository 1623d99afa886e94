"""The difference between what one host has and what it should have."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ....module_utils._host.files import ABSENT, FILE
from ..desired.host import obsolete_entries
from ..desired.resources import DesiredHost, Key, ManagedPath
from ..observed.cluster import Survey, has_daemon
from .changes import RequiredAction

# The least need that restarts each daemon. MariaDB reads none of Slurm's files.
_RESTARTED_BY = {
    "slurmctld": RequiredAction.RESTART_CONTROLLER,
    "slurmd": RequiredAction.RESTART_ALL,
    "slurmdbd": RequiredAction.RESTART_TOGETHER,
    "slurmrestd": RequiredAction.RESTART_CONTROLLER,
    "sackd": RequiredAction.RESTART_ALL,
}


@dataclass
class Work:
    users: list[dict[str, Any]] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    paths: list[ManagedPath] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    # Started, where it is not running.
    restart: list[str] = field(default_factory=list)
    enable: list[str] = field(default_factory=list)
    retire: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())


def host_work(desired: DesiredHost, survey: Survey, action: RequiredAction, is_suspect: bool) -> Work:
    """A suspect host's daemons may have loaded anything, so they restart whatever else is the case."""
    entries = [entry for entry in (*desired.paths, *obsolete_entries(desired, survey)) if _differs(entry, survey)]
    touched = {
        name for entry in entries if entry.kind == ABSENT or not has_content(entry, survey) for name in entry.daemons
    }
    units = survey["units"]

    def must_restart(name: str) -> bool:
        by_need = name in _RESTARTED_BY and (is_suspect or action >= _RESTARTED_BY[name])
        return bool(by_need or name in touched or not units[name]["running"] or units[name]["outdated"])

    is_firewalled = survey["open_ports"] is not None
    return Work(
        packages=[name for name in desired.packages if name not in survey["packages"]],
        paths=entries,
        ports=[port for port in desired.ports if is_firewalled and port not in survey["open_ports"]],
        restart=list(filter(must_restart, desired.daemons)),
        enable=[name for name in desired.daemons if not units[name]["enabled"]],
        retire=[
            name
            for name, unit in units.items()
            if name not in desired.daemons and (unit["running"] or unit["enabled"]) and _is_ours_to_stop(name, survey)
        ],
    )


def has_content(entry: ManagedPath, survey: Survey) -> bool:
    found = survey["paths"].get(entry.path)
    return bool(found) and (entry.kind != FILE or found["digest"] == entry.digest)


def _differs(entry: ManagedPath, survey: Survey) -> bool:
    found = survey["paths"].get(entry.path)
    if entry.kind == ABSENT:
        return bool(found)
    owner = {"uid": 0} if entry.owner == "root" else survey["users"].get(entry.owner) or {}
    return not has_content(entry, survey) or (found["uid"], found["mode"]) != (owner.get("uid"), entry.mode)


def _is_ours_to_stop(daemon: str, survey: Survey) -> bool:
    """slurmd cannot work on a host that is no node. Any other daemon is left alone unless we set it up."""
    return daemon == "slurmd" or has_daemon(survey, daemon)
