"""Which git commit an inventory is at."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...module_utils._host.commands import run


def commit_of(folders: Sequence[str]) -> str:
    """In words, for the first folder that is in a repository. Empty where none is, or git is missing."""
    for folder in folders:
        status = ("status", "--porcelain=v2", "--branch", "--", ".")
        shown = run("git", "--no-optional-locks", "-C", folder or ".", *status, timeout=10)
        if commit := re.search(r"(?m)^# branch\.oid ([0-9a-f]+)$", shown.out):
            is_edited = any(not line.startswith("#") for line in shown.out.splitlines())
            return f"commit {commit[1]}{' with uncommitted edits' if is_edited else ''}"
    return ""
