"""What an action plugin can see of its run. Tests pin each private part of the variable manager that it uses."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from typing import Any

from ansible import constants
from ansible.plugins import vars as built_in_plugins
from ansible.plugins.loader import vars_loader

from .documents import Documents

_PLAY_HOSTS = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts")


class Run:
    def __init__(self, task: Any, task_vars: Mapping[str, Any], templar: Any) -> None:
        self.task = task
        self.play = task.get_play()
        self.task_vars = task_vars
        self.templar = templar
        self.loader = task.get_loader()
        self.manager = task.get_variable_manager()
        # Nothing public gives a group's depth and priority, on which precedence rests.
        self.inventory = self.manager._inventory
        self.documents = Documents(self.loader)

    def host_variables(self, host: str) -> dict[str, Any]:
        """What `hostvars` holds for a host, not yet templated."""
        variables: dict[str, Any] = self.task_vars["hostvars"].raw_get(host)
        return variables

    def task_variables(self, host: str) -> dict[str, Any]:
        """What this task would see on another host."""
        # Left to itself, Ansible lists the play's hosts anew for each of them.
        alone = {"_hosts": [host], "_hosts_all": [host]}
        variables = self.manager.get_vars(play=self.play, host=self.inventory.get_host(host), task=self.task, **alone)
        play_hosts = {name: self.task_vars[name] for name in _PLAY_HOSTS if name in self.task_vars}
        variables.get("vars", {}).update(play_hosts)
        return {**variables, **play_hosts}

    def has_other_sources(self, host: str, prefixes: tuple[str, ...]) -> bool:
        """Whether facts, a task or a vars plugin may have given the host one of these variables."""
        manager = self.manager
        facts = manager._fact_cache.get(host) if manager._fact_cache.contains(host) else ()
        names = chain(facts, manager._vars_cache.get(host, ()), manager._nonpersistent_fact_cache.get(host, ()))
        return self._has_other_vars_plugins or any(str(name).startswith(prefixes) for name in names)

    def inventory_folders(self) -> list[str]:
        sources = [source for source in self.task_vars.get("ansible_inventory_sources", []) if os.path.exists(source)]
        return [source if os.path.isdir(source) else os.path.dirname(source) for source in sources]

    def play_folders(self) -> list[str]:
        return [self.loader.get_basedir()]

    @cached_property
    def _has_other_vars_plugins(self) -> bool:
        enabled = {name.removeprefix("ansible.builtin.") for name in constants.VARIABLE_PLUGINS_ENABLED}
        folders = {os.path.dirname(path) for path in vars_loader.all(path_only=True)}
        return enabled != {"host_group_vars"} or folders != {os.path.dirname(built_in_plugins.__file__)}
