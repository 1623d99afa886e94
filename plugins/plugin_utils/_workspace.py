"""Passes bulky data between the tasks of one run, so that it is in no host's variables and no task's output."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from ansible import constants


def _folder(name: str) -> Path:
    """Ansible makes its local temporary folder private to the run, and removes it afterwards."""
    folder = Path(constants.DEFAULT_LOCAL_TMP, "batchyard", name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def run_id() -> str:
    return Path(constants.DEFAULT_LOCAL_TMP).name


def hand_over(data: Any) -> str:
    """The path of a JSON file that holds the data. Equal data is stored once."""
    text = json.dumps(data)
    path = _folder("orders") / hashlib.sha256(text.encode()).hexdigest()[:20]
    if not path.exists():
        path.write_text(text)
    return str(path)


def keep_survey(host: str, survey: dict[str, Any] | None) -> None:
    path = _folder("surveys") / hashlib.sha256(host.encode()).hexdigest()
    path.write_text(json.dumps([host, survey]))


def surveys() -> dict[str, dict[str, Any] | None]:
    """Each host that was visited, with None where it could not be reached."""
    return dict(json.loads(path.read_text()) for path in _folder("surveys").iterdir())
