"""A host's munge key: on disk, and as its running munged holds it."""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
import stat
from pathlib import Path

from . import keys, software, storage
from .commands import find_program, require, run
from .messages import MungeRecord, MungeState

KEY = Path("/etc/munge/munge.key")
DIRECTORIES = {"/etc/munge": 0o700, "/var/lib/munge": 0o711, "/var/log/munge": 0o700}
_HEADER_SIZE = 5
_MAC_SIZE = 32


def survey() -> MungeState:
    user = software.account("munge")
    uid = user["uid"] if user else -1
    key = keys.describe_key(KEY)
    return {
        "fingerprint": key["fingerprint"],
        "uid": key["uid"],
        "tidy": key["tidy"] and key["uid"] == uid and all(_is_private(Path(path), uid) for path in DIRECTORIES),
        "loaded": bool(key["fingerprint"]) and _is_loaded(KEY.read_bytes()),
        "installed": bool(find_program("munged")),
        "managed": bool(storage.load_if_intact("munge", MungeRecord)),
        "unsafe_directories": sorted(
            {str(parent) for path in DIRECTORIES for parent in Path(path).parents if _is_unsafe(parent, uid)}
        ),
    }


def install(key: bytes) -> None:
    """The record marks the key as the cluster's, unlike one that a package made."""
    for path, mode in DIRECTORIES.items():
        Path(path).mkdir(exist_ok=True)
        os.chown(path, *storage.ids("munge"))
        os.chmod(path, mode)
    keys.install(KEY, key, "munge")
    storage.save("munge", MungeRecord(managed=True))


def make_credential() -> str:
    return require(run("munge", "--no-input", "--ttl=-1"), "munged could not make a credential")


def decode(credential: str) -> None:
    require(run("unmunge", "--no-output", stdin=credential), "munged here rejects a credential from another host")


def _is_loaded(key: bytes) -> bool:
    """munged reads its key only at start. An unencrypted credential's MAC shows which key that was."""
    made = run("munge", "--no-input", "--cipher=none", "--zip=none", "--mac=sha256", "--ttl=1", timeout=10)
    if not made.ok:
        return False
    credential = base64.b64decode(made.out.strip().removeprefix("MUNGE:").rstrip(":"))
    header, rest = credential[:_HEADER_SIZE], credential[_HEADER_SIZE:]
    mac_key = hashlib.sha1(key + b"2", usedforsecurity=False).digest()
    return hmac.compare_digest(rest[:_MAC_SIZE], hmac.digest(mac_key, header + rest[_MAC_SIZE:], "sha256"))


def _is_private(directory: Path, munge_uid: int) -> bool:
    return directory.exists() and directory.stat().st_uid in (0, munge_uid) and not directory.stat().st_mode & 0o022


def _is_unsafe(directory: Path, munge_uid: int) -> bool:
    """munged refuses to start below a directory that somebody else can change."""
    status = directory.stat()
    # Ubuntu's /var/log is writable by the syslog group, and munged trusts a log directory's group.
    others = 0o002 if directory == Path("/var/log") else 0o022
    is_open = status.st_mode & others and not status.st_mode & stat.S_ISVTX
    return bool(is_open) or status.st_uid not in (0, munge_uid)


def install_any(path: Path, key: bytes, owner: str) -> None:
    """Installs munge's key with its directories, or any other key."""
    if path == KEY:
        install(key)
    else:
        keys.install(path, key, owner)
