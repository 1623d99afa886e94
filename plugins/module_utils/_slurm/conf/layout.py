"""A node's CPU layout: what Slurm makes of the numbers on a NodeName line."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from .config import Setting
from .values import to_int

KEYS = ("CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")


class Layout(NamedTuple):
    cpus: int
    boards: int
    # Over all boards.
    sockets: int
    cores_per_socket: int
    threads_per_core: int

    @property
    def cores(self) -> int:
        return self.sockets * self.cores_per_socket

    @property
    def threads(self) -> int:
        return self.cores * self.threads_per_core


def layout_of(settings: Mapping[str, Setting]) -> Layout:
    """The layout after Slurm has filled in what is missing and reset what does not add up."""
    return _layout(*[settings[key].value if key in settings else None for key in KEYS])


@lru_cache(maxsize=1024)
def _layout(*texts: str | None) -> Layout:
    # Below, 0 stands for a number that is not given. Slurm turns a written 0 into 1.
    cpus, boards, sockets, per_board, cores, threads = (0 if text is None else to_int(text, 16) or 1 for text in texts)
    boards, cores, threads = boards or 1, cores or 1, threads or 1
    if per_board:
        sockets = boards * per_board & 0xFFFF or 1
    elif not sockets:
        sockets = cpus // (cores * threads) if cpus and cpus % (cores * threads) == 0 else boards
    if cpus not in (sockets, sockets * cores):
        cpus = sockets * cores * threads
    # Slurm keeps these in 16 bits.
    return Layout(cpus & 0xFFFF, boards if sockets >= boards else 1, sockets, cores, threads)
