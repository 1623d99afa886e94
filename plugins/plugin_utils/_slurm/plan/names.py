"""Checks, before anything is installed, that the cluster's hosts can find each other by name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import grouped
from ..inventory.groups import short_name
from ..model.model import Model
from ..observed.cluster import ObservedCluster

# Controllers and login hosts look up every node. If each node did too, the look-ups would grow with the square.
_NAMES_PER_NODE = 200


def names_to_resolve(model: Model, observed: ObservedCluster) -> dict[str, list[str]]:
    """The names that a host must resolve, by whether it is a `controller`, only a `node`, or any `other`."""
    controllers = list(model.controller_addresses().values())
    live = [node.address for node in model.nodes.values() if node.host in observed.surveys]
    expected = [node.address for node in model.nodes.values() if node.is_expected and node.host not in observed.surveys]
    return {
        "controller": [*controllers, *live, *expected],
        "node": [*controllers, *islice(live, _NAMES_PER_NODE)],
        "other": [*controllers, *live],
    }


def name_findings(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    yield from _controller_identity(model, observed)
    owners = {node.address: node.host for node in model.nodes.values() if node.host in observed.surveys}
    by_hostname = {survey["hostname"]: host for host, survey in observed.surveys.items()}
    for hostname, address in model.controller_addresses().items():
        owners[address] = by_hostname.get(short_name(hostname), observed.state_host if hostname == "localhost" else "")
    askers = defaultdict(list)
    for host, survey in observed.surveys.items():
        for name, fault in survey["name_faults"].items():
            # Debian points a host's own name at 127.0.1.1, which harms nobody else.
            if owners.get(name) and (fault == "unresolved" or owners[name] != host):
                askers[name, fault].append(host)
    names = grouped(((fault, fold(hosts)), name) for (name, fault), hosts in askers.items())
    for (fault, where), faulty in names.items():
        cause = "does not resolve" if fault == "unresolved" else "resolves to a loopback address"
        message = (
            f"{fold(faulty)} {cause} on {where}. Add DNS or /etc/hosts entries, or give each host its address: "
            'slurm_node_config: {NodeAddr: "{{ ansible_host }}"}.'
        )
        yield error("name-unresolved", message, observed.cluster.inventory.place)
    yield from _absent_nodes(model, observed)


def _absent_nodes(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    faults = observed.surveys[observed.state_host]["name_faults"]
    known = observed.verified.nodes if observed.verified else {}
    groups: dict[tuple[Place, bool], list[str]] = defaultdict(list)
    for node in model.nodes.values():
        if node.host not in observed.surveys and faults.get(node.address) == "unresolved":
            groups[node.place, node.name in known and known[node.name].get("State", "") == ""].append(node.name)
    for (place, is_live), names in groups.items():
        message = (
            f"The names of {fold(names)} do not resolve on {observed.state_host}, and slurmctld stalls on such nodes. "
            "Add DNS entries, or declare them with State: CLOUD or State: FUTURE."
        )
        # The cluster already lives with these, and a machine that is switched off must not block the rest.
        yield (warning if is_live else error)("name-unresolved", message, place)


def _controller_identity(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    listed = list(model.controller_addresses())
    setting = next(iter(model.settings("SlurmctldHost") or model.settings("ControlMachine")), None)
    for host in observed.controllers:
        hostname = observed.surveys[host]["hostname"] if host in observed.surveys else ""
        if setting and hostname and not {hostname, "localhost"} & set(map(short_name, listed)):
            message = (
                f"{setting.key} is {', '.join(listed)}, but the hostname of the controller {host} is {hostname}, and "
                f"slurmctld starts only on a host that is listed. Write {hostname}, or remove {setting.key}."
            )
            yield error("controller-misnamed", message, setting.place)
