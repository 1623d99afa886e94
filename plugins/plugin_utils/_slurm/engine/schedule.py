"""The state of a whole run: each cluster's progress, and the stages that have been handed to Ansible as tasks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Literal, TypedDict

from ....module_utils._findings import Finding
from ....module_utils._slurm.protocol.controller_steps import StageResult
from ....module_utils._slurm.protocol.surveys import HostSurvey
from ..observed.play import Play
from ..plan.consent import Consent
from .progress import Progress
from .stages import Call, Stage

# A host that hangs must not keep a stopped slurmctld from starting for ever.
_STAGE_SECONDS = 600
_NO_ANSWER = "The task ended without an answer from this host."


class Step(TypedDict):
    """One task, as the role's steps.yml reads it."""

    number: int
    name: str
    file: Literal["on_hosts.yml", "delegated.yml", "fetch_keys.yml", "forget_keys.yml", "site_tasks.yml"]
    # The hosts to delegate to.
    hosts: list[str]
    # 0 for no limit.
    seconds: int


@dataclass
class Schedule:
    # The hosts on which the role runs.
    play_hosts: frozenset[str]
    # By cluster.
    progress: dict[str, Progress] = field(default_factory=dict)
    needs_plan: bool = True
    # Those of every plan so far, for the summary.
    warnings: list[Finding] = field(default_factory=list)
    # That of the last plan.
    consent: Consent = field(default_factory=Consent)
    # By step number, each cluster's stage. Surveys taken while planning belong to no cluster.
    steps: list[dict[str, Stage]] = field(default_factory=list)
    # The step whose results are still to be recorded, and its hosts by cluster.
    open_step: int = -1
    open_hosts: dict[str, list[str]] = field(default_factory=dict)

    def play(self, surveys: Mapping[str, HostSurvey], absent: Mapping[str, str], has_limit: bool) -> Play:
        """What the next plan is made from. A host that failed while packages were installed has no part in it."""
        failed = {
            host: "failed earlier in this run" for progress in self.progress.values() for host in progress.failures
        }
        play = Play(self.play_hosts, surveys, absent, has_limit, bool(self.progress), self.consent.removals)
        return play.without(failed)

    def add(self, stages: Mapping[str, Sequence[Stage]]) -> list[Step]:
        """Queues each cluster's stages. Stages of the same name share a task, so the clusters go in parallel."""
        by_name: dict[str, dict[str, Stage]] = {}
        order: TopologicalSorter[str] = TopologicalSorter()
        for cluster, own in stages.items():
            before: list[str] = []
            for stage in (stage for stage in own if stage.requests):
                by_name.setdefault(stage.name, {})[cluster] = stage
                order.add(stage.name, *before)
                before = [stage.name]
        steps = [self._queue(by_name[name]) for name in order.static_order()]
        if any(step["file"] == "fetch_keys.yml" for step in steps):
            steps.append(
                {"number": -1, "name": "Forget the keys", "file": "forget_keys.yml", "hosts": [], "seconds": 0}
            )
        return steps

    def open(self, number: int) -> None:
        """Decides which hosts take the step. The results of the one before must have been recorded."""
        self.open_step = number
        self.open_hosts = {
            cluster: self.progress[cluster].hosts_for(stage) if cluster in self.progress else list(stage.requests)
            for cluster, stage in self.steps[number].items()
        }

    def close(self, results: Mapping[str, StageResult]) -> None:
        """Records the open step's results. A host that has given none has failed."""
        for cluster, hosts in self.open_hosts.items():
            if cluster in self.progress:
                answers = {host: results.get(host, {"error": _NO_ANSWER}) for host in hosts}
                self.progress[cluster].record(self.steps[self.open_step][cluster], answers)
        self.open_hosts = {}

    def _queue(self, stages: dict[str, Stage]) -> Step:
        self.steps.append(stages)
        first = next(iter(stages.values()))
        hosts = [host for stage in stages.values() for host in stage.requests]
        step: Step = {
            "number": len(self.steps) - 1,
            "name": first.name,
            "file": "on_hosts.yml",
            "hosts": [],
            "seconds": 0 if any(stage.is_unbounded for stage in stages.values()) else _STAGE_SECONDS,
        }
        if first.call == Call.SITE_TASKS:
            return {**step, "file": "site_tasks.yml"}
        if first.call == Call.SECRETS:
            return {**step, "file": "fetch_keys.yml", "hosts": hosts}
        return {**step, "file": "delegated.yml", "hosts": hosts} if self._is_delegated(hosts) else step

    def _is_delegated(self, hosts: Collection[str]) -> bool:
        """A delegated task reaches a host outside the play, and spares every other host a skipped task."""
        is_one_server = len(hosts) == 1 and any(
            each.procedure.servers.issuperset(hosts) for each in self.progress.values()
        )
        return is_one_server or not self.play_hosts.issuperset(hosts)
