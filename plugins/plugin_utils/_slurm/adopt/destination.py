"""Makes the inventory's folder appear whole or not at all."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def create(destination: Path, files: Mapping[str, str]) -> None:
    """Raises OSError. A rename replaces no folder that has anything in it, whenever that came."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".adopt-", dir=destination.parent) as scratch:
        write_files(Path(scratch, "inventory"), files)
        Path(scratch, "inventory").rename(destination)
