"""The base of the action plugins that call a host. Their tasks do not fail: a plan reads each cause, and acts on it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._host.daemons import LEADS_TO_LOG
from .ansible_internals import has_default_output, run_module_unlogged, shown_by_callback
from .ansible_releases import OMITTED, Evaluator, message_of
from .workspace import end_with_playbook, kept_secrets

# On RHEL 8 Ansible may choose the system's Python 3.6. It stops at a module's first line, before anything is done.
_TOO_OLD = "future feature annotations is not defined"
_PYTHON_BESIDE = "/usr/bin/python3.9"


class HostFailure(Exception):
    """A call failed on its host. The message is the cause."""


class ConnectionLost(HostFailure):
    pass


class CallingAction(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        end_with_playbook()
        self.task_vars = task_vars or {}
        self.host: str = self._task.delegate_to or self.task_vars["inventory_hostname"]
        # Without the facts, Ansible would look for the host's Python again in every task.
        self._passed_on: dict[str, object] = {}
        return {**self.act(), **self._passed_on}

    def act(self) -> dict[str, Any]:
        """Returns the task's result."""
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

    def show_failure(self, cause: str) -> dict[str, Any]:
        """Returns a part of the task's result. A failed task would end in "...ignoring", which the plan does not do."""
        line = f"{self.host} has failed: {kept_secrets().hide(cause).strip()}".splitlines()[0]
        line = line.removesuffix(LEADS_TO_LOG)
        if not has_default_output():
            return shown_by_callback([line])
        Display().display(line, color=constants.COLOR_ERROR)
        return {}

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
