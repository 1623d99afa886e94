"""Backups on the control machine: their folder, and packing, reading and checking one. All is streamed."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import io
import os
import re
import shutil
import tarfile
import time
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, TypeVar

from .....module_utils._host import storage
from .....module_utils._host.commands import HostError
from .....module_utils._slurm.conf.syntax import setting
from .....module_utils._slurm.protocol.records import (
    BACKUP_FILE,
    DATABASE_FILE,
    MARK_FILE,
    STATE_FILE,
    BackupRecord,
    DatabaseMark,
)

_SUMS = "SHA256SUMS"
# The playbook upgrade does not compress its dump.
_UPGRADE_DUMP = "accounting.sql"
_MAX_RECORD_BYTES = 256 << 20
_BLOCK = 1 << 20

_Record = TypeVar("_Record")
_NAME = re.compile(r"(?P<cluster>.+)-(?P<time>\d{8}T\d{6}Z)\.tar")
# The folder may be the top of a repository, so only what a backup writes is ignored.
_IGNORED = ("/*-????????T??????Z.tar", "/.*.partial/")


class UnusableBackup(Exception):
    """Its text ends a sentence that starts with the backup's path."""


class StateSummary(NamedTuple):
    # The cluster's name in lower case.
    name: str
    # Of job_state.
    digest: str
    size: int
    # When its newest file was written.
    time: int
    # The batch jobs that have a folder.
    jobs: set[int]


class Backup(NamedTuple):
    path: Path
    # None for what an upgrade has saved.
    record: BackupRecord | None
    state: StateSummary
    # The name of the part that holds the database, or an empty string.
    dump: str
    mark: DatabaseMark


def pack(folder: Path, names: list[str], archive: Path) -> None:
    """The archive gets its name only once it is whole."""
    sums = ""
    for name in names:
        with (folder / name).open("rb") as stream:
            sums += f"{_digest(stream)}  {name}\n"
    draft = folder / archive.name
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as output:
        with tarfile.open(fileobj=output, mode="w") as packed:
            packed.addfile(_member(_SUMS, len(sums)), io.BytesIO(sums.encode()))
            for name in names:
                with (folder / name).open("rb") as stream:
                    packed.addfile(_member(name, (folder / name).stat().st_size), stream)
                (folder / name).unlink()
        output.flush()
        os.fsync(output.fileno())
    draft.replace(archive)


def read(path: Path) -> Backup:
    """Reads all but the database. Raises UnusableBackup."""
    path = path.parent if path.name == STATE_FILE else path
    with _judging():
        if not (path / STATE_FILE).exists() and (archives := list(path.glob("*.tar"))):
            newest = max(archives, key=os.path.getmtime)
            raise UnusableBackup(f"is a folder of backups. Name one of them, such as the newest, {newest}.")
        sums = {} if path.is_dir() else _sums(path)
        _check_sums(path, {name: digest for name, digest in sums.items() if name != DATABASE_FILE})
        record, state = None if path.is_dir() else _record(path, BACKUP_FILE, BackupRecord), _state(path)
        if DATABASE_FILE in sums:
            return Backup(path, record, state, DATABASE_FILE, _record(path, MARK_FILE, DatabaseMark))
        dump = _UPGRADE_DUMP if (path / _UPGRADE_DUMP).exists() else ""
        return Backup(path, record, state, dump, {"created": state.time, "last_job": 0})


def read_record(path: Path) -> BackupRecord:
    """Reads backup.json alone, and checks no checksum. Raises UnusableBackup."""
    with _judging():
        return _record(path, BACKUP_FILE, BackupRecord)


def check_dump(backup: Backup) -> None:
    """Raises UnusableBackup unless the database is whole."""
    with _judging():
        if backup.dump == DATABASE_FILE:
            _check_sums(backup.path, {DATABASE_FILE: _sums(backup.path)[DATABASE_FILE]})
        elif backup.dump:
            with (backup.path / backup.dump).open("rb") as stream:
                stream.seek(max(0, stream.seek(0, os.SEEK_END) - 200))
                if b"-- Dump completed" not in stream.read():
                    raise UnusableBackup(f"is damaged: {backup.dump} is cut short.")


def extract(path: Path, name: str, target: Path) -> None:
    with _opened(path, name) as stream, target.open("wb") as output:
        shutil.copyfileobj(stream, output, _BLOCK)


def _member(name: str, size: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, 0o600, int(time.time())
    return member


@contextlib.contextmanager
def _judging() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, KeyError, ValueError, RecursionError):
        raise UnusableBackup("is damaged, or was not written by the playbook backup or upgrade.") from None
    except OSError as failure:
        raise UnusableBackup(f"cannot be read: {failure.filename}: {failure.strerror}.") from None


