"""The base of the action plugins that work on the control machine alone."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from ._inventory.run import Run


class ControlAction(ActionBase):
    _requires_connection = False
    ARGUMENTS: ClassVar[dict[str, Any]] = {}
    # Whether it plans for all the play's hosts at once, which must then take each task together.
    PLANS_HOSTS = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        play = self._task.get_play()
        if self.PLANS_HOSTS and (play.serial or play.strategy.endswith(("free", "host_pinned"))):
            return {
                "failed": True,
                "msg": "This role orders its hosts itself. Remove `serial` and `strategy` from the play.",
            }
        _, arguments = self.validate_argument_spec(self.ARGUMENTS)
        return {**result, "changed": False, **self.act(Run(self._task, task_vars or {}, self._templar), **arguments)}

    def act(self, run: Run, **arguments: Any) -> dict[str, Any]:
        raise NotImplementedError
