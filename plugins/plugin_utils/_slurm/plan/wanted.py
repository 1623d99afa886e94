"""What each host should have: packages, accounts, daemons, and every file and directory."""

from __future__ import annotations

import json
import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ....module_utils._findings import error
from ....module_utils._host import storage
from ....module_utils._host.files import ABSENT, DIRECTORY, FILE, LOG
from ..._templates import render
from ..cluster import built_in
from ..model import Model
from ..platforms import PackageSet, System, package_set
from .observed import Survey

RECORD = str(storage.HOME / "host.json")
# Units and logrotate have escapes and wildcards of their own.
_SAFE_PATH = re.compile(r"(/[\w.@+=:,-]+)+", re.ASCII)
_SAFE_USER = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
# Sites do set StateSaveLocation=/var/spool. Such a directory is the system's, and stays so.
_SYSTEM_DIRECTORY = re.compile(r"/[^/]+|/(var|usr)/(cache|lib|local|log|run|spool|tmp)|/dev/.*")


@dataclass(frozen=True)
class Entry:
    path: str
    kind: str = FILE
    content: bytes = b""
    owner: str = "root"
    mode: int = 0o644
    # The daemon to restart when it changes.
    daemon: str = ""
    # The directory whose contents a new one starts with.
    inherits: str = ""

    @cached_property
    def digest(self) -> str:
        return storage.digest(self.content) if self.kind == FILE else ""


class Daemon(NamedTuple):
    name: str
    port: int = 0
    log_file: str = ""


@dataclass
class Wanted:
    packages: list[str] = field(default_factory=list)
    users: list[str] = field(default_factory=list)
    daemons: dict[str, Daemon] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)


class Outfitter:
    """Like hosts get the same Wanted object, so a large cluster costs no more than its kinds of host."""

    def __init__(self, model: Model, files: dict[str, str]) -> None:
        self.model = model
        self.user = self._checked("SlurmUser", "root", _SAFE_USER, "a user name")
        self._files = {name: text.encode() for name, text in files.items()}
        self._nodes = {node.host: node for node in model.nodes.values()}
        cluster = model.cluster
        roles = {
            "controller": cluster.controllers,
            "compute": [host for host in cluster.compute if host in self._nodes],
        }
        self._roles = {role: set(hosts) for role, hosts in roles.items()}
        self._names_in_paths = any("%" in model.setting(f"Slurmd{key}") for key in ("SpoolDir", "LogFile", "PidFile"))
        self._known: dict[tuple[object, ...], Wanted] = {}

    def wanted(self, host: str, survey: Survey) -> Wanted:
        roles = tuple(role for role, hosts in self._roles.items() if host in hosts)
        system = System(**survey["os"])
        layers = self.model.cluster.host_layers("slurm_packages", host, system)
        port = self._nodes[host].kind.get("Port") if "compute" in roles else ""
        key = (roles, system, survey["config_dir"], port, *map(id, layers), self._names_in_paths and host)
        if key not in self._known:
            self._known[key] = self._build(host, roles, system, survey["config_dir"])
        return self._known[key]

    def _build(self, host: str, roles: tuple[str, ...], system: System, config_dir: str) -> Wanted:
        packages = self._package_set(host, system)
        wanted = Wanted(self._packages(host, system, packages, roles), users=[self.user])
        wanted.entries += (
            [Entry(config_dir, DIRECTORY, mode=0o755)] if not _SYSTEM_DIRECTORY.fullmatch(config_dir) else []
        )
        wanted.entries += [Entry(f"{config_dir}/{name}", content=content) for name, content in self._files.items()]
        if "controller" in roles:
            self._add_daemon(wanted, host, "Slurmctld", "StateSaveLocation", self.user, 6817)
        if "compute" in roles:
            self._add_daemon(wanted, host, "Slurmd", "SlurmdSpoolDir", "root", 6818)
        wanted.entries += _rotation(wanted, packages.rotation_file)
        wanted.entries = list({entry.path: entry for entry in wanted.entries}.values())
        wanted.entries.append(_record(self.model.cluster.name, wanted))
        return wanted

    def _add_daemon(self, wanted: Wanted, host: str, prefix: str, home: str, user: str, default_port: int) -> None:
        name = prefix.lower()
        directory, log_file, pid_file = (
            self._path(host, key) for key in (home, f"{prefix}LogFile", f"{prefix}PidFile")
        )
        own_port = self._nodes[host].kind.get("Port") if name == "slurmd" else ""
        port = (own_port or self.model.setting(f"{prefix}Port")).partition("-")[0]
        wanted.daemons[name] = Daemon(name, int(port) if port.isdecimal() else default_port, log_file)
        if directory and not _SYSTEM_DIRECTORY.fullmatch(directory):
            wanted.entries.append(Entry(directory, DIRECTORY, owner=self.user, mode=0o755))
        wanted.entries += daemon_entries(name, user, log_file, pid_file or f"/var/run/{name}.pid")

    def _package_set(self, host: str, system: System) -> PackageSet:
        options = self.model.cluster.options
        found = package_set(system, options["slurm_package_source"])
        layers = self.model.cluster.host_layers("slurm_packages", host, system)
        if found is None and options["slurm_install_packages"] and not layers:
            message = (
                f"No Slurm packages are known for {system} from this source. "
                "Name them in slurm_packages, or install Slurm yourself and set slurm_install_packages to false."
            )
            self.model.cluster.findings.append(
                error("packages-unknown", message, options.place("slurm_package_source"))
            )
        return found or PackageSet({})

    def _packages(self, host: str, system: System, known: PackageSet, roles: tuple[str, ...]) -> list[str]:
        cluster = self.model.cluster
        if not cluster.options["slurm_install_packages"]:
            return []
        ours = built_in({"slurm_packages": known.packages}, "slurm_packages")
        merged = cluster.merged_values(
            "slurm_packages", [ours[0].value, *cluster.host_layers("slurm_packages", host, system)]
        )
        by_role = merged.entries()
        names = [str(leaf.data) for role in ("client", *roles) if role in by_role for leaf in by_role[role].leaves()]
        return list(dict.fromkeys([*names, *(["logrotate"] if roles else [])]))

    def _path(self, host: str, key: str) -> str:
        path = self.model.setting(key).rstrip("/")
        if key.startswith("Slurmd") and host in self._nodes:
            path = path.replace("%n", self._nodes[host].name).replace("%h", self._nodes[host].hostname)
        return self._checked(key, "", _SAFE_PATH, "an absolute path without spaces or special characters", path)

    def _checked(self, key: str, default: str, form: re.Pattern[str], what: str, text: str | None = None) -> str:
        text = self.model.setting(key) if text is None else text
        if text and not form.fullmatch(text):
            message = f"{key} also goes into systemd's and logrotate's files, so it must be {what}."
            self.model.cluster.findings.append(error("value-unwritable", message, self.model.settings(key)[0].place))
            return default
        return text or default


