"""Reads a hostlist as Slurm does."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from .names import (
    MAX_ITEMS,
    MAX_LEADING_VALUES,
    MAX_NAME_LENGTH,
    MAX_NAMES,
    MAX_NUMBER,
    MAX_RANGE,
    HostlistError,
    check_name,
    quoted,
)

_TERM = re.compile(r"(?:[^ \t\n,\[]+|\[[^\]]*\]?)+")
_BRACKET = re.compile(r"\[([^\[\]]*)\]")
# Slurm reads "1-" as "1".
_ITEM = re.compile(r"([0-9]+)(?:-([0-9]*))?")
_INVENTORY_RANGE = re.compile(r"[0-9]+:[0-9]+")


class _Range(NamedTuple):
    low: int
    high: int
    width: int


class _Term(NamedTuple):
    """One entry of a hostlist: brackets, and the text before, between and after them."""

    texts: list[str]
    brackets: list[list[_Range]]


def expand(text: str, *, suffixes: bool = True) -> list[str]:
    """The names in Slurm's order, duplicates kept. Without suffixes, n[1-2]-ib is refused as it is before 23.11."""
    return [name for term in _terms(text, suffixes) for name in _names(term)]


def count(text: str) -> int:
    """How many names expand would give, without building any."""
    return sum(math.prod(map(_size, term.brackets)) for term in _terms(text, suffixes=True))


def _terms(text: str, suffixes: bool) -> list[_Term]:
    terms = []
    total = 0
    for source in _TERM.findall(text):
        term = _parse_term(source, suffixes)
        terms.append(term)
        total += math.prod(map(_size, term.brackets))
        if total > MAX_NAMES:
            raise HostlistError(
                f"The hostlist {quoted(text)} has more than {MAX_NAMES:,} names. Check its ranges for a typo."
            )
    return terms


def _parse_term(source: str, suffixes: bool) -> _Term:
    if "[" not in source and "]" not in source:
        check_name(source)
        return _Term([source], [])
    parts = _BRACKET.split(source)
    texts = parts[::2]
    if any("[" in text or "]" in text for text in texts):
        raise _malformed(source, "its brackets do not pair up", "Close each [ with one ], and do not nest them")
    brackets = [_parse_bracket(source, bracket) for bracket in parts[1::2]]
    if brackets and texts[-1] and not suffixes:
        raise _malformed(
            source,
            "Slurm before 23.11 allows no text after the last bracket",
            "List the names one by one, or end them with a bracket, as in n[1-2]-ib[0]",
        )
    if any(_size(bracket) > MAX_LEADING_VALUES for bracket in brackets[:-1]):
        raise _malformed(
            source,
            f"Slurm allows {MAX_LEADING_VALUES:,} values in a bracket that is not the last",
            "Split it into several entries",
        )
    # The longest name stands for all of them, so that nothing is built before it is known to be good.
    check_name("".join(text + _longest(bracket) for text, bracket in zip(texts, brackets)) + texts[-1])
    return _Term(texts, brackets)


def _parse_bracket(source: str, bracket: str) -> list[_Range]:
    items = bracket.split(",")
    if len(items) > MAX_ITEMS:
        raise _malformed(source, f"Slurm allows {MAX_ITEMS:,} items in a bracket", "Split it into several entries")
    return [_parse_item(source, item) for item in items]


def _parse_item(source: str, item: str) -> _Range:
    match = _ITEM.fullmatch(item)
    if not match and _INVENTORY_RANGE.fullmatch(item):
        raise _malformed(source, f"{quoted(item)} is a range in Ansible's form", f"Write {item.replace(':', '-')}")
    if not match:
        raise _malformed(
            source,
            f"{quoted(item)} is neither a number nor a range",
            "Write numbers and ranges with commas between them and no spaces, as in n[1-4,7]",
        )
    first, last = match[1], match[2] or match[1]
    if max(len(first), len(last)) > MAX_NAME_LENGTH or int(last) > MAX_NUMBER:
        raise _malformed(source, f"{quoted(item)} is too large a number", f"Keep to {MAX_NUMBER} or less")
    low, high = int(first), int(last)
    if low > high:
        raise _malformed(source, f"the range {item} runs backwards", f"Write {last}-{first}")
    if high - low >= MAX_RANGE:
        raise _malformed(
            source,
            f"the range {item} has more than the {MAX_RANGE:,} values that Slurm allows",
            "Check it for a typo, or split it, as in n[1-65536,65537-70000]",
        )
    return _Range(low, high, len(first))


def _malformed(source: str, cause: str, fix: str) -> HostlistError:
    return HostlistError(f"The hostlist {quoted(source)} is not valid: {cause}. {fix}.")


def _size(bracket: list[_Range]) -> int:
    return sum(high - low + 1 for low, high, __ in bracket)


def _longest(bracket: list[_Range]) -> str:
    return max((str(high).zfill(width) for __, high, width in bracket), key=lambda digits: (len(digits), digits))


def _values(bracket: list[_Range]) -> list[str]:
    return [str(number).zfill(width) for low, high, width in bracket for number in range(low, high + 1)]


def _names(term: _Term) -> list[str]:
    if not term.brackets:
        return term.texts
    # Slurm's order: the last bracket varies fastest, then the first, then the second, and so on.
    stems = [term.texts[0]]
    for bracket, text in zip(term.brackets[:-1], term.texts[1:]):
        stems = [stem + value + text for value in _values(bracket) for stem in stems]
    endings = [value + term.texts[-1] for value in _values(term.brackets[-1])]
    return [stem + ending for stem in stems for ending in endings]
