"""A daemon that runs and does not answer still has its jobs, so a run does not take it for a stopped one."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, error, warning
from ..observed.cluster import ObservedCluster
from .cluster_plan import ClusterPlan


def silence_findings(observed: ObservedCluster, is_repaired: bool = False) -> Iterator[Finding]:
    """With `is_repaired`, the run mends a likely cause, and goes by the rules for a daemon that has stopped."""
    host, place = observed.state_host, observed.cluster.inventory.place
    if not observed.has_files_to_go_back_to:
        return
    if not observed.live and observed.surveys[host]["units"]["slurmctld"]["running"]:
        cause = f"slurmctld runs on {host}, but its queue cannot be read: {observed.controller['why_not_live']}."
        if is_repaired:
            yield warning("controller-silent", f"{cause} The run repairs it without counting the jobs.", place)
        else:
            yield error("controller-silent", f"{cause} {_fix('slurmctld')}", place)
    elif observed.controller["database_silence"] and not is_repaired:
        message = f"The accounts cannot be read: {observed.controller['database_silence']}. {_fix('slurmdbd')}"
        yield error("database-silent", message, place)


def repairs_servers(plan: ClusterPlan) -> bool:
    """Whether the plan mends something that keeps Slurm's commands from reaching a daemon that runs."""
    observed = plan.observed

    def is_faulty(host: str) -> bool:
        units, work = observed.surveys[host]["units"], plan.work[host]
        # slurmctld may wait for slurmdbd as it starts, and slurmdbd for MariaDB.
        is_stopped = any(not units[name]["running"] for name in ("slurmdbd", "mariadb") if name in work.restart)
        is_outdated = units["slurmctld"]["outdated"] or units["slurmdbd"]["outdated"]
        return bool(host in plan.munge.work or work.keys or is_stopped or is_outdated)

    servers = plan.work.keys() & {observed.state_host, *observed.cluster.databases}
    return observed.was_interrupted or observed.on_disk != observed.proven or any(map(is_faulty, servers))


def _fix(daemon: str) -> str:
    return f"Run again once it answers. If it hangs, stop it with `systemctl stop {daemon}`, and run site.yml."
