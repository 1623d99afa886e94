"""Everything that a plan needs to know about one host, read in one call. It changes nothing."""

from __future__ import annotations

import contextlib
import re
import socket
import time
from pathlib import Path

from ..._host import access, keys, machine, munge, network, software, storage
from ..._host.commands import HostError
from ..daemons import DAEMONS
from ..job_risk import JOB_LOSS_SETTINGS
from ..messages import (
    AccountCommand,
    AccountsRequest,
    ControllerSurvey,
    HostRecord,
    HostSurvey,
    LiveCluster,
    SlurmState,
    SurveyRequest,
    SurveyTarget,
)
from ..operating_systems import System
from ..redaction import without_passwords
from .client import Client, trial_client, working_client
from .node import password, paths
from .store import journal

UNITS = ["munge", "firewalld", *DAEMONS]
_CONTROLLER_KEYS = "(?:SlurmctldHost|ControlMachine|BackupController)"
_INCLUDE = re.compile(r"^include[ \t]+([^\s#]+).*", re.IGNORECASE | re.MULTILINE)
_INCLUDE_DEPTH = 4
_STEP = re.compile(rb"slurmstepd: \[(\d+)\.")
# job_state's header takes about 50 bytes, and one job many hundreds.
_EMPTY_JOB_STATE = 200
_SMALLEST_CONFIG = "ClusterName=x\nSlurmctldHost=localhost\n"


def survey(target: SurveyTarget, request: SurveyRequest) -> HostSurvey:
    """The host's record lists what the last run gave it, so a host that has not changed needs no request."""
    record = storage.load_if_intact("host", HostRecord) or {}
    own_names, config_dir = target["own_names"], Path(target["config_dir"])
    hostname = socket.gethostname().partition(".")[0]
    system = System.from_os_release(machine.os_release())
    users = {name: software.account(name) for name in (*record.get("users", ()), *request.get("users", ()))}
    units = software.units(UNITS)
    packages = software.packages(
        ["*slurm*", "sackd", "munge", *record.get("packages", ()), *request.get("packages", ())]
    )
    slurm_packages = [name for name in packages if "slurm" in name or name == "sackd"]
    pam = access.pam_files(request.get("pam", False))
    path_names = {*record.get("paths", ()), *record.get("foreign", ()), *request.get("paths", ()), *pam}
    described = {name: paths.describe(name) for name in sorted(path_names)}
    if (dbd_config := described.get(str(config_dir / password.FILE_NAME))) and dbd_config["digest"]:
        dbd_config["digest"] = password.digest_without_password(config_dir / password.FILE_NAME)
    return {
        "clock": [time.time()],
        "own_names": own_names,
        "hostname": hostname,
        "address": "" if hostname == own_names[0] else next(filter(network.is_own, own_names[1:]), ""),
        "config_dir": target["config_dir"],
        "bin_dir": target["bin_dir"],
        "was_asked": bool(request),
        "os": {"family": system.family, "distribution": system.distribution, "release": system.release},
        "hardware": machine.hardware(),
        "cgroups": machine.cgroups(),
        "record": record,
        "packages": packages,
        "candidates": software.candidates(slurm_packages) if request.get("candidates") else {},
        "users": users,
        "taken_ids": [] if all(users.values()) else software.taken_ids(),
        "units": units,
        "paths": described,
        "keys": {path: keys.describe_key(Path(path)) for path in (*record.get("keys", ()), *request.get("keys", ()))},
        "pam": pam,
        "login_users": access.login_users(target["login_user"]),
        "open_ports": access.open_ports() if units["firewalld"]["running"] else None,
        "name_faults": network.name_faults(request.get("names", [])),
        "port_faults": network.port_faults(request.get("endpoints", [])),
        "munge": munge.survey(),
        "slurm": _slurm(config_dir, target["bin_dir"], request),
        "controller": _controller(target, request, units["slurmctld"]["running"]) if target["is_controller"] else None,
    }


