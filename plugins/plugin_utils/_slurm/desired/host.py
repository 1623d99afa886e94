"""What each host should have: packages, accounts, daemons, and every file and directory."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Hashable

from ....module_utils._findings import error
from ....module_utils._host import storage
from ....module_utils._host.files import ABSENT, DIRECTORY, FILE, LOG
from ....module_utils._slurm.versions import V23_11
from ..._layers.value import Value
from ..._templates import render
from ..inventory.cluster import built_in
from ..inventory.platforms import PackageSet, System, package_set
from ..model.model import Model
from ..observed.cluster import Survey
from .parts.part import Host
from .resources import Daemon, DesiredHost, ManagedPath, port_number, safe_name, safe_path

RECORD = str(storage.HOME / "host.json")
# Sites do set StateSaveLocation=/var/spool. Such a directory is the system's, and stays so.
_SYSTEM_DIRECTORY = re.compile(
    r"/(etc|home|mnt|opt|root|run|srv|tmp|usr|var)(/(cache|lib|local|log|run|spool|tmp))?|/dev/.*"
)
_OPTIONS_FILES = {"Debian": "/etc/default/slurmd", "RedHat": "/etc/sysconfig/slurmd"}


class DesiredHostBuilder:
    """Like hosts get the same Wanted object, so a large cluster costs no more than its kinds of host."""

    def __init__(self, model: Model, files: dict[str, str]) -> None:
        self._model = model
        self._cluster = cluster = model.cluster
        self.user = safe_name(model.first("SlurmUser"), cluster.findings) or "root"
        self._files = {name: text.encode() for name, text in files.items()}
        self._roles = {
            "controller": set(cluster.controllers),
            "database": set(cluster.databases),
            "rest": set(cluster.rest),
            "compute": model.node_of.keys(),
            "login": set(cluster.login),
        }
        self._names_in_paths = any("%" in model.setting(f"Slurmd{key}") for key in ("SpoolDir", "LogFile", "PidFile"))
        self._known: dict[Hashable, DesiredHost] = {}

    def desired(self, name: str, survey: Survey) -> DesiredHost:
        host = Host(name, tuple(role for role, hosts in self._roles.items() if name in hosts), survey)
        system = System(**survey["os"])
        packages = self._cluster.host_layers("slurm_packages", name, system)
        own = (self._slurmd_port(host), survey["config_dir"], survey["bin_dir"], self._names_in_paths and name)
        key = (host.roles, system, *own, *map(id, packages), *(part.variant(host) for part in self._model.parts))
        if key not in self._known:
            self._known[key] = self._build(host, system, packages)
        return self._known[key]

    def _build(self, host: Host, system: System, package_layers: list[Value]) -> DesiredHost:
        desired = DesiredHost(package_roles=["client", *host.roles], users=[self.user])
        if "controller" in host.roles:
            port = port_number(self._model.setting("SlurmctldPort"), 6817)
            self._add_daemon(desired, host, "Slurmctld", port, "StateSaveLocation", self.user)
        if "compute" in host.roles:
            self._add_daemon(desired, host, "Slurmd", self._slurmd_port(host), "SlurmdSpoolDir", "root")
        for part in self._model.parts:
            part.configure_host(self._model, host, desired)
        known = self._package_set(system, package_layers)
        desired.packages[:0] = self._packages(desired, known, package_layers)
        config_dir = host.survey["config_dir"]
        shared = self._files if desired.has_shared_files else {}
        entries = [
            *_directory(config_dir, "root"),
            *(ManagedPath(f"{config_dir}/{name}", content=content) for name, content in shared.items()),
            *desired.paths,
            *_slurmd_options(desired, system),
            *_rotation(desired, known.rotation_file),
        ]
        desired.paths = list({entry.path: entry for entry in entries}.values())
        desired.paths.append(_record(self._cluster.name, desired))
        return desired

    def _add_daemon(self, desired: DesiredHost, host: Host, prefix: str, port: int, home: str, user: str) -> None:
        directory, log_file, pid_file = (
            self._path(host, key) for key in (home, f"{prefix}LogFile", f"{prefix}PidFile")
        )
        desired.paths += _directory(directory, self.user)
        # From 23.11 the units pass --systemd, with which slurmctld writes no pid file and never drops to SlurmUser.
        drops_root = self._model.facts.version < V23_11
        daemon = Daemon(prefix.lower(), port, log_file)
        desired.add_daemon(daemon, user, pid_file or f"/run/{daemon.name}.pid", drops_root)

    def _slurmd_port(self, host: Host) -> int:
        node = self._model.node_of.get(host.name)
        return port_number((node and node.node_type.get("Port")) or self._model.setting("SlurmdPort"), 6818)

    def _path(self, host: Host, key: str) -> str:
        setting, node = self._model.first(key), self._model.node_of.get(host.name)
        if setting and node and key.startswith("Slurmd"):
            setting = setting._replace(value=setting.value.replace("%n", node.name).replace("%h", node.hostname))
        return safe_path(setting, self._cluster.findings)

    def _package_set(self, system: System, layers: list[Value]) -> PackageSet:
        options = self._cluster.options
        found = package_set(system, options["slurm_package_source"])
        if found is None and options["slurm_install_packages"] and not layers:
            message = (
                f"No Slurm packages are known for {system} from this source. "
                "Name them in slurm_packages, or install Slurm yourself and set slurm_install_packages to false."
            )
            self._cluster.findings.append(error("packages-unknown", message, options.place("slurm_package_source")))
        return found or PackageSet({})

    def _packages(self, desired: DesiredHost, known: PackageSet, layers: list[Value]) -> list[str]:
        if not self._cluster.options["slurm_install_packages"]:
            return []
        ours = built_in({"slurm_packages": known.packages}, "slurm_packages")[0].value
        by_role = self._cluster.merged_values("slurm_packages", [ours, *layers]).entries()
        names = [str(leaf.data) for role in desired.package_roles if role in by_role for leaf in by_role[role].leaves()]
        has_logs = any(daemon.log_file for daemon in desired.daemons.values())
        return list(dict.fromkeys([*names, *(["logrotate"] if has_logs else [])]))


def obsolete_entries(desired: DesiredHost, survey: Survey) -> list[ManagedPath]:
    """The files that an earlier run gave this host and this one does not. Directories and logs are kept."""
    paths = {entry.path for entry in desired.paths}
    return [
        ManagedPath(path, ABSENT, daemons=("slurmd",) if path in _OPTIONS_FILES.values() else ())
        for path in survey["record"].get("files", ())
        if path not in paths
    ]


def _directory(path: str, owner: str) -> list[ManagedPath]:
    return (
        [ManagedPath(path, DIRECTORY, owner=owner, mode=0o755)]
        if path and not _SYSTEM_DIRECTORY.fullmatch(path)
        else []
    )


def _slurmd_options(desired: DesiredHost, system: System) -> list[ManagedPath]:
    """systemd reads the file's quotes first, and then splits the value as a shell would."""
    if not desired.slurmd_options:
        return []
    options = re.sub(r'([\\"$`])', r"\\\1", shlex.join(desired.slurmd_options))
    content = render("slurm", "slurmd.default", options=options).encode()
    return [
        ManagedPath(_OPTIONS_FILES.get(system.family, _OPTIONS_FILES["RedHat"]), content=content, daemons=("slurmd",))
    ]


