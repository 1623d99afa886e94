"""Reads `moved_from`, with which a queue names the queues whose applications it takes over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._findings import Finding, Place, error
from .._layers.value import Value
from .variables import CHILDREN, MOVED_FROM


class Move(NamedTuple):
    target: str
    place: Place


def read_moves(queues: Value, findings: list[Finding]) -> dict[str, Move]:
    """By the earlier path."""
    declared = dict(_queues("", queues))
    moves: dict[str, Move] = {}
    for path, queue in declared.items():
        written = queue.entries().get(MOVED_FROM)
        for value in [] if written is None else written.data if written.is_list else [written]:
            if fault := _fault(value.data, path, declared, moves):
                findings.append(error("move-invalid", f"The {MOVED_FROM} of {path} {fault}", value.place))
            else:
                moves[str(value.data)] = Move(path, value.place)
    return moves


def _queues(prefix: str, children: Value | None) -> Iterator[tuple[str, Value]]:
    for name, queue in children.entries().items() if children and children.is_map else ():
        if queue.is_map:
            yield prefix + name, queue
            yield from _queues(f"{prefix}{name}.", queue.entries().get(CHILDREN))


def _fault(source: object, target: str, declared: dict[str, Value], moves: dict[str, Move]) -> str:
    if not isinstance(source, str) or not source.startswith("root.") or not all(source.split(".")):
        return "must be a queue's full path, such as root.prod.etl."
    if source in moves:
        return f"is {source}, which already moves to {moves[source].target}. Keep one of the two."
    if source.startswith(f"{target}."):
        return f"is {source}, which is below it. Move that queue out of {target} in one run, and here in the next."
    if source == target or (source in declared and not any(path.startswith(f"{source}.") for path in declared)):
        return f"is {source}, which is still declared. Delete that queue, or delete this line if the move is done."
    return ""
