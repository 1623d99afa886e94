"""Reads single settings from Slurm's files on a host, without the weight of the option tables."""

from __future__ import annotations

import re
from pathlib import Path

from ..syntax import INCLUDE, PAIR, logical_lines, rewritten

_INCLUDE_DEPTH = 4
# A pattern for the names of the settings that take a program.
PROGRAM_SETTINGS = r"\w*(?:Prolog|Epilog|Program|Prog)(?:Slurmctld)?"


def setting(config: str, name: str) -> str:
    return next(reversed(settings(config, name)), "")


def settings(config: str, name: str) -> list[str]:
    """The values of the keys that match the pattern `name`, wherever they stand on their lines."""
    key = re.compile(name, re.IGNORECASE)
    lines = filter(key.search, ("".join(pieces) for __, pieces in logical_lines(config)))
    return [pair[4] or pair[3] for line in lines for pair in PAIR.finditer(line) if key.fullmatch(pair[1])]


def with_includes(path: Path) -> str:
    """A file with what it includes spliced in. An Include that cannot be followed stays, and marks it as incomplete."""
    cluster_names = [""]

    def spliced(file: Path, depth: int) -> str:
        def included(line: str) -> str | None:
            if not (include := INCLUDE.match(line)):
                return None
            name = include[1].replace("%c", cluster_names[-1])
            # Releases differ in which of the two folders a relative name starts from.
            target = next(filter(Path.is_file, (file.parent / name, path.parent / name)), None)
            return f"{spliced(target, depth + 1)}\n" if target and depth < _INCLUDE_DEPTH else None

        text = read_text(file)
        cluster_names.extend(map(str.lower, settings(text, "ClusterName")))
        return rewritten(text, included)

    return spliced(path, 0)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def controllers_in(text: str) -> list[str]:
    """Their hostnames, the primary first."""
    return [name.partition("(")[0] for name in settings(text, "(?:SlurmctldHost|ControlMachine|BackupController)")]
