"""The findings callback, the validate playbook, and the script in examples/ci that wraps them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.playbooks import ROOT, Inventory

RENDER, VALIDATE = "batchyard.cluster.render", "batchyard.cluster.validate"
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
    site.write("inventory/group_vars/all.yml", "slurm_node_config: {CPUs: 2, RealMemory: 100}\nslurm_confg: x\n")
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


def play(site, *arguments, **settings):
    return check(site, "ansible-playbook", *arguments, ANSIBLE_STDOUT_CALLBACK="batchyard.cluster.findings", **settings)


def test_the_hooks_command_prints_a_warning_once_and_passes(repository):
    hook = yaml.safe_load((repository.folder / "ci/pre-commit-config.yaml").read_text())["repos"][0]["hooks"][0]
    shutil.rmtree(repository.folder / "ci")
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
    repository.write("inventory/host_vars/n1/main.yml", "a: 1\nslurm_node_config: {{ b }}\n")
    repository.write("inventory/host_vars/ctl.json", '{\n\t"a": 1\n}')
    repository.write("inventory/host_vars/no-such-host.yml", "{")
    expected = [["inventory/group_vars/all.yml:3", "error"], ["inventory/host_vars/n1/main.yml:2", "error"]]
    assert play(repository, "-i", "inventory", RENDER) == (1, expected, "")


def test_an_inventory_source_that_cannot_be_parsed_fails_the_run(repository):
    repository.write("inventory/more", "[slurm_compute\nn2\n")
    repository.write("inventory/racks/one.yml", "all:\n  hosts:\n n3:\n")
    repository.write("inventory/README.md", "[Ansible ignores this file")
    status, lines, errors = play(repository, "-i", "inventory", "-i", "missing", "-i", "a,b", RENDER)
    assert (status, [place for place, _ in lines]) == (
        1,
        ["inventory/more:1", "inventory/racks/one.yml:3", "missing:1"],
    )
    assert "Unable to parse" in errors


def test_validate_checks_every_file_of_a_list_for_the_inventorys_releases(repository):
    repository.write("inventory/group_vars/all.yml", "{slurm_version: '22.05', ansible_connection: ssh}")
    repository.write("old/slurm.conf", CONF + "SelectType=select/cons_res\nKilWait=1\n")
    repository.write("old/cgroup.conf", "ConstrainCors=yes\n")
    repository.write("queues.xml", QUEUES)
    files = '{"validate_src": ["queues.xml", "./old/slurm.conf", "old/cgroup.conf", "missing.conf"]}'
    status, lines, errors = play(repository, "-i", "inventory", VALIDATE, "-e", files)
    assert (status, errors) == (2, "")
    # Line 5 is an error only for later releases.
    assert sorted(line for line in lines if line[1] == "error" or line[0].startswith("queues")) == [
        ["missing.conf:1", "error"],
        ["old/cgroup.conf:1", "error"],
        ["old/slurm.conf:6", "error"],
        ["queues.xml:4", "warning"],
    ]


def test_validate_needs_no_callback_and_no_inventory(tmp_path):
    site = Inventory(tmp_path)
    site.sources = []
    queues = site.write("queues.xml", QUEUES)
    outcome = site.succeeds("validate", "-e", f"validate_src={queues} yarn_hadoop_version=2.10", "-v")
    outcome.says("queues.xml:4: ", "hadoop_version: '2.10'")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([VALIDATE], "Say which file to validate"),
        ([VALIDATE, "-e", "validate_src=slurm.conf slurm_version=new"], "slurm_version"),
        (["batchyard.cluster.diff"], "Say which earlier rendering to compare with"),
        ([RENDER, "--limit", "n1"], "No task ran"),
    ],
)
def test_a_failure_that_is_no_finding_is_printed(repository, arguments, cause):
    status, lines, _ = play(repository, "-i", "inventory", *arguments)
    assert status != 0
    assert [(line[0], line[1][: len(cause)]) for line in lines] == [("error", cause)]


def test_other_playbooks_are_not_silent(repository):
    # A script stands in for ssh, so that no host is contacted.
    repository.write("unreachable", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n").chmod(0o755)
    settings = {"ANSIBLE_SSH_EXECUTABLE": str(repository.folder / "unreachable")}
    repository.write("play.yml", "- {hosts: n1, gather_facts: false, tasks: [ping: {}]}")
    assert play(repository, "-i", "inventory", "play.yml", **settings)[:2] == (4, [["error", "n1"]])
    repository.write(
        "play.yml",
        """
        - hosts: localhost
          gather_facts: false
          tasks:
            - debug: {msg: Shown}
            - set_fact: {findings: 1}
            - {fail: {msg: Ignored}, ignore_errors: true}
            - {fail: {msg: Secret}, no_log: true}
        """,
    )
    status, lines, errors = play(repository, "-i", "inventory", "play.yml")
    assert (status, [line[0] for line in lines], errors) == (2, ["Shown", "error"], "")
    assert "Secret" not in str(lines)
    status, lines, _ = play(repository, "-i", "inventory", "batchyard.cluster.site", **settings)
    assert status != 0
    assert "error" in {word for line in lines for word in line}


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
