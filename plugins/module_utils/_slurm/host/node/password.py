"""The generated database password. It is made on the database host, and never leaves it."""

from __future__ import annotations

import base64
import re
import secrets
from pathlib import Path

from ...._host import storage
from ...._host.messages import PathRequest
from ...records import DatabaseRecord

# Stands for the password in every copy of slurmdbd.conf but the live one.
GENERATED = "(generated)"
FILE_NAME = "slurmdbd.conf"
# The packages' sample file has the password `password`.
_LINE = re.compile(rb"^StoragePass=(?!password$)(\w+)$", re.MULTILINE)


def filled(request: PathRequest) -> PathRequest:
    """Puts the password into slurmdbd.conf. One that the live file already has is kept, since the database knows it."""
    live = Path(request["path"])
    content = base64.b64decode(request["content"]) if live.name == FILE_NAME else b""
    if _line(GENERATED) not in content:
        return request
    password = _stored()
    if not password:
        present = _LINE.search(live.read_bytes()) if live.is_file() else None
        password = present[1].decode() if present else secrets.token_hex(24)
        storage.save("database", DatabaseRecord(password=password))
    return {**request, "content": base64.b64encode(content.replace(_line(GENERATED), _line(password))).decode()}


def digest_without_password(path: Path) -> str:
    """The digest of slurmdbd.conf as a plan knows the file, which is without its generated password."""
    content, password = path.read_bytes(), _stored()
    return storage.digest(content.replace(_line(password), _line(GENERATED)) if password else content)


def _stored() -> str:
    record = storage.load_if_intact("database", DatabaseRecord)
    return record["password"] if record else ""


def _line(password: str) -> bytes:
    return f"\nStoragePass={password}\n".encode()
