"""Reads the size of a cluster, from which the queues' figures are worked out."""

from __future__ import annotations

from collections.abc import Mapping

from ..._findings import did_you_mean
from ..hadoop.calculator import Amount

# By label, the nodes' memory and cores together. "" stands for the nodes without a label.
ClusterSize = Mapping[str, Amount]

_UNITS = {"memory": "MB", "vcores": "cores"}
_LABELS = "labels"
_EXAMPLE = "Write it like {memory: 262144, vcores: 64}."


class SizeError(ValueError):
    def __init__(self, message: str, *keys: str) -> None:
        super().__init__(message)
        # The keys that lead to the faulty value.
        self.keys = keys


def read_size(name: str, given: Mapping[str, object]) -> ClusterSize:
    labels = given.get(_LABELS) or {}
    if not isinstance(labels, Mapping):
        raise SizeError(f"{name}.{_LABELS} must be a map from each node label to its size.", _LABELS)
    plain = _amount(name, {key: value for key, value in given.items() if key != _LABELS})
    return {"": plain, **{str(label): _amount(name, size, _LABELS, label) for label, size in labels.items()}}


def _amount(name: str, given: object, *keys: str) -> Amount:
    path = ".".join(map(str, (name, *keys)))
    if not isinstance(given, Mapping):
        raise SizeError(f"{path} is not a map. {_EXAMPLE}", *keys)
    for key in given:
        if key not in _UNITS:
            raise SizeError(
                f"{path} has no key {key}.{did_you_mean(str(key), [*_UNITS, _LABELS])} {_EXAMPLE}", *keys, key
            )
    for key, unit in _UNITS.items():
        if key not in given:
            raise SizeError(f"{path} lacks {key}. {_EXAMPLE}", *keys)
        # Jinja gives a number as text. Hadoop counts in 64 bits.
        text = str(given[key])
        if not (text.isascii() and text.isdecimal() and len(text) < 19 and text[0] != "0"):
            message = f"{path}.{key} must be a whole number of {unit} above 0, with no unit and no leading 0."
            raise SizeError(message, *keys, key)
    return Amount(*(int(given[key]) for key in _UNITS))
