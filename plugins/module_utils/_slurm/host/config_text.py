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


def with_includes(path: Path) -> str:
    """A file with what it includes spliced in. An Include that cannot be followed stays, and marks it as incomplete."""
    cluster_names = [""]

    def spliced(file: Path, depth: int) -> str:
        def included(line: re.Match[str]) -> str:
            name = line[1].replace("%c", cluster_names[-1])
            # Releases differ in which of the two folders a relative name starts from.
            target = next(filter(Path.is_file, (file.parent / name, path.parent / name)), None)
            return f"{spliced(target, depth + 1)}\n" if target and depth < _INCLUDE_DEPTH else line[0]

        text = read_text(file)
        cluster_names.extend(map(str.lower, settings(text, "ClusterName")))
        return _INCLUDE.sub(included, text)

    return spliced(path, 0)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def controllers_in(text: str) -> list[str]:
    """Their hostnames, the primary first."""
    return [name.partition("(")[0] for name in settings(text, "(?:SlurmctldHost|ControlMachine|BackupController)")]
