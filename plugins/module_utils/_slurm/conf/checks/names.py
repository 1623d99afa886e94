"""Names that slurmctld accepts, but by which nothing can refer to what they name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding, shown
from ..tables.behaviour import MAX_CLUSTER_NAME
from .context import Context

# Partitions are listed with commas, as in sbatch -p a,b. The others are listed in hostlists.
_BREAKS_A_HOSTLIST = re.compile(r"[,\[\]\s]", re.ASCII)
_BREAKS = {
    "partitionname": re.compile(","),
    **dict.fromkeys(("nodeset", "switchname", "blockname", "ringname", "switch", "block"), _BREAKS_A_HOSTLIST),
}


def check(site: Context) -> Iterator[Finding]:
    units = [unit for topology in site.topologies or () for unit in topology.units]
    for lead, __ in (*site.records["partition"], *site.records["nodeset"], *units):
        fault = name_fault(lead.key, lead.value)
        # A no-break space joins the next pair to the name, and has a finding of its own.
        if fault and lead.value.isascii():
            yield finding("value-surprising", fault, lead.place)
    if site.has_database and (length := len(site.text("ClusterName"))) > MAX_CLUSTER_NAME:
        message = (
            f"ClusterName has {length} characters, so slurmdbd cannot create the cluster's tables, and no job is "
            f"recorded. Shorten it to {MAX_CLUSTER_NAME} or fewer."
        )
        yield finding("cluster-name-too-long", message, site.settings["ClusterName"].place)


def name_fault(key: str, name: str) -> str | None:
    """Why nothing can refer to the record that starts with key=name, and the fix."""
    breaks = _BREAKS.get(key.lower())
    if breaks is None:
        return None
    if not name:
        cause = "the name is empty"
    elif found := breaks.search(name):
        cause = f"Slurm reads a name with {found[0]!r} in it as a list of other names"
    elif key.lower() == "nodeset" and name.upper() == "ALL":
        cause = "ALL stands for every node"
    else:
        return None
    return f"Nothing can refer to {key}={shown(name)}, because {cause}. Rename it."
