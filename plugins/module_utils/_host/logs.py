"""Reads what a daemon has logged, and picks the lines that bear on a failure."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile

from .commands import run

_MOST_LINES = 12
_LINES_OF_A_BUSY_CHANGE = 100_000
OTHER_FILE = re.compile(r"Node (\S+) appears to have a different slurm\.conf")
_ERROR = re.compile("error|fatal", re.IGNORECASE)
# A fatal message may go on for several lines, until systemd or a daemon that has survived its reconfigure speaks.
_AFTER_FATAL = re.compile(r"\w\.service|^Resuming operation|version \S+ started")
# What Slurm's healthy daemons log as errors. Such a line counts only beside another error that has the given words.
_ROUTINE = {
    r"Configured MailProg is invalid": "mail",
    r"mpi[/_]pmix": "mpi",
    r"Could not open \w+ state file.*No such file|Trying backup state save file|state file .* to recover": "state",
    OTHER_FILE.pattern: "hash",
    # Debian's plugstack.conf causes these on a configless controller.
    r'not support glob parsing|"Include" failed in file \S+/plugstack\.conf': "spank",
    # Our own look at a port causes this one.
    r"Zero Bytes were transmitted or received": "munge|protocol",
    r"High latency for \d+ calls|agent_fini: left \d+|We can't find assoc \d+": "latency",
}


def sources(unit: str, since: float, log_file: str, most: int = 200) -> list[list[str]]:
    """The last lines of the journal, and those of the daemon's log file."""
    found = [run("journalctl", f"--unit={unit}", f"--since=@{since:.6f}", "--output=cat", f"--lines={most}").out]
    if log_file and os.path.isfile(log_file):
        start = time.strftime("[%Y-%m-%dT%H:%M:%S", time.localtime(since))
        logged = run("tail", f"--lines={most}", "--", log_file).out.splitlines()
        recent = dropwhile(lambda line: not (line.startswith("[") and line >= start), logged)
        found.append("\n".join(line.partition("] ")[2] if line.startswith("[") else line for line in recent))
    return [[line.removeprefix(f"{unit}: ").rstrip() for line in text.splitlines()] for text in found]


def own_lines(unit: str, since: float, log_file: str) -> list[str]:
    return list(dict.fromkeys(line for lines in sources(unit, since, log_file) for line in lines))


class Follower:
    """Gives what a daemon has logged since the last call. Times are too coarse for that, and LogTimeFormat varies."""

    def __init__(self, unit: str, since: float, log_file: str) -> None:
        self._unit, self._since, self._file = unit, since, log_file
        self._offset = 0

    def new_text(self) -> str:
        since, self._since = self._since, time.time()
        offset, self._offset = self._offset, os.path.getsize(self._file) if os.path.isfile(self._file) else 0
        if 0 < offset <= self._offset:
            with open(self._file, "rb") as log:
                log.seek(offset)
                return log.read(self._offset - offset).decode(errors="replace")
        return "\n".join(sources(self._unit, since, self._file, _LINES_OF_A_BUSY_CHANGE)[-1])


def causes(logs: Sequence[Sequence[str]], names: Collection[str] = ()) -> list[str]:
    """The errors that may have caused a failure. Where some have one of these names of nodes, only those."""
    errors = list(dict.fromkeys(line for lines in logs for line in _errors(lines)))
    unusual = "\n".join(line for line in errors if not _topic(line))
    errors = [line for line in errors if re.search(_topic(line), unusual, re.IGNORECASE)]
    naming = [line for line in errors if not set(re.findall(r"[\w-]+", line)).isdisjoint(names)]
    # Of the lines that differ only in the number of a node or a job, the first stands for all.
    alike: dict[str, str] = {}
    for line in naming or errors:
        alike.setdefault(re.sub(r"\d+", "", line) if naming else line, line)
    return list(alike.values())[-_MOST_LINES:]


def last_lines(logs: Sequence[Sequence[str]]) -> list[str]:
    """For a daemon that has ended without an error."""
    return list(dict.fromkeys(line for lines in logs for line in lines if not _topic(line)))[-_MOST_LINES:]


def _errors(lines: Sequence[str]) -> Iterator[str]:
    is_continued = False
    for line in lines:
        if _ERROR.search(line):
            is_continued = "fatal" in line.lower()
            yield line
        elif is_continued := is_continued and not _AFTER_FATAL.search(line):
            yield line


def _topic(line: str) -> str:
    """Empty unless the line is routine."""
    if "fatal" in line:
        return ""
    return next((words for pattern, words in _ROUTINE.items() if re.search(pattern, line)), "")
