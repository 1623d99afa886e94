"""Writes offline renderings into a folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Rendered(NamedTuple):
    # Its folder, where the scheduler has several clusters.
    cluster: str
    # What the files are, for the summary.
    title: str
    files: Mapping[str, str | bytes]


def in_public_folders(clusters: Sequence[Rendered], hide: Callable[[str], str]) -> list[Rendered]:
    """A cluster whose name is a secret goes by its number."""
    return [
        each if hide(each.cluster) == each.cluster else each._replace(cluster=f"cluster-{number}")
        for number, each in enumerate(clusters, 1)
    ]


def write_rendered(folder: Path, clusters: Sequence[Rendered], check_mode: bool) -> tuple[list[str], bool]:
    """Takes the clusters of one scheduler. Returns a line about each, and whether any file differs."""
    lines, changed = [], False
    for rendered in clusters:
        home = folder / rendered.cluster if len(clusters) > 1 else folder
        for name, given in rendered.files.items():
            path = home / name
            content = given.encode() if isinstance(given, str) else given
            if not path.is_file() or path.read_bytes() != content:
                changed = True
                if not check_mode:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        lines.append(f"{rendered.title}: {', '.join(rendered.files)} in {home}")
    return lines, changed
