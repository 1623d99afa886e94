"""Writes a list of tasks as one file, so that each host includes once for all of them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from ..._ansible.workspace import folder
from .schedule import Task


def write_task_file(tasks: Sequence[Task]) -> str:
    """Returns its path. A user's text stays in the plan's result or is marked unsafe, so that it is no template."""
    imports = [
        {
            "ansible.builtin.import_tasks": f"stages/{task['file']}",
            "vars": {
                "_slurm_task": f"{{{{ _slurm_run.tasks[{position}] }}}}",
                "_slurm_site_file": {"__ansible_unsafe": task["site_file"]},
            },
        }
        for position, task in enumerate(tasks)
    ]
    text = json.dumps([*imports, {"ansible.builtin.import_tasks": "stages/check.yml"}])
    # Ansible reads a path only once in a run.
    path = folder("stages") / f"{hashlib.sha256(text.encode()).hexdigest()[:8]}.yml"
    path.write_text(text)
    return str(path)
