"""Finds the ResourceManager processes of a host. One may run without an open port, as it does while it starts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MAIN_CLASS = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
_CLASSPATH_OPTIONS = ("-cp", "-classpath", "--class-path")


class Process(NamedTuple):
    pid: int
    # Where it finds its yarn-site.xml; None where that cannot be told.
    folder: Path | None


def resource_managers() -> Iterator[Process]:
    for entry in Path("/proc").glob("[0-9]*"):
        arguments = _words(entry / "cmdline")
        if _MAIN_CLASS in arguments and "java" in os.path.basename(arguments[0]):
            yield Process(int(entry.name), _folder(entry, arguments))


def _folder(entry: Path, arguments: list[str]) -> Path | None:
    """Like Java, take the first on the classpath. Hadoop 2's script gives that as an option, and 3's as a variable."""
    given = [value for option, value in zip(arguments, arguments[1:]) if option in _CLASSPATH_OPTIONS]
    inherited = [word.partition("=")[2] for word in _words(entry / "environ") if word.startswith("CLASSPATH=")]
    for folder in ":".join(given[-1:] or inherited).split(":") if given or inherited else ():
        with suppress(OSError):
            if (entry / "cwd" / folder / "yarn-site.xml").is_file():
                return (entry / "cwd" / folder).resolve()
    return None


def _words(path: Path) -> list[str]:
    """Empty if the process has ended, or the file is readable only by another user."""
    try:
        return os.fsdecode(path.read_bytes()).split("\0")
    except OSError:
        return []
