"""Turns measured hardware into the figures that slurm.conf promises."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....module_utils._host.messages import Gpu
from ....module_utils._slurm.conf.layout import KEYS
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.versions import V23_02, Version
from ....module_utils._wording import grouped

LAYOUT = KEYS
# Identical machines, and one machine under two kernels, report memory that differs by less than this.
_TOLERANCE = 0.01


def drops_efficiency_cores(version: Version, slurmd_parameters: str) -> bool:
    """Whether Slurm would refuse a node that promised them."""
    return version >= V23_02 and not any(
        word in slurmd_parameters.lower() for word in ("allow_ecores", "config_overrides")
    )


def usable(measured: dict[str, int], drops_efficiency: bool) -> dict[str, int]:
    """The measurement under slurm.conf's names, as slurmd reports it."""
    if drops_efficiency and "PerformanceCPUs" in measured:
        cpus, cores = measured["PerformanceCPUs"], measured["PerformanceCores"]
        # Such processors fit no board with several sockets.
        layout = {"Sockets": 1, "CoresPerSocket": cores, "ThreadsPerCore": cpus // cores} if cpus % cores == 0 else {}
        return {"CPUs": cpus, **layout, "RealMemory": measured["RealMemory"]}
    return {key: figure for key, figure in measured.items() if key in LAYOUT or key == "RealMemory"}


def promised(measured: Mapping[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    """Identical machines share the memory of the smallest, rounded down: Slurm drains a node that has less."""
    by_layout = grouped((tuple(hardware.get(key) for key in LAYOUT), host) for host, hardware in measured.items())
    figures = {}
    for hosts in by_layout.values():
        smallest, shared = 0, {}
        for host in sorted(hosts, key=lambda host: measured[host]["RealMemory"]):
            memory = measured[host]["RealMemory"]
            if memory > smallest * (1 + _TOLERANCE):
                smallest, shared = memory, {**measured[host], "RealMemory": _rounded_down(memory)}
            figures[host] = shared
    return figures


def differences(kept: dict[str, int], now: dict[str, int]) -> list[str]:
    """What has changed since the kept measurement, beyond the usual wobble of memory."""
    # Older records have no PerformanceCPUs.
    keys = (*LAYOUT, *kept.keys() & {"PerformanceCPUs"})
    changed = [key for key in keys if kept.get(key) != now.get(key)]
    if abs(now["RealMemory"] - kept["RealMemory"]) > kept["RealMemory"] * _TOLERANCE:
        changed.append("RealMemory")
    return [f"{key} {kept.get(key, 'unknown')} -> {now.get(key, 'unknown')}" for key in changed]


def gpu_differences(kept: Sequence[Gpu], now: Sequence[Gpu]) -> list[str]:
    before, after = ({gpu["file"]: gpu["type"] for gpu in each} for each in (kept, now))
    files = {
        "is missing": before.keys() - after.keys(),
        "is new": after.keys() - before.keys(),
        "is of another type": {file for file in before.keys() & after.keys() if before[file] != after[file]},
    }
    return [f"the GPU {fold(names)} {what}" for what, names in files.items() if names]


def _rounded_down(memory: int) -> int:
    step = 1 << max(0, memory.bit_length() - 8)
    return int(memory * (1 - _TOLERANCE)) // step * step
