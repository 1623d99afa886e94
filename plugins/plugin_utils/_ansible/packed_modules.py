"""Keeps our modules as Ansible has packed them, for later runs.

In every run Ansible parses each file that a module imports, while all hosts wait. It leaves the result in the run's
temporary folder, and takes it from there for the next host. Should a release keep it elsewhere, only time is lost.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ansible import constants

from ...module_utils._bytecode import keep
from .ansible_releases import installation
from .bytecode import kept_folder

_PLUGINS = Path(__file__).parents[2]


@contextmanager
def packed_once(module: str) -> Iterator[None]:
    """Around a call of the module. Only a run's first calls have anything to do."""
    packed, kept = Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache"), Path(kept_folder())
    pattern = f"ansible_collections.batchyard.cluster.plugins.modules.{module}-*"
    if _finished(packed, pattern):
        yield
        return
    stamp, is_current = _stamp(module), False
    packed.mkdir(exist_ok=True)
    for path in _finished(kept, pattern):
        with suppress(OSError):
            seal, __, content = path.read_bytes().partition(b"\n")
            if seal == _seal(stamp, content):
                keep(str(packed / path.name), content)
                is_current = True
    yield
    if not is_current:
        for path in _finished(packed, pattern):
            content = path.read_bytes()
            keep(str(kept / path.name), _seal(stamp, content) + b"\n" + content)


def _finished(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.glob(pattern) if not path.name.endswith(("lock", "part"))]


def _seal(stamp: bytes, content: bytes) -> bytes:
    """Covers the content too, because a crash of the machine may cut a file short."""
    return hashlib.sha256(stamp + content).hexdigest().encode()


def _stamp(module: str) -> bytes:
    """Changes with anything that goes into the packed module."""
    stamp = hashlib.sha256(ascii((sys.version, installation())).encode())
    for path in (_PLUGINS / "modules" / f"{module}.py", *sorted((_PLUGINS / "module_utils").rglob("*.py"))):
        stamp.update(bytes(path.relative_to(_PLUGINS)) + path.read_bytes())
    return stamp.digest()
