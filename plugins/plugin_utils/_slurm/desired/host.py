"""What each host should have: packages, users, daemons, and every file and directory."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Hashable
from dataclasses import replace

from ....module_utils._findings import error
from ....module_utils._host import storage
from ....module_utils._host.files import ABSENT, DIRECTORY, FILE, LOG
from ....module_utils._slurm.conf.tables.yaml_files import readers_of
from ....module_utils._slurm.protocol.records import HostRecord
from ....module_utils._slurm.protocol.surveys import HostSurvey, PathState
from ....module_utils._slurm.software.daemons import DAEMONS
from ....module_utils._slurm.software.operating_systems import PackageSet, System
from ....module_utils._slurm.software.versions import V23_11, parse_version
from ..._ansible.templates import render
from ..._layers.value import Value
from ..model.model import Model
from ..model.nodes import Node
from .checks import NODE_PATHS, merged_packages
from .cluster import DesiredCluster
from .parts.part import Host
from .resources import SLURM_JWKS, SLURM_KEY_READERS, Daemon, DesiredHost, ManagedPath, port_number

RECORD = str(storage.HOME / "host.json")
# Sites do set StateSaveLocation=/var/spool. Such a directory is the system's, even where it is missing or empty.
_SYSTEM_DIRECTORY = re.compile(
    r"/(etc|home|mnt|opt|root|run|srv|tmp|usr|var)(/(cache|lib|local|log|run|spool|tmp))?|/dev/.*"
)


class DesiredHostBuilder:
    """Builds each host's desired state from a model without errors. Identical hosts share one object."""

    def __init__(self, desired: DesiredCluster, files: dict[str, str]) -> None:
        self._model = model = desired.model
        self._parts = desired.parts
        self._cluster = cluster = model.cluster
        self._files = {name: text.encode() for name, text in files.items()}
        self._roles = {
            "controller": set(cluster.controllers),
            "database": set(cluster.databases),
            "rest": set(cluster.rest),
            "compute": model.node_of.keys(),
            "login": set(cluster.login),
        }
        groups = cluster.inventory.groups
        self._grouped_daemons = {name: set(groups.get(row.group, ())) for name, row in DAEMONS.items() if row.group}
        self._has_names_in_paths = any("%" in model.setting(key) for key in NODE_PATHS)
        self._state_directory = model.setting("StateSaveLocation").rstrip("/")
        self._built: dict[Hashable, DesiredHost] = {}

    def build(self, name: str, survey: HostSurvey) -> DesiredHost:
        host = Host(name, tuple(role for role, hosts in self._roles.items() if name in hosts), survey)
        packages = self._cluster.host_layers("slurm_packages", name, host.system)
        daemons = tuple(daemon for daemon, hosts in self._grouped_daemons.items() if name in hosts)
        port = slurmd_port(self._model, self._model.node_of.get(name))
        own = (port, survey["config_dir"], survey["bin_dir"], self._has_names_in_paths and name)
        key = (host.roles, host.system, daemons, *own, *map(id, packages), *(p.variant(host) for p in self._parts))

        def built(foreign: frozenset[str]) -> DesiredHost:
            if (key, foreign) not in self._built:
                self._built[key, foreign] = self._build(host, daemons, packages, foreign)
            return self._built[key, foreign]

        owned = (path for path in built(frozenset()).paths if path.kind in (DIRECTORY, LOG) or path.is_fallback)
        return built(frozenset(p.path for p in owned if is_foreign(p, survey, p.path == self._state_directory)))

    def _build(self, host: Host, daemons: tuple[str, ...], layers: list[Value], foreign: frozenset[str]) -> DesiredHost:
        model, user = self._model, self._model.slurm_user
        desired = DesiredHost(package_roles=["client", *host.roles], users=[user])
        if "controller" in host.roles:
            port = port_number(model.setting("SlurmctldPort"), 6817)
            self._add_slurm_daemon(desired, host, "Slurmctld", port, "StateSaveLocation", user)
            # Clients spread over all the ports of a range.
            desired.ports[-1] = model.setting("SlurmctldPort", str(port))
        if "compute" in host.roles:
            port = slurmd_port(model, model.node_of.get(host.name))
            self._add_slurm_daemon(desired, host, "Slurmd", port, "SlurmdSpoolDir", "root")
        for part in self._parts:
            part.configure_host(model, host, desired)
        for name in daemons:
            self._add_grouped_daemon(desired, name, host.system)
        known = self._package_set(desired, host.system, layers)
        desired.packages[:0] = self._packages(desired, known, layers)
        config_dir = host.survey["config_dir"]
        shared = self._files if desired.has_shared_files else {}
        paths = [
            *_directory(config_dir, "root"),
            *(ManagedPath(f"{config_dir}/{name}", content=content) for name, content in shared.items()),
            *desired.paths,
            *_slurmd_options(desired, host.system),
            *_log_rotation(desired, known.rotation_file, foreign),
        ]
        desired.paths = list({p.path: replace(p, is_foreign=True) if p.path in foreign else p for p in paths}.values())
        desired.paths.append(_record(self._cluster.name, desired))
        return desired

    def _add_slurm_daemon(self, desired: DesiredHost, host: Host, prefix: str, port: int, home: str, user: str) -> None:
        """`prefix` starts the names of the daemon's settings, and `home` is the setting for its directory."""
        directory, log_file, pid_file = (
            self._path(host, key) for key in (home, f"{prefix}LogFile", f"{prefix}PidFile")
        )
        desired.paths += _directory(directory, self._model.slurm_user)
        # From 23.11 the units pass --systemd, with which slurmctld writes no pid file and never drops to SlurmUser.
        drops_root = self._model.facts.version < V23_11
        daemon = Daemon(prefix.lower(), port, log_file)
        if daemon.name == "slurmctld" and directory:
            daemon = daemon._replace(state_directory=directory, user=user)
        desired.add_daemon(daemon, user, pid_file or f"/run/{daemon.name}.pid", drops_root)

    def _add_grouped_daemon(self, desired: DesiredHost, name: str, system: System) -> None:
        """Adds a daemon that its row in DAEMONS describes in full."""
        row = DAEMONS[name]
        if row.packages and system.family not in row.packages:
            message = f"No package of {name} is known for {system}. Take such hosts out of the group {row.group}."
            desired.findings.append(error("packages-unknown", message, self._cluster.inventory.place))
        desired.packages += row.packages.get(system.family, ())
        desired.ports += [str(row.port)] if row.port else []
        desired.add_unit(Daemon(name, row.port), [])

    def _path(self, host: Host, key: str) -> str:
        path, node = self._model.setting(key).rstrip("/"), self._model.node_of.get(host.name)
        return path.replace("%n", node.name).replace("%h", node.hostname) if node and key in NODE_PATHS else path

    def _package_set(self, desired: DesiredHost, system: System, layers: list[Value]) -> PackageSet:
        options = self._cluster.options
        found = system.package_set(options["slurm_package_source"])
        if found is None and options["slurm_install_packages"] and not layers:
            message = (
                f"No Slurm packages are known for {system} from this source. "
                "Name them in slurm_packages, or install Slurm yourself and set slurm_install_packages to false."
            )
            desired.findings.append(error("packages-unknown", message, options.place("slurm_package_source")))
        return (found or PackageSet({})).for_release(self._model.facts.version)

    def _packages(self, desired: DesiredHost, known: PackageSet, layers: list[Value]) -> list[str]:
        if not self._cluster.options["slurm_install_packages"]:
            return []
        by_role = merged_packages(self._cluster, known, layers).entries()
        names = [str(leaf.data) for role in desired.package_roles if role in by_role for leaf in by_role[role].leaves()]
        has_logs = any(daemon.log_file for daemon in desired.daemons.values())
        return list(dict.fromkeys([*names, *(["logrotate"] if has_logs else [])]))


