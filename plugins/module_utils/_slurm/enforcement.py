"""What AccountingStorageEnforce makes Slurm enforce."""

from __future__ import annotations

from .values import split

_IMPLIED = {
    "1": ("associations",),
    "associations": ("associations",),
    "2": ("associations", "limits"),
    "limits": ("associations", "limits"),
    "safe": ("associations", "limits", "safe"),
    "qos": ("associations", "qos"),
    "wckeys": ("associations", "wckeys"),
    "all": ("associations", "limits", "safe", "qos", "wckeys"),
    "nojobs": ("nojobs", "nosteps"),
    "nosteps": ("nosteps",),
}


def enforced(value: object) -> set[str]:
    """The words that hold under this value of the setting, with those that they imply. None is a missing setting."""
    return {word for written in split(str(value or "").lower()) for word in _IMPLIED.get(written.strip(), ())}
