"""Compiles each of the collection's files once on the control machine.

Otherwise every run would compile the planner, and every task and host a lookup or a filter. The code is kept in
Ansible's home folder, which is as private as the plugins there, and can be written where the collection's own cannot.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ansible import constants

from ...module_utils._bytecode import Finder, private_folder


@cache
def kept_folder() -> str:
    """The run's temporary folder, where the home folder cannot be written or is another user's."""
    own = private_folder(os.path.join(constants.ANSIBLE_HOME, "batchyard-bytecode"))
    return own or str(constants.DEFAULT_LOCAL_TMP)


@contextmanager
def compiled_once() -> Iterator[None]:
    """Holds for what is imported meanwhile."""
    # New modules set off the garbage collector, which would copy all the memory that a worker shares with its parent.
    if multiprocessing.parent_process():
        gc.freeze()
    sys.meta_path.insert(0, finder := Finder(lambda path: Path(path).read_bytes(), kept_folder()))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
