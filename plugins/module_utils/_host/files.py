"""Puts a host's files and directories in place, and can put back what was there."""

from __future__ import annotations

import base64
import errno
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from . import software, storage
from .commands import HostError, explained, require, run
from .messages import PathKind, PathRequest, PreviousFiles, SavedPath, WrittenFiles

FILE: Final = "file"
DIRECTORY: Final = "directory"
LOG: Final = "log"
ABSENT: Final = "absent"


def install(change: str, requests: Sequence[PathRequest]) -> None:
    """Saves every path, and only then writes them. A resumed change keeps what its first attempt saved."""
    previous = storage.load_if_intact("previous", PreviousFiles)
    saved = previous["paths"] if previous and previous["change"] == change else {}
    for request in requests:
        if request["path"] not in saved:
            saved[request["path"]] = _snapshot(request)
    storage.save("previous", PreviousFiles(change=change, paths=saved))
    _keep_edits(requests)
    note([request for request in requests if request["kind"] == FILE])
    put(requests)
    notify_system([request["path"] for request in requests])


def kept_folder(path: str) -> Path:
    """Where a file goes that somebody else has written, when we replace or remove it."""
    return storage.HOME / "replaced" / Path(path).parent.relative_to("/")


def _keep_edits(requests: Sequence[PathRequest]) -> None:
    """A file that we have never written counts too. With its digest in its name, no copy replaces another."""
    digests = _digests()
    for request in requests:
        path, ours = Path(request["path"]), digests.get(request["path"])
        if (request["kind"] == FILE or (request["kind"] == ABSENT and ours)) and path.is_file():
            content = path.read_bytes()
            digest = storage.digest(content)
            if digest not in (ours or ()) and content != base64.b64decode(request["content"]):
                folder = kept_folder(request["path"])
                folder.mkdir(parents=True, exist_ok=True)
                storage.write(folder / f"{path.name}.{digest[:8]}", content)


def put(requests: Sequence[PathRequest]) -> None:
    """Writes the paths, and keeps no record."""
    # A new directory must not take a strict umask from sudo.
    os.umask(0o022)
    files = [Path(request["path"]) for request in requests if request["kind"] == FILE]
    for request in sorted(requests, key=lambda request: not _blocks_a_file(request, files)):
        path, owner = Path(request["path"]), storage.ids(request["owner"])
        if request["inherits"] and os.path.isdir(request["inherits"]):
            _inherit(Path(request["inherits"]), path, owner)
        if not request["is_foreign"]:
            _put(path, request["kind"], base64.b64decode(request["content"]), request["mode"], owner)


def restore(change: str) -> None:
    """Puts back every path that it can, and then reports the others. Does nothing if the change never got here."""
    previous = storage.load("previous", PreviousFiles)
    if not previous or previous["change"] != change:
        return
    os.umask(0o022)
    paths = {Path(path): saved for path, saved in previous["paths"].items() if saved}
    faults = []
    # New files go first. That frees their space, and their names.
    for path in sorted(paths, key=lambda path: paths[path]["kind"] != ABSENT):
        try:
            put_back(path, paths[path])
        except (HostError, OSError) as failure:
            faults.append(explained(failure))
    notify_system(list(previous["paths"]))
    if faults:
        raise HostError("\n".join(faults))


def put_back(path: Path, saved: SavedPath) -> None:
    """Restores one path. On a full disk a file is overwritten in place, which needs no room for a second copy."""
    content, owner = base64.b64decode(saved["content"]), (saved["uid"], saved["gid"])
    try:
        if saved["kind"] != FILE or not path.is_file() or path.read_bytes() != content:
            _put(path, saved["kind"], content, saved["mode"], owner)
            return
    except OSError as failure:
        if failure.errno not in (errno.ENOSPC, errno.EDQUOT) or not path.is_file():
            raise
        with path.open("r+b") as stream:
            stream.write(content)
            stream.truncate()
    status = path.stat()
    if (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) != (*owner, saved["mode"]):
        os.chown(path, *owner)
        path.chmod(saved["mode"])


