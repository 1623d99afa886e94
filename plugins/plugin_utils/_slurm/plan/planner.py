"""Observes and plans every cluster that a play reaches, and collects the findings, that of a held lock among them."""

from __future__ import annotations

import getpass
import os
import socket
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from ....module_utils._findings import ERROR, WARNING, Finding, error, has_errors, warning
from ....module_utils._slurm.protocol.records import Lock, LockHolder
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ..._ansible.workspace import playbook_pid, run_id
from ..._inventory.inventory import Inventory
from ..desired.cluster import DesiredCluster, build_cluster
from ..inventory.cluster import read_clusters
from ..inventory.codes import CODES
from ..observed.cluster import ObservedCluster
from ..observed.play import UNREACHABLE, Absence, Play
from .cluster_plan import ClusterPlan, Restarts
from .findings import plan_findings

_HOST_FAULTS = {name for name, code in CODES.items() if code.is_host_fault}
# A run renews its lock at each step on the controller. Only one on this machine can be seen to have died sooner.
_EXPIRY_SECONDS = 3600
_LONG_EXPIRY_SECONDS = 12 * 3600
# A run that is seen to be alive may be waiting for a database. After this long its pid is another program's.
_REUSED_PID_SECONDS = 2 * 24 * 3600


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
        if has_errors(self._findings_before_planning()):
            return []
        planned = list(map(self._plan, self._desired, self.observed))
        self._plan_findings = [finding for __, findings in planned for finding in findings]
        return [plan for plan, __ in planned]

    def findings(self, check_mode: bool, of_change: bool = True) -> list[Finding]:
        """Everything found so far. Those `of_change` are there once `plans` has been read."""
        locks = [finding for observed in self.observed for finding in lock_findings(observed, check_mode)]
        found = [*self._findings_before_planning(), *(self._plan_findings if of_change else ()), *locks]
        return list(dict.fromkeys(found))

    def _findings_before_planning(self) -> list[Finding]:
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


def this_run() -> LockHolder:
    return {
        "run": run_id(),
        "user": getpass.getuser(),
        "machine": socket.gethostname(),
        "pid_space": _pid_space(),
        "pid": playbook_pid(),
    }


def lock_findings(observed: ObservedCluster, check_mode: bool) -> list[Finding]:
    lock, fault = observed.controller["lock"], observed.controller["lock_fault"]
    if observed.cluster.options["slurm_break_lock"]:
        return []
    if fault:
        message = f"On {observed.state_host}, {fault} If no other run is under way, add -e slurm_break_lock=true."
    elif lock and lock["run"] != run_id() and not _is_abandoned(lock, observed):
        message = (
            f"Another run, by {lock['user']} on {lock['machine']}, is changing the cluster {observed.name}. "
            "Wait for it to end. If it was killed, run again with -e slurm_break_lock=true."
        )
    else:
        return []
    return [(warning if check_mode else error)("cluster-locked", message, observed.cluster.inventory.place)]


def _is_abandoned(lock: Lock, observed: ObservedCluster) -> bool:
    age = time.time() + observed.surveys[observed.state_host]["clock"][0] - lock["time"]
    if lock["pid_space"] and lock["pid_space"] == _pid_space():
        return not _is_running(lock["pid"]) or age > _REUSED_PID_SECONDS
    return age > (_LONG_EXPIRY_SECONDS if lock.get("is_long") else _EXPIRY_SECONDS)


def _pid_space() -> str:
    """Equal on two runs only if a pid means the same to both. Empty without Linux's /proc."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{boot.read_text().strip()} {os.readlink('/proc/self/ns/pid')}" if boot.exists() else ""


def _is_running(pid: int) -> bool:
    """A killed process that nobody has reaped has an empty command line."""
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False
