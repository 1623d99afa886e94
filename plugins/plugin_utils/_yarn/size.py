"""Reads yarn_cluster_size, from which the queues' figures are worked out where no ResourceManager tells its own."""

from __future__ import annotations

from ...module_utils._findings import Finding, did_you_mean, error
from .._layers.value import Value
from .variables import SIZE

_UNITS = {"memory": "MB", "vcores": "cores"}
_EXAMPLE = f"`{SIZE}: {{memory: 262144, vcores: 64}}`"


def read_size(merged: Value, findings: list[Finding]) -> tuple[int, int] | None:
    """Memory in MB, and cores. None where the variable is unset or has been reported."""
    given = merged.entries()
    faults = [
        (f"{SIZE} has no key {key}.{did_you_mean(str(key), _UNITS)} Write it like {_EXAMPLE}.", value.place)
        for key, value in given.items()
        if key not in _UNITS
    ]
    if given and not faults:
        faults = [
            (f"{SIZE} lacks {key}. Write it like {_EXAMPLE}.", merged.place) for key in _UNITS if key not in given
        ]
    faults += [
        (f"{SIZE}.{key} must be a whole number of {unit} above 0, with no unit and no leading 0.", given[key].place)
        for key, unit in _UNITS.items()
        if key in given and not _is_amount(given[key])
    ]
    findings += [error("variable-invalid", message, place) for message, place in faults]
    return (int(given["memory"].data), int(given["vcores"].data)) if given and not faults else None


def _is_amount(value: Value) -> bool:
    """Jinja gives a number as text. Hadoop counts in 64 bits."""
    text = str(value.data)
    return not value.is_altered and text.isascii() and text.isdecimal() and len(text) < 19 and int(text) > 0