@contextlib.contextmanager
def _opened(path: Path, name: str) -> Iterator[IO[bytes]]:
    if path.is_dir():
        with (path / name).open("rb") as stream:
            yield stream
        return
    # Opening a pipe would wait for ever.
    if path.exists() and not path.is_file():
        raise ValueError(path)
    with tarfile.open(path, "r:") as archive:
        if (member := archive.extractfile(name)) is None:
            raise KeyError(name)
        yield member


def _digest(stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := stream.read(_BLOCK):
        digest.update(block)
    return digest.hexdigest()


def _sums(path: Path) -> dict[str, str]:
    """Every line must count, or a damaged one would hide the database."""
    with _opened(path, _SUMS) as stream:
        sums = {name: digest for digest, name in map(str.split, stream.read(_BLOCK).decode().splitlines())}
    with tarfile.open(path, "r:") as archive:
        if set(archive.getnames()) != {_SUMS, *sums}:
            raise ValueError(path)
    return sums


def _check_sums(path: Path, sums: dict[str, str]) -> None:
    for name, expected in sums.items():
        with _opened(path, name) as stream:
            if _digest(stream) != expected:
                raise UnusableBackup(f"is damaged: {name} does not match its checksum.")


def _record(path: Path, name: str, shape: type[_Record]) -> _Record:
    with _opened(path, name) as stream:
        if stream.seek(0, os.SEEK_END) > _MAX_RECORD_BYTES:
            raise UnusableBackup(f"is damaged: {name} is over {_MAX_RECORD_BYTES >> 20} MiB.")
        stream.seek(0)
        try:
            return storage.decoded(stream.read(), {storage.FORMAT: shape}, name, "Restore another backup.")
        except HostError as fault:
            raise UnusableBackup(f"cannot be used, because its {fault}") from None


def _state(path: Path) -> StateSummary:
    name, digest, size, saved, jobs = "", "", 0, 0, set()
    with _opened(path, STATE_FILE) as packed, gzip.open(packed) as stream:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                saved = max(saved, int(member.mtime))
                inner = PurePosixPath(member.name)
                if inner.is_absolute() or ".." in inner.parts:
                    raise UnusableBackup(f"is damaged: {STATE_FILE} names a file outside the state's directory.")
                content = archive.extractfile(member) if member.isfile() else None
                if content and str(inner) == "clustername":
                    name = content.read(_BLOCK).decode().partition("|")[0].strip()
                elif content and str(inner) == "job_state":
                    digest, size = _digest(content), member.size
                elif job := re.fullmatch(r"hash\.\d/job\.(\d+)", str(inner)):
                    jobs.add(int(job[1]))
        # gzip compares its checksum only at the very end.
        while stream.read(_BLOCK):
            pass
    if not name:
        raise UnusableBackup(f"is damaged: {STATE_FILE} does not hold slurmctld's state.")
    return StateSummary(name, digest, size, saved, jobs)


def new_archive(folder: Path, cluster_name: str) -> Path:
    return folder / f"{_for_file(cluster_name)}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.tar"


def prepare(folder: Path) -> None:
    """An archive holds every key of its cluster, so git must ignore it before any part of it is there."""
    is_new = not folder.exists()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / ".gitignore"
    text = path.read_text(errors="replace") if path.exists() else ""
    lines = [line for line in _IGNORED if line not in text.splitlines()]
    if lines:
        start = "\n" if text and not text.endswith("\n") else ""
        lines = ["# Backups of a Slurm cluster hold its keys.", *lines, *(["/.gitignore"] if is_new else [])]
        with path.open("a") as stream:
            stream.write(start + "\n".join(lines) + "\n")


def obsolete(new: Path, hosts: Collection[str], keep: int) -> list[Path]:
    """The cluster's archives beside the `new` one that are not among the `keep` newest, oldest first."""
    if not keep:
        return []
    cluster_name = new.name.rpartition("-")[0]
    named = {path: match["time"] for path in new.parent.glob("*.tar") if (match := _NAME.fullmatch(path.name))}
    own = [path for path in named if path != new and path.is_file() and _is_own(path, cluster_name, hosts)]
    return sorted(own, key=named.__getitem__)[: max(0, len(own) - keep + 1)]


def _is_own(path: Path, cluster_name: str, hosts: Collection[str]) -> bool:
    """Earlier archives are named after slurm_cluster, and two inventories may give their clusters one name."""
    named = path.name.rpartition("-")[0]
    try:
        record = read_record(path)["record"]
    except UnusableBackup:
        return named == cluster_name
    name = _for_file(setting(record.get("files", {}).get("slurm.conf", ""), "ClusterName")) or named
    machines = record.get("machines", {}).keys()
    return name.lower() == cluster_name.lower() and (not machines or not machines.isdisjoint(hosts))


def _for_file(cluster_name: str) -> str:
    return cluster_name.replace("/", "_")
