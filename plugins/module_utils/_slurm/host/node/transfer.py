"""The folder through which a backup's parts go to and from the control machine."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

# Beside the records and not among them, because the account that Ansible logs in as copies the files.
FOLDER = Path("/var/lib/batchyard-transfer")


def fresh_folder() -> Path:
    """It replaces what a killed run has left."""
    clear()
    FOLDER.mkdir(mode=0o700)
    return FOLDER


def hand_over(uid: int) -> None:
    for path in (*FOLDER.iterdir(), FOLDER):
        os.chown(path, uid, -1, follow_symlinks=False)


def clear() -> None:
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
