"""Passes bulky data between the tasks of one run, so that it is in no host's variables and no task's output."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from ansible import constants


def folder(name: str) -> Path:
    """Ansible makes its local temporary folder private to the run, and removes it afterwards."""
    path = Path(constants.DEFAULT_LOCAL_TMP, "batchyard", name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def run_id() -> str:
    return Path(constants.DEFAULT_LOCAL_TMP).name


def write_payload(data: object) -> str:
    """Writes the data as JSON, and returns the file's path. Equal data is stored once."""
    text = json.dumps(data)
    path = folder("payloads") / hashlib.sha256(text.encode()).hexdigest()[:20]
    if not path.exists():
        path.write_text(text)
    return str(path)
