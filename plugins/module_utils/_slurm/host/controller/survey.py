"""The part of a survey that only a controller has: its records, its files, the live cluster and the accounts."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ...._host import machine, storage
from ...._host.commands import HostError, NoAnswer
from ...accounts.former_accounts import users_of
from ...conf.redaction import without_passwords
from ...conf.syntax import read_text, setting, with_includes
from ...live.jobs import EMPTY_JOB_STATE, JOB_LOSS_SETTINGS, has_ended
from ...protocol.surveys import (
    Accounts,
    AccountsRequest,
    ControllerSurvey,
    LiveCluster,
    SurveyRequest,
    SurveyTarget,
)
from ..client import Client, working_client
from ..node import password, paths
from ..store import history, journal
from . import sacctmgr
from .access import members, usage, users_without_uid
from .sacctmgr_tables import read_accounts
from .saved_state import partition_states

# scontrol can change these too.
_LIVE_SETTINGS = ("SlurmctldDebug", "DebugFlags", "FairShareDampeningFactor", "SuspendExcNodes", "SuspendExcParts")


def survey_controller(target: SurveyTarget, request: SurveyRequest, is_running: bool) -> ControllerSurvey:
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
        "repairs": journal.read_repairs(),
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
            "without_uid": [],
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
                    if rows:
                        declared = users_of(journal.read_declared().get("association", {}))
                        found["account_notes"]["without_uid"] = users_without_uid(client, declared)
                _read_database(client, request, config or "", rows, found)
        except (HostError, OSError) as failure:
            found["why_not_live"] = str(failure)
    elif "accounts" in request:
        _review_accounts(None, request["accounts"], found, is_running)
    if request.get("access") and request.get("allowed_groups"):
        found["access"]["members"] = members(request, found)
    if not found["live"]:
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
