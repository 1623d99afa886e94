"""The database password that is generated on the database host, or that the site has there. It never leaves it."""

from __future__ import annotations

import base64
import re
import secrets
from pathlib import Path

from ...._host import storage
from ...._host.commands import HostError
from ...._host.messages import PathRequest
from ...conf.syntax import with_includes
from ...protocol.records import DatabaseRecord

# Stands for the password in every copy of slurmdbd.conf but the live one.
GENERATED = "(generated)"
# In an inventory, it stands for whatever password the live file has.
KEPT = "(kept)"
FILE_NAME = "slurmdbd.conf"
# The packages' sample file has the password `password`.
_LINE = re.compile(rb"^StoragePass=(?!password$)(\w+)$", re.MULTILINE)
# The value as it is written, with its quotes and escapes. The group is empty where it could not be copied exactly.
_WRITTEN = re.compile(
    r'^[ \t]*StoragePass[ \t]*=[ \t]*(?:("(?:\\.|[^"#\\\n])*"|(?:\\\S|[^\s#\\])+)[ \t\r]*(?:#|$))?',
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
# The live file itself says that its password is kept, so that no record can disagree with it after a rollback.
_KEPT_MARK = f" # {KEPT}"
_KEPT_LINE = re.compile(rf"\nStoragePass=.*{re.escape(_KEPT_MARK)}\n".encode())


def filled(request: PathRequest) -> PathRequest:
    """Puts the password into slurmdbd.conf. One that the live file already has is kept, since the database knows it."""
    live = Path(request["path"])
    content = base64.b64decode(request["content"]) if live.name == FILE_NAME else b""
    if _line(KEPT) in content:
        if not (kept := written_in(live)):
            raise HostError(
                f"slurmdbd_config has StoragePass: {KEPT}, but {live} has no password on one line to keep. "
                "Write it there, or set StoragePass in slurmdbd_config, from a vault."
            )
        return _with_content(request, content.replace(_line(KEPT), _line(kept + _KEPT_MARK)))
    if _line(GENERATED) not in content:
        return request
    password = _stored()
    if not password:
        present = _LINE.search(live.read_bytes()) if live.is_file() else None
        password = present[1].decode() if present else secrets.token_hex(24)
        storage.save("database", DatabaseRecord(password=password))
    return _with_content(request, content.replace(_line(GENERATED), _line(password)))


def written_in(path: Path) -> str:
    """StoragePass as a slurmdbd.conf or its Includes spell it. Empty where there is none that can be kept."""
    text: str = next(reversed(_WRITTEN.findall(with_includes(path))), "")
    return "" if "\ufffd" in text else text


def digest_without_password(path: Path) -> str:
    """The digest of slurmdbd.conf as a plan knows the file, which is without its generated or kept password."""
    content, password = _KEPT_LINE.sub(_line(KEPT), path.read_bytes()), _stored()
    return storage.digest(content.replace(_line(password), _line(GENERATED)) if password else content)


def _with_content(request: PathRequest, content: bytes) -> PathRequest:
    return {**request, "content": base64.b64encode(content).decode()}


def _stored() -> str:
    record = storage.load_if_intact("database", DatabaseRecord)
    return record["password"] if record else ""


def _line(password: str) -> bytes:
    return f"\nStoragePass={password}\n".encode()
