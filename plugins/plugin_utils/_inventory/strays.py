"""Finds definitions that were meant for the collection and would never be read."""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from ansible import constants

from ...module_utils._findings import Finding, Place, did_you_mean, likely_name, warning
from .definitions import SUFFIX, Definitions
from .evaluate import repeated_keys, templates_in, words_in
from .run import Run

_TOP_LEVEL_KEY = re.compile(r"(\w+?)(__\w+)?\s*:")
# Sites have many variables of their own that start with slurm_, so only a near miss is worth a word.
_NEAR = 0.88


def strays(
    run: Run,
    definitions: Definitions,
    hosts: frozenset[str],
    layered: Collection[str],
    plain: Collection[str],
    foreign: Collection[str],
) -> list[Finding]:
    findings = []
    known = [*layered, *plain]
    others = {each.name for each in definitions.all} - {*known, *foreign}
    meant = {name: likely for name in others if (likely := _meant(name, layered, known))}
    misspelt = set(unused(list(meant), definitions, known))
    for definition in definitions.all:
        if definition.variable in layered:
            if definition.hosts and hosts.isdisjoint(definition.hosts):
                message = (
                    f"{definition.name} is ignored, because none of its hosts is in a cluster. If they belong to one, "
                    "add them to its groups, such as slurm_compute. Otherwise move the variable to a cluster's group."
                )
                findings.append(warning("layer-unused", message, definition.source().place))
        elif definition.name in misspelt:
            likely = meant[definition.name]
            message = (
                f"{definition.name} is not a variable of this collection, so it is ignored. Did you mean {likely}?"
            )
            findings.append(warning("variable-misspelt", message, definition.source().place))
    for path in definitions.files_with_ours:
        findings += repeated_keys(run.documents.file(path), "", tuple(layered))
    for folder in dict.fromkeys([*run.inventory_folders(), *run.play_folders()]):
        findings += _unread_files(Path(folder, "group_vars"), "group", run.inventory.groups, definitions, layered)
        findings += _unread_files(Path(folder, "host_vars"), "host", run.inventory.hosts, definitions, layered)
    return findings


def unused(names: list[str], definitions: Definitions, known: Collection[str]) -> list[str]:
    """Those of the names that the Jinja in no known variable reads, directly or through another definition."""
    reads: dict[str, set[str]] = defaultdict(set)
    for definition in definitions.all if names else ():
        if not definition.size.fault:
            reads[definition.variable].update(*map(words_in, templates_in(definition.raw)))
    used = list(known)
    for name in used:
        used += reads.pop(name, ())
    return [name for name in names if name not in used]


def _meant(name: str, layered: Collection[str], known: Collection[str]) -> str | None:
    variable = name.partition(SUFFIX)[0]
    likely = None if variable in layered else likely_name(variable, known, cutoff=_NEAR)
    if not likely or len(variable) <= len(likely) or variable.startswith(likely):
        return likely
    # A longer name with more than two slips has a word of its own, and is no typo.
    blocks = difflib.SequenceMatcher(None, variable.lower(), likely).get_matching_blocks()
    return likely if len(variable) - sum(block.size for block in blocks) <= 2 else None


def _unread_files(
    folder: Path, kind: str, owners: Collection[str], definitions: Definitions, layered: Collection[str]
) -> Iterator[Finding]:
    """Files named after nothing in the inventory, and files hidden by a namesake: Ansible reads only the first."""
    extensions = ("", *constants.YAML_FILENAME_EXTENSIONS)
    read = {os.path.realpath(path) for path in definitions.files_read}
    for entry in sorted(folder.glob("[!.]*[!~]")):
        owner = entry.name if entry.name in owners or entry.suffix not in extensions else entry.stem
        if owner in owners and owner not in definitions.owners_read:
            continue
        for path in sorted(entry.rglob("[!.]*[!~]")) if entry.is_dir() else [entry]:
            if path.suffix in extensions and os.path.realpath(path) not in read and path.is_file():
                line = _first_layer(path, layered)
                if line and owner in owners:
                    message = f"Ansible reads another file or folder for the {kind} {owner}, not this one. Join them."
                    yield warning("layer-unused", message, Place(str(path), line))
                elif line:
                    message = f"This file is ignored: the inventory has no {kind} {owner}.{did_you_mean(owner, owners)}"
                    yield warning("layer-unused", message, Place(str(path), line))


def _first_layer(path: Path, layered: Collection[str]) -> int | None:
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        key = _TOP_LEVEL_KEY.match(line)
        if key and key[1] in layered:
            return number
    return None
