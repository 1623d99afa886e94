"""Stands in for Ansible's facts, which none of our playbooks gathers."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

from .._ansible.ansible_releases import literal
from .._layers.value import Value

Hardware = dict[str, int]

# Two machines with no figure in common. What comes out the same for both does not depend on the hardware.
GUESSES: tuple[Hardware, ...] = (
    {"CPUs": 4, "Sockets": 1, "CoresPerSocket": 2, "ThreadsPerCore": 2, "RealMemory": 2048},
    {"CPUs": 4096, "Sockets": 8, "CoresPerSocket": 128, "ThreadsPerCore": 4, "RealMemory": 2**25},
)
_HARDWARE = {
    "processor_vcpus": "CPUs",
    "processor_nproc": "CPUs",
    "processor_count": "Sockets",
    "processor_cores": "CoresPerSocket",
    "processor_threads_per_core": "ThreadsPerCore",
    "memtotal_mb": "RealMemory",
}
_FACT = re.compile(r"\bansible_(?!(?:ssh_)?(?:host|user|port)\b)\w+")
_NO_FACT = (
    "Facts are not gathered. Slurm's settings, such as slurm_nodes, can use only a host's name, CPUs and memory. "
    "Otherwise write the value, or use an inventory variable such as inventory_hostname or ansible_host."
)


class KnownHost(NamedTuple):
    hostname: str
    # Empty where it is not known, like the hardware.
    full_name: str
    os_family: str
    hardware: Hardware


class HostFacts(NamedTuple):
    of: Callable[[str], KnownHost]
    # The variables that may use facts, and those of them that can do without a value until its host is measured.
    variables: Collection[str]
    can_wait: Collection[str]

    def as_variables(self, guess: Hardware, host: str) -> dict[str, Any]:
        """`guess` is the hardware of a host that has not been measured."""
        known = self.of(host)
        hardware = known.hardware or guess
        texts = {"hostname": known.hostname, "fqdn": known.full_name, "os_family": known.os_family}
        facts: dict[str, Any] = {
            **{name: literal(text) for name, text in texts.items() if text},
            **{name: hardware[key] for name, key in _HARDWARE.items() if key in hardware},
            **({"memory_mb": {"real": {"total": hardware["RealMemory"]}}} if hardware else {}),
        }
        return {**{f"ansible_{name}": fact for name, fact in facts.items()}, "ansible_facts": facts}


def common_part(first: Value, second: Value) -> Value | None:
    """The first value without the settings in which the second differs."""
    if first.is_map and second.is_map:
        parts = {key: common_part(child, second.data[key]) for key, child in first.data.items() if key in second.data}
        return replace(first, data={key: part for key, part in parts.items() if part})
    if first.is_list and second.is_list and len(first.data) == len(second.data):
        items = list(map(common_part, first.data, second.data))
        return replace(first, data=items) if all(items) else None
    return first if first.plain() == second.plain() else None


def advice_on(cause: str) -> str:
    """The fix for an expression that failed."""
    return _NO_FACT if _FACT.search(cause) else "Correct the expression."
