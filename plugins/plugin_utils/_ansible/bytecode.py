"""Compiles the collection's modules once in a run.

Ansible keeps no bytecode for a collection, and imports a lookup or a filter anew for each task and host. Compiling
would then take several times as long as the work. The code is kept in the run's private temporary folder, which can be
written where the collection's own cannot.
"""

from __future__ import annotations

import gc
import marshal
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType
from typing import cast

from ansible import constants

_OURS = __name__.partition("plugin_utils.")[0]


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        kept = os.path.join(constants.DEFAULT_LOCAL_TMP, f"{fullname}.code")
        with suppress(OSError), open(kept, "rb") as stream:
            return cast(CodeType, marshal.loads(stream.read()))
        code = compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)
        # Under a name of its own first, so that no other worker reads half of it.
        with suppress(OSError):
            with open(unfinished := f"{kept}.{os.getpid()}", "wb") as output:
                marshal.dump(code, output)
            os.replace(unfinished, kept)
        return code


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
