"""Saves the controller's state and the accounting database before an upgrade, which cannot be undone without them."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ...._host import storage
from ...._host.commands import Result, require, run
from .database import read_settings

_SECONDS = 24 * 3600


def back_up(state_directory: str, database_config: str) -> Path:
    """Each upgrade has a folder of its own, so a second attempt cannot overwrite the first one's."""
    folder = storage.HOME / "backups" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    os.umask(0o077)
    folder.mkdir(parents=True)
    if state_directory:
        archive = run(
            "tar", "--create", "--gzip", f"--file={folder}/state.tar.gz", "-C", state_directory, ".", timeout=_SECONDS
        )
        require(archive, "The controller's state could not be saved")
    if database_config:
        require(_dump(database_config, folder / "accounting.sql"), "The accounting database could not be saved")
    return folder


def _dump(config: str, path: Path) -> Result:
    settings = read_settings(config)
    server = [
        f"--{name}={settings[f'storage{name}']}" for name in ("host", "port", "user") if f"storage{name}" in settings
    ]
    return run(
        "mariadb-dump",
        *server,
        "--single-transaction",
        "--routines",
        f"--result-file={path}",
        "--",
        settings["storageloc"],
        # Not an argument, which every user could read.
        env={"MYSQL_PWD": settings["storagepass"]},
        timeout=_SECONDS,
    )
