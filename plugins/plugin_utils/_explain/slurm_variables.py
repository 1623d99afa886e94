"""The settings in a Slurm variable, under Slurm's names and in its words."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._slurm import options
from .._inventory.options import DEFAULTS
from .._layers.value import Value
from .._slurm.inventory.variables import CLUSTER_OPTIONS, LAYERED, canonical_name
from .._slurm.model.model import Model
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


def of_plain_variables(model: Model) -> Iterator[Entry]:
    cluster = model.cluster
    for name, option in CLUSTER_OPTIONS.items():
        values = [layer.value for layer in reversed(cluster.inventory.cluster_layers(name, cluster.hosts))]
        values += [Value(option.default, DEFAULTS)] if option.default not in ("", []) else []
        if values:
            yield Entry(name, steps(name, values))
