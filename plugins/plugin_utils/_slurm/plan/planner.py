"""Plans every cluster that a play reaches. It asks for more surveys until it knows enough to be trusted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ....module_utils._findings import Finding, error, has_errors
from ..._inventory.inventory import Inventory
from ..._munge.plan import for_tasks
from ..._workspace import hand_over
from ..cluster import Cluster, read_clusters
from ..files import redacted_findings
from ..model import Model, build_model
from . import orders
from .cluster_plan import ClusterPlan
from .lock import lock_findings
from .observed import Observed, Survey
from .summary import diffs, summary


class Planner:
    def __init__(self, inventory: Inventory, surveys: Mapping[str, Survey | None], play: Collection[str]) -> None:
        self._inventory = inventory
        self._surveys = surveys
        self._play = set(play)
        self._models: list[Model] = []
        self._clusters = [cluster for cluster in read_clusters(inventory) if not self._play.isdisjoint(cluster.hosts)]
        # A controller is read even where --limit leaves it out, because it keeps the cluster's record.
        self._unvisited = [host for cluster in self._clusters for host in cluster.controllers if host not in surveys]
        self.plans = [] if self._unvisited else list(self._plans())

    def questions(self, always: bool = False) -> dict[str, str]:
        """By host, what the next survey must ask. A converged cluster needs no second survey."""
        if self._unvisited:
            return {host: hand_over({}) for host in self._unvisited}
        unasked = [plan for plan in self.plans if not all(survey["was_asked"] for survey in plan.seen.surveys.values())]
        return {
            host: asked for plan in unasked if always or plan.has_work for host, asked in orders.questions(plan).items()
        }

    def findings(self, only_looks: bool) -> list[Finding]:
        locks = (finding for plan in self.plans for finding in lock_findings(plan.seen, only_looks))
        return redacted_findings([*self._inventory.findings, *locks], self._models)

    def for_questions(self, questions: dict[str, str]) -> dict[str, Any]:
        """What the role's tasks read while there are questions."""
        reached = (host for cluster in self._clusters for host in cluster.hosts if self._surveys.get(host))
        return {
            "has_questions": True,
            "hosts": {host: {"questions": questions.get(host, "")} for host in reached if host in self._play},
            "outsiders": [
                {"host": host, "questions": asked} for host, asked in questions.items() if host not in self._play
            ],
        }

    def for_work(self) -> dict[str, Any]:
        """What the role's tasks read once there are none. A converged cluster's hosts are not in it."""
        plans = [plan for plan in self.plans if plan.has_work and plan.work]
        hosts = {host: todo for plan in plans for host, todo in orders.host_orders(plan).items()}
        installs = any(todo["accounts"] or todo["packages"] for todo in hosts.values())
        for plan in plans if installs else ():
            # Packages bring their own units, files and version, so their hosts are surveyed again.
            for host, asked in orders.questions(plan).items():
                hosts.get(host, {})["questions"] = asked
        surveys = {host: plan.seen.surveys[host] for plan in plans for host in plan.seen.in_play}
        return {
            "has_questions": False,
            "installs": installs,
            "hosts": hosts,
            "outsiders": [],
            "munge": for_tasks([plan.munge for plan in plans], surveys),
            "summary": "\n".join(line for plan in plans for line in summary(plan)),
        }

    def diffs(self) -> list[dict[str, str]]:
        return [diff for plan in self.plans for diff in diffs(plan)]

    def _plans(self) -> Iterator[ClusterPlan]:
        observed = [seen for seen in map(self._observed, self._clusters) if seen]
        models = [build_model(seen.cluster, seen.facts) for seen in observed]
        self._models += models
        if not has_errors(self._inventory.findings):
            yield from map(ClusterPlan, models, observed)

    def _observed(self, cluster: Cluster) -> Observed | None:
        seen = (
            Observed(cluster, self._surveys, self._play) if any(map(self._surveys.get, cluster.controllers)) else None
        )
        if seen and seen.controllers[0] in seen.surveys:
            return seen
        message = (
            f"The controller {(seen or cluster).controllers[0]} cannot be reached. It keeps the cluster's key and its "
            "nodes' hardware, so nothing is changed without it."
        )
        cluster.findings.append(error("controller-unreachable", message, self._inventory.place))
        return None
