"""The folder through which a backup's parts travel, and packing and unpacking StateSaveLocation as its owner."""

from __future__ import annotations

import contextlib
import os
import shutil
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from ...._host import keys, storage
from ...._host.commands import HostError
from ...protocol.host_steps import HandOverTransferFolder
from ..node import paths
from ..node.paths import SCRATCH

# A run takes the state for present once these are.
_WRITTEN_LAST = ("job_state", "clustername")
# auth/jwt reads this file of StateSaveLocation unless jwt_key names another.
_JWT_KEY, _JWT_KEY_SIZE = "jwt_hs256.key", 32
_ATTEMPTS = 20
# Beside the records and not among them, because the account that Ansible logs in as copies the files.
FOLDER = Path("/var/lib/batchyard-transfer")


def size(directory: Path) -> int:
    """In bytes, before compression. Raises PermissionError where save() would."""
    total = 0
    with paths.as_owner(directory):
        for path in _members(directory, with_spares=True):
            # Jobs come and go meanwhile.
            with contextlib.suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
                total += os.fstat(file.fileno()).st_size
    return total


def save(directory: Path, target: Path, with_spares: bool = False) -> None:
    """The spares are the copies that slurmctld keeps of its last save but one. They may outlive a damaged state."""
    with tarfile.open(target, "w:gz", compresslevel=1) as archive, paths.as_owner(directory):
        for path in _members(directory, with_spares):
            _add(archive, path, directory, _ATTEMPTS if path.parent == directory else 1)
        if not with_spares and "job_state" not in archive.getnames() and (directory / "job_state.old").exists():
            raise HostError(
                f"slurmctld was replacing {directory}/job_state while the backup read it. Run the backup again."
            )


def replace(directory: Path, source: Path, owner: tuple[int, int]) -> list[Path]:
    """Returns the keys that it has made anew, because those in the archive may have been replaced since."""
    with tarfile.open(source, "r:gz") as archive, paths.as_owner(directory, writes=True):
        present = [path for path in directory.iterdir() if paths.is_state(path.name)]
        for path in sorted(present, key=lambda path: path.name not in _WRITTEN_LAST):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        # Only root may choose a group.
        return _unpack(archive, directory, (owner[0], -1) if os.geteuid() else owner)


def _members(directory: Path, with_spares: bool) -> Iterator[Path]:
    """The jobs' folders come last, so that every job in job_state has its script."""
    for path in sorted(directory.iterdir(), key=lambda path: (path.is_dir(), path.name != "job_state")):
        if path.is_dir():
            if paths.is_state(path.name):
                yield from _tree(path)
        elif path.exists() and not path.is_file():
            continue
        elif not SCRATCH.fullmatch(path.name) or (with_spares and path.suffix == ".old"):
            yield path


def _tree(path: Path) -> Iterator[Path]:
    """Unlike a glob, it fails on a folder that cannot be read."""
    yield path
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        for inner in list(path.iterdir()):
            yield from _tree(inner)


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


def _unpack(archive: tarfile.TarFile, directory: Path, owner: tuple[int, int]) -> list[Path]:
    """The control machine has checked that no name leads out of the directory."""
    renewed = []
    for member in archive:
        name = Path(member.name)
        is_slurms = bool(name.parts) and (paths.is_state(name.parts[0]) or (len(name.parts) == 1 and member.isfile()))
        if not is_slurms or (name.suffix == ".key" and (directory / name).exists()):
            continue
        if member.isdir():
            paths.make_directory(directory / name, owner, member.mode)
        elif str(name) == _JWT_KEY:
            storage.write(directory / name, keys.generate(_JWT_KEY, _JWT_KEY_SIZE), member.mode, owner)
            renewed.append(directory / name)
        elif stream := archive.extractfile(member):
            path = directory / (f"{name}.new" if str(name) in _WRITTEN_LAST else name)
            storage.write(path, stream.read(), member.mode, owner, is_synced=len(name.parts) == 1)
    for last in _WRITTEN_LAST:
        if (directory / f"{last}.new").exists():
            (directory / f"{last}.new").replace(directory / last)
    return renewed


def empty_folder() -> None:
    """It replaces what a killed run has left."""
    clear_folder()
    FOLDER.mkdir(mode=0o700)


def hand_over(step: HandOverTransferFolder) -> None:
    for path in (*FOLDER.iterdir(), FOLDER):
        os.chown(path, step["uid"], -1, follow_symlinks=False)


def clear_folder() -> None:
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
