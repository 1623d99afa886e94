"""Passes bulky data between the tasks of one run, so that it is in no host's variables and no task's output.

A run that is killed leaves these files behind. They are therefore encrypted, with a key that is only in its memory.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import multiprocessing
import os
import pickle
import subprocess
import threading
import time
from functools import cache
from pathlib import Path
from typing import Any, cast

from ansible import constants

from .._inventory.hiding import Secrets
from .encryption import decrypt, encrypt

_WATCHER = '(while [ -d "$0" ] && kill -0 "$1"; do sleep 1; done; rm -rf "$0") &'


def folder(name: str) -> Path:
    """Ansible makes its local temporary folder private to the run, and removes it afterwards."""
    path = Path(constants.DEFAULT_LOCAL_TMP, "batchyard", name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def plain_folder(name: str) -> Path:
    """For files that Ansible or a parser must read as they are. A watcher removes them if the run is killed."""
    home = folder("plain")
    with contextlib.suppress(FileExistsError):
        (home / "watched").touch(exist_ok=False)
        subprocess.run(
            ["sh", "-c", _WATCHER, str(home), str(playbook_pid())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            check=True,
        )
    return folder(f"plain/{name}")


def playbook_pid() -> int:
    """Of ansible-playbook, which is the parent of the process that runs an action plugin."""
    parent = multiprocessing.parent_process()
    return (parent and parent.pid) or os.getpid()


@cache
def end_with_playbook() -> None:
    """A worker outlives an ansible-playbook that is killed, and its connection would keep the host's module going."""

    def watch(playbook: int) -> None:
        while os.getppid() == playbook:
            time.sleep(0.5)
        with contextlib.suppress(OSError):
            subprocess.run(["pkill", "-KILL", "-P", str(os.getpid())], check=False)
        os._exit(1)

    if playbook_pid() != os.getpid():
        threading.Thread(target=watch, args=[playbook_pid()], daemon=True).start()


def run_id() -> str:
    return Path(constants.DEFAULT_LOCAL_TMP).name


def write(path: Path, data: bytes) -> None:
    path.write_bytes(encrypt(_key(), data))


def read(path: Path | str) -> bytes:
    return decrypt(_key(), Path(path).read_bytes())


def write_json(path: Path, data: object) -> None:
    write(path, json.dumps(data).encode())


def read_json(path: Path | str) -> Any:
    return json.loads(read(path))


def write_payload(data: object) -> str:
    """Writes the data as JSON, and returns the file's path. Equal data is stored once."""
    content = encrypt(_key(), json.dumps(data).encode())
    path = folder("payloads") / hashlib.sha256(content).hexdigest()[:20]
    if not path.exists():
        path.write_bytes(content)
    return str(path)


def keep_secrets(secrets: Secrets) -> None:
    """For the later tasks, which do not read the inventory."""
    write(folder("secrets") / "kept", pickle.dumps(secrets))


def kept_secrets() -> Secrets:
    path = folder("secrets") / "kept"
    return cast(Secrets, pickle.loads(read(path))) if path.exists() else Secrets()


def _key() -> bytes:
    """Python draws it at random for ansible-playbook, and hands it down to each worker."""
    return bytes(multiprocessing.current_process().authkey)
