"""Models every YARN cluster of an inventory without contacting a host, for render and diff."""

from __future__ import annotations

from ...module_utils._findings import Finding
from ...module_utils._secrets import HIDDEN, is_named_like_password
from ...module_utils._yarn.hadoop.names import FILE
from ...module_utils._yarn.host.queues import ancestors
from ...module_utils._yarn.reading.xmlfile import read_xml
from .._inventory.run import Run
from .._offline.rendered import Rendered
from .cluster import read_clusters, read_inventory
from .effects import effects, queue_changes
from .hidden import add_earlier, shown_xml
from .live.lines import changed_properties, share_lines
from .live.orders import becomes_parent
from .model import Model, build_model, check_offline, verdict_on, xml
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


def diff_lines(model: Model, old_text: str, new_text: str) -> list[str]:
    """Both texts are without passwords."""
    before, after = (read_xml(text, FILE, model.hadoop).properties for text in (old_text, new_text))
    add_earlier(model.secrets, before)
    verdicts = [verdict_on(model._replace(properties=properties)) for properties in (before, after)]
    old, new = (verdict.queues for verdict in verdicts)
    moved = {path for path in model.moves if path in old and (path not in new or becomes_parent(path, old, new))}
    return [
        *queue_changes(
            added=(path for path in new if path not in old),
            removed=(path for path in old if path not in new and moved.isdisjoint((path, *ancestors(path)))),
            converted=(path for path in old if becomes_parent(path, old, new) and path not in moved),
        ),
        *(
            f"move {path} to {move.target}, with its applications"
            for path, move in model.moves.items()
            if path in moved
        ),
        *share_lines(model, verdicts[0].loaded, verdicts[1].loaded),
        *effects(verdicts[0].loaded, verdicts[1].loaded, model.secrets),
        *changed_properties(before, after, model.secrets),
    ]
