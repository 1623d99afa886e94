"""Plans an operation from the inventory and the surveys, and after each list of stages decides how the run goes on."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.action import REFUSED, ControlAction, failed, report
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._slurm.engine.decision import Decision
    from ..plugin_utils._slurm.engine.task_file import write_task_file
    from ..plugin_utils._slurm.inventory.groups import has_only_yarn
    from ..plugin_utils._slurm.operations.dispatch import OPERATIONS, advance
    from ..plugin_utils._yarn.cluster import skipped_clusters

# These have a play for YARN too, or hosts that need be in no Slurm group.
_FOR_ANY_INVENTORY = ("converge", "doctor", "history", "munge")


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {
        "operation": {"type": "str", "required": True, "choices": list(OPERATIONS)},
        "begins": {"type": "bool", "default": False},
    }

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        if run.play.serial or run.play.strategy.endswith(("free", "host_pinned")):
            message = "This role orders its hosts itself. Remove `serial` and `strategy` from the play."
            return {**failed(message), "tasks": []}
        if arguments["operation"] not in _FOR_ANY_INVENTORY and has_only_yarn(run.task_vars["groups"]):
            message = (
                f"The playbook {OPERATIONS[arguments['operation']].playbook} is for Slurm, and this inventory has only "
                "YARN. Nothing was done. For YARN there are site.yml, doctor, history, render, diff, explain and adopt."
            )
            return {**failed(message), "tasks": []}
        check_mode = self._task.check_mode
        if arguments["begins"] and arguments["operation"] == "converge" and (skipped := skipped_clusters(run)):
            decision = Decision(findings=skipped)
        else:
            decision = advance(run, OPERATIONS[arguments["operation"]], arguments["begins"], check_mode)
        findings = run.secrets.hidden_findings(decision.findings)
        tasks = [{**task, "name": run.secrets.hide(task["name"])} for task in decision.tasks]
        result = {**report(findings), "operation": arguments["operation"], "tasks": tasks, "round": decision.repeat}
        result.update(hosts=decision.hosts, file=write_task_file(decision.tasks) if tasks else "")
        text = "\n".join(decision.lines)
        if result.get("failed") and not OPERATIONS[arguments["operation"]].is_read_only:
            result["msg"] += f"\n{REFUSED}"
        if decision.has_failed:
            return {**result, **failed(text)}
        diff = {"diff": decision.diffs} if self._task.diff and decision.diffs else {}
        is_written = run.task_vars["inventory_hostname"] in decision.written
        return {**result, **diff, "summary": text, "changed": bool(diff) and is_written}
