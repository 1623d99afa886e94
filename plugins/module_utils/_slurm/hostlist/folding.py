"""Writes names as a hostlist that every Slurm from 21.08 reads.

A run of digits is held as a code: the integer that it spells after a leading 1, so 007 is 1007.
Codes keep the padding, sort by width and then by value, and are as quick to handle as any integer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import TypeVar

from .names import (
    DIGITS,
    MAX_ITEMS,
    MAX_LEADING_VALUES,
    MAX_NAMES,
    MAX_NUMBER,
    MAX_RANGE,
    NUMBER,
    HostlistError,
    check_name,
    natural_key,
)

_T = TypeVar("_T")
_Codes = tuple[int, ...]
# Names that differ only in their numbers: all numbers but the last -> the last numbers, sorted.
_Grid = dict[_Codes, _Codes]
# The codes along each axis. It stands for every combination of them.
_Box = tuple[_Codes, ...]
# The first and last code of consecutive numbers.
_Run = tuple[int, int]

_NO_NUMBER = 1
_SAFE_DIGITS = len(str(MAX_NUMBER))
# The steps at which a range grows a digit: 9 to 10, 99 to 100.
_CARRIES = {int("1" + "9" * width): int("11" + "0" * width) for width in range(1, _SAFE_DIGITS)}


def fold(names: Iterable[str]) -> str:
    """A short hostlist of the set of names. The same set always gives the same text."""
    terms = []
    grids: defaultdict[tuple[str, ...], _Grid] = defaultdict(dict)
    rows = {stem: _distinct_codes(stem, endings) for stem, endings in _endings_by_stem(names).items()}
    _check_count(sum(map(len, rows.values())))
    for stem, codes in rows.items():
        # Before 23.11 no text may follow the last bracket, so a name that ends in text stays whole.
        if codes[0] == _NO_NUMBER:
            terms.append((stem, stem))
            codes = codes[1:]
        if codes:
            texts, leading = _split(stem)
            grids[texts][leading] = codes
    for texts, grid in grids.items():
        terms += _fold_grid(texts, grid)
    return ",".join(term for __, term in sorted(terms, key=lambda term: natural_key(term[0])))


def fold_in_order(names: Iterable[str]) -> str:
    """A hostlist that expands to exactly this sequence, for lists that Slurm pairs by position."""
    names = list(names)
    _check_count(len(names))
    for name in names:
        check_name(name)
    terms = []
    # Only the last two numbers fold: from three brackets on, Slurm's order is not the natural one.
    for (texts, fixed, last), rows in groupby(_rows_in_order(names), key=lambda row: (row[0], row[1][:-1], row[2])):
        leading = [codes[-1:] for _texts, codes, _last in rows]
        if not texts[1:] or not last:
            terms += [_term(texts, [*map(_digits, fixed + codes), last]) for codes in leading]
            continue
        for chunk in _chunks([code for (code,) in leading], MAX_LEADING_VALUES):
            terms.append(_term(texts, [*map(_digits, fixed), _items(_runs(chunk)), last]))
    return ",".join(terms)


def _rows_in_order(names: list[str]) -> Iterator[tuple[tuple[str, ...], _Codes, str]]:
    """For each stretch of names with one stem: its texts, its leading codes, and what its last bracket holds."""
    for (stem, numbered), stretch in groupby(names, key=lambda name: (name.rstrip(DIGITS), name[-1] in DIGITS)):
        if numbered:
            runs = _runs([int("1" + name[len(stem) :]) for name in stretch])
            yield from ((*_split(stem), _items(chunk)) for chunk in _chunks(runs, MAX_ITEMS))
        else:
            yield from (((name,), (), "") for name in stretch)


def _check_count(count: int) -> None:
    if count > MAX_NAMES:
        raise HostlistError(f"A hostlist holds at most {MAX_NAMES:,} names, not {count:,}. Fold them in parts.")


def _endings_by_stem(names: Iterable[str]) -> dict[str, list[str]]:
    endings = defaultdict(list)
    for name in names:
        stem = name.rstrip(DIGITS)
        endings[stem].append(name[len(stem) :])
    return endings


def _distinct_codes(stem: str, endings: list[str]) -> _Codes:
    # Checking every name would take longer than folding it. Short numbers cannot be at fault.
    longest = max(endings, key=len)
    for ending in endings if len(longest) >= _SAFE_DIGITS or not stem else [longest]:
        check_name(stem + ending)
    return tuple(sorted({int("1" + ending) for ending in endings}))


def _split(stem: str) -> tuple[tuple[str, ...], _Codes]:
    """The texts around a stem's numbers, and their codes. A number too large for a bracket counts as text."""
    first, *rest = NUMBER.split(stem)
    texts, codes = [first], []
    for digits, text in zip(rest[::2], rest[1::2]):
        if int(digits) > MAX_NUMBER:
            texts[-1] += digits + text
        else:
            codes.append(int("1" + digits))
            texts.append(text)
    return tuple(texts), tuple(codes)


