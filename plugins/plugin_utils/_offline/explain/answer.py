"""Answers one question about all the clusters of an inventory."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._findings import did_you_mean
from ..._inventory.options import DEFAULT_NAME
from ..._inventory.run import Run
from ..._slurm.model.model import Model as SlurmModel
from ..._yarn.model import Model as YarnModel
from . import slurm, yarn
from .history import Entry


class UnknownName(LookupError):
    """The question names nothing that exists."""


def answer(run: Run, query: str, slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> dict[str, list[Entry]]:
    """By the cluster's title. It is empty where a scheduler's own default holds, or the site changed nothing."""
    found, of_slurms, of_yarns = {}, list(map(slurm.entries, slurms)), yarn.entries(run, yarns)
    for of_slurm, every in zip(slurms, of_slurms):
        title = title_of(of_slurm.cluster.name, slurm.target(of_slurm))
        found[title] = slurm.search(of_slurm, every, query) if query else _changed_by_site(every)
    for of_yarn, every in zip(yarns, of_yarns):
        title = title_of(of_yarn.name, f"Hadoop {of_yarn.hadoop.version}")
        found[title] = yarn.search(of_yarn, every, query) if query else _changed_by_site(every)
    if query and not any(found.values()) and not _is_option(query, slurms, yarns):
        hint = did_you_mean(query, _names(slurms, [entry for every in (*of_slurms, *of_yarns) for entry in every]))
        raise UnknownName(f"The inventory has no setting, node, partition or queue named {query}.{hint}")
    return {title: entries for title, entries in found.items() if entries}


def _changed_by_site(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.is_built_in and not entry.is_membership]


def _is_option(query: str, slurms: Sequence[SlurmModel], yarns: Sequence[YarnModel]) -> bool:
    return any(slurm.is_option(each, query) for each in slurms) or any(yarn.is_option(each, query) for each in yarns)


def title_of(cluster: str, target: str) -> str:
    return f"For {target}" if cluster == DEFAULT_NAME else f"{cluster}, for {target}"


def _names(slurms: Sequence[SlurmModel], entries: list[Entry]) -> set[str]:
    names = {name for entry in entries for name in (*entry.name.split("."), entry.name.partition(".")[2])}
    return {*names, *(name for model in slurms for name in model.nodes), *(slurm.option_names() if slurms else ())}
