"""Everything that a plan needs to know about one host, read in one call. It changes nothing of Slurm's."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ..._host import access, keys, machine, munge, network, packages, software, storage
from ..._host.commands import HostError, NoAnswer
from ..._host.files import edited_files
from ..conf.redaction import without_passwords
from ..conf.syntax import SPANK_STACK, controllers_in, read_text, setting, spank_includes, with_includes
from ..live.jobs import EMPTY_JOB_STATE, JOB_LOSS_SETTINGS, has_ended
from ..protocol.records import HostRecord
from ..protocol.surveys import (
    Accounts,
    AccountsRequest,
    ControllerSurvey,
    HostSurvey,
    LiveCluster,
    SlurmState,
    SurveyRequest,
    SurveyTarget,
)
from ..software.daemons import DAEMONS
from ..software.operating_systems import System
from .client import Client, trial_client, working_client
from .node import password, paths
from .node.processes import running_jobs
from .store import history, journal

UNITS = ["munge", "firewalld", *DAEMONS]
_SHARED_FILES = ("slurm.conf", "cgroup.conf", "gres.conf", "topology.conf", "topology.yaml")
# Which of these a host has decides which auth/slurm reads.
_AUTH_FILES = ("slurm.key", "slurm.jwks")
# scontrol can change these too.
_LIVE_SETTINGS = ("SlurmctldDebug", "DebugFlags", "FairShareDampeningFactor", "SuspendExcNodes", "SuspendExcParts")
# Where a configless slurmd keeps its copy.
_FETCHED_CONFIG = Path("/run/slurm/conf/slurm.conf")
_SMALLEST_CONFIG = "ClusterName=x\nSlurmctldHost=localhost\n"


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
        "edited": {name: _shown_text(Path(name)) for name in edited},
        "keys": {path: keys.describe_key(Path(path)) for path in key_names},
        "pam": pam,
        "login_users": access.login_users(target["login_user"]),
        "open_ports": access.open_ports() if units["firewalld"]["running"] else None,
        "name_faults": network.name_faults(request.get("names", [])),
        "port_faults": network.port_faults(request.get("endpoints", [])),
        "munge": munge.survey(),
        "slurm": _slurm(target, system, request, is_new=not record),
        "controller": _controller(target, request, units["slurmctld"]["running"]) if target["is_controller"] else None,
    }
    if request.get("candidates"):
        found["candidates"], found["withheld"] = packages.upgrades(slurm_packages)
    return found


def _shown_text(path: Path) -> str:
    """Any other file may hold secrets that we would not recognise."""
    return without_passwords(read_text(path)) if path.name in _SHARED_FILES else ""


def _slurm(target: SurveyTarget, system: System, request: SurveyRequest, is_new: bool) -> SlurmState:
    path = Path(target["config_dir"], "slurm.conf")
    config, version = with_includes(path), _version(target["bin_dir"])
    wanted = [each.main for each in system.conventions.sources.values() if target["may_get_slurm"] and not version]
    stack = path.with_name(SPANK_STACK)
    has_own_files = is_new and bool(config) and not _FETCHED_CONFIG.exists()
    return {
        "version": version,
        # A run's first survey has no request.
        "offered": packages.offered(wanted, refreshes=not request) if wanted else {},
        "configured": bool(config),
        "cluster_name": setting(config, "ClusterName").lower(),
        "controllers": controllers_in(config),
        "controller_answers": request.get("controller_answers", False) and _controller_answers(path, target["bin_dir"]),
        "own_gres": with_includes(path.with_name("gres.conf")) if has_own_files else None,
        "spank_includes": spank_includes(read_text(stack), str(stack)),
        "jobs": running_jobs(),
    }


def _controller_answers(config: Path, bin_dir: str) -> bool:
    return any(Client(str(path), bin_dir).is_there() for path in (config, _FETCHED_CONFIG) if path.is_file())


def _controller(target: SurveyTarget, request: SurveyRequest, is_running: bool) -> ControllerSurvey:
    config_dir = Path(target["config_dir"])
    if request.get("remembers_accounts"):
        # It only saves the next run a call.
        with contextlib.suppress(OSError):
            journal.save_question(request.get("accounts"))
    if recalled := journal.read_question() if target["recalls_accounts"] else "":
        request = {**request, "accounts": json.loads(recalled)}
    record, reserved = journal.read_record(), journal.read_reservations()
    verified = record.get("files", {})
    files = {
        path.name: with_includes(path)
        for path in sorted([*config_dir.glob("*.conf"), config_dir / "topology.yaml"])
        if path.is_file() and path.name != password.FILE_NAME
        if path.name == "slurm.conf" or path.stat().st_mode & 0o004
    }
    config = verified.get("slurm.conf") or files.get("slurm.conf")
    # A rebuilt controller has no file yet, but may have had its state restored.
    named = setting(config, "StateSaveLocation") if config else request.get("state_directory")
    saved = Path(named or JOB_LOSS_SETTINGS["StateSaveLocation"])
    job_state = saved / "job_state"
    with paths.as_owner(saved):
        saved_name = read_text(saved / "clustername").partition("|")[0].strip()
        saved_jobs = job_state.exists() and job_state.stat().st_size > EMPTY_JOB_STATE
        state_digest = _digest(job_state) if request.get("state_digest") else ""
    found: ControllerSurvey = {
        "time": int(time.time()),
        "state": {**record, "files": {name: without_passwords(text) for name, text in verified.items()}},
        "lock": None,
        "lock_fault": "",
        "maintenance": journal.read_maintenance(),
        "files": {name: without_passwords(text) for name, text in files.items()},
        "saved_name": saved_name,
        "saved_jobs": saved_jobs,
        "state_digest": state_digest,
        "in_memory": machine.in_memory(filter(None, {str(saved), request.get("state_directory", "")})),
        "live": None,
        "why_not_live": "" if is_running else "slurmctld is not running",
        "saved_partitions": {},
        "database_silence": "",
        "recorded_accounts": None,
        "account_commands": None,
        "has_declared_accounts": (storage.HOME / "accounts.json").exists(),
        "are_accounts_recorded": True,
        "kept_accounts": [],
        "account_notes": {
            "users": 0,
            "leavers": [],
            "shut_out": [],
            "busy": [],
            "unknown": [],
            "privileges": [],
            "intent": [],
            "groups": None,
        },
        "access": {"names": {}, "accounts": {}, "usage": {}, "members": {}},
        "recalled_accounts": recalled and storage.digest(recalled.encode()),
        "reservations": {"time": 0, "local_time": datetime.now().isoformat(), "recorded": reserved, "shown": {}},
        "history": history.read() if request.get("history") else [],
    }
    try:
        found["lock"] = journal.read_lock()
    except storage.DamagedRecord as failure:
        found["lock_fault"] = str(failure)
    rows: Accounts = {}
    # Without a slurm.conf, sacctmgr would search DNS for a controller for half a minute.
    if is_running or (("accounts" in request or request.get("access")) and config):
        try:
            with working_client(config_dir, target["bin_dir"]) as client:
                if "accounts" in request:
                    rows = _review_accounts(client, request["accounts"], found, is_running)
                    # A changed limit may end jobs, or keep them from starting.
                    request = {**request, "jobs": True, "access": True} if found["account_commands"] else request
                    request = {**request, "jobs": True} if found["account_commands"] is None else request
                if is_running:
                    found["reservations"] = client.reservation_state(reserved)
                    found["live"] = _live(client, request, found)
                _read_database(client, request, config or "", rows, found)
        except (HostError, OSError) as failure:
            found["why_not_live"] = str(failure)
    elif "accounts" in request:
        _review_accounts(None, request["accounts"], found, is_running)
    if request.get("access") and request.get("allowed_groups"):
        # Imported late, as below.
        from .controller.access import members

        found["access"]["members"] = members(request, found)
    if not found["live"]:
        # Imported late, so that the survey of a working cluster does not compile it.
        from .controller.saved_state import partition_states

        found["saved_partitions"] = partition_states(saved)
    return found


def _live(client: Client, request: SurveyRequest, found: ControllerSurvey) -> LiveCluster:
    held = client.listed_jobs("--states=all") if request.get("jobs") else []
    jobs = [job for job in held if not has_ended(job)]
    live: LiveCluster = {
        "nodes": client.nodes(),
        "partitions": client.partitions(),
        "settings": client.settings((*JOB_LOSS_SETTINGS, *_LIVE_SETTINGS)),
        "jobs": jobs,
        "ended_jobs": len(held) - len(jobs),
        "reservations": client.reservations() if request.get("jobs") else {},
        "associations": [],
    }
    if not found["database_silence"]:
        with _asking_database(found):
            live["associations"] = client.associations() if request.get("associations") else []
    return live


@contextlib.contextmanager
def _asking_database(found: ControllerSurvey) -> Iterator[None]:
    """A slurmdbd that has stopped is no fault, because the run may be about to start it."""
    try:
        yield
    except NoAnswer as failure:
        found["database_silence"] = str(failure)
    except HostError:
        pass


def _read_database(
    client: Client, request: SurveyRequest, config: str, rows: Accounts, found: ControllerSurvey
) -> None:
    """`rows` are the database's, if the review of the accounts has read them."""
    facts = found["access"]
    has_database = "slurmdbd" in setting(config, "AccountingStorageType")
    if request.get("access") and has_database and not found["database_silence"]:
        # Imported late, as below.
        from .controller.access import usage
        from .controller.sacctmgr_tables import read_accounts

        with _asking_database(found):
            if "accounts" not in request:
                rows = read_accounts(client, setting(config, "ClusterName").lower())
            facts["accounts"] = rows
            facts["usage"] = usage(client, request, rows) if found["live"] else {}
    if rows:
        accounts = [key.removesuffix("||") for key in rows["association"] if key.endswith("||")]
        facts["names"] = {"account": accounts, "qos": list(rows["qos"])}


