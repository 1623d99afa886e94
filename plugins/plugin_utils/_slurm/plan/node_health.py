"""Finds the nodes that were broken before the run. They never fail a change to the rest."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._slurm.live.reasons import is_slurms_own, missed_a_change
from ..model.model import Model
from ..observed.cluster import ObservedCluster


class NodeHealth(NamedTuple):
    """Both hold hosts of the play."""

    # Broken before the run, which still tries to repair them.
    known_broken: set[str]
    # Those among them that no run can repair, so the verification does not wait for them.
    out_of_service: set[str]


def node_health(model: Model, observed: ObservedCluster) -> NodeHealth:
    broken, out_of_service = set(), set()
    for host in filter(model.node_of.__contains__, observed.in_play):
        node, survey = model.node_of[host], observed.surveys[host]
        live, real, promised = observed.live_nodes.get(node.name), survey["hardware"], node.node_type
        has_shrunk = node.is_measured and (real["RealMemory"] < promised.memory or real["CPUs"] < promised.cpus)
        if node.has_detected_gpus:
            # slurmd does not start while a device file of its gres.conf is missing.
            present = {gpu["file"] for gpu in survey["gpus"]}
            has_shrunk = has_shrunk or any(gpu["file"] not in present for gpu in model.facts.machines[host].gpus)
        is_drained_by_hand = (
            live is not None
            and live["closed"]
            and not live["registered"]
            and bool(live["reason"])
            and not is_slurms_own(live, model.slurm_user)
            and not missed_a_change(live)
        )
        if has_shrunk or is_drained_by_hand:
            out_of_service.add(host)
        elif is_broken(observed, host, node.name):
            broken.add(host)
    return NodeHealth(broken | out_of_service, out_of_service)


def is_broken(observed: ObservedCluster, host: str, node: str) -> bool:
    """Whether a node that the cluster already has is not working, as its host or slurmctld sees it."""
    live, units = observed.live_nodes.get(node), observed.surveys[host]["units"]
    is_unusable = live is not None and (not live["registered"] or missed_a_change(live))
    return observed.was_deployed(host) and (is_unusable or not units["slurmd"]["running"])
