"""What adopt needs from one host of a running site, read in one call. It changes nothing."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from pathlib import Path
from typing import NamedTuple

from ..._host.commands import HostError, find_program, run
from ..conf.syntax import PROGRAM_SETTINGS, USUAL_FOLDERS, setting, settings
from ..protocol.reading import NO_SLURM_CONF, Reading, ReadingRequest
from .client import Client
from .controller.sacctmgr_tables import read_accounts
from .node.config_files import ConfigFiles


class _Process(NamedTuple):
    # Where its build is installed.
    prefix: str = ""
    # The slurm.conf that it was told to read.
    config: str = ""
    is_configless: bool = False


def read(request: ReadingRequest) -> Reading:
    running = _daemons()
    is_controller = request["is_controller"]
    own = ("slurmctld",) if is_controller else ("slurmd", "slurmctld", "slurmdbd")
    daemon = next((running[name] for name in own if name in running), _Process())
    folder = _config_dir(request, daemon)
    files = ConfigFiles(folder, request["known"])
    has_config = (folder / "slurm.conf").is_file() and not daemon.is_configless
    if is_controller and not has_config:
        raise HostError(f"It has no {folder}/{NO_SLURM_CONF}")
    config = files.add_configuration() if has_config else ""
    if request["is_database"]:
        files.add_database()
    programs = [name for name in settings(config, PROGRAM_SETTINGS) if os.path.isabs(name)]
    files.add_others([*request["other_files"], *settings(config, "PlugStackConfig")] if has_config else [])
    files.add_scripts([*programs, *request["programs"]])
    reading: Reading = {
        "hostname": socket.gethostname().partition(".")[0],
        "config_dir": str(folder),
        "bin_dir": request["bin_dir"]
        or ("" if find_program("scontrol") or not daemon.prefix else f"{daemon.prefix}/bin"),
        "has_config": has_config,
        "runs_slurmdbd": "slurmdbd" in running,
        "files": files.read,
        "unread": files.unread() if is_controller else [],
        "programs": programs,
        "version": "",
        "runs_other_config": False,
        "accounts": {},
        "reservations": {},
    }
    if is_controller:
        _ask_slurm(Client(str(folder / "slurm.conf"), reading["bin_dir"]), config, reading)
    return reading


def _ask_slurm(client: Client, config: str, reading: Reading) -> None:
    try:
        live = client.settings(("SLURM_VERSION", "HASH_VAL", "ClusterName"))
    except HostError as failure:
        raise HostError(
            f"{str(failure).rstrip('.')}. Start slurmctld, or set slurm_bin_dir if Slurm's commands are not on "
            "root's PATH. For a cluster that is down, give a copy of its files to adopt_src."
        ) from None
    reading["version"] = live["SLURM_VERSION"]
    reading["runs_other_config"] = live["HASH_VAL"].startswith("Different")
    reading["reservations"] = client.reservation_state({})["shown"]
    if "slurmdbd" in setting(config, "AccountingStorageType"):
        try:
            reading["accounts"] = read_accounts(client, live["ClusterName"], with_wckeys=True)
        except HostError as failure:
            raise HostError(f"{str(failure).rstrip('.')}. Start slurmdbd, so that the accounts can be read.") from None


def _config_dir(request: ReadingRequest, daemon: _Process) -> Path:
    if chosen := request["config_dir"] or os.path.dirname(daemon.config):
        return Path(os.path.abspath(chosen))
    built = [f"{daemon.prefix}/etc", f"{daemon.prefix}/etc/slurm"] if daemon.prefix not in ("", "/usr") else []
    folders = [Path(name) for name in (*built, request["usual_dir"], *USUAL_FOLDERS) if name]
    found = (folder for name in ("slurm.conf", "slurmdbd.conf") for folder in folders if (folder / name).is_file())
    return next(found, Path(request["usual_dir"] or USUAL_FOLDERS[0]))


def _daemons() -> dict[str, _Process]:
    """The running daemons know where their files are. systemd names them, because any user can imitate one's name."""
    found = {}
    for name in ("slurmctld", "slurmd", "slurmdbd"):
        pid = run("systemctl", "show", "--value", "--property=MainPID", name).out.strip()
        if pid.isdecimal() and int(pid):
            found[name] = _Process()
            with contextlib.suppress(OSError):
                found[name] = _described(Path("/proc", pid))
    return found


def _described(process: Path) -> _Process:
    arguments, environment = (os.fsdecode((process / name).read_bytes()) for name in ("cmdline", "environ"))
    named = re.search(r"\0-f\0?(/[^\0]+)", arguments) or re.search(r"(?:^|\0)SLURM_CONF=(/[^\0]+)", environment)
    prefix = os.path.dirname(os.path.dirname(os.readlink(process / "exe")))
    return _Process(prefix.rstrip("/"), named[1] if named else "", "\0--conf-server" in arguments)
