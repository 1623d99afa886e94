"""Slurm's hostlists, such as ``n[1-4]c[01-09]``. docs/hostlists.md gives the grammar and the limits."""

from __future__ import annotations

from .expansion import count, expand
from .folding import fold, fold_in_order
from .names import MAX_NAMES, HostlistError, natural_key

__all__ = ["MAX_NAMES", "HostlistError", "count", "expand", "fold", "fold_in_order", "natural_key"]
