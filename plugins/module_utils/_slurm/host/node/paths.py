"""Tells which of a host's paths belong to Slurm, for a survey and before slurmctld starts."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...._host import daemons, storage
from ...._host.commands import HostError, require, run, wait_until

if TYPE_CHECKING:
    from ...protocol.host_steps import CheckSharedState
    from ...protocol.surveys import PathState

_MAX_DIGESTED_BYTES = 64 << 20
# The names of Slurm's own directories, such as slurm, slurm-llnl and slurmctld.
_SLURM_DIRECTORY = re.compile(r"slurm(-\w+|ctld|dbd|d)?")
# What slurmctld keeps in StateSaveLocation, and slurmd in SlurmdSpoolDir.
_SLURM_FILE = re.compile(
    r"(\w+_(state|usage)|clustername|hash\.\d|heartbeat|dbd\.messages|last_\w+|priority_last_decay_ran"
    r"|job\d+|conf-cache|hwloc_topo\w*\.xml|\S+_\d+\.\d+|\.batchyard\S*)(\.old|\.new)?"
)
# NFS clients may remember a directory's contents this long.
_CACHE_SECONDS = 10
# slurmctld starts just as well without these files of its directory.
SCRATCH = re.compile(r"heartbeat|core(\.\d+)?|.*\.(old|new|log)")


def describe(name: str) -> PathState | None:
    """Returns None where there is no such path. Logs can be huge, so they get no digest."""
    try:
        status = os.stat(name)
    except OSError:
        return None
    path = Path(name).resolve()
    is_file, is_directory = stat.S_ISREG(status.st_mode), stat.S_ISDIR(status.st_mode)
    is_digested = is_file and status.st_size <= _MAX_DIGESTED_BYTES and not name.endswith(".log")
    has_slurms_name = "slurm" in path.name.lower() or bool(_SLURM_DIRECTORY.fullmatch(path.parent.name))
    contents = entries(path) if is_directory else []
    has_slurms_contents = bool(contents) and all(map(_SLURM_FILE.fullmatch, contents))
    return {
        "type": "file" if is_file else "directory" if is_directory else "other",
        "uid": status.st_uid,
        "mode": stat.S_IMODE(status.st_mode),
        "digest": storage.digest(path.read_bytes()) if is_digested else "",
        # A sticky directory is there for everyone, whatever it is called.
        "is_slurms": (has_slurms_name or has_slurms_contents) and not status.st_mode & stat.S_ISVTX,
        "is_empty": is_directory and not contents,
    }


def entries(directory: Path) -> list[str]:
    with as_owner(directory):
        return [each for each in os.listdir(directory) if each != "lost+found"]


@contextlib.contextmanager
def as_owner(directory: Path, writes: bool = False) -> Iterator[None]:
    """On NFS, root may not be allowed to read slurmctld's state, or to write it."""
    user = os.geteuid()
    needed = os.R_OK | os.X_OK | (os.W_OK if writes else 0)
    private = filter(os.path.exists, (directory / "job_state", directory / "node_state"))
    is_allowed = os.access(directory, needed) and all(os.access(path, os.R_OK) for path in private)
    os.seteuid(user if is_allowed or user or not os.path.exists(directory) else directory.stat().st_uid)
    try:
        yield
    finally:
        os.seteuid(user)


def is_state(name: str) -> bool:
    """Whether an entry of StateSaveLocation has one of Slurm's own names."""
    return bool(_SLURM_FILE.fullmatch(name))


def make_directory(path: Path, owner: tuple[int, int], mode: int = 0o755) -> None:
    os.umask(0o022)
    path.mkdir(parents=True, exist_ok=True)
    # On NFS, root may not be allowed to change a directory that is right already.
    if path.stat().st_uid != owner[0]:
        os.chown(path, *owner)
    if stat.S_IMODE(path.stat().st_mode) != mode and not path.is_mount():
        path.chmod(mode)


def hand_over_state(directory: Path, user: str) -> None:
    """A slurmctld that ran as root has saved state that SlurmUser cannot read, and would take for no state at all."""
    uid, gid = storage.ids(user)
    if not uid or not os.access(directory / "job_state", os.R_OK) or (directory / "job_state").stat().st_uid:
        return
    # It saves once more as it stops.
    daemons.stop("slurmctld")
    own = [str(path) for path in directory.iterdir() if is_state(path.name)]
    require(
        run("chown", "-hR", "--from=0", f"{uid}:{gid}", *own, timeout=600),
        f"{user} could not be made the owner of the files in {directory}",
    )


def check_shared_state(step: CheckSharedState) -> None:
    """The primary leaves a token in the directory, and each backup must then find it."""
    path, token = Path(step["directory"], ".batchyard-shared"), step["token"]
    if step["is_primary"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(token)
    elif not wait_until(lambda: path.is_file() and path.read_text() == token, _CACHE_SECONDS):
        raise HostError(
            f"StateSaveLocation ({path.parent}) on this backup controller is not the directory that "
            "the primary writes to. Mount one shared directory there on every controller."
        )