def _snapshot(request: PathRequest) -> SavedPath | None:
    """Returns None for a new directory or log: by the time of a rollback it may hold something worth keeping."""
    path, kind = Path(request["path"]), request["kind"]
    if kind in (DIRECTORY, LOG):
        if request["is_foreign"] or not path.exists():
            return None
    elif not path.is_file():
        return {"kind": ABSENT, "content": "", "mode": 0, "uid": 0, "gid": 0}
    content = "" if kind in (DIRECTORY, LOG) else base64.b64encode(path.read_bytes()).decode()
    # On shared storage another host has just written it, and that host has saved the old one.
    if kind == FILE and content == request["content"]:
        return None
    status = path.stat()
    return {
        "kind": FILE if kind == ABSENT else kind,
        "content": content,
        "mode": stat.S_IMODE(status.st_mode),
        "uid": status.st_uid,
        "gid": status.st_gid,
    }


def _blocks_a_file(request: PathRequest, files: list[Path]) -> bool:
    """Whether a file to be removed has the name of a new file's folder, or lies in a folder with a new file's name."""
    path = Path(request["path"])
    return request["kind"] == ABSENT and any(path in file.parents or file in path.parents for file in files)


def _put(path: Path, kind: PathKind, content: bytes, mode: int, owner: tuple[int, int]) -> None:
    if kind == ABSENT:
        if path.is_file():
            path.unlink()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == FILE:
        if path.is_dir():
            _remove_empty_folders(path)
        # Sites link slurm.conf to shared storage; the link is theirs to keep.
        storage.write(path.resolve(), content, mode, owner)
        return
    if kind == DIRECTORY:
        path.mkdir(exist_ok=True)
        _change_owner_inside(path, owner)
    elif not path.exists():
        path.touch()
    os.chown(path, *owner)
    path.chmod(mode)


def _remove_empty_folders(top: Path) -> None:
    folders = list(os.walk(top, topdown=False))
    if top.is_symlink() or any(names for _path, _subfolders, names in folders):
        raise HostError(f"{top} should be a file, and is a folder that holds other files. Move it away.")
    for folder, __, __ in folders:
        os.rmdir(folder)


def _inherit(old: Path, new: Path, owner: tuple[int, int]) -> None:
    """Saved state moves with its setting, so that jobs, drains, reservations and job numbers carry on."""
    new.mkdir(parents=True, exist_ok=True)
    # The folders hash.N hold the jobs' scripts. In a folder such as /tmp, other users have files and links too.
    owners = (0, old.stat().st_uid, *(file.lstat().st_uid for file in old.glob("job_state")))
    pending = [entry for entry in old.iterdir() if entry.is_file() or entry.match("hash.[0-9]")]
    for entry in pending:
        status, copy = entry.lstat(), new / entry.relative_to(old)
        if entry.is_file() and status.st_uid in owners:
            storage.write(copy, entry.read_bytes(), 0o600, owner, is_synced=entry.parent == old)
        elif stat.S_ISDIR(status.st_mode) and status.st_uid in owners:
            copy.mkdir(mode=0o700, exist_ok=True)
            os.chown(copy, *owner)
            pending += entry.iterdir()


def _change_owner_inside(directory: Path, owner: tuple[int, int]) -> None:
    """A new SlurmUser must be able to read what the old one saved."""
    former = directory.stat().st_uid
    if former not in (0, owner[0]):
        for child in directory.rglob("*"):
            if child.lstat().st_uid == former:
                os.chown(child, *owner, follow_symlinks=False)


def notify_system(paths: list[str]) -> None:
    """Gives the paths their SELinux labels, and has systemd read the units among them."""
    if os.path.exists("/sys/fs/selinux/enforce"):
        run("restorecon", "-i", *paths)
    if any(path.startswith("/etc/systemd/") for path in paths) and software.runs_systemd():
        require(run("systemctl", "daemon-reload"), "systemd did not reload its units")


def note(files: Sequence[PathRequest]) -> None:
    """Call it before the files are written. The content that they replace is noted too, for a rollback."""
    digests = _digests()
    for request in files:
        path, ours = Path(request["path"]), digests.get(request["path"])
        old = [storage.digest(path.read_bytes())] if path.is_file() else []
        digests[request["path"]] = [
            storage.digest(base64.b64decode(request["content"])),
            *(old if ours is None or set(old) <= set(ours) else ours[:2]),
        ]
    storage.save("written", WrittenFiles(digests=digests))


def edited_files(found: Mapping[str, str]) -> list[str]:
    """Of these paths, each with its digest, those that somebody else has changed since we wrote them."""
    return [path for path, ours in _digests().items() if found.get(path) and found[path] not in ours]


def _digests() -> dict[str, list[str]]:
    record = storage.load_if_intact("written", WrittenFiles)
    return record["digests"] if record else {}
