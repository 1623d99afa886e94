"""Every check of a plan against its hosts."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, did_you_mean, error, warning
from ....module_utils._slurm.conf.meaning import enforced
from ....module_utils._slurm.conf.values import split
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.software.daemons import RequiredAction
from ....module_utils._slurm.software.versions import V25_11
from ....module_utils._wording import some
from ..._munge.plan import clock_findings
from ..observed.cluster import ObservedCluster
from .cluster_plan import ClusterPlan
from .job_hazards import hazard_findings
from .job_risks import enforcement_findings, job_loss_findings
from .names import name_findings
from .preflight import device_findings, preflight_findings
from .recovery import database_findings, move_findings, unfinished_findings
from .retirement import retirement_findings
from .stranded_jobs import stranded_findings
from .work import key_findings, uid_findings


def plan_findings(plan: ClusterPlan) -> list[Finding]:
    model, observed = plan.model, plan.observed
    return [
        *(finding for desired in plan.desired.values() for finding in desired.findings),
        *plan.munge.findings,
        *uid_findings(observed, plan.desired, model.slurm_user),
        *preflight_findings(model, observed, plan.desired),
        *device_findings(observed, plan.new_devices),
        *key_findings(observed, plan.keys),
        *clock_findings(observed.surveys, model.cluster.inventory.place),
        *name_findings(model, observed),
        *silence_findings(observed, repairs_servers(plan)),
        *job_loss_findings(plan.job_risks, observed),
        *hazard_findings(plan),
        *stranded_findings(plan),
        *account_findings(plan),
        *(enforcement_findings(model, observed) if plan.starts_enforcing else ()),
        *(database_findings(model, observed, plan.desired, plan.database_to_check) if plan.database_to_check else ()),
        *move_findings(model, observed),
        *unfinished_findings(observed),
        *retirement_findings(model, observed, plan.departures),
        *limit_findings(plan),
    ]


def limit_findings(plan: ClusterPlan) -> Iterator[Finding]:
    observed, cluster = plan.observed, plan.observed.cluster
    place = cluster.inventory.place
    deployed = observed.record.get("machines", cluster.hosts if observed.has_run else ())
    left_out = [host for host in observed.outside_play if host in deployed or host in observed.controllers]
    if cluster.options["slurm_configless"] and plan.action < RequiredAction.RESTART_ALL:
        # The controller hands these their files.
        only_nodes = {*cluster.compute} - {*observed.controllers, *cluster.login, *cluster.databases}
        left_out = [host for host in left_out if host not in only_nodes]
    state_host = observed.state_host
    if left_out and (plan.changes_files or observed.was_interrupted):
        reasons = some((difference.text for difference in plan.differences), 3, "; ")
        fix = "Run without --limit." if observed.play.has_limit else "Run the role on every host of the cluster."
        message = f"This change ({reasons}) must reach {fold(left_out)} too, which is {observed.play.outside}. {fix}"
        yield error("limit-too-narrow", message, place)
    elif state_host not in observed.in_play and (not observed.live or not plan.has_shared_files(state_host)):
        cause = observed.controller["why_not_live"] or "its files were edited"
        yield error("limit-too-narrow", f"Include the controller {state_host} in the run: {cause}.", place)
    verified = observed.verified.nodes if observed.verified else {}
    unknown = (host for host in cluster.compute if host not in plan.model.facts.machines)
    if lost := fold(host for host in unknown if host in verified and host not in plan.model.nodes):
        message = (
            f"{lost} is in the live cluster, but it was not reached and no earlier run has measured its hardware. "
            "Include it in the run, or declare its CPUs and RealMemory."
        )
        yield error("hardware-unknown", message, place)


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
    return observed.was_interrupted or observed.on_disk != observed.verified or any(map(is_faulty, servers))


def _fix(daemon: str) -> str:
    return f"Run again once it answers. If it hangs, stop it with `systemctl stop {daemon}`, and run site.yml."


def account_findings(plan: ClusterPlan) -> Iterator[Finding]:
    if plan.accounts is None:
        return
    model, notes = plan.model, plan.observed.controller["account_notes"]
    if unknown := notes["unknown"]:
        message = (
            f"{plan.observed.state_host} has no Unix account for {some(unknown, 10)}, and Slurm accepts no job "
            "under such a name. Correct slurm_users, or create the account on every host. A name with capitals "
            "also needs PreserveCaseUser in slurmdbd's Parameters."
        )
        yield warning("user-unknown", message, model.account_places["user", unknown[0]])
    words = enforced(model.setting("AccountingStorageEnforce"))
    if notes["busy"] and "associations" in words and "limits" not in words:
        message = (
            f"{some(notes['busy'], 10)} can still submit jobs in an account that is no longer declared. "
            "Slurm keeps an association while it has jobs, and bars it only with "
            "`limits` in AccountingStorageEnforce."
        )
        yield warning("limits-unenforced", message, model.place_of("AccountingStorageEnforce"))
    if notes["qos"]:
        yield from _unknown_qos(plan, [*notes["qos"], *plan.accounts["declared"]["qos"]])


def _unknown_qos(plan: ClusterPlan, known: list[str]) -> Iterator[Finding]:
    """The rehearsal cannot see this, because it has no database."""
    keys = ("QOS", "AllowQos") if plan.model.facts.version >= V25_11 else ("QOS",)
    for name, partition in plan.meaning.partitions.items():
        for qos in (each for key in keys for each in split(partition.settings.get(key, "").lower())):
            if qos not in known:
                message = (
                    f"The partition {name} names the QOS {qos}, which neither slurm_qos nor the database has, so "
                    f"slurmctld does not start with it. Declare it, or take it off the partition."
                    f"{did_you_mean(qos, known)}"
                )
                yield error("accounts-invalid", message, plan.model.place_of_partition(name))
