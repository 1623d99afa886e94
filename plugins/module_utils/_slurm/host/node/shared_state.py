"""Verifies that a backup controller sees the primary's StateSaveLocation. With its own, it would take over no jobs."""

from __future__ import annotations

from pathlib import Path

from ...._host.commands import HostError, wait_until
from ...host_messages import SharedStateRequest

# NFS clients may remember a directory's contents this long.
_CACHE_SECONDS = 10


def check(request: SharedStateRequest) -> None:
    """The primary leaves a token in the directory, and each backup must then find it."""
    path, token = Path(request["directory"], ".batchyard-shared"), request["token"]
    if request["is_primary"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(token)
    elif not wait_until(lambda: path.is_file() and path.read_text() == token, _CACHE_SECONDS):
        raise HostError(
            f"StateSaveLocation ({path.parent}) on this backup controller is not the directory that "
            "the primary writes to. Mount one shared directory there on every controller."
        )
