"""Lists every definition of some variables in Ansible's order of precedence. Ansible itself keeps only the last."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

from ansible import constants
from ansible.errors import AnsibleError

from ...module_utils._findings import nearest_name
from .._ansible import ansible_internals, ansible_releases
from .documents import Source, from_text
from .scope import Scope
from .sizes import Size, size_of

if TYPE_CHECKING:
    from .run import Run

SUFFIX = "__"
_ABSENT = object()
# How the place of a group's variable starts, where Ansible does not tell its file.
GROUP_LABEL = "(inventory group "


class Tier(IntEnum):
    """Suffixed layers sort by name within a tier."""

    ROLE_DEFAULTS = 0
    INVENTORY = 1
    PLAY = 2
    TASKS = 3
    COMMAND_LINE = 4


class Definition:
    def __init__(
        self, name: str, raw: Any, tier: Tier, hosts: frozenset[str] | None, source: Callable[[], Source]
    ) -> None:
        self.name = name
        self.raw = raw
        self.tier = tier
        # None stands for every host.
        self.hosts = hosts
        # Called only for the definitions that are used, because it parses YAML.
        self.source = source

    def renamed(self, name: str) -> Definition:
        return Definition(name, self.raw, self.tier, self.hosts, self.source)

    @property
    def variable(self) -> str:
        """Its name without a layer's suffix."""
        return self.name.partition(SUFFIX)[0]

    @cached_property
    def size(self) -> Size:
        return size_of(self.raw)


class Gatherer:
    """Finds the definitions in each of Ansible's sources. A subclass says whose, and of which variables."""

    def __init__(self, scope: Scope, play_folders: Iterable[str]) -> None:
        self._scope = scope
        self._play_folders = [os.path.realpath(folder) for folder in play_folders]
        # A folder that Ansible reads twice counts once, at its higher rank.
        folders = [os.path.realpath(folder) for folder in scope.inventory_folders()]
        self._inventory_folders = [
            folder for i, folder in enumerate(folders) if folder not in (*folders[i + 1 :], *self._play_folders)
        ]
        self.files_read: set[str] = set()
        self.files_with_ours: dict[str, None] = {}

    def _is_ours(self, name: str) -> bool:
        raise NotImplementedError

    def _of_folder(self, folder: str, kind: str, members: Mapping[str, Iterable[str]]) -> Iterator[Definition]:
        """From group_vars or host_vars, as `kind` says. `members` has the hosts of each group or host, in order."""
        raise NotImplementedError

    def _of_groups(self, groups: Iterable[Any], members: Mapping[str, Iterable[str]]) -> Iterator[Definition]:
        others = ansible_internals.in_order_of_precedence(group for group in groups if group.name != "all")
        for step in constants.VARIABLE_PRECEDENCE:
            whom, __, where = step.partition("_")
            chosen = [self._scope.inventory.groups["all"]] if whom == "all" else others
            if where == "inventory":
                for group in chosen:
                    label = f"{GROUP_LABEL}{group.name})"
                    yield from self._located(group.vars, Tier.INVENTORY, members[group.name], label)
                continue
            for folder in self._play_folders if where == "plugins_play" else self._inventory_folders:
                yield from self._of_folder(folder, "group_vars", {group.name: members[group.name] for group in chosen})

    def _of_host_vars(self, hosts: Iterable[str]) -> Iterator[Definition]:
        for folder in (*self._inventory_folders, *self._play_folders):
            yield from self._of_folder(folder, "host_vars", {host: [host] for host in hosts})

    def _of_files(self, folder: str, owner: str, hosts: Iterable[str]) -> Iterator[Definition]:
        for path in self._scope.loader.find_vars_files(folder, owner):
            yield from self._of_file(path, Tier.INVENTORY, hosts)

    def _of_file(self, path: str, tier: Tier, hosts: Iterable[str] | None) -> Iterator[Definition]:
        variables = ansible_releases.variables_in_file(self._scope.loader, path)
        self.files_read.add(path)
        owners = None if hosts is None else frozenset(hosts)
        # One of vars_files may be a list of maps.
        maps = variables if isinstance(variables, list) else [variables]
        for index, each in enumerate(maps):
            for name, raw in self._ours(each):
                self.files_with_ours[path] = None
                source = partial(self._source_in_file, path, name, index, len(maps))
                yield Definition(str(name), raw, tier, owners, source)

    def _source_in_file(self, path: str, name: str, index: int, count: int) -> Source:
        document = self._scope.documents.file(path)
        return (document if document.pairs() else document.items(count)[index]).entry(name)

    def _of_play(self) -> Iterator[Definition]:
        play, loader = self._scope.play, self._scope.loader
        for variables in ansible_internals.play_variables(play):
            yield from self._located(variables, Tier.PLAY, None, "(play variables)")
        earlier: list[str] = []
        for entry in play.get_vars_files():
            for name in entry if isinstance(entry, list) else [entry]:
                try:
                    if ansible_releases.is_template(name):
                        variables = self._variables_for_file_name(earlier)
                        name = ansible_releases.Evaluator(self._scope.templar, loader, variables).value_of(name)
                    path = loader.path_dwim_relative_stack(play.get_search_path(), "vars", "".join(str(name)))
                except AnsibleError:
                    # Ansible has already reported or accepted the missing file, and tries the next name.
                    continue
                yield from self._of_file(path, Tier.PLAY, None)
                earlier.append(path)
                break

    def _variables_for_file_name(self, earlier: list[str]) -> Mapping[str, Any]:
        """For Jinja in the name of one of vars_files. `earlier` has the paths of those before it."""
        return self._scope.task_vars

    def _of_command_line(self) -> Iterator[Definition]:
        last: dict[str, Any] = {}
        for option in ansible_internals.extra_vars_as_typed():
            found: Iterable[Definition] = ()
            if option.startswith("@"):
                found = self._of_file(self._scope.loader.path_dwim(option[1:]), Tier.COMMAND_LINE, None)
            elif option.startswith("{"):
                found = (
                    Definition(str(name), raw, Tier.COMMAND_LINE, None, partial(_source_in_option, option, name))
                    for name, raw in self._ours(_loaded(self._scope.loader, option))
                )
            for definition in found:
                last = ansible_internals.combined(last, {definition.name: definition.raw})
                yield definition
        yield from self._located(
            changed(last, self._scope.manager.extra_vars), Tier.COMMAND_LINE, None, "(command line)"
        )

    def _located(
        self, variables: Mapping[str, Any], tier: Tier, hosts: Iterable[str] | None, label: str
    ) -> Iterator[Definition]:
        for name, raw in self._ours(variables):
            owners = None if hosts is None else frozenset(hosts)
            yield Definition(str(name), raw, tier, owners, partial(self._scope.documents.locate, raw, label, name))

    def _ours(self, variables: Any) -> list[tuple[str, Any]]:
        """The names are Ansible's own objects, which know their lines."""
        if not isinstance(variables, Mapping):
            return []
        return [(name, variables[name]) for name in variables if self._is_ours(str(name))]


