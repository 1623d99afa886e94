"""slurm_backup_dest: how its archives are named, which of them are too old, and keeping them out of git."""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from pathlib import Path

from ....module_utils._slurm.host.config_text import setting
from . import archive

_NAME = re.compile(r"(?P<cluster>.+)-(?P<time>\d{8}T\d{6}Z)\.tar")
# The folder may be the top of a repository, so only what a backup writes is ignored.
_IGNORED = ("/*-????????T??????Z.tar", "/.*.partial/")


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
        record = archive.read_record(path)["record"]
    except archive.UnusableBackup:
        return named == cluster_name
    name = _for_file(setting(record.get("files", {}).get("slurm.conf", ""), "ClusterName")) or named
    machines = record.get("machines", {}).keys()
    return name.lower() == cluster_name.lower() and (not machines or not machines.isdisjoint(hosts))


def _for_file(cluster_name: str) -> str:
    return cluster_name.replace("/", "_")
