"""The recipe in examples/ci, copied into a site's repository as its page says."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.playbooks import ROOT, Inventory

CONF = "ClusterName=x\nSlurmctldHost=ctl\nNodeName=n1\nPartitionName=p Nodes=n1 Default=YES\n"
QUEUES = """<configuration>
<property><name>yarn.scheduler.capacity.root.queues</name><value>default</value></property>
<property><name>yarn.scheduler.capacity.root.default.capacity</name><value>100</value></property>
<property><name>yarn.scheduler.capacity.root.default.maximum-capasity</name><value>100</value></property>
</configuration>
"""


@pytest.fixture
def repository(tmp_path):
    shutil.copytree(ROOT / "examples/ci", tmp_path / "ci")
    site = Inventory(tmp_path)
    site.write("inventory/hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn1\n")
    site.write("inventory/group_vars/all.yml", "slurm_node_config: {CPUs: 2, RealMemory: 100}\nslurm_confg: {}\n")
    return site


def check(site, *command, **settings):
    env = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    env.update(PATH=f"{Path(sys.executable).parent}:{env['PATH']}", ANSIBLE_COLLECTIONS_PATH=str(ROOT / "collections"))
    # What Ansible's own dependencies have deprecated is not ours to judge.
    env["PYTHONWARNINGS"] = "ignore"
    done = subprocess.run(
        command, cwd=site.folder, env={**env, **settings}, capture_output=True, text=True, check=False
    )
    return done.returncode, [line.split(": ")[:2] for line in done.stdout.splitlines()], done.stderr


def test_the_hooks_command_prints_a_warning_once_and_passes(repository):
    hook = yaml.safe_load((repository.folder / "ci/pre-commit-config.yaml").read_text())["repos"][0]["hooks"][0]
    assert check(repository, *hook["entry"].split()) == (0, [["inventory/group_vars/all.yml:2", "warning"]], "")


def test_a_validators_warning_is_printed_once(repository):
    repository.write("slurm.conf", CONF + "CryptoType=crypto/munge\n")
    repository.write("queues.xml", QUEUES)
    expected = [["slurm.conf:5", "warning"], ["queues.xml:4", "warning"]]
    assert check(repository, "ci/check", "slurm.conf", "queues.xml") == (0, expected, "")


def test_yarn_validate_shows_its_warnings(repository):
    task = f"batchyard.cluster.yarn_validate: {{path: {repository.write('queues.xml', QUEUES)}}}"
    play = repository.write("play.yml", f"- {{hosts: localhost, gather_facts: false, tasks: [{{{task}}}]}}")
    Inventory(repository.folder / "inventory").succeeds(play).says("queues.xml:4: ")


def test_every_path_is_checked_and_an_error_fails_the_run(repository):
    repository.write("inventory/group_vars/all.yml", "slurm_node_config: {RealMemory: 100}\nslurm_config: {KilWait: 1}")
    repository.write("old site/slurm.conf", CONF + "SelectType=select/cons_res\n")
    repository.write("capacity-scheduler.xml", "<configuration>\n<property>\n</configuration>\n")
    assert check(repository, "ci/check", "inventory", "capacity-scheduler.xml", "old site/slurm.conf") == (
        1,
        [
            ["inventory/group_vars/all.yml:2", "error"],
            ["capacity-scheduler.xml:3", "error"],
            ["old site/slurm.conf:5", "error"],
        ],
        "",
    )
    assert check(repository, "ci/check", "old site/slurm.conf", SLURM_VERSION="22.05")[0] == 0


def test_yaml_that_ansible_cannot_read_is_placed_at_its_line(repository):
    repository.write("inventory/group_vars/all.yml", "slurm_config:\n  KillWait: 1\n MaxArraySize: 2\n")
    status, findings, errors = check(repository, "ci/check", "inventory")
    assert (status, findings) == (1, [["inventory/group_vars/all.yml:3", "error"]])
    assert "YAML parsing failed" in errors or "Syntax Error while loading YAML" in errors


def test_the_plan_from_the_base_commit_is_printed_and_kept(repository):
    identity = "-c user.name=Ada -c user.email=ada@example.org"
    assert check(repository, "sh", "-c", f"git init -q && git add . && git {identity} commit -qm First")[0] == 0
    repository.write("inventory/group_vars/slurm_controller.yml", "slurm_config: {KillWait: 9}")
    status, lines, errors = check(repository, "ci/check", "inventory", BASE_COMMIT="HEAD", RENDER_DIR="out")
    assert (status, errors) == (0, "")
    assert ["  KillWait unset -> 9 (reconfigure)"] in lines
    assert "KillWait unset -> 9" in (repository.folder / "out/plan.md").read_text()
    status, _, errors = check(repository, "ci/check", "inventory", BASE_COMMIT="missing")
    assert (status, "there is no plan to show" in errors) == (0, True)
