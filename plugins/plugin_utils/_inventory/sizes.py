"""Measures what YAML aliases and hostlists stand for without expanding them, so that too much is refused at once."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...module_utils._findings import Finding, Place, error
from ...module_utils._slurm.conf.site import MAX_EXPANDED_NAMES
from ...module_utils._slurm.conf.tables.behaviour import MAX_NODES
from ...module_utils._slurm.hostlist import HostlistError, count
from .._layers.rules import split_key
from .._layers.value import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY, Value

# Twice what Slurm allows from 24.11, because earlier releases set no limit.
MAX_LISTED_NAMES = 2 * MAX_NODES
# A long text counts as several values, because an alias repeats it as cheaply as a short one.
_CHARACTERS_IN_A_VALUE = 256
_HOSTLIST_KEYS = frozenset(("nodes", "nodename", "nodehostname", "nodeaddr", "bcastaddr", "switches", "file"))
_RANGE = re.compile(r"\[[0-9]")


class Size(NamedTuple):
    """Of a loaded value, with its aliases expanded."""

    values: int
    depth: int
    # The values that only aliases add.
    repeated: int

    @property
    def fault(self) -> str | None:
        return TOO_DEEP if self.depth > MAX_DEPTH else TOO_MANY if self.values > MAX_VALUES else None


def size_of(raw: object) -> Size:
    """Visits what an alias names only once."""
    known: dict[int, tuple[int, int]] = {}
    repeated = 0

    def measure(item: object, level: int) -> tuple[int, int]:
        nonlocal repeated
        if id(item) in known:
            repeated += known[id(item)][0] - 1
            return known[id(item)]
        if isinstance(item, str):
            if len(item) < _CHARACTERS_IN_A_VALUE:
                return 1, 0
            return known.setdefault(id(item), (1 + len(item) // _CHARACTERS_IN_A_VALUE, 0))
        if not isinstance(item, (Mapping, list, tuple)):
            return 1, 0
        # This stands while its children are measured, so only a value that contains itself meets it.
        known[id(item)] = (1, MAX_DEPTH + 1)
        if level <= MAX_DEPTH:
            children = [measure(child, level + 1) for child in (item.values() if isinstance(item, Mapping) else item)]
            known[id(item)] = (1 + sum(n for n, __ in children), max((depth + 1 for __, depth in children), default=0))
        return known[id(item)]

    values, depth = measure(raw, 0)
    return Size(values, depth, repeated)


def repeats_too_much(sizes: Iterable[Size]) -> bool:
    """Whether layers that are each within the limits add up to too much."""
    return sum(size.repeated for size in sizes if not size.fault) > MAX_VALUES


class HostlistBudget:
    """Counts the names in the hostlists of one inventory's layers."""

    def __init__(self) -> None:
        # A layer with Jinja is read once for each host, and counts once.
        self._counts: dict[tuple[str, Place], int] = {}
        self._total = 0

    def spend(self, variable: str, layer: Value) -> list[Finding]:
        """A layer with findings must not be used, and costs nothing."""
        counts = {listed: _count(listed[0]) for listed in _hostlists(layer) if listed not in self._counts}
        findings = []
        for (__, place), names in counts.items():
            if names > MAX_LISTED_NAMES:
                message = (
                    f"A hostlist in {variable} has {names:,} names, and one in an inventory may have "
                    f"{MAX_LISTED_NAMES:,}. Check its ranges for a typo."
                )
                findings.append(error("limit-exceeded", message, place))
        total = self._total + sum(counts.values())
        if not findings and total > MAX_EXPANDED_NAMES:
            message = (
                f"With {variable}, the inventory's hostlists hold {total:,} names, and the limit is "
                f"{MAX_EXPANDED_NAMES:,}. Check their ranges, or use ALL or a NodeSet for nodes that are often listed."
            )
            findings.append(error("limit-exceeded", message, layer.place))
        if not findings:
            self._counts.update(counts)
            self._total = total
        return findings


def _hostlists(value: Value) -> Iterator[tuple[str, Place]]:
    """Those with a range, among a layer's keys and under the keys that take one."""
    if value.is_list:
        for item in value.data:
            yield from _hostlists(item)
    if value.is_map:
        for key, child in value.data.items():
            name = split_key(key)[0]
            if _RANGE.search(name):
                yield name, child.place
            if name.lower() in _HOSTLIST_KEYS and not child.is_map:
                text = ",".join(str(leaf.data) for leaf in child.leaves())
                yield from [(text, child.place)] if _RANGE.search(text) else []
            elif child.is_map or child.is_list:
                yield from _hostlists(child)


def _count(hostlist: str) -> int:
    """A malformed hostlist is reported where it is used."""
    try:
        return count(hostlist)
    except HostlistError:
        return 0
