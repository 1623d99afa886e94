"""What Ansible passes over in silence: files that it does not read, and characters that nobody sees."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

import yaml
from ansible import constants
from ansible.errors import AnsibleError

from ...module_utils._findings import Finding, Place, did_you_mean, error, warning
from ...module_utils._invisible import INVISIBLE, described, misplaced
from .._ansible import ansible_internals, ansible_releases
from .definitions import Definitions
from .documents import Source
from .evaluate import repeated_keys
from .jinja_text import templates_in, words_in
from .run import Run

# A key at the start of a line, as in YAML, or in quotes, as in JSON.
_KEY = re.compile(r"""^\{?(\w+)\s*:|["'](\w+)["']\s*:""")
# For the name of a group that does not exist, the advice if it is a slip for one of ours, and otherwise "".
Slip = Callable[[str], str]


def strays(
    run: Run,
    definitions: Definitions,
    hosts: frozenset[str],
    layered: Collection[str],
    plain: Collection[str],
    slip: Slip,
) -> list[Finding]:
    findings = []
    for definition in definitions.all:
        if definition.variable in layered and definition.hosts and hosts.isdisjoint(definition.hosts):
            message = (
                f"{definition.name} is ignored, because none of its hosts is in a cluster. If they belong to one, "
                "add them to its groups, such as slurm_compute. Otherwise move the variable to a cluster's group."
            )
            findings.append(warning("layer-unused", message, definition.source().place))
    for path in definitions.files_with_ours:
        findings += repeated_keys(run.documents.file(path), "", tuple(layered))
    ours = {*layered, *plain}
    for folder in dict.fromkeys([*run.inventory_folders(), *run.play_folders()]):
        for kind, owners in (("group", run.inventory.groups), ("host", run.inventory.hosts)):
            findings += _unread_files(run, Path(folder, f"{kind}_vars"), kind, owners, definitions, ours, slip)
    return findings


def unused(names: list[str], definitions: Definitions, known: Collection[str]) -> list[str]:
    """Those of the names that the Jinja in no known variable reads, directly or through another definition."""
    reads: dict[str, set[str]] = defaultdict(set)
    if names:
        for definition in definitions.all:
            if not definition.size.fault:
                reads[definition.variable].update(*map(words_in, templates_in(definition.raw)))
    used = list(known)
    for name in used:
        used += reads.pop(name, ())
    return [name for name in names if name not in used]


def _unread_files(
    run: Run,
    folder: Path,
    kind: str,
    owners: Collection[str],
    definitions: Definitions,
    ours: Collection[str],
    slip: Slip,
) -> Iterator[Finding]:
    """Files named after nothing in the inventory, and files hidden by a namesake: Ansible reads only the first."""
    extensions = ("", *constants.YAML_FILENAME_EXTENSIONS)
    read = {os.path.realpath(path) for path in definitions.files_read}
    for entry in sorted(folder.glob("[!.]*[!~]")):
        owner = entry.name if entry.name in owners or entry.suffix not in extensions else entry.stem
        if owner in owners and owner not in definitions.owners_read:
            continue
        first = next((each for end in extensions if (each := folder / f"{owner}{end}").exists()), entry)
        for path in sorted(entry.rglob("[!.]*[!~]")) if entry.is_dir() else [entry]:
            if path.suffix in extensions and os.path.realpath(path) not in read and path.is_file():
                text = _text_of(run, path)
                line = _first_line_with(ours, text or "")
                if (line or text is None) and owner in owners and entry != first:
                    message = (
                        f"This file is ignored: for the {kind} {owner}, Ansible reads only {folder.name}/{first.name}. "
                        f"Keep all of its files in the folder {folder.name}/{owner}, which is read as a whole."
                    )
                    # Without its password, nothing shows whether the file holds a setting of ours.
                    yield (error if line else warning)("file-hidden", message, Place(str(path), line))
                elif line and owner in owners:
                    message = "This file is ignored: Ansible does not look into a folder that has a dot in its name."
                    yield warning("layer-unused", message, Place(str(path), line))
                elif line and kind == "group" and (advice := slip(owner)):
                    message = f"This file is ignored: the inventory has no group {owner}. {advice}"
                    yield error("group-misspelt", message, Place(str(path), line))
                elif line:
                    message = f"This file is ignored: the inventory has no {kind} {owner}.{did_you_mean(owner, owners)}"
                    yield warning("layer-unused", message, Place(str(path), line))


def _text_of(run: Run, path: Path) -> str | None:
    """None for a vaulted file that the run has no password for."""
    if not ansible_internals.is_vaulted(str(path)):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        return ansible_releases.text_of_file(run.loader, str(path))
    except AnsibleError:
        return None


def _first_line_with(variables: Collection[str], text: str) -> int | None:
    for number, line in enumerate(text.splitlines(), 1):
        keys = ("".join(found) for found in _KEY.findall(line.partition("#")[0]))
        if any(key.partition("__")[0] in variables for key in keys):
            return number
    return None


def invisible_findings(run: Run, definitions: Definitions, prefixes: tuple[str, ...]) -> Iterator[Finding]:
    """Other roles' variables are not judged. A key that was meant to be indented may belong to one of ours."""
    for path in sorted(definitions.files_read):
        variables = ansible_releases.variables_in_file(run.loader, path)
        has_odd_name = isinstance(variables, Mapping) and any(INVISIBLE.search(str(name)) for name in variables)
        if path in definitions.files_with_ours or has_odd_name:
            yield from _of_file(run.documents.file(path), prefixes)


def _of_file(document: Source, prefixes: tuple[str, ...]) -> Iterator[Finding]:
    # Each with whether it is a key. The list grows as maps and lists are met.
    nodes: list[tuple[yaml.Node, bool]] = []
    is_ours = False
    for key, value in document.pairs():
        name = str(key.value)
        is_ours = INVISIBLE.sub("", name).strip().startswith(prefixes) or (is_ours and bool(INVISIBLE.match(name)))
        nodes += [(key, True), (value, False)] if is_ours else []
    seen = set()
    for node, is_key in nodes:
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            nodes += [each for key, value in node.value for each in ((key, True), (value, False))]
        elif isinstance(node, yaml.SequenceNode):
            nodes += [(item, False) for item in node.value]
        elif found := _in_scalar(node, is_key, document.secret):
            message = f"The line has the invisible character {described(found[0])}, which YAML takes for text."
            place = Place(document.file, node.start_mark.line + 1)
            yield error("character-invisible", f"{message} Retype the line, with plain spaces.", place)


def _in_scalar(node: yaml.Node, is_key: bool, is_secret: bool) -> re.Match[str] | None:
    """A value in quotes or in a block is meant as it is, and so is a password."""
    if is_key:
        return INVISIBLE.search(node.value)
    return None if is_secret or getattr(node, "style", None) else misplaced(node.value)
