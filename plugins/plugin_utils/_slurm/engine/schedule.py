"""The state of a whole run: each cluster's progress, and the stages that have been handed to Ansible as tasks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Literal, TypedDict, cast

from ....module_utils._findings import Finding
from ....module_utils._slurm.protocol.changes import StageResult
from ....module_utils._slurm.protocol.host_steps import SiteTasksRequest
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ..observed.play import Absence, Phase, Play
from ..plan.consent import Consent
from .progress import Progress
from .stages import Call, Stage

# A host that hangs must not keep a stopped slurmctld from starting for ever.
_STAGE_SECONDS = 600
_NO_ANSWER = "The task ended without an answer from this host."


class Task(TypedDict):
    """A stage as the files in the role's tasks/stages read it."""

    number: int
    name: str
    file: Literal["on_hosts.yml", "delegated.yml", "fetch_keys.yml", "forget_keys.yml", "site_tasks.yml"]
    # The hosts to delegate to.
    hosts: list[str]
    # 0 for no limit.
    seconds: int
    # The file of the site's own tasks, if all clusters have the same.
    site_file: str


@dataclass
class Schedule:
    # The hosts on which the role runs.
    play_hosts: frozenset[str]
    # Whether they may be roots that are not running.
    has_images: bool = False
    # By cluster.
    progress: dict[str, Progress] = field(default_factory=dict)
    needs_plan: bool = True
    # Those of every plan so far, for the summary.
    warnings: list[Finding] = field(default_factory=list)
    # That of the last plan.
    consent: Consent = field(default_factory=Consent)
    # By task number, each cluster's stage. Surveys taken while planning belong to no cluster.
    tasks: list[dict[str, Stage]] = field(default_factory=list)
    # The task whose results are still to be recorded, and its hosts by cluster.
    open_task: int = -1
    open_hosts: dict[str, list[str]] = field(default_factory=dict)
    # How many lists of tasks the procedures' `rounds` have given.
    rounds_taken: int = 0
    # The hosts that failed before the role began, and so run none of its tasks.
    failed_earlier: frozenset[str] = frozenset()
    # The hosts that have left the role's tasks, because no stage to come needs them.
    resting: frozenset[str] = frozenset()

    @property
    def active(self) -> frozenset[str]:
        return self.play_hosts - self.failed_earlier

    @property
    def working(self) -> frozenset[str]:
        """The hosts that run the next tasks."""
        return self.active - self.resting

    def rest_all_but(self, needed: Collection[str]) -> None:
        """One host stays in any case, for the tasks that are delegated."""
        self.resting = self.active - (self.active.intersection(needed) or {*sorted(self.active)[:1]})

    def play(self, surveys: Mapping[str, HostSurvey], absent: Mapping[str, Absence], has_limit: bool) -> Play:
        """What the next plan is made from. A host that failed while packages were installed has no part in it."""
        failed = {
            host: Absence("failed earlier in this run")
            for progress in self.progress.values()
            for host in progress.failures
        }
        phase = Phase.AFTER_PACKAGES if self.progress else Phase.FIRST_PLAN
        play = Play(self.play_hosts, surveys, absent, has_limit, phase, self.consent.removals)
        return play.without(failed)

    def add(self, stages: Mapping[str, Sequence[Stage]]) -> list[Task]:
        """Queues each cluster's stages. Stages of the same name share a task, so the clusters go in parallel."""
        by_name: dict[str, dict[str, Stage]] = {}
        order: TopologicalSorter[str] = TopologicalSorter()
        for cluster, own in stages.items():
            before: list[str] = []
            for stage in (stage for stage in own if stage.requests):
                by_name.setdefault(stage.name, {})[cluster] = stage
                order.add(stage.name, *before)
                before = [stage.name]
        tasks = [self._queue(by_name[name]) for name in order.static_order()]
        if any(task["file"] == "fetch_keys.yml" for task in tasks):
            tasks.append(
                {
                    "number": -1,
                    "name": "Forget the keys",
                    "file": "forget_keys.yml",
                    "hosts": [],
                    "seconds": 0,
                    "site_file": "",
                }
            )
        return tasks

    def open(self, number: int) -> None:
        """Decides which hosts take the task. The results of the one before must have been recorded."""
        self.open_task = number
        self.open_hosts = {
            cluster: self.progress[cluster].hosts_for(stage) if cluster in self.progress else list(stage.requests)
            for cluster, stage in self.tasks[number].items()
        }

    def close(self, results: Mapping[str, StageResult]) -> None:
        """Records the open task's results. A host that has given none has failed."""
        for cluster, hosts in self.open_hosts.items():
            if cluster in self.progress and self.tasks[self.open_task][cluster].call != Call.COUNT:
                answers = {host: results.get(host, {"error": _NO_ANSWER}) for host in hosts}
                self.progress[cluster].record(self.tasks[self.open_task][cluster], answers)
        self.open_hosts = {}

    def _queue(self, stages: dict[str, Stage]) -> Task:
        self.tasks.append(stages)
        first = next(iter(stages.values()))
        hosts = [host for stage in stages.values() for host in stage.requests]
        task: Task = {
            "number": len(self.tasks) - 1,
            "name": first.name,
            "file": "on_hosts.yml",
            "hosts": [],
            "seconds": 0 if any(stage.is_unbounded for stage in stages.values()) else _STAGE_SECONDS,
            "site_file": "",
        }
        if first.call == Call.COUNT:
            return task
        if first.call == Call.SITE_TASKS:
            files = {
                cast(SiteTasksRequest, each)["file"] for stage in stages.values() for each in stage.requests.values()
            }
            return {**task, "file": "site_tasks.yml", "site_file": files.pop() if len(files) == 1 else ""}
        if first.call == Call.SECRETS:
            return {**task, "file": "fetch_keys.yml", "hosts": hosts}
        return {**task, "file": "delegated.yml", "hosts": hosts} if self._is_delegated(hosts) else task

    def _is_delegated(self, hosts: Collection[str]) -> bool:
        """A delegated task reaches a host outside the play, and spares every other host a skipped task."""
        is_one_server = len(hosts) == 1 and any(
            each.procedure.servers.issuperset(hosts) for each in self.progress.values()
        )
        return is_one_server or not (self.play_hosts - self.resting).issuperset(hosts)
