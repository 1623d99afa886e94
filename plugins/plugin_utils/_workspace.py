"""Passes bulky data between the tasks of one run, so that it is in no host's variables and no task's output."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants


def _folder(name: str) -> Path:
    """Ansible makes its local temporary folder private to the run, and removes it afterwards."""
    folder = Path(constants.DEFAULT_LOCAL_TMP, "batchyard", name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _file_of(folder: str | Path, host: str) -> Path:
    return Path(folder, hashlib.sha256(host.encode()).hexdigest())


def run_id() -> str:
    return Path(constants.DEFAULT_LOCAL_TMP).name


def hand_over(data: Any) -> str:
    """The path of a JSON file that holds the data. Equal data is stored once."""
    text = json.dumps(data)
    path = _folder("orders") / hashlib.sha256(text.encode()).hexdigest()[:20]
    if not path.exists():
        path.write_text(text)
    return str(path)


def hand_out(by_host: Mapping[str, Mapping[str, Any]]) -> str:
    """The path of a folder from which each host reads its own orders."""
    folder = tempfile.mkdtemp(dir=_folder("orders"))
    for host, orders in by_host.items():
        _file_of(folder, host).write_text(json.dumps(orders))
    return folder


def orders_of(folder: str, host: str) -> dict[str, Any]:
    path = _file_of(folder, host)
    return dict(json.loads(path.read_text())) if path.exists() else {}


def keep_survey(host: str, survey: dict[str, Any] | None) -> None:
    _file_of(_folder("surveys"), host).write_text(json.dumps([host, survey]))


def surveys() -> dict[str, dict[str, Any] | None]:
    """Each host that was visited, with None where it could not be reached."""
    return dict(json.loads(path.read_text()) for path in _folder("surveys").iterdir())
