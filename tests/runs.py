"""Drives a whole run on written surveys, with hosts that answer as a test says."""

from typing import NamedTuple

from ansible_collections.batchyard.cluster.plugins.module_utils._host.shapes import mismatch
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol import (
    controller_steps,
    host_steps,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol.surveys import SurveyRequest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.hiding import Secrets
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.engine.decision import decide
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.engine.schedule import Schedule
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.engine.stages import Call
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.dispatch import OPERATIONS

from tests import surveys
from tests.in_process import run_on

SHAPES = {
    Call.SURVEY: SurveyRequest,
    Call.HOST: host_steps.HostRequest,
    Call.PACKAGES: host_steps.PackageRequest,
    Call.SECRETS: host_steps.SecretsRequest,
    Call.CONTROLLER: controller_steps.ControllerRequest,
    Call.FETCH: host_steps.CopyRequest,
    Call.SEND: host_steps.CopyRequest,
    Call.PACK: host_steps.PackRequest,
    Call.SITE_TASKS: host_steps.SiteTasksRequest,
    Call.REBOOT: host_steps.RebootRequest,
}


class Sent(NamedTuple):
    stage: str
    host: str
    request: dict
    earlier: dict
    # Of its stage in the run.
    number: int

    @property
    def steps(self):
        return [step["do"] for step in self.request.get("steps", ())]

    def every(self, *names):
        return [step for step in self.request.get("steps", ()) if step["do"] in names]

    def step(self, name):
        (step,) = self.every(name)
        return step


class Simulation:
    """`answers` has a result for each (stage, host) that does not simply succeed. Every request's type is checked."""

    def __init__(self, inventory, observed, operation="converge", answers=None, hosts=None, check_mode=False):
        self.sent, self.lines, self.findings, self.tasks, self.planned = [], [], [], [], []
        self._observed, self._answers = dict(observed), answers or {}
        self.counted = set()
        self.repeats, self.in_rounds, self._due = [], [], {}
        run, chosen = run_on(inventory.folder), OPERATIONS[operation]
        schedule = Schedule(frozenset(hosts or observed))

        def plan():
            written = surveys.play_of(self._observed)
            play = schedule.play(written.surveys, written.absent, has_limit=False)
            self.planned.append(chosen.plan(chosen.read_inventory(run), play, check_mode))
            return self.planned[-1]

        while True:
            outcome = decide(schedule, plan, check_mode)
            self.lines += outcome.lines
            self.findings += outcome.findings
            self.tasks += outcome.tasks
            if outcome.repeat:
                self.repeats.append({**outcome.repeat, "hosts": outcome.hosts})
                self.in_rounds += [each for task in outcome.tasks for each in schedule.tasks[task["number"]].values()]
            if not outcome.tasks:
                break
            for task in (task for task in outcome.tasks if task["number"] >= 0):
                self._take(schedule, task["number"])
        self.errors = {finding.code: finding.message for finding in self.findings if finding.severity == "error"}
        self.has_failed = outcome.has_failed or bool(self.errors)
        self.text = "\n".join(self.lines)

    def stages(self, host=None):
        return list(dict.fromkeys(sent.stage for sent in self.sent if host in (None, sent.host)))

    def one(self, stage, host):
        (sent,) = [sent for sent in self.sent if (sent.stage, sent.host) == (stage, host)]
        return sent

    def _usual_answer(self, sent):
        """In maintenance, every node is free."""
        for step in sent.every("hold_nodes"):
            left_out = {*expand(step["done"]), *expand(step["maintenance"]["absent"])}
            self._due[sent.host] = [name for name in expand(step["nodes"]) if name not in left_out]
        for step in sent.every("resume_nodes"):
            done = step["verification"]["nodes"].keys() - set(sent.earlier.get("busy_hosts", ()))
            self._due[sent.host] = [name for name in self._due[sent.host] if name not in done]
        for step in sent.every("await_free_nodes"):
            due = self._due[sent.host]
            return {"baseline": {"window": {"free": due[: step["maintenance"]["size"]], "remaining": len(due)}}}
        return {}

    def _take(self, schedule, number):
        schedule.open(number)
        results = {}
        for cluster, hosts in schedule.open_hosts.items():
            stage, progress = schedule.tasks[number][cluster], schedule.progress.get(cluster)
            if stage.call == Call.COUNT:
                self.counted.update(hosts)
                continue
            for host in sorted(hosts):
                request = stage.requests[host]
                assert not mismatch(request, SHAPES[stage.call]), (stage.name, mismatch(request, SHAPES[stage.call]))
                earlier = progress and progress.earlier_stages(Secrets())
                self.sent.append(Sent(stage.name, host, request, earlier, number))
                results[host] = self._answers.get((stage.name, host)) or self._usual_answer(self.sent[-1])
                if stage.call == Call.SURVEY:
                    self._observed[host] = {**self._observed[host], "was_asked": bool(request)}
        schedule.close(results)
