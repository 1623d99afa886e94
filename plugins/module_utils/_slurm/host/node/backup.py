"""Saves the controller's state and the accounting database before an upgrade, which cannot be undone without them."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from pathlib import Path

from ...._host import storage
from ...._host.commands import HostError, Result, require, run
from ...messages import BackupRequest
from .database import program, read_settings

_SECONDS = 24 * 3600
_DATA_SIZE = "SELECT COALESCE(SUM(data_length), 0) FROM information_schema.tables WHERE table_schema = DATABASE()"


def check(request: BackupRequest) -> None:
    """Fails where the backup would. It runs while the daemons do, and keeps nothing."""
    needed = 0
    if request["state"]:
        used = run("du", "--summarize", "--bytes", "--", request["state"], timeout=_SECONDS)
        # Jobs come and go meanwhile.
        if "Permission denied" in used.err or not used.out:
            raise HostError(f"The controller's state cannot be read for a backup: {used.err.strip()}")
        needed += int(used.out.split()[0])
    if request["database"]:
        cannot = "The accounting database cannot be read for a backup"
        require(_call("mariadb-dump", request["database"], "--no-data", "--routines", "--single-transaction"), cannot)
        needed += int(require(_call("mariadb", request["database"], "-BN", f"--execute={_DATA_SIZE}"), cannot))
    folder = storage.HOME / "backups"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    if (free := shutil.disk_usage(folder).free) < needed:
        raise HostError(
            f"The backup needs about {needed >> 20} MiB in {folder}, and {free >> 20} are free. Make room there."
        )


def back_up(request: BackupRequest) -> Path:
    """Each upgrade has a folder of its own, so a second attempt cannot overwrite the first one's."""
    folder = storage.HOME / "backups" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    os.umask(0o077)
    folder.mkdir(parents=True)
    if request["state"]:
        archive = run(
            "tar", "--create", "--gzip", f"--file={folder}/state.tar.gz", "-C", request["state"], ".", timeout=_SECONDS
        )
        require(archive, "The controller's state could not be saved")
    if request["database"]:
        options = ("--single-transaction", "--routines", f"--result-file={folder}/accounting.sql")
        require(_call("mariadb-dump", request["database"], *options), "The accounting database could not be saved")
    return folder


def _call(name: str, config: str, *options: str) -> Result:
    """Runs one of MariaDB's programs on slurmdbd's database, with its login."""
    settings = read_settings(config)
    server = [f"--{key}={settings[f'storage{key}']}" for key in ("host", "port", "user") if f"storage{key}" in settings]
    # Not an argument, which every user could read.
    password = {"MYSQL_PWD": settings["storagepass"]}
    return run(program(name), *server, *options, "--", settings["storageloc"], env=password, timeout=_SECONDS)
