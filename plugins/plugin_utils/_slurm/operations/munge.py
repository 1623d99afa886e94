"""The role munge, where it is used without the role slurm."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._slurm.protocol.host_steps import PackageRequest
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ..._inventory.inventory import Inventory
from ..._inventory.options import by_cluster
from ..._munge.plan import MungePlan, plan_munge
from ..engine.stages import Call, Planned, Procedure, Rollback, Stage
from ..inventory.groups import RETIRED
from ..observed.play import Play
from ..plan.summary import by_action, munge_actions, new_munge_key
from ..stages.keys import credential_stages, munge_stages


def munge(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    # A Slurm controller outside the play may hold the key.
    if unread := [host for host in inventory.groups.get("slurm_controller", ()) if not play.was_visited(host)]:
        return Planned({host: {} for host in unread})
    findings: list[Finding] = []
    procedures = []
    staying = [host for host in inventory.hosts if host not in inventory.groups.get(RETIRED, ())]
    for name, hosts in by_cluster(inventory, "slurm_cluster", staying).items():
        surveys = {host: play.surveys[host] for host in hosts if host in play.surveys}
        if in_play := {host: survey for host, survey in surveys.items() if host in play.hosts}:
            plan = plan_munge(inventory, name, hosts, surveys, list(in_play))
            findings += plan.findings
            if play.has_limit and not plan.choice.fingerprint:
                message = (
                    "Hosts outside --limit may hold a key, so no key will be generated. Include such a host, "
                    "or set munge_key."
                )
                findings.append(error("key-unknown", message, inventory.place))
            procedures.append(replace(_procedure(plan, in_play), unsurveyed=play.unsurveyed(hosts)))
        elif unsurveyed := play.unsurveyed(hosts):
            procedures.append(Procedure(name, _title(name), unsurveyed=unsurveyed))
    for host in sorted(play.hosts.intersection(play.absent)):
        findings.append(warning("host-unreachable", f"{host} {play.absent[host]}. It is not changed.", inventory.place))
    return Planned(findings=[*inventory.findings, *findings], procedures=procedures)


def _title(cluster: str) -> str:
    return f"munge in {cluster}"


def _procedure(plan: MungePlan, surveys: Mapping[str, HostSurvey]) -> Procedure:
    """If any host has work, all take part in the verification. One that fails does not hold up the others."""
    title = _title(plan.cluster)
    if not plan.work:
        return Procedure(plan.cluster, title, verified=[f"munged has the cluster's key on {fold(surveys)}"])
    packages: dict[str, PackageRequest] = {
        host: {"family": surveys[host]["os"]["family"], "names": ["munge"], "state": "present"}
        for host, work in plan.work.items()
        if work.install
    }
    rollback = Rollback([], "Not every host has the cluster's key.")
    actions = {host: munge_actions(work, surveys[host]) for host, work in plan.work.items()}
    return Procedure(
        plan.cluster,
        title,
        [*new_munge_key(plan), *by_action(actions)],
        [
            Stage("Install munge", Call.PACKAGES, packages, rollback, is_unbounded=True),
            *munge_stages(plan, rollback),
            *credential_stages(plan.witness, surveys, rollback),
        ],
        changes=[f"munge on {fold(plan.work)}"],
        allowance=len(surveys),
        hosts=set(surveys),
        playbook="this playbook again",
        needs_every_host=True,
    )
