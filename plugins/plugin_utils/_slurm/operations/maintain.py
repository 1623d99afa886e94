"""maintain: takes a few nodes out of service at a time, runs the site's tasks on them, and puts them back.

The drained nodes are the window. Those of them that run no job make up a round, after which others take their places.
"""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import yaml

from ....module_utils._findings import Finding, error, has_errors, warning
from ....module_utils._host.storage import digest
from ....module_utils._slurm.host.controller.node_service import closed_by_others
from ....module_utils._slurm.hostlist import HostlistError, expand, fold, natural_key
from ....module_utils._slurm.live.maintenance import CONTINUED_SECONDS, busy_until, choose
from ....module_utils._slurm.live.reasons import BY_PLAYBOOK, is_in_maintenance
from ....module_utils._slurm.protocol.changes import Baseline, MaintenanceRequest, VerificationRequest
from ....module_utils._slurm.protocol.controller_steps import ControllerRequest, ControllerStep
from ....module_utils._slurm.protocol.host_steps import RebootRequest, SiteTasksRequest
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ....module_utils._wording import some
from ..._inventory.inventory import Inventory, UnusableFile
from ..engine.stages import NOTHING_CHANGED, Call, Planned, Procedure, Rollback, Stage
from ..observed.play import Play
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_tests import association_lines
from ..plan.locks import abandoned_runs, lock_findings, maintenance_findings
from ..plan.planner import Planner
from ..plan.summary import title
from ..stages.controller import ControllerStages
from ..stages.safeguards import keep_partitions
from ..stages.verification import verification_of_nodes

_MAX_TASK_BYTES = 1 << 20
_STOPPED = "The maintenance has not finished. A node that has failed stays drained."
_ADVICE = "Fix the cause shown above, and run the same command again. It continues with the remaining nodes."