def obsolete_paths(desired: DesiredHost, survey: HostSurvey) -> list[ManagedPath]:
    """The files that an earlier run gave this host and this one does not. Directories and logs are kept."""
    paths = {path.path for path in desired.paths}
    options_file = System(**survey["os"]).conventions.slurmd_options_file

    def readers(path: str) -> tuple[str, ...]:
        if path == options_file:
            return ("slurmd",)
        if path == SLURM_JWKS.inside(survey["config_dir"]).path:
            return SLURM_KEY_READERS
        folder, name = posixpath.split(path)
        installed = survey["slurm"]["version"]
        return readers_of(name, parse_version(installed)) if installed and folder == survey["config_dir"] else ()

    return [
        ManagedPath(path, ABSENT, daemons=readers(path))
        for path in survey["record"].get("files", ())
        if path not in paths
    ]


def _directory(path: str, owner: str) -> list[ManagedPath]:
    if not path or _SYSTEM_DIRECTORY.fullmatch(path):
        return []
    return [ManagedPath(path, DIRECTORY, owner=owner, mode=0o755)]


def _slurmd_options(desired: DesiredHost, system: System) -> list[ManagedPath]:
    """systemd reads the file's quotes first, and then splits the value as a shell would."""
    if not desired.slurmd_options:
        return []
    options = re.sub(r'([\\"$`])', r"\\\1", shlex.join(desired.slurmd_options))
    content = render("slurm", "slurmd.default", options=options).encode()
    return [ManagedPath(system.conventions.slurmd_options_file, content=content, daemons=("slurmd",))]


