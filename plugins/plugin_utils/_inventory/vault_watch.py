"""Notices Jinja that reaches a vault without naming one of the host's variables: by a lookup, or through hostvars."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from . import ansible_internals

_INDIRECT = frozenset({"hostvars", "vars", "lookup", "query", "q"})
# A shorter text may be part of a result by chance.
_SHORTEST_KNOWN = 6


class VaultWatch:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        # Ansible decrypts a value only once, so later uses are known by their template or by their result.
        self.opened: set[str] = set()
        self._templates: set[str] = set()

    @contextmanager
    def during(self, template: str) -> Iterator[None]:
        def note(content: bytes) -> None:
            self.opened.add(content.decode(errors="replace").strip())
            self._templates.add(template)

        with ansible_internals.watching_vaults(note):
            yield

    def has_reached_vault(self, template: str, words: Collection[str], result: object) -> bool:
        """`words` are those of the template, and of the variables that it names."""
        if template in self._templates:
            return True
        if _INDIRECT.isdisjoint(words) and not any(word.startswith("ansible_") for word in words):
            return False
        # 'vault_' ~ name builds a variable's name.
        starts = tuple(word for word in words if word.endswith("_"))
        if any(name in words or name.startswith(starts) for name in self._names_in_vaulted_files):
            return True
        return any(len(text) >= _SHORTEST_KNOWN and text in str(result) for text in self.opened)

    @cached_property
    def _names_in_vaulted_files(self) -> set[str]:
        files = ansible_internals.vaulted_files_read(self._loader)
        return {str(name) for variables in files if isinstance(variables, Mapping) for name in variables}
