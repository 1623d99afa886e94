"""Takes a host's share of a stage, in one call."""

from __future__ import annotations

import json
import time
from typing import cast

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._slurm.messages import HostRequest, PackageRequest, StepResult, secrets_read_by
from ..module_utils._slurm.operating_systems import System
from ..plugin_utils._inventory.ansible_internals import has_default_output, run_other_action
from ..plugin_utils._slurm.run.exchange import Assignment
from ..plugin_utils._slurm.run.host_action import ConnectionLost, HostAction
from ..plugin_utils._slurm.run.stages import Call

# Before each further attempt to reach a host that is worth waiting for.
_PAUSES = (2, 5, 10)


class ActionModule(HostAction):
    def carry_out(self, assignment: Assignment, request: str) -> StepResult:
        if assignment["announcement"]:
            self._show(assignment["announcement"])
        for pause in _PAUSES if assignment["retries"] else ():
            try:
                return self._once(assignment, request)
            except ConnectionLost:
                time.sleep(pause)
        return self._once(assignment, request)

    def _once(self, assignment: Assignment, request: str) -> StepResult:
        if assignment["call"] == Call.SURVEY:
            self.survey(json.loads(request))
            return {}
        if assignment["call"] == Call.PACKAGES:
            return self._install(json.loads(request))
        if assignment["call"] == Call.CONTROLLER:
            answer = self.call("_slurm_change", {"request": request, "earlier": json.dumps(assignment["earlier"])})
            return cast(StepResult, answer["result"])
        asked: HostRequest = json.loads(request)
        return self._apply(asked, self._secrets(assignment["cluster"], secrets_read_by(asked)))

    def _apply(self, request: HostRequest, secrets: dict[str, str]) -> StepResult:
        """A step that takes long is spread over several calls, because Ansible is silent during one."""
        result: StepResult = {}
        while True:
            answer = self.call("_slurm_apply", {"request": json.dumps(request), "secrets": secrets})["result"]
            # A rollback goes on after an error.
            if "error" in result and "error" in answer:
                answer["error"] = f"{result['error']}\n{answer['error']}"
            result.update(answer)
            if not (unfinished := result.pop("unfinished", None)):
                return result
            # Ansible does not flush its standard output into a pipe or a file.
            self._show(unfinished["progress"], stderr=True)
            request["first_step"] = unfinished["step"]

    def _show(self, line: str, stderr: bool = False) -> None:
        if has_default_output():
            Display().display(f"{self.host}: {line}", stderr=stderr)

    def _secrets(self, cluster: str, names: set[str]) -> dict[str, str]:
        """Takes them from what the role's fetch_keys.yml has registered."""
        items = self.task_vars["_slurm_keys"]["results"] if names else ()
        fetched = (item["secrets"] for item in items if item.get("cluster") == cluster)
        return {str(name): str(value) for secrets in fetched for name, value in secrets.items() if name in names}

    def _install(self, request: PackageRequest) -> StepResult:
        family = System(request["family"], request["family"]).conventions
        if family.uses_dnf:
            return self._apply({"packages": request}, {})
        arguments = {"name": request["names"], "state": request["state"], **family.install_options}
        try:
            answer = run_other_action(self, "ansible.legacy.package", arguments, self.task_vars)
        except AnsibleError as failure:
            raise self.translated(failure) from None
        return {"changed": bool(self.checked(answer).get("changed"))}
