"""What is in force once Slurm has applied DEFAULT lines, aliases and repeats. Every value keeps its place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

from ..._findings import Finding
from ..hostlist import HostlistError, expand
from ..software.versions import NEWEST, Version
from . import options
from .codes import finding, shown
from .config import Config, File, Line, Setting
from .tables import behaviour
from .values import split, to_bool, to_int

# Over all the hostlists of one configuration. A few short lines could otherwise fill the memory.
MAX_EXPANDED_NAMES = 3_000_000

# By Slurm's documented spelling of the key.
Settings = dict[str, Setting]

# The section of the keys that may follow each record key of slurm.conf.
RECORD_SECTIONS = {
    "DownNodes": "downnodes",
    "FrontendName": "frontend",
    "NodeName": "node",
    "NodeSet": "nodeset",
    "PartitionName": "partition",
    "PowerAction": "poweraction",
}
# Lists whose entries go to a line's nodes by position.
PAIRED_KEYS = ("NodeHostname", "NodeAddr", "BcastAddr", "Port")
# Most hostlists of a large file are one plain name, which needs no parsing.
_ONE_NAME = re.compile(r"[A-Za-z0-9_.-]{1,15}")
_FUNCTION = re.compile(r"([a-z]+)\{([^}]*)\}")


class TooManyNames(Exception):
    """The hostlists are past their limit, and nothing more can be worked out."""

    def __init__(self, problem: Finding) -> None:
        super().__init__(problem.message)
        self.problem = problem


class Record(NamedTuple):
    """A line such as NodeName's: its first pair, and the others with what they inherit."""

    lead: Setting
    settings: Settings


