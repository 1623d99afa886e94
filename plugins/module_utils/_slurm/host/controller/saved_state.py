"""Reads a copy of StateSaveLocation into memory, and lays it out again for a rehearsal."""

from __future__ import annotations

import contextlib
import io
import os
import re
import stat
import struct
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...._host.commands import NoAnswer, wait_until
from ...protocol.surveys import Job
from ..node.paths import SCRATCH, as_owner

# slurmctld saves a change within five seconds.
_SAVE_SECONDS = 7
# With the triggers, a rehearsal would run their programs.
_LEFT_OUT = re.compile(rf"trigger_state|dbd\.messages|{SCRATCH.pattern}")
# The memory that a rehearsal takes, as a multiple of the state's size: two copies, and slurmctld's own records.
_MEMORY_FACTOR = 12
_SPARE_BYTES = 64 << 20
_PARTITION_STATES = ("INACTIVE", "DOWN", "DRAIN", "UP")
# A record in part_state has a number, the name, more numbers that end with the state and one other, and then texts.
# From the protocols of 25.05, 24.05, 23.02 and any earlier release: the bytes before the state, and how many texts.
_PARTITION_LAYOUTS = {43: (42, 10), 41: (42, 9), 39: (40, 9), 0: (36, 9)}


class SavedState(NamedTuple):
    # By name, each file's mode and content.
    files: dict[str, tuple[int, bytes]]
    # slurmctld only looks whether a job's folder is there. The scripts and environments in it are not copied.
    job_folders: list[str]

    def write(self, directory: Path, owner: tuple[int, int]) -> None:
        for folder in (directory, *(directory / name for name in self.job_folders)):
            folder.mkdir()
            os.chown(folder, *owner)
        for name, (mode, content) in self.files.items():
            (directory / name).write_bytes(content)
            (directory / name).chmod(mode)
            os.chown(directory / name, *owner)


def wait_for_save(directory: Path, jobs: Collection[Job], reservations: Collection[str]) -> None:
    """Waits until slurmctld has saved the newest of these jobs, and these reservations."""
    newest = max((job["since"] for job in jobs), default=0)

    def has_jobs() -> bool:
        # A save within the same second may have come just before the job.
        return time.time() > newest + _SAVE_SECONDS or (directory / "job_state").stat().st_mtime >= newest + 1

    def has_reservations() -> bool:
        saved = (directory / "resv_state").read_bytes() if reservations else b""
        return all(f"{name}\0".encode() in saved for name in reservations)

    def is_saved() -> bool:
        # slurmctld replaces each file in several steps.
        with contextlib.suppress(FileNotFoundError), as_owner(directory):
            return has_jobs() and has_reservations()
        return False

    wait_until(is_saved, _SAVE_SECONDS)


def read(directory: Path) -> SavedState:
    with as_owner(directory):
        listed = [entry for entry in os.scandir(directory) if not _LEFT_OUT.fullmatch(entry.name)]
        sizes = {Path(entry): entry.stat().st_size for entry in listed if entry.is_file()}
        _require_memory(sum(sizes.values()) * _MEMORY_FACTOR + _SPARE_BYTES)
        files = {path.name: (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) for path in sizes}
        # After the files, so that every job in them has its folder.
        hashes = [path.name for path in directory.glob("hash.[0-9]")]
        return SavedState(files, [*hashes, *(f"{h}/{job}" for h in hashes for job in os.listdir(directory / h))])


def partition_lists(directory: Path, partitions: Collection[str]) -> Counter[str]:
    """Counts the lists such as `a,b` among the saved jobs. No command shows that of a job that has started."""
    name = "|".join(map(re.escape, partitions))
    with as_owner(directory):
        saved = (directory / "job_state").read_bytes()
    found = re.findall(rf"(?s)\0\0(..)((?:{name})(?:,(?:{name}))+)(?=\0)".encode(), saved)
    return Counter(text.decode() for length, text in found if int.from_bytes(length, "big") == len(text) + 1)


def partition_states(directory: Path) -> dict[str, str] | None:
    """As a stopped slurmctld last saved them, which no command shows. None where they cannot be read."""
    try:
        with as_owner(directory):
            # A crash may have come between the steps in which slurmctld replaces the file.
            name = "part_state" if (directory / "part_state").exists() else "part_state.old"
            return _partition_states(io.BytesIO((directory / name).read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, IndexError, struct.error):
        return None


def _partition_states(saved: io.BytesIO) -> dict[str, str]:
    def numbers(layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, saved.read(struct.calcsize(layout)))

    def text() -> str:
        (length,) = numbers(">I")
        content = saved.read(length)
        if len(content) < length or content[-1:].strip(b"\0"):
            raise ValueError("This is no text, so the file has another layout.")
        return content[:-1].decode(errors="replace")

    text()
    (protocol,) = numbers(">B9x")
    skipped, texts = next(layout for first, layout in _PARTITION_LAYOUTS.items() if protocol >= first)
    states = {}
    while saved.read(4):
        name = text()
        states[name] = _PARTITION_STATES[numbers(f">{skipped}xH2x")[0]]
        for __ in range(texts):
            text()
    return states


def _require_memory(needed: int) -> None:
    found = re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())
    if found and (available := int(found[1]) << 10) < needed:
        raise NoAnswer(f"a copy of the saved state needs {needed >> 20} MiB of memory, and {available >> 20} are free")
