"""What an operation does to a cluster: a list of stages, each of which is one task and at most one call a host.

A stage has a request for each of its hosts. Most requests are a list of steps, which the host takes in order.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol, Union, cast

from ....module_utils._findings import Finding
from ....module_utils._slurm.protocol.changes import Baseline
from ....module_utils._slurm.protocol.controller_steps import ControllerRequest
from ....module_utils._slurm.protocol.host_steps import (
    CHECKS,
    CopyRequest,
    HostRequest,
    PackageRequest,
    PackRequest,
    RebootRequest,
    SecretsRequest,
    SiteTasksRequest,
)
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ..plan.consent import Consent
from ..plan.file_changes import FileDiff
from ..plan.summary import Origin

Request = Union[
    SurveyRequest,
    HostRequest,
    PackageRequest,
    SecretsRequest,
    ControllerRequest,
    CopyRequest,
    PackRequest,
    SiteTasksRequest,
    RebootRequest,
]


NOTHING_CHANGED = "Nothing was changed."
RUN_AGAIN = "Fix the cause shown above, and run the playbook again."


class Call(str, Enum):
    """What a stage runs on its hosts. Each has its own type of request."""

    SURVEY = "survey"
    HOST = "host"
    PACKAGES = "packages"
    SECRETS = "secrets"
    CONTROLLER = "controller"
    # A backup's parts come from a host, go to one, or are packed on the control machine.
    FETCH = "fetch"
    SEND = "send"
    PACK = "pack"
    SITE_TASKS = "site_tasks"
    REBOOT = "reboot"
    # Connects nowhere, and only has Ansible count the host as changed.
    COUNT = "count"


class Rollback(NamedTuple):
    # Each is taken on all its hosts, whatever became of the stages before it.
    stages: list[Stage]
    # The sentence for the summary once they have succeeded.
    outcome: str
    # Replaces it where jobs were lost, if it would then be untrue.
    outcome_after_loss: str = ""
    # What the operator should do next.
    advice: str = RUN_AGAIN

    def outcome_for(self, has_lost_jobs: bool) -> str:
        return (has_lost_jobs and self.outcome_after_loss) or self.outcome


@dataclass
class Stage:
    # The task's name. No two stages of a procedure have the same.
    name: str
    call: Call
    # By host. A stage without any is left out.
    requests: Mapping[str, Request]
    # What follows if the procedure fails in this stage.
    rollback: Rollback = field(default_factory=lambda: Rollback([], NOTHING_CHANGED))
    # Printed first where the stage may wait, because Ansible is silent until a task has ended.
    announcement: str = ""
    # The hosts that act only as nodes in this stage, even if they are servers too.
    as_nodes: frozenset[str] = frozenset()
    # Whether it may take any time, as installing may. Otherwise a host that hangs counts as failed after a while.
    is_unbounded: bool = False
    # Whether a failure on any host fails the procedure, whatever its allowance.
    is_vital: bool = False

    def written_hosts(self) -> set[str]:
        if self.call == Call.HOST:
            requests = cast(Mapping[str, HostRequest], self.requests)
            return {host for host, own in requests.items() if any(step["do"] not in CHECKS for step in own["steps"])}
        return set(self.requests) if self.call in (Call.CONTROLLER, Call.PACKAGES, Call.SEND) else set()


class Rounds(Protocol):
    """Stages that depend on what the earlier ones have found. It is pickled with the run's schedule."""

    # Every host that may take part in a round.
    hosts: set[str]

    def next_stages(self, baseline: Baseline, busy: Collection[str]) -> list[Stage]:
        """`busy` has the hosts that left the last round early. Without stages, the procedure has ended."""


@dataclass
class Procedure:
    """One cluster's part of a run."""

    # Its name in the inventory, and its name for the operator.
    cluster: str
    title: str
    plan: list[str] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    # For the summary: what has changed once the stages have succeeded, and what the survey alone has verified.
    changes: list[str] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)
    # A failure on a server fails the procedure. So do failures on more other hosts than the allowance.
    servers: set[str] = field(default_factory=set)
    allowance: int = 0
    # The hosts that were broken before the run, whose failures do not count.
    known_broken: set[str] = field(default_factory=set)
    # The hosts that it is for. If all of them fail, so does the run.
    hosts: set[str] = field(default_factory=set)
    # The hosts that it should have set up, and whose survey failed. It goes on without them, and the run fails.
    unsurveyed: list[str] = field(default_factory=list)
    # For a refusal by the real daemons: the inventory lines that change.
    origins: list[Origin] = field(default_factory=list)
    # What --check runs in place of the stages. These change nothing.
    check_stages: list[Stage] = field(default_factory=list)
    # The playbook that brings a failed host up to date.
    playbook: str = "site.yml"
    # Whether the run fails in the end if any host has, even within the allowance.
    needs_every_host: bool = False
    # The hosts that leave the cluster. A failure there rolls nothing back, and fails the run in the end.
    departing: set[str] = field(default_factory=set)
    # Whether the cluster's history lists it, and with which playbook and git commit.
    is_change: bool = True
    started_by: str = ""
    commit: str = ""
    # Whether it may spend hours on other hosts than the controller, without renewing the lock.
    holds_lock_long: bool = False
    # What follows the stages.
    rounds: Rounds | None = None

    def __post_init__(self) -> None:
        self.stages = [stage for stage in self.stages if stage.requests]
        for stage in self.stages:
            if self.holds_lock_long and stage.call == Call.CONTROLLER:
                (request,) = stage.requests.values()
                cast(ControllerRequest, request)["holder"]["is_long"] = True


@dataclass
class Planned:
    """What an operation makes of the surveys so far: either more surveys to take, or findings and procedures."""

    survey_requests: Mapping[str, SurveyRequest] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)
    diffs: list[FileDiff] = field(default_factory=list)
    # Whether the procedures only install packages, after which the operation plans again.
    plans_again: bool = False
    # What to print in place of a plan and a summary.
    report: list[str] = field(default_factory=list)
    # Where it is missing, the procedures are shown beside the errors, and not carried out.
    consent: Consent = field(default_factory=Consent)
