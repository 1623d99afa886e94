"""What an action plugin can see of its run."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ...module_utils._host.commands import run
from .._ansible import ansible_internals
from .._ansible.ansible_releases import check_origins
from .hiding import Secrets
from .scope import Scope
from .vault_watch import VaultWatch

_PLAY_HOSTS = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts")


class Run(Scope):
    def __init__(self, task: Any, task_vars: Mapping[str, Any], templar: Any) -> None:
        super().__init__(task.get_play(), task, task_vars, templar)
        check_origins(self.loader)
        self.secrets = Secrets()
        self.vault_watch = VaultWatch(self.loader, self.manager)

    def host_variables(self, host: str) -> dict[str, Any]:
        """What `hostvars` holds for a host, not yet templated."""
        return ansible_internals.untemplated_host_variables(self.task_vars, host)

    def task_variables(self, host: str) -> dict[str, Any]:
        """What this task would see on another host."""
        variables = ansible_internals.task_variables(self.manager, self.play, self.task, host)
        play_hosts = {name: self.task_vars[name] for name in _PLAY_HOSTS if name in self.task_vars}
        variables.get("vars", {}).update(play_hosts)
        return {**variables, **play_hosts}

    def has_other_sources(self, host: str, is_ours: Callable[[str], bool]) -> bool:
        """Whether facts, a task or a vars plugin may have given the host one of these variables."""
        names = ansible_internals.names_set_by_tasks(self.manager, host)
        return self._has_other_vars_plugins or any(map(is_ours, names))

    @cached_property
    def _has_other_vars_plugins(self) -> bool:
        return ansible_internals.has_other_vars_plugins()


def commit_of(folders: Sequence[str]) -> str:
    """In words, for the first folder that is in a repository. Empty where none is, or git is missing."""
    for folder in folders:
        status = ("status", "--porcelain=v2", "--branch", "--", ".")
        shown = run("git", "--no-optional-locks", "-C", folder or ".", *status, timeout=10)
        if commit := re.search(r"(?m)^# branch\.oid ([0-9a-f]+)$", shown.out):
            is_edited = any(not line.startswith("#") for line in shown.out.splitlines())
            return f"commit {commit[1]}{' with uncommitted edits' if is_edited else ''}"
    return ""
