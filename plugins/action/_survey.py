"""Runs the survey on a host, and keeps the answer in the run's workspace."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..plugin_utils._slurm.inventory.groups import CONFIG_DIR, our_groups
from ..plugin_utils._slurm.inventory.hostnames import short_name
from ..plugin_utils._workspace import keep_survey


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        task_vars = task_vars or {}
        host = self._task.delegate_to or task_vars["inventory_hostname"]
        variables = task_vars["ansible_delegated_vars"][host] if self._task.delegate_to else task_vars

        templar = self._templar.copy_with_new_env(available_variables=variables)

        def variable(name: str, default: Any) -> Any:
            return templar.template(variables.get(name, default))

        groups = our_groups(variables["group_names"], variable("slurm_roles", None))
        if self._task.args.get("slurm_only") and not groups:
            return {**result, "skipped": True, "msg": "This host has no part in a Slurm cluster."}
        asked = self._task.args.get("questions")
        arguments = {
            "own_names": [short_name(host), host, str(variable("ansible_host", host))],
            "login_user": str(variable("ansible_user", self._play_context.remote_user) or ""),
            "config_dir": str(variable("slurm_config_dir", "") or CONFIG_DIR).rstrip("/"),
            "bin_dir": str(variable("slurm_bin_dir", "") or ""),
            "is_controller": "slurm_controller" in groups,
            "questions": json.loads(Path(asked).read_text()) if asked else {},
        }
        keep_survey(host, None)
        started = time.time()
        try:
            answer = self._execute_module("batchyard.cluster._survey", module_args=arguments, task_vars=task_vars)
        except AnsibleConnectionFailure as failure:
            return {**result, "unreachable": True, "msg": failure.message}
        if "survey" not in answer:
            return {**result, **answer}
        survey = answer.pop("survey")
        # How far the host's clock is ahead of ours: at least, and at most.
        survey["clock"] = [survey["clock"] - time.time(), survey["clock"] - started]
        keep_survey(host, survey)
        answer.pop("invocation", None)
        return {**result, **answer}