class Definitions(Gatherer):
    """The definitions of the variables whose names start like one of the prefixes, for the given hosts."""

    def __init__(self, run: Run, prefixes: tuple[str, ...], hosts: list[str], exact: bool = False) -> None:
        """With `exact`, the prefixes are whole names."""
        super().__init__(run, run.play_folders())
        self._run = run
        self._exact = exact
        self._prefixes = prefixes
        self._hosts = hosts
        self._shared: dict[tuple[str, Tier, str], Definition] = {}
        self._owners: dict[Definition, list[str]] = defaultdict(list)
        self._listings: dict[str, set[str]] = {}
        self.owners_read: set[str] = set()

        self._inventory = [*self._of_groups(run.inventory.groups.values(), run.task_vars["groups"]), *self._of_hosts()]
        self._command_line = list(self._of_command_line())
        self._settle_owners()
        self._below_tasks = [*self._of_role_defaults(), *self._inventory, *self._of_play()]

    @property
    def written(self) -> list[Definition]:
        """Without those that show only when Ansible is asked for a host's variables, which is slow."""
        return [*self._below_tasks, *self._command_line]

    @cached_property
    def all(self) -> list[Definition]:
        tasks = list(self._unexplained_in_hostvars(self._hosts, [*self._inventory, *self._command_line]))
        self._settle_owners()
        known = [*self._below_tasks, *tasks]
        return [*known, *self._unexplained_in_task(known, self._command_line), *self._command_line]

    def _of_hosts(self) -> Iterator[Definition]:
        for host in self._hosts:
            yield from self._of_one_host(self._run.inventory.get_host(host).vars, Tier.INVENTORY, host)
        yield from self._of_host_vars(self._hosts)

    def _of_folder(self, folder: str, kind: str, members: Mapping[str, Iterable[str]]) -> Iterator[Definition]:
        folder = f"{folder}/{kind}"
        if folder not in self._listings:
            names = os.listdir(folder) if os.path.isdir(folder) else []
            # Only a shortcut, so it errs on the side of asking Ansible: some file systems ignore letter case.
            extensions = ("", *constants.YAML_FILENAME_EXTENSIONS)
            self._listings[folder] = {name.removesuffix(end).casefold() for name in names for end in extensions}
        for owner, hosts in members.items():
            if owner.casefold() in self._listings[folder] and hosts:
                self.owners_read.add(owner)
                yield from self._of_files(folder, owner, hosts)

    def _of_one_host(self, variables: Mapping[str, Any], tier: Tier, host: str) -> Iterator[Definition]:
        """A flattened inventory repeats a group's layer on each host: equal copies are one layer."""
        for definition in self._located(variables, tier, [host], f"(variables of {host})"):
            shared = self._shared.setdefault((definition.name, tier, repr(definition.raw)), definition)
            self._owners[shared].append(host)
            if shared is definition:
                yield definition

    def _settle_owners(self) -> None:
        for definition, hosts in self._owners.items():
            definition.hosts = frozenset(hosts)
        self._owners.clear()

    def _of_role_defaults(self) -> Iterator[Definition]:
        for role in self._run.play.get_roles():
            yield from self._located(role.get_default_vars(), Tier.ROLE_DEFAULTS, None, "(role defaults)")

    def _unexplained_in_hostvars(self, hosts: list[str], known: list[Definition]) -> Iterator[Definition]:
        """What set_fact, include_vars or another vars plugin gave a host shows as a value that no file explains."""
        applying: dict[str, list[Definition]] = {host: [] for host in hosts}
        for definition in known:
            for host in hosts if definition.hosts is None else definition.hosts:
                applying.get(host, []).append(definition)
        # Asking Ansible is slow, so one host that holds no surprise speaks for those that are defined like it.
        explained: set[Hashable] = set()
        for host in hosts:
            kind = self._kind(host, applying[host])
            if kind not in explained:
                unexplained = changed(winners(applying[host]), dict(self._ours(self._run.host_variables(host))))
                explained.update(() if unexplained else [kind])
                yield from self._of_one_host(unexplained, Tier.TASKS, host)

    def _kind(self, host: str, definitions: list[Definition]) -> Hashable:
        if self._run.has_other_sources(host, self._is_ours):
            return host
        return frozenset(self._run.inventory.get_host(host).get_groups()), tuple(d.name for d in definitions)

    def _unexplained_in_task(self, known: list[Definition], command_line: list[Definition]) -> Iterator[Definition]:
        """Role parameters and task variables hold for every host, but show only in this task's own variables."""
        host = self._run.task_vars["inventory_hostname"]
        expected = winners(d for d in (*known, *command_line) if d.hosts is None or host in d.hosts)
        actual = dict(self._ours(self._run.task_vars))
        unexplained = changed(self._run.host_variables(host), changed(expected, actual))
        yield from self._located(unexplained, Tier.TASKS, None, "(task variables)")

    def _is_ours(self, name: str) -> bool:
        return name in self._prefixes if self._exact else _starts_like(name, self._prefixes)


