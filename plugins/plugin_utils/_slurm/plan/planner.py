"""Observes and plans every cluster that a play reaches, and collects the findings, that of a held lock among them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from ....module_utils._findings import ERROR, WARNING, Finding, error, has_errors
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ..._inventory.inventory import Inventory
from ..desired.cluster import DesiredCluster, build_cluster
from ..inventory.cluster import read_clusters
from ..inventory.codes import CODES
from ..observed.cluster import ObservedCluster
from ..observed.play import UNREACHABLE, Absence, Play
from .cluster_plan import ClusterPlan, Restarts
from .findings import plan_findings
from .locks import lock_findings

_HOST_FAULTS = {name for name, code in CODES.items() if code.is_host_fault}


class Planner:
    def __init__(
        self, inventory: Inventory, play: Play, skips_broken_nodes: bool = False, restarts: Restarts | None = None
    ) -> None:
        """With `skips_broken_nodes`, a node that was already broken is left out of a change that it would block."""
        self.inventory = inventory
        self._play = play
        self._restarts = restarts
        self._skips_broken_nodes = skips_broken_nodes
        self.clusters = [
            each for each in read_clusters(inventory) if not play.hosts.isdisjoint([*each.hosts, *each.retired])
        ]
        self._desired: list[DesiredCluster] = []
        self._plan_findings: list[Finding] = []

    def unread_controllers(self) -> dict[str, SurveyRequest]:
        """A controller is read even where the play leaves it out, because it keeps the cluster's record."""
        controllers = (host for cluster in self.clusters for host in cluster.controllers)
        return {host: {} for host in controllers if not self._play.was_visited(host)}

    def further_surveys(
        self, needed_for: Callable[[ClusterPlan], dict[str, SurveyRequest]]
    ) -> dict[str, SurveyRequest]:
        """How most operations open. Until this is empty, the plans rest on too little."""
        return self.unread_controllers() or {
            host: each for plan in self.plans for host, each in needed_for(plan).items()
        }

    @cached_property
    def observed(self) -> list[ObservedCluster]:
        """The clusters whose primary controller was reached."""
        reached = (each for each in self.clusters if any(host in self._play.surveys for host in each.controllers))
        observed = (ObservedCluster(cluster, self._play) for cluster in reached)
        return [each for each in observed if each.controllers[0] in each.surveys]

    @cached_property
    def plans(self) -> list[ClusterPlan]:
        """One plan per cluster, or an empty list if the inventory has errors."""
        self._desired = [build_cluster(observed.cluster, observed.facts) for observed in self.observed]
        if has_errors(self.findings_before_planning()):
            return []
        planned = list(map(self._plan, self._desired, self.observed))
        self._plan_findings = [finding for __, findings in planned for finding in findings]
        return [plan for plan, __ in planned]

    def findings(
        self, check_mode: bool, only_nodes: Mapping[str, str | None] | None = None, repaired: Collection[str] = ()
    ) -> list[Finding]:
        """Everything found so far. Those of the change are there once `plans` has been read.

        `only_nodes` has, by cluster, what lock_findings() takes. The run on the `repaired` clusters is a repair.
        """
        locks = (
            lock_findings(
                each, check_mode, (only_nodes or {}).get(each.cluster.name), each.cluster.name not in repaired
            )
            for each in self.observed
        )
        found = [*self.findings_before_planning(), *self._plan_findings, *(each for own in locks for each in own)]
        return list(dict.fromkeys(found))

    def findings_before_planning(self) -> list[Finding]:
        return [
            *self.inventory.findings,
            *self._missing_controllers(),
            *(finding for observed in self.observed for finding in _misdirected(observed)),
            *(finding for observed in self.observed for finding in observed.findings),
            *(finding for desired in self._desired for finding in desired.findings),
        ]

    def _missing_controllers(self) -> list[Finding]:
        observed = {each.cluster.name for each in self.observed}
        findings = []
        for cluster in (cluster for cluster in self.clusters if cluster.name not in observed):
            host = next(host for host in cluster.controllers if host not in self._play.surveys)
            message = (
                f"The controller {host} {self._play.absent.get(host, UNREACHABLE)}. It holds the cluster's key and "
                "the record of its nodes' hardware, so the run cannot go on without it."
            )
            findings.append(error("controller-unreachable", message, self.inventory.place))
        return findings

    def _plan(self, desired: DesiredCluster, observed: ObservedCluster) -> tuple[ClusterPlan, list[Finding]]:
        plan = ClusterPlan(desired, observed, self._restarts)
        findings = plan_findings(plan)
        errors = [finding for finding in findings if finding.severity == ERROR]
        broken = plan.known_broken - observed.cluster.servers
        is_blocked = plan.differences and errors and all(finding.code in _HOST_FAULTS for finding in errors)
        if self._skips_broken_nodes and broken and is_blocked:
            play = self._play.without(dict.fromkeys(broken, Absence("was broken before this run")))
            reduced = ClusterPlan(desired, ObservedCluster(observed.cluster, play), self._restarts)
            if not has_errors(remaining := plan_findings(reduced)):
                return reduced, [*(finding._replace(severity=WARNING) for finding in errors), *remaining]
        return plan, findings


def _misdirected(observed: ObservedCluster) -> list[Finding]:
    """A local connection takes a task that is delegated to the controller to the machine that runs Ansible."""
    controller, surveys = observed.state_host, observed.surveys
    hostname = surveys[controller]["hostname"]
    twins = [host for host in observed.in_play if surveys[host]["hostname"] == hostname]
    if controller in observed.in_play or not twins or observed.record.get("files"):
        return []
    message = (
        f"The connection to the controller {controller} led to {twins[0]}, as it does under ansible-pull or "
        "--connection=local. Use ansible-playbook on a machine that can log in to the controller."
    )
    return [error("controller-unreachable", message, observed.cluster.inventory.place)]
