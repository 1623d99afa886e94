"""Key files. A key never leaves these functions except as its fingerprint."""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
import stat
from pathlib import Path

from . import storage
from .messages import KeyState

_MODE = 0o400


def fingerprint(key: bytes) -> str:
    return hashlib.sha256(b"batchyard key fingerprint" + key).hexdigest()[:16]


def generate(file_name: str, size: int) -> bytes:
    """The content of a new key file. One named like slurm.jwks holds a set of one key."""
    key = secrets.token_bytes(size)
    if not file_name.endswith(".jwks"):
        return key
    text = base64.urlsafe_b64encode(key).decode().rstrip("=")
    entry = {"alg": "HS256", "kty": "oct", "kid": secrets.token_hex(8), "use": "default", "k": text}
    return json.dumps({"keys": [entry]}, indent=1).encode() + b"\n"


def describe_key(path: Path) -> KeyState:
    if not path.is_file():
        return {"fingerprint": "", "uid": -1, "tidy": False}
    status = path.lstat()
    is_private = stat.S_ISREG(status.st_mode) and not status.st_mode & 0o177
    has_copies = _staged(path).exists() or _kept(path).exists()
    return {"fingerprint": fingerprint(path.read_bytes()), "uid": status.st_uid, "tidy": is_private and not has_copies}


def install(path: Path, key: bytes, owner: str) -> None:
    storage.write(path, key, _MODE, storage.ids(owner))
    discard_copies(path)


def stage(path: Path, key: bytes, owner: str) -> None:
    """The old key is copied now, so that the switch itself is one rename."""
    storage.write(_kept(path), path.read_bytes(), _MODE, storage.ids(owner))
    storage.write(_staged(path), key, _MODE, storage.ids(owner))


def switch(path: Path) -> None:
    _staged(path).replace(path)


def switch_back(path: Path) -> None:
    if _kept(path).exists():
        _kept(path).replace(path)
    discard_copies(path)


def discard_copies(path: Path) -> None:
    _staged(path).unlink(missing_ok=True)
    _kept(path).unlink(missing_ok=True)


def _staged(path: Path) -> Path:
    return path.with_name(f"{path.name}.next")


def _kept(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")
