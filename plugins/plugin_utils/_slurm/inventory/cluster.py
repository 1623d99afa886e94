"""One Slurm cluster as its inventory describes it: hosts by role, plain variables and layers."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any

from ....module_utils._findings import Author, Finding, Place, did_you_mean, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.operating_systems import DISTRIBUTIONS, FAMILIES, System
from ..._inventory.inventory import Inventory
from ..._inventory.options import DEFAULTS, Options, by_cluster, typed
from ..._inventory.run import Run
from ..._layers.conflicts import conflicts
from ..._layers.differences import overridden_for_some, set_for_one
from ..._layers.merge import descend, merge
from ..._layers.rules import split_key
from ..._layers.value import Layer, Value, from_plain
from . import defaults, galaxyproject
from .groups import GROUPS, RETIRED, THEIR_GROUPS, may_use_roles
from .names import name_findings
from .variables import CLUSTER_OPTIONS, LAYERED, PLAIN, PREFIXES, RULES


class Cluster:
    def __init__(self, inventory: Inventory, name: str, hosts: list[str]) -> None:
        self.inventory = inventory
        self.name = name
        # Where faults met while merging its layers collect.
        self.findings = inventory.findings
        # Controllers come first.
        self.hosts = hosts
        # Those that leave it. They are not among its hosts.
        self.retired: list[str] = []
        members = set(hosts)
        self.controllers, self.databases, self.rest, self.compute, self.login = (
            [host for host in inventory.groups.get(group, []) if host in members] for group in GROUPS
        )
        self.options = Options(inventory, CLUSTER_OPTIONS, hosts)
        self.user_gid = galaxyproject.user_gid(inventory, hosts)
        config_dir = inventory.plain("slurm_config_dir", hosts[0])
        # The controller's, for the paths that slurm.conf names.
        self.config_dir: str = typed(inventory, "slurm_config_dir", PLAIN["slurm_config_dir"], config_dir).rstrip("/")
        self._os_map = inventory.cluster_layers("slurm_os_map", hosts)
        self._os_layers: dict[tuple[str, System], list[Layer]] = {}
        self._merged: dict[tuple[str, System], tuple[Value, list[Finding]]] = {}
        self.findings.extend(self._os_map_findings())

    def with_own_findings(self) -> Cluster:
        """The same cluster with an empty list of findings, for a caller that returns what it finds."""
        separate = copy.copy(self)
        separate.forget_findings()
        return separate

    def forget_findings(self) -> None:
        """A merge that is remembered would not report its findings again, so those go too."""
        self.findings, self._merged = [], {}

    def merged_once(self, variable: str, system: System) -> tuple[Value, list[Finding]]:
        """With the faults of its layers. Several parts read the same variable, which may have thousands of users."""
        if (variable, system) not in self._merged:
            own = self.with_own_findings()
            self._merged[variable, system] = own.merged(variable, own.layers(variable, system)), own.findings
        return self._merged[variable, system]

    @property
    def servers(self) -> set[str]:
        """The hosts that the whole cluster depends on."""
        return {*self.controllers, *self.databases, *self.rest}

    def new_gid(self, uid: int) -> int:
        """The gid for a SlurmUser that is created with this uid."""
        return int(self.user_gid.data) if self.user_gid else uid

    def nodes_with(self, switch: str) -> dict[str, Place]:
        """The compute hosts for which a true-or-false variable is true, each with the place that says so."""
        values = {host: self.inventory.plain(switch, host) for host in self.compute}
        return {host: v.place for host, v in values.items() if v and typed(self.inventory, switch, PLAIN[switch], v)}

    def layers(self, variable: str, system: System) -> list[Layer]:
        """A cluster-wide variable's layers above our defaults: the OS map, the profile, then the inventory."""
        profile = self.options["slurm_profile"]
        written = self.inventory.cluster_layers(variable, self.hosts)
        layers = [
            *self.os_layers(variable, system),
            *built_in(defaults.PROFILES[profile], variable, Place(f"(profile {profile})", author=Author.PROFILE)),
            *written,
        ]
        self.findings.extend(conflicts(variable, layers, RULES[variable]))
        self.findings.extend(self._per_host_findings(variable, written))
        return layers

    def _per_host_findings(self, variable: str, written: list[Layer]) -> Iterator[Finding]:
        readers = self.databases if variable == "slurmdbd_config" else self.hosts
        # The first host's value is used, even where only the database hosts read it.
        compared = list(dict.fromkeys([self.hosts[0], *readers])) if readers is self.databases else readers
        yield from self.inventory.per_host_findings(variable, compared)
        yield from overridden_for_some(variable, written, RULES[variable], readers)
        if variable in ("slurm_config", "slurm_cgroup_config") and len(self.compute) > 1:
            yield from set_for_one(variable, written, RULES[variable], self.servers)

    def merged(self, variable: str, layers: list[Layer]) -> Value:
        return self.merged_values(variable, [layer.value for layer in layers])

    def merged_values(self, variable: str, layers: list[Value]) -> Value:
        return merge(variable, layers, RULES[variable], self.findings)

    def host_layers(self, variable: str, host: str, system: System) -> list[Value]:
        of_os = (
            layer.value for layer in self.os_layers(variable, system) if layer.hosts is None or host in layer.hosts
        )
        return [*of_os, *self.inventory.host_layers(variable, host)]

    def os_layers(self, variable: str, system: System) -> list[Layer]:
        """Each entry stays a layer of its own, so that one key in a site's OS map never replaces the others."""
        if (variable, system) not in self._os_layers:
            layers = self._os_layers[variable, system] = []
            for name in system.names():
                entry = {"slurm_config": dict(FAMILIES[name].slurm_config)} if name in FAMILIES else {}
                ours = Layer(from_plain({name: entry}, Place(f"(OS map {name})", author=Author.OS_MAP)))
                entries = descend("slurm_os_map", [ours, *self._os_map], name, self.findings)
                layers += descend(f"slurm_os_map.{name}", entries, variable, self.findings)
        return self._os_layers[variable, system]

    def _os_map_findings(self) -> list[Finding]:
        """Entries for other systems are checked too, or a typo would wait for the first such host."""
        findings = []
        for layer in self._os_map:
            if layer.value.is_map:
                for key, entry in layer.value.data.items():
                    name = split_key(key)[0]
                    if not System.named(name):
                        hint = did_you_mean(name.partition("-")[0], DISTRIBUTIONS)
                        findings.append(
                            warning("os-unknown", f"slurm_os_map has an unknown OS, {name}.{hint}", entry.place)
                        )
                    if entry.is_map:
                        for variable, value in entry.data.items():
                            if split_key(variable)[0] not in LAYERED.keys() - {"slurm_os_map"}:
                                message = (
                                    f"slurm_os_map.{name} takes only layered variables, and {variable} is not one."
                                    f"{did_you_mean(variable, LAYERED) or ' Put settings under slurm_config.'}"
                                )
                                findings.append(error("os-map-invalid", message, value.place))
        return findings


