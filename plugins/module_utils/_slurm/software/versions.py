"""Slurm's releases, as pairs that compare in release order."""

from __future__ import annotations

import re
from typing import NamedTuple

Version = tuple[int, int]

V20_11: Version = (20, 11)
V21_08: Version = (21, 8)
V22_05: Version = (22, 5)
V23_02: Version = (23, 2)
V23_11: Version = (23, 11)
V24_05: Version = (24, 5)
V24_11: Version = (24, 11)
V25_05: Version = (25, 5)
V25_11: Version = (25, 11)
V26_05: Version = (26, 5)

RELEASES = (V21_08, V22_05, V23_02, V23_11, V24_05, V24_11, V25_05, V25_11, V26_05)
OLDEST = RELEASES[0]
NEWEST = RELEASES[-1]
# Bounds for what every release has.
ALWAYS: Version = (0, 0)
NEVER: Version = (100, 0)

_VERSION = re.compile(r"([0-9]{2})\.(0[1-9]|1[0-2])(?:[.-][0-9][\w.+~-]*)?")


def parse_version(text: str) -> Version:
    """The release that a version such as "24.11.5" belongs to."""
    match = _VERSION.fullmatch(text.strip())
    if not match:
        raise ValueError(f'"{text}" is not a Slurm version. Write one such as "24.11" or "23.02.8", in quotes.')
    return int(match[1]), int(match[2])


def release_of_package(text: str) -> Version | None:
    """The release in a package's version, such as 1:24.11.5-4."""
    match = re.search(r"(?<![\d.])(\d\d)\.(\d\d)\b", text)
    return (int(match[1]), int(match[2])) if match else None


def version_text(version: Version) -> str:
    return f"{version[0]}.{version[1]:02}"


def releases_between(older: Version, newer: Version) -> int:
    """How many releases it takes to get from one to the other. Past the table, Slurm has one every six months."""
    known = sum(older < release <= newer for release in (V20_11, *RELEASES))
    start = max(older, NEWEST)
    months = (newer[0] - start[0]) * 12 + newer[1] - start[1]
    return known + max(0, -(-months // 6))


def is_compatible(newer: Version, older: Version) -> bool:
    """Whether `newer` understands the messages and saved state of `older`. Releases before the table do not count."""
    return V20_11 <= older <= newer and releases_between(older, newer) <= (3 if newer >= V24_11 else 2)


class Span(NamedTuple):
    """The releases from `since` up to, but not including, `until`."""

    since: Version = ALWAYS
    until: Version = NEVER

    def covers(self, version: Version) -> bool:
        return self.since <= version < self.until


EVERY_RELEASE = Span()
NO_RELEASE = Span(since=NEVER)
