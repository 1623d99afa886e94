"""What a second survey must find out before a plan can be trusted, and which hosts need one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ....module_utils._host.files import FILE
from ....module_utils._slurm.protocol.surveys import SurveyRequest, UpgradeQuestion
from ....module_utils._slurm.software.daemons import RequiredAction
from ....module_utils._slurm.software.versions import version_text
from ..desired.host import RECORD
from ..model.facts import declared_version
from ..plan.access_change import allowed_groups, may_change_access
from ..plan.access_names import names_anything
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_hazards import needs_jobs
from ..plan.names import names_to_resolve
from ..plan.preflight import looks_foreign
from ..plan.work import has_owner

# A node that leaves the state FUTURE or CLOUD must resolve from then on.
_ADDRESS_KEYS = ("NodeAddr", "NodeHostname", "State")


def for_change(plan: ClusterPlan) -> dict[str, SurveyRequest]:
    """A host's first survey covers what its record lists, and for a change of settings that is enough."""
    observed = plan.observed
    unasked = [host for host, survey in observed.surveys.items() if not survey["was_asked"]]
    state_host = [host for host in unasked if host == observed.state_host]
    if not plan.has_work:
        return {host: for_accounts(plan) for host in state_host if plan.accounts or plan.job_risks}
    if _changes_addresses(plan):
        return survey_requests(plan, unasked)
    asks_controller = _asks_for_jobs(plan) or plan.accounts or not observed.live
    hosts = [host for host in unasked if host in plan.work and not _is_routine(plan, host)]
    return survey_requests(plan, [*hosts, *(state_host if asks_controller else ())])


def for_accounts(plan: ClusterPlan) -> SurveyRequest:
    """What the controller is asked where no file changes."""
    request: SurveyRequest = {"jobs": bool(plan.job_risks), **access_request(plan)}
    return {**request, "accounts": plan.accounts} if plan.accounts else request


def for_all(plan: ClusterPlan, probes_ports: bool = False, candidates: bool = False) -> dict[str, SurveyRequest]:
    """Asks every host that has not been asked yet."""
    unasked = (host for host, survey in plan.observed.surveys.items() if not survey["was_asked"])
    return survey_requests(plan, unasked, probes_ports, candidates)


def survey_requests(
    plan: ClusterPlan, hosts: Iterable[str], probes_ports: bool = False, candidates: bool = False
) -> dict[str, SurveyRequest]:
    """Identical hosts share one request."""
    observed = plan.observed
    names = names_to_resolve(plan.model, observed)
    only_nodes = {*observed.cluster.compute} - {*observed.cluster.login}
    shared: dict[Hashable, SurveyRequest] = {}
    requests = {}
    for host in hosts:
        desired, is_foreign = plan.desired[host], looks_foreign(plan.model, observed, observed.surveys[host])
        role = "controller" if host in observed.controllers else "node" if host in only_nodes else "other"
        devices = plan.new_devices(host)
        key = (id(desired), role, is_foreign, devices)
        if key not in shared:
            shared[key] = {
                "names": list(dict.fromkeys(names[role])),
                "endpoints": list(endpoints(plan, role == "controller")) if probes_ports else [],
                "packages": desired.packages,
                "users": desired.users,
                "paths": [*(path.path for path in desired.paths), *devices],
                "keys": [each.path for each in desired.keys],
                "pam": "pam" in desired.package_roles,
                "controller_answers": is_foreign,
                # A slurmctld that answers only now may have what the files do not show.
                "jobs": _asks_for_jobs(plan) or not observed.live,
                "associations": plan.starts_enforcing,
                "state_directory": plan.state_directory,
            }
            if candidates:
                shared[key]["candidates"] = _upgrade_question(plan, host)
            if role == "controller":
                shared[key].update(access_request(plan))
            if role == "controller" and plan.accounts and not candidates:
                shared[key]["accounts"] = plan.accounts
        requests[host] = shared[key]
    return requests


def _upgrade_question(plan: ClusterPlan, host: str) -> UpgradeQuestion:
    """A slurm_version that the controller has passed must not keep the other hosts from following it."""
    packages, declared = plan.observed.packages(host), declared_version(plan.model.cluster)[0]
    if not declared or not packages.main:
        return {"package": "", "release": "", "pin": ""}
    release = max(declared, plan.model.facts.version)
    return {"package": packages.main, "release": version_text(release), "pin": packages.pin_to(release)}


def access_request(plan: ClusterPlan) -> SurveyRequest:
    """Where no accounts are declared, only this tells whether the database has what the partitions name."""
    old, new = plan.observed.verified, plan.meaning
    is_wanted = may_change_access(old, new) or (not plan.accounts and names_anything(new))
    return {"access": is_wanted, "allowed_groups": allowed_groups(old, new)}


def endpoints(plan: ClusterPlan, from_controller: bool) -> dict[str, tuple[str, str]]:
    """The cluster's own ports that a host must reach, as `address:port`, each with its host and daemon."""
    model, observed = plan.model, plan.observed
    targets = [(observed.state_host, "slurmctld", next(iter(model.controller_addresses().values())))]
    targets += [(host, "slurmdbd", model.setting("AccountingStorageHost")) for host in observed.cluster.databases[:1]]
    targets += [(host, "slurmd", node.address) for host, node in model.node_of.items() if from_controller]
    return {
        f"{address}:{plan.desired[host].daemons[daemon].port}": (host, daemon)
        for host, daemon, address in targets
        if host in observed.surveys
    }


def _asks_for_jobs(plan: ClusterPlan) -> bool:
    return bool(plan.job_risks) or plan.starts_enforcing or needs_jobs(plan)


def _changes_addresses(plan: ClusterPlan) -> bool:
    """Whether the hosts may have to resolve names that they have not used so far."""
    old = plan.observed.verified
    if old is None or plan.action == RequiredAction.RESTART_TOGETHER or not plan.observed.record.get("files"):
        return True
    return any(
        name not in old.nodes or any(node.get(key) != old.nodes[name].get(key) for key in _ADDRESS_KEYS)
        for name, node in plan.meaning.nodes.items()
    )


def _is_routine(plan: ClusterPlan, host: str) -> bool:
    """Whether a working host only gets new text in files that its first survey has seen."""
    work, survey = plan.work[host], plan.observed.surveys[host]
    # The first survey follows the host's record. If that changes, the host gets something that nobody has looked at.
    is_seen = all(path.kind == FILE and path.path != RECORD and has_owner(path, survey) for path in work.paths)
    is_working = host not in plan.known_broken and host not in plan.munge.work and survey["record"]
    is_ours = not looks_foreign(plan.model, plan.observed, survey)
    needs_more = work.users or work.packages or work.keys or plan.new_devices(host)
    return bool(is_seen and is_working and is_ours and not needs_more)
