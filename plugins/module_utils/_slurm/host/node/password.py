"""The generated database password. It is made on the database host, and never leaves it."""

from __future__ import annotations

import re
import secrets
from pathlib import Path
from typing import Any

from ...._host import storage

# Stands for the password in every copy of slurmdbd.conf but the live one.
GENERATED = "(generated)"
FILE_NAME = "slurmdbd.conf"
_LINE = re.compile(rb"^StoragePass=(\w+)$", re.MULTILINE)


def filled(content: bytes, live: Path) -> bytes:
    """A password that the live file already has is kept, since the database knows it."""
    if _line(GENERATED) not in content:
        return content
    password = storage.load("database").get("password")
    if not password:
        present = _LINE.search(live.read_bytes()) if live.is_file() else None
        password = present[1].decode() if present else secrets.token_hex(24)
        storage.save("database", {"password": password})
    return content.replace(_line(GENERATED), _line(password))


def mask_digest(described: dict[str, Any], path: str) -> None:
    """Makes a surveyed file's digest that of the file without its generated password, as a plan knows it."""
    password = storage.load("database").get("password")
    if password and described.get(path):
        described[path]["digest"] = storage.digest(Path(path).read_bytes().replace(_line(password), _line(GENERATED)))


def _line(password: str) -> bytes:
    return f"\nStoragePass={password}\n".encode()
