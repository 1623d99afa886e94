"""The base of the action plugins that call a cluster's hosts. They record a failure, for the plan to act on."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import Any, cast

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ....module_utils._host.daemons import LEADS_TO_LOG
from ....module_utils._slurm.protocol.changes import StageResult
from ....module_utils._slurm.protocol.host_steps import HostRequest
from ....module_utils._slurm.protocol.surveys import HostSurvey, SurveyRequest, SurveyTarget
from ..._ansible.ansible_internals import has_default_output, run_module_unlogged, shown_by_callback
from ..._ansible.ansible_releases import OMITTED, Evaluator, message_of
from ..._ansible.workspace import end_with_playbook, kept_secrets, read
from ..._inventory.options import truth
from ..inventory.groups import CONFIG_DIR, RETIRED, our_groups, short_name
from ..observed.play import UNREACHABLE, Absence
from .exchange import Assignment, assignment_of, keep_result, keep_survey

# On RHEL 8 Ansible may choose the system's Python 3.6. It stops at a module's first line, before anything is done.
_TOO_OLD = "future feature annotations is not defined"
_PYTHON_BESIDE = "/usr/bin/python3.9"


class HostFailure(Exception):
    """A call failed on its host. The message is the cause."""


class ConnectionLost(HostFailure):
    pass


class HostAction(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        end_with_playbook()
        self.task_vars = task_vars or {}
        self.host: str = self._task.delegate_to or self.task_vars["inventory_hostname"]
        # Without the facts, Ansible would look for the host's Python again in every task.
        self._passed_on: dict[str, object] = {}
        return {**self.act(), **self._passed_on}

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
        # A failed task would end in "...ignoring", and the plan does not ignore it: it names every cause in full.
        line = f"{self.host} has failed: {kept_secrets().hide(result['error']).strip()}".splitlines()[0]
        line = line.removesuffix(LEADS_TO_LOG)
        if not has_default_output():
            return {**shown, **shown_by_callback([line])}
        Display().display(line, color=constants.COLOR_ERROR)
        return shown

    def carry_out(self, assignment: Assignment, request: str) -> StageResult:
        """`request` is JSON."""
        raise NotImplementedError

    def call(self, module: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Runs one of the collection's modules on the host."""
        answer = self._execute(module, arguments, self.task_vars)
        if _TOO_OLD in _raw_output(answer):
            answer = self._execute(module, arguments, self._with_python(_PYTHON_BESIDE))
            if answer.get("rc") == 127:
                raise HostFailure(
                    f"Its Python is older than 3.9, and it has no {_PYTHON_BESIDE}. Install that (on RHEL 8: dnf "
                    "install python39), or set ansible_python_interpreter to a newer Python."
                )
        return self.checked(answer)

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

    def show(self, line: str, stderr: bool = False) -> None:
        if has_default_output():
            Display().display(f"{self.host}: {kept_secrets().hide(line)}", stderr=stderr)

    def _execute(self, module: str, arguments: Mapping[str, object], task_vars: dict[str, Any]) -> dict[str, Any]:
        try:
            return run_module_unlogged(self, module, arguments, task_vars)
        except AnsibleError as failure:
            raise self.translated(failure) from None

    def _with_python(self, path: str) -> dict[str, Any]:
        chosen = {**self._own_variables(), "ansible_python_interpreter": path}
        return {**self.task_vars, "ansible_delegated_vars": {self.host: chosen}} if self._task.delegate_to else chosen

    def translated(self, failure: AnsibleError) -> HostFailure:
        cause = " ".join(failure.message.split())
        return ConnectionLost(cause) if isinstance(failure, AnsibleConnectionFailure) else HostFailure(cause)

    def checked(self, answer: dict[str, Any]) -> dict[str, Any]:
        self._passed_on.update({name: answer[name] for name in ("ansible_facts", "warnings") if name in answer})
        if answer.get("failed") or answer.get("unreachable"):
            # Where Python or sudo has failed, only the module's raw output says why.
            said = _raw_output(answer).strip().splitlines()[-1:]
            raise HostFailure(" ".join([message_of(answer), *said]))
        return answer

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

    def _own_variables(self) -> Mapping[str, Any]:
        return self.task_vars["ansible_delegated_vars"][self.host] if self._task.delegate_to else self.task_vars

    def _variable(self, name: str, default: Any) -> Any:
        variables = self._own_variables()
        if name not in variables:
            return default
        value = Evaluator(self._templar, self._loader, variables).value_of(variables[name])
        return default if value is OMITTED else value


def _raw_output(answer: Mapping[str, Any]) -> str:
    return f"{answer.get('module_stdout', '')}{answer.get('module_stderr', '')}"
