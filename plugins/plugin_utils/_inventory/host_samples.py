"""Chooses the hosts for which a definition's Jinja may give another value. Evaluating it for all would be slow."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from .definitions import Definition, Definitions
from .jinja_text import templates_in, words_in
from .run import Run
from .sizes import size_of

# A name that is neither an attribute nor in quotes.
_OWN_NAME = re.compile(r"""(?<![\w.'"])[A-Za-z_]\w*""")
_DIGITS = re.compile(r"\d+")
_SAME_FOR_ALL = {"groups", "hostvars", "omit", "playbook_dir", "inventory_dir"}
_SAMPLE = 64


class HostSamples:
    def __init__(self, run: Run, hosts: list[str]) -> None:
        self._run = run
        self._hosts = hosts
        self._written: dict[frozenset[str], list[Definition]] = {}

    def of(self, definition: Definition, hosts: Sequence[str]) -> list[str]:
        """Hosts other than the first: one for each way in which the variables that it uses are defined.

        Where it uses a host's own name, groups or facts, also a sample of each group, and the hosts that it names.
        """
        variables = self._run.task_variables(hosts[0])
        templates, names = _reached(definition.raw, variables)
        unwritten = names - {each.name for each in self._definitions(names)}
        is_personal = any(name in variables or name.startswith("ansible_") for name in unwritten)
        if is_personal:
            # As in hostvars[inventory_hostname].rack.
            names = names.union(*map(words_in, templates))
        traits: dict[str, list[Hashable]] = defaultdict(list)
        for each in self._definitions(names):
            if each.hosts and not each.hosts.issuperset(hosts):
                # Equal copies in the files of many hosts are one way to define it.
                trait = (each.name, each.raw) if isinstance(each.raw, (str, int)) else each
                for host in each.hosts:
                    traits[host].append(trait)
        if not traits and not is_personal:
            return []
        named = {word for template in templates for word in re.findall(r"[\w.-]+", template)}
        kinds: dict[Hashable, list[str]] = defaultdict(list)
        for host in hosts:
            own = is_personal and (self._groups(host), host if host in named else _DIGITS.sub("", host))
            kinds[(own, *traits.get(host, ()))].append(host)
        count = max(1, _SAMPLE // 2 // len(kinds))
        samples = ([*kind[:count], *kind[-count:]] if is_personal else kind[:1] for kind in kinds.values())
        return list(dict.fromkeys(host for sample in samples for host in sample if host != hosts[0]))

    def _groups(self, host: str) -> Hashable:
        return frozenset(self._run.inventory.get_host(host).get_groups())

    def _definitions(self, names: frozenset[str]) -> list[Definition]:
        if names not in self._written:
            self._written[names] = (
                Definitions(self._run, tuple(names), self._hosts, exact=True).written if names else []
            )
        return self._written[names]


def _reached(raw: Any, variables: Mapping[str, Any]) -> tuple[list[str], frozenset[str]]:
    """The templates in a value and in the variables that they name in turn, and those names."""
    templates, names = list(templates_in(raw)), set[str]()
    for template in templates:
        found = words_in(template) if "vars" in words_in(template) else _OWN_NAME.findall(template)
        for name in sorted(set(found) - names - _SAME_FOR_ALL):
            names.add(name)
            if name != "vars" and not name.startswith("ansible_") and not size_of(variables.get(name)).fault:
                templates += templates_in(variables.get(name))
    return templates, frozenset(names)
