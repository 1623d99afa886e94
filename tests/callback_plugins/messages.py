"""Appends the message of each debug task, or of each of its items, to the file that MESSAGES names, as JSON."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NEEDS_ENABLED = True

    def _note(self, result, **_):
        if result._task.action == "debug" and "results" not in result._result:
            with open(os.environ["MESSAGES"], "a") as stream:
                print(json.dumps(result._result["msg"]), file=stream)

    def v2_runner_on_ok(self, result):
        self._note(result)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._note(result)

    def v2_runner_item_on_ok(self, result):
        self._note(result)
