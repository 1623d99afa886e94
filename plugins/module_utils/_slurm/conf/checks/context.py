"""What the checks share: the resolved configuration, and the wording of what several of them say."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from ...._findings import Finding, are_opposites, nearest_name
from ...._wording import some
from ...software.versions import NEWEST, Span, Version, version_text
from .. import options
from ..codes import finding, shown
from ..config import Config, File, Setting
from ..options import Option
from ..site import Record, Settings, Site
from ..tables import behaviour
from ..tables.yaml_files import YAML_FILES
from ..topologies import Topology, from_conf, from_yaml
from ..values import leading_int

# A suggestion compares a name with every known one, so a file of thousands of slips gets them only for its first.
_COMPARISON_BUDGET = 100_000
_LONGEST_NAME = 100


class Context(Site):
    def __init__(self, config: Config, version: Version) -> None:
        super().__init__(config, version)
        self.release = f"Slurm {version_text(version)}"
        self.is_beyond_tables = version > NEWEST
        # Whether all of slurm.conf was read, so that what is not in it is really missing.
        self.is_complete = config.slurm.complete
        self._comparisons = 0

    @property
    def has_database(self) -> bool:
        return self.text("AccountingStorageType") == "accounting_storage/slurmdbd"

    @property
    def is_multifactor(self) -> bool:
        default = "priority/multifactor" if self.holds(behaviour.MULTIFACTOR_BY_DEFAULT) else "priority/basic"
        return (self.text("PriorityType") or default) == "priority/multifactor"

    @property
    def max_node_count(self) -> int | None:
        count = self.number("MaxNodeCount")
        return None if count == 0 and self.holds(behaviour.ZERO_MAX_NODE_COUNT_IS_UNSET) else count

    @property
    def linux_namespaces(self) -> Setting | None:
        """The setting that chooses the plugin that reads namespace.yaml."""
        chosen = self.settings.get("NamespaceType") or self.settings.get("JobContainerType")
        return chosen if chosen and chosen.value.rpartition("/")[2] == "linux" else None

    @property
    def job_container_file(self) -> File | None:
        """job_container.conf, unless it is known that no plugin reads it."""
        plugin = self.text("NamespaceType") or self.text("JobContainerType")
        return self.config.job_container if plugin.endswith("tmpfs") or not self.config.slurm.lines else None

    def parameter(self, key: str, word: str) -> int | None:
        """The number after a word of a list such as SchedulerParameters. Slurm reads the word's first mention."""
        __, found, rest = self.text(key).lower().partition(f"{word}=")
        return leading_int(rest) if found else None

    def has_slurmd(self, node: str) -> bool:
        """Whether a slurmd is known to run on the node. If none does, nothing dies of a mistake in its files."""
        if node not in self.nodes:
            return not self.config.slurm.lines
        state = self.nodes[node].settings.get("State")
        return not state or state.value.upper() not in ("CLOUD", "FUTURE")

    @cached_property
    def yaml_files(self) -> dict[str, File]:
        """By name, those that Slurm would read."""
        files = {name: getattr(self.config, row.field) for name, row in YAML_FILES.items() if row.since <= self.version}
        if self.is_complete and not self.linux_namespaces:
            files.pop("namespace.yaml", None)
        return {name: file for name, file in files.items() if file}

    @cached_property
    def topologies(self) -> list[Topology] | None:
        """Those in force, with the default one first. None where topology.yaml could not be read."""
        file = self.yaml_files.get("topology.yaml")
        if file is None:
            return [from_conf(self)]
        return from_yaml(file.root, self.version) if file.root else None

    def holds(self, rule: Span) -> bool:
        return rule.covers(self.version)

    def nearest(self, name: str, known: Collection[str], cutoff: float) -> str | None:
        if self._comparisons > _COMPARISON_BUDGET or len(name) > _LONGEST_NAME:
            return None
        self._comparisons += len(known)
        return nearest_name(name, known, cutoff)

    def likely(self, name: str, known: Collection[str], cutoff: float = 0.75) -> str | None:
        nearest = self.nearest(name, known, cutoff)
        return None if nearest is None or are_opposites(name, nearest) else nearest

    def advice(self, name: str, known: Collection[str], otherwise: str) -> str:
        likely = self.likely(name, known)
        return f"Did you mean {shown(likely)}?" if likely else otherwise

    def advice_on_node(self, name: str) -> str:
        """Numbered names all resemble each other, so only those with the same numbers are candidates."""
        return self.advice(name, self._names_by_numbers.get(_numbers(name), ()), "Define them, or remove them.")

    @cached_property
    def _names_by_numbers(self) -> dict[tuple[str, ...], list[str]]:
        groups: dict[tuple[str, ...], list[str]] = {}
        for name in (*self.nodes, *(record.lead.value for record in self.records["nodeset"])):
            groups.setdefault(_numbers(name), []).append(name)
        return groups

    def unverified(self, what: str, setting: Setting) -> Finding:
        message = f"{what} is not known up to Slurm {version_text(NEWEST)}. Check it in the manual of {self.release}."
        return finding("unverified", message, setting.place)

    def out_of_span(self, span: Span) -> str:
        """The rest of a sentence about something that this release does not have."""
        if self.version < span.since:
            return f"needs Slurm {version_text(span.since)} or newer, and this is {version_text(self.version)}"
        return f"is gone since Slurm {version_text(span.until)}, and this is {version_text(self.version)}"

    def optional_hostlist(self, setting: Setting) -> list[str]:
        """A hostlist that Slurm skips, and does not refuse, when it is bad."""
        names = self.hostlist(setting)
        problem = self.hostlist_problems.get(setting)
        if problem and problem.code == "hostlist-invalid":
            self.hostlist_problems[setting] = finding("value-ignored", problem.message, setting.place)
        return names

    def own_lines(self, lines: Sequence[Record], nodes: Iterable[str]) -> dict[str, list[int]]:
        """For these nodes, and any other that a sibling file names, the positions of the lines that name it."""
        own: dict[str, list[int]] = {name: [] for name in nodes}
        for index, line in enumerate(lines):
            if "NodeName" in line.settings:
                for name in dict.fromkeys(self.optional_hostlist(line.settings["NodeName"])):
                    own.setdefault(name, []).append(index)
        return own

    def undefined_nodes(self, setting: Setting) -> Iterator[Finding]:
        """Reports the nodes that a sibling file's line is for, and that slurm.conf lacks."""
        unknown = [name for name in self.optional_hostlist(setting) if name not in self.nodes]
        # A cluster that takes dynamic nodes has ones that no line defines.
        if unknown and self.knows_every_node and "MaxNodeCount" not in self.settings:
            message = f"This line is for nodes that are not defined: {some(unknown)}. {self.advice_on_node(unknown[0])}"
            yield finding("node-unknown", message, setting.place)

    @cached_property
    def knows_every_node(self) -> bool:
        """False when a NodeName line was lost, so that its nodes are not reported as unknown too."""
        is_garbled = any(len(line) > 1 and not options.find("slurm", line[0].key) for line in self.config.slurm.lines)
        return (
            self.is_complete and not is_garbled and all(self.hostlist(record.lead) for record in self.records["node"])
        )

    def in_force(self, keys: Iterable[tuple[str, str]]) -> Iterator[tuple[str, Option, Setting]]:
        """The settings of these sections and names that the release acts on. It does not look into overridden ones."""
        for section, name in keys:
            option = options.find(section, name)
            if option and option.accepted_by(self.version) and self.version < option.ignored_from:
                found = [settings[name] for settings in self._groups[section] if name in settings]
                repeats = self.repeated.get(name, []) if section == "slurm" else []
                for setting in dict.fromkeys([*repeats, *found]):
                    yield section, option, setting

    def file_of(self, section: str) -> File | None:
        return self.config.slurm if section in self.records else getattr(self.config, section)

    def keys_of(self, section: str) -> list[str]:
        """Those that are written. The keys of oci.conf and acct_gather.conf keep their letter case."""
        return list(dict.fromkeys(key for settings in self._groups[section] for key in settings))

    def settings_of(self, section: str, key: str) -> list[Setting]:
        if section in options.SECTIONS:
            return [setting for __, _option, setting in self.in_force([(section, key)])]
        return [settings[key] for settings in self._groups[section]]

    @cached_property
    def _groups(self) -> dict[str, list[Settings]]:
        records = {**self.records, "gres": self.gres, "topology": self.topology}
        groups = {section: [record.settings for record in records[section]] for section in records}
        for section in ("oci", "acct_gather"):
            file = self.file_of(section)
            groups[section] = [{setting.key: setting for line in file.lines for setting in line}] if file else []
        return {"slurm": [self.settings], "cgroup": [self.cgroup], "slurmdbd": [self.slurmdbd], **groups}


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall("[0-9]+", name))


def pair(setting: Setting) -> str:
    return f"{shown(setting.key)}={shown(setting.value)}"


def some_names(names: Sequence[str]) -> str:
    return some([*map(shown, names[:5]), *names[5:]])
