"""The YARN side of one play: which hosts to read, and the plans that follow from what they report."""

from __future__ import annotations

from typing import Any, cast

from ....module_utils._findings import error, has_errors
from ....module_utils._yarn.host.manager import ACTIVE
from ....module_utils._yarn.host.survey import Survey
from ..._ansible.workspace import read_json
from ..._inventory.run import Run
from ..cluster import Cluster, live_size, read_clusters, read_inventory
from ..model import build_model
from ..variables import GROUP
from .observed import Observed
from .plan import Plan, Wishes


class YarnPlay:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._hosts = [str(host) for host in run.task_vars["ansible_play_hosts_all"]]
        # A user's own play may have a group of any name, but if it has hosts of GROUP, only those are managed.
        has_group = not set(self._hosts).isdisjoint(run.task_vars["groups"].get(GROUP, ()))
        self.inventory = read_inventory(run, () if has_group else self._hosts)
        in_play = [each for each in read_clusters(self.inventory) if not set(each.hosts).isdisjoint(self._hosts)]
        self.clusters = [cluster for cluster in in_play if cluster.declares_queues]
        self.undeclared = [cluster for cluster in in_play if not cluster.declares_queues]
        self.findings = self.inventory.findings

    def questions(self, host: str) -> dict[str, Any] | None:
        """The survey's arguments, or None where there is nothing to ask."""
        for cluster in self.clusters:
            if host in cluster.hosts:
                access, version = cluster.access(host), cluster.options["yarn_hadoop_version"]
                return None if has_errors(self.findings) else {"access": access, "version": version}
        return None

    def accesses(self) -> dict[str, dict[str, Any]]:
        """By host. Reading them finds the faults in their variables."""
        return {host: cluster.access(host) for cluster in self.clusters for host in cluster.hosts}

    def answers(self, cluster: Cluster) -> dict[str, Any]:
        """What each of the cluster's hosts in the play has reported. One that has not is a finding."""
        answers = {}
        for host in (host for host in cluster.hosts if host in self._hosts):
            result = self.run.host_variables(host).get("_yarn_survey", {})
            if "survey" in result:
                answers[host] = read_json(result["survey"])
            else:
                cause = " ".join(str(result.get("msg", "The role cannot run in a play with `serial`")).split())
                message = f"{host} could not be read: {cause.rstrip('.')}. Fix that, or leave it out with --limit."
                self.findings.append(error("manager-unreachable", message, self.inventory.place))
        return answers

    def plan(self, cluster: Cluster, wishes: Wishes, needs_all: bool = True) -> Plan | None:
        """Every ResourceManager needs the same queues, so a change needs all that are in the play."""
        known = len(self.findings)
        managers = [Observed(host, cast(Survey, survey)) for host, survey in self.answers(cluster).items()]
        if not managers or (needs_all and has_errors(self.findings[known:])):
            return None
        leader, known = min(managers, key=lambda observed: observed.part != ACTIVE), len(self.findings)
        size = live_size(leader.size, leader.labels, cluster.size)
        model = build_model(cluster.name, cluster.merged, leader.hadoop, self.findings, size, self.run.secrets)
        if has_errors(self.findings[known:]):
            return None
        absent = [host for host in cluster.hosts if all(observed.host != host for observed in managers)]
        return Plan(model, managers, absent, wishes)


def wishes_of(cluster: Cluster) -> Wishes:
    options = cluster.options
    return Wishes(
        options["yarn_allow_queue_removal"],
        options["yarn_allow_application_loss"],
        options["yarn_drain_timeout"],
        options["yarn_uncompared_settings"],
    )
