"""What the model needs to know beyond the inventory. Offline it is assumed; on live hosts, surveyed or remembered."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....module_utils._findings import did_you_mean, error
from ....module_utils._slurm.versions import Version, parse_version
from ..inventory import defaults
from ..inventory.cluster import Cluster
from ..inventory.platforms import System


class Machine(NamedTuple):
    hostname: str
    # The name by which other hosts reach it, where that is not its hostname.
    address: str
    system: System
    hardware: dict[str, int]
    cgroups: str
    has_firewalld: bool = False

    def record(self) -> dict[str, Any]:
        return {**self._asdict(), "system": list(self.system)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Machine:
        return cls(**{**record, "system": System(*record["system"])})


@dataclass
class Facts:
    # The primary controller's.
    system: System
    version: Version
    # The primary first.
    controllers: list[str]
    machines: dict[str, Machine] = field(default_factory=dict)
    is_offline: bool = False

    def system_of(self, host: str) -> System:
        return self.machines[host].system if host in self.machines else self.system


def offline_facts(cluster: Cluster) -> Facts:
    name = cluster.options["render_os"]
    system = System.named(name)
    if system is None:
        hint = did_you_mean(name.partition("-")[0], defaults.FAMILIES)
        message = f"render_os is {name}, which is unknown. Write one such as Debian-13 or RedHat-9.{hint}"
        cluster.findings.append(error("variable-invalid", message, cluster.options.place("render_os")))
    version = declared_version(cluster) or defaults.OFFLINE_VERSION
    return Facts(system or System("Debian", "Debian"), version, cluster.controllers, is_offline=True)


def declared_version(cluster: Cluster) -> Version | None:
    try:
        return parse_version(cluster.options["slurm_version"]) if cluster.options["slurm_version"] else None
    except ValueError as failure:
        message = f"slurm_version: {failure}"
        cluster.findings.append(error("variable-invalid", message, cluster.options.place("slurm_version")))
        return None
