"""Turns measured hardware into the figures that slurm.conf promises."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

LAYOUT = ("CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
# Identical machines, and one machine under two kernels, report memory that differs by less than this.
_TOLERANCE = 0.01


def promised(measured: Mapping[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    """Identical machines share the memory of the smallest, rounded down: Slurm drains a node that has less."""
    by_layout = defaultdict(list)
    for host, hardware in measured.items():
        by_layout[tuple(hardware.get(key) for key in LAYOUT)].append(host)
    figures = {}
    for hosts in by_layout.values():
        smallest, shared = 0, {}
        for host in sorted(hosts, key=lambda host: measured[host]["RealMemory"]):
            memory = measured[host]["RealMemory"]
            if memory > smallest * (1 + _TOLERANCE):
                smallest, shared = memory, {**measured[host], "RealMemory": _rounded_down(memory)}
            figures[host] = shared
    return figures


def differences(kept: dict[str, int], now: dict[str, int]) -> str:
    """What has changed since the kept measurement, beyond the usual wobble of memory."""
    changed = [key for key in LAYOUT if kept.get(key) != now.get(key)]
    if abs(now["RealMemory"] - kept["RealMemory"]) > kept["RealMemory"] * _TOLERANCE:
        changed.append("RealMemory")
    return ", ".join(f"{key} {kept.get(key, 'unknown')} -> {now.get(key, 'unknown')}" for key in changed)


def _rounded_down(memory: int) -> int:
    step = 1 << max(0, memory.bit_length() - 8)
    return int(memory * (1 - _TOLERANCE)) // step * step