def _review_accounts(
    client: Client | None, request: AccountsRequest, found: ControllerSurvey, is_running: bool
) -> Accounts:
    """Returns the database's rows, or none where slurmdbd does not answer."""
    # Imported late, so that a survey without accounts does not compile it.
    from .controller import sacctmgr

    former, review = journal.read_declared(), None
    request = sacctmgr.with_groups_resolved(client, request, former)
    if client:
        with _asking_database(found):
            review = sacctmgr.reviewed(
                client, request, former, is_running, declared_reservations=found["reservations"]["recorded"]
            )
            found["account_commands"], found["kept_accounts"] = review.commands, review.kept
            found["are_accounts_recorded"] = former == review.record()
    found["account_notes"] = sacctmgr.notes(request, former, review)
    # The limits in the database are read with the queue, which a stopped slurmctld does not show.
    if review is None or review.commands:
        found["recorded_accounts"] = former
    return review.live if review else {}


def _digest(path: Path) -> str:
    """Empty where the file is missing."""
    return storage.digest(path.read_bytes()) if os.access(path, os.R_OK, effective_ids=True) else ""


def _version(bin_dir: str) -> str:
    # Without a file, even --version searches DNS for a controller.
    with trial_client({"slurm.conf": _SMALLEST_CONFIG}, bin_dir) as client:
        shown = client.run("scontrol", "--version")
    return shown.out.split()[-1] if shown.ok else ""
