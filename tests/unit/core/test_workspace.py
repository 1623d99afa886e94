"""What a killed run leaves in Ansible's temporary folder."""

import subprocess
import sys

from tests.live import eventually
from tests.playbooks import ROOT

RUN = """
import os, signal
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible.workspace import plain_folder
(plain_folder("parts") / "backup.json").write_text("a key")
print(plain_folder("parts"), flush=True)
os.killpg(0, signal.SIGKILL)
"""


def test_files_that_are_not_encrypted_go_when_the_run_is_killed(tmp_path):
    env = {"PYTHONPATH": str(ROOT / "collections"), "ANSIBLE_LOCAL_TEMP": str(tmp_path), "PATH": "/usr/bin:/bin"}
    run = subprocess.run([sys.executable, "-c", RUN], env=env, capture_output=True, text=True, start_new_session=True)
    assert run.stdout.startswith(str(tmp_path)), run.stderr
    eventually(lambda: not list(tmp_path.rglob("backup.json")))
