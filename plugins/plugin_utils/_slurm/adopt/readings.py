"""Decides which hosts of a running site are read, and keeps their answers in the run's private workspace."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import posixpath
from typing import NamedTuple, cast

from ....module_utils._slurm.conf.meaning import meaning
from ....module_utils._slurm.conf.reader import read_config
from ....module_utils._slurm.conf.site import Site, TooManyNames
from ....module_utils._slurm.conf.syntax import controllers_in
from ....module_utils._slurm.conf.tables.behaviour import OTHER_FILES
from ....module_utils._slurm.protocol.reading import ReadFile, Reading, ReadingRequest
from ....module_utils._slurm.software.versions import NEWEST, release_of_package
from ..._ansible.workspace import plain_folder
from ..inventory.groups import short_name
from .source import MirroredFolder


class Visit(NamedTuple):
    """One host of the given inventory."""

    host: str
    # What slurm.conf may call it.
    names: list[str]
    reading: Reading | None
    # Why there is no reading.
    failure: str = ""


class Copy(NamedTuple):
    """A host that was read, and its files on this machine."""

    host: str
    reading: Reading
    folder: MirroredFolder

    def file(self, name: str) -> ReadFile | None:
        """A relative name starts from the folder of the host's slurm.conf."""
        return self.reading["files"].get(posixpath.join(self.reading["config_dir"], name))


def names_of(host: str, address: str) -> list[str]:
    return list(dict.fromkeys([host, short_name(host), address, short_name(address)]))


def first_request() -> ReadingRequest:
    return {
        "is_controller": True,
        "is_database": True,
        "config_dir": "",
        "bin_dir": "",
        "usual_dir": "",
        "other_files": list(OTHER_FILES),
        "programs": [],
        "known": [],
    }


def request_for(names: list[str]) -> ReadingRequest | None:
    """None for a host that the controller's slurm.conf does not name. Such a host is not contacted."""
    path = plain_folder("adopt") / "wanted"
    wanted = json.loads(path.read_text()) if path.exists() else None
    if not wanted or set(names).isdisjoint(wanted["names"]):
        return None
    return cast(ReadingRequest, {**wanted["request"], "is_database": not set(names).isdisjoint(wanted["database"])})


def keep(visit: Visit, request: ReadingRequest) -> None:
    if visit.reading:
        # These names come from the host, and some become paths in the new inventory.
        visit.reading["files"] = {_normal(name): file for name, file in visit.reading["files"].items()}
        _write_files(copy_of(visit.host, visit.reading), request["is_controller"])
    (plain_folder("adopt/visits") / _digest(visit.host)).write_text(json.dumps(visit))
    if visit.reading and request["is_controller"]:
        _keep_wanted(copy_of(visit.host, visit.reading))


def visits() -> dict[str, Visit]:
    kept = (Visit(*json.loads(path.read_text())) for path in plain_folder("adopt/visits").iterdir())
    return {visit.host: visit for visit in sorted(kept, key=lambda visit: visit.host)}


def copy_of(host: str, reading: Reading) -> Copy:
    root = plain_folder("adopt/hosts").resolve() / _digest(host)
    return Copy(host, reading, MirroredFolder(root, reading["config_dir"]))


def aliases_of_nodes(site: Site) -> dict[str, list[str]]:
    """By node, the names under which an inventory may have its machine."""
    return {
        name: [each for key in ("", "NodeHostname", "NodeAddr") for each in aliases(values.get(key, name))]
        for name, values in meaning(site.config, site.version).nodes.items()
    }


def aliases(name: str) -> list[str]:
    return [name, short_name(name)]


def _normal(path: str) -> str:
    return posixpath.normpath(f"/{path.lstrip('/')}")


def _write_files(copy: Copy, is_controller: bool) -> None:
    """The controller comes first, so each content that another host has left out is there already."""
    copy.folder.path.mkdir(parents=True, exist_ok=True)
    contents = plain_folder("adopt/contents")
    for name, file in copy.reading["files"].items():
        content, stored = base64.b64decode(file["content"]), contents / _digest(file["digest"])
        if is_controller:
            stored.write_bytes(content)
        path = copy.folder.copy_of(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content or (stored.read_bytes() if stored.exists() else b""))
        path.chmod(file["mode"] & 0o755 | 0o600)
        file["content"] = ""


def _keep_wanted(controller: Copy) -> None:
    reading = controller.reading
    version = release_of_package(reading["version"]) or NEWEST
    site = Site(
        read_config(str(controller.folder.path / "slurm.conf"), version, None, controller.folder.locate), version
    )
    text = "\n".join(f"{each.key}={each.value}" for line in site.config.slurm.lines for each in line)
    database = aliases(site.text("AccountingStorageHost"))
    servers = [*controllers_in(text), site.text("AccountingStorageBackupHost")]
    names = {*database, *(each for name in servers for each in aliases(name))}
    # The last task reports files that cannot be understood.
    with contextlib.suppress(TooManyNames):
        names.update(*aliases_of_nodes(site).values())
    request: ReadingRequest = {
        **first_request(),
        "is_controller": False,
        "usual_dir": reading["config_dir"],
        "programs": reading["programs"],
        "known": [file["digest"] for file in reading["files"].values()],
    }
    # To the controller, localhost is itself. To an inventory it is the machine that runs Ansible.
    wanted = {"names": sorted(names - {"", "localhost", "127.0.0.1"}), "database": database, "request": request}
    (plain_folder("adopt") / "wanted").write_text(json.dumps(wanted))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
