"""Remembers what runs have written to each file, so that a later plan can tell a hand edit from an old version."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import storage
from .messages import PathRequest, WrittenFiles


def note(files: Sequence[PathRequest]) -> None:
    """Call it before the files are written. The content that they replace is noted too, for a rollback."""
    digests = _digests()
    for request in files:
        path, ours = Path(request["path"]), digests.get(request["path"])
        old = [storage.digest(path.read_bytes())] if path.is_file() else []
        digests[request["path"]] = [
            storage.digest(base64.b64decode(request["content"])),
            *(old if ours is None or set(old) <= set(ours) else ours[:2]),
        ]
    storage.save("written", WrittenFiles(digests=digests))


def edited(found: Mapping[str, str]) -> list[str]:
    """Of these paths, each with its digest, those that somebody else has changed since we wrote them."""
    return [path for path, ours in _digests().items() if found.get(path) and found[path] not in ours]


def _digests() -> dict[str, list[str]]:
    record = storage.load_if_intact("written", WrittenFiles)
    return record["digests"] if record else {}
