"""Shows where an inventory's values come from, and what a user may do, without contacting a host."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._findings import has_errors
    from ..plugin_utils._ansible.action import ControlAction, failed, no_cluster_message, report
    from ..plugin_utils._ansible.ansible_internals import extra_vars_as_typed
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._offline.explain import slurm_submitter, yarn_submitter
    from ..plugin_utils._offline.explain.answer import UnknownName, answer
    from ..plugin_utils._offline.explain.question import BadQuestion, read_question
    from ..plugin_utils._offline.explain.table import table
    from ..plugin_utils._offline.explain.variable import explained
    from ..plugin_utils._slurm.inventory.variables import LAYERED as SLURM_VARIABLES
    from ..plugin_utils._slurm.operations import offline as slurm
    from ..plugin_utils._yarn import offline as yarn
    from ..plugin_utils._yarn.variables import LAYERED as YARN_VARIABLES

_OTHER_ROLES = "For a variable of your own roles, name a host with -e explain_host=HOST."


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {
        "name": {"type": "str", "default": ""},
        "host": {"type": "str", "default": ""},
        "role": {"type": "str", "default": ""},
        "slurm_submitter": {"type": "str", "default": ""},
        "slurm_submitter_groups": {"type": "raw", "default": ""},
        "slurm_submitter_job": {"type": "raw", "default": ""},
        "yarn_submitter": {"type": "str", "default": ""},
        "yarn_submitter_groups": {"type": "raw", "default": ""},
    }

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        name, home = arguments.pop("name").strip(), Path.cwd()
        host, role = arguments.pop("host").strip(), arguments.pop("role").strip()
        if host or role:
            return _of_variable(run, name, host, role)
        slurms, slurm_findings = slurm.offline_models(run)
        yarns, yarn_findings = yarn.offline_models(run)
        # Errors fail the task only after the table, which is often what explains them.
        result = report([*slurm_findings, *yarn_findings])
        if not slurms and not yarns:
            return {**failed(f"{no_cluster_message(run)} {_OTHER_ROLES}"), **result}
        try:
            question = read_question(arguments, extra_vars_as_typed(), run.manager.extra_vars)
        except BadQuestion as failure:
            return {**failed(str(failure)), **result}
        if question.of_yarn:
            if not yarns:
                return {**failed("yarn_submitter needs a host in yarn_resourcemanager."), **result}
            _show(run, "\n\n".join(yarn_submitter.answer(model, question.of_yarn, home) for model in yarns))
        if question.of_slurm:
            if not slurms:
                return {**failed("slurm_submitter needs a host in slurm_controller."), **result}
            if has_errors(slurm_findings):
                _show(run, "What a user may run on Slurm cannot be told until the inventory's errors are fixed.")
            else:
                _show(run, "\n\n".join(slurm_submitter.answer(model, question.of_slurm, home) for model in slurms))
        if any(question) and not name:
            return result
        try:
            found = answer(run, name, slurms, yarns)
        except UnknownName as failure:
            return {**failed(f"{failure} {_OTHER_ROLES}"), **result}
        tables = ["\n".join([title, *table(entries, home)]) for title, entries in found.items()]
        unset = f"Nothing sets {name}, so the scheduler's own default applies."
        nothing = unset if name else "The inventory changes no default."
        _show(run, "\n\n".join(tables) or nothing)
        return result


def _of_variable(run: Run, name: str, host: str, role: str) -> dict[str, Any]:
    if not host:
        return failed("explain_role needs a host. Name one with -e explain_host=HOST.")
    if name.partition(".")[0] in (*SLURM_VARIABLES, *YARN_VARIABLES):
        return failed(f"Leave out explain_host, which is for your own roles, to see {name}.")
    try:
        text, findings = explained(run, name, host, role)
    except BadQuestion as failure:
        return failed(str(failure))
    _show(run, text)
    return report(findings)


def _show(run: Run, text: str) -> None:
    """Not in the result: a callback would quote and escape it, each in its own way."""
    Display().display(f"\n{run.secrets.hide(text)}\n")
