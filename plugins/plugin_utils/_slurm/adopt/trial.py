"""Lets Ansible itself read an inventory that has not been handed over yet."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ansible.inventory.manager import InventoryManager
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

from ..._inventory.run import Run
from .destination import write_files


@contextlib.contextmanager
def trial_run(run: Run, files: Mapping[str, str], secrets: Mapping[str, str]) -> Iterator[Run]:
    """A run like this one, on those files. `secrets` are variables that stay in memory."""
    with tempfile.TemporaryDirectory(prefix="batchyard-adopt-") as folder:
        write_files(Path(folder), files)
        inventory = InventoryManager(run.loader, sources=[folder])
        for name, value in secrets.items():
            inventory.groups["all"].set_variable(name, value)
        manager = VariableManager(run.loader, inventory)
        play = Play.load({"hosts": "all", "tasks": [{"ansible.builtin.meta": "noop"}]}, manager, run.loader)
        task: Task = play.tasks[0].block[0]
        variables = manager.get_vars(play=play, host=next(iter(inventory.hosts.values())), task=task)
        variables.update(hostvars=HostVars(inventory, manager, run.loader), ansible_inventory_sources=[folder])
        yield Run(task, variables, run.templar)
