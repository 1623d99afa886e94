"""Sorts hosts into clusters by a host variable."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._findings import error
from .inventory import Inventory
from .options import Option, as_written, typed

DEFAULT_NAME = "cluster"
_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def by_cluster(inventory: Inventory, variable: str, hosts: Iterable[str]) -> dict[str, list[str]]:
    clusters: dict[str, list[str]] = {}
    for host in hosts:
        value = inventory.plain(variable, host)
        name = typed(inventory, variable, Option(DEFAULT_NAME), value)
        if value and not _NAME.fullmatch(name):
            message = f"{variable} is also a folder's name, so it may hold only letters, digits, '.', '_' and '-'."
            inventory.findings.append(error("variable-invalid", message + as_written(value), value.place))
            name = DEFAULT_NAME
        clusters.setdefault(name, []).append(host)
    return clusters