def _slurm(config_dir: Path, bin_dir: str, request: SurveyRequest) -> SlurmState:
    config = _with_includes(config_dir / "slurm.conf")
    client = Client(str(config_dir / "slurm.conf"), bin_dir)
    return {
        "version": _version(bin_dir),
        "configured": bool(config),
        "cluster_name": _setting(config, "ClusterName").lower(),
        "controllers": [name.partition("(")[0] for name in _settings(config, _CONTROLLER_KEYS)],
        "controller_answers": request.get("controller_answers", False) and bool(config) and client.answers(),
        "jobs": _running_jobs(),
    }


def _controller(target: SurveyTarget, request: SurveyRequest, is_running: bool) -> ControllerSurvey:
    config_dir = Path(target["config_dir"])
    record = journal.read_record()
    proven = record.get("files", {})
    files = {
        path.name: _with_includes(path)
        for path in sorted(config_dir.glob("*.conf"))
        if path.is_file() and path.name != password.FILE_NAME
        if path.name == "slurm.conf" or path.stat().st_mode & 0o004
    }
    config = proven.get("slurm.conf") or files.get("slurm.conf")
    # A rebuilt controller has no file yet, but may have had its state restored.
    named = _setting(config, "StateSaveLocation") if config else request.get("state_directory")
    saved = Path(named or JOB_LOSS_SETTINGS["StateSaveLocation"])
    job_state = saved / "job_state"
    found: ControllerSurvey = {
        "state": {**record, "files": {name: without_passwords(text) for name, text in proven.items()}},
        "lock": None,
        "lock_fault": "",
        "files": {name: without_passwords(text) for name, text in files.items()},
        "saved_name": _read(saved / "clustername").partition("|")[0].strip(),
        "saved_jobs": job_state.exists() and job_state.stat().st_size > _EMPTY_JOB_STATE,
        "live": None,
        "why_not_live": "" if is_running else "slurmctld is not running",
        "account_commands": None,
    }
    try:
        found["lock"] = journal.read_lock()
    except storage.DamagedRecord as failure:
        found["lock_fault"] = str(failure)
    if is_running or "accounts" in request:
        try:
            with working_client(config_dir, target["bin_dir"]) as client:
                if "accounts" in request:
                    found["account_commands"] = _account_commands(client, request["accounts"])
                found["live"] = _live(client, request) if is_running else None
        except (HostError, OSError) as failure:
            found["why_not_live"] = str(failure)
    return found


def _live(client: Client, request: SurveyRequest) -> LiveCluster:
    return {
        "nodes": client.nodes(),
        "partitions": client.partitions(),
        "settings": client.settings(tuple(JOB_LOSS_SETTINGS)),
        "jobs": client.jobs() if request.get("jobs") else [],
        "associations": client.associations() if request.get("associations") else [],
    }


def _account_commands(client: Client, request: AccountsRequest) -> list[AccountCommand] | None:
    """Returns None where slurmdbd does not answer, because the run may be about to start it."""
    # Imported late, so that a survey without accounts does not compile it.
    from .controller.accounts import needed_commands

    try:
        return needed_commands(client, request)
    except HostError:
        return None


def _version(bin_dir: str) -> str:
    # Without a file, even --version searches DNS for a controller.
    with trial_client({"slurm.conf": _SMALLEST_CONFIG}, bin_dir) as client:
        shown = client.run("scontrol", "--version")
    return shown.out.split()[-1] if shown.ok else ""


def _running_jobs() -> list[int]:
    jobs = set()
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            step = _STEP.match(command_line.read_bytes())
            jobs |= {int(step[1])} if step else set()
    return sorted(jobs)


def _setting(config: str, name: str) -> str:
    return next(reversed(_settings(config, name)), "")


def _settings(config: str, name: str) -> list[str]:
    pattern = rf'^[ \t]*{name}\s*=\s*(?:"([^"]*)"|([^\s#]+))'
    return [quoted or bare for quoted, bare in re.findall(pattern, config, re.IGNORECASE | re.MULTILINE)]


def _with_includes(path: Path, depth: int = 0) -> str:
    """A file with what it includes spliced in. An Include that cannot be followed stays, and marks it as incomplete."""

    def included(line: re.Match[str]) -> str:
        target = path.parent / line[1]
        return f"{_with_includes(target, depth + 1)}\n" if target.is_file() and depth < _INCLUDE_DEPTH else line[0]

    return _INCLUDE.sub(included, _read(path))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
