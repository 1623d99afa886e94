"""Models every Slurm cluster of an inventory without contacting a host."""

from __future__ import annotations

from ....module_utils._findings import Finding, has_errors
from ....module_utils._slurm.conf.redaction import without_passwords
from ....module_utils._slurm.software.versions import version_text
from ..._inventory.run import Run
from ..._munge.key import supplied_key
from ..._offline.rendered import Rendered
from ..desired.checks import state_findings
from ..desired.cluster import DesiredCluster, build_cluster
from ..inventory.cluster import read_clusters, read_inventory
from ..model.facts import offline_facts
from ..model.files import shared_files, sibling_file, site_file_without_passwords
from ..model.model import Model
from ..plan.findings import declared_access_findings


def offline_models(run: Run) -> tuple[list[Model], list[Finding]]:
    clusters, findings = offline_clusters(run)
    return [desired.model for desired in clusters], findings


def offline_clusters(run: Run) -> tuple[list[DesiredCluster], list[Finding]]:
    inventory = read_inventory(run)
    clusters, findings = [], []
    for cluster in read_clusters(inventory):
        facts, assumptions = offline_facts(cluster)
        desired = build_cluster(cluster, facts)
        supplied_key(inventory, cluster.hosts)
        clusters.append(desired)
        findings += [*assumptions, *desired.findings, *state_findings(desired.model)]
        if not has_errors([*inventory.findings, *desired.findings]):
            findings += declared_access_findings(desired.model)
    return clusters, run.secrets.hidden_findings([*inventory.findings, *findings])


def compared_files(model: Model) -> dict[str, str]:
    """Slurm's files as diff compares them: without passwords, but with vaulted values."""
    texts = shared_files(model.config)
    if model.config.slurmdbd:
        texts["slurmdbd.conf"] = sibling_file(model.config.slurmdbd.lines)
    return {name: without_passwords(text) for name, text in texts.items()}


def rendered(model: Model) -> Rendered:
    secrets = model.secrets
    files: dict[str, str | bytes] = {name: secrets.hide(text) for name, text in compared_files(model).items()}
    own = {name: content for name, content in model.public_files.items() if not secrets.has_file(name)}
    files.update({name: site_file_without_passwords(content) for name, content in own.items()})
    title = f"{model.name}, for Slurm {version_text(model.facts.version)} on {model.facts.system}"
    return Rendered(model.cluster.name, title, files)
