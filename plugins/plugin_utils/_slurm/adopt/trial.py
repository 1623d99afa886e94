"""Lets Ansible itself read a new inventory, and then makes its folder appear whole or not at all."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ....module_utils._findings import ERROR, Finding
from ..._ansible.ansible_internals import task_on_inventory
from ..._ansible.workspace import plain_folder
from ..._inventory.run import Run
from ..model.model import Model
from ..operations.offline import offline_models


@contextlib.contextmanager
def trial_run(run: Run, files: Mapping[str, str], secrets: Mapping[str, str]) -> Iterator[Run]:
    """A run like this one, on those files. `secrets` are variables that stay in memory."""
    with tempfile.TemporaryDirectory(dir=plain_folder("trials")) as folder:
        write_files(Path(folder), files)
        task, variables = task_on_inventory(run.loader, folder, secrets)
        yield Run(task, variables, run.templar)


def modelled(run: Run, files: Mapping[str, str], secrets: Mapping[str, str]) -> tuple[Model | None, list[Finding]]:
    """The model of the files' one cluster, and their errors."""
    with trial_run(run, files, secrets) as trial:
        models, findings = offline_models(trial)
    # The check of the files has warned of this one, and it takes an inventory to move the state.
    errors = [finding for finding in findings if finding.severity == ERROR and finding.code != "state-volatile"]
    return next(iter(models), None), errors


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
