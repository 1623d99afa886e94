"""Everything that a plan needs to know about one host, read in one call. It changes nothing of Slurm's."""

from __future__ import annotations

import os
import socket
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from ..._host import access, keys, machine, munge, network, packages, pins, software, storage
from ..._host.commands import HostError, run
from ..._host.files import edited_files
from ..conf.syntax import FETCHED_FOLDER, SPANK_STACK, controllers_in, read_text, setting, spank_includes, with_includes
from ..protocol.records import HostRecord
from ..software.daemons import DAEMONS
from ..software.operating_systems import System
from ..software.versions import release_of_package, version_text
from .node import password, paths
from .node.processes import running_jobs
from .node.texts import SHARED_FILES, shown_text

if TYPE_CHECKING:
    from ..protocol.surveys import HostSurvey, SlurmState, SurveyRequest, SurveyTarget, UpgradeQuestion

UNITS = ["munge", "firewalld", *DAEMONS]
# Which of these a host has decides which auth/slurm reads.
_AUTH_FILES = ("slurm.key", "slurm.jwks")
_FETCHED_CONFIG = Path(FETCHED_FOLDER, "slurm.conf")
_SMALLEST_CONFIG = b"ClusterName=x\nSlurmctldHost=localhost\n"


def survey(target: SurveyTarget, request: SurveyRequest) -> HostSurvey:
    """The host's record lists what the last run gave it, so a host that has not changed needs no request."""
    record = storage.load_if_intact("host", HostRecord) or {}
    own_names, config_dir = target["own_names"], Path(target["config_dir"])
    hostname = socket.gethostname().partition(".")[0]
    system = System.from_os_release(machine.os_release())
    users = {name: software.account(name) for name in (*record.get("users", ()), *request.get("users", ()))}
    is_image = not os.path.isdir("/run/systemd/system") or (target["may_be_image"] and not software.runs_systemd())
    if is_image and not target["may_be_image"]:
        raise HostError("This host must run systemd. To prepare an image, use the playbook batchyard.cluster.image.")
    units = software.units(UNITS)
    named = (*record.get("packages", ()), *request.get("packages", ()))
    installed = packages.installed(["*slurm*", "sackd", "munge", *named])
    slurm_packages = [name for name in installed if "slurm" in name or name == "sackd"]
    pam = access.pam_files(request.get("pam", False) or "pam" in record.get("parts", ()))
    path_names = {*record.get("paths", ()), *record.get("foreign", ()), *request.get("paths", ()), *pam}
    described = {name: paths.describe(name) for name in sorted({*path_names, f"{config_dir}/slurm.conf"})}
    key_names = (*record.get("keys", ()), *request.get("keys", ()), *(f"{config_dir}/{name}" for name in _AUTH_FILES))
    edited = edited_files({name: state["digest"] for name, state in described.items() if state})
    if (dbd_config := described.get(str(config_dir / password.FILE_NAME))) and dbd_config["digest"]:
        dbd_config["digest"] = password.digest_without_password(config_dir / password.FILE_NAME)
    # Every host gets the same files of slurm_files, so the controller's stand for all.
    own = record.get("files", ()) if "controller" in record.get("parts", ()) else ()
    compared = [name for name in own if name.startswith(f"{config_dir}/") and Path(name).name not in SHARED_FILES]
    compared = [name for name in (*compared, str(config_dir / password.FILE_NAME)) if described.get(name)]
    found: HostSurvey = {
        "clock": [time.time()],
        "own_names": own_names,
        "hostname": hostname,
        "address": "" if hostname == own_names[0] else next(filter(network.is_own, own_names[1:]), ""),
        "config_dir": target["config_dir"],
        "bin_dir": target["bin_dir"],
        "was_asked": bool(request),
        "is_image": is_image,
        "os": {"family": system.family, "distribution": system.distribution, "release": system.release},
        "hardware": {} if is_image else machine.hardware(),
        "gpus": [] if is_image else machine.gpus(),
        "cgroups": machine.cgroups(),
        "record": record,
        "packages": installed,
        "candidates": {},
        "users": users,
        "taken_ids": [] if all(users.values()) else software.taken_ids(),
        "units": units,
        "paths": described,
        "edited": {name: shown_text(name, record.get("secret", ())) for name in edited},
        "texts": {name: shown_text(name, record.get("secret", ())) for name in compared},
        "keys": {path: keys.describe_key(Path(path)) for path in key_names},
        "pam": pam,
        "login_users": access.login_users(target["login_user"]),
        "open_ports": access.open_ports() if units["firewalld"]["running"] else None,
        "name_faults": network.name_faults(request.get("names", [])),
        "port_faults": network.port_faults(request.get("endpoints", [])),
        "munge": munge.survey(),
        "slurm": _slurm(target, system, request, is_new=not record),
        "controller": None,
    }
    if question := request.get("candidates"):
        _find_upgrades(question, slurm_packages, found)
    return found


def _find_upgrades(question: UpgradeQuestion, names: list[str], found: HostSurvey) -> None:
    if question["release"]:
        offered = found["slurm"]["offered"] = packages.offered([question["package"]], refreshes=True)
        releases = filter(None, map(release_of_package, offered.get(question["package"], ())))
        found["is_release_chosen"] = question["release"] in map(version_text, releases)
    pin = question["pin"] if found.get("is_release_chosen") else ""
    found["candidates"], found["withheld"] = packages.upgrades(names, pin)


def _slurm(target: SurveyTarget, system: System, request: SurveyRequest, is_new: bool) -> SlurmState:
    path = Path(target["config_dir"], "slurm.conf")
    config, version = with_includes(path), _version(target["bin_dir"])
    mains = [each.main for each in system.conventions.sources.values()]
    # A site may have names of its own.
    mains += [name for name in request.get("packages", ()) if "slurm" in name and name not in mains][:1]
    wanted = mains if target["may_get_slurm"] and not version else []
    stack = path.with_name(SPANK_STACK)
    has_own_files = is_new and bool(config) and not _FETCHED_CONFIG.exists()
    return {
        "version": version,
        # A run's first survey has no request.
        "offered": packages.offered(wanted, refreshes=not request) if wanted else {},
        "pin": pins.current(),
        "configured": bool(config),
        "cluster_name": setting(config, "ClusterName").lower(),
        "controllers": controllers_in(config),
        "controller_answers": request.get("controller_answers", False) and _controller_answers(path, target["bin_dir"]),
        "own_gres": with_includes(path.with_name("gres.conf")) if has_own_files else None,
        "spank_includes": spank_includes(read_text(stack), str(stack)),
        "jobs": running_jobs(),
    }


def _controller_answers(config: Path, bin_dir: str) -> bool:
    from .client import Client

    return any(Client(str(path), bin_dir).is_there() for path in (config, _FETCHED_CONFIG) if path.is_file())


def _version(bin_dir: str) -> str:
    # Without a file, even --version searches DNS for a controller.
    with tempfile.NamedTemporaryFile(prefix="batchyard-", buffering=0) as config:
        config.write(_SMALLEST_CONFIG)
        shown = run(os.path.join(bin_dir, "scontrol"), "--version", env={"SLURM_CONF": config.name})
    return shown.out.split()[-1] if shown.ok else ""
