"""Stands in for a plan: it queues the stages in the JSON file $STAGES, and then writes their failures to $FAILURES."""

import json
import os
from pathlib import Path

from ..module_utils._findings import Place, warning
from ..plugin_utils._ansible.action import ControlAction, report
from ..plugin_utils._slurm.engine import exchange
from ..plugin_utils._slurm.engine.progress import Progress
from ..plugin_utils._slurm.engine.schedule import Schedule
from ..plugin_utils._slurm.engine.stages import Call, Procedure, Stage
from ..plugin_utils._slurm.engine.task_file import write_task_file


class ActionModule(ControlAction):
    ARGUMENTS = {"operation": {}, "begins": {"type": "bool"}}  # noqa: RUF012

    def act(self, run, operation, begins):
        result = {**report([warning("a-code", "A long warning. " * 9, Place("a-file", 1))]), "operation": operation}
        result.update(round=None, hosts=[])
        if not begins:
            Path(os.environ["FAILURES"]).write_text(json.dumps(exchange.load_schedule().progress["a"].failures))
            return {**result, "tasks": []}
        stages = [
            Stage(name, Call(call), requests, is_unbounded=call == Call.PACKAGES)
            for name, call, requests in json.loads(Path(os.environ["STAGES"]).read_text())
        ]
        schedule = Schedule(frozenset(map(str, run.task_vars["ansible_play_hosts"])))
        schedule.progress["a"] = Progress(Procedure("a", "a", stages=stages, allowance=9))
        schedule.rest_all_but({host for stage in stages for host in stage.requests})
        tasks = schedule.add({"a": stages})
        exchange.save_schedule(schedule)
        return {**result, "tasks": tasks, "hosts": sorted(schedule.working), "file": write_task_file(tasks)}
