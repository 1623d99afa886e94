"""Puts a host's files and directories in place, and can put back what was there."""

from __future__ import annotations

import base64
import os
import stat
from pathlib import Path
from typing import Any

from . import storage
from .commands import require, run

FILE, DIRECTORY, LOG, ABSENT = "file", "directory", "log", "absent"


def install(change: str, wanted: list[dict[str, Any]]) -> None:
    """Everything is saved before anything is written. A resumed change keeps what its first attempt saved."""
    previous = storage.load("previous")
    saved = previous["paths"] if previous.get("change") == change else {}
    for entry in wanted:
        if entry["path"] not in saved:
            saved[entry["path"]] = _snapshot(Path(entry["path"]), entry["kind"], entry["content"])
    storage.save("previous", {"change": change, "paths": saved})
    # A new directory must not take a strict umask from sudo.
    os.umask(0o022)
    for entry in wanted:
        owner = storage.ids(entry["owner"])
        if entry["inherits"] and os.path.isdir(entry["inherits"]):
            _inherit(Path(entry["inherits"]), Path(entry["path"]), owner)
        _put(Path(entry["path"]), entry["kind"], entry["content"], entry["mode"], owner)
    _settle([entry["path"] for entry in wanted])


def restore(change: str) -> bool:
    """Whether this change had touched anything here."""
    previous = storage.load("previous")
    if previous.get("change") != change:
        return False
    for path, saved in previous["paths"].items():
        if saved:
            content = base64.b64decode(saved["content"])
            _put(Path(path), saved["kind"], content, saved["mode"], (saved["uid"], saved["gid"]))
    _settle(list(previous["paths"]))
    return True


def _snapshot(path: Path, kind: str, new: bytes) -> dict[str, Any] | None:
    """None for a new directory or log: by the time of an undo it may hold something worth keeping."""
    if not path.exists():
        return None if kind in (DIRECTORY, LOG) else {"kind": ABSENT, "content": "", "mode": 0, "uid": 0, "gid": 0}
    # On shared storage another host has just written it, and that host has saved the old one.
    if kind == FILE and path.read_bytes() == new:
        return None
    status = path.stat()
    kind = FILE if kind == ABSENT else kind
    return {
        "kind": kind,
        "content": base64.b64encode(path.read_bytes()).decode() if kind == FILE else "",
        "mode": stat.S_IMODE(status.st_mode),
        "uid": status.st_uid,
        "gid": status.st_gid,
    }


def _put(path: Path, kind: str, content: bytes, mode: int, owner: tuple[int, int]) -> None:
    if kind == ABSENT:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == FILE:
        # Sites link slurm.conf to shared storage; the link is theirs to keep.
        storage.write(path.resolve(), content, mode, owner)
        return
    if kind == DIRECTORY:
        path.mkdir(exist_ok=True)
        _hand_over(path, owner)
    elif not path.exists():
        path.touch()
    os.chown(path, *owner)
    path.chmod(mode)


def _inherit(old: Path, new: Path, owner: tuple[int, int]) -> None:
    """Saved state moves with its setting, so that drains, reservations and job numbers carry on."""
    new.mkdir(parents=True, exist_ok=True)
    for file in old.iterdir():
        if file.is_file():
            storage.write(new / file.name, file.read_bytes(), 0o600, owner)


def _hand_over(directory: Path, owner: tuple[int, int]) -> None:
    """A new SlurmUser must be able to read what the old one saved."""
    former = directory.stat().st_uid
    if former not in (0, owner[0]):
        for child in directory.rglob("*"):
            if child.lstat().st_uid == former:
                os.chown(child, *owner, follow_symlinks=False)


def _settle(paths: list[str]) -> None:
    if os.path.exists("/sys/fs/selinux/enforce"):
        run("restorecon", "-i", *paths)
    if any(path.startswith("/etc/systemd/") for path in paths):
        require(run("systemctl", "daemon-reload"), "systemd did not reload its units")
