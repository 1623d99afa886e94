"""maintain: takes nodes out of service in batches, runs the site's tasks on them, and puts them back."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from functools import cached_property

import yaml

from ....module_utils._findings import Finding, error, has_errors, warning
from ....module_utils._host.storage import digest
from ....module_utils._slurm.host.controller.node_service import closed_by_others
from ....module_utils._slurm.hostlist import HostlistError, expand, fold, natural_key
from ....module_utils._slurm.live.reasons import BY_PLAYBOOK, is_in_maintenance
from ....module_utils._slurm.protocol.changes import MaintenanceRequest, VerificationRequest
from ....module_utils._slurm.protocol.controller_steps import ControllerStep
from ....module_utils._slurm.protocol.host_steps import RebootRequest, SiteTasksRequest
from ....module_utils._slurm.protocol.surveys import SurveyRequest
from ....module_utils._wording import some
from ..._inventory.inventory import Inventory, UnusableFile
from ..engine.stages import Call, Planned, Procedure, Rollback, Stage
from ..observed.play import Play
from ..plan.cluster_plan import ClusterPlan
from ..plan.job_tests import association_lines
from ..plan.planner import Planner
from ..plan.summary import title
from ..stages.controller import ControllerStages
from ..stages.safeguards import keep_partitions
from ..stages.verification import verification_of_nodes

_MAX_TASK_BYTES = 1 << 20
# After this long, the same command is new maintenance, and not the rest of an unfinished one.
_CONTINUED_SECONDS = 7 * 24 * 3600
_STOPPED = "The maintenance has not finished. A node that has failed stays drained."
_ADVICE = "Fix the cause shown above, and run the same command again. It continues with the remaining nodes."


def maintain(inventory: Inventory, play: Play, check_mode: bool) -> Planned:
    planner = Planner(inventory, play)
    if requests := planner.further_surveys(_queue_survey):
        return Planned(requests)
    findings = planner.findings(check_mode, of_change=False)
    if has_errors(findings):
        return Planned(findings=findings)
    everyone = [_Maintenance(plan) for plan in planner.plans]
    findings += _name_findings(everyone, inventory)
    chosen = [each for each in everyone if each.hosts]
    findings += [finding for each in chosen for finding in each.obstacles()]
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
            f"slurm_maintain_nodes names {some(unknown)}, which is not a host in slurm_compute. "
            "Give nodes or hosts as a hostlist, such as c[001-120]."
        )
        yield error("variable-invalid", message, options[0].place("slurm_maintain_nodes"))


def _expanded(text: str) -> list[str]:
    """A malformed hostlist stays as it is, to be reported as an unknown name."""
    try:
        return expand(text)
    except HostlistError:
        return [text]


class _Maintenance:
    def __init__(self, plan: ClusterPlan) -> None:
        self._plan = plan
        self._observed = plan.observed
        self._controller = ControllerStages(plan.observed)
        self.options = options = plan.observed.cluster.options
        self._node = {host: node.name for host, node in plan.model.node_of.items()}
        self.names = {name for item in options["slurm_maintain_nodes"] for name in _expanded(item)}
        self.known_names = {*self._node, *self._node.values()}
        self.hosts = [host for host, name in self._node.items() if not self.names.isdisjoint((host, name))]
        self._reboots = options["slurm_maintain_reboot"]
        self._tasks, self._tasks_text, self._tasks_fault = self._read_tasks()

    def obstacles(self) -> Iterator[Finding]:
        observed, place = self._observed, self.options.place("slurm_maintain_nodes")
        if self._tasks_fault:
            message = f"slurm_maintain_tasks names {self.options['slurm_maintain_tasks']}, which {self._tasks_fault}"
            yield error("variable-invalid", message, self.options.place("slurm_maintain_tasks"))
        if not self.options["slurm_maintain_batch"]:
            message = "slurm_maintain_batch must be at least 1."
            yield self.options.invalid("slurm_maintain_batch", message)
        if outside := fold(set(self.hosts).intersection(observed.outside_play)):
            yield error(
                "limit-too-narrow", f"{outside} is in slurm_maintain_nodes, but is {observed.play.outside}.", place
            )
        if not observed.live or observed.was_interrupted:
            cause = observed.controller["why_not_live"] or "a change was interrupted"
            yield error("cluster-unconverged", f"Maintenance needs a working cluster: {cause}. Run site.yml.", place)
        elif new := fold(host for host in self.hosts if self._node[host] not in observed.live_nodes):
            yield error("cluster-unconverged", f"Slurm does not have {new} yet. Run site.yml first.", place)
        if absent := fold(set(self.hosts).intersection(observed.absent)):
            yield warning("host-unreachable", f"{absent} was not reached, so it cannot be maintained.", place)
        wanted = {self._node[host] for host in self.hosts}
        if others := fold(n for n, node in observed.live_nodes.items() if is_in_maintenance(node) and n not in wanted):
            message = (
                f"{others} is still drained for earlier maintenance. Include it in slurm_maintain_nodes to resume it."
            )
            yield warning("node-drained", message, place)

    def procedure(self) -> Procedure:
        plan, cluster = self._plan, self._observed.cluster
        seconds = self.options["slurm_drain_timeout"]
        work = [*([f"run {self._tasks}"] if self._tasks else []), *(["reboot"] if self._reboots else [])]
        steps = ", ".join(["drain", f"wait up to {seconds} seconds for the jobs", *work, "run a test job", "resume"])
        staying = fold(
            closed_by_others({name: self._observed.live_nodes[name] for name in self._nodes(self.hosts)}, BY_PLAYBOOK)
        )
        lines = [
            *([f"skip {fold(self._done)}, which an unfinished run has maintained"] if self._done else []),
            *(f"batch {number}, {fold(batch)}: {steps}" for number, batch in enumerate(self._batches, 1)),
            *([f"leave {staying} out of service afterwards, as it is now"] if staying else []),
            *association_lines(cluster, plan.observed.verified),
        ]
        reading = self._site_tasks("Read the site's tasks", [h for batch in self._batches for h in batch][:1], False)
        reading.is_vital = True
        stages = [reading, self._controller.locking()]
        for number, batch in enumerate(self._batches, 1):
            stages += self._batch_stages(f"Batch {number} of {len(self._batches)}, {fold(batch)}", batch)
        finish: ControllerStep = {"do": "finish_maintenance", "maintenance": self._request([], not self._batches)}
        return Procedure(
            cluster.name,
            title(plan),
            lines,
            [*stages, self._controller.stage("Finish the maintenance", [finish], self._stopping)],
            changes=[f"{fold(self.hosts)} is maintained"],
            servers=cluster.servers,
            # The controller stops the run, once the rest of a failed node's batch is back in service.
            allowance=len(self.hosts),
            check_stages=[reading],
            holds_lock_long=True,
        )

    def _batch_stages(self, label: str, batch: list[str]) -> list[Stage]:
        reboot: RebootRequest = {"seconds": self.options["slurm_reboot_timeout"]}
        on_hosts = [
            self._site_tasks(f"{label}: run the site's tasks", batch, True),
            Stage(f"{label}: reboot", Call.REBOOT, dict.fromkeys(batch if self._reboots else (), reboot)),
        ]
        for stage in on_hosts:
            stage.rollback, stage.as_nodes, stage.is_unbounded = self._stopping, frozenset(batch), True
        nodes = self._nodes(batch)
        verification: VerificationRequest = {
            **self._verification,
            "expected": {"registered": fold(nodes)},
            "nodes": {node: self._verification["nodes"][node] for node in nodes},
            # A node may take a while from accepting SSH to starting slurmd.
            "is_patient": self._reboots,
        }
        request = self._request(batch, is_first=batch == self._batches[0])
        draining: list[ControllerStep] = [
            {"do": "drain_batch", "maintenance": request},
            {"do": "await_batch", "maintenance": request, "verification": verification},
        ]
        if self._observed.state_host in batch:
            # A slurmctld that goes down with its host forgets which partitions were closed.
            draining.append(keep_partitions(self._observed.verified))
        resuming: ControllerStep = {
            "do": "resume_batch",
            "maintenance": self._request(batch, is_first=False),
            "verification": verification,
        }
        return [
            self._controller.stage(f"{label}: drain and wait for the jobs", draining, self._stopping),
            *on_hosts,
            self._controller.stage(f"{label}: run a test job and resume", [resuming], self._stopping),
        ]

    def _site_tasks(self, name: str, hosts: list[str], is_run: bool) -> Stage:
        """Tasks that are only read still show a mistake that Ansible's parser finds."""
        request: SiteTasksRequest = {"file": self._tasks, "is_run": is_run}
        return Stage(name, Call.SITE_TASKS, dict.fromkeys(hosts if self._tasks else (), request), is_unbounded=True)

    def _request(self, batch: list[str], is_first: bool) -> MaintenanceRequest:
        return {
            "task": self._task,
            "reason": self.options["slurm_maintain_reason"],
            "nodes": self._all_nodes,
            "done": fold(self._done) if is_first else "",
            "batch": fold(self._nodes(batch)),
            "is_first": is_first,
        }

    def _nodes(self, hosts: list[str]) -> list[str]:
        return [self._node[host] for host in hosts]

    @cached_property
    def _stopping(self) -> Rollback:
        return self._controller.unlocking(_STOPPED, _ADVICE)

    @cached_property
    def _verification(self) -> VerificationRequest:
        return verification_of_nodes(self._observed, self._plan)

    @cached_property
    def _all_nodes(self) -> str:
        return fold(self._nodes(self.hosts))

    @cached_property
    def _task(self) -> str:
        return digest(json.dumps([self._all_nodes, self._tasks_text, self._reboots]).encode())

    @cached_property
    def _done(self) -> set[str]:
        stored = self._observed.record.get("maintenance")
        if not stored or stored["task"] != self._task or time.time() - stored["time"] > _CONTINUED_SECONDS:
            return set()
        return set(expand(stored["done"]))

    @cached_property
    def _batches(self) -> list[list[str]]:
        """First come the nodes that an unfinished run has drained, and then the others as their jobs end."""
        observed, busy_until = self._observed, dict[str, float]()
        if observed.live:
            for job in observed.live["jobs"]:
                for name in expand(job["nodes"]):
                    busy_until[name] = max(busy_until.get(name, 0), job["end"] or float("inf"))

        def rank(host: str) -> tuple[bool, float]:
            return not is_in_maintenance(observed.live_nodes[self._node[host]]), busy_until.get(self._node[host], 0)

        due = (host for host in self.hosts if host in observed.surveys and self._node[host] not in self._done)
        hosts, size = sorted(sorted(due, key=natural_key), key=rank), self.options["slurm_maintain_batch"]
        return [hosts[start : start + size] for start in range(0, len(hosts), size)]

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
