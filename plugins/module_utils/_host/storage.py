"""Writes files atomically, and keeps the records that outlast a run. The formats are in docs/stored-formats.md."""

from __future__ import annotations

import hashlib
import json
import os
import pwd
import socket
import stat
from pathlib import Path
from typing import Any

from .commands import HostError

HOME = Path("/var/lib/batchyard")
FORMAT = 1


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write(path: Path, content: bytes, mode: int = 0o600, owner: tuple[int, int] = (-1, -1)) -> None:
    """A reader sees the old file or the new one, each whole, and never with wider permissions."""
    # Each host has one name, on shared storage too, so that its next run overwrites what a killed one left.
    draft = path.with_name(f".{path.name}.{socket.gethostname()}")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
        stream.write(content)
        os.fchown(stream.fileno(), *owner)
        os.fchmod(stream.fileno(), mode)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)


def ids(user: str) -> tuple[int, int]:
    try:
        entry = pwd.getpwnam(user)
    except KeyError:
        raise HostError(f"The user {user} does not exist on this host. Create it and run again.") from None
    return entry.pw_uid, entry.pw_gid


def describe(path: str) -> dict[str, Any] | None:
    """A path's owner and mode, and a file's digest. Logs can be huge, and only their owner matters."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    is_small_file = stat.S_ISREG(status.st_mode) and status.st_size <= 64 << 20
    return {
        "uid": status.st_uid,
        "mode": stat.S_IMODE(status.st_mode),
        "digest": digest(Path(path).read_bytes()) if is_small_file and not path.endswith(".log") else "",
    }


def load(name: str) -> dict[str, Any]:
    """A stored record, or an empty one where none was stored."""
    path = HOME / f"{name}.json"
    try:
        record = dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (TypeError, ValueError) as failure:
        raise HostError(f"{path} is damaged ({failure}). Restore it, or remove it to start afresh.") from None
    if record.pop("format", None) != FORMAT:
        raise HostError(f"{path} was written by a newer batchyard.cluster. Upgrade the collection.")
    return record


def save(name: str, record: dict[str, Any]) -> None:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    write(HOME / f"{name}.json", json.dumps({"format": FORMAT, **record}, indent=1).encode())


def forget(name: str) -> None:
    (HOME / f"{name}.json").unlink(missing_ok=True)
