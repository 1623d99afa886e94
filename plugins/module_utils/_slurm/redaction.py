"""Slurm's files, and messages about them, as they may be shown."""

from __future__ import annotations

import re

from .._secrets import HIDDEN, SLURM_PASSWORD_KEY, hidden_in_value
from . import options

# An AccountingStoragePass that is a path names a munge socket.
_PASSWORD = re.compile(
    rf'^(?!\s*AccountingStoragePass\s*=\s*/)(\s*{SLURM_PASSWORD_KEY}\s*=\s*)("[^"]*"|\S+)', re.IGNORECASE | re.MULTILINE
)
_SOCKET = re.compile(r"AccountingStoragePass=/", re.IGNORECASE)
# A quoted value, or else a word without the backslash that continues its line.
_VALUE = re.compile(r'([\w.]+[ \t]*=[ \t]*")([^"\n]*)(?=")|((?:\\\S|[^\s\\]|\\(?![ \t\r]*$))+)', re.MULTILINE)
# Each line that is no comment, blank or continuation. The group is its key, where it starts with one.
_LINE = re.compile(r"^(?<!\\\n)[ \t]*(?:(\w+)[ \t]*=|[^#\s])", re.MULTILINE)
# The keys of acct_gather.conf, which the tables do not have.
_GATHER_KEY = re.compile(r"(?:Profile(?:InfluxDB|HDF5)|Energy(?:IPMI|XCC)|Infiniband|Sysfs)\w+", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """A whole file. The values of any but Slurm's own are left alone, because `token=$1` in a script is code."""
    text = _PASSWORD.sub(rf"\1{HIDDEN}", text)
    return without_passwords_in_values(text) if _is_slurm_file(text) else text


def without_passwords_in_values(text: str) -> str:
    """Any text that quotes settings. A file that Slurm could read stays one that it can read."""
    return _VALUE.sub(_hidden, text)


def _hidden(match: re.Match[str]) -> str:
    if _SOCKET.match(match[0]):
        return match[0]
    return match[1] + hidden_in_value(match[2]) if match[1] else hidden_in_value(match[3])


def _is_slurm_file(text: str) -> bool:
    """Most lines are enough, so that a file with a mistake or a newer key in it still counts."""
    if text.startswith("#!"):
        return False
    keys = _LINE.findall(text)
    return 2 * sum(map(_is_slurm_key, keys)) > len(keys)


def _is_slurm_key(key: str) -> bool:
    return any(options.find(section, key) for section in options.SECTIONS) or bool(_GATHER_KEY.fullmatch(key))
