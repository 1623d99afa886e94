"""Characters that an editor shows as a space or not at all. They come with text that is copied from a page."""

from __future__ import annotations

import re
import unicodedata

_CONTROL = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f"
_ZERO_WIDTH = "\u00ad\u180e\u200b\u2060-\u2064\ufeff"
# These have a use inside a sentence: spaces that do not break, joiners, and marks of direction.
_TYPOGRAPHIC = "\x85\u00a0\u1680\u2000-\u200a\u200c-\u200f\u2028-\u202f\u205f\u2066-\u2069\u3000"
INVISIBLE = re.compile(f"[{_CONTROL}{_ZERO_WIDTH}{_TYPOGRAPHIC}]")
_MISPLACED = re.compile(rf"[{_CONTROL}{_ZERO_WIDTH}]|(?<![^\s:,\[{{-])[{_TYPOGRAPHIC}]|[{_TYPOGRAPHIC}](?![^\s#,\]}}])")
_IN_INDENTATION = re.compile(r"(?<![^\s:-])\t")
_COMMENT = re.compile(r"(?<![^ \t])#.*")
# How far a parser may read on before it stumbles.
_LINES_ABOVE = 10
_NAMES = {"\ufeff": "byte-order mark", "\t": "tab"}


def described(character: str) -> str:
    name = _NAMES.get(character) or unicodedata.name(character, "control character").lower()
    return f"U+{ord(character):04X} ({name})"


def printable(text: str) -> str:
    """With each invisible character written as its escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def misplaced(text: str) -> re.Match[str] | None:
    """The first invisible character that does not stand between the words of a sentence."""
    return _MISPLACED.search(text)


def cause_of_broken_yaml(text: str, line: int | None) -> tuple[int, str] | None:
    """The line and a message for such a character at or just above where a parser gave up, or anywhere without one."""
    lines = list(enumerate(text.removeprefix("\ufeff").splitlines(keepends=True), 1))
    for number, content in lines[max(line - 1 - _LINES_ABOVE, 0) : line] if line else lines:
        code = _COMMENT.sub("", content) if line else content
        found = misplaced(code) if line else re.search(f"[{_CONTROL}]", code)
        if found := found or (_IN_INDENTATION.search(code) if number == line else None):
            fix = "Indent with spaces, not tabs." if found[0] == "\t" else "Retype the line, with plain spaces."
            return number, f"The line has the invisible character {described(found[0])}. {fix}"
    return None
