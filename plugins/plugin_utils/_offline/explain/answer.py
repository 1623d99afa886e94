"""Answers one question about all the clusters of an inventory."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._findings import did_you_mean
from ..._inventory.options import DEFAULT_NAME
from ..._slurm.model.model import Model as SlurmModel
from ..._yarn.model import Model as YarnModel
from . import slurm, yarn
from .history import Entry


class UnknownName(LookupError):
    """The question names nothing that exists."""


def answer(query: str, slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> dict[str, list[Entry]]:
    """By the cluster's title. It is empty where a scheduler's own default holds, or the site changed nothing."""
    found = {}
    for of_slurm in slurms:
        title = title_of(of_slurm.cluster.name, slurm.target(of_slurm))
        found[title] = slurm.search(of_slurm, query) if query else _changed_by_site(slurm.entries(of_slurm))
    for of_yarn in yarns:
        title = title_of(of_yarn.name, f"Hadoop {of_yarn.hadoop.version}")
        found[title] = yarn.search(of_yarn, query) if query else _changed_by_site(yarn.entries(of_yarn.merged))
    if query and not any(found.values()) and not _is_option(query, slurms, yarns):
        hint = did_you_mean(query, _names(slurms, yarns))
        raise UnknownName(f"The inventory has no setting, node, partition or queue named {query}.{hint}")
    return {title: entries for title, entries in found.items() if entries}


def _changed_by_site(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.is_built_in]


def _is_option(query: str, slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> bool:
    return any(slurm.is_option(each, query) for each in slurms) or any(yarn.is_option(each, query) for each in yarns)


def title_of(cluster: str, target: str) -> str:
    return f"For {target}" if cluster == DEFAULT_NAME else f"{cluster}, for {target}"


def _names(slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> set[str]:
    entries = [
        *(entry for model in slurms for entry in slurm.entries(model)),
        *(entry for model in yarns for entry in yarn.entries(model.merged)),
    ]
    names = {name for entry in entries for name in (*entry.name.split("."), entry.name.partition(".")[2])}
    return {*names, *(name for model in slurms for name in model.nodes), *(slurm.option_names() if slurms else ())}
