"""Lets Ansible itself read an inventory that has not been handed over yet."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..._inventory.ansible_internals import task_on_inventory
from ..._inventory.run import Run
from .destination import write_files


@contextlib.contextmanager
def trial_run(run: Run, files: Mapping[str, str], secrets: Mapping[str, str]) -> Iterator[Run]:
    """A run like this one, on those files. `secrets` are variables that stay in memory."""
    with tempfile.TemporaryDirectory(prefix="batchyard-adopt-") as folder:
        write_files(Path(folder), files)
        task, variables = task_on_inventory(run.loader, folder, secrets)
        yield Run(task, variables, run.templar)
