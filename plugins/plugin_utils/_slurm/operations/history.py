"""history: lists the changes that runs have made to each cluster, from its controller."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ..._inventory.inventory import Inventory
from ..desired.cluster import build_cluster
from ..engine.closing import indented
from ..engine.stages import Planned
from ..observed.cluster import ObservedCluster
from ..observed.play import Play
from ..plan.planner import Planner


def history(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    unasked: dict[str, SurveyRequest] = {
        host: {"history": True}
        for cluster in planner.clusters
        for host in cluster.controllers
        if host not in play.absent and not (host in play.surveys and play.surveys[host]["was_asked"])
    }
    if unasked:
        return Planned(unasked)
    findings = planner.findings(check_mode=True)
    # Earlier releases stored some vaulted values. Building the model reads those that the inventory still has.
    for observed in planner.observed:
        build_cluster(observed.cluster, observed.facts)
    report = [line for observed in planner.observed for line in _lines(observed)]
    return Planned(findings=findings, report=report)


def _lines(observed: ObservedCluster) -> Iterator[str]:
    changes = observed.controller["history"]
    yield f"History of {observed.name}, the oldest change first:" if changes else f"{observed.name} has no history yet."
    for change in changes:
        when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(change["time"]))
        source = change["commit"] or "an inventory outside git"
        yield ""
        yield f"{when}: {change['playbook']}, by {change['user']} on {change['machine']}, from {source}"
        yield from indented(["Plan:", *indented(change["plan"]), "Outcome:", *indented(change["outcome"])])
