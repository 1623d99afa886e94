"""Validates an inventory and writes its clusters' files into a folder, without contacting a host."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils._action import ControlAction
from ..plugin_utils._inventory.run import Run
from ..plugin_utils._page.page import FILE, page
from ..plugin_utils._rendered import Rendered, write_rendered
from ..plugin_utils._report import report
from ..plugin_utils._slurm.operations import offline as slurm
from ..plugin_utils._yarn import offline as yarn


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {"dest": {"type": "str", "required": True}}

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        if not arguments["dest"]:
            return {"failed": True, "msg": "Say where to write the files: -e render_dir=DIR"}
        slurm_models, slurm_findings = slurm.offline_models(run)
        yarn_models, yarn_findings = yarn.offline_models(run)
        findings = [*slurm_findings, *yarn_findings]
        result = report(findings)
        if result.get("failed"):
            return result
        schedulers = [list(map(slurm.rendered, slurm_models)), list(map(yarn.rendered, yarn_models))]
        if not any(schedulers):
            message = "The inventory has no host in slurm_controller or yarn_resourcemanager. Name yours with -i."
            return {"failed": True, "msg": message}
        picture = page(slurm_models, yarn_models, findings, run.inventory_folders())
        schedulers.append([Rendered("A picture of it all", "a browser", {FILE: picture})])
        folder = Path(arguments["dest"]).expanduser().absolute()
        try:
            written = [write_rendered(folder, clusters, self._task.check_mode) for clusters in schedulers]
        except OSError as failure:
            return {
                "failed": True,
                "msg": f"Cannot write {failure.filename}: {failure.strerror}. Choose another render_dir.",
            }
        summary = "\n".join(line for lines, _ in written for line in lines)
        return {**result, "changed": any(changed for _, changed in written), "summary": summary}
