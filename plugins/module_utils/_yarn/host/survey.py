"""Reads all that a plan needs from one ResourceManager, and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ..._host.commands import HostError
from ..._host.history import HistoryEntry
from ..._secrets import is_named_like_password
from ..codes import first_error
from ..hadoop.versions import NEWEST, Hadoop, UnknownVersionError
from ..reading.xmlfile import Properties, read_file
from .installation import SITE, Installation
from .livefile import LiveFile
from .manager import ACTIVE, Manager
from .queues import to_records


class Survey(TypedDict):
    """It travels to the control machine as JSON."""

    # ACTIVE, STANDBY or DOWN.
    part: str
    version: str
    # Of the live capacity-scheduler.xml. A property is its value, file, line and whether it is final.
    path: str
    digest: str
    text: str
    properties: dict[str, list[Any]]
    # The fields of the finding that kept the file from being read, if there is one.
    refusal: list[Any]
    site: dict[str, list[Any]]
    # The kind of mutable store that yarn-site.xml names, and with failover the hosts of the other ResourceManagers.
    store: str
    peers: list[str] | None
    # Only an active ResourceManager reports these five. A size is memory in MB, and cores.
    stored: dict[str, str] | None
    applications: Sequence[Sequence[Any]]
    labels: Mapping[str, Sequence[int] | None]
    queues: dict[str, dict[str, Any]]
    size: Sequence[int] | None
    # The file that the ResourceManager reads, where that is known not to be the one in yarn_conf_dir.
    other_file: str
    # Whether a journal shows an unfinished change.
    interrupted: bool
    # As whom the ResourceManager knows this run.
    user: str
    # What nobody can guess who has not been on the host, and stays the same until yarn-site.xml is written.
    salt: str


def survey(access: Mapping[str, Any], declared_version: str) -> Survey:
    manager = Manager(access)
    installation = manager.installation
    file = LiveFile(installation.file)
    with file.locked(only_reads=True):
        part, version = manager.status()
        hadoop = _hadoop(version, declared_version)
        # yarn-site.xml holds passwords beside the scheduler's limits. They stay on the host.
        site = {key: found for key, found in installation.site.items() if not is_named_like_password(key)}
        document = read_file(str(installation.file), hadoop)
        stamp = (installation.folder / SITE).stat()
        return {
            "part": part,
            "version": hadoop.version,
            "path": str(installation.file),
            "digest": file.digest(),
            "text": (file.read() or b"").decode(errors="replace"),
            "properties": _plain(document.properties),
            "refusal": list(first_error(document.findings) or ()),
            "site": _plain(site),
            "store": installation.store(),
            "peers": installation.peers(),
            "stored": manager.stored() if part == ACTIVE else None,
            "applications": manager.applications() if part == ACTIVE else [],
            "labels": manager.labels() if part == ACTIVE else {},
            "queues": to_records(manager.queues()) if part == ACTIVE else {},
            "size": manager.size() if part == ACTIVE else None,
            "other_file": str(installation.other_file_in_use() or ""),
            "interrupted": bool(file.journal()),
            "user": manager.login,
            "salt": f"{stamp.st_ino} {stamp.st_mtime_ns}",
        }


def history(access: Mapping[str, Any]) -> list[HistoryEntry]:
    """It needs no ResourceManager, and may be read during a change."""
    return LiveFile(Installation(access["conf_dir"]).file).history()


def _hadoop(running: str, declared: str) -> Hadoop:
    try:
        return Hadoop(running or declared or NEWEST)
    except UnknownVersionError:
        if declared:
            return Hadoop(declared)
    raise HostError(
        f"The collection does not know Hadoop {running}. Set yarn_hadoop_version to the nearest known version."
    )


def _plain(properties: Properties) -> dict[str, list[Any]]:
    return {key: [found.value, found.place.file, found.place.line, found.final] for key, found in properties.items()}
