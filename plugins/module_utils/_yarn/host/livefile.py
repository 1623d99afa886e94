"""The live capacity-scheduler.xml, its lock, and the files beside it, which docs/stored-formats.md describes."""

from __future__ import annotations

import fcntl
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from ..._host import storage
from ..._host.commands import HostError, run, wait_until
from ..._host.history import HistoryEntry, HistoryRecord, with_entry

FORMAT = 3
_KNOWN_FORMATS = (1, 2, FORMAT)
_READER_SECONDS = 60


def digest_of(content: bytes | None) -> str:
    return "" if content is None else storage.digest(content)


class LiveFile:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        # Sites link the file to shared storage; the link must stay a link.
        self._path = path.resolve()
        self._journal = path.with_name(f"{path.name}.journal")
        self._previous = self._path.with_name(f"{self._path.name}.previous")
        self._history = path.with_name(f"{path.name}.history")

    def read(self) -> bytes | None:
        return self._path.read_bytes() if self._path.exists() else None

    def digest(self) -> str:
        return digest_of(self.read())

    def write(self, content: bytes | None) -> None:
        if content is None:
            self._path.unlink(missing_ok=True)
        else:
            self._write_like_live(self._path, content)

    def keep_previous(self, content: bytes | None) -> None:
        if content is not None:
            self._write_like_live(self._previous, content)

    def previous(self) -> bytes | None:
        return self._previous.read_bytes() if self._previous.exists() else None

    def journal(self) -> dict[str, Any]:
        """The record of an unfinished change, or an empty one."""
        try:
            content = self._journal.read_bytes()
        except FileNotFoundError:
            return {}
        shapes = dict.fromkeys(_KNOWN_FORMATS, dict[str, object])
        return storage.decoded(content, shapes, self._journal, "Remove it, and run again.")

    def begin(self, record: dict[str, Any]) -> None:
        storage.write(self._journal, storage.encoded(record, FORMAT))

    def end(self) -> None:
        self._journal.unlink(missing_ok=True)

    def history(self) -> list[HistoryEntry]:
        """The oldest change comes first. A damaged history counts as none."""
        with suppress(FileNotFoundError, storage.DamagedRecord):
            return storage.decoded(self._history.read_bytes(), {1: HistoryRecord}, self._history, "")["changes"]
        return []

    def record(self, entry: Mapping[str, Any], outcome: list[str]) -> None:
        """A history that cannot be written stops no change, and no rollback."""
        if entry:
            whole = cast(HistoryEntry, {**entry, "time": int(time.time()), "outcome": list(filter(None, outcome))})
            with suppress(OSError, HostError):
                storage.write(self._history, storage.encoded(with_entry(self.history(), whole)))

    @contextmanager
    def locked(self, only_reads: bool = False) -> Iterator[None]:
        """The kernel holds the lock, so a dead process never leaves it behind."""
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            # Where the lock can be shared, only readers hold it. They are quick, and must not fail a change halfway.
            is_held = _takes(folder, fcntl.LOCK_SH)
            if is_held and not only_reads:
                is_held = wait_until(lambda: _takes(folder, fcntl.LOCK_EX), _READER_SECONDS)
            if not is_held:
                raise HostError(f"Another run holds the lock on {self._path}. Run again when it has ended.")
            yield
        finally:
            os.close(folder)

    def _write_like_live(self, path: Path, content: bytes) -> None:
        if self._path.exists():
            status = self._path.stat()
            storage.write(path, content, stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid))
        else:
            storage.write(path, content, 0o644)
        if os.path.exists("/sys/fs/selinux/enforce"):
            run("restorecon", "-i", str(path))


def _takes(folder: int, kind: int) -> bool:
    try:
        fcntl.flock(folder, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