def _rotation(desired: DesiredHost, shared_file: str) -> list[ManagedPath]:
    """Our rules replace the packages' files, because logrotate refuses a log that two rules name."""
    owners = {entry.path: entry.owner for entry in desired.paths if entry.kind == LOG}
    by_file: dict[str, list[dict[str, str]]] = {}
    for daemon in desired.daemons.values():
        if owner := owners.pop(daemon.log_file, None):
            log = {"path": daemon.log_file, "owner": owner, "unit": daemon.name}
            by_file.setdefault(shared_file or daemon.name, []).append(log)
    return [
        ManagedPath(f"/etc/logrotate.d/{name}", content=render("slurm", "logrotate", logs=logs).encode())
        for name, logs in by_file.items()
    ]


def _record(cluster: str, desired: DesiredHost) -> ManagedPath:
    record = {
        "format": storage.FORMAT,
        "cluster": cluster,
        "packages": desired.packages,
        "parts": desired.package_roles,
        "users": desired.users,
        "keys": [key.path for key in desired.keys],
        "paths": [*(entry.path for entry in desired.paths), RECORD],
        "files": [entry.path for entry in desired.paths if entry.kind == FILE and not entry.is_borrowed],
    }
    return ManagedPath(RECORD, content=json.dumps(record, indent=1).encode(), mode=0o600)
