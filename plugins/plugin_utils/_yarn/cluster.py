"""One YARN cluster as its inventory describes it: ResourceManagers, plain variables and merged layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._findings import Finding, Place, error, warning
from ...module_utils._yarn.hadoop.calculator import Amount
from ...module_utils._yarn.hadoop.versions import NEWEST, Hadoop, UnknownVersionError
from ...module_utils._yarn.running.cluster_size import ClusterSize, SizeError, read_size
from .._inventory.declared import Option
from .._inventory.inventory import Inventory
from .._inventory.misspelt import Names, group_findings, meant_group, stray_findings, variable_findings
from .._inventory.options import Options, by_cluster, typed
from .._inventory.run import Run
from .._layers.conflicts import conflicts
from .._layers.merge import merge
from .._layers.value import Value
from .variables import (
    CLUSTER_OPTIONS,
    GROUP,
    HOST_OPTIONS,
    LAYERED,
    OWN_NAMES,
    PLAIN,
    PREFIXES,
    QUESTIONS,
    QUEUES,
    RULES,
    SCHEDULER,
    SIZE,
)

_NAMES = Names((*LAYERED, SIZE), {**PLAIN, **dict.fromkeys(QUESTIONS, Option([]))}, OWN_NAMES)


class Cluster:
    """Faults collect in the inventory's findings."""

    def __init__(self, inventory: Inventory, name: str, hosts: list[str]) -> None:
        self.name = name
        self.hosts = hosts
        self._inventory = inventory
        self.options = Options(inventory, CLUSTER_OPTIONS, hosts)
        self.merged = {variable: self._merge(variable) for variable in LAYERED}
        self.size = declared_size(self._merge(SIZE), inventory.findings)
        self.declared_hadoop = self._hadoop()
        self.declares_queues = bool(self.merged[QUEUES].entries())
        if self.merged[SCHEDULER].entries() and not self.declares_queues:
            message = f"{SCHEDULER} is ignored, because {QUEUES} is empty. Declare the queues too; adopt writes both."
            inventory.findings.append(warning("layer-unused", message, self.merged[SCHEDULER].place))

    def access(self, host: str) -> dict[str, Any]:
        """How to reach the ResourceManager on one host, by the variables' names without `yarn_`."""
        values = {name: self._inventory.plain(name, host) for name in HOST_OPTIONS}
        login = [value for name, value in values.items() if "kerberos" in name and value and value.data]
        if len(login) == 1:
            message = "A Kerberos login needs yarn_kerberos_principal and yarn_kerberos_keytab. Set both."
            self._inventory.findings.append(error("variable-invalid", message, login[0].place))
        return {
            name.removeprefix("yarn_"): typed(self._inventory, name, HOST_OPTIONS[name], value)
            for name, value in values.items()
        }

    def _merge(self, variable: str) -> Value:
        layers = self._inventory.cluster_layers(variable, self.hosts)
        self._inventory.findings += conflicts(variable, layers, RULES)
        return merge(variable, (layer.value for layer in layers), RULES, self._inventory.findings)

    def _hadoop(self) -> Hadoop:
        try:
            return Hadoop(self.options["yarn_hadoop_version"] or NEWEST)
        except UnknownVersionError as problem:
            place = self.options.place("yarn_hadoop_version")
            self._inventory.findings.append(error("variable-invalid", str(problem), place))
            return Hadoop()


def read_inventory(run: Run, hosts: Sequence[str] = ()) -> Inventory:
    """`hosts` are ResourceManagers too, whatever their group: a user's own play may name any."""
    return Inventory(run, PREFIXES, (GROUP,), hosts)


def read_clusters(inventory: Inventory) -> list[Cluster]:
    members = by_cluster(inventory, "yarn_cluster", inventory.hosts)
    clusters = [Cluster(inventory, name, hosts) for name, hosts in members.items()]
    inventory.findings += [*stray_findings(inventory, [GROUP], _NAMES), *variable_findings(inventory, _NAMES)]
    inventory.findings += _misspelt_groups(inventory)
    return clusters


def skipped_clusters(run: Run) -> list[Finding]:
    """Where the group of ResourceManagers is misspelt or missing, YARN's play has no host that could say so."""
    groups = run.task_vars["groups"]
    if run.task_vars.get("yarn_plan_id") and not groups.get(GROUP):
        message = (
            f"This inventory has no host in {GROUP}, so nothing checks yarn_plan_id. For Slurm it is slurm_plan_id."
        )
        return [error("variable-invalid", message, Place("(yarn_plan_id)"))]
    is_suspect = not groups.get(GROUP) and any(meant_group(group, [GROUP]) for group in groups)
    return _misspelt_groups(read_inventory(run)) if is_suspect else []


def _misspelt_groups(inventory: Inventory) -> list[Finding]:
    """Without queues, the group is for the role that installs Hadoop."""
    if not any(definition.variable == QUEUES for definition in inventory.definitions):
        return []
    # A user's own play may have a group of any name.
    return list(group_findings(inventory, {GROUP: GROUP}, _NAMES, settled=inventory.hosts).values())


def declared_size(merged: Value, findings: list[Finding]) -> ClusterSize | None:
    """None where the variable is unset or has been reported."""
    try:
        return read_size(SIZE, _as_written(merged)) if merged.entries() else None
    except SizeError as problem:
        value = merged
        for key in problem.keys:
            value = value.entries().get(key, value)
        findings.append(error("variable-invalid", str(problem), value.place))
        return None


def live_size(
    plain: Sequence[int] | None, labels: Mapping[str, Sequence[int] | None], declared: ClusterSize | None
) -> ClusterSize | None:
    """What a ResourceManager reports of its nodes without a label and with each. The inventory fills the gaps."""
    if plain is None:
        return declared
    reported = {label: Amount(*size) for label, size in labels.items() if size and min(size) > 0}
    return {**(declared or {}), "": Amount(*plain), **reported}


def _as_written(merged: Value) -> dict[str, object]:
    """A number that YAML has altered, such as 010, becomes None, and so is refused."""
    return {
        key: _as_written(value) if value.is_map else None if value.is_altered else value.data
        for key, value in merged.entries().items()
    }
