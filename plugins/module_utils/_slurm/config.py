"""Slurm's files as plain data, in which every key=value knows its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._findings import Finding, Place


class Setting(NamedTuple):
    """One key=value. The key is as it was written; the value has lost its quotes and escapes."""

    key: str
    value: str
    place: Place


# One global setting alone, or a record: NodeName, PartitionName or the like, and then its settings.
Line = Sequence[Setting]


class File(NamedTuple):
    """One of Slurm's files, with what it includes spliced in. Findings about the whole file go to its place."""

    place: Place
    lines: Sequence[Line]
    # What the reader found. check() reports these with its own.
    problems: Sequence[Finding] = ()
    # False when some of it could not be read, so that nothing is reported as missing from it.
    complete: bool = True


class Config(NamedTuple):
    """slurm.conf and the files beside it, each None where there is no such file."""

    slurm: File
    cgroup: File | None = None
    gres: File | None = None
    topology: File | None = None
    slurmdbd: File | None = None
