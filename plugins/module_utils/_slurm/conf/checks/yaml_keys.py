"""Which of the YAML files Slurm reads, and that each key in them exists and has a value of its type."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ...software.versions import Span
from ..codes import finding, shown
from ..config import NO, YES, Node
from ..tables.yaml_files import RESOURCE_MODES, YAML_FILES, Key, readers_of
from .context import Context, pair

_INT = re.compile(r"\s*[-+]?[0-9]+|0[xX][0-9a-fA-F]+")


def check(site: Context) -> Iterator[Finding]:
    plugin = site.linux_namespaces
    if plugin and not site.config.namespace_yaml and readers_of("namespace.yaml", site.version):
        message = f"{pair(plugin)} needs a namespace.yaml, and none was checked. slurmd does not start without one."
        yield finding("file-not-checked", message, plugin.place)
    for name, row in YAML_FILES.items():
        file = getattr(site.config, row.field)
        if file is None:
            continue
        if site.version < row.since:
            message = f"{name} {site.out_of_span(Span(row.since))}, which does not read it. Remove it, or upgrade."
            yield finding("file-not-checked", message, file.place)
        elif name not in site.yaml_files:
            message = f"Slurm does not read {name} without NamespaceType=namespace/linux. Set that, or remove the file."
            yield finding("file-not-checked", message, file.place)
        elif file.root:
            yield from _value(site, name, row.root, file.root)


def _value(site: Context, name: str, key: Key, node: Node) -> Iterator[Finding]:
    value = node.value
    if isinstance(value, dict) and key.keys and key.kind != "list":
        yield from _map(site, name, key, node)
    elif key.kind in ("list", "maps") and (isinstance(value, list) or not key.keys):
        for item in node.items:
            yield from _value(site, f"An item of {name}", Key("map" if key.keys else "int", key.keys), item)
    elif key.kind in ("list", "maps"):
        yield _invalid(node, f"{name} must be a list. Start each of its items with a dash, below it.")
    elif key.kind == "map":
        first, *__ = key.keys
        yield _invalid(node, f"{name} must be a map. Give it keys such as `{first}: ...`, and check their indentation.")
    elif key.kind in ("words", "hostlist", "mode") and isinstance(value, list):
        for item in value:
            if key.kind == "hostlist" and item.value == "":
                yield _invalid(item, f"An item of {name} is empty. Name some nodes, or remove it.")
            else:
                yield from _single(site, f"An item of {name}", key, item)
    else:
        yield from _single(site, name, key, node)


def _single(site: Context, name: str, key: Key, node: Node) -> Iterator[Finding]:
    if key.kind == "count" and isinstance(node.value, dict):
        if not node.entries.keys() & {"number", "infinite"}:
            yield finding("value-surprising", f"{name} is a map, so Slurm leaves it unset. Write a number.", node.place)
    elif not isinstance(node.value, str):
        yield _invalid(
            node, f"{name} takes one value, not a list or a map. Write it as text, with commas between names."
        )
    elif key.kind in ("int", "count") and not _INT.fullmatch(node.value):
        yield _invalid(node, f"{name} is {shown(node.value)}, which is not a whole number. Correct it.")
    elif key.kind == "bool" and node.value.lower() not in (*YES, *NO):
        message = f"{name} is {shown(node.value)}, which Slurm takes for {str(node.is_true).lower()}."
        yield finding("value-surprising", f"{message} Write true or false.", node.place)
    elif key.kind == "hostlist":
        site.hostlist(node.setting("nodes"))
    elif key.kind == "mode" and not site.is_beyond_tables:
        modes = [mode for mode, since in RESOURCE_MODES.items() if since <= site.version]
        if node.value.upper() not in modes:
            message = f"{site.release} has no mode {shown(node.value)}, and ignores it. Choose from {', '.join(modes)}."
            yield finding("value-ignored", message, node.place)


def _map(site: Context, name: str, key: Key, node: Node) -> Iterator[Finding]:
    known = {word: child for word, child in key.keys.items() if child.since <= site.version}
    missing = [word for word, child in known.items() if site.holds(child.required_in) and word not in node.entries]
    for word, child in node.entries.items():
        if word in known:
            yield from _value(site, word, known[word], child)
        elif word in key.keys:
            message = f"{word} {site.out_of_span(Span(key.keys[word].since))}, which ignores it. Remove it, or upgrade."
            yield finding("value-ignored", message, child.place)
        elif meant := site.likely(word, missing):
            missing.remove(meant)
            message = f"Slurm has no key {shown(word)} here, and needs {meant}. Did you mean {meant}?"
            yield finding("option-unknown", message, child.place)
        elif site.is_beyond_tables:
            yield site.unverified(shown(word), child.setting(word))
        else:
            advice = site.advice(word, known, f"The keys here are {', '.join(known)}.")
            message = f"{site.release} has no key {shown(word)} here, and ignores it. {advice}"
            yield finding("value-ignored", message, child.place)
    # An empty topology type counts as not given.
    if node.entries or name not in ("block", "ring", "torus3d", "tree"):
        for word in missing:
            yield finding("setting-missing", f"{name} has no key {word}, and Slurm needs it. Add it.", node.place)


def _invalid(node: Node, message: str) -> Finding:
    return finding("value-invalid", message, node.place)
