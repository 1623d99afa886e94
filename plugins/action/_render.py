"""Validates an inventory and writes its clusters' files into a folder, without contacting a host."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils._action import ControlAction
from ..plugin_utils._inventory.definitions import Run
from ..plugin_utils._rendered import write_rendered
from ..plugin_utils._report import report
from ..plugin_utils._slurm import offline as slurm


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {"dest": {"type": "str", "required": True}}

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        if not arguments["dest"]:
            return {"failed": True, "msg": "Say where to write the files: -e render_dir=DIR"}
        models, findings = slurm.offline_models(run)
        result = report(findings)
        if result.get("failed"):
            return result
        if not models:
            return {"failed": True, "msg": "The inventory has no host in slurm_controller. Name yours with -i."}
        folder = Path(arguments["dest"]).expanduser().absolute()
        try:
            lines, changed = write_rendered(folder, [slurm.rendered(model) for model in models], self._task.check_mode)
        except OSError as failure:
            return {
                "failed": True,
                "msg": f"Cannot write {failure.filename}: {failure.strerror}. Choose another render_dir.",
            }
        return {**result, "changed": changed, "summary": "\n".join(lines)}
