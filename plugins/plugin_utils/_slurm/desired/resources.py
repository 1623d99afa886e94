"""The things that a host can be given: files, daemons, keys and packages."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ....module_utils._findings import Finding, error
from ....module_utils._host import storage
from ....module_utils._host.files import FILE, LOG
from ....module_utils._slurm.config import Setting
from ..._templates import render

# Units and logrotate have escapes and wildcards of their own.
_SAFE_PATH = re.compile(r"(/[\w.@+=:,-]+)+/?", re.ASCII)
_SAFE_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


@dataclass(frozen=True)
class ManagedPath:
    path: str
    kind: str = FILE
    content: bytes = b""
    owner: str = "root"
    mode: int = 0o644
    # The daemons to restart when it changes.
    daemons: tuple[str, ...] = ()
    # The directory whose contents a new one starts with.
    inherits: str = ""
    # A file of the system's that we only edit, and must never remove.
    is_borrowed: bool = False

    @cached_property
    def digest(self) -> str:
        return storage.digest(self.content) if self.kind == FILE else ""


class Daemon(NamedTuple):
    name: str
    port: int = 0
    log_file: str = ""


class Key(NamedTuple):
    """A random key that some hosts share. It goes from host to host, and is never in a plan."""

    name: str
    path: str
    size: int

    def inside(self, directory: str) -> Key:
        return self._replace(path=f"{directory}/{self.path}")


SLURM_KEY = Key("slurm", "slurm.key", 1024)
JWT_KEY = Key("jwt", "jwt_hs256.key", 32)


@dataclass
class DesiredHost:
    # Keys of slurm_packages.
    package_roles: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    users: list[str] = field(default_factory=list)
    daemons: dict[str, Daemon] = field(default_factory=dict)
    paths: list[ManagedPath] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    # To open in firewalld, where that is running.
    ports: list[str] = field(default_factory=list)
    slurmd_options: list[str] = field(default_factory=list)
    # False where slurmd fetches them from the controller.
    has_shared_files: bool = True
    manages_database: bool = False

    def add_daemon(self, daemon: Daemon, user: str, pid_file: str, drops_root: bool = True) -> None:
        """With its log, and the drop-in that makes its unit agree with its user and its pid file."""
        pid_file = pid_file.replace("/var/run/", "/run/")
        pid_directory = posixpath.dirname(pid_file)
        # Anywhere else only root can write the pid file; the daemon then drops to SlurmUser by itself.
        starter = user if pid_directory == f"/run/{daemon.name}" or not drops_root else "root"
        service = [("User", starter), ("Group", ""), ("PIDFile", pid_file)]
        if pid_directory.startswith("/run/"):
            service += [("RuntimeDirectory", pid_directory.removeprefix("/run/")), ("RuntimeDirectoryPreserve", "yes")]
        self.add_unit(daemon, service)
        self.ports.append(str(daemon.port))
        if daemon.log_file and not daemon.log_file.startswith("/dev/"):
            self.paths.append(ManagedPath(daemon.log_file, LOG, owner=user, mode=0o640))

    def add_unit(self, daemon: Daemon, service: list[tuple[str, str]]) -> None:
        self.daemons[daemon.name] = daemon
        content = render("slurm", "unit.conf", service=service).encode()
        self.paths.append(ManagedPath(drop_in(daemon.name), content=content, daemons=(daemon.name,)))


def drop_in(daemon: str) -> str:
    return f"/etc/systemd/system/{daemon}.service.d/batchyard.conf"


def safe_path(setting: Setting | None, findings: list[Finding]) -> str:
    return _safe(setting, _SAFE_PATH, "an absolute path without spaces or special characters", findings).rstrip("/")


def safe_name(setting: Setting | None, findings: list[Finding]) -> str:
    return _safe(setting, _SAFE_NAME, "a name of letters, digits, '.', '_' and '-'", findings)


def _safe(setting: Setting | None, form: re.Pattern[str], what: str, findings: list[Finding]) -> str:
    if setting is None or form.fullmatch(setting.value):
        return setting.value if setting else ""
    message = f"{setting.key} also goes into other programs' files, so it must be {what}."
    findings.append(error("value-unwritable", message, setting.place))
    return ""


def port_number(text: str, default: int) -> int:
    """The first of a range."""
    first = text.partition("-")[0]
    return int(first) if first.isdecimal() else default
