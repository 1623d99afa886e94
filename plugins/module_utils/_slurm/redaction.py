"""Slurm's files as they may be shown."""

from __future__ import annotations

import re

from .._secrets import HIDDEN, SLURM_PASSWORD_KEY

# An AccountingStoragePass that is a path names a munge socket.
_PASSWORD = re.compile(
    rf'^(?!\s*AccountingStoragePass\s*=\s*/)(\s*{SLURM_PASSWORD_KEY}\s*=\s*)("[^"]*"|\S+)', re.IGNORECASE | re.MULTILINE
)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(rf"\1{HIDDEN}", text)
