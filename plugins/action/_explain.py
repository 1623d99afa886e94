"""Shows where an inventory's values come from, without contacting a host."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..module_utils._yarn.running.access import User
from ..plugin_utils._ansible.action import ControlAction, no_cluster_message, report
from ..plugin_utils._inventory.run import Run
from ..plugin_utils._offline.explain import submitter as of_submitter
from ..plugin_utils._offline.explain.answer import UnknownName, answer
from ..plugin_utils._offline.explain.table import table
from ..plugin_utils._slurm.operations import offline as slurm
from ..plugin_utils._yarn import offline as yarn


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {
        "name": {"type": "str", "default": ""},
        "submitter": {"type": "str", "default": ""},
        "groups": {"type": "list", "elements": "str", "default": []},
    }

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        name = arguments["name"].strip()
        slurms, slurm_findings = slurm.offline_models(run)
        yarns, yarn_findings = yarn.offline_models(run)
        # Errors fail the task only after the table, which is often what explains them.
        result = report([*slurm_findings, *yarn_findings])
        if not slurms and not yarns:
            return {"failed": True, "msg": no_cluster_message(run), **result}
        if submitter := arguments["submitter"].strip():
            user = User(submitter, tuple(filter(None, map(str.strip, arguments["groups"]))))
            if not yarns:
                return {"failed": True, "msg": "yarn_submitter needs a host in yarn_resourcemanager.", **result}
            _show(run, "\n\n".join(of_submitter.answer(model, user, Path.cwd()) for model in yarns))
            if not name:
                return result
        elif arguments["groups"]:
            return {"failed": True, "msg": "yarn_submitter_groups needs a user. Name one in yarn_submitter.", **result}
        try:
            found = answer(name, slurms, yarns)
        except UnknownName as failure:
            return {"failed": True, "msg": str(failure), **result}
        tables = ["\n".join([title, *table(entries, Path.cwd())]) for title, entries in found.items()]
        unset = f"Nothing sets {name}, so the scheduler's own default applies."
        nothing = unset if name else "The inventory changes no default."
        _show(run, "\n\n".join(tables) or nothing)
        return result


def _show(run: Run, text: str) -> None:
    """Not in the result: a callback would quote and escape it, each in its own way."""
    Display().display(f"\n{run.secrets.hide(text)}\n")
