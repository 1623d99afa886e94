"""Counts what an inventory's hostlists stand for without expanding them, so that too much is refused at once."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._findings import Finding, Place, error
from ...module_utils._slurm.conf.site import MAX_EXPANDED_NAMES
from ...module_utils._slurm.conf.tables.behaviour import MAX_NODES
from ...module_utils._slurm.hostlist import HostlistError, count
from .._layers.rules import split_key
from .._layers.value import Value

# Twice what Slurm allows from 24.11, because earlier releases set no limit.
MAX_LISTED_NAMES = 2 * MAX_NODES
_HOSTLIST_KEYS = frozenset(("nodes", "nodename", "nodehostname", "nodeaddr", "bcastaddr", "switches", "file"))
_RANGE = re.compile(r"\[[0-9]")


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
