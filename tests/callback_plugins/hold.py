"""Holds a playbook at the start of a task, for Inventory.held in tests/playbooks.py."""

import os
import time
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "hold"
    CALLBACK_NEEDS_ENABLED = True

    has_held = False

    def v2_playbook_on_task_start(self, task, is_conditional):
        """Ansible calls this when the last task has ended on every host, and this one has begun on none."""
        if self.has_held or task.get_name().rpartition(" : ")[2] != os.environ["HOLD_TASK"]:
            return
        self.has_held = True
        marker = Path(os.environ["HOLD_MARKER"])
        marker.touch()
        while marker.exists():
            time.sleep(0.01)
