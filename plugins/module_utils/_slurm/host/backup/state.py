"""The controller's steps for the playbooks backup and restore."""

from __future__ import annotations

import base64
import json
import time
from pathlib import Path

from ...._host import daemons, keys, munge, storage
from ...._host.commands import HostError
from ...conf.syntax import read_text
from ...live.jobs import has_started, is_active
from ...protocol.records import BACKUP_FILE, STATE_FILE, BackupRecord, HistoryRecord
from ..client import Client
from ..controller import saved_state
from ..controller.change import Controller
from ..node import paths
from ..store import history, journal
from . import archives, dumps


class Archiver(Controller):
    def save_state(self) -> None:
        """Leaves the controller's parts of a backup in the transfer folder."""
        request, directory = self._request["archive"], Path(self._request["archive"]["state_directory"])
        with self._running_client() as client:
            jobs = list(filter(is_active, client.jobs())) if client else None
            if client and jobs is not None and not request["stops"]:
                saved_state.wait_for_save(directory, jobs, client.reservations())
        if request["stops"]:
            daemons.retire("slurmctld")
        folder = archives.fresh_folder()
        archives.save(directory, folder / STATE_FILE)
        record: BackupRecord = {
            "cluster": request["cluster"],
            "slurm_version": request["slurm_version"],
            "time": int(time.time()),
            "record": journal.read_record(),
            "history": history.read(),
            "accounts": journal.read_declared(),
            "keys": {Path(path).name: base64.b64encode(Path(path).read_bytes()).decode() for path in request["keys"]},
        }
        if request["stops"]:
            record["is_final"] = True
            # The history in the backup will never hear how this run has ended.
            for entry in (each for each in record["history"] if each["id"].startswith(self._run)):
                entry["outcome"] = ["It stopped the daemons and made a backup."]
        if jobs is not None:
            record["running_jobs"] = [int(job["number"]) for job in jobs if has_started(job)]
        storage.write(folder / BACKUP_FILE, json.dumps({"format": storage.FORMAT, **record}).encode())

    def load_state(self) -> None:
        """Puts the parts that are in the transfer folder in place."""
        request, folder = self._request["archive"], archives.FOLDER
        retire_slurmctld(self._client)
        with journal.editing(self._run) as record:
            record["restoring"] = True
        try:
            self._make_keys()
            if (folder / BACKUP_FILE).exists():
                self._load_records(json.loads(read_text(folder / BACKUP_FILE)))
            if (folder / STATE_FILE).exists():
                self._replace_state(Path(request["state_directory"]), folder / STATE_FILE)
        finally:
            archives.clear()
        self.result["changed"] = True

    def recall_accounts(self) -> None:
        """The database gets back what the inventory declared at the backup, which must not count as made by hand."""
        accounts = {entity: dict(rows) for entity, rows in self._request["archive"]["accounts"].items()}
        for entity, rows in journal.read_declared().items():
            joined = accounts.setdefault(entity, {})
            joined.update({name: {**joined.get(name, {}), **settings} for name, settings in rows.items()})
        journal.save_declared(accounts)

    def _make_keys(self) -> None:
        for path in self._request["archive"]["discarded_keys"]:
            Path(path).unlink(missing_ok=True)
        for path, size in self._request["archive"]["new_keys"].items():
            self._install_key(Path(path), keys.generate(path, size))

    def _install_key(self, path: Path, key: bytes) -> None:
        if path == munge.KEY:
            munge.install(key)
        else:
            path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
            keys.install(path, key, self._request["archive"]["slurm_user"])

    def _load_records(self, saved: BackupRecord) -> None:
        for path in map(Path, self._request["archive"]["keys"]):
            self._install_key(path, base64.b64decode(saved["keys"][path.name]))
        with journal.editing(self._run) as record:
            # The lock goes by this host's serial.
            record.update({**saved["record"], "serial": record.get("serial", 0)})
        changes = {each["id"]: each for each in (*saved["history"], *history.read())}
        storage.save("history", HistoryRecord(changes=list(changes.values())))

    def _replace_state(self, directory: Path, source: Path) -> None:
        owner = storage.ids(self._request["archive"]["slurm_user"])
        if not directory.exists() or not paths.entries(directory):
            paths.make_directory(directory, owner)
        done = self.result.setdefault("done", [])
        if "job_state" in paths.entries(directory):
            kept = dumps.back_up({"state": str(directory), "database": ""})
            done.append(f"saved the controller's previous state in {kept}")
        for key in archives.replace(directory, source, owner):
            done.append(f"made a new {key}, because the backup's may have been replaced since. Tokens must be renewed")


def retire_slurmctld(client: Client) -> None:
    """Not even a reboot may start it before its queue is mended. A package may have started one that cannot answer."""
    if daemons.is_alive("slurmctld") and client.is_there():
        raise HostError("slurmctld has been started since the plan was made. Stop it, and run again.")
    daemons.retire("slurmctld")
