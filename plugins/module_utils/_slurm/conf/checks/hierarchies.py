"""The hierarchical resources of resources.yaml: their layers, and the nodes in each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Node
from .context import Context, some_names


class _Layer(NamedTuple):
    resource: Node
    layer: Node
    nodes: frozenset[str]

    @property
    def mode(self) -> str:
        return self.resource.text_of("mode").upper()


def check(site: Context) -> Iterator[Finding]:
    file = site.yaml_files.get("resources.yaml")
    if not file or not file.root:
        return
    by_name: dict[str, list[_Layer]] = {}
    for resource in file.root.items:
        for layer in resource.items_of("layers"):
            names = [name for item in layer.items_of("nodes") for name in site.hostlist(item.setting("nodes"))]
            unknown = [name for name in names if name not in site.nodes and "{" not in name]
            if unknown and site.knows_every_node:
                message = f"The layer has nodes that are not defined: {some_names(unknown)}."
                yield _invalid(layer.entries["nodes"], f"{message} {site.advice_on_node(unknown[0])}")
            yield from _base(layer)
            by_name.setdefault(resource.text_of("resource"), []).append(_Layer(resource, layer, frozenset(names)))
    licenses = {re.split("[:=]", item)[0] for item in re.split("[,;]", site.text("Licenses")) if item}
    for name, layers in by_name.items():
        if name in licenses:
            yield _invalid(layers[0].resource, f"{shown(name)} is also one of slurm.conf's Licenses. Rename one.")
        yield from _layers(shown(name), layers)


def _base(layer: Node) -> Iterator[Finding]:
    count, values = layer.text_of("count"), [item.text_of("value") for item in layer.items_of("base")]
    if all(re.fullmatch("[0-9]{1,9}", text) for text in (count, *values)) and sum(map(int, values)) > int(count):
        yield _invalid(layer, f"The layer's base values add up to more than its count of {count}. Lower them.")
    for value in (item.entries["value"] for item in layer.items_of("base") if "value" in item.entries):
        if isinstance(value.value, dict) and "number" not in value.entries:
            yield _invalid(value, "A base's value is unset, which Slurm counts as more than any layer has. Give one.")


def _layers(name: str, layers: list[_Layer]) -> Iterator[Finding]:
    first = layers[0]
    earlier: dict[frozenset[str], Node] = {}
    for each in layers:
        if each.mode != first.mode:
            yield _invalid(each.resource, f"{name} has another mode at {first.resource.place}. Use one mode.")
        if not each.nodes and each is not first:
            yield _invalid(each.layer, f"This layer of {name} has no nodes. Name some, or remove the layer.")
        elif each.nodes in earlier:
            yield _invalid(each.layer, f"{name} has a layer of these nodes at {earlier[each.nodes].place}. Keep one.")
        earlier[each.nodes] = each.layer
    if first.mode == "MODE_3" and frozenset().union(*earlier) not in earlier:
        yield _invalid(first.resource, f"MODE_3 needs a layer that has all the nodes of {name}. Add one.")


def _invalid(node: Node, message: str) -> Finding:
    return finding("resource-invalid", message, node.place)
