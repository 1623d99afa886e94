"""Writes files atomically, and keeps the records that outlast a run. The formats are in docs/stored-formats.md."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import pwd
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar, cast

from .commands import HostError
from .shapes import mismatch

HOME = Path("/var/lib/batchyard")
FORMAT = 1

Record = TypeVar("Record")


class DamagedRecord(HostError):
    """A stored record is there, and does not hold what it should."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write(
    path: Path, content: bytes, mode: int = 0o600, owner: tuple[int, int] = (-1, -1), is_synced: bool = True
) -> None:
    """A reader sees the old file or the new one, each whole, and never with wider permissions."""
    # Each host has one name, on shared storage too, so that its next run overwrites what a killed one left.
    draft = path.with_name(f".{path.name}.{socket.gethostname()}")
    try:
        draft.unlink(missing_ok=True)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            stream.write(content)
            os.fchown(stream.fileno(), *owner)
            os.fchmod(stream.fileno(), mode)
            stream.flush()
            if is_synced:
                os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as failure:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise OSError(failure.errno, failure.strerror, str(path)) from None


def ids(user: str) -> tuple[int, int]:
    try:
        entry = pwd.getpwnam(user)
    except KeyError:
        raise HostError(f"The user {user} does not exist on this host. Create it and run again.") from None
    return entry.pw_uid, entry.pw_gid


def encoded(record: Mapping[str, object], number: int = FORMAT) -> bytes:
    """Every stored record starts with the number of its format."""
    return json.dumps({"format": number, **record}, indent=1).encode()


def decoded(content: bytes | str, shapes: Mapping[int, type[Record]], name: object, fix: str) -> Record:
    """`shapes` has the type of each format that this kind of file has had. `name` and `fix` are for the message."""
    try:
        record = dict(json.loads(content))
    except (TypeError, ValueError, RecursionError):
        fault = "it is not a JSON object"
    else:
        number = record.pop("format", None)
        if isinstance(number, int) and number > max(shapes):
            raise HostError(f"{name} was written by a newer batchyard.cluster. Upgrade the collection.")
        fault = mismatch(record, shapes[number]) if number in list(shapes) else "it has no `format`"
    if fault:
        raise DamagedRecord(f"{name} is damaged: {fault}. {fix}")
    return cast(Record, record)


def load(name: str, shape: type[Record]) -> Record | None:
    """Reads a stored record. Returns None where none was stored."""
    path = HOME / f"{name}.json"
    try:
        return decoded(path.read_bytes(), {FORMAT: shape}, path, "Restore it from a backup, or remove it.")
    except FileNotFoundError:
        return None


def load_if_intact(name: str, shape: type[Record]) -> Record | None:
    """Reads a record that a run can write anew, so that a damaged one counts as missing."""
    try:
        return load(name, shape)
    except DamagedRecord:
        return None


def save(name: str, record: Mapping[str, object]) -> None:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    write(HOME / f"{name}.json", encoded(record))


def forget(name: str) -> None:
    (HOME / f"{name}.json").unlink(missing_ok=True)
