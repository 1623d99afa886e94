"""The things that a host can be given: files, daemons, keys and packages."""

from __future__ import annotations

import base64
import posixpath
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ....module_utils._findings import Finding
from ....module_utils._host import storage
from ....module_utils._host.files import FILE, LOG
from ....module_utils._host.messages import DaemonRequest, PathKind, PathRequest
from ....module_utils._slurm.software.daemons import drop_in
from ..._ansible.templates import render
from ..model.facts import Facts


@dataclass(frozen=True)
class ManagedPath:
    """A file, directory or log that a host should have, or a file that it should no longer have."""

    path: str
    kind: PathKind = FILE
    content: bytes = b""
    owner: str = "root"
    mode: int = 0o644
    # The daemons to restart when it changes.
    daemons: tuple[str, ...] = ()
    # The directory whose contents a new one starts with.
    inherits: str = ""
    # A file of the system's that we only edit, and must never remove.
    is_borrowed: bool = False
    # A site's own directory or log, whose owner and mode we leave alone.
    is_foreign: bool = False
    # A file that gives way to one that the host has already, which is then foreign.
    is_fallback: bool = False
    # Whether its content comes from a vault.
    is_secret: bool = False

    @cached_property
    def digest(self) -> str:
        return storage.digest(self.content) if self.kind == FILE else ""

    @cached_property
    def request(self) -> PathRequest:
        return {
            "path": self.path,
            "kind": self.kind,
            "content": base64.b64encode(self.content).decode(),
            "owner": self.owner,
            "mode": self.mode,
            "inherits": self.inherits,
            "is_foreign": self.is_foreign,
        }


class Daemon(NamedTuple):
    name: str
    port: int = 0
    log_file: str = ""
    # Where it saves its state, and as whom.
    state_directory: str = ""
    user: str = ""

    @property
    def request(self) -> DaemonRequest:
        request: DaemonRequest = {"name": self.name, "port": self.port, "log_file": self.log_file}
        return {**request, "state_directory": self.state_directory, "user": self.user} if self.user else request


class Key(NamedTuple):
    """A random key that some hosts share. It goes from host to host, and is never in a plan."""

    name: str
    path: str
    size: int

    def inside(self, directory: str) -> Key:
        return self._replace(path=f"{directory}/{self.path}")


SLURM_KEY = Key("slurm", "slurm.key", 1024)
# From Slurm 24.05 it overrides slurm.key.
SLURM_JWKS = Key("slurm", "slurm.jwks", 48)
SLURM_KEY_READERS = ("slurmdbd", "slurmctld", "slurmd", "sackd")
JWT_KEY = Key("jwt", "jwt_hs256.key", 32)


@dataclass
class DesiredHost:
    """Everything that one host should have."""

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
    # What keeps the host from getting it.
    findings: list[Finding] = field(default_factory=list)

    def add_daemon(self, daemon: Daemon, user: str, pid_file: str, drops_root: bool = True) -> None:
        """Adds the daemon, its log, and the drop-in that makes its unit agree with its user and its pid file."""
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


def slurm_key(facts: Facts) -> Key:
    """The file that auth/slurm reads on this cluster."""
    return SLURM_JWKS if facts.has_jwks else SLURM_KEY


def port_number(text: str, default: int) -> int:
    """Reads a port, or the first of a range."""
    first = text.partition("-")[0]
    return int(first) if first.isdecimal() else default
