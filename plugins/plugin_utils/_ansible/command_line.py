"""The command that started this run, as the operator should type it again."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

import yaml
from ansible.parsing.splitter import parse_kv, split_args

_EXTRA_VARS = re.compile(r"(?:(-[bCDkKv]*)e|--e[-a-z]*)=?(.*)", re.DOTALL)
_FLAGS = re.compile(r"-[bCDkKv]+")
# Any other variable may hold a secret, and so may these under such a word.
_PLAIN_NAME = re.compile(r"(slurm|ansible)_\w+")
_SECRET = re.compile(r"pass|secret|token|key|content", re.IGNORECASE)
_LEFT_OUT = "..."
_ASSIGNMENT = re.compile(r"\w+=")


def command_with(arguments: Sequence[str], name: str, value: str) -> list[str]:
    """Lines that show the run's own command with the variable set, and without --check."""
    words = [*_repeated(arguments, name), "-e", f"{name}={value}"]
    note = [f"Put your own variables back in place of {_LEFT_OUT}"] if _LEFT_OUT in words else []
    return [f"ansible-playbook {shlex.join(words)}", *note]


def with_its_spaces(options: Sequence[str], name: str, value: str) -> str:
    """Ansible ends the value of `-e "name=a b"` at its first space. This adds the words up to the next variable."""
    for option in reversed(options):
        if not option.startswith(("@", "{", "[")) and parse_kv(option).get(name) == value:
            later = list(dropwhile(lambda word: not word.startswith(f"{name}="), split_args(option)))[1:]
            return " ".join([value, *takewhile(lambda word: not _ASSIGNMENT.match(word), later)])
    return value


def _repeated(arguments: Sequence[str], name: str) -> Iterator[str]:
    remaining = iter(arguments)
    for word in remaining:
        extra = _EXTRA_VARS.fullmatch(word)
        flags = (extra[1] or "-") if extra else word
        if _FLAGS.fullmatch(flags):
            flags = flags.replace("C", "")
        if flags not in ("-", "--check"):
            yield flags
        if extra and (variables := _shown(extra[2] or next(remaining, ""), name)):
            yield from ("-e", variables)


def _shown(variables: str, replaced: str) -> str:
    if variables.startswith("@"):
        return variables
    names = _names(variables)
    if not names or not all(map(_PLAIN_NAME.fullmatch, names)) or _SECRET.search(variables):
        return _LEFT_OUT
    return re.sub(rf"(?<!\S){replaced}=\S*", "", variables).strip()


def _names(variables: str) -> list[str]:
    """Ansible has read the same text already, so it is well formed."""
    return list(map(str, yaml.load(variables, yaml.BaseLoader) if variables.startswith("{") else parse_kv(variables)))
