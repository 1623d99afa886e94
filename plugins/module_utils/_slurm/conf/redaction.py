"""Slurm's files, and messages about them, as they may be shown."""

from __future__ import annotations

import re

from ..._secrets import HIDDEN, SLURM_PASSWORD_KEY, hidden_in_value, line_with_secret

# An AccountingStoragePass that is a path names a munge socket.
_PASSWORD = re.compile(
    rf'^(?!\s*AccountingStoragePass\s*=\s*/)(\s*{SLURM_PASSWORD_KEY}\s*=\s*)("[^"]*"|\S+)', re.IGNORECASE | re.MULTILINE
)
_SOCKET = re.compile(r"AccountingStoragePass=/", re.IGNORECASE)
# A quoted value, or else a word without the backslash that continues its line.
_VALUE = re.compile(r'([\w.]+[ \t]*=[ \t]*")([^"\n]*)(?=")|((?:\\\S|[^\s\\]|\\(?![ \t\r]*$))+)', re.MULTILINE)


def without_passwords(text: str) -> str:
    """Any text that holds or quotes settings. A file that Slurm could read stays one that it can read."""
    return _VALUE.sub(_hidden, without_password_settings(text)) if "=" in text or "://" in text else text


def without_password_settings(text: str) -> str:
    """Hides only the settings that are a password as a whole, such as StoragePass."""
    return _PASSWORD.sub(rf"\1{HIDDEN}", text)


def _hidden(match: re.Match[str]) -> str:
    if _SOCKET.match(match[0]):
        return match[0]
    return match[1] + hidden_in_value(match[2]) if match[1] else hidden_in_value(match[3])


def shown_script(text: str) -> str:
    """A file of any syntax, without the lines that seem to hold a secret. Empty if it is binary or holds a key."""
    if "\0" in text or "PRIVATE KEY-----" in text:
        return ""
    return "\n".join(HIDDEN if line_with_secret(line) else line for line in without_passwords(text).split("\n"))
