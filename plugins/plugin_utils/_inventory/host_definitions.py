"""Lists every definition of any one variable that a task sees on one host, in Ansible's order of precedence."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from .._ansible import ansible_internals, ansible_releases
from .definitions import SUFFIX, Definition, Gatherer, Tier, changed, winners
from .documents import Source
from .scope import Scope


def host_of(variables: Mapping[str, Any]) -> str | None:
    """Whose variables these are. Those of a delegate have the name of the task's own host, except in their `vars`."""
    host = variables.get("vars", {}).get("inventory_hostname") or variables.get("inventory_hostname")
    return None if host is None else str(host)


def _identity(raw: Any) -> Hashable:
    """The same for each copy of a definition, such as one that is read through a link, or again by include_vars."""
    origin = ansible_releases.origin_of(raw)
    if origin and origin.column and os.path.isabs(origin.path):
        return origin._replace(path=os.path.realpath(origin.path))
    return id(raw)


class HostDefinitions(Gatherer):
    def __init__(self, scope: Scope, name: str, others: Collection[str] = ()) -> None:
        """`others` are further variables to gather, by their whole names."""
        # What Jinja reads through `hostvars` has no play, and so neither roles nor the play's variables.
        self._is_in_play = "ansible_play_name" in scope.task_vars
        self._task = scope.task if self._is_in_play else None
        super().__init__(scope, ansible_internals.playbook_folders(scope.manager, self._task))
        self._name = name
        self._others = others
        self._start_of_suffixed = name + SUFFIX
        self._plugins = list(ansible_internals.vars_plugins())
        host = host_of(scope.task_vars)
        self._host = scope.inventory.get_host(host) if host else None

    def all(self) -> list[Definition]:
        """Lowest first. One that Ansible reads several times, such as a role's defaults, counts at its highest rank."""
        latest: dict[tuple[str, Hashable], Definition] = {}
        for definition in self._with_repeats():
            latest.pop(key := (definition.name, _identity(definition.raw)), None)
            latest[key] = definition
        found = [*latest.values(), *self._unexplained(latest.values())]
        return sorted(filter(self._is_layer, found), key=lambda definition: (definition.tier, definition.name))

    def is_from_set_fact(self, definition: Definition) -> bool:
        if not self._host or definition.tier != Tier.TASKS or definition.name != self._name:
            return False
        __, facts = ansible_internals.variables_set_by_tasks(self._scope.manager, self._host.name)
        return self._name in facts and facts[self._name] is definition.raw

    def below_play(self) -> Iterator[Definition]:
        scope, host = self._scope, self._host
        if self._is_in_play:
            defaults = ansible_internals.role_defaults(scope.play, self._task)
            yield from self._of_each(defaults, Tier.ROLE_DEFAULTS, "(role defaults)")
        if host:
            yield from self._of_groups(host.get_groups(), defaultdict(tuple))
            yield from self._of_each([host.vars], Tier.INVENTORY, f"(variables of {host.name})")
            yield from self._of_host_vars([host.name])
            facts = ansible_releases.facts_of(scope.manager, host.name)
            yield from self._of_each([facts], Tier.INVENTORY, f"(facts of {host.name})")

    def _with_repeats(self) -> Iterator[Definition]:
        yield from self.below_play()
        if self._is_in_play:
            yield from self._of_play()
        yield from self._of_each(self._above_play(), Tier.TASKS, "(task variables)")
        if self._ours(self._scope.manager.extra_vars):
            yield from self._of_command_line()

    def _above_play(self) -> Iterator[Mapping[str, Any]]:
        if self._is_in_play:
            yield from ansible_internals.role_and_task_variables(self._scope.play, self._task)
        if self._host:
            yield from ansible_internals.variables_set_by_tasks(self._scope.manager, self._host.name)
        yield from ansible_internals.parameters(self._task)

    def _variables_for_file_name(self, earlier: list[str]) -> Mapping[str, Any]:
        """Ansible has named the file without what roles and tasks set, which might name another."""
        scope = self._scope
        later = {name for variables in self._above_play() for name in variables} - scope.manager.extra_vars.keys()
        lower = winners(HostDefinitions(scope, self._name, later).below_play()) if later else {}
        for variables in (
            scope.play.get_vars(),
            *(ansible_releases.variables_in_file(scope.loader, p) for p in earlier),
        ):
            lower.update(variables if isinstance(variables, Mapping) else {})
        kept = {name: raw for name, raw in scope.task_vars.items() if name not in later}
        return {**lower, **kept}

    def _unexplained(self, known: Iterable[Definition]) -> Iterator[Definition]:
        """The value that Ansible has chosen is the highest layer wherever it is from, as is a loop's variable."""
        expected = winners(known)
        # Ansible reads some files anew each time, and a comparison would open their vaulted values.
        actual = {
            name: raw
            for name, raw in self._ours(self._scope.task_vars)
            if not (origin := ansible_releases.origin_of(raw))
            or origin != ansible_releases.origin_of(expected.get(name))
        }
        return self._located(changed(expected, actual), Tier.COMMAND_LINE, None, "(task variables)")

    def _of_each(self, sets: Iterable[Any], tier: Tier, label: str) -> Iterator[Definition]:
        for variables in sets:
            yield from self._located(variables, tier, None, label)

    def _of_folder(self, folder: str, kind: str, members: Mapping[str, Iterable[str]]) -> Iterator[Definition]:
        for plugin in self._plugins:
            if plugin:
                yield from self._of_plugin(plugin, folder, kind, members)
            elif os.path.isdir(path := f"{folder}/{kind}"):
                # A host's name may be the path of a chroot.
                for owner in (owner for owner in members if not owner.startswith(os.sep)):
                    yield from self._of_files(path, owner, ())

    def _of_plugin(self, plugin: Any, folder: str, kind: str, owners: Iterable[str]) -> Iterator[Definition]:
        """Such plugins mostly serve secrets, and say nothing of their files."""
        for owner in owners:
            entity = self._scope.inventory.groups[owner] if kind == "group_vars" else self._host
            source = partial(Source, f"(vars plugin {plugin.ansible_name}, for {owner})", secret=True)
            for name, raw in self._ours(plugin.get_vars(self._scope.loader, folder, [entity])):
                yield Definition(str(name), raw, Tier.INVENTORY, None, source)

    def _is_ours(self, name: str) -> bool:
        return name == self._name or name.startswith(self._start_of_suffixed) or name in self._others

    def _is_layer(self, definition: Definition) -> bool:
        """Some roles name all their variables with two underscores, as in app__port."""
        suffix = definition.name[len(self._start_of_suffixed) :]
        return not suffix or suffix[0].isdigit() or isinstance(definition.raw, Mapping)
