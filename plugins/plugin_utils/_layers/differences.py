"""Warns where hosts were given different values of a cluster-wide variable, and one of them holds for all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._findings import Finding, Place, warning
from ...module_utils._secrets import hidden_in_value, is_named_like_password
from ...module_utils._wording import some
from .conflicts import ASSIGN, Statement, statements_of
from .rules import KeyPath, Rules, dotted
from .value import Layer, Value

_ONE_VALUE = "The whole cluster has one value"


class _Said(NamedTuple):
    # None stands for every host.
    hosts: frozenset[str] | None
    path: KeyPath
    statement: Statement
    place: Place


def overridden_for_some(
    variable: str, layers: Sequence[Layer], rules: Rules, readers: Collection[str]
) -> Iterator[Finding]:
    """A layer that replaces a setting for some hosts replaces it for all. Only `readers` use the variable."""
    if len({layer.hosts for layer in layers}) < 2:
        return
    said: dict[KeyPath, list[_Said]] = defaultdict(list)
    for layer in layers:
        for identity, path, statement, place in statements_of(layer.value, rules):
            if statement.verb == ASSIGN:
                said[identity].append(_Said(layer.hosts, path, statement, place))
    for *lower, winner in said.values():
        # Layers that share no host are a conflict, which is reported as an error.
        outranked = [
            each for each in lower if not (each.hosts and winner.hosts and each.hosts.isdisjoint(winner.hosts))
        ]
        yield from _overruled(variable, outranked, winner, readers)


def plain_for_some(variable: str, layers: Sequence[Layer], readers: Collection[str]) -> Iterator[Finding]:
    """The same for a variable that is not merged."""
    said = [_Said(each.hosts, (), Statement(ASSIGN, (str(each.value.plain()),)), each.value.place) for each in layers]
    return _overruled(variable, said[:-1], said[-1], readers) if said else iter(())


def _overruled(variable: str, lower: list[_Said], winner: _Said, readers: Collection[str]) -> Iterator[Finding]:
    """Reports the first reader for which Ansible would have chosen another value."""
    if winner.hosts is None or all(each.statement == winner.statement for each in lower):
        return
    served = set(winner.hosts)
    for each in reversed(lower):
        own = (host for host in readers if host not in served and (each.hosts is None or host in each.hosts))
        if each.statement != winner.statement and (loser := next(own, None)):
            message = (
                f"{dotted(variable, winner.path)} is set here for {_some(winner.hosts)}, and at {each.place} for "
                f"{loser}. {_ONE_VALUE}, so this one applies to {loser} too. Set it in one place."
            )
            yield warning("value-per-host", message, winner.place)
            return
        served.update(readers if each.hosts is None else each.hosts)


def set_for_one(variable: str, layers: Sequence[Layer], rules: Rules, servers: Collection[str]) -> Iterator[Finding]:
    """A setting among one ordinary host's variables was most likely meant for that host alone."""
    lone: list[Layer] = []
    wider: list[Layer] = []
    for layer in layers:
        (lone if layer.hosts and len(layer.hosts) == 1 and layer.hosts.isdisjoint(servers) else wider).append(layer)
    elsewhere = {identity for layer in wider for identity, *__ in statements_of(layer.value, rules)} if lone else set()
    for layer in lone:
        for identity, path, statement, place in statements_of(layer.value, rules):
            if statement.verb == ASSIGN and identity not in elsewhere:
                elsewhere.add(identity)
                message = (
                    f"{dotted(variable, path)} is set here for {_some(layer.hosts or ())}. {_ONE_VALUE}, so it applies "
                    "to every host. If that is meant, move it to a group that has them all."
                )
                yield warning("value-per-host", message, place)


def evaluated_apart(variable: str, first: tuple[str, Value], second: tuple[str, Value]) -> Iterator[Finding]:
    """Each pair is a host and what one definition gives for it. The first is the one that is used."""
    (host, value), (other_host, other) = first, second
    for path, ours, theirs in _differences((), value, other):
        # A plain variable may hold a key, under any name.
        words = [_shown(path, each) for each in (ours, theirs)] if path else [""]
        how = f"is {words[0]} for {host} and {words[1]} for" if all(words) else f"differs between {host} and"
        message = (
            f"{dotted(variable, path)} {how} {other_host}. {_ONE_VALUE}, which is that of {host}. "
            "Write one value that suits every host."
        )
        yield warning("value-per-host", message, (ours or value).place)


def _differences(
    path: KeyPath, first: Value | None, second: Value | None
) -> Iterator[tuple[KeyPath, Value | None, Value | None]]:
    if first and second and first.is_map and second.is_map:
        for key in {**first.data, **second.data}:
            yield from _differences((*path, key), first.data.get(key), second.data.get(key))
    elif (first and first.plain()) != (second and second.plain()):
        yield path, first, second


def _shown(path: KeyPath, value: Value | None) -> str:
    """Empty for what is too long or must stay out of a message."""
    if value is None or value.data is None:
        return "unset"
    is_secret = value.secret or is_named_like_password(path[-1])
    is_hidden = is_secret or value.is_map or value.is_list or len(str(value.data)) > 30
    return "" if is_hidden or len(path) > 1 else hidden_in_value(str(value.data))


def _some(hosts: Collection[str]) -> str:
    return some(sorted(hosts), 1) if len(hosts) > 1 else f"{min(hosts)} alone"
