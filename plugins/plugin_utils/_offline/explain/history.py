"""Flattens a merged variable into settings, each with every value that it has had. Secrets end here."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from ....module_utils._findings import Place
from ....module_utils._secrets import HIDDEN, hidden_in_value, is_named_like_password
from ....module_utils._slurm.hostlist import fold, fold_in_order
from ..._layers.value import KEPT, Unknown, Value

DELETED = "(deleted)"

Keys = tuple[str, ...]
# Newest first.
Chain = Sequence[Value]

# An origin in parentheses is the collection's own, unless it is one of the site's that have no file.
_BUILT_IN = re.compile(r"\((?!inventory|variables of|role defaults|play variables|task variables|command line)")


class Revision(NamedTuple):
    value: str
    place: Place

    @property
    def is_built_in(self) -> bool:
        return bool(_BUILT_IN.match(self.place.file))


class Entry(NamedTuple):
    """One setting. Its first step is in force, and overrode the others."""

    name: str
    steps: tuple[Revision, ...]
    # The nodes that have it, where it is not the whole cluster's.
    nodes: tuple[str, ...] = ()
    # Where each of those has another value, such as an address, the values in their order.
    values: tuple[str, ...] = ()
    # Whether it says that a partition has these nodes. It then answers only a question about nodes.
    is_membership: bool = False

    def only(self, nodes: Collection[str]) -> Entry:
        """As it reads for some of its nodes."""
        kept = [position for position, node in enumerate(self.nodes) if node in nodes]
        names, values = (tuple(each[position] for position in kept if each) for each in (self.nodes, self.values))
        step = self.steps[0]
        if self.is_membership:
            return Entry(self.name, (step._replace(value=step.value or f"has {fold(names)}"),))
        return Entry(self.name, (step._replace(value=fold_in_order(values)),) if values else self.steps, names)

    @property
    def is_built_in(self) -> bool:
        """The site has neither set, deleted nor overridden it."""
        return all(step.is_built_in for step in self.steps)

    def matches(self, query: str) -> bool:
        """Whole parts of the dotted name, in any letter case: MaxTime, gpu, gpu.MaxTime."""
        return f".{query.lower()}." in f".{self.name.lower()}."


def chain(value: Value | None) -> list[Value]:
    values = []
    while value is not None:
        values.append(value)
        value = value.overrode
    return values


def settings(values: Chain, path: Keys = ()) -> Iterator[tuple[Keys, Chain]]:
    """The keys of a map that was replaced or deleted are still found, as deleted by what took its place."""
    keys = dict.fromkeys(key for value in values if value.is_map for key in value.data)
    if path and (not keys or not (values[0].is_map or values[0].data is None)):
        yield path, values
        return
    for key in keys:
        below: list[Value] = []
        deletion: list[Value] = []
        for value in values:
            if value.is_map and key in value.data:
                below += [*deletion, *chain(value.data[key])]
                deletion = []
            elif not below:
                deletion = [Value(None, value.place)]
        yield from settings(below, (*path, str(key)))


def steps(
    name: str, values: Chain, is_secret: bool = False, spell: Callable[[bool], str] | None = None
) -> tuple[Revision, ...]:
    """`spell` gives the scheduler's words for true and false."""
    hidden = is_secret or is_named_like_password(name)
    return tuple(
        Revision(_null(value) if value.data is None else HIDDEN if hidden else _text(value, spell), value.place)
        for value in values
    )


def _null(value: Value) -> str:
    return "null" if value.typed == KEPT else DELETED


def _text(value: Value, spell: Callable[[bool], str] | None = None) -> str:
    if value.is_map:
        pairs = (f"{key}={steps(str(key), [child])[0].value}" for key, child in value.entries().items())
        return "{" + " ".join(pairs) + "}"
    if value.is_list:
        return ",".join(map(_text, value.data)) or "[]"
    if value.secret:
        return HIDDEN
    if isinstance(value.data, Unknown):
        return "(unknown)"
    if value.data is None:
        return "null"
    if isinstance(value.data, bool):
        return (spell and spell(value.data)) or str(value.data).lower()
    text = str(value.typed if value.is_altered else value.data)
    if "\n" in text:
        return f"(text, {len(text.encode(errors='replace'))} bytes)"
    text = hidden_in_value(text)
    # In a YARN ACL, a space at either end decides who is let in.
    return text if text and text == text.strip() else f'"{text}"'