class Site:
    """A Config as one release understands it. Keys that the tables lack are kept as they were written."""

    def __init__(self, config: Config, version: Version) -> None:
        self.config = config
        self.version = version
        # The last value of each global key, and every value of those that may repeat.
        self.settings: Settings = {}
        self.repeated: dict[str, list[Setting]] = {}
        self.records: dict[str, list[Record]] = {section: [] for section in RECORD_SECTIONS.values()}
        self.default_lines: dict[str, list[Record]] = {section: [] for section in behaviour.NOT_INHERITED}
        self.cgroup = self._flat("cgroup", config.cgroup)
        self.slurmdbd = self._flat("slurmdbd", config.slurmdbd)
        self.gres = self._plain_records("gres", config.gres)
        self.job_container = self._plain_records("job_container", config.job_container)
        self.topology = self._plain_records("topology", config.topology)
        # Grows as hostlists are asked for.
        self.hostlist_problems: dict[Setting, Finding] = {}
        self._hostlists: dict[Setting, list[str]] = {}
        # Thousands of lines may have the same devices.
        self._names_in = cache(partial(expand, suffixes=behaviour.HOSTLIST_SUFFIXES.covers(version)))
        self._splits: dict[Setting, tuple[list[str], set[int]]] = {}
        self._expanded = 0
        self._sort_lines(config.slurm.lines)

    def text(self, key: str) -> str:
        """A global setting's value, or nothing."""
        return self.settings[key].value if key in self.settings else ""

    def words(self, key: str) -> set[str]:
        """The items of a global list setting, in lower case."""
        return set(split(self.text(key).lower()))

    def number(self, key: str) -> int | None:
        """A global integer setting, where it is set and well formed."""
        option = options.find("slurm", key)
        return to_int(self.text(key), option.bits) if option and key in self.settings else None

    @property
    def select_type(self) -> str:
        default = "select/cons_tres" if behaviour.CONS_TRES_BY_DEFAULT.covers(self.version) else "select/linear"
        return self.text("SelectType") or default

    def hostlist(self, setting: Setting) -> list[str]:
        """The names in a setting's value, not to be changed. A bad hostlist has none, and goes to hostlist_problems."""
        if _ONE_NAME.fullmatch(setting.value):
            return [setting.value]
        if setting not in self._hostlists:
            self._hostlists[setting] = self._expand(setting)
        return self._hostlists[setting]

    def _expand(self, setting: Setting) -> list[str]:
        try:
            names = self._names_in(setting.value)
        except HostlistError as error:
            cause = f"{shown(setting.value)} is not a hostlist." if "=" in setting.value else error
            self.hostlist_problems[setting] = finding("hostlist-invalid", f"{setting.key}: {cause}", setting.place)
            return []
        return self._counted(names, setting)

    def _counted(self, names: list[str], setting: Setting) -> list[str]:
        self._expanded += len(names)
        if self._expanded > MAX_EXPANDED_NAMES:
            message = f"The hostlists hold over {MAX_EXPANDED_NAMES:,} names in all. Check their ranges."
            raise TooManyNames(finding("limit-exceeded", message, setting.place))
        return names

    def paired_list(self, setting: Setting) -> list[str]:
        """The entries of one of PAIRED_KEYS. A range of ports needs no brackets."""
        text = setting.value
        if setting.key.lower() == "port" and not text.startswith("[") and ("-" in text or "," in text):
            setting = setting._replace(value=f"[{text}]")
        return self.hostlist(setting)

    @cached_property
    def nodes(self) -> dict[str, Record]:
        """The line that first defines each node."""
        nodes: dict[str, Record] = {}
        for record in self.records["node"]:
            for name in self.hostlist(record.lead):
                nodes.setdefault(name, record)
        return nodes

    @cached_property
    def default_partitions(self) -> list[Record]:
        """The partitions that claim to be the default. The last one is."""
        claims = (record for record in self.records["partition"] if "Default" in record.settings)
        return [record for record in claims if to_bool(record.settings["Default"].value)]

    def members(self, nodes: Setting) -> Iterator[tuple[Setting, Iterable[str]]]:
        """The names that a partition's Nodes stands for, in groups, each with the setting that lists it."""
        if nodes.value.upper() == "ALL":
            yield nodes, self.nodes
            return
        pending = [(nodes, -1)]
        seen: set[int] = set()
        while pending:
            source, position = pending.pop()
            plain, nodesets = self._split_off_nodesets(source, position)
            yield source, plain
            for index in nodesets - seen:
                settings = self.records["nodeset"][index].settings
                feature, listed = settings.get("Feature"), settings.get("Nodes")
                if feature:
                    yield feature, self._nodes_by_feature.get(feature.value, ())
                if listed and listed.value.upper() == "ALL" and behaviour.NODESET_OF_ALL.covers(self.version):
                    yield listed, self.nodes
                elif listed:
                    pending.append((listed, index))
            seen |= nodesets

    def _split_off_nodesets(self, source: Setting, position: int) -> tuple[list[str], set[int]]:
        """Slurm looks each NodeSet up once, in the file's order, so one may name only those below it."""
        if source not in self._splits:
            plain, nodesets = self._splits.setdefault(source, ([], set()))
            for name in self.hostlist(source):
                index = self._nodeset_positions.get(name, -1)
                if index > position and index not in nodesets:
                    nodesets.add(index)
                else:
                    plain += self._counted(self._call(name), source) if "{" in name else [name]
        return self._splits[source]

    def _call(self, name: str) -> list[str]:
        """The nodes of feature{name}. Those that need the topology, such as switch{name}, are left as written."""
        call = _FUNCTION.fullmatch(name)
        if call and call[1] == "feature" and behaviour.HOSTLIST_FUNCTIONS.covers(self.version):
            return self._nodes_by_feature.get(call[2], [])
        return [name]

    @cached_property
    def _nodeset_positions(self) -> dict[str, int]:
        return {record.lead.value: index for index, record in reversed(list(enumerate(self.records["nodeset"])))}

    @cached_property
    def _nodes_by_feature(self) -> dict[str, list[str]]:
        by_feature: dict[str, list[str]] = {}
        for name, record in self.nodes.items():
            if "Features" in record.settings:
                for feature in split(record.settings["Features"].value):
                    by_feature.setdefault(feature, []).append(name)
        return by_feature

    def _sort_lines(self, lines: Iterable[Line]) -> None:
        inherited: dict[str, Settings] = {section: {} for section in self.records}
        for line in lines:
            lead = line[0]
            option = options.find("slurm", lead.key)
            section = RECORD_SECTIONS.get(option.name) if option else None
            if section is None:
                # Slurm refuses a second key on the line, but it should not be reported as missing as well.
                self.settings.update(_by_name("slurm", line))
                if option and option.repeatable_from <= self.version:
                    self.repeated.setdefault(option.name, []).append(lead)
                continue
            own = _by_name(section, line[1:])
            if section in self.default_lines and lead.value.upper() == "DEFAULT":
                self.default_lines[section].append(Record(lead, own))
                # Within the tables an unknown key is an error, and copying it to every later line would only be slow.
                known = (name for name in own if options.find(section, name) or self.version > NEWEST)
                kept = {name: own[name] for name in known if self.inherits(section, name)}
                inherited[section] = {**inherited[section], **kept}
            else:
                self.records[section].append(Record(lead, _apply_aliases(section, inherited[section], own)))
        self.settings = _apply_aliases("slurm", {}, self.settings)

    def inherits(self, section: str, name: str) -> bool:
        """Whether later lines take this key from a DEFAULT line."""
        span = behaviour.NOT_INHERITED[section].get(name)
        return span is None or not span.covers(self.version)

    @staticmethod
    def _flat(section: str, file: File | None) -> Settings:
        return _by_name(section, (setting for line in file.lines for setting in line)) if file else {}

    @staticmethod
    def _plain_records(section: str, file: File | None) -> list[Record]:
        """Lines with nothing to inherit. Their settings have the first pair too."""
        lines = file.lines if file else ()
        return [Record(line[0], _apply_aliases(section, {}, _by_name(section, line))) for line in lines]


def _by_name(section: str, settings: Iterable[Setting]) -> Settings:
    spelling = options.SPELLINGS[section]
    return {spelling.get(setting.key.lower(), setting.key): setting for setting in settings}


def _apply_aliases(section: str, inherited: Settings, own: Settings) -> Settings:
    settings = {**inherited, **own}
    for alias, name in options.ALIASES[section].items():
        if alias not in settings:
            continue
        setting = settings.pop(alias)
        # The proper name wins, even from a DEFAULT line. Feature and Link are the exceptions.
        if name not in settings or (alias in ("Feature", "Link") and (alias in own or name not in own)):
            settings[name] = setting
    return settings
