"""The module as Ansible runs it, which also proves that every table reaches a host."""

import json
import subprocess
import sys
from pathlib import Path

from tests.playbooks import ROOT, Inventory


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


def test_content_is_checked_before_a_sites_own_template_is_installed(tmp_path):
    sound = "ClusterName=a\nSlurmctldHost=ctl\nInclude nodes.conf\nPartitionName=p Nodes=n1 Default=YES\n"
    for folder, files in {"old": {"slurm.conf": "Old=1\n"}, "whole": {"nodes.conf": "NodeName=n2\n"}}.items():
        (tmp_path / folder).mkdir()
        for name, text in files.items():
            (tmp_path / folder / name).write_text(text)
    (tmp_path / "slurm.conf.j2").write_text(sound + "KillWait={{ 'soon' }}\n")
    calls = [
        {"content": sound},
        {"content": sound, "dest": f"{tmp_path}/absent/slurm.conf"},
        {"content": sound, "dest": f"{tmp_path}/old/slurm.conf"},
        {"content": sound, "dest": f"{tmp_path}/whole/slurm.conf"},
        {"content": "{{ lookup('template', 'slurm.conf.j2') }}"},
        {"content": "StoragePass=hunter2\nDbdHots=db\n", "dest": f"{tmp_path}/absent/slurmdbd.conf"},
    ]
    tasks = [
        {"batchyard.cluster.slurm_validate": call, "register": f"r{n}", "ignore_errors": True}
        for n, call in enumerate(calls)
    ]
    results = ", ".join(f"r{n}.findings" for n in range(len(calls)))
    tasks.append({"copy": {"content": f"{{{{ [{results}] | to_json }}}}", "dest": str(tmp_path / "out")}})
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    assert "hunter2" not in Inventory(tmp_path / "old/none").succeeds(tmp_path / "play.yml", "-vvv").output

    alone, first, later, whole, faulty, database = (
        [(each["code"], Path(each["file"]).name, each["line"], each["severity"]) for each in findings]
        for findings in json.loads((tmp_path / "out").read_text())
    )
    assert alone == [("file-not-checked", "<content>", 3, "warning")]
    assert first == [("file-not-checked", "slurm.conf", 3, "warning")]
    assert later == [("include-invalid", "slurm.conf", 3, "error")]
    assert [found[1:] for found in whole if found[3] == "error"] == [("slurm.conf", 4, "error")]
    assert faulty == [*alone, ("value-invalid", "<content>", 5, "error")]
    assert ("option-unknown", "slurmdbd.conf", 2, "error") in database
