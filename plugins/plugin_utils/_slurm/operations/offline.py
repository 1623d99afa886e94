"""Models every Slurm cluster of an inventory without contacting a host."""

from __future__ import annotations

from ....module_utils._findings import Finding
from ....module_utils._slurm.redaction import without_passwords
from ....module_utils._slurm.versions import version_text
from ..._inventory.run import Run
from ..._munge.key import supplied_key
from ..._rendered import Rendered
from ..inventory.cluster import read_clusters, read_inventory
from ..model.facts import offline_facts
from ..model.files import redacted_findings, shared_files, sibling_file
from ..model.model import Model, build_model


def offline_models(run: Run) -> tuple[list[Model], list[Finding]]:
    inventory = read_inventory(run)
    models = [build_model(cluster, offline_facts(cluster)) for cluster in read_clusters(inventory)]
    for model in models:
        supplied_key(inventory, model.cluster.hosts)
    return models, redacted_findings(inventory.findings, models)


def rendered(model: Model) -> Rendered:
    texts = shared_files(model.config)
    if model.config.slurmdbd:
        texts["slurmdbd.conf"] = sibling_file(model.config.slurmdbd.lines)
    files: dict[str, str | bytes] = {name: without_passwords(text) for name, text in texts.items()}
    files.update({name: _without_passwords(content) for name, content in model.public_files.items()})
    return Rendered(model.cluster.name, f"Slurm {version_text(model.facts.version)} on {model.facts.system}", files)


def _without_passwords(content: bytes) -> bytes:
    """Text in any encoding keeps its other bytes. A binary file stays whole, because any edit would break it."""
    if b"\0" in content:
        return content
    return without_passwords(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
