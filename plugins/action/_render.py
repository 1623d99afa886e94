"""Validates an inventory, writes its clusters' files and compares them with earlier ones, without contacting a host."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ansible import constants

from ..plugin_utils._ansible.bytecode import compiled_once

with compiled_once():
    from ..module_utils._findings import ERROR, Finding
    from ..plugin_utils._ansible.action import ControlAction, failed, no_cluster_message, report
    from ..plugin_utils._inventory.run import Run
    from ..plugin_utils._offline import diff
    from ..plugin_utils._offline.page.page import FILE, page
    from ..plugin_utils._offline.rendered import Rendered, in_public_folders, write_rendered
    from ..plugin_utils._slurm.operations import offline as slurm
    from ..plugin_utils._yarn import offline as yarn

_MISSING = {
    "dest": "Say where to write the files: -e render_dir=DIR",
    "base": "Say which earlier rendering to compare with: -e diff_base=DIR",
}


def _has_findings_callback() -> bool:
    return bool(constants.DEFAULT_STDOUT_CALLBACK == "batchyard.cluster.findings")


def _report(findings: list[Finding]) -> dict[str, Any]:
    """The findings callback prints the warnings from the result, so Ansible must not print them too."""
    if not _has_findings_callback():
        return report(findings)
    errors = [finding for finding in findings if finding.severity == ERROR]
    return {**report(errors), "findings": [finding._asdict() for finding in findings]}


class ActionModule(ControlAction):
    ARGUMENTS: ClassVar[dict[str, Any]] = {
        **{name: {"type": "str", "default": ""} for name in ("dest", "base", "markdown")},
        "needs": {"type": "str", "choices": list(_MISSING), "default": "dest"},
    }

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        only_checks = arguments["needs"] == "dest" and _has_findings_callback()
        if not arguments[arguments["needs"]] and not only_checks:
            return failed(_MISSING[arguments["needs"]])
        clusters, slurm_findings = slurm.offline_clusters(run)
        yarns, yarn_findings = yarn.offline_models(run)
        slurms, findings = [each.model for each in clusters], [*slurm_findings, *yarn_findings]
        result = _report(findings)
        if result.get("failed"):
            return result
        if not slurms and not yarns:
            return failed(no_cluster_message(run))
        dest, base, markdown = (Path(arguments[name]).expanduser().absolute() for name in ("dest", "base", "markdown"))
        outline = diff.outline_of(clusters, yarns)
        try:
            # Before anything is written, because the two folders may be the same.
            diffs = diff.diffs(run, base, clusters, yarns, outline) if arguments["base"] else []
        except diff.UnusableBase as fault:
            return {**result, **failed(str(fault))}
        changes, outputs = diff.diff_text(diffs), []
        if arguments["dest"]:
            picture = page(run, slurms, yarns, findings, diffs)
            stored = diff.outline_text(run, outline, clusters, yarns)
            outputs += [
                (dest, in_public_folders(list(map(slurm.rendered, slurms)), run.secrets.hide)),
                (dest, in_public_folders(list(map(yarn.rendered, yarns)), run.secrets.hide)),
                (dest, [Rendered("", "The report, for a browser", {FILE: picture})]),
                (dest, [Rendered("", "The outline, for diff", {diff.OUTLINE_FILE: stored})]),
            ]
        if arguments["markdown"] and arguments["base"]:
            outputs += [
                (markdown.parent, [Rendered("", "The plan, for a review", {markdown.name: diff.markdown(diffs)})])
            ]
        try:
            written = [write_rendered(folder, rendered, self._task.check_mode) for folder, rendered in outputs]
        except OSError as failure:
            variable = "diff_dest" if arguments["markdown"] and not arguments["dest"] else "render_dir"
            return failed(f"Cannot write {failure.filename}: {failure.strerror}. Choose another {variable}.")
        summary = "\n".join([*filter(None, [changes]), *(line for lines, _changed in written for line in lines)])
        is_changed = any(changed for _lines, changed in written)
        return {**result, "changed": is_changed, "summary": summary, "changes": changes}
