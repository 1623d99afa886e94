"""The controller's steps for the playbooks backup and restore."""

from __future__ import annotations

import base64
import json
import os
import shutil
import tarfile
import time
from pathlib import Path

from ...._host import daemons, keys, munge, storage
from ...._host.commands import HostError
from ...job_risk import has_started, is_active
from ...records import BACKUP_FILE, STATE_FILE, BackupRecord, HistoryRecord
from ..config_text import read_text
from ..node import backup, paths, transfer
from ..store import history, journal
from . import former_accounts, saved_state
from .change import Controller

# A run takes the state for present once these are.
_WRITTEN_LAST = ("job_state", "clustername")
_ATTEMPTS = 20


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
        folder = transfer.fresh_folder()
        with tarfile.open(folder / STATE_FILE, "w:gz", compresslevel=1) as archive, saved_state.as_owner(directory):
            _pack(directory, archive)
        record: BackupRecord = {
            "cluster": request["cluster"],
            "slurm_version": request["slurm_version"],
            "time": int(time.time()),
            "record": journal.read_record(),
            "history": history.read(),
            "accounts": former_accounts.read(),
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
        request, folder = self._request["archive"], transfer.FOLDER
        if daemons.is_alive("slurmctld") and self._client.answers():
            raise HostError("slurmctld has been started since the plan was made. Stop it, and run again.")
        daemons.stop("slurmctld")
        try:
            if (folder / BACKUP_FILE).exists():
                self._load_records(json.loads(read_text(folder / BACKUP_FILE)))
            if (folder / STATE_FILE).exists():
                self._replace_state(Path(request["state_directory"]), folder / STATE_FILE)
        finally:
            transfer.clear()
        self.result["changed"] = True

    def _load_records(self, saved: BackupRecord) -> None:
        request = self._request["archive"]
        for path in map(Path, request["keys"]):
            if path.name in saved["keys"] and path == munge.KEY:
                munge.install(base64.b64decode(saved["keys"][path.name]))
            elif path.name in saved["keys"]:
                path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
                keys.install(path, base64.b64decode(saved["keys"][path.name]), request["slurm_user"])
        with journal.editing(self._run) as record:
            # The lock goes by this host's serial.
            record.update({**saved["record"], "serial": record.get("serial", 0)})
        former_accounts.save(saved["accounts"])
        changes = {each["id"]: each for each in (*saved["history"], *history.read())}
        storage.save("history", HistoryRecord(changes=list(changes.values())))

    def _replace_state(self, directory: Path, source: Path) -> None:
        owner = storage.ids(self._request["archive"]["slurm_user"])
        if not directory.exists() or not any(each.name != "lost+found" for each in directory.iterdir()):
            paths.make_directory(directory, owner)
        present = [path for path in directory.iterdir() if paths.is_state(path.name)]
        if (directory / "job_state").exists():
            kept = backup.back_up({"state": str(directory), "database": ""})
            self.result["done"] = [f"saved the controller's previous state in {kept}"]
        with tarfile.open(source, "r:gz") as archive, saved_state.as_owner(directory, writes=True):
            for path in sorted(present, key=lambda path: path.name not in _WRITTEN_LAST):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            # Only root may choose a group.
            _unpack(archive, directory, (owner[0], -1) if os.geteuid() else owner)


def _pack(directory: Path, archive: tarfile.TarFile) -> None:
    """The jobs' folders come last, so that every job in job_state has its script."""
    for path in sorted(directory.iterdir(), key=lambda path: (path.is_dir(), path.name != "job_state")):
        if path.is_dir() and paths.is_state(path.name):
            for inner in (path, *path.glob("*"), *path.glob("*/*")):
                _add(archive, inner, directory, attempts=1)
        elif not path.is_dir() and not saved_state.is_scratch(path.name):
            _add(archive, path, directory, _ATTEMPTS)
    if "job_state" not in archive.getnames() and (directory / "job_state.old").exists():
        raise HostError(
            f"slurmctld was replacing {directory}/job_state while the backup read it. Run the backup again."
        )


def _add(archive: tarfile.TarFile, path: Path, directory: Path, attempts: int) -> None:
    """slurmctld replaces a file in several steps, and removes the folders of jobs that have ended."""
    name = str(path.relative_to(directory))
    for attempt in range(attempts):
        time.sleep(0.05 * attempt)
        try:
            if path.is_dir():
                archive.add(path.resolve(), name, recursive=False)
            elif path.is_file():
                with path.open("rb") as stream:
                    archive.addfile(archive.gettarinfo(arcname=name, fileobj=stream), stream)
            else:
                continue
        except FileNotFoundError:
            continue
        return


def _unpack(archive: tarfile.TarFile, directory: Path, owner: tuple[int, int]) -> None:
    """The control machine has checked that no name leads out of the directory."""
    for member in archive:
        name = Path(member.name)
        is_slurms = bool(name.parts) and (paths.is_state(name.parts[0]) or (len(name.parts) == 1 and member.isfile()))
        if is_slurms and member.isdir():
            paths.make_directory(directory / name, owner, member.mode)
        elif is_slurms and (stream := archive.extractfile(member)):
            path = directory / (f"{name}.new" if str(name) in _WRITTEN_LAST else name)
            storage.write(path, stream.read(), member.mode, owner, is_synced=len(name.parts) == 1)
    for last in _WRITTEN_LAST:
        if (directory / f"{last}.new").exists():
            (directory / f"{last}.new").replace(directory / last)
