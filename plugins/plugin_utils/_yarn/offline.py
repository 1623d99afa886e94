"""Models every YARN cluster of an inventory without contacting a host."""

from __future__ import annotations

from ...module_utils._findings import Finding
from ...module_utils._secrets import is_named_like_password
from ...module_utils._yarn.hadoop.names import FILE
from .._inventory.run import Run
from .._rendered import Rendered
from .cluster import read_clusters, read_inventory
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
        models.append(build_model(cluster.name, cluster.merged, cluster.declared_hadoop, own, cluster.size))
        check_offline(models[-1], own)
        findings += own[len(inventory.findings) :]
    return models, findings


def rendered(model: Model) -> Rendered:
    title = f"{model.name}, for Hadoop {model.hadoop.version}"
    if not model.properties:
        return Rendered(model.name, f"{title} (no yarn_queues, so no file)", {})
    shown = {
        name: found._replace(value="(hidden)") if is_named_like_password(name) else found
        for name, found in model.properties.items()
    }
    return Rendered(model.name, title, {FILE: xml(shown)})
