"""doctor: one short, read-only report on each cluster, every finding with its fix."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ....module_utils._findings import ERROR, WARNING, Finding
from ....module_utils._host.files import ABSENT
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.reasons import is_slurms_own
from ..plan.cluster_plan import ClusterPlan
from ..plan.planner import Planner
from ..plan.questions import endpoints
from ..plan.wanted import RECORD
from ..plan.work import has_content

_MEND = "site.yml mends this."
# About a change that has not been made, or a choice that has; not about the cluster's health.
_NOT_SYMPTOMS = {"job-loss", "limit-too-narrow", "node-out-of-service", "users-unassociated"}
_WARNING_SYMPTOMS = {"cluster-locked", "hardware-changed", "host-unreachable", "name-unresolved"}
Symptom = tuple[str, str, str]


def doctor(planner: Planner, only_looks: bool) -> tuple[list[Finding], dict[str, Any]]:
    symptoms = [finding for plan in planner.plans for finding in _symptoms(plan)]
    known = [
        finding._replace(severity=ERROR) if finding.code == "host-unreachable" else finding
        for finding in planner.findings(only_looks=True)
        if finding.code not in _NOT_SYMPTOMS and (finding.severity == ERROR or finding.code in _WARNING_SYMPTOMS)
    ]
    lines = [
        f"{plan.model.setting('ClusterName')}: nothing is broken on {fold(plan.seen.surveys)}" for plan in planner.plans
    ]
    return [*known, *symptoms], {"summary": "\n".join(lines), "hosts": {}}


def _symptoms(plan: ClusterPlan) -> Iterator[Finding]:
    hosts_by_symptom: dict[Symptom, list[str]] = defaultdict(list)
    targets = endpoints(plan, from_controller=True)
    for host in plan.work:
        for symptom in (*_of_keys(plan, host), *_of_files(plan, host), *_of_daemons(plan, host, targets)):
            hosts_by_symptom[symptom].append(host)
    for name, symptom in (*_of_nodes(plan), *_of_cluster(plan)):
        hosts_by_symptom[symptom].append(name)
    place = plan.model.cluster.inventory.place
    for (severity, code, text), hosts in hosts_by_symptom.items():
        yield Finding(severity, code, f"{fold(hosts)}: {text}", place.file, place.line)


def _of_keys(plan: ClusterPlan, host: str) -> Iterator[Symptom]:
    survey = plan.seen.surveys[host]
    munge = survey["munge"]
    if host in plan.munge.work:
        if not survey["units"]["munge"]["running"]:
            yield ERROR, "daemon-dead", f"munged is not running. {_MEND}"
        elif munge["fingerprint"] and not munge["loaded"]:
            yield ERROR, "key-stale", f"munged has loaded another key than the one in its file. {_MEND}"
        if munge["fingerprint"] != plan.munge.choice.fingerprint:
            yield ERROR, "key-wrong", f"the munge key on disk is not the cluster's. {_MEND}"
        elif not munge["tidy"]:
            yield ERROR, "mode-wrong", f"the munge key or munge's directories have the wrong owner or mode. {_MEND}"
    for key in plan.work[host].keys:
        yield ERROR, "key-wrong", f"{key.path} is not the cluster's, or has the wrong owner or mode. {_MEND}"


def _of_files(plan: ClusterPlan, host: str) -> Iterator[Symptom]:
    survey, work = plan.seen.surveys[host], plan.work[host]
    for entry in work.entries:
        if entry.kind != ABSENT and has_content(entry, survey):
            yield (
                ERROR,
                "mode-wrong",
                f"{entry.path} should belong to {entry.owner}, with mode {entry.mode:04o}. {_MEND}",
            )
        elif posixpath.basename(entry.path) in plan.files:
            if not plan.changes_files:
                yield ERROR, "config-drift", f"{entry.path} is not the file that the cluster was proved with. {_MEND}"
        elif entry.path != RECORD:
            yield WARNING, "config-drift", f"{entry.path} is not as the inventory has it. {_MEND}"
    if plan.changes_files and plan.is_astray(host):
        yield ERROR, "config-drift", f"Slurm's files differ from the controller's. {_MEND}"
    if work.packages:
        yield ERROR, "package-missing", f"{', '.join(work.packages)} is not installed. {_MEND}"
    reference = plan.seen.surveys[plan.seen.keeper]
    own, theirs = survey["users"].get(plan.user), reference["users"].get(plan.user)
    if own and theirs and own["gid"] != theirs["gid"]:
        text = (
            f"{plan.user} has gid {own['gid']}, but {theirs['gid']} on {plan.seen.keeper}. Renumber it with groupmod."
        )
        yield ERROR, "gid-mismatch", text
    if survey["slurm"]["version"] not in ("", reference["slurm"]["version"]):
        text = f"Slurm is {survey['slurm']['version']}, but {reference['slurm']['version']} on {plan.seen.keeper}."
        yield WARNING, "version-skew", f"{text} The playbook batchyard.cluster.upgrade evens them."


def _of_daemons(plan: ClusterPlan, host: str, targets: dict[str, tuple[str, str]]) -> Iterator[Symptom]:
    surveys = plan.seen.surveys
    for name in plan.wanted[host].daemons:
        unit = surveys[host]["units"][name]
        if not unit["running"]:
            yield (
                ERROR,
                "daemon-dead",
                f"{name} is not running. `journalctl -u {name}` says why, and site.yml starts it.",
            )
        elif not unit["enabled"]:
            yield WARNING, "daemon-disabled", f"{name} would not start after a reboot. {_MEND}"
        elif unit["outdated"]:
            yield WARNING, "daemon-outdated", f"{name} still runs the program that its package has replaced. {_MEND}"
    for endpoint, why in surveys[host]["port_faults"].items():
        owner, daemon = targets.get(endpoint, ("", ""))
        # A dead daemon and an unknown name have findings of their own.
        if (
            owner
            and surveys[owner]["units"][daemon]["running"]
            and endpoint.rpartition(":")[0] not in surveys[host]["name_faults"]
        ):
            yield ERROR, "port-closed", f"cannot reach {daemon} at {endpoint} ({why}). Open that port on {owner}."


def _of_nodes(plan: ClusterPlan) -> Iterator[tuple[str, Symptom]]:
    live = plan.seen.live["nodes"] if plan.seen.live else {}
    for name, node in live.items():
        if node["up"] or name not in plan.model.nodes or not plan.model.nodes[name].host:
            continue
        fix = "Once the cause is gone: scontrol update NodeName=... State=RESUME"
        if not node["registered"] and plan.model.nodes[name].is_expected:
            yield (
                name,
                (ERROR, "node-unregistered", f"slurmctld has it as {node['state']}. site.yml restarts its slurmd."),
            )
        elif node["reason"]:
            severity = ERROR if is_slurms_own(node, plan.user) and plan.user != "root" else WARNING
            yield name, (severity, "node-drained", f"{node['state']} ({node['reason']}, by {node['reason_by']}). {fix}")


def _of_cluster(plan: ClusterPlan) -> Iterator[tuple[str, Symptom]]:
    seen = plan.seen
    if not seen.live and seen.surveys[seen.keeper]["units"]["slurmctld"]["running"]:
        yield seen.keeper, (ERROR, "controller-silent", f"slurmctld does not answer: {seen.controller['why_not_live']}")
    if seen.was_interrupted:
        yield (
            seen.keeper,
            (ERROR, "change-unfinished", "a run was cut off in the middle of a change. site.yml finishes it."),
        )
    elif plan.changes_files:
        text = "the inventory has changes that the cluster lacks. `site.yml --check --diff` shows them."
        yield seen.keeper, (WARNING, "config-pending", text)
