"""Notices Jinja that reaches a vault in a way that leaves no origin: by a lookup, through hostvars, or in set_fact."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import yaml
from ansible.errors import AnsibleError

from .._ansible import ansible_internals
from .._ansible.ansible_releases import is_encrypted
from .documents import from_text

_LOOKUPS = frozenset({"lookup", "query", "q"})
_INDIRECT = _LOOKUPS | {"hostvars", "vars"}
# A shorter text may be part of a result by chance.
_SHORTEST_KNOWN = 6
GIVE_PASSWORD = "Give its password with --ask-vault-pass or --vault-password-file."


def has_any(text: str, secrets: Collection[str]) -> bool:
    return text in secrets or any(len(secret) >= _SHORTEST_KNOWN and secret in text for secret in secrets)


def _holds_variables(text: str) -> bool:
    return isinstance(from_text("", text).node, yaml.MappingNode)


class VaultWatch:
    def __init__(self, loader: Any, manager: Any = None) -> None:
        """Only `texts_to_look_for` needs the manager."""
        self._loader = loader
        self._manager = manager
        # Ansible decrypts a value only once, so later uses are known by their template or by their result.
        self.opened: set[str] = set()
        self._opened_by: dict[str, set[str]] = defaultdict(set)
        # Hosts share most of their variables. Each object is kept, so that no other gets its id.
        self._searched: dict[int, object] = {}
        self._vaulted: set[str] = set()

    @contextmanager
    def during(self, template: str) -> Iterator[None]:
        def note(content: bytes) -> None:
            self.opened.add(text := content.decode(errors="replace").strip())
            self._opened_by[template].add(text)

        with ansible_internals.watching_vaults(note):
            yield

    def has_reached_vault(self, template: str, words: Collection[str], result: object) -> bool:
        """`words` are those of the template, and of the variables that it names."""
        # Ansible also opens a host's files of variables on the way to any one of them.
        has_lookup = not _LOOKUPS.isdisjoint(words)
        if any(has_lookup or not _holds_variables(text) for text in self._opened_by.get(template, ())):
            return True
        if _INDIRECT.isdisjoint(words) and not any(word.startswith("ansible_") for word in words):
            return False
        # 'vault_' ~ name builds a variable's name.
        starts = tuple(word for word in words if word.endswith("_"))
        if any(name in words or name.startswith(starts) for name in self._names_in_vaulted_files):
            return True
        return has_any(str(result), self.opened)

    def texts_to_look_for(self, name: str, host: str, variables: Callable[[], Mapping[str, Any]]) -> set[str]:
        """Those that the host's vaults hold, if a task has set the variable. Its Jinja is gone by now."""
        has_vault = ansible_internals.vault_passwords(self._loader)
        if not has_vault or name not in ansible_internals.names_set_by_tasks(self._manager, host):
            return set()
        return self.texts_in_vaults(variables())

    def texts_in_vaults(self, variables: Mapping[str, Any]) -> set[str]:
        """Of the encrypted files that Ansible has read, and of these variables."""
        for content in self._vaulted_files:
            self._search(content, is_vaulted=True)
        for key, value in variables.items():
            if key not in ("groups", "hostvars", "vars"):
                self._search(value, is_vaulted=False)
        return self._vaulted | self.opened

    def _search(self, value: Any, is_vaulted: bool) -> None:
        if is_encrypted(value):
            # A vault whose password is missing has given nothing to any task.
            with suppress(AnsibleError):
                self.opened.add(str(value).strip())
        elif isinstance(value, str) and is_vaulted:
            self._vaulted.add(value.strip())
        elif isinstance(value, (dict, list)) and id(value) not in self._searched:
            self._searched[id(value)] = value
            for child in value.values() if isinstance(value, dict) else value:
                self._search(child, is_vaulted)

    @cached_property
    def _vaulted_files(self) -> list[Any]:
        return ansible_internals.vaulted_files_read(self._loader)

    @cached_property
    def _names_in_vaulted_files(self) -> set[str]:
        files = self._vaulted_files
        return {str(name) for variables in files if isinstance(variables, Mapping) for name in variables}
