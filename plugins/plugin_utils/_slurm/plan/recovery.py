"""What a controller's saved state needs after its host, or the database's, has been replaced."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.versions import V23_11
from ..desired.resources import DesiredHost
from ..model.model import Model
from ..observed.cluster import ObservedCluster


def expects_database(model: Model, observed: ObservedCluster) -> bool:
    """Whether the saved state belongs with an accounting database. State that came without its files is taken to."""
    if not model.uses_slurmdbd or observed.controller["saved_name"] != model.name.lower():
        return False
    if "pending" in observed.record and not observed.has_files_to_go_back_to:
        return False
    return observed.uses_slurmdbd if observed.verified else not observed.live


def may_outlive_state(model: Model, observed: ObservedCluster, desired: Mapping[str, DesiredHost]) -> bool:
    """Whether the controller has no saved state, while its database is not one that this run has yet to make."""
    if not model.uses_slurmdbd or observed.controller["saved_name"] or observed.live:
        return False
    if observed.is_slurmctld_running and observed.surveys[observed.state_host]["slurm"]["configured"]:
        return False
    own = [host for host in observed.cluster.databases[:1] if host in desired and desired[host].manages_database]
    return all(observed.surveys[host]["units"]["mariadb"]["exists"] for host in own)


def unfinished_findings(observed: ObservedCluster) -> Iterator[Finding]:
    if observed.record.get("restoring") and not observed.live:
        message = (
            f"A restore on {observed.state_host} has not finished, and its queue may hold jobs that have already run. "
            "Run the playbook batchyard.cluster.restore again."
        )
        yield error("restore-unfinished", message, observed.cluster.inventory.place)


def database_findings(
    model: Model, observed: ObservedCluster, desired: Mapping[str, DesiredHost], host: str
) -> Iterator[Finding]:
    """For a `host` whose slurmdbd must find the cluster in its database. Where there is a server, a stage asks it."""
    if model.cluster.options["slurm_allow_empty_database"]:
        message = (
            f"If {host} lacks the accounting history, slurmdbd starts without it. "
            "slurm_allow_empty_database permits it."
        )
        yield warning("database-missing", message, model.cluster.options.place("slurm_allow_empty_database"))
    elif desired[host].manages_database and not observed.surveys[host]["units"]["mariadb"]["exists"]:
        message = (
            f"The state on {observed.state_host} belongs with an accounting database, and {host} has none. Restore it "
            "with the playbook batchyard.cluster.restore, or set slurm_allow_empty_database to start without its "
            "history."
        )
        yield error("database-missing", message, model.cluster.inventory.place)


def move_findings(model: Model, observed: ObservedCluster) -> Iterator[Finding]:
    """From 23.11 a restarted slurmd tells its running jobs where the controller is."""
    addresses = {*model.controller_addresses(), *model.controller_addresses().values()}
    former = observed.former_controllers
    busy = fold(host for host, survey in observed.surveys.items() if survey["slurm"]["jobs"])
    if busy and former and addresses.isdisjoint(former) and model.facts.version < V23_11:
        message = (
            f"On this Slurm, the jobs that run on {busy} will report their end to {former[0]}. Until they have ended, "
            f"let that name resolve to {observed.state_host} on the nodes, or they stay in the queue until their "
            "time limit."
        )
        yield warning("controller-moved", message, model.place_of("SlurmctldHost"))
