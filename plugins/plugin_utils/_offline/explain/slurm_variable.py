"""One layered variable of Slurm's as entries, with Slurm's own names and words."""

from __future__ import annotations

from ....module_utils._slurm.conf import options
from ..._layers.value import Value
from ..._slurm.inventory.variables import LAYERED, canonical_name
from .history import Chain, Entry, Keys, chain, settings, steps


def entry_for(variable: str, path: Keys, values: Chain) -> Entry:
    section = LAYERED[variable].section if variable in LAYERED else ""
    option = options.find(section, path[-1]) if section else None
    words = option.booleans if option and option.booleans else ("", "")
    key = canonical_name(section, path[-1]) if section else path[-1]
    is_secret = bool(option and option.secret) or (variable, key) == ("slurm_files", "content")
    history = steps(key, values, is_secret, lambda truth: words[not truth])
    return Entry(".".join((variable, *path[:-1], key)), history)


def of_variable(variable: str, merged: Value) -> list[Entry]:
    return [entry_for(variable, path, values) for path, values in settings(chain(merged))]
