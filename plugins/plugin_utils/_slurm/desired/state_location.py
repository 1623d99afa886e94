"""Refuses a StateSaveLocation that does not outlast a reboot."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ....module_utils._findings import ERROR, Finding
from ....module_utils._slurm.checks.programs import is_emptied_at_boot, volatile_state
from ..model.model import Model


def is_volatile(path: str, in_memory: Collection[str] = ()) -> bool:
    """`in_memory` has the paths that a controller has found on a tmpfs."""
    return is_emptied_at_boot(path) or path.rstrip("/") in in_memory


def state_findings(model: Model, in_memory: Collection[str] = ()) -> Iterator[Finding]:
    """These are not among the model's findings, because such a cluster must still be adopted and backed up."""
    setting = model.first("StateSaveLocation")
    if setting and is_volatile(setting.value, in_memory):
        yield volatile_state(setting)._replace(severity=ERROR)
