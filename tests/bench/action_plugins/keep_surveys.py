"""Hands a file of surveys to the run. Only the run itself has the key to its workspace."""

import json
from pathlib import Path

from ansible.plugins.action import ActionBase
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.engine.exchange import keep_survey


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        for host, survey in json.loads(Path(self._task.args["src"]).read_text()).items():
            keep_survey(host, survey, is_first=True)
        return {}
