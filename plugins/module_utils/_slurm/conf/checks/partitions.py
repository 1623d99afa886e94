"""PartitionName lines, and the NodeSets that they use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..site import Record
from ..tables import behaviour
from ..values import INFINITE, split, to_int, to_seconds
from .context import Context, pair, some_names

_TOPOLOGY_FUNCTION = re.compile(r"(?:block|switch)(?:with)?\{[^}]*\}")


def check(site: Context) -> Iterator[Finding]:
    records = site.records["partition"]
    defined: dict[str, Setting] = {}
    for record in records:
        lead = record.lead
        if lead.value in defined:
            message = f"The partition {shown(lead.value)} is already defined at {defined[lead.value].place}."
            yield finding("partition-duplicate", f"{message} Merge the two, or rename one.", lead.place)
        defined.setdefault(lead.value, lead)
        yield from _limits(record)
    for alternate in (record.settings.get("Alternate") for record in records):
        if alternate and alternate.value and alternate.value not in defined and site.is_complete:
            advice = site.advice(alternate.value, defined, "Name one that exists.")
            yield finding("value-ignored", f"{pair(alternate)} is not a partition. {advice}", alternate.place)
    if site.is_complete:
        for name in split(site.text("SuspendExcParts")):
            if name not in defined:
                advice = site.advice(name, defined, "Name one that exists.")
                message = f"{shown(name)} in SuspendExcParts is not a partition, so Slurm ignores it. {advice}"
                yield finding("value-ignored", message, site.settings["SuspendExcParts"].place)
    yield from _members(site)
    yield from _default(site)


def _members(site: Context) -> Iterator[Finding]:
    used: set[Setting] = set()
    for record in site.records["partition"]:
        nodes = record.settings.get("Nodes")
        if nodes is None or nodes in used:
            continue
        for source, names in site.members(nodes):
            # ALL and a NodeSet's Feature can only give nodes that exist.
            if source not in used and names is not site.nodes and source.key.lower() != "feature":
                used.add(source)
                yield from _unknown(
                    site, "partition-unknown-node", f"The partition {shown(record.lead.value)}", source, names
                )
    nodesets = {record.lead.value for record in site.records["nodeset"]}
    for record in site.records["nodeset"]:
        nodes = record.settings.get("Nodes")
        if nodes and nodes.value.upper() != "ALL":
            names = site.optional_hostlist(nodes)
            if nodes not in used:
                plain = (name for name in names if name not in nodesets and "{" not in name)
                yield from _unknown(site, "node-unknown", pair(record.lead), nodes, plain)


def _unknown(site: Context, code: str, owner: str, source: Setting, names: Iterable[str]) -> Iterator[Finding]:
    unknown = [name for name in names if name not in site.nodes]
    if site.holds(behaviour.HOSTLIST_FUNCTIONS):
        unknown = [name for name in unknown if not _TOPOLOGY_FUNCTION.fullmatch(name)]
    if unknown and site.knows_every_node:
        advice = site.advice_on_node(unknown[0])
        yield finding(code, f"{owner} has nodes that are not defined: {some_names(unknown)}. {advice}", source.place)


def _default(site: Context) -> Iterator[Finding]:
    records, defaults = site.records["partition"], site.default_partitions
    if len(defaults) > 1:
        names = [record.lead.value for record in defaults]
        message = (
            f"Several partitions have Default=YES: {some_names(names)}. Slurm takes {shown(names[-1])}. Keep it on one."
        )
        yield finding("partition-several-defaults", message, defaults[-1].settings["Default"].place)
    if not site.is_complete:
        return
    if records and not defaults:
        message = "No partition is the default, so every job must name one. Set Default=YES on one."
        yield finding("partition-no-default", message, records[0].lead.place)
    if not records and site.holds(behaviour.NEEDS_A_PARTITION):
        message = f"{site.release} needs at least one partition. Add a PartitionName line."
        yield finding("setting-missing", message, site.config.slurm.place)


def _limits(record: Record) -> Iterator[Finding]:
    settings = record.settings
    if "DefaultTime" in settings and "MaxTime" in settings:
        default, longest = to_seconds(settings["DefaultTime"].value), to_seconds(settings["MaxTime"].value)
        if default and longest and longest != INFINITE and (default == INFINITE or default > longest):
            message = f"{pair(settings['DefaultTime'])} is above {pair(settings['MaxTime'])}, so Slurm ignores it."
            yield finding("value-ignored", f"{message} Lower it.", settings["DefaultTime"].place)
    if "MinNodes" in settings and "MaxNodes" in settings:
        fewest, most = to_int(settings["MinNodes"].value, 32), to_int(settings["MaxNodes"].value, 32)
        if fewest is not None and most is not None and fewest > most:
            message = f"{pair(settings['MinNodes'])} is above {pair(settings['MaxNodes'])}, so no job fits. Lower it."
            yield finding("value-surprising", message, settings["MinNodes"].place)
