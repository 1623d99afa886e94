"""Says where an inventory that was written for galaxyproject.slurm gives another cluster than it did there."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Author, Finding, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import some
from ..._layers.rules import split_key
from ..inventory.defaults import DEFAULT_PARTITION
from ..inventory.groups import short_name
from ..inventory.variables import canonical_name
from ..model.model import Model

# What that role writes where we have a default that changes how jobs run. It leaves the empty ones to Slurm.
_THEIR_DEFAULTS = {
    "ClusterName": "cluster",
    "ProctrackType": "proctrack/pgid",
    "TaskPlugin": "",
    "SelectType": "",
    "SelectTypeParameters": "",
    "DefMemPerCPU": "",
    "ReturnToService": "",
    "AccountingStorageType": "",
    "AccountingStorageTRES": "",
    "JobAcctGatherType": "",
}
_THEIR_PATHS = {
    "Debian": {"StateSaveLocation": "/var/lib/slurm/slurmctld", "SlurmdSpoolDir": "/var/lib/slurm/slurmctld"},
    "RedHat": {"StateSaveLocation": "/var/spool/slurm/ctld", "SlurmdSpoolDir": "/var/spool/slurm/d"},
}
_THEIR_VARIABLES = ("slurm_config", "slurm_nodes", "slurm_partitions", "slurm_cgroup_config", "slurmdbd_config")


def migration_findings(model: Model) -> Iterator[Finding]:
    cluster = model.cluster
    is_theirs = cluster.inventory.written_members("slurm_controller").isdisjoint(cluster.controllers)
    written = _written_settings(model)
    yield from _merged_clusters(model, is_theirs and written.isdisjoint(("SlurmctldHost", "ControlMachine")))
    if is_theirs:
        yield from _other_defaults(model, written)
        yield from _other_partition(model)
        yield from _merged_layers(model)


def _written_settings(model: Model) -> set[str]:
    cluster = model.cluster
    layers = [
        *cluster.os_layers("slurm_config", model.facts.system),
        *cluster.inventory.cluster_layers("slurm_config", cluster.hosts),
    ]
    maps = (layer.value for layer in layers if layer.value.is_map and layer.value.place.author != Author.OS_MAP)
    return {canonical_name("slurm", split_key(key)[0]) for each in maps for key in each.data}


def _merged_clusters(model: Model, were_separate: bool) -> Iterator[Finding]:
    """Without a controller's name, that role makes each controller the localhost of a cluster of its own."""
    controllers, listed = model.cluster.controllers, model.controller_addresses()
    if len(controllers) > 1 and (were_separate or len(listed) == 1):
        cause = (
            "under galaxyproject.slurm each was its own controller"
            if were_separate
            else f"slurm.conf names only {min(listed)}"
        )
        message = (
            f"{fold(map(short_name, controllers))} are all controllers of the one cluster {model.cluster.name}, but "
            f'{cause}. If they are separate clusters, give each its own slurm_cluster, such as "{{{{ '
            'inventory_hostname_short }}". Otherwise keep one controller, or list them all in SlurmctldHost.'
        )
        yield warning("clusters-merged", message, model.cluster.inventory.place)


def _other_defaults(model: Model, written: set[str]) -> Iterator[Finding]:
    theirs = {**_THEIR_DEFAULTS, **_THEIR_PATHS.get(model.facts.system.family, {})}
    differing = {key: text for key, text in theirs.items() if key not in written and model.setting(key) != text}
    if differing:
        settings = ", ".join(f"{key}: {text or 'null'}" for key, text in differing.items())
        message = (
            "slurm_config leaves out settings whose defaults are not those of galaxyproject.slurm. To keep the "
            f"cluster as it was, add {{{settings}}}."
        )
        yield warning("defaults-differ", message, model.cluster.inventory.place)


def _merged_layers(model: Model) -> Iterator[Finding]:
    """There a host's highest definition replaced the others, and here what only they have comes back."""
    cluster = model.cluster
    for variable in _THEIR_VARIABLES:
        layers = cluster.inventory.cluster_layers(variable, cluster.hosts)
        own = [layer for layer in layers if layer.value.is_map and (not layer.hosts or cluster.hosts[0] in layer.hosts)]
        # slurm_user gives slurm_config a layer with SlurmUser.
        kept = {"slurmuser", *(split_key(key)[0].lower() for layer in own[-1:] for key in layer.value.data)}
        for layer in own[:-1]:
            if back := [key for key in layer.value.data if key.lower() not in kept]:
                message = (
                    f"{variable} is merged with the one at {layer.value.place}, which galaxyproject.slurm would have "
                    f"ignored, so the cluster also gets {some(back)}. "
                    "Remove any that you do not want. If you want them all, move the hosts to this collection's "
                    "groups, such as slurm_controller."
                )
                yield warning("layer-merged", message, own[-1].value.place)


def _other_partition(model: Model) -> Iterator[Finding]:
    cluster = model.cluster

    def declares(variable: str) -> bool:
        return any(layer.value.data for layer in cluster.inventory.cluster_layers(variable, cluster.hosts))

    if not declares("slurm_partitions") and DEFAULT_PARTITION in (
        each.value for each in model.settings("PartitionName")
    ):
        had = "only the first entry of slurm_nodes" if declares("slurm_nodes") else "the node localhost, with one CPU"
        message = (
            f"No partition is declared, so all nodes are in {DEFAULT_PARTITION}. Under galaxyproject.slurm the "
            f"partition was debug, and held {had}. To keep its name, add "
            "slurm_partitions: [{name: debug, Nodes: ALL, Default: true}]."
        )
        yield warning("defaults-differ", message, cluster.inventory.place)
