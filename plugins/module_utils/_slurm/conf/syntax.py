"""The text of Slurm's files: comments, continuations, escapes, pairs and Includes. It needs no option table."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..._invisible import described
from ..._secrets import SLURM_PASSWORD_KEY

# C's isspace. Python's own idea of white space is wider.
SPACE = " \t\n\r\f\v"
# Groups: the key, an operator that Slurm reads and ignores, a quoted value, a bare value.
PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)\s*([-*+/]?)=\s*(?:"([^"]*)"(?!\S)|(\S+))', re.ASCII)
INCLUDE = re.compile(r"include\s+(\S*)", re.ASCII | re.IGNORECASE)
SPANK_STACK, SPANK_FOLDER = "plugstack.conf", "plugstack.conf.d"
# Where packages keep slurm.conf, and where a configless slurmd keeps the files that it has fetched.
USUAL_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl")
FETCHED_FOLDER = "/run/slurm/conf"

HAS_NUL = "The file has NUL bytes, as UTF-16 and binary files do. Save it as plain ASCII or UTF-8."

_ESCAPE_OR_COMMENT = re.compile(r"\\(.?)|#.*", re.DOTALL)
_ODD_CHARACTER = re.compile(r"[^\s!-~]", re.ASCII)
_CUT_PASSWORD = re.compile(
    rf"^[ \t]*{SLURM_PASSWORD_KEY}[ \t]*=[ \t]*(?:[^\s\\#\"]|\\.)+#", re.IGNORECASE | re.MULTILINE
)
_INCLUDE_DEPTH = 4
# A pattern for the names of the settings that take a program.
PROGRAM_SETTINGS = r"\w*(?:Prolog|Epilog|Program|Prog)(?:Slurmctld)?"


def logical_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and its pieces, one for each physical line, without comments and escapes."""
    pieces: list[str] = []
    number = 0
    for number, line in enumerate(text.split("\n"), 1):
        if "\\" in line:
            piece, continued = _unescape(line)
        else:
            piece, continued = line.partition("#")[0], False
        pieces.append(piece)
        if not continued:
            yield number - len(pieces) + 1, pieces
            pieces = []
    if pieces:
        yield number - len(pieces) + 1, pieces


def _unescape(line: str) -> tuple[str, bool]:
    """The line as Slurm's parser gets it, and whether a backslash continues it."""
    end = next((match.start() for match in _ESCAPE_OR_COMMENT.finditer(line) if match[1] is None), len(line))
    code = line[:end]
    trimmed = code.rstrip(SPACE)
    continued = (len(trimmed) - len(trimmed.rstrip("\\"))) % 2 == 1
    return _ESCAPE_OR_COMMENT.sub(r"\1", trimmed[:-1] if continued else code), continued


def rewritten(text: str, replace: Callable[[str], str | None]) -> str:
    """`replace` gets each line as Slurm's parser does, and returns text to stand in its place, or None to keep it."""
    physical, lines = text.split("\n"), []
    for number, pieces in logical_lines(text):
        new = replace("".join(pieces))
        lines += physical[number - 1 : number - 1 + len(pieces)] if new is None else [new]
    return "\n".join(lines)


def includes(text: str) -> Iterator[tuple[int, str]]:
    """The line's number and the file's name for each Include. plugstack.conf may indent one."""
    for number, pieces in logical_lines(text):
        if (include := INCLUDE.match("".join(pieces).lstrip(SPACE))) and include[1]:
            yield number, include[1]


def spank_includes(text: str, path: str) -> list[str]:
    """The patterns that a plugstack.conf at this path includes, as full paths."""
    return [posixpath.join(posixpath.dirname(path), name) for __, name in includes(text)]


def last_include_overruns(text: str) -> bool:
    """After an Include with no newline, Slurm reads on into what a longer line left in its buffer, and may trip."""
    earlier, __, last = text.rpartition("\n")
    include = INCLUDE.fullmatch(last)
    if not include or not include[1] or "#" in last:
        return False
    longer = next((line for line in reversed(earlier.split("\n")) if len(line) > len(last)), "")
    return len(f"-{longer[len(last) + 1 :]}".split()) > 1


def cut_passwords(text: str) -> Iterator[int]:
    """The numbers of the lines on which a comment starts in the middle of a password."""
    number, position = 1, 0
    for match in _CUT_PASSWORD.finditer(text):
        number += text.count("\n", position, match.start())
        position = match.start()
        yield number


def odd_character(text: str) -> str | None:
    """A description of the first character that is not plain ASCII."""
    match = _ODD_CHARACTER.search(text)
    return described(match[0]) if match else None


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