def maintain(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    if requests := planner.further_surveys(_queue_survey):
        return Planned(requests)
    findings = list(dict.fromkeys(planner.findings_before_planning()))
    if has_errors(findings):
        return Planned(findings=findings)
    everyone = [_Maintenance(plan) for plan in planner.plans]
    findings += _name_findings(everyone, inventory)
    chosen = [each for each in everyone if each.hosts]
    findings += [finding for each in chosen for finding in each.obstacles(check_mode)]
    return Planned(findings=findings, procedures=[] if has_errors(findings) else [each.procedure() for each in chosen])


def _queue_survey(plan: ClusterPlan) -> dict[str, SurveyRequest]:
    host = plan.observed.state_host
    return {} if plan.observed.surveys[host]["was_asked"] else {host: {"jobs": True}}


def _name_findings(everyone: list[_Maintenance], inventory: Inventory) -> Iterator[Finding]:
    options = [each.options for each in everyone if each.names]
    known = {name for each in everyone for name in each.known_names}
    if not options:
        yield error(
            "variable-invalid", "Say which nodes to maintain: -e slurm_maintain_nodes=HOSTLIST", inventory.place
        )
    elif unknown := sorted({name for each in everyone for name in each.names} - known, key=natural_key):
        message = (
            f"slurm_maintain_nodes names {some(unknown)}, which is not a host in slurm_compute, nor a group that has "
            "one. Give inventory groups, or nodes or hosts as a hostlist, such as c[001-120]."
        )
        yield error("variable-invalid", message, options[0].place("slurm_maintain_nodes"))


def _expanded(text: str) -> list[str]:
    """A malformed hostlist stays as it is, to be reported as an unknown name."""
    try:
        return expand(text)
    except HostlistError:
        return [text]


def _site_tasks(name: str, file: str, hosts: Collection[str], is_run: bool) -> Stage:
    """Tasks that are only read still show a mistake that Ansible's parser finds."""
    request: SiteTasksRequest = {"file": file, "is_run": is_run}
    return Stage(name, Call.SITE_TASKS, dict.fromkeys(hosts if file else (), request), is_unbounded=True)


@dataclass
class _Rounds:
    """Makes each round from the nodes that the controller has found free."""

    hosts: set[str]
    request: MaintenanceRequest
    verification: VerificationRequest
    tasks: str
    reboot: RebootRequest | None
    # The stage that ends each round. The controller's other stages are made from it.
    waiting: Stage
    # For a round that has the controller's own node.
    keeping: ControllerStep
    number: int = 0
    has_ended: bool = False
    # The hosts that have had the tasks, and whose reboot was put off.
    unbooted: set[str] = field(default_factory=set)

    def next_stages(self, baseline: Baseline, busy: Collection[str]) -> list[Stage]:
        self.unbooted.update(busy)
        if self.has_ended:
            return []
        if nodes := baseline["window"]["free"]:
            self.number += 1
            return [*self._round(nodes), self.waiting]
        self.has_ended = True
        return [
            self._on_controller("Finish the maintenance", [{"do": "finish_maintenance", "maintenance": self.request}])
        ]

    def _round(self, nodes: list[str]) -> list[Stage]:
        contacts = {name: self.verification["nodes"][name] for name in nodes}
        hosts = [contact["host"] for contact in contacts.values()]
        label = f"Round {self.number}, {fold(hosts)}"
        verification: VerificationRequest = {
            **self.verification,
            "expected": {"registered": fold(nodes)},
            "nodes": contacts,
            # A node may take a while from accepting SSH to starting slurmd.
            "is_patient": bool(self.reboot),
        }
        unpatched = [host for host in hosts if host not in self.unbooted]
        tasks = _site_tasks(f"{label}: run the site's tasks", self.tasks, unpatched, is_run=True)
        reboot = Stage(f"{label}: reboot", Call.REBOOT, dict.fromkeys(hosts, self.reboot) if self.reboot else {})
        for stage in (tasks, reboot):
            stage.rollback, stage.as_nodes, stage.is_unbounded = self.waiting.rollback, frozenset(hosts), True
        # A slurmctld that goes down with its host forgets which partitions were closed.
        keeping = [self.keeping] if self.waiting.requests.keys() <= set(hosts) else []
        looking: ControllerStep = {"do": "recheck_jobs", "maintenance": self.request, "verification": verification}
        resuming: ControllerStep = {"do": "resume_nodes", "maintenance": self.request, "verification": verification}
        return [
            self._on_controller(f"{label}: keep the closed partitions closed", keeping),
            tasks,
            self._on_controller(f"{label}: look for jobs again", [looking] if self.reboot else []),
            reboot,
            self._on_controller(f"{label}: run a test job and resume", [resuming]),
        ]

    def _on_controller(self, name: str, steps: Sequence[ControllerStep]) -> Stage:
        ((host, common),) = self.waiting.requests.items()
        request: ControllerRequest = {**cast(ControllerRequest, common), "steps": list(steps)}
        return replace(self.waiting, name=name, requests={host: request} if steps else {}, announcement="")


class _Maintenance:
    def __init__(self, plan: ClusterPlan) -> None:
        self._plan = plan
        self._observed = plan.observed
        self.options = options = plan.observed.cluster.options
        self._node = {host: node.name for host, node in plan.model.node_of.items()}
        self.names = {name for item in options["slurm_maintain_nodes"] for name in _expanded(item)}
        # A node or a host goes before a group of the same name.
        own, groups = {*self._node, *self._node.values()}, plan.observed.cluster.inventory.groups
        members = {name: self._node.keys() & groups[name] for name in self.names - own if name in groups}
        self.known_names = own.union(name for name, hosts in members.items() if hosts)
        wanted = self.names.union(*members.values())
        self.hosts = [host for host, name in self._node.items() if not wanted.isdisjoint((host, name))]
        self._nodes = {self._node[host] for host in self.hosts}
        self._reboots = options["slurm_maintain_reboot"]
        self._tasks, self._tasks_text, self._tasks_fault = self._read_tasks()

    def obstacles(self, check_mode: bool) -> Iterator[Finding]:
        observed, place = self._observed, self.options.place("slurm_maintain_nodes")
        yield from lock_findings(observed, check_mode, self._only_nodes, takes_lock=False)
        if self._tasks_fault:
            message = f"slurm_maintain_tasks names {self.options['slurm_maintain_tasks']}, which {self._tasks_fault}"
            yield error("variable-invalid", message, self.options.place("slurm_maintain_tasks"))
        if self.options["slurm_maintain_batch"] < 1:
            message = "slurm_maintain_batch must be at least 1."
            yield self.options.invalid("slurm_maintain_batch", message)
        if outside := fold(set(self.hosts).intersection(observed.outside_play)):
            yield error(
                "limit-too-narrow", f"{outside} is in slurm_maintain_nodes, but is {observed.play.outside}.", place
            )
        if not observed.live or observed.was_interrupted:
            cause = observed.controller["why_not_live"] or "a change is under way, or was interrupted"
            yield error("cluster-unconverged", f"Maintenance needs a working cluster: {cause}. Run site.yml.", place)
        elif new := fold(host for host in self.hosts if self._node[host] not in observed.live_nodes):
            yield error("cluster-unconverged", f"Slurm does not have {new} yet. Run site.yml first.", place)
        if absent := fold(set(self.hosts).intersection(observed.absent)):
            message = f"{absent} was not reached, so it cannot be maintained."
            if self._due or not self._done:
                yield warning("host-unreachable", message, place)
            else:
                # A run would renew the record, so that one dead node kept a weekly patch from all the others for ever.
                message += (
                    f" An unfinished run has maintained {fold(self._done)}. "
                    "To maintain those again, name them without the others."
                )
                yield error("host-unreachable", message, place)
        yield from maintenance_findings(observed, apart_from=self._nodes)

    def procedure(self) -> Procedure:
        observed, cluster = self._observed, self._observed.cluster
        controller = ControllerStages(observed, self._only_nodes)
        request: MaintenanceRequest = {
            "task": self._task,
            "reason": self.options["slurm_maintain_reason"],
            "size": self.options["slurm_maintain_batch"],
            "absent": fold(self._nodes - self._done - self._due.keys()),
        }
        holding: ControllerStep = {
            "do": "hold_nodes",
            "maintenance": request,
            "nodes": fold(self._nodes),
            "done": fold(self._done),
            "abandoned": abandoned_runs(observed, self._only_nodes),
        }
        locking: list[ControllerStep] = [controller.lock] if self._only_nodes is None else []
        unlocking: list[ControllerStep] = [{"do": "unlock"}] if self._only_nodes is None else []
        releasing = controller.stage(
            "Resume the nodes that were waiting, and release the others",
            [{"do": "release_nodes", "maintenance": request}, *unlocking],
        )
        waiting = controller.stage(
            "Drain the next nodes, and wait until one is free",
            [{"do": "await_free_nodes", "maintenance": request}],
            Rollback([releasing], _STOPPED, advice=_ADVICE),
        )
        reading = _site_tasks("Read the site's tasks", self._tasks, list(self._due.values())[:1], is_run=False)
        reading.is_vital = True
        return Procedure(
            cluster.name,
            title(self._plan),
            list(self._lines()),
            [
                reading,
                controller.stage("Hold the nodes", [*locking, holding], Rollback([releasing], NOTHING_CHANGED)),
                waiting,
            ],
            changes=[f"{fold(self.hosts)} is maintained"],
            servers=cluster.servers,
            # The controller stops the run, once the rest of a failed node's round is back in service.
            allowance=len(self.hosts),
            check_stages=[reading],
            holds_lock_long=True,
            rounds=_Rounds(
                hosts={observed.state_host, *self._due.values()},
                request=request,
                verification=verification_of_nodes(observed, self._plan),
                tasks=self._tasks,
                reboot={"seconds": self.options["slurm_reboot_timeout"]} if self._reboots else None,
                waiting=waiting,
                keeping=keep_partitions(observed.verified),
            ),
        )

    def _lines(self) -> Iterator[str]:
        observed, size = self._observed, self.options["slurm_maintain_batch"]
        nodes = {name: observed.live_nodes[name] for name in self._nodes}
        if self._done:
            yield f"skip {fold(self._done)}, which an unfinished run has maintained"
        if self._due and observed.live:
            waiting = f"wait up to {self.options['slurm_drain_timeout']} seconds for the jobs"
            work = [*([f"run {self._tasks}"] if self._tasks else []), *(["reboot"] if self._reboots else [])]
            steps = ", ".join(["drain", waiting, *work, "run a test job", "resume"])
            yield f"{fold(self._due.values())}, at most {size} at a time: {steps}"
            drained = {name for name, node in nodes.items() if is_in_maintenance(node)}
            first = choose(self._due, drained, busy_until(observed.live["jobs"]), size).window
            yield f"start with {fold(self._due[name] for name in first)}, and take the others as places become free"
        if staying := fold(closed_by_others(nodes, BY_PLAYBOOK)):
            yield f"leave {staying} out of service afterwards, as it is now"
        if self._only_nodes is None:
            servers = fold(observed.cluster.servers.intersection(self.hosts))
            yield f"lock the whole cluster meanwhile, because {servers} is a server too"
        yield from association_lines(observed.cluster, observed.verified)

    @cached_property
    def _only_nodes(self) -> str | None:
        """No other run can work while a server reboots."""
        return fold(self._nodes - self._done) if self._observed.cluster.servers.isdisjoint(self._due.values()) else None

    @cached_property
    def _task(self) -> str:
        return digest(json.dumps([fold(self._nodes), self._tasks_text, self._reboots]).encode())

    @cached_property
    def _done(self) -> set[str]:
        """The nodes that an unfinished run of the same command has maintained."""
        for stored in (*self._observed.controller["maintenance"], self._observed.record.get("maintenance")):
            if stored and stored["task"] == self._task and time.time() - stored["time"] <= CONTINUED_SECONDS:
                return set(expand(stored["done"]))
        return set()

    @cached_property
    def _due(self) -> dict[str, str]:
        """The nodes to maintain in this run, each with its host."""
        reached = (host for host in self.hosts if host in self._observed.surveys)
        return {self._node[host]: host for host in reached if self._node[host] not in self._done}

    def _read_tasks(self) -> tuple[str, str, str]:
        """The file's path and text, or else the end of a sentence that says what is wrong with it."""
        inventory, name = self._observed.cluster.inventory, self.options["slurm_maintain_tasks"]
        if not name:
            return "", "", ""
        try:
            content = inventory.file(name, _MAX_TASK_BYTES)
            if content is None:
                return "", "", "was not found. Correct the path."
            root = yaml.compose(content, yaml.SafeLoader)
        except UnusableFile as fault:
            return "", "", str(fault)
        except (yaml.YAMLError, RecursionError) as fault:
            line = f" at line {mark.line + 1}" if (mark := getattr(fault, "problem_mark", None)) else ""
            return "", "", f"is not valid YAML{line}."
        tasks = root.value if isinstance(root, yaml.SequenceNode) else []
        keys = [
            {str(key.value) for key, __ in each.value} if isinstance(each, yaml.MappingNode) else None for each in tasks
        ]
        if not keys or any(own is None or "hosts" in own for own in keys):
            return "", "", "is not a list of tasks. Write it as a file for include_tasks, without `hosts`."
        return str(inventory.find(name)), content.hex(), ""
