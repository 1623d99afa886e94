"""The module, run by Ansible itself."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.judges.hadoop.case import xml
from tests.unit.yarn.support import TWO

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("module")
    (folder / "two.xml").write_bytes(xml(TWO))
    one = xml({"root.queues": "default", "root.default.capacity": "100"}).decode()
    calls = {
        "valid": {"path": str(folder / "two.xml"), "hadoop_version": "3.3.6"},
        "removal": {"content": one, "previous": str(folder / "two.xml")},
        "unquoted": {"content": one, "hadoop_version": 2.10},
        "first": {"content": one, "previous": str(folder / "absent.xml"), "yarn_site": str(folder / "site.xml")},
        "folder": {"content": one, "previous": str(folder)},
        "absent": {"content": one, "yarn_site": str(folder / "absent.xml")},
    }
    tasks = [
        {"batchyard.cluster.yarn_validate": call, "register": name, "ignore_errors": True}
        for name, call in calls.items()
    ]
    everything = "{{ dict(" + ", ".join(f"{name}={name}" for name in calls) + ") | to_json }}"
    tasks.append({"copy": {"content": everything, "dest": str(folder / "results.json")}, "check_mode": False})
    (folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    run = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "--check", folder / "play.yml"],
        cwd=folder,
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads((folder / "results.json").read_text())


def test_a_valid_file_passes_with_its_queues(results):
    result = results["valid"]
    assert (result["valid"], result["failed"], result["changed"]) == (True, False, False)
    assert result["hadoop_version"] == "3.3"
    assert result["queues"]["root.dev"]["absolute-capacity"] == 40


def test_an_error_fails_the_task_and_is_in_its_message(results):
    result = results["removal"]
    assert (result["valid"], result["failed"]) == (False, True)
    (finding,) = result["findings"]
    assert (finding["code"], finding["file"], finding["line"]) == ("refresh-removes-queue", "<content>", 3)
    assert "<content>:3: error: root.dev is removed" in result["msg"]


def test_a_version_that_yaml_altered_is_explained(results):
    assert results["unquoted"]["failed"]
    assert "quotes" in results["unquoted"]["msg"]


def test_a_missing_file_is_a_finding(results):
    assert [finding["code"] for finding in results["absent"]["findings"]] == ["file-unreadable"]
    assert [finding["code"] for finding in results["folder"]["findings"]] == ["file-unreadable"]


def test_a_first_install_passes_and_names_the_files_that_it_lacks(results):
    assert results["first"]["valid"]
    found = [(finding["code"], Path(finding["file"]).name) for finding in results["first"]["findings"]]
    assert found == [("first-install", "absent.xml"), ("first-install", "site.xml")]
