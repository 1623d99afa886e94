"""What each node's slurmd makes of job_container.conf: where its jobs' private folders are kept, and which they are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...._findings import Finding, Place
from ..codes import finding, shown
from ..config import Setting
from ..site import Record
from ..tables import behaviour
from ..values import split
from .context import Context, pair, some_names

_DEFAULT_DIRS = ("/tmp", "/dev/shm")


def check(site: Context) -> Iterator[Finding]:
    file = site.job_container_file
    if file is None or not file.complete:
        return
    for names, lines in _alike(site):
        is_running = any(map(site.has_slurmd, names))
        for is_fatal, message, place in _faults(site, names, lines, file.place):
            code = "job-container-invalid" if is_fatal and is_running else "job-container-unusable"
            yield finding(code, message, place)
    for line in site.job_container:
        if "NodeName" in line.settings:
            yield from site.undefined_nodes(line.settings["NodeName"])


def _alike(site: Context) -> Iterator[tuple[list[str], list[Record]]]:
    """The nodes that read the same lines, and those lines in the file's order."""
    lines = site.job_container
    common = [index for index, line in enumerate(lines) if "NodeName" not in line.settings]
    own = site.own_lines(lines, site.nodes)
    names: dict[tuple[int, ...], list[str]] = defaultdict(list)
    # Where the file is checked alone and names no node, one without a name stands for all.
    for name, indexes in (own or {"": []}).items():
        names[tuple(indexes)].append(name)
    for shared, each in names.items():
        yield each, [lines[index] for index in sorted({*common, *shared})]


def _faults(site: Context, names: list[str], lines: list[Record], whole: Place) -> Iterator[tuple[bool, str, Place]]:
    """Whether slurmd is sure to end, the message and the place."""
    label = some_names([name for name in names if name]) or "every node"
    for line in lines:
        if "NodeName" in line.settings and "BasePath" not in line.settings:
            yield True, "A NodeName line without BasePath keeps slurmd from starting. Add one.", line.lead.place
            return
    base = _in_force(lines, "BasePath")
    may_be_off = site.holds(behaviour.JOB_CONTAINER_MAY_BE_OFF)
    if base is None:
        if not may_be_off:
            yield True, f"No line gives a BasePath to {label}, so slurmd does not start there. Add one.", whole
        elif not any("BasePath" in line.settings for line in site.job_container):
            yield False, "No line has a BasePath, so no job gets folders of its own. Add one.", whole
        return
    if not site.holds(behaviour.JOB_CONTAINER_HAS_DIRS):
        for lead in (line.lead for line in lines if line.lead.key.lower() == "basepath"):
            if _is_below(lead.value, _DEFAULT_DIRS):
                message = f"{pair(lead)} is in /tmp or /dev/shm, so slurmd does not start. Choose another folder."
                yield True, message, lead.place
                return
    if not (may_be_off and base.value.lower().startswith("none")):
        yield from ((False, message, place) for message, place in _unusable_paths(site, base, _in_force(lines, "Dirs")))


def _unusable_paths(site: Context, base: Setting, dirs: Setting | None) -> Iterator[tuple[str, Place]]:
    """Whether slurmd ends on these or its jobs fail depends on how Slurm was built."""
    private = split(dirs.value) if dirs else _DEFAULT_DIRS
    if base.value.lower() == "none":
        yield f"{site.release} takes {pair(base)} for a folder, so jobs fail. Give the node a real one.", base.place
    elif not base.value.startswith("/"):
        yield f"{pair(base)} is not an absolute path, so jobs fail. Write the whole path.", base.place
    elif _is_below(base.value, private) or any(_is_below(folder, [base.value]) for folder in private):
        message = f"{pair(base)} overlaps each job's private folders, so slurmd may not start, or jobs may fail."
        yield f"{message} Choose a folder outside {some_names(private)}.", base.place
    if dirs and (relative := [folder for folder in private if not folder.startswith("/")]):
        yield f"{shown(relative[0])} in Dirs is not an absolute path, so jobs fail. Write the whole path.", dirs.place


def _in_force(lines: list[Record], key: str) -> Setting | None:
    """The last value beside a BasePath wins, even over a later one on a line of its own."""
    having = sorted((line for line in lines if key in line.settings), key=lambda line: "BasePath" in line.settings)
    return having[-1].settings[key] if having else None


def _is_below(path: str, folders: Sequence[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
