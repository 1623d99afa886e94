"""The hosts in slurm_retired: which of them still have the cluster's daemons, keys or files."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ....module_utils._findings import Finding, error, warning
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ....module_utils._slurm.software.daemons import DAEMONS
from ..desired.parts.pam import without_our_edits
from ..desired.resources import ManagedPath
from ..inventory.groups import short_name
from ..model.model import Model
from ..observed.cluster import ObservedCluster, has_daemon, key_paths


class Departure(NamedTuple):
    """What one host loses."""

    daemons: list[str]
    keys: list[str]
    paths: list[ManagedPath]
    has_pin: bool


def departures(observed: ObservedCluster, fingerprints: Collection[str]) -> dict[str, Departure]:
    """`fingerprints` are those of the cluster's keys."""
    ours = (item for item in observed.retired.items() if _is_ours(item[1], observed, fingerprints))
    return {host: _departure(survey) for host, survey in ours}


def retirement_findings(model: Model, observed: ObservedCluster, departing: Collection[str]) -> Iterator[Finding]:
    cluster, place = observed.cluster, observed.cluster.inventory.place
    for name in sorted(model.nodes.keys() & set(map(short_name, cluster.retired))):
        message = f"{name} is in slurm_retired, and this line still declares it as a node. Remove it here."
        yield error("retired-declared", message, model.nodes[name].place)
    unseen = (host for host in cluster.retired if host in observed.play.hosts and host not in observed.retired)
    others = (host for host, survey in observed.retired.items() if host not in departing and survey["record"])
    for hosts, cause in ((fold(unseen), "was not reached"), (fold(others), "seems to belong to another cluster")):
        if hosts:
            message = f"{hosts} is in slurm_retired and {cause}, so it keeps any daemons and keys that it has."
            yield warning("host-abandoned", message, place)
    if gone := fold(observed.remembered.keys() - {*cluster.inventory.hosts}):
        message = (
            f"{gone} has left the inventory, so it keeps its daemons and the cluster's keys. If it still exists, put "
            "it in the group slurm_retired for one run. Otherwise batchyard.cluster.rotate_keys makes its keys useless."
        )
        yield warning("host-abandoned", message, place)


def _is_ours(survey: HostSurvey, observed: ObservedCluster, fingerprints: Collection[str]) -> bool:
    """A host may stay in the group long after it has been given to another cluster."""
    held = {key["fingerprint"] for key in (survey["munge"], *survey["keys"].values())} - {""}
    if survey["record"].get("cluster", observed.cluster.name) != observed.cluster.name:
        return False
    # It may have missed a rotation of the keys.
    has_our_file = (survey["slurm"]["cluster_name"], survey["slurm"]["controllers"]) == (
        observed.name.lower(),
        observed.former_controllers,
    )
    return not held.isdisjoint(fingerprints) or bool(survey["record"] and (has_our_file or not held))


def _departure(survey: HostSurvey) -> Departure:
    units = survey["units"]
    names = [name for name, row in reversed(DAEMONS.items()) if row.restarted_by or has_daemon(survey, name)]
    # Without slurmd, pam_slurm_adopt would keep every user out.
    pam = (
        ManagedPath(path, content=without_our_edits(text).encode(), mode=state["mode"], is_borrowed=True)
        for path, text in survey["pam"].items()
        if (state := survey["paths"].get(path)) and without_our_edits(text) != text
    )
    return Departure(
        [name for name in (*names, "munge") if units[name]["running"] or units[name]["enabled"]],
        key_paths(survey),
        [*pam, *(ManagedPath(path, ABSENT) for path in survey["record"].get("files", ()))],
        bool(survey["slurm"]["pin"]),
    )
