"""The difference between what one host has and what it should have."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ....module_utils._host.files import ABSENT, FILE
from .changes import Need
from .observed import Survey
from .wanted import Entry, Wanted, obsolete_entries

_RESTARTED_BY = {"slurmctld": Need.RESTART_CONTROLLER, "slurmd": Need.RESTART_ALL}


@dataclass
class Work:
    accounts: list[dict[str, Any]] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    # Started, where it is not running.
    restart: list[str] = field(default_factory=list)
    enable: list[str] = field(default_factory=list)
    retire: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())


def host_work(wanted: Wanted, survey: Survey, need: Need, is_suspect: bool) -> Work:
    """A suspect host's daemons may have loaded anything, so they restart whatever else is the case."""
    entries = [entry for entry in (*wanted.entries, *obsolete_entries(wanted, survey)) if _differs(entry, survey)]
    touched = {entry.daemon for entry in entries if not has_content(entry, survey)}
    units = survey["units"]
    packages = [name for name in wanted.packages if name not in survey["packages"]]
    return Work(
        packages=packages,
        entries=entries,
        restart=[
            name
            for name in wanted.daemons
            if is_suspect
            or name in touched
            or need >= _RESTARTED_BY.get(name, Need.RESTART_ALL)
            or not units[name]["running"]
            or units[name]["outdated"]
        ],
        enable=[name for name in wanted.daemons if not units[name]["enabled"]],
        retire=[
            name
            for name, unit in units.items()
            if name not in wanted.daemons and (unit["running"] or unit["enabled"]) and _is_ours_to_stop(name, survey)
        ],
    )


def has_content(entry: Entry, survey: Survey) -> bool:
    found = survey["paths"].get(entry.path)
    return bool(found) and (entry.kind != FILE or found["digest"] == entry.digest)


def _differs(entry: Entry, survey: Survey) -> bool:
    found = survey["paths"].get(entry.path)
    if entry.kind == ABSENT:
        return bool(found)
    owner = {"uid": 0} if entry.owner == "root" else survey["users"].get(entry.owner) or {}
    return not has_content(entry, survey) or (found["uid"], found["mode"]) != (owner.get("uid"), entry.mode)


def _is_ours_to_stop(daemon: str, survey: Survey) -> bool:
    """slurmd cannot work on a host that is no node. Any other daemon is left alone unless we set it up."""
    return daemon == "slurmd" or any(f"/{daemon}.service.d/" in path for path in survey["record"].get("files", ()))
