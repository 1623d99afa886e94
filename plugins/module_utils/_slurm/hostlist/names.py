"""What a hostlist can hold, and how its names sort."""

from __future__ import annotations

import re

# Slurm's limits, the same from 21.08 to 26.05.
MAX_RANGE = 65_536
MAX_LEADING_VALUES = 65_536
MAX_ITEMS = 262_144
# Slurm keeps a number in an unsigned long, whose highest value marks an empty range.
MAX_NUMBER = 2**64 - 2

# The collection's own limits. Together they bound the memory that a typo can take.
MAX_NAMES = 1_000_000
MAX_NAME_LENGTH = 255

DIGITS = "0123456789"
NUMBER = re.compile(r"([0-9]+)")
_FORBIDDEN = re.compile(r"[\s,\[\]\x00-\x1f\x7f]")


class HostlistError(ValueError):
    """A hostlist or a name that Slurm would refuse or misread. The message gives the cause and the fix."""


def quoted(text: str) -> str:
    """The text for a message, cut short: a hostlist can run to megabytes."""
    return repr(text if len(text) <= 80 else f"{text[:50]}...{text[-20:]}")


def check_name(name: str) -> None:
    """Refuse a name that would not come back from a hostlist as it went in."""
    if not name:
        raise HostlistError("A host name is empty. Remove it from the list.")
    forbidden = _FORBIDDEN.search(name)
    if forbidden:
        raise HostlistError(
            f"The host name {quoted(name)} contains {forbidden.group()!r}. "
            "Give each host by itself, without commas, brackets, white space or control characters."
        )
    if len(name) > MAX_NAME_LENGTH:
        raise HostlistError(f"The host name {quoted(name)} has more than {MAX_NAME_LENGTH} characters. Shorten it.")
    if int(name[len(name.rstrip(DIGITS)) :] or 0) > MAX_NUMBER:
        raise HostlistError(
            f"The host name {quoted(name)} ends in a number above {MAX_NUMBER}, the highest that Slurm can count to. "
            "Use a smaller number, or end the name with a letter."
        )


def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts n2 before n10. The name itself settles ties, as between n01 and n1."""
    parts = NUMBER.split(name)
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts)), name
