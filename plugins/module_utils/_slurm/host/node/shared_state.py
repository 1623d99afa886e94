"""Proves that a backup controller sees the primary's StateSaveLocation. With its own, it would take over no jobs."""

from __future__ import annotations

import os
from pathlib import Path

from ...._host.commands import HostError, wait_until

# NFS clients may remember a directory's contents this long.
_CACHE_SECONDS = 10


def leave_token(directory: str, token: str) -> None:
    os.makedirs(directory, exist_ok=True)
    _path(directory).write_text(token)


def find_token(directory: str, token: str) -> None:
    path = _path(directory)
    if not wait_until(lambda: path.is_file() and path.read_text() == token, _CACHE_SECONDS):
        raise HostError(
            f"Nothing was changed: StateSaveLocation ({directory}) on this backup controller is not the directory that "
            "the primary writes to. Mount one shared directory there on every controller."
        )


def _path(directory: str) -> Path:
    return Path(directory, ".batchyard-shared")
