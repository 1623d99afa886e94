"""The text layer that all of Slurm's files share: comments, continuations, escapes and Key=value pairs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator

from .._secrets import SLURM_PASSWORD_KEY
from . import options

# C's isspace. Python's own idea of white space is wider.
SPACE = " \t\n\r\f\v"
# Groups: the key, an operator that Slurm reads and ignores, a quoted value, a bare value.
PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)\s*([-*+/]?)=\s*(?:"([^"]*)"(?!\S)|(\S+))', re.ASCII)
INCLUDE = re.compile(r"include\s+(\S*)", re.ASCII | re.IGNORECASE)

HAS_NUL = "The file has NUL bytes, as UTF-16 and binary files do. Save it as plain ASCII or UTF-8."

_ESCAPE_OR_COMMENT = re.compile(r"\\(.?)|#.*", re.DOTALL)
_SWALLOWED_PASSWORD = re.compile(rf"(=\s+(?:{'|'.join(options.PASSWORDS)})=)\S+", re.IGNORECASE)
_FIRST_WORD = re.compile(r"\s*([A-Za-z0-9_.]*)\s*(=?)", re.ASCII)
_ODD_CHARACTER = re.compile(r"[^\s!-~]", re.ASCII)
_CUT_PASSWORD = re.compile(
    rf"^[ \t]*{SLURM_PASSWORD_KEY}[ \t]*=[ \t]*(?:[^\s\\#\"]|\\.)+#", re.IGNORECASE | re.MULTILINE
)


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


def last_include_overruns(text: str) -> bool:
    """After an Include with no newline, Slurm reads on into what a longer line left in its buffer, and may trip."""
    earlier, __, last = text.rpartition("\n")
    include = INCLUDE.fullmatch(last)
    if not include or not include[1] or "#" in last:
        return False
    longer = next((line for line in reversed(earlier.split("\n")) if len(line) > len(last)), "")
    return len(f"-{longer[len(last) + 1 :]}".split()) > 1


def hide_swallowed_password(line: str) -> str:
    """A blank value takes the next pair as its own, and messages quote values. The password is lost to Slurm anyway."""
    return _SWALLOWED_PASSWORD.sub(r"\1********", line)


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
    if not match:
        return None
    name = "byte-order mark" if match[0] == "\ufeff" else unicodedata.name(match[0], "control character").lower()
    return f"U+{ord(match[0]):04X} ({name})"


def explain_stray_text(stray: str, last_key: str | None, last_value: str) -> str:
    """Why text is not a Key=value pair. It is never quoted, because it may be part of a password."""
    if last_key and "pas" in last_key.lower():
        return f"Stray text follows the value of {last_key}. Put the value in double quotes, and write any # as \\#."
    odd = odd_character(stray[:1] + stray.partition("=")[0] + last_value[:1])
    if odd:
        return (
            f"The line has the character {odd}, which Slurm does not read. Save it as plain ASCII or UTF-8 without it."
        )
    word, equals = _FIRST_WORD.match(stray).groups()  # type: ignore[union-attr]  # it matches any text
    is_key = any(options.find(section, word) for section in options.SECTIONS)
    if is_key and equals:
        return f"{word} has no value. Give it one, or remove it."
    if last_key and last_value.startswith('"'):
        return f"The quote after {last_key} is not closed, or text follows it. Close it, and write any # in it as \\#."
    if last_key:
        return f"Stray text follows the value of {last_key}. Remove the space, or put the value in double quotes."
    if word.lower() == "include":
        return "Include must start in the first column, with a space and a file name after it."
    if is_key:
        return f"{word} is not followed by =. Write {word}=value."
    return "The line is not of the form Key=value. Correct it, or start it with # if it is a comment."
