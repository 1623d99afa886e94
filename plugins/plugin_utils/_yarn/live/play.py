"""The YARN side of one play: which hosts to read, and the plans that follow from what they report."""

from __future__ import annotations

from typing import Any, cast

from ....module_utils._findings import error, has_errors
from ....module_utils._yarn.host.manager import ACTIVE
from ....module_utils._yarn.host.survey import Survey
from ..._ansible.workspace import read_json, write_payload
from ..._inventory.run import Run
from ..cluster import Cluster, live_size, read_clusters, read_inventory
from ..model import build_model
from ..variables import GROUP
from .observed import Observed
from .plan import Plan


class YarnPlay:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._hosts = [str(host) for host in run.task_vars["ansible_play_hosts_all"]]
        # A user's own play may have a group of any name, but if it has hosts of GROUP, only those are managed.
        has_group = not set(self._hosts).isdisjoint(run.task_vars["groups"].get(GROUP, ()))
        self._inventory = read_inventory(run, () if has_group else self._hosts)
        self._clusters = [cluster for cluster in read_clusters(self._inventory) if cluster.declares_queues]
        self.findings = self._inventory.findings

    def questions(self, host: str) -> dict[str, Any] | None:
        """The survey's arguments, or None where there is nothing to ask."""
        for cluster in self._clusters:
            if host in cluster.hosts:
                access, version = cluster.access(host), cluster.options["yarn_hadoop_version"]
                return None if has_errors(self.findings) else {"access": access, "version": version}
        return None

    def plan(self) -> dict[str, Any]:
        """What the role's tasks read. It holds only if the findings have no error."""
        accesses = {host: cluster.access(host) for cluster in self._clusters for host in cluster.hosts}
        plans = [] if has_errors(self.findings) else [plan for plan in map(self._plan, self._clusters) if plan]
        hosts = {}
        for plan in plans:
            leader = next((host for host, (step, __) in plan.work.items() if step == "refresh"), "")
            for host, (step, orders) in plan.work.items():
                hosts[host] = {
                    "step": step,
                    "after": leader,
                    "orders": write_payload({**orders.to_record(), "access": accesses[host]}),
                }
        return {
            "hosts": hosts,
            "summary": "\n".join(line for plan in plans for line in plan.lines),
            "diff": [diff for plan in plans for diff in plan.diffs],
        }

    def _plan(self, cluster: Cluster) -> Plan | None:
        surveys = {host: self._survey(host) for host in cluster.hosts if host in self._hosts}
        managers = [Observed(host, survey) for host, survey in surveys.items() if survey]
        if silent := [host for host, survey in surveys.items() if not survey]:
            message = (
                f"{', '.join(silent)} could not be read, and every ResourceManager needs the same queues. "
                "Fix the error on that host, or leave it out with --limit. The role cannot run in a play with `serial`."
            )
            self.findings.append(error("manager-unreachable", message, self._inventory.place))
        if silent or not managers:
            return None
        leader = min(managers, key=lambda observed: observed.part != ACTIVE)
        known = len(self.findings)
        model = build_model(
            cluster.name,
            cluster.merged,
            leader.hadoop,
            self.findings,
            live_size(leader.size, cluster.size),
            self._run.secrets,
        )
        if has_errors(self.findings[known:]):
            return None
        absent = [host for host in cluster.hosts if host not in surveys]
        options = cluster.options
        allows_removal, uncompared = options["yarn_allow_queue_removal"], options["yarn_uncompared_settings"]
        plan = Plan(model, managers, absent, allows_removal, options["yarn_drain_timeout"], uncompared)
        self.findings += plan.findings
        return plan

    def _survey(self, host: str) -> Survey | None:
        path = self._run.host_variables(host).get("_yarn_survey", {}).get("survey")
        return cast(Survey, read_json(path)) if path else None
