"""Every check of a plan against its hosts."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.conf.meaning import meaning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.jobs import jobs_in_scope
from ....module_utils._slurm.software.daemons import RequiredAction
from ....module_utils._wording import some
from ..._munge.plan import clock_findings
from ..model.model import Model
from ..observed.cluster import ObservedCluster
from .access_change import declared_change
from .access_guard import stop_findings, stranded_findings
from .access_names import default_qos_findings, group_findings, reference_findings
from .cluster_plan import ClusterPlan
from .job_hazards import hazard_findings
from .job_risks import combined_scope, enforcement_findings, job_loss_findings
from .job_tests import changed_files_of_nodes, health_check_findings
from .locks import maintenance_findings
from .names import name_findings
from .preflight import device_findings, preflight_findings
from .recovery import database_findings, expects_database, move_findings, unfinished_findings
from .retirement import retirement_findings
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
        *account_change_findings(plan),
        *(enforcement_findings(model, observed) if plan.starts_enforcing else ()),
        *(database_findings(model, observed, plan.desired, plan.database_to_check) if plan.database_to_check else ()),
        *move_findings(model, observed),
        *unfinished_findings(observed),
        *maintenance_findings(observed),
        *retirement_findings(model, observed, plan.departures),
        *limit_findings(plan),
        *health_check_findings(plan),
    ]


def limit_findings(plan: ClusterPlan) -> Iterator[Finding]:
    observed, cluster = plan.observed, plan.observed.cluster
    place = cluster.inventory.place
    deployed = observed.record.get("machines", cluster.hosts if observed.has_run else ())
    left_out = [host for host in observed.outside_play if host in deployed or host in observed.controllers]
    scripts = some(changed_files_of_nodes(plan))
    if scripts and not plan.changes_files and (nodes := fold(set(left_out).intersection(cluster.compute))):
        message = f"{nodes} keeps its earlier {scripts}, because it is {observed.play.outside}. Run on it too."
        yield warning("limit-too-narrow", message, place)
    if cluster.options["slurm_configless"] and plan.action < RequiredAction.RESTART_ALL and not scripts:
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
    if not observed.live and observed.is_slurmctld_running:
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


def account_change_findings(plan: ClusterPlan) -> Iterator[Finding]:
    """The checks of accounts, access and the queue. They need no survey but the controller's."""
    model, observed, change = plan.model, plan.observed, plan.access
    facts = observed.controller["access"]
    yield from hazard_findings(plan)
    yield from _user_findings(plan)
    yield from plan.reservations.findings(plan.meaning)
    yield from reference_findings(model, plan.meaning, facts["names"], observed.verified, is_live=True)
    yield from group_findings(model, plan.meaning, facts["members"], observed.state_host)
    if change:
        is_known = bool(facts["accounts"]) or not expects_database(model, observed)
        yield from default_qos_findings(model, facts["accounts"], change.rows.after, is_known)
        yield from stop_findings(model, change)
    if change and observed.live:
        lost = {job["number"] for job in jobs_in_scope(observed.live["jobs"], combined_scope(plan.job_risks))}
        yield from stranded_findings(model, change, [job for job in observed.live["jobs"] if job["number"] not in lost])


def declared_access_findings(model: Model) -> Iterator[Finding]:
    """What the inventory alone shows of those. A site may bar an account on purpose, but hardly all of them."""
    if not model.accounts:
        return
    files = meaning(model.config, model.facts.version)
    yield from reference_findings(model, files, {}, None, is_live=False)
    yield from default_qos_findings(model, {}, model.accounts, is_whole=False)
    if (change := declared_change(model, files)).stops_all_users:
        yield from stop_findings(model, change)


def missing_uid_findings(observed: ObservedCluster) -> Iterator[Finding]:
    """For the playbooks that do not have slurmctld reread its files."""
    if users := some(observed.controller["account_notes"]["without_uid"], 10):
        message = (
            f"slurmctld has not yet noticed the new Unix account of {users}, and cannot match their jobs to an "
            "association. It looks again within an hour, or at once if you run site.yml."
        )
        yield warning("user-unknown", message, observed.cluster.inventory.place)


def _user_findings(plan: ClusterPlan) -> Iterator[Finding]:
    if plan.accounts is None:
        return
    model, notes = plan.model, plan.observed.controller["account_notes"]
    if unknown := notes["unknown"]:
        message = (
            f"{plan.observed.state_host} has no Unix account for {some(unknown, 10)}, and Slurm accepts no job "
            "under such a name. Correct slurm_users, or create the account on every host and run site.yml."
        )
        yield warning("user-unknown", message, model.account_places["user", unknown[0]])
    if notes["busy"]:
        cause = "Slurm applies the bar only with `limits` in AccountingStorageEnforce"
        if "limits" in plan.accounts["enforced"]:
            cause = "A QOS that they can use sets GrpSubmitJobs and a MaxSubmitJobs limit, which override the bar"
        message = f"{some(notes['busy'], 10)} can still submit jobs in spite of a bar. {cause}."
        yield warning("bar-ineffective", message, model.place_of("AccountingStorageEnforce"))
