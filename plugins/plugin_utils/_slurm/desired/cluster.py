"""Builds one cluster's model from its inventory and its parts, once, and judges it."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._findings import ERROR, WARNING, Author, Finding, has_errors
from ....module_utils._slurm.conf.checks import check
from ....module_utils._slurm.conf.config import Config, File
from ..._layers.value import Value
from ..inventory.cluster import Cluster, built_in
from ..inventory.spelling import lines_of
from ..model import settings as derive
from ..model.facts import Facts, host_facts
from ..model.members import with_node_names
from ..model.memory import default_memory
from ..model.model import Model
from ..model.nodes import Node, build_nodes, node_lines
from ..model.partitions import PartitionEntry, build_partitions, with_default_partition
from ..model.sanity import sanity_findings
from .checks import inventory_findings, padding_findings, without_includes
from .idle_policy import idle_policy_findings
from .migration import migration_findings
from .parts.accounting import Accounting
from .parts.accounts import Accounts
from .parts.auth import SlurmAuth
from .parts.configless import Configless, DynamicNodes
from .parts.firewall import Firewall
from .parts.gres import Gres, as_judged
from .parts.health_check import HealthCheck
from .parts.pam import PamAdopt
from .parts.part import Part
from .parts.reservations import Reservations
from .parts.rest import Rest
from .parts.site_files import SiteFiles
from .parts.topology import Topology
from .parts.tres import TrackedResources

_PARTS = (
    Gres,
    TrackedResources,
    DynamicNodes,
    Configless,
    SlurmAuth,
    Rest,
    Accounting,
    Accounts,
    Reservations,
    Topology,
    HealthCheck,
    SiteFiles,
    PamAdopt,
    Firewall,
)
# Slurm would accept these in a file. In an inventory they are plainly mistakes.
_MISTAKES = {
    # No run could verify that such a cluster has registered with slurmdbd.
    "cluster-name-too-long",
    "gres-count-mismatch",
    "option-repeated",
    "partition-several-defaults",
    "plugin-fails-later",
    "program-unusable",
}


class DesiredCluster(NamedTuple):
    """With errors among its findings, the model is good only for finding more."""

    model: Model
    # The parts that are turned on.
    parts: list[Part]
    findings: list[Finding]


def build_cluster(cluster: Cluster, facts: Facts) -> DesiredCluster:
    cluster = cluster.with_own_findings()
    cluster.inventory.host_facts = host_facts(facts)
    explicit = derive.ExplicitSettings(cluster, facts)
    parts: list[Part] = [part for part in (kind(cluster, facts, explicit) for kind in _PARTS) if part.is_on()]
    nodes = build_nodes(cluster, facts, explicit.text("SlurmdParameters"))
    for part in parts:
        part.shape_nodes(nodes)
    declared = with_default_partition(
        cluster.merged("slurm_partitions", cluster.layers("slurm_partitions", facts.system))
    )
    partitions = build_partitions(cluster, declared, nodes)
    memory = default_memory(explicit, list(nodes.values()), partitions, facts.verified)
    tracking = derive.tracking(cluster, facts, explicit)
    below = [
        derive.identity(cluster, facts, explicit),
        *built_in(tracking, "slurm_config"),
        derive.derived({"DefMemPerCPU": memory.common} if memory.common else {}, "smallest memory per CPU"),
        *(derive.derived(part.defaults(), part.label) for part in parts),
    ]
    above = [
        derive.derived({f"{k}+": items for k, items in part.additions().items() if items}, part.label) for part in parts
    ]
    cgroup = [*built_in(tracking, "slurm_cgroup_config"), *cluster.layers("slurm_cgroup_config", facts.system)]
    merged = {
        "slurm_config": derive.global_settings(cluster, explicit, below, above),
        "slurm_partitions": declared,
        "slurm_cgroup_config": cluster.merged("slurm_cgroup_config", cgroup),
    }
    model = Model(cluster, facts, merged, nodes, _config(cluster, merged, nodes, memory.partitions))
    model.memory_reasons = memory.reasons
    for part in parts:
        model.config = part.complete(model)
    model.config = without_includes(model.config, cluster.findings)
    judged = [*_judged(model), *inventory_findings(model), *padding_findings(model.config), *migration_findings(model)]
    return DesiredCluster(model, parts, [*cluster.findings, *judged, *idle_policy_findings(model)])


def _config(
    cluster: Cluster, merged: dict[str, Value], nodes: dict[str, Node], partitions: list[PartitionEntry]
) -> Config:
    lines = [
        *with_node_names(lines_of("slurm", merged["slurm_config"], cluster.findings), nodes),
        *node_lines({name: node for name, node in nodes.items() if not node.is_dynamic}),
        *(line for partition in partitions for line in partition.node_sets),
        *(partition.line for partition in partitions),
    ]
    cgroup = lines_of("cgroup", merged["slurm_cgroup_config"], cluster.findings)
    return Config(File(cluster.inventory.place, lines), cgroup=File(cluster.inventory.place, cgroup))


def _judged(model: Model) -> list[Finding]:
    # A value that could not be spelt is missing from the config; that is no reason for a second finding.
    complete = not has_errors([*model.cluster.inventory.findings, *model.cluster.findings])
    config = model.config._replace(slurm=model.config.slurm._replace(complete=complete), gres=as_judged(model))
    # The GRES part says the first itself, in the inventory's terms. The second needs every node's hardware.
    # state_findings() says the third.
    is_measured = all(node.node_type.memory for node in model.nodes.values())
    skipped = ("gres-uncounted", "" if is_measured else "plain-job-fails", "state-volatile")
    checked = [found for found in check(config, model.facts.version) if found.code not in skipped]
    # Nobody has asked for a default, so it is no mistake that the site's own settings leave one idle.
    files = (file for file in config if isinstance(file, File))
    ours = {
        each.place.file for file in files for line in file.lines for each in line if each.place.author != Author.SITE
    }
    checked = [found for found in checked if not (found.code == "setting-ineffective" and found.file in ours)]
    may_join = bool(model.setting("MaxNodeCount"))
    findings = [
        *(_in_the_inventory(found, model) for found in checked),
        *sanity_findings(model.cluster, model.facts, model.nodes, may_join),
    ]
    return [finding._replace(severity=ERROR) if finding.code in _MISTAKES else finding for finding in findings]


def _in_the_inventory(found: Finding, model: Model) -> Finding:
    """A finding about one of slurm_files goes to its entry there."""
    if place := model.site_files.get(found.file):
        where = f"{found.file}, line {found.line}" if found.line else found.file
        return found._replace(message=f"{where}: {found.message}", file=place.file, line=place.line)
    # The hosts may have a topology.yaml that the site puts there in another way.
    has_topology = model.config.topology or model.config.topology_yaml
    return found._replace(severity=WARNING) if found.code == "topology-unknown" and not has_topology else found
