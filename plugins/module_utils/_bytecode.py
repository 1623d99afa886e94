"""Keeps the collection's compiled code between runs, on the control machine and on the hosts.

Ansible keeps none, and compiling our code takes several times as long as most of its work.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import source_hash, spec_from_file_location
from types import CodeType
from typing import cast

_OURS = __name__.partition("module_utils.")[0]


def private_folder(path: str) -> str:
    """Makes the folder. Gives an empty string where it cannot be written, or is another user's."""
    with suppress(OSError):
        os.makedirs(path, 0o700, exist_ok=True)
        if os.stat(path).st_uid == os.geteuid() and os.access(path, os.W_OK):
            return path
    return ""


def keep(path: str, content: bytes) -> None:
    """Under a name of its own first, so that no other process reads half of it. A failure only costs time."""
    with suppress(OSError):
        with open(unfinished := f"{path}.{os.getpid()}.part", "wb") as output:
            output.write(content)
        os.replace(unfinished, path)


class Finder:
    """For sys.meta_path. `read` gives a file's bytes. Without a `folder`, nothing is kept."""

    def __init__(self, read: Callable[[str], bytes], folder: str) -> None:
        self._read, self._folder = read, folder

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Packages are left to Ansible."""
        if not path or not fullname.startswith(_OURS):
            return None
        for parent in path:
            file = os.path.join(parent, f"{fullname.rpartition('.')[2]}.py")
            with suppress(OSError):
                loader = _Loader(fullname, file, self._read(file), self._folder)
                return spec_from_file_location(fullname, file, loader=loader)
        return None


class _Loader(SourceFileLoader):
    def __init__(self, fullname: str, path: str, source: bytes, folder: str) -> None:
        super().__init__(fullname, path)
        self._source, self._folder = source, folder

    def get_code(self, fullname: str) -> CodeType:
        # The zip file that brings a module to a host has another name in each call.
        name = self.path.rpartition(".zip/")[2]
        if not self._folder:
            return compile(self._source, name, "exec", dont_inherit=True)
        # One file for each module, so that the folder does not grow with each release and checkout.
        kept, stamp = os.path.join(self._folder, fullname), source_hash(os.fsencode(name) + self._source)
        with suppress(OSError, EOFError, ValueError), open(kept, "rb") as stream:
            if stream.read(len(stamp)) == stamp:
                return cast(CodeType, marshal.loads(stream.read()))
        code = compile(self._source, name, "exec", dont_inherit=True)
        keep(kept, stamp + marshal.dumps(code))
        return code
