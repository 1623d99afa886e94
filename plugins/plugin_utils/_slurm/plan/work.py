"""The difference between what one host has and what it should have."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from ....module_utils._host.access import is_covered
from ....module_utils._host.files import ABSENT, FILE
from ....module_utils._host.messages import UserRequest
from ....module_utils._slurm.daemons import DAEMONS
from ....module_utils._slurm.messages import HostSurvey
from ..desired.host import obsolete_paths
from ..desired.resources import DesiredHost, Key, ManagedPath
from ..observed.cluster import has_daemon, has_sample_config


@dataclass
class Work:
    users: list[UserRequest] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    paths: list[ManagedPath] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    # Daemons to restart, or to start if stopped, each with the reason.
    restart: dict[str, str] = field(default_factory=dict)
    enable: list[str] = field(default_factory=list)
    # Daemons to stop and disable.
    retire: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())


def host_work(desired: DesiredHost, survey: HostSurvey, restarts: Mapping[str, str], suspicion: str) -> Work:
    """`restarts` has the daemons that the cluster's change restarts, each with the reason.

    A `suspicion` says why the host's daemons may have loaded other files or keys, and restarts them all.
    """
    # On a configless node, Slurm's commands would read it in place of the controller's.
    is_sample_unwanted = has_sample_config(survey) and not desired.has_shared_files
    sample = [ManagedPath(f"{survey['config_dir']}/slurm.conf", ABSENT)] if is_sample_unwanted else []
    paths = [path for path in (*desired.paths, *obsolete_paths(desired, survey), *sample) if _differs(path, survey)]
    units = survey["units"]

    def reason_to_restart(name: str) -> str:
        if not units[name]["running"]:
            return "it is not running"
        for path in paths:
            if name in path.daemons and (path.kind == ABSENT or not has_content(path, survey)):
                return f"{file_name(path.path)} {'is removed' if path.kind == ABSENT else 'changes'}"
        if units[name]["outdated"]:
            return "its package was upgraded"
        return restarts.get(name) or (suspicion if DAEMONS[name].restarted_by else "")

    open_ports = survey["open_ports"]
    return Work(
        packages=[name for name in desired.packages if name not in survey["packages"]],
        paths=paths,
        ports=[port for port in desired.ports if open_ports is not None and not is_covered(port, open_ports)],
        restart={name: reason for name in desired.daemons if (reason := reason_to_restart(name))},
        enable=[name for name in desired.daemons if not units[name]["enabled"]],
        retire=[
            name
            for name, unit in units.items()
            if name not in desired.daemons and (unit["running"] or unit["enabled"]) and _is_ours_to_stop(name, survey)
        ],
    )


def file_name(path: str) -> str:
    """For a message. /etc/default/slurmd keeps its folder, or it would read as the daemon."""
    name = posixpath.basename(path)
    return name if "." in name else path


def has_content(path: ManagedPath, survey: HostSurvey) -> bool:
    """Whether the path is there and, if it is a file, has the right content."""
    found = survey["paths"].get(path.path)
    return found is not None and (path.kind != FILE or found["digest"] == path.digest)


def has_owner(path: ManagedPath, survey: HostSurvey) -> bool:
    found, user = survey["paths"].get(path.path), survey["users"].get(path.owner)
    return found is not None and found["uid"] == (0 if path.owner == "root" else user and user["uid"])


def _differs(path: ManagedPath, survey: HostSurvey) -> bool:
    found = survey["paths"].get(path.path)
    if path.kind == ABSENT:
        return found is not None and found["type"] == "file"
    is_right = found and has_content(path, survey) and has_owner(path, survey) and found["mode"] == path.mode
    return not is_right and not path.is_foreign


def _is_ours_to_stop(daemon: str, survey: HostSurvey) -> bool:
    """slurmd cannot work on a host that is no node. Any other daemon is left alone unless we set it up."""
    return daemon == "slurmd" or has_daemon(survey, daemon)
