"""Finds where a variable that Jinja uses was written, which shows whether it is secret and whether YAML altered it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .ansible_releases import has_lost_origin
from .definitions import Definition, Definitions
from .documents import Source
from .run import Run


class VariableSources:
    def __init__(self, run: Run, hosts: list[str]) -> None:
        self._run = run
        self._hosts = hosts
        # By name and host, with their ranks. None stands for every host.
        self._written: dict[str, dict[str | None, list[tuple[int, Definition]]]] = {}

    def of(self, name: str, host: str, variables: Mapping[str, Any]) -> Source:
        """`variables` are the host's."""
        raw = variables[name]
        if not has_lost_origin(raw):
            return self._run.documents.locate(raw, name)
        by_host = self._definitions_of(name)
        winner = max([*by_host[None], *by_host[host]], key=lambda ranked: ranked[0], default=None)
        if winner and type(winner[1].raw) is type(raw) and winner[1].raw == raw:
            return winner[1].source()
        return self._run.documents.locate(raw, name, next(key for key in variables if key == name))

    def _definitions_of(self, name: str) -> dict[str | None, list[tuple[int, Definition]]]:
        if name not in self._written:
            by_host = self._written[name] = defaultdict(list)
            for rank, definition in enumerate(Definitions(self._run, (name,), self._hosts).written):
                if definition.name == name:
                    for host in [None] if definition.hosts is None else definition.hosts:
                        by_host[host].append((rank, definition))
        return self._written[name]
