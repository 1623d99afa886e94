"""Plans every cluster that a play reaches. It asks for more surveys until it knows enough to be trusted."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from ....module_utils._findings import Finding, error, has_errors
from ..._inventory.inventory import Inventory
from ..._workspace import hand_over
from ..inventory.cluster import Cluster, read_clusters
from ..model.files import redacted_findings
from ..model.model import Model, build_model
from ..observed.cluster import ObservedCluster, Survey
from ..plan.cluster_plan import ClusterPlan
from .lock import lock_findings
from .survey_requests import questions


class Planner:
    def __init__(self, inventory: Inventory, surveys: Mapping[str, Survey | None], play: Collection[str]) -> None:
        self.inventory = inventory
        self._surveys = surveys
        self._play = set(play)
        self._models: list[Model] = []
        self._clusters = [cluster for cluster in read_clusters(inventory) if not self._play.isdisjoint(cluster.hosts)]

    @cached_property
    def observed(self) -> list[ObservedCluster]:
        return [observed for observed in map(self._observe, self._clusters) if observed]

    @cached_property
    def plans(self) -> list[ClusterPlan]:
        """None at all while the inventory has errors."""
        self._models = [build_model(observed.cluster, observed.facts) for observed in self.observed]
        return [] if has_errors(self.inventory.findings) else list(map(ClusterPlan, self._models, self.observed))

    def next_survey(self, purpose: str) -> dict[str, Any] | None:
        """What the role's tasks read while there are questions."""
        asked = self._questions(purpose)
        if not asked:
            return None
        reached = (host for cluster in self._clusters for host in cluster.hosts if self._surveys.get(host))
        return {
            "has_questions": True,
            "hosts": {host: {"questions": asked.get(host, "")} for host in reached if host in self._play},
            "outsiders": [{"host": host, "questions": path} for host, path in asked.items() if host not in self._play],
        }

    def findings(self, check_mode: bool) -> list[Finding]:
        locks = [finding for observed in self.observed for finding in lock_findings(observed, check_mode)]
        return redacted_findings([*self.inventory.findings, *locks], self._models)

    def _questions(self, purpose: str) -> dict[str, str]:
        # A controller is read even where --limit leaves it out, because it keeps the cluster's record.
        unvisited = [host for cluster in self._clusters for host in cluster.controllers if host not in self._surveys]
        if unvisited or purpose == "rotate":
            return dict.fromkeys(unvisited, hand_over({}))
        return {
            host: path
            for plan in self.plans
            if (purpose != "converge" or plan.has_work)
            and not all(s["was_asked"] for s in plan.observed.surveys.values())
            for host, path in questions(plan, purpose).items()
        }

    def _observe(self, cluster: Cluster) -> ObservedCluster | None:
        is_reached = any(map(self._surveys.get, cluster.controllers))
        observed = ObservedCluster(cluster, self._surveys, self._play) if is_reached else None
        if observed and observed.controllers[0] in observed.surveys:
            return observed
        message = (
            f"The controller {(observed or cluster).controllers[0]} cannot be reached. It keeps the cluster's key and its "
            "nodes' hardware, so nothing is changed without it."
        )
        cluster.findings.append(error("controller-unreachable", message, self.inventory.place))
        return None
