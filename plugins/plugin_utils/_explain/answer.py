"""Answers one question about all the clusters of an inventory."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._findings import did_you_mean
from .._inventory.membership import DEFAULT_NAME
from .._slurm.model import Model as SlurmModel
from .._yarn.model import Model as YarnModel
from . import slurm, yarn
from .history import Entry
from .search import changed_by_site


class Unknown(LookupError):
    """The question names nothing that exists."""


def answer(query: str, slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> dict[str, list[Entry]]:
    """By the cluster's title. It is empty where nothing sets one of Slurm's options, or the site changed nothing."""
    found = {}
    for model in slurms:
        title = _title(model.cluster.name, slurm.target(model))
        found[title] = slurm.search(model, query) if query else changed_by_site(slurm.entries(model))
    for other in yarns:
        title = _yarn_title(other)
        found[title] = yarn.search(other.merged, query) if query else changed_by_site(yarn.entries(other.merged))
    if query and not any(found.values()) and not any(slurm.is_option(model, query) for model in slurms):
        found = {_yarn_title(other): yarn.unset(other.merged, query) for other in yarns}
        if not any(found.values()):
            hint = did_you_mean(query, _names(slurms, yarns))
            raise Unknown(f"The inventory has no setting, node, partition or queue named {query}.{hint}")
    return {title: entries for title, entries in found.items() if entries}


def _title(cluster: str, target: str) -> str:
    return f"For {target}" if cluster == DEFAULT_NAME else f"{cluster}, for {target}"


def _yarn_title(model: YarnModel) -> str:
    return _title(model.name, f"Hadoop {model.hadoop.version}")


def _names(slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> set[str]:
    entries = [
        *(entry for model in slurms for entry in slurm.entries(model)),
        *(entry for model in yarns for entry in yarn.entries(model.merged)),
    ]
    names = {name for entry in entries for name in (*entry.name.split("."), entry.name.partition(".")[2])}
    return {*names, *(name for model in slurms for name in model.nodes), *(slurm.option_names() if slurms else ())}
