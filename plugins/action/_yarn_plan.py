"""Plans the YARN clusters of a play from their inventory and from what their hosts report, or reports on them."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..plugin_utils._ansible.action import REFUSED, ControlAction, report
    from ..plugin_utils._ansible.workspace import keep_secrets, kept_secrets
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._slurm.inventory.groups import has_only_yarn
    from ..plugin_utils._yarn.live.converge import converge, summary
    from ..plugin_utils._yarn.live.play import YarnPlay
    from ..plugin_utils._yarn.live.reports import doctor, history

# Slurm's play comes first, and may have changed something.
_REFUSED_AFTER_SLURM = "No queue was changed. Fix the errors above, and run the playbook again."


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {
        "operation": {"type": "str", "default": "converge", "choices": ["converge", "summary", "doctor", "history"]},
    }

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        operation, check_mode = arguments["operation"], self._task.check_mode
        if operation == "summary":
            run.secrets = kept_secrets()
            return summary(check_mode)
        play = YarnPlay(run)
        if operation != "converge":
            lines = doctor(play, check_mode) if operation == "doctor" else history(play)
            return {**report(run.secrets.hidden_findings(play.findings)), "summary": "\n".join(lines)}
        has_slurm = not has_only_yarn(run.task_vars["groups"])
        plan = converge(play, check_mode, has_slurm)
        keep_secrets(run.secrets)
        result = report(run.secrets.hidden_findings(play.findings))
        if result.get("failed"):
            refused = _REFUSED_AFTER_SLURM if has_slurm else REFUSED
            return {**result, "summary": plan["summary"], "msg": f"{result['msg']}\n{refused}"}
        if not plan["file"]:
            plan["summary"] = "\n".join(filter(None, (plan["summary"], summary(check_mode)["summary"])))
        return {**result, **plan}
