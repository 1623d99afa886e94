"""Builds one cluster's whole configuration, once, and judges it."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._findings import ERROR, Finding, has_errors
from ...module_utils._slurm.checks import check
from ...module_utils._slurm.config import Config, File, Line, Setting
from .._layers.value import Layer, Value
from . import settings as derive
from .cluster import Cluster, built_in
from .facts import Facts
from .nodes import Node, build_nodes, node_lines
from .partitions import Partition, build_partitions, with_default_partition
from .sanity import sanity_findings
from .spelling import spell
from .variables import settings_of

# Slurm would accept these in a file. In an inventory they are plainly mistakes.
_MISTAKES = {"gres-count-mismatch", "option-repeated", "partition-several-defaults", "plugin-fails-later"}
_SMALLEST_SHARE = "smallest memory per CPU"


@dataclass
class Model:
    cluster: Cluster
    facts: Facts
    # Each cluster-wide layered variable, with the history of every value.
    merged: dict[str, Value]
    nodes: dict[str, Node]
    config: Config

    def setting(self, name: str, default: str = "") -> str:
        return next((found.value for found in self.settings(name)), default)

    def settings(self, name: str) -> list[Setting]:
        return [line[0] for line in self.config.slurm.lines if line[0].key == name]


def build_model(cluster: Cluster, facts: Facts) -> Model:
    """Findings go to the cluster's list. With errors among them, the model is good only for finding more."""
    stated = derive.Stated(cluster, facts)
    tracking = derive.tracking(cluster, facts, stated)
    nodes = build_nodes(cluster, facts)
    partitions = with_default_partition(
        cluster.merged("slurm_partitions", cluster.layers("slurm_partitions", facts.system))
    )
    built = build_partitions(cluster, partitions, nodes)
    derived = [derive.identity(cluster, facts, stated), *built_in(tracking, "slurm_config")]
    if derive.needs_default_memory(stated):
        derived += _default_memory(stated, nodes, built)
    cgroup = [*built_in(tracking, "slurm_cgroup_config"), *cluster.layers("slurm_cgroup_config", facts.system)]
    merged = {
        "slurm_config": derive.global_settings(cluster, stated, derived),
        "slurm_partitions": partitions,
        "slurm_cgroup_config": cluster.merged("slurm_cgroup_config", cgroup),
    }
    place = cluster.inventory.place
    lines = [*_lines(cluster, "slurm", merged["slurm_config"]), *node_lines(nodes), *(each.line for each in built)]
    config = Config(File(place, lines), cgroup=File(place, _lines(cluster, "cgroup", merged["slurm_cgroup_config"])))
    model = Model(cluster, facts, merged, nodes, config)
    cluster.findings.extend(_judged(model))
    return model


def _lines(cluster: Cluster, section: str, merged: Value) -> list[Line]:
    return [[setting] for setting in spell(section, settings_of(section, merged), cluster.findings)]


def _default_memory(stated: derive.Stated, nodes: dict[str, Node], partitions: list[Partition]) -> list[Layer]:
    """One figure for the cluster; or, where some nodes' memory is unknown, one for each partition without them."""
    share = derive.memory_per_cpu(list(nodes.values()), stated.text("MaxMemPerCPU"))
    if share:
        return [derive.derived({"DefMemPerCPU": share}, _SMALLEST_SHARE)]
    for position, partition in enumerate(partitions):
        share = derive.memory_per_cpu(partition.nodes, partition.get("MaxMemPerCPU") or stated.text("MaxMemPerCPU"))
        if share and not partition.get("DefMemPerCPU") and not partition.get("DefMemPerNode"):
            setting = Setting("DefMemPerCPU", str(share), partition.line[0].place)
            partitions[position] = partition._replace(line=[*partition.line, setting])
    return []


def _judged(model: Model) -> list[Finding]:
    # A value that could not be spelt is missing from the config; that is no reason for a second finding.
    complete = not has_errors(model.cluster.findings)
    config = model.config._replace(slurm=model.config.slurm._replace(complete=complete))
    findings = [*check(config, model.facts.version), *sanity_findings(model.cluster, model.facts, model.nodes)]
    return [finding._replace(severity=ERROR) if finding.code in _MISTAKES else finding for finding in findings]
