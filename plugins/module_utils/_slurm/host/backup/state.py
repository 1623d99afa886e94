"""The controller's steps for the playbooks backup and restore."""

from __future__ import annotations

import base64
import json
import time
from pathlib import Path

from ...._host import daemons, keys, munge, storage
from ...._host.commands import HostError
from ...._host.history import HistoryRecord
from ...conf.syntax import read_text
from ...live.jobs import has_started, is_active
from ...protocol.controller_steps import LoadState, RecallAccounts, SaveState
from ...protocol.records import BACKUP_FILE, STATE_FILE, BackupRecord
from ..client import Client
from ..controller import saved_state
from ..controller.context import Controller, StepTable
from ..node import paths
from ..store import history, journal
from . import archives, dumps


def save_state(controller: Controller, step: SaveState) -> None:
    """Leaves the controller's parts of a backup in the transfer folder."""
    directory = Path(step["state_directory"])
    with controller.running_client() as client:
        jobs = list(filter(is_active, client.jobs())) if client else None
        if client and jobs is not None and not step["stops"]:
            saved_state.wait_for_save(directory, jobs, client.reservations())
    if step["stops"]:
        daemons.retire("slurmctld")
    archives.empty_folder()
    folder = archives.FOLDER
    archives.save(directory, folder / STATE_FILE)
    record: BackupRecord = {
        "cluster": step["cluster"],
        "slurm_version": step["slurm_version"],
        "time": int(time.time()),
        "record": journal.read_record(),
        "history": history.read(),
        "accounts": journal.read_declared(),
        "reservations": journal.read_reservations(),
        "keys": {Path(path).name: base64.b64encode(Path(path).read_bytes()).decode() for path in step["keys"]},
    }
    if step["stops"]:
        record["is_final"] = True
        # The history in the backup will never hear how this run has ended.
        for entry in (each for each in record["history"] if each["id"].startswith(controller.run)):
            entry["outcome"] = ["It stopped the daemons and made a backup."]
    if jobs is not None:
        record["running_jobs"] = [int(job["number"]) for job in jobs if has_started(job)]
    storage.write(folder / BACKUP_FILE, storage.encoded(record))


def load_state(controller: Controller, step: LoadState) -> None:
    """Puts the parts that are in the transfer folder in place."""
    folder = archives.FOLDER
    retire_slurmctld(controller.client)
    with journal.editing(controller.run) as record:
        record["restoring"] = True
    try:
        _make_keys(step)
        if (folder / BACKUP_FILE).exists():
            _load_records(controller, step, json.loads(read_text(folder / BACKUP_FILE)))
        if (folder / STATE_FILE).exists():
            _replace_state(controller, step, Path(step["state_directory"]), folder / STATE_FILE)
    finally:
        archives.clear_folder()
    controller.result["changed"] = True


def recall_accounts(__: Controller, step: RecallAccounts) -> None:
    """The database gets back what the inventory declared at the backup, which must not count as made by hand."""
    accounts = {entity: dict(rows) for entity, rows in step["accounts"].items()}
    for entity, rows in journal.read_declared().items():
        joined = accounts.setdefault(entity, {})
        joined.update({name: {**joined.get(name, {}), **settings} for name, settings in rows.items()})
    journal.save_declared(accounts)


def _make_keys(step: LoadState) -> None:
    for path in step["discarded_keys"]:
        Path(path).unlink(missing_ok=True)
    for path, size in step["new_keys"].items():
        _install_key(step, Path(path), keys.generate(path, size))


def _install_key(step: LoadState, path: Path, key: bytes) -> None:
    if path != munge.KEY:
        path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
    munge.install_any(path, key, step["slurm_user"])


def _load_records(controller: Controller, step: LoadState, saved: BackupRecord) -> None:
    for path in map(Path, step["keys"]):
        _install_key(step, path, base64.b64decode(saved["keys"][path.name]))
    with journal.editing(controller.run) as record:
        # The lock goes by this host's serial.
        record.update({**saved["record"], "serial": record.get("serial", 0)})
    # Those of the backup come back with its state, and must not count as made by hand.
    journal.save_reservations({**journal.read_reservations(), **saved.get("reservations", {})})
    changes = {each["id"]: each for each in (*saved["history"], *history.read())}
    storage.save("history", HistoryRecord(changes=list(changes.values())))


def _replace_state(controller: Controller, step: LoadState, directory: Path, source: Path) -> None:
    owner = storage.ids(step["slurm_user"])
    if not directory.exists() or not paths.entries(directory):
        paths.make_directory(directory, owner)
    done = controller.result["done"]
    if "job_state" in paths.entries(directory):
        kept = dumps.save_locally(str(directory), "")
        done.append(f"saved the controller's previous state in {kept}")
    for key in archives.replace(directory, source, owner):
        done.append(f"made a new {key}, because the backup's may have been replaced since. Tokens must be renewed")


def retire_slurmctld(client: Client) -> None:
    """Not even a reboot may start it before its queue is mended. A package may have started one that cannot answer."""
    if daemons.is_alive("slurmctld") and client.is_there():
        raise HostError("slurmctld has been started since the plan was made. Stop it, and run again.")
    daemons.retire("slurmctld")


STEPS: StepTable = {"save_state": save_state, "load_state": load_state, "recall_accounts": recall_accounts}
