"""What the checks share: the resolved configuration, and the wording of what several of them say."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from ..._findings import Finding, likely_name
from .. import options
from ..codes import finding, shown
from ..config import Config, Setting
from ..options import Option
from ..site import Site
from ..versions import NEWEST, Span, Version, version_text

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

    def holds(self, rule: Span) -> bool:
        return rule.covers(self.version)

    def likely(self, name: str, known: Collection[str], cutoff: float = 0.75) -> str | None:
        if self._comparisons > _COMPARISON_BUDGET or len(name) > _LONGEST_NAME:
            return None
        self._comparisons += len(known)
        return likely_name(name, known, cutoff)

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

    @cached_property
    def knows_every_node(self) -> bool:
        """False when a NodeName line was lost, so that its nodes are not reported as unknown too."""
        return self.is_complete and all(self.hostlist(record.lead) for record in self.records["node"])

    @cached_property
    def in_force(self) -> list[tuple[str, Option, Setting]]:
        """Each setting that this release acts on, once, with its section. Slurm does not look into overridden ones."""
        found = []
        for section, settings in self._groups():
            for name, setting in dict.fromkeys(settings):
                option = options.find(section, name)
                if option and option.accepted_by(self.version) and self.version < option.ignored_from:
                    found.append((section, option, setting))
        return found

    def _groups(self) -> Iterator[tuple[str, list[tuple[str, Setting]]]]:
        yield "slurm", list(self.settings.items())
        yield "cgroup", list(self.cgroup.items())
        yield "slurmdbd", list(self.slurmdbd.items())
        for section, records in {**self.records, "gres": self.gres}.items():
            # Numbers are most of a large file, and are checked where they are written.
            numbers = options.INTEGERS[section]
            yield section, [item for record in records for item in record.settings.items() if item[0] not in numbers]


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall("[0-9]+", name))


def pair(setting: Setting) -> str:
    return f"{shown(setting.key)}={shown(setting.value)}"


def some(names: Sequence[str]) -> str:
    """A few of the names, for a message."""
    listed = ", ".join(shown(name) for name in names[:5])
    return listed if len(names) <= 5 else f"{listed} and {len(names) - 5:,} more"