def _log_rotation(desired: DesiredHost, shared_file: str, foreign: frozenset[str]) -> list[ManagedPath]:
    """Our rules replace the packages' files, because logrotate refuses a log that two rules name.

    A site's own log gets no rule, which would change its owner and mode.
    """
    owners = {path.path: path.owner for path in desired.paths if path.kind == LOG and path.path not in foreign}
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
    record: HostRecord = {
        "cluster": cluster,
        "packages": desired.packages,
        "parts": desired.package_roles,
        "users": desired.users,
        "keys": [key.path for key in desired.keys],
        "paths": [*(path.path for path in desired.paths if not path.is_foreign), RECORD],
        "files": [
            path.path for path in desired.paths if path.kind == FILE and not (path.is_borrowed or path.is_foreign)
        ],
    }
    if foreign := [path.path for path in desired.paths if path.is_foreign]:
        record["foreign"] = foreign
    if secret := [path.path for path in desired.paths if path.is_secret and path.mode & 0o004]:
        record["secret"] = secret
    return ManagedPath(RECORD, content=storage.encoded(record), mode=0o600)


def is_foreign(path: ManagedPath, survey: HostSurvey, is_state_directory: bool) -> bool:
    """True unless the collection will create the path, has created it, or it plainly belongs to Slurm."""
    state, record = survey["paths"].get(path.path), survey["record"]
    if state is None:
        return False
    if path.is_fallback:
        return path.path not in record.get("files", ()) and state["digest"] != path.digest
    if not has_right_type(path, state) or path.path in record.get("foreign", ()):
        return True
    # A site that names a fresh mount point as StateSaveLocation has made it for slurmctld, which must write there.
    is_mount_point = is_state_directory and state["is_empty"] and (state["uid"], state["mode"]) == (0, 0o755)
    return not (path.path in record.get("paths", ()) or state["is_slurms"] or is_mount_point)


def has_right_type(path: ManagedPath, state: PathState) -> bool:
    return state["type"] == ("directory" if path.kind == DIRECTORY else "file")


def slurmd_port(model: Model, node: Node | None) -> int:
    return port_number((node and node.node_type.get("Port")) or model.setting("SlurmdPort"), 6818)