def _fold_grid(texts: tuple[str, ...], grid: _Grid) -> list[tuple[str, str]]:
    """Each term with its first name. Where hosts are missing, the axis that is folded first decides the length."""
    axes = [axis for axis in reversed(range(len(texts) - 1)) if len({leading[axis] for leading in grid}) > 1]
    by_row = [(*((code,) for code in leading), last) for leading, last in grid.items()]
    candidates = [_merge(by_row, axes)]
    if len(candidates[0]) > 1:
        candidates += [_merge(_by_column(grid, axis), [len(texts) - 1, *axes]) for axis in axes]
    written = ([term for box in boxes for term in _write_box(texts, box)] for boxes in candidates)
    return min(written, key=lambda terms: sum(len(term) + 1 for __, term in terms))


def _by_column(grid: _Grid, axis: int) -> list[_Box]:
    """The grid as lines along one of its leading axes."""
    planes: defaultdict[_Codes, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for leading, row in sorted(grid.items()):
        columns, code = planes[leading[:axis] + leading[axis + 1 :]], leading[axis]
        for last in row:
            columns[last].append(code)
    boxes = []
    for others, columns in planes.items():
        points = [(code,) for code in others]
        boxes += [(*points[:axis], tuple(codes), *points[axis:], (last,)) for last, codes in columns.items()]
    return boxes


def _merge(boxes: list[_Box], axes: list[int]) -> list[_Box]:
    """Along each axis in turn, join the boxes that agree on all the other axes."""
    for axis in axes:
        joined: defaultdict[_Box, list[int]] = defaultdict(list)
        for box in boxes:
            joined[box[:axis] + box[axis + 1 :]] += box[axis]
        boxes = [(*others[:axis], tuple(sorted(codes)), *others[axis:]) for others, codes in joined.items()]
    return boxes


def _write_box(texts: tuple[str, ...], box: _Box) -> Iterator[tuple[str, str]]:
    """One term, or several where a bracket would pass Slurm's limits."""
    axes = [[_runs(chunk) for chunk in _chunks(codes, MAX_LEADING_VALUES)] for codes in box[:-1]]
    axes.append([list(chunk) for chunk in _chunks(_runs(box[-1]), MAX_ITEMS)])
    for brackets in product(*axes):
        first = "".join(text + _digits(runs[0][0]) for text, runs in zip(texts, brackets))
        yield first, _term(texts, [_items(runs) for runs in brackets])


def _term(texts: tuple[str, ...], contents: list[str]) -> str:
    parts = [items if items.isdigit() or not items else f"[{items}]" for items in contents]
    # Before 23.11 no text may follow the last bracket, not even a number.
    if parts[-1].isdigit() and parts != contents:
        parts[-1] = f"[{parts[-1]}]"
    return "".join(text + part for text, part in zip(texts, parts))


def _runs(codes: Sequence[int]) -> list[_Run]:
    """The codes, in their order, as ranges that Slurm accepts."""
    runs = []
    first = last = codes[0]
    for code in codes[1:]:
        if code != last + 1 and code != _CARRIES.get(last):
            runs.append((first, last))
            first = code
        last = code
    runs.append((first, last))
    return runs if len(codes) <= MAX_RANGE else [part for run in runs for part in _cut(*run)]


def _cut(first: int, last: int) -> Iterator[_Run]:
    """A run in parts that Slurm's limit on a range allows."""
    width, high = len(_digits(first)), int(_digits(last))
    for low in range(int(_digits(first)), high + 1, MAX_RANGE):
        yield int(f"1{low:0{width}}"), int(f"1{min(low + MAX_RANGE - 1, high):0{width}}")


def _items(runs: Iterable[_Run]) -> str:
    return ",".join(_digits(first) if first == last else f"{_digits(first)}-{_digits(last)}" for first, last in runs)


def _digits(code: int) -> str:
    return str(code)[1:]


def _chunks(values: Sequence[_T], size: int) -> list[Sequence[_T]]:
    return [values[start : start + size] for start in range(0, len(values), size)]
