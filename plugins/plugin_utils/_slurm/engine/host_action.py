"""The base of the action plugins that call a Slurm cluster's hosts. They record a failure, for the plan to act on."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import Any, cast

from ....module_utils._slurm.protocol.changes import StageResult
from ....module_utils._slurm.protocol.host_steps import HostRequest
from ....module_utils._slurm.protocol.surveys import HostSurvey, SurveyRequest, SurveyTarget
from ..._ansible.host_calls import CallingAction, ConnectionLost, HostFailure
from ..._ansible.workspace import read
from ..._inventory.options import truth
from ..inventory.groups import CONFIG_DIR, RETIRED, our_groups, short_name
from ..observed.play import UNREACHABLE, Absence
from .exchange import Assignment, assignment_of, keep_result, keep_survey


class HostAction(CallingAction):
    def act(self) -> dict[str, Any]:
        """Does what the task's stage asks of the host, and keeps the result for the schedule."""
        number = int(self._task.args["number"])
        assignment = assignment_of(number, self.host)
        if assignment is None:
            return {"skipped": True}
        try:
            result = self.carry_out(assignment, read(assignment["request"]).decode())
        except ConnectionLost as failure:
            result = {"error": f"The connection was lost: {failure}"}
        except HostFailure as failure:
            result = {"error": str(failure)}
        keep_result(number, self.host, result)
        shown = {"changed": result.get("changed", False)}
        if "error" not in result:
            return shown
        return {**shown, **self.show_failure(result["error"])}

    def carry_out(self, assignment: Assignment, request: str) -> StageResult:
        """`request` is JSON."""
        raise NotImplementedError

    def apply(self, request: HostRequest, secrets: Mapping[str, str]) -> StageResult:
        return self.call_until_finished("_slurm_apply", request, {"secrets": secrets})

    def call_until_finished(
        self, module: str, request: Mapping[str, object], others: Mapping[str, object]
    ) -> StageResult:
        """A step that takes long is spread over several calls, because Ansible is silent during one."""
        result: StageResult = {}
        arguments, started = {"request": json.dumps(request), **others}, time.monotonic()
        while True:
            answer = self.call(module, arguments)["result"]
            # A rollback goes on after an error.
            if "error" in result and "error" in answer:
                answer["error"] = f"{result['error']}\n{answer['error']}"
            result.update(answer)
            if not (unfinished := result.pop("unfinished", None)):
                return result
            # Ansible does not flush its standard output into a pipe or a file.
            self.show(unfinished["progress"], stderr=True)
            arguments.update(first_step=unfinished["step"], waited=int(time.monotonic() - started))

    def survey(self, request: SurveyRequest, may_be_image: bool, is_first: bool = False) -> None:
        """Surveys the host, and keeps the answer or the cause of its failure in the run's workspace."""
        keep_survey(self.host, UNREACHABLE, is_first)
        started = time.time()
        try:
            module = "_survey_controller" if "slurm_controller" in self.slurm_groups() else "_survey"
            answer = self.call(
                module, {"target": json.dumps(self._target(may_be_image)), "request": json.dumps(request)}
            )
        except HostFailure as failure:
            was_reached = not isinstance(failure, ConnectionLost)
            text = f"{'could not be read' if was_reached else UNREACHABLE} ({str(failure).rstrip('.')})"
            keep_survey(self.host, Absence(text, was_reached), is_first)
            raise
        survey = cast(HostSurvey, json.loads(answer["survey"]))
        survey["clock"] = [survey["clock"][0] - time.time(), survey["clock"][0] - started]
        keep_survey(self.host, survey, is_first)

    def slurm_groups(self) -> set[str]:
        return our_groups(self._variable("group_names", ()), self._variable("slurm_roles", None))

    def _target(self, may_be_image: bool) -> SurveyTarget:
        groups = self.slurm_groups()
        installs = truth(self._variable("slurm_install_packages", True)) is not False
        return {
            "own_names": [short_name(self.host), self.host, str(self._variable("ansible_host", self.host))],
            "login_user": str(self._variable("ansible_user", self._play_context.remote_user) or ""),
            "config_dir": str(self._variable("slurm_config_dir", "") or CONFIG_DIR).rstrip("/"),
            "bin_dir": str(self._variable("slurm_bin_dir", "") or ""),
            "may_get_slurm": bool(self._task.args.get("slurm_only", True)) and installs and RETIRED not in groups,
            "may_be_image": may_be_image,
            "recalls_accounts": bool(self._task.args.get("accounts")),
        }