def daemon_entries(name: str, user: str, log_file: str, pid_file: str) -> list[Entry]:
    """A daemon's log, and the drop-in that makes its unit agree with its user and its pid file."""
    pid_directory = posixpath.dirname(pid_file).removeprefix("/var")
    is_private = pid_directory == f"/run/{name}"
    # Anywhere else only root can write the pid file; the daemon then drops to SlurmUser by itself.
    service = [
        ("User", user if is_private else "root"),
        ("Group", ""),
        ("PIDFile", pid_file.replace("/var/run/", "/run/")),
    ]
    if pid_directory.startswith("/run/"):
        service += [("RuntimeDirectory", pid_directory.removeprefix("/run/")), ("RuntimeDirectoryPreserve", "yes")]
    entries = [unit_entry(name, service)]
    if log_file and not log_file.startswith("/dev/"):
        entries.append(Entry(log_file, LOG, owner=user, mode=0o640))
    return entries


def unit_entry(name: str, service: list[tuple[str, str]]) -> Entry:
    content = render("slurm", "unit.conf", service=service).encode()
    return Entry(f"/etc/systemd/system/{name}.service.d/batchyard.conf", content=content, daemon=name)


def obsolete_entries(wanted: Wanted, survey: Survey) -> list[Entry]:
    """The files that an earlier run gave this host and this one does not. Directories and logs are kept."""
    paths = {entry.path for entry in wanted.entries}
    return [Entry(path, ABSENT) for path in survey["record"].get("files", ()) if path not in paths]


def _rotation(wanted: Wanted, shared_file: str) -> list[Entry]:
    """Our rules replace the packages' files, because logrotate refuses a log that two rules name."""
    owners = {entry.path: entry.owner for entry in wanted.entries if entry.kind == LOG}
    by_file: dict[str, list[dict[str, str]]] = {}
    for daemon in wanted.daemons.values():
        if owner := owners.pop(daemon.log_file, None):
            log = {"path": daemon.log_file, "owner": owner, "unit": daemon.name}
            by_file.setdefault(shared_file or daemon.name, []).append(log)
    return [
        Entry(f"/etc/logrotate.d/{name}", content=render("slurm", "logrotate", logs=logs).encode())
        for name, logs in by_file.items()
    ]


def _record(cluster: str, wanted: Wanted) -> Entry:
    record = {
        "format": storage.FORMAT,
        "cluster": cluster,
        "packages": wanted.packages,
        "users": wanted.users,
        "paths": [*(entry.path for entry in wanted.entries), RECORD],
        "files": [entry.path for entry in wanted.entries if entry.kind == FILE],
    }
    return Entry(RECORD, content=json.dumps(record, indent=1).encode(), mode=0o600)
