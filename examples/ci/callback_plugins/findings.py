"""Prints a run's findings, one on each line, and the plan if it has one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: findings
type: stdout
short_description: Print findings as a compiler does
description: Prints each finding as C(file:line), its severity and its message.
"""


def _returned(result: Any) -> Any:
    """ansible-core 2.19 gave it a public name."""
    return result.result if hasattr(result, "result") else result._result


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "findings"

    def v2_runner_on_ok(self, result: Any) -> None:
        for finding in _returned(result).get("findings", ()):
            # Editors and CI systems want a path from the repository's root, and always a line.
            file = finding["file"].removeprefix(f"{Path.cwd()}/")
            text = f"{finding['severity']}: {finding['message']} [{finding['code']}]"
            self._display.display(f"{file}:{finding['line'] or 1}: {text}")
        if changes := _returned(result).get("changes"):
            self._display.display(changes)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.v2_runner_on_ok(result)
        if not any(finding["severity"] == "error" for finding in _returned(result).get("findings", ())):
            self._display.display(f"error: {_returned(result).get('msg')}")
