"""The facts that Jinja in a cluster's settings can use, from its machines as they are measured or remembered."""

from __future__ import annotations

from ..._inventory.host_facts import HostFacts, KnownHost
from ..inventory.hostnames import short_name
from ..inventory.variables import LAYERED
from .facts import Facts

# These two are read before the machines are known.
_VARIABLES = LAYERED.keys() - {"slurm_os_map", "slurm_packages"}


def host_facts(facts: Facts) -> HostFacts:
    def known(host: str) -> KnownHost:
        machine = facts.machines.get(host)
        hostname = machine.hostname if machine else short_name(host)
        names = (host, machine.address if machine else "")
        full_name = next((name for name in names if name.startswith(f"{hostname}.")), "")
        return KnownHost(hostname, full_name, facts.system_of(host).family, machine.hardware if machine else {})

    # A live run leaves out a node without figures, but would write any other setting without its value.
    return HostFacts(known, _VARIABLES, _VARIABLES if facts.is_offline else ["slurm_node_config"])
