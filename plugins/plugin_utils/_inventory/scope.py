"""Where in a run variables are read. A lookup imports this for every host, so it stays small."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._ansible import ansible_internals
from .documents import documents_of


class Scope:
    def __init__(self, play: Any, task: Any, task_vars: Mapping[str, Any], templar: Any) -> None:
        """The task is None while Ansible evaluates a play's own keywords."""
        self.play = play
        self.task = task
        self.task_vars = task_vars
        self.templar = templar
        self.loader = play.get_loader()
        self.manager = play.get_variable_manager()
        self.inventory = ansible_internals.inventory_of(self.manager)
        self.documents = documents_of(self.loader)

    def inventory_folders(self) -> list[str]:
        sources = [source for source in self.task_vars.get("ansible_inventory_sources", []) if os.path.exists(source)]
        return [source if os.path.isdir(source) else os.path.dirname(source) for source in sources]

    def play_folders(self) -> list[str]:
        return [self.loader.get_basedir()]
