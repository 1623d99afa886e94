"""Says where each value of any variable came from, once the lookup layered has merged it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from ....module_utils._findings import Finding
from ....module_utils._secrets import is_named_like_password
from ..._layers.value import Value
from .history import Entry, chain, settings, steps
from .table import table


def table_of(name: str, merged: Value, findings: Sequence[Finding], key: str, hide: Callable[[str], str]) -> str:
    """`key` picks some of the values, and `hide` is for secret keys. The findings follow the table."""
    entries = [
        Entry(hide(".".join(path)), steps(path[-1], values, is_secret=any(map(is_named_like_password, path))))
        for path, values in settings(chain(merged), (name,))
    ]
    chosen = [entry for entry in entries if not key or entry.matches(key)]
    lines = table(chosen, Path.cwd()) if chosen else [f"No layer of {name} has {key}."]
    return "\n".join([*lines, *(str(finding).replace(f"{Path.cwd()}/", "") for finding in findings)])
