"""Slurm's hostlists, such as ``n[1-4]c[01-09]``. docs/hostlists.md gives the grammar and the limits."""

from __future__ import annotations

from .hostlist_expand import count, expand
from .hostlist_fold import fold, fold_in_order
from .hostlist_names import HostlistError, natural_key

__all__ = ["HostlistError", "count", "expand", "fold", "fold_in_order", "natural_key"]
