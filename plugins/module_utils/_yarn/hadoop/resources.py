"""Hadoop's three notations for an amount of resources. Each parser raises ValueError where Hadoop throws."""

from __future__ import annotations

import re
from collections.abc import Collection

from . import java
from .versions import Hadoop

MEMORY = "memory-mb"
VCORES = "vcores"

# Amounts by resource name. None of it, as Hadoop means that, is the empty map.
Resources = dict[str, int]
# Amounts by resource name, each with its unit: "%", "w" or "" for absolute.
Vector = dict[str, tuple[float, str]]


_ABSOLUTE = re.compile(r"\[([\w.,\-= /]+)\]$", re.ASCII)
_VECTOR = re.compile(r"\[([\w.,\-%/]+(?:=[\w.,\-%/]{2,})*=[\w.,\-%/]+)\]$", re.ASCII)
_UNIFORM = re.compile(r"([0-9.]+)(.*)")
_ALLOCATION = re.compile(r"([^=]+)=([0-9]+)\s?([MmGg]?)", re.ASCII)
_ALIASES = {"memory": MEMORY, "gpu": "yarn.io/gpu", "fpga": "yarn.io/fpga"}
_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

# Each unit, in units of 1e-12.
_UNITS: dict[str, int] = {
    **{unit: 1000**power for power, unit in enumerate(("p", "n", "u", "m", "", "k", "M", "G", "T", "P"))},
    **{unit: 10**12 * 1024**power for power, unit in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi"), 1)},
}


def is_absolute(text: str) -> bool:
    return _ABSOLUTE.match(text) is not None


def is_vector(text: str) -> bool:
    return _VECTOR.match(text.replace(" ", "")) is not None


def parse_absolute(text: str, known: Collection[str], hadoop: Hadoop) -> Resources:
    """[memory=4Gi,vcores=2]. Unknown names are dropped, and without memory the whole value counts as none."""
    match = _ABSOLUTE.match(text)
    amounts = {}
    for name, amount in _pairs(java.trim(match[1]) if match else ""):
        if not hadoop.absolute_takes_any_resource and name not in ("memory", VCORES):
            continue
        name = MEMORY if java.trim(name) == "memory" else java.trim(name)
        digits = amount.rstrip(_LETTERS)
        unit = amount[len(digits) :]
        if name in known and (unit in _UNITS or not hadoop.skips_unknown_units):
            amounts[name] = _mebibytes(java.parse_integer(digits, 64), unit)
    return {name: amount for name, amount in amounts.items() if amount} if amounts.get(MEMORY) else {}


def parse_vector(text: str, known: Collection[str]) -> Vector:
    """50, 2w or [memory=50%,vcores=2w]. What Hadoop does not recognise is the empty vector."""
    text = text.replace(" ", "")
    if match := _VECTOR.match(text):
        vector = dict.fromkeys(known, (0.0, ""))
        for name, amount in _pairs(match[1]):
            unit = re.sub(r"[0-9.]", "", amount)
            if amount.endswith(unit):
                number = java.parse_float(amount[: len(amount) - len(unit)])
                if unit and unit in _UNITS:
                    number = _mebibytes(int(min(number, 2**63)), unit)
                vector[MEMORY if name == "memory" else name] = number, unit if unit in ("%", "w") else ""
        return vector
    uniform = _UNIFORM.match(text)
    if uniform and uniform[2] in ("", "w"):
        return dict.fromkeys(known, (java.parse_float(uniform[1]), uniform[2] or "%"))
    return {}


def parse_allocation(text: str, known: Collection[str]) -> Resources:
    """memory-mb=4G,vcores=2. A resource that is left out is 0."""
    amounts = dict.fromkeys(known, 0)
    for pair in java.split(java.trim(text), ","):
        match = _ALLOCATION.fullmatch(java.trim(pair))
        if match is None or _ALIASES.get(match[1], match[1]) not in known:
            raise ValueError(pair)
        name, amount, unit = match[1], java.parse_integer(match[2], 64), match[3].upper()
        if unit and name in ("memory", MEMORY):
            amount = _mebibytes(amount, unit + "i")
        elif name == "memory":
            # Under this name, and only here, a bare number is bytes.
            amount >>= 20
        amounts[_ALIASES.get(name, name)] = amount
    return amounts


def exceeds(first: Resources, second: Resources, counts_every_resource: bool) -> bool:
    """The calculator's comparison on a cluster with no nodes, which is what a starting ResourceManager has."""
    names = first.keys() | second.keys() if counts_every_resource else (MEMORY,)
    differences = [first.get(name, 0) - second.get(name, 0) for name in names]
    return any(difference > 0 for difference in differences) and min(differences) >= 0


def describe(resources: Resources) -> str:
    shown = {name: amount for name, amount in resources.items() if amount or name in (MEMORY, VCORES)}
    return "[" + ",".join(f"{'memory' if name == MEMORY else name}={amount}" for name, amount in shown.items()) + "]"


def _pairs(text: str) -> list[tuple[str, str]]:
    pieces = (java.split(pair, "=") for pair in text.split(","))
    return [(piece[0], piece[1]) for piece in pieces if len(piece) > 1]


def _mebibytes(amount: int, unit: str) -> int:
    if not unit:
        return amount
    if unit not in _UNITS:
        raise ValueError(unit)
    converted = abs(amount) * _UNITS[unit] // _UNITS["Mi"]
    if converted >= 2**63:
        raise ValueError(amount)
    return converted if amount >= 0 else -converted
