"""Lays settings out as a table for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ....module_utils._findings import Place
from ....module_utils._invisible import printable
from ....module_utils._slurm.hostlist import fold
from .history import Entry

_HEADINGS = ("SETTING", "VALUE", "SET AT")
# One long cell must not push every other row off the screen.
_WIDEST = (56, 36)
_GAP = "  "


def table(entries: Sequence[Entry], home: Path) -> list[str]:
    """Files under `home` are named from there."""
    rows: list[tuple[str, ...]] = [_HEADINGS]
    for entry in entries:
        for position, step in enumerate(entry.steps):
            cells = ("  overrode" if position else label(entry), step.value, str(near(step.place, home)))
            rows.append(tuple(map(printable, cells)))
    widths = [max(len(row[i]) for row in rows if len(row[i]) <= widest) for i, widest in enumerate(_WIDEST)]
    return [line for row in rows for line in _lines(row, widths)]


def columns(rows: Sequence[tuple[str, ...]]) -> list[str]:
    """The first row has the headings."""
    cells = [tuple(map(printable, row)) for row in rows]
    widths = [max(len(cell) for cell in column if len(cell) <= _WIDEST[0]) for column in zip(*cells)][:-1]
    return [line.rstrip() for row in cells for line in _lines(row, widths)]


def label(entry: Entry) -> str:
    return f"{short_name(entry)} of {fold(entry.nodes)}" if entry.nodes else entry.name


def short_name(entry: Entry) -> str:
    return entry.name.removeprefix("slurm_node_config.")


def near(place: Place, home: Path) -> Place:
    return place._replace(file=place.file.removeprefix(f"{home}/"))


def _lines(row: tuple[str, ...], widths: list[int]) -> list[str]:
    """After a cell that is too long, the row goes on in the next line, in its own columns."""
    lines, column = [""], 0
    for cell, width in zip(row, [*widths, 0]):
        if len(lines[-1]) > max(0, column - len(_GAP)):
            lines.append("")
        lines[-1] = lines[-1].ljust(column) + cell
        column += width + len(_GAP)
    return lines
