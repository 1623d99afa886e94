"""Compiles each of the collection's modules once.

Ansible keeps no bytecode for a collection. Every run would compile the planner, and every task and host a lookup or a
filter, which takes several times as long as their work. The code is kept in Ansible's home folder, which is as private
as the plugins there, and can be written where the collection's own folder cannot.
"""

from __future__ import annotations

import gc
import marshal
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import source_hash, spec_from_file_location
from types import CodeType
from typing import cast

from ansible import constants

_OURS = __name__.partition("plugin_utils.")[0]


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        # One file for each module, so that the folder does not grow with each release and checkout.
        kept, stamp = os.path.join(_folder(), fullname), source_hash(os.fsencode(self.path) + source)
        with suppress(OSError, EOFError, ValueError), open(kept, "rb") as stream:
            if stream.read(len(stamp)) == stamp:
                return cast(CodeType, marshal.loads(stream.read()))
        code = compile(source, self.path, "exec", dont_inherit=True)
        # Under a name of its own first, so that no other worker reads half of it.
        with suppress(OSError):
            with open(unfinished := f"{kept}.{os.getpid()}", "wb") as output:
                output.write(stamp + marshal.dumps(code))
            os.replace(unfinished, kept)
        return code


@cache
def _folder() -> str:
    """The run's temporary folder, where the home folder cannot be written or is another user's."""
    with suppress(OSError):
        os.makedirs(folder := os.path.join(constants.ANSIBLE_HOME, "batchyard-bytecode"), 0o700, exist_ok=True)
        if os.stat(folder).st_uid == os.geteuid() and os.access(folder, os.W_OK):
            return folder
    return str(constants.DEFAULT_LOCAL_TMP)


class _Finder:
    @staticmethod
    def find_spec(fullname: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Packages are left to Ansible."""
        for folder in path if path and fullname.startswith(_OURS) else ():
            if os.path.isfile(file := os.path.join(folder, f"{fullname.rpartition('.')[2]}.py")):
                return spec_from_file_location(fullname, file, loader=_Loader(fullname, file))
        return None


@contextmanager
def compiled_once() -> Iterator[None]:
    """Holds for what is imported meanwhile."""
    # New modules set off a search for garbage, which would copy all the memory that a worker shares with its parent.
    if multiprocessing.parent_process():
        gc.freeze()
    sys.meta_path.insert(0, finder := _Finder())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
