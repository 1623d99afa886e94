"""What the model needs to know beyond the inventory. Offline it is assumed; on live hosts, read or remembered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....module_utils._findings import Finding, did_you_mean, error
from ....module_utils._host.messages import Gpu
from ....module_utils._slurm.conf.meaning import Meaning
from ....module_utils._slurm.protocol.records import MachineRecord
from ....module_utils._slurm.protocol.surveys import UnixGroup
from ....module_utils._slurm.software.operating_systems import DISTRIBUTIONS, System
from ....module_utils._slurm.software.versions import V22_05, Version, parse_version
from ..._inventory.host_facts import HostFacts, KnownHost
from ..inventory import defaults
from ..inventory.cluster import Cluster
from ..inventory.groups import short_name
from ..inventory.variables import LAYERED

# These two are read before the machines are known.
_VARIABLES = LAYERED.keys() - {"slurm_os_map", "slurm_packages"}


class Machine(NamedTuple):
    hostname: str
    # The name by which other hosts reach it, where that is not its hostname.
    address: str
    system: System
    hardware: dict[str, int]
    cgroups: str
    has_firewalld: bool = False
    gpus: Sequence[Gpu] = ()

    def has_cgroups(self, version: Version) -> bool:
        return self.cgroups in (("v1", "v2") if version >= V22_05 else ("v1",))

    def record(self) -> MachineRecord:
        record: MachineRecord = {
            "hostname": self.hostname,
            "address": self.address,
            "system": list(self.system),
            "hardware": self.hardware,
            "cgroups": self.cgroups,
            "has_firewalld": self.has_firewalld,
        }
        return {**record, "gpus": list(self.gpus)} if self.gpus else record

    @classmethod
    def from_record(cls, record: MachineRecord) -> Machine:
        return cls(
            record["hostname"],
            record["address"],
            System(*record["system"]),
            record["hardware"],
            record["cgroups"],
            record.get("has_firewalld", False),
            record.get("gpus", ()),
        )


@dataclass
class Facts:
    # The primary controller's.
    system: System
    version: Version
    # The primary first.
    controllers: list[str]
    machines: dict[str, Machine] = field(default_factory=dict)
    is_offline: bool = False
    # Whether auth/slurm reads slurm.jwks on this cluster, and so ignores slurm.key.
    has_jwks: bool = False
    # What a live cluster has, so that a derived default can stay put; and whether its nodes confine their jobs.
    verified: Meaning | None = None
    is_confined: bool = False
    # The groups that accounts take their users from, once a survey has resolved them.
    unix_groups: dict[str, UnixGroup] | None = None

    def system_of(self, host: str) -> System:
        return self.machines[host].system if host in self.machines else self.system


def offline_facts(cluster: Cluster) -> tuple[Facts, list[Finding]]:
    """What render assumes in place of reading the hosts."""
    name = cluster.options["render_os"]
    system = System.named(name)
    version, findings = declared_version(cluster)
    if system is None:
        hint = did_you_mean(name.partition("-")[0], DISTRIBUTIONS)
        message = f"render_os is {name}, which is unknown. Write one such as Debian-13 or RedHat-9.{hint}"
        findings.append(error("variable-invalid", message, cluster.options.place("render_os")))
    system = system or System("Debian", "Debian")
    return Facts(system, version or defaults.OFFLINE_VERSION, cluster.controllers, is_offline=True), findings


def declared_version(cluster: Cluster) -> tuple[Version | None, list[Finding]]:
    """The release that slurm_version names, if it names one."""
    try:
        return parse_version(cluster.options["slurm_version"]) if cluster.options["slurm_version"] else None, []
    except ValueError as failure:
        return None, [error("variable-invalid", f"slurm_version: {failure}", cluster.options.place("slurm_version"))]


def host_facts(facts: Facts) -> HostFacts:
    def known(host: str) -> KnownHost:
        machine = facts.machines.get(host)
        hostname = machine.hostname if machine else short_name(host)
        names = (host, machine.address if machine else "")
        full_name = next((name for name in names if name.startswith(f"{hostname}.")), "")
        return KnownHost(hostname, full_name, facts.system_of(host).family, machine.hardware if machine else {})

    # A live run leaves out a node without figures, but would write any other setting without its value.
    return HostFacts(known, _VARIABLES, _VARIABLES if facts.is_offline else ["slurm_node_config"])
