"""Reads single settings from Slurm's files on a host, without the weight of the option tables."""

from __future__ import annotations

import re
from pathlib import Path

_INCLUDE = re.compile(r"^include[ \t]+([^\s#]+).*", re.IGNORECASE | re.MULTILINE)
_INCLUDE_DEPTH = 4
# A pattern for the names of the settings that take a program.
PROGRAM_SETTINGS = r"\w*(?:Prolog|Epilog|Program|Prog)(?:Slurmctld)?"


def setting(config: str, name: str) -> str:
    return next(reversed(settings(config, name)), "")


def settings(config: str, name: str) -> list[str]:
    pattern = rf'^[ \t]*{name}\s*=\s*(?:"([^"]*)"|([^\s#]+))'
    return [quoted or bare for quoted, bare in re.findall(pattern, config, re.IGNORECASE | re.MULTILINE)]


def with_includes(path: Path, depth: int = 0) -> str:
    """A file with what it includes spliced in. An Include that cannot be followed stays, and marks it as incomplete."""

    def included(line: re.Match[str]) -> str:
        target = path.parent / line[1]
        return f"{with_includes(target, depth + 1)}\n" if target.is_file() and depth < _INCLUDE_DEPTH else line[0]

    return _INCLUDE.sub(included, read_text(path))


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def controllers_in(text: str) -> list[str]:
    """Their hostnames, the primary first."""
    return [name.partition("(")[0] for name in settings(text, "(?:SlurmctldHost|ControlMachine|BackupController)")]
