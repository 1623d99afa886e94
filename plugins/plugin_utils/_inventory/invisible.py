"""Finds characters that cannot be seen in an inventory's YAML, where they change what a line means."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

import yaml

from ...module_utils._findings import Finding, Place, error
from ...module_utils._invisible import INVISIBLE, described, misplaced
from . import ansible_releases
from .definitions import Definitions
from .documents import Source
from .run import Run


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
