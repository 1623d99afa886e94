"""What every check reports: a problem, where it is, and how to fix it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

ERROR = "error"
WARNING = "warning"
_WARNINGS_SHOWN = 50
# These are compiled only when they are used, because a lookup imports this file for every host.
_WORD_START = r"(?<=[a-z0-9])(?=[A-Z])"
_SEPARATOR = r"[\W_]"
_NEGATION = r"(?<![a-z])(disabled?|dis|dont|except|ignore|never|no[nt](?![a-z])|no(?!de|ne\b)|skip|un|without)"
_OPPOSITES = (
    *(("allow", "deny"), ("enable", "disable"), ("include", "exclude"), ("min", "max"), ("first", "last")),
    *(("prolog", "epilog"), ("resume", "suspend"), ("start", "stop"), ("_on", "_off"), ("young", "old")),
    *(("ipv4", "ipv6"), ("small", "large")),
)


class Author(Enum):
    """Who has given a value: the site, or else this collection, in one of three ways."""

    SITE = auto()
    DEFAULT = auto()
    PROFILE = auto()
    OS_MAP = auto()


class Place(NamedTuple):
    """Where a value was written. The line is None where the source has no lines, or the whole file is meant."""

    file: str
    line: int | None = None
    author: Author = Author.SITE

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class Finding(NamedTuple):
    """One problem. The code is stable; the message gives the cause and the fix."""

    severity: str
    code: str
    message: str
    file: str
    line: int | None

    def __str__(self) -> str:
        return f"{Place(self.file, self.line)}: {self.severity}: {self.message} [{self.code}]"

    @property
    def without_severity(self) -> str:
        """For Ansible to show as a warning of its own."""
        return f"{Place(self.file, self.line)}: {self.message} [{self.code}]"


def error(code: str, message: str, place: Place) -> Finding:
    return Finding(ERROR, code, message, place.file, place.line)


def warning(code: str, message: str, place: Place) -> Finding:
    return Finding(WARNING, code, message, place.file, place.line)


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == ERROR for finding in findings)


def nearest_name(name: str, known: Iterable[str], cutoff: float) -> str | None:
    """The known name that this one most resembles, in any letter case and whatever the two mean."""
    spellings = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None


def likely_name(name: str, known: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The known name that a misspelt one stands for. Never one that says the opposite, which a reader might take."""
    nearest = nearest_name(name, known, cutoff)
    return None if nearest is None or are_opposites(name, nearest) else nearest


def are_opposites(first: str, second: str) -> bool:
    """Whether two names become more alike once one of them is turned round, as NoHold is to Hold, or Min to Max."""

    def likeness(one: str, other: str) -> float:
        return difflib.SequenceMatcher(None, re.sub(_SEPARATOR, "", one), re.sub(_SEPARATOR, "", other)).ratio()

    first, second = (re.sub(_WORD_START, "_", name).lower() for name in (first, second))
    unturned = likeness(first, second)
    return any(
        likeness(turned, other) > unturned
        for one, other in ((first, second), (second, first))
        for turned in _turned_round(one)
    )


def _turned_round(name: str) -> Iterator[str]:
    for negation in re.finditer(_NEGATION, name):
        yield name[: negation.start()] + name[negation.end() :]
    for word, opposite in _OPPOSITES:
        if word in name:
            yield name.replace(word, opposite, 1)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known name is close."""
    likely = likely_name(name, known)
    return f" Did you mean {likely}?" if likely else ""


def warning_lines(findings: Iterable[Finding]) -> list[str]:
    """For a module to show. Its result has them all, so a flood is cut short."""
    lines = [finding.without_severity for finding in findings if finding.severity == WARNING]
    if len(lines) > _WARNINGS_SHOWN:
        return [
            *lines[:_WARNINGS_SHOWN],
            f"The list is cut short. The result's findings have all {len(lines):,} warnings.",
        ]
    return lines
