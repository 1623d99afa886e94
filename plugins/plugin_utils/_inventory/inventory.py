"""The inventory as the rest of the collection sees it: groups, layers and plain variables, all plain data."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from ansible.errors import AnsibleError

from ...module_utils._findings import Finding, Place, has_errors, warning
from .._ansible import ansible_internals
from .._layers.differences import evaluated_apart
from .._layers.value import Layer, Value
from .definitions import Definition, Definitions
from .evaluate import Evaluation, VariableSources
from .host_facts import HostFacts
from .host_samples import HostSamples
from .hostlist_budget import HostlistBudget
from .readers import read_in_files
from .run import Run
from .sizes import repeats_too_much
from .strays import Slip, invisible_findings, strays, unused
from .vault_watch import GIVE_PASSWORD

_NOT_HOSTS = re.compile(r"\.|(group|host)_vars$")
# A vault writes its content in hexadecimal twice over, in lines, after a header, a salt and a checksum.
_VAULT_GROWTH = 5
_VAULT_HEADER = 4096


class UnusableFile(Exception):
    """Its text ends a sentence that starts with the file's name."""


class FileTooLarge(UnusableFile):
    """It gives no fix, because that depends on what the file is for."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"is larger than {max_bytes:,} bytes.")


class Inventory:
    """Faults met while reading collect in `findings`."""

    def __init__(self, run: Run, prefixes: tuple[str, ...], groups: Collection[str], hosts: Sequence[str] = ()) -> None:
        """Reads the variables that start with one of `prefixes`, for the members of `groups` and for `hosts`."""
        self.groups: dict[str, list[str]] = {
            str(name): [str(host) for host in members] for name, members in run.task_vars["groups"].items()
        }
        self.hosts = list(dict.fromkeys([*(host for name in groups for host in self.groups.get(name, [])), *hosts]))
        self.findings: list[Finding] = []
        # Where findings about hosts and groups point.
        self.place = Place(next(iter(run.task_vars.get("ansible_inventory_sources", [])), "(inventory)"))
        # Set once a cluster's machines are known, or assumed.
        self.host_facts: HostFacts | None = None
        self.secrets = run.secrets
        names = {name: Value(None, self.place) for name in (*self.groups, *self.groups.get("all", ()))}
        self.secrets.add_variable("groups", Value(names, self.place), has_secret=False)
        self.run = run
        self._host_samples = HostSamples(run, self.hosts)
        self._compared: dict[tuple[Definition, str], list[Finding]] = {}
        self._definitions = Definitions(run, prefixes, self.hosts)
        self.findings += invisible_findings(run, self._definitions, prefixes)
        self._sources = VariableSources(run, self.hosts)
        self._may_repeat = not repeats_too_much(definition.size for definition in self._definitions.all)
        self._hostlists = HostlistBudget()
        self._values: dict[tuple[Definition, str | None], Value | None] = {}
        self._of_variable: dict[str, list[Definition]] = defaultdict(list)
        self._of_host: dict[str, dict[str, list[Definition]]] = {}
        self._translations: dict[Definition, Callable[[Value], Value | None]] = {}
        for definition in sorted(self._definitions.all, key=lambda definition: (definition.tier, definition.name)):
            self._of_variable[definition.variable].append(definition)

    def add_to_group(self, group: str, hosts: Iterable[str]) -> None:
        if hosts := list(hosts):
            self.groups[group] = list(dict.fromkeys([*self.groups.get(group, []), *hosts]))

    def written_members(self, group: str) -> set[str]:
        """Without those that add_to_group has put there."""
        return set(self.run.task_vars["groups"].get(group, ()))

    def translate(self, theirs: str, ours: str, convert: Callable[[Value], Value | None]) -> None:
        """Reads another variable's definitions, converted, as the lowest layers of ours; or reshapes ours."""
        copies = [d.renamed(d.name.replace(theirs, ours, 1)) for d in self._of_variable.get(theirs, [])]
        self._translations.update(dict.fromkeys(copies, convert))
        if copies:
            self._of_variable[ours] = copies if theirs == ours else [*copies, *self._of_variable[ours]]

    def cluster_layers(self, variable: str, hosts: Sequence[str]) -> list[Layer]:
        """The layers of all these hosts, lowest first. Jinja is read as the first host of each layer reads it."""
        rank = {host: position for position, host in enumerate(hosts)}
        layers = []
        for definition in self._of_variable.get(variable, []):
            owners = None if definition.hosts is None else frozenset(filter(rank.__contains__, definition.hosts))
            if owners is None or owners:
                value = self._value(definition, min(owners, key=rank.__getitem__) if owners else hosts[0])
                layers += [Layer(value, owners)] if value else []
        return layers

    def per_host_findings(self, variable: str, hosts: Sequence[str]) -> list[Finding]:
        """Where Jinja in the layers that cluster_layers has given would give another value for another host."""
        templated = [each for each in self._of_variable.get(variable, []) if (each, None) not in self._values]
        rank = {host: position for position, host in enumerate(hosts if templated else ())}
        findings = []
        for definition in templated:
            members = hosts if definition.hosts is None else filter(rank.__contains__, definition.hosts)
            owners = sorted(members, key=rank.__getitem__)
            if len(owners) > 1 and self._values.get(key := (definition, owners[0])):
                if key not in self._compared:
                    self._compared[key] = self._first_difference(definition, owners)
                findings += self._compared[key]
        return findings

    def _first_difference(self, definition: Definition, hosts: list[str]) -> list[Finding]:
        def read_as(host: str) -> Value | None:
            faults: list[Finding] = []
            value = Evaluation(self.run, self._sources, host, faults, self.host_facts).of(definition, self._may_repeat)
            return None if has_errors(faults) else value

        others = self._host_samples.of(definition, hosts)
        first = read_as(hosts[0]) if others else None
        for host in others:
            other = first and read_as(host)
            if first and other and (found := list(evaluated_apart(definition.name, (hosts[0], first), (host, other)))):
                return found
        return []

    def host_layers(self, variable: str, host: str) -> list[Value]:
        """One host's layers, lowest first. Hosts that share a layer without Jinja get the same object."""
        values = (self._value(definition, host) for definition in self._applying(variable, host))
        return [value for value in values if value]

    def plain(self, variable: str, host: str) -> Value | None:
        """The definition that wins for a host, as for any Ansible variable."""
        definitions = [definition for definition in self._applying(variable, host) if definition.name == variable]
        return self._value(definitions[-1], host) if definitions else None

    def file(self, name: str, max_bytes: int) -> bytes | None:
        """A file that a variable names, opened if it is vaulted. None if there is none. Raises UnusableFile."""
        path = self.find(name)
        if path is None:
            return None
        try:
            is_vaulted = ansible_internals.is_vaulted(path)
            if path.stat().st_size > (max_bytes * _VAULT_GROWTH + _VAULT_HEADER if is_vaulted else max_bytes):
                raise FileTooLarge(max_bytes)
            content = self._decrypted(path) if is_vaulted else _start_of(path, max_bytes + 1)
        except OSError as failure:
            raise UnusableFile(f"cannot be read: {failure.strerror}. Let the user who runs Ansible read it.") from None
        if len(content) > max_bytes:
            raise FileTooLarge(max_bytes)
        return content

    def _decrypted(self, path: Path) -> bytes:
        try:
            return ansible_internals.decrypted(self.run.loader, path.read_bytes())
        except (AnsibleError, ValueError) as failure:
            cause = str(getattr(failure, "message", failure)).rstrip(".")
            raise UnusableFile(f"cannot be decrypted: {cause}. {GIVE_PASSWORD}") from None

    def is_vaulted(self, name: str) -> bool:
        """False for a file that cannot be read, which `file` reports."""
        path = self.find(name)
        return path is not None and os.access(path, os.R_OK) and ansible_internals.is_vaulted(path)

    def report_if_exposed(self, name: str, place: Place) -> None:
        """For a secret file. Ansible has parsed the inventory's folder before a playbook starts, and has said so."""
        path = self.find(name)
        sources = [Path(source).resolve() for source in self.run.task_vars.get("ansible_inventory_sources", [])]
        inside = [path.resolve().relative_to(s) for s in sources if path and path.resolve().is_relative_to(s)]
        if any(not any(map(_NOT_HOSTS.match, relative.parts)) for relative in inside):
            message = (
                f"Ansible reads {name} as a list of hosts, also if it is vaulted, and may print what it holds. "
                f"Move it out of the folder that -i names, and give its path from there, such as ../{Path(name).name}."
            )
            self.findings.append(warning("key-exposed", message, place))

    def find(self, name: str) -> Path | None:
        """Beside the inventory or the playbook, or in their files/, or else from the working directory."""
        folders = [*self.run.inventory_folders(), *self.run.play_folders()]
        paths = (Path(folder, os.path.expanduser(name)) for folder in (*(f"{f}/files" for f in folders), *folders, "."))
        return next((path.absolute() for path in paths if os.path.isfile(path)), None)

    def strays(self, layered: Collection[str], plain: Collection[str], slip: Slip) -> list[Finding]:
        """Layers that would be lost in silence."""
        return strays(self.run, self._definitions, frozenset(self.hosts), layered, plain, slip)

    @property
    def definitions(self) -> list[Definition]:
        """Also of the variables whose names only start like ours."""
        return self._definitions.all

    def tried(self, definition: Definition) -> Value | None:
        """The value for one of our hosts, if it has one. It may be the site's own, so its faults are not reported."""
        host = next((host for host in self.hosts if definition.hosts is None or host in definition.hosts), None)
        if host is None:
            return None
        return Evaluation(self.run, self._sources, host, [], self.host_facts).of(definition, self._may_repeat)

    def listed(self, variable: str) -> set[str]:
        """The names in all its definitions together, as they are written."""
        written = (each.raw for each in self._of_variable.get(variable, []) if not each.size.fault)
        return {name for raw in written for name in re.findall(r"[\w.-]+", str(raw))}

    def unread(self, names: Collection[str], own_names: str) -> set[str]:
        """Those that none of the site's variables and files reads, and that the variable `own_names` does not list."""
        others = self._of_variable.keys() - names
        suspects = set(unused(list(names), self._definitions, others)) - self.listed(own_names)
        return suspects - read_in_files(self.run, suspects)

    def unused(self, pattern: re.Pattern[str], known: Collection[str]) -> dict[str, Place]:
        """The variables that match, are not `known`, and that no Jinja in a known one reads."""
        names = [name for name in self._of_variable if name not in known and pattern.match(name)]
        return {name: self._of_variable[name][0].source().place for name in unused(names, self._definitions, known)}

    def _applying(self, variable: str, host: str) -> list[Definition]:
        if variable not in self._of_variable:
            return []
        if variable not in self._of_host:
            self._of_host[variable] = defaultdict(list)
            for definition in self._of_variable[variable]:
                for owner in self.hosts if definition.hosts is None else definition.hosts:
                    self._of_host[variable][owner].append(definition)
        return self._of_host[variable][host]

    def _value(self, definition: Definition, host: str) -> Value | None:
        for key in ((definition, None), (definition, host)):
            if key in self._values:
                return self._values[key]
        findings: list[Finding] = []
        evaluation = Evaluation(self.run, self._sources, host, findings, self.host_facts)
        value = evaluation.of(definition, self._may_repeat)
        if value and definition in self._translations:
            value = self._translations[definition](value)
            if value:
                self.secrets.add_variable(definition.name, value, any(leaf.secret for leaf in value.leaves()))
        if value and (excess := self._hostlists.spend(definition.name, value)):
            findings += excess
            value = None
        self._values[definition, None if evaluation.is_constant else host] = value
        # A faulty expression in a group's file fails for each of its hosts; once is enough.
        reported = {(finding.code, finding.file, finding.line) for finding in self.findings} if findings else set()
        self.findings += [finding for finding in findings if (finding.code, finding.file, finding.line) not in reported]
        return value


def _start_of(path: Path, count: int) -> bytes:
    """A file may be longer than its size says, as those under /proc are."""
    with path.open("rb") as stream:
        return stream.read(count)
