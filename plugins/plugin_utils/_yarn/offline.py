"""Models every YARN cluster of an inventory without contacting a host."""

from __future__ import annotations

from ...module_utils._findings import Finding
from ...module_utils._secrets import HIDDEN, is_named_like_password
from ...module_utils._yarn.hadoop.names import FILE
from .._inventory.run import Run
from .._rendered import Rendered
from .cluster import read_clusters, read_inventory
from .hidden import shown_xml
from .model import Model, build_model, check_offline, xml
from .variables import GROUP


def offline_models(run: Run) -> tuple[list[Model], list[Finding]]:
    if not run.task_vars["groups"].get(GROUP):
        return [], []
    inventory = read_inventory(run)
    clusters = read_clusters(inventory)
    for cluster in clusters:
        for host in cluster.hosts:
            cluster.access(host)
    models, findings = [], list(inventory.findings)
    for cluster in clusters:
        own = list(inventory.findings)
        models.append(
            build_model(cluster.name, cluster.merged, cluster.declared_hadoop, own, cluster.size, run.secrets)
        )
        check_offline(models[-1], own)
        findings += own[len(inventory.findings) :]
    return models, run.secrets.hidden_findings(findings)


def compared_files(model: Model) -> dict[str, str]:
    """The file as diff compares it: without passwords, but with vaulted values."""
    properties = {
        key: found._replace(value=HIDDEN) if is_named_like_password(key) else found
        for key, found in model.properties.items()
    }
    return {FILE: xml(properties)} if properties else {}


def rendered(model: Model) -> Rendered:
    title = f"{model.name}, for Hadoop {model.hadoop.version}"
    if not model.properties:
        return Rendered(model.name, f"{title} (no yarn_queues, so no file)", {})
    return Rendered(model.name, title, {FILE: shown_xml(model.secrets, model.properties)})
