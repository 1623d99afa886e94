"""doctor: one short, read-only report on each cluster, every finding with its fix."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._findings import ERROR, WARNING, Finding
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.accounts.wording import folded
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.live.reasons import is_asleep, is_slurms_own, missed_a_change
from ....module_utils._wording import some
from ..._inventory.inventory import Inventory
from ..._reports import write_report, yarn_follows
from ..desired.checks import is_volatile
from ..desired.host import RECORD
from ..engine.stages import Planned
from ..inventory.codes import CODES, InDoctor
from ..observed.play import Play
from ..plan.by_hand import hand_edit, live_differences, nodes_out_of_service
from ..plan.cluster_plan import ClusterPlan
from ..plan.findings import missing_uid_findings
from ..plan.locks import drained_by_maintain
from ..plan.planner import Planner
from ..plan.work import has_content
from ..stages.survey_requests import endpoints, for_all

_COMMANDS_SHOWN = 10


class Symptom(NamedTuple):
    """A finding without its hosts, so that hosts with the same one share a line."""

    severity: str
    code: str
    text: str


def _repairable(severity: str, code: str, cause: str) -> Symptom:
    return Symptom(severity, code, f"{cause} site.yml will repair this.")


def doctor(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    if not planner.unread_controllers() and (asleep := _sleeping_hosts(planner)):
        # They count as left out, whether they answer or not.
        planner = Planner(inventory, play.only(play.hosts - asleep))
    if requests := planner.further_surveys(lambda plan: for_all(plan, probes_ports=True)):
        return Planned(requests)
    known = [
        finding._replace(severity=ERROR) if finding.code == "host-unreachable" else finding
        for finding in planner.findings(check_mode=True)
        if _is_symptom(finding)
    ]
    symptoms = [finding for plan in planner.plans for finding in _symptoms(plan)]
    symptoms += [finding for plan in planner.plans for finding in missing_uid_findings(plan.observed)]
    report = [f"{plan.model.name}: nothing is broken on {fold(plan.observed.surveys)}" for plan in planner.plans]
    findings = inventory.secrets.hidden_findings([*known, *symptoms])
    if not check_mode:
        destinations = {each.options["doctor_dest"]: each.options.place("doctor_dest") for each in planner.clusters}
        findings += write_report("slurm", findings, destinations, is_last=not yarn_follows(inventory.run))
    return Planned(findings=findings, report=report)


def _is_symptom(finding: Finding) -> bool:
    when = CODES[finding.code].in_doctor if finding.code in CODES else InDoctor.AS_ERROR
    return when == InDoctor.ALWAYS or (when == InDoctor.AS_ERROR and finding.severity == ERROR)


def _sleeping_hosts(planner: Planner) -> set[str]:
    return {
        node.host
        for plan in planner.plans
        for name in _sleeping_nodes(plan)
        if (node := plan.model.nodes.get(name)) and node.host not in plan.model.cluster.servers
    }.intersection(planner.inventory.hosts)


def _sleeping_nodes(plan: ClusterPlan) -> set[str]:
    """Before Slurm 23.02, scontrol does not list a cloud node that is switched off."""
    observed = plan.observed
    cloud = nodes_out_of_service(observed.verified, ("CLOUD",)) if observed.live else {}
    return {
        name for name, node in observed.live_nodes.items() if is_asleep(node)
    } | cloud.keys() - observed.live_nodes.keys()


def _symptoms(plan: ClusterPlan) -> Iterator[Finding]:
    hosts_by_symptom: dict[Symptom, list[str]] = defaultdict(list)
    targets = endpoints(plan, from_controller=True)
    for host in plan.work:
        for symptom in (
            *_of_keys(plan, host),
            *_of_files(plan, host),
            *_of_software(plan, host),
            *_of_daemons(plan, host, targets),
        ):
            hosts_by_symptom[symptom].append(host)
    for name, symptom in _of_nodes(plan):
        hosts_by_symptom[symptom].append(name)
    for symptom in (*_of_cluster(plan), *_of_partitions(plan), *_of_accounts(plan)):
        hosts_by_symptom[symptom].append(plan.observed.state_host)
    for host in plan.departures:
        hosts_by_symptom[_repairable(WARNING, "host-abandoned", "it is retired, and still has keys or files.")].append(
            host
        )
    place = plan.model.cluster.inventory.place
    for (severity, code, text), hosts in hosts_by_symptom.items():
        yield Finding(severity, code, f"{fold(hosts)}: {text}", place.file, place.line)


def _of_keys(plan: ClusterPlan, host: str) -> Iterator[Symptom]:
    survey = plan.observed.surveys[host]
    munge = survey["munge"]
    if host in plan.munge.work:
        if not survey["units"]["munge"]["running"]:
            yield _repairable(ERROR, "daemon-dead", "munged is not running.")
        elif munge["fingerprint"] and not munge["loaded"]:
            yield _repairable(ERROR, "key-stale", "munged is running with a different key from the one on disk.")
        if munge["fingerprint"] != plan.munge.choice.fingerprint:
            yield _repairable(ERROR, "key-wrong", "the munge key on disk is not the cluster's.")
        elif not munge["tidy"]:
            yield _repairable(ERROR, "mode-wrong", "the munge key or munge's directories have the wrong owner or mode.")
    for key in plan.work[host].keys:
        yield _repairable(ERROR, "key-wrong", f"{key.path} is not the cluster's, or has the wrong owner or mode.")


def _of_files(plan: ClusterPlan, host: str) -> Iterator[Symptom]:
    for entry in plan.work[host].paths:
        if entry.kind != ABSENT and has_content(entry, plan.observed.surveys[host]):
            text = f"{entry.path} should belong to {entry.owner}, with mode {entry.mode:04o}."
            yield _repairable(ERROR, "mode-wrong", text)
        elif not entry.is_borrowed and (edit := hand_edit(plan.observed, host, entry.path)):
            severity = ERROR if posixpath.basename(entry.path) in plan.files else WARNING
            text = f"{entry.path} was {edit}. site.yml will overwrite this edit."
            yield Symptom(severity, "config-drift", text)
        elif posixpath.basename(entry.path) in plan.files:
            if not plan.changes_files:
                text = f"{entry.path} differs from the file that the last run verified."
                yield _repairable(ERROR, "config-drift", text)
        elif entry.path != RECORD:
            yield _repairable(WARNING, "config-drift", f"{entry.path} does not match the inventory.")
    if plan.changes_files and plan.has_config_drift(host):
        yield _repairable(ERROR, "config-drift", "Slurm's files differ from the controller's.")


def _of_software(plan: ClusterPlan, host: str) -> Iterator[Symptom]:
    if packages := plan.work[host].packages:
        yield _repairable(ERROR, "package-missing", f"{', '.join(packages)} is not installed.")
    if plan.work[host].pin:
        yield _repairable(WARNING, "config-drift", "Slurm's packages are not pinned to their release.")
    survey, reference = plan.observed.surveys[host], plan.observed.surveys[plan.observed.state_host]
    own, theirs = survey["users"].get(plan.model.slurm_user), reference["users"].get(plan.model.slurm_user)
    if own and theirs and own["gid"] != theirs["gid"]:
        text = (
            f"{plan.model.slurm_user} has gid {own['gid']}, but {theirs['gid']} on {plan.observed.state_host}. "
            "Renumber it with groupmod."
        )
        yield Symptom(ERROR, "gid-mismatch", text)
    if survey["slurm"]["version"] not in ("", reference["slurm"]["version"]):
        text = (
            f"Slurm is {survey['slurm']['version']}, but {reference['slurm']['version']} on {plan.observed.state_host}."
        )
        yield Symptom(
            WARNING, "version-skew", f"{text} The playbook batchyard.cluster.upgrade brings them to one version."
        )


def _of_daemons(plan: ClusterPlan, host: str, targets: dict[str, tuple[str, str]]) -> Iterator[Symptom]:
    surveys = plan.observed.surveys
    for name in plan.desired[host].daemons:
        unit = surveys[host]["units"][name]
        if not unit["running"]:
            text = f"{name} is not running. `journalctl -u {name}` says why, and site.yml starts it."
            yield Symptom(ERROR, "daemon-dead", text)
        elif not unit["enabled"]:
            yield _repairable(WARNING, "daemon-disabled", f"{name} would not start after a reboot.")
        elif unit["outdated"]:
            yield _repairable(
                WARNING, "daemon-outdated", f"{name} has not been restarted since its package was upgraded."
            )
    for endpoint, why in surveys[host]["port_faults"].items():
        owner, daemon = targets.get(endpoint, ("", ""))
        # A dead daemon and an unknown name have findings of their own.
        if (
            owner
            and surveys[owner]["units"][daemon]["running"]
            and endpoint.rpartition(":")[0] not in surveys[host]["name_faults"]
        ):
            text = f"cannot reach {daemon} at {endpoint} ({why}). Open that port on {owner}."
            yield Symptom(ERROR, "port-closed", text)


def _of_nodes(plan: ClusterPlan) -> Iterator[tuple[str, Symptom]]:
    live, maintained = plan.observed.live_nodes, drained_by_maintain(plan.observed)
    for name, node in live.items():
        if (
            node["up"]
            or (is_asleep(node) and not node["closed"])
            or name not in plan.model.nodes
            or not plan.model.nodes[name].host
        ):
            continue
        if name in maintained:
            yield name, Symptom(WARNING, "node-drained", f"it {maintained[name]}")
        if not node["registered"] and plan.model.nodes[name].is_expected and not is_asleep(node):
            text = f"the node has not registered ({node['state']}). site.yml will restart its slurmd."
            yield name, Symptom(ERROR, "node-unregistered", text)
        elif missed_a_change(node):
            yield name, _repairable(WARNING, "node-drained", "it failed during a change, and was drained.")
        elif node["reason"] and name not in maintained:
            severity = (
                ERROR if is_slurms_own(node, plan.model.slurm_user) and plan.model.slurm_user != "root" else WARNING
            )
            cause = f"{node['state']} ({node['reason']}, by {node['reason_by']})."
            fix = "Once the cause is gone: scontrol update NodeName=... State=RESUME"
            yield name, Symptom(severity, "node-drained", f"{cause} {fix}")


def _of_cluster(plan: ClusterPlan) -> Iterator[Symptom]:
    observed = plan.observed
    if not observed.live and observed.is_slurmctld_running:
        yield Symptom(ERROR, "controller-silent", f"slurmctld does not answer: {observed.controller['why_not_live']}")
    # Where the inventory still has it, the plan's findings say so.
    running = observed.verified_setting("StateSaveLocation").rstrip("/")
    if running != plan.state_directory and is_volatile(running, observed.controller["in_memory"]):
        yield _repairable(ERROR, "state-volatile", f"a reboot would empty {running}, and lose every job.")
    if observed.was_interrupted:
        yield Symptom(
            ERROR, "change-unfinished", "a run was interrupted in the middle of a change. site.yml will finish it."
        )
    elif plan.changes_files:
        text = "the inventory has changes that the cluster lacks. `site.yml --check --diff` shows them."
        yield Symptom(WARNING, "config-pending", text)


def _of_partitions(plan: ClusterPlan) -> Iterator[Symptom]:
    observed = plan.observed
    if not observed.live:
        return
    for text in live_differences(observed):
        yield Symptom(WARNING, "live-drift", f"{text}. Undo that with scontrol, or put it into the inventory.")
    usable = (node for node in observed.live_nodes.values() if node["up"] or (is_asleep(node) and not node["closed"]))
    with_nodes = {name for node in usable for name in node["partitions"].split(",")}
    unlisted = _sleeping_nodes(plan) - observed.live_nodes.keys()
    with_nodes.update(name for name, each in plan.meaning.partitions.items() if not unlisted.isdisjoint(each.nodes))
    states = {
        name: each["State"] if each["State"] != "UP" or name in with_nodes else "without a node in service"
        for name, each in observed.live["partitions"].items()
    }
    if "UP" not in states.values():
        causes = some((f"{name} is {state}" for name, state in states.items()), separator="; ") or "there is none"
        fix = (
            "`sinfo -R` shows why nodes are out of service, "
            "and `scontrol update PartitionName=... State=UP` lets a partition take jobs."
        )
        yield Symptom(ERROR, "partitions-closed", f"no partition takes jobs: {causes}. {fix}")


def _of_accounts(plan: ClusterPlan) -> Iterator[Symptom]:
    controller = plan.observed.controller
    if plan.accounts and plan.observed.live and controller["account_commands"] is None:
        yield Symptom(ERROR, "accounts-drift", "slurmdbd does not answer, so the accounts cannot be compared.")
    elif commands := controller["account_commands"]:
        shown = some((f"`{line}`" for line in folded(commands)), _COMMANDS_SHOWN, "; ")
        text = f"the accounts are not as the inventory declares them. site.yml will run {shown}."
        yield Symptom(WARNING, "accounts-drift", text)
    if plan.reservations.changes:
        shown = some(plan.reservations.lines(), _COMMANDS_SHOWN, "; ")
        text = f"the reservations are not as the inventory declares them. site.yml will {shown}."
        yield Symptom(WARNING, "reservations-drift", text)
    if privileges := controller["account_notes"]["privileges"]:
        text = (
            f"the inventory does not declare these privileges: {'; '.join(privileges)}. "
            "Declare each in slurm_users or slurm_accounts, or take it away with sacctmgr."
        )
        yield Symptom(WARNING, "privilege-undeclared", text)
