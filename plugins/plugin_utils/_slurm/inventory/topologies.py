"""Reads slurm_topology, which holds either the switches or blocks of one topology, or several topologies by name."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._findings import Finding, Place, did_you_mean, error
from ..._layers.merge import is_map_or_null
from ..._layers.value import Value
from .spelling import text_of
from .variables import BLOCK_SIZES

_TYPES = ("tree", "block", "ring", "flat")
_DEFAULT = "cluster_default"
_KEYS = (*_TYPES, _DEFAULT)


class DeclaredTopology(NamedTuple):
    # Empty for the one whose units stand directly in slurm_topology.
    name: str
    # Empty where TopologyPlugin decides.
    type: str
    # Its switches, blocks or rings, by name.
    units: dict[str, Value]
    block_sizes: Value | None
    is_default: bool
    place: Place


def declared_topologies(merged: Value, findings: list[Finding]) -> list[DeclaredTopology]:
    """One that is faulty is reported and left out."""
    entries = merged.entries()
    named = {name: entry for name, entry in entries.items() if _is_topology(entry)}
    if not named:
        return [_with_units("", "", merged, findings)]
    if stray := next((name for name in entries if name not in named), None):
        first = next(iter(named))
        message = (
            f"slurm_topology.{stray} belongs to no topology, but {first} at {named[first].place} is a named topology. "
            f"Move it under a topology's tree, block or ring, or give it one of {', '.join(_TYPES)} to make it one."
        )
        findings.append(error("topology-conflict", message, entries[stray].place))
    return [found for name, entry in named.items() if (found := _named(name, entry, findings))]


def _is_topology(entry: Value) -> bool:
    """No setting of a switch is a map, so one with a map in it is a topology with a misspelt type."""
    return entry.is_map and any(str(key).lower() in _KEYS or value.is_map for key, value in entry.entries().items())


def _named(name: str, entry: Value, findings: list[Finding]) -> DeclaredTopology | None:
    label = f"slurm_topology.{name}"
    given = {str(key).lower(): value for key, value in entry.entries().items()}
    faults = [
        error("topology-invalid", f"{label} {fault}", value.place)
        for key, value in given.items()
        if (fault := _fault(key, value))
    ]
    types = [key for key in _TYPES if key in given and given[key].data is not False]
    if len(types) != 1 and not faults:
        message = f"{label} has {' and '.join(types) or 'no type'}. Give it exactly one of {', '.join(_TYPES)}."
        faults.append(error("topology-invalid", message, entry.place))
    findings += faults
    if faults or not text_of("A topology's name", Value(name, entry.place), findings):
        return None
    body = Value({}, entry.place) if types == ["flat"] else given[types[0]]
    is_default = _DEFAULT in given and given[_DEFAULT].data
    return _with_units(name, types[0], body, findings)._replace(is_default=is_default, place=entry.place)


def _fault(key: str, value: Value) -> str:
    if key not in _KEYS:
        return f"is a topology, which takes {', '.join(_KEYS)}, and not {key}.{did_you_mean(key, _KEYS)}"
    if key in ("flat", _DEFAULT):
        return "" if isinstance(value.data, bool) else f"needs true or false for {key}, without quotes."
    return "" if value.is_map else f"needs a map by name under {key}, such as `rack1: {{groups: [rack1]}}`."


def _with_units(name: str, kind: str, body: Value, findings: list[Finding]) -> DeclaredTopology:
    label = ".".join(filter(None, ("slurm_topology", name, kind)))
    units, sizes = {}, None
    for key, entry in body.entries().items():
        if str(key).lower() == BLOCK_SIZES.lower() and not entry.is_map:
            sizes = entry
            continue
        is_named = text_of(f"A name in {label}", Value(key, entry.place), findings)
        if is_map_or_null(f"{label}.{key}", entry, findings) and is_named:
            units[key] = entry
    if sizes and kind not in ("", "block"):
        message = f"{label} has {BLOCK_SIZES}, which only blocks take. Remove it, or make the topology a block."
        findings.append(error("topology-invalid", message, sizes.place))
        sizes = None
    return DeclaredTopology(name, kind, units, sizes, False, body.place)
