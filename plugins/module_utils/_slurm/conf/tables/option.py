"""The shape of one row in the option tables."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from ...software.versions import ALWAYS, NEVER, Version


class Option(NamedTuple):
    """One key of one of Slurm's files, over all releases."""

    name: str
    # "bool", "int", "float", "time", "string", or "record" for a key that leads a line of further keys.
    kind: str
    bits: int = 0
    is_list: bool = False
    since: Version = ALWAYS
    # The first release that reads the key and does nothing with it, and the first that refuses it.
    ignored_from: Version = NEVER
    refused_from: Version = NEVER
    # What to write in place of an obsolete key.
    replacement: str | None = None
    repeatable_from: Version = NEVER
    alias_of: str | None = None
    secret: bool = False
    # The words for a YAML true and false. An empty one has no meaning.
    booleans: tuple[str, str] | None = None

    @property
    def repeatable(self) -> bool:
        """Whether any release lets the key take several lines."""
        return self.repeatable_from != NEVER

    def accepted_by(self, version: Version) -> bool:
        return self.since <= version < self.refused_from


YES_NO = ("YES", "NO")
ONE_ZERO = ("1", "0")

text = partial(Option, kind="string")
words = partial(Option, kind="string", is_list=True)
flag = partial(Option, kind="bool", booleans=YES_NO)
int16 = partial(Option, kind="int", bits=16)
int32 = partial(Option, kind="int", bits=32)
int64 = partial(Option, kind="int", bits=64)
real = partial(Option, kind="float")
time = partial(Option, kind="time")
record = partial(Option, kind="record", repeatable_from=ALWAYS)
