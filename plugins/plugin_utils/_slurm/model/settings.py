"""slurm.conf's global settings: the site's layers over defaults that follow from the cluster itself."""

from __future__ import annotations

from typing import Any

from ....module_utils._findings import Author, Place, warning
from ....module_utils._slurm.hostlist import fold
from ..._inventory.options import DEFAULTS
from ..._layers.value import Layer, Value, from_plain
from ..inventory import defaults
from ..inventory.cluster import Cluster, built_in
from ..inventory.groups import short_name
from ..inventory.spelling import text_of
from ..inventory.variables import settings_of
from .facts import Facts

CONSUMABLE = ("select/cons_tres", "select/cons_res")


class ExplicitSettings:
    """The settings before any derived default, which must give way to them and never contradict them."""

    def __init__(self, cluster: Cluster, facts: Facts) -> None:
        self.layers = [*built_in(defaults.DEFAULTS, "slurm_config"), *cluster.layers("slurm_config", facts.system)]
        merged = cluster.merged("slurm_config", self.layers)
        self.values = settings_of("slurm", merged)
        self._mentioned = {name.lower() for name in merged.data}

    def mentions(self, *names: str) -> bool:
        """Setting a key to null counts: it asks for Slurm's own default."""
        return any(name.lower() in self._mentioned for name in names)

    def text(self, name: str) -> str:
        value = self.values.get(name)
        return ",".join(str(leaf.data) for leaf in value.leaves()).lower() if value else ""


def global_settings(cluster: Cluster, explicit: ExplicitSettings, below: list[Layer], above: list[Layer]) -> Value:
    merged = cluster.merged("slurm_config", [*below, *explicit.layers, *above])
    if explicit.text("SelectType") in CONSUMABLE or not _is_the_profiles(explicit, "SelectTypeParameters"):
        return merged
    # The profile's CR_CPU_Memory is fatal under any other plugin.
    undone = from_plain({"SelectTypeParameters": None}, explicit.values.get("SelectType", merged).place)
    return cluster.merged("slurm_config", [Layer(merged), Layer(undone)])


def identity(cluster: Cluster, facts: Facts, explicit: ExplicitSettings) -> Layer:
    settings: dict[str, Any] = {"ClusterName": cluster.name}
    # Slurm ignores the old spelling wherever the new one is present.
    if not explicit.mentions("ControlMachine"):
        settings["SlurmctldHost"] = [_controller(cluster, facts, host) for host in facts.controllers]
    return Layer(from_plain(settings, DEFAULTS))


def names_of(cluster: Cluster, facts: Facts, host: str) -> tuple[str, str]:
    """A host's hostname, and the address to reach it by."""
    layers = cluster.host_layers("slurm_node_config", host, facts.system_of(host))
    own = settings_of("node", cluster.merged_values("slurm_node_config", layers))
    machine = facts.machines.get(host)
    hostname = machine.hostname if machine else short_name(host)
    explicit = {key: text_of(key, own[key], cluster.findings) for key in ("NodeHostname", "NodeAddr") if key in own}
    hostname = explicit.get("NodeHostname") or hostname
    return hostname, explicit.get("NodeAddr") or (machine and machine.address) or hostname


def _controller(cluster: Cluster, facts: Facts, host: str) -> str:
    hostname, address = names_of(cluster, facts, host)
    return hostname if address == hostname else f"{hostname}({address})"


def tracking(cluster: Cluster, facts: Facts, explicit: ExplicitSettings) -> dict[str, dict[str, Any]]:
    """The defaults for following a job's processes. One file serves all nodes, so all must be able to use cgroups."""
    if explicit.mentions("ProctrackType"):
        desired = explicit.text("ProctrackType") == "proctrack/cgroup"
        return defaults.WITH_CGROUPS if desired else {}
    unable = hosts_without_cgroups(cluster, facts)
    # The plan refuses such a host, instead of freeing the jobs of every other.
    if not unable or facts.is_confined:
        return defaults.WITH_CGROUPS
    message = (
        f"Slurm cannot use cgroups on {fold(unable)}, so the cluster tracks jobs with proctrack/linuxproc and does "
        "not confine their CPUs or memory. Set ProctrackType in slurm_config to choose for yourself."
    )
    cluster.findings.append(warning("cgroups-unavailable", message, cluster.inventory.place))
    return defaults.WITHOUT_CGROUPS


def hosts_without_cgroups(cluster: Cluster, facts: Facts) -> list[str]:
    machines = facts.machines
    return [host for host in cluster.compute if host in machines and not machines[host].has_cgroups(facts.version)]


def derived(settings: dict[str, Any], reason: str) -> Layer:
    return Layer(from_plain(settings, Place(f"({reason})", author=Author.DEFAULT)))


def _is_the_profiles(explicit: ExplicitSettings, name: str) -> bool:
    return name in explicit.values and explicit.values[name].place.author == Author.PROFILE