@cache
def _starts_like(name: str, prefixes: tuple[str, ...]) -> bool:
    """In any letter case, or with a slip, so that a misspelt name can be reported. Private names never do."""
    starts = ((name[: len(prefix)], prefix) for prefix in prefixes)
    return name.startswith(prefixes) or (
        name[:1] != "_" and any(nearest_name(own, [ours], 0.75) for own, ours in starts)
    )


@lru_cache(maxsize=16)
def _loaded(loader: Any, option: str) -> Any:
    """One template may call the lookup many times."""
    return loader.load(option)


def _source_in_option(option: str, name: str) -> Source:
    return from_text("(command line)", option).entry(name)


def winners(definitions: Iterable[Definition]) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for definition in definitions:
        variables = ansible_internals.combined(variables, {definition.name: definition.raw})
    return variables


def changed(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> dict[str, Any]:
    return {name: raw for name, raw in actual.items() if _differs(expected.get(name, _ABSENT), raw)}


def _differs(expected: object, actual: object) -> bool:
    """Comparing two values expands their aliases, so two that are both too large count as one."""
    # A comparison would also open a vaulted value, whose password may be missing.
    if expected is _ABSENT:
        return True
    return expected is not actual and not (size_of(expected).fault and size_of(actual).fault) and expected != actual
