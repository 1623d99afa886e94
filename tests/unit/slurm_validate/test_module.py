"""The module as Ansible runs it, which also proves that every table reaches a host."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_verdicts_reach_a_playbook(tmp_path):
    path = tmp_path / "slurm.conf"
    path.write_text("ClusterName=a\nSlurmctldHost=ctl\nSelectType=select/cons_res\nNodeName=n1\nPartitionName=p\n")
    task = {
        "batchyard.cluster.slurm_validate": {"path": str(path), "slurm_version": "{{ item }}"},
        "loop": ["22.05.8", "24.11", "23.1"],
        "check_mode": True,
        "ignore_errors": True,
        "register": "verdicts",
    }
    save = {"ansible.builtin.copy": {"content": "{{ verdicts.results | to_json }}", "dest": str(tmp_path / "out")}}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [task, save]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    command = [Path(sys.executable).with_name("ansible-playbook"), tmp_path / "play.yml"]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr

    shown = " ".join((done.stdout + done.stderr).split())
    assert "[WARNING]" in shown
    # Before 2.19, Ansible may wrap a warning at a hyphen.
    assert "[partition-no-default]" in shown.replace("- ", "-")

    old, new, unusable = json.loads((tmp_path / "out").read_text())
    assert (old["valid"], old["failed"], old["changed"], old["slurm_version"]) == (True, False, False, "22.05")
    assert [found["code"] for found in old["findings"]] == ["partition-no-default"]
    assert (new["valid"], new["failed"]) == (False, True)
    message = new["findings"][0].pop("message")
    assert new["findings"][0] == {"severity": "error", "code": "plugin-unavailable", "file": str(path), "line": 3}
    assert f"{path}:3: error: {message}" in new["msg"]
    assert unusable["failed"]
    assert "in quotes" in unusable["msg"]