def read_inventory(run: Run, also: Sequence[str] = ()) -> Inventory:
    """Its hosts are those of our groups, controllers first, and `also` any others."""
    groups = run.task_vars["groups"]
    others = groups["all"] if may_use_roles(groups) or not THEIR_GROUPS.keys().isdisjoint(groups) else ()
    inventory = Inventory(run, PREFIXES, (*GROUPS, *THEIR_GROUPS, RETIRED), [*others, *also])
    grouped = {host for group in (*GROUPS, *THEIR_GROUPS, RETIRED) for host in groups.get(group, ())}
    galaxyproject.normalise(inventory, outside=set() if may_use_roles(groups) else set(others) - {*grouped, *also})
    if retired := set(inventory.groups.get(RETIRED, ())):
        for group in inventory.groups.keys() & GROUPS:
            inventory.groups[group] = [host for host in inventory.groups[group] if host not in retired]
    members = (host for group in (*GROUPS, RETIRED) for host in inventory.groups.get(group, []))
    inventory.hosts = list(dict.fromkeys([*members, *also]))
    return inventory


def read_clusters(inventory: Inventory) -> list[Cluster]:
    """The clusters that have a controller. The others are reported."""
    clusters = []
    retired = dict.fromkeys(inventory.groups.get(RETIRED, ()))
    staying = [host for host in inventory.hosts if host not in retired]
    for name, hosts in by_cluster(inventory, "slurm_cluster", staying).items():
        cluster = Cluster(inventory, name, hosts)
        if cluster.controllers:
            clusters.append(cluster)
        else:
            message = (
                f"The cluster {name} ({fold(hosts)}) has no controller. "
                "Put a host in the group slurm_controller, with the same slurm_cluster as these."
            )
            inventory.findings.append(error("controller-missing", message, inventory.place))
    _assign_retired(inventory, clusters, list(retired))
    inventory.findings.extend(name_findings(inventory, has_cluster=bool(clusters)))
    return clusters


def _assign_retired(inventory: Inventory, clusters: list[Cluster], retired: list[str]) -> None:
    """A host often leaves the group that gave it its slurm_cluster. With one cluster, that does not matter."""
    for name, hosts in by_cluster(inventory, "slurm_cluster", retired).items():
        if own := [cluster for cluster in clusters if cluster.name == name or len(clusters) == 1]:
            own[0].retired += hosts
        elif clusters:
            message = f"{fold(hosts)} is in slurm_retired, and no cluster is named {name}. Set its slurm_cluster."
            inventory.findings.append(error("controller-missing", message, inventory.place))


def built_in(table: dict[str, Any], variable: str, place: Place = DEFAULTS) -> list[Layer]:
    return [Layer(from_plain(table[variable], place))] if variable in table else []
