"""Writes variables as the YAML that a person would write, in which text stays text."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

_JINJA = re.compile(r"\{[{%#]|^#jinja2:")
_PLAIN = re.compile(r"[A-Za-z/][\w/.@+=-]*", re.ASCII)
_YAML_WORDS = {"y", "n", "yes", "no", "true", "false", "on", "off", "null"}
_WIDTH = 100
# YAML needs a question mark before a key of over 1,024 bytes.
_LONGEST_PLAIN_KEY = 250


class Noted(NamedTuple):
    """A map's value, with a comment on its line, and any lines of comment above it."""

    value: Any
    note: str
    above: tuple[str, ...] = ()


class Reference(str):
    """The name of another variable, whose value stands here."""


def document(variables: Mapping[str, Any]) -> str:
    """A variable's note goes above it."""
    blocks = []
    for name, value in variables.items():
        comment = [f"# {line}" for line in value.note.splitlines()] if isinstance(value, Noted) else []
        blocks.append("\n".join([*comment, *_block({name: bare(value)}, "")]))
    return "---\n" + "\n\n".join(blocks) + "\n"


def bare(value: Any) -> Any:
    return value.value if isinstance(value, Noted) else value


def _block(entries: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, entry in entries.items():
        value = bare(entry)
        head = indent + _key(key, f"\n{indent}")
        note = f"  # {entry.note}" if isinstance(entry, Noted) and entry.note else ""
        yield from (f"{indent}# {line}" for line in (entry.above if isinstance(entry, Noted) else ()))
        if isinstance(value, dict) and value:
            yield head + note
            yield from _block(value, indent + "  ")
        elif isinstance(value, list) and len(head + _flow(value)) > _WIDTH:
            yield head + note
            yield from (f"{indent}  - {_flow(item)}" for item in value)
        elif isinstance(value, str) and _fits_a_block(value):
            yield from _literal(head, value, indent)
        else:
            yield f"{head} {_flow(value)}{note}"


def _fits_a_block(text: str) -> bool:
    """A block that ends in an empty line would take in the empty lines that follow it."""
    return "\n" in text and text.replace("\n", "").isprintable() and not f"\n{text}".endswith("\n\n")


def _key(key: str, before_colon: str) -> str:
    text = _text(key)
    return f"? {text}{before_colon}:" if len(text) > _LONGEST_PLAIN_KEY else f"{text}:"


def _literal(head: str, text: str, indent: str) -> Iterator[str]:
    """A file's text, line for line. YAML's own writer picks the indicators, or quotes where no block will do."""
    dumped = yaml.safe_dump([text], default_style="|", allow_unicode=True, width=sys.maxsize)
    first, *lines = dumped.removeprefix("- ").split("\n")[:-1]
    yield f"{head} {'!unsafe ' if _JINJA.search(text) else ''}{first}"
    yield from (indent + line if line else line for line in lines)


def _flow(value: Any) -> str:
    if isinstance(value, Noted):
        return _flow(value.value)
    if isinstance(value, Reference):
        return f'"{{{{ {value} }}}}"'
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key, ' ')} {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        return f"!unsafe {_text(value)}" if _JINJA.search(value) else _text(value)
    return "null" if value is None else str(value).lower()


def _text(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _YAML_WORDS:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).rstrip("\n")
