"""history: lists the changes that runs have made to each cluster, from its controller."""

from __future__ import annotations

from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ..._inventory.inventory import Inventory
from ..._reports import history_lines
from ..desired.cluster import build_cluster
from ..engine.stages import Planned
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
    report = [
        line for observed in planner.observed for line in history_lines(observed.name, observed.controller["history"])
    ]
    return Planned(findings=findings, report=report)
