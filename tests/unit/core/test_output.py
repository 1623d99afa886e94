"""What the real ansible-playbook prints, with no ansible.cfg of ours. No host is contacted."""

import json

import pytest

from tests.playbooks import ROOT

ROLE = "{ansible.builtin.import_role: {name: batchyard.cluster.slurm, tasks_from: %s}}"


@pytest.fixture
def bare(tmp_path):
    (tmp_path / "ansible.cfg").write_text(f"[defaults]\ncollections_path = {ROOT}/collections\n")
    return {"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")}


def test_an_error_is_printed_once_as_a_plain_line(inventory, tmp_path, bare):
    inventory.write("group_vars/all.yml", "slurm_config: {KilWait: 9}")
    outcome = inventory.fails("render", "-e", f"render_dir={tmp_path}/out", env=bare)
    assert " KillWait?" in outcome.line(f"{inventory.folder}/group_vars/all.yml:1: error:")
    assert outcome.output.count("Did you mean") == 1
    assert "Origin:" not in outcome.output


def test_a_callback_that_the_site_chose_gets_the_findings_in_the_result(inventory, tmp_path, bare):
    inventory.write("group_vars/all.yml", "slurm_config: {KilWait: 9}")
    env = {**bare, "ANSIBLE_STDOUT_CALLBACK": "minimal"}
    output = inventory.fails("render", "-e", f"render_dir={tmp_path}/out", env=env).output
    result, _ = json.JSONDecoder().raw_decode(output.partition("FAILED! => ")[2])
    assert "option-unknown" in [finding["code"] for finding in result["findings"]]


@pytest.mark.parametrize("entry", ["main", "doctor", "rotate_keys", "upgrade"])
def test_each_entry_point_says_that_the_controller_failed_an_earlier_task(inventory, bare, entry):
    """The other hosts are local and have no Python, so their surveys fail at once."""
    inventory.write(
        "group_vars/all.yml",
        "ansible_connection: local\nansible_python_interpreter: /nonexistent\nansible_become: false",
    )
    failing = "{ansible.builtin.fail: {}, when: inventory_hostname == 'ctl'}"
    play = inventory.write(
        "../play.yml", f"- {{hosts: 'ctl:c1', gather_facts: false, tasks: [{failing}, {ROLE % entry}]}}"
    )
    outcome = inventory.fails(play, env=bare).says("The controller ctl failed an earlier task of this playbook.")
    assert f"Validating arguments against arg spec '{entry}'" in outcome.output
    assert ("Nothing was changed. Fix the errors above" in outcome.text) == (entry != "doctor")


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ("slurm_config: {StateSaveLocation: state}", "value-unwritable"),
        ("slurm_config: {SlurmUser: a$b}", "value-unwritable"),
        ("slurm_config: {SlurmdLogFile: '/var/log/%n *.log'}", "value-unwritable"),
        ("slurmdbd_config: {LogFile: dbd.log}", "value-unwritable"),
        ("slurm_packages: [a]", "layer-not-a-map"),
    ],
)
def test_render_refuses_what_site_yml_would(inventory, variables, code):
    inventory.write("database", "[slurm_database]\nctl")
    assert "all.yml:1: error" in inventory.render(all=variables).only(code)


def test_a_tag_selects_every_task_of_its_play_and_none_of_the_other(inventory):
    inventory.write("yarn", "[yarn_resourcemanager]\nrm")
    every, tagged = (inventory.succeeds("site", "--list-tasks", *args).output for args in ((), ("--tags=slurm",)))
    assert tagged.count("batchyard.cluster.slurm :") == every.count("batchyard.cluster.slurm :") > 0
    assert tagged.count("batchyard.cluster.yarn :") == 0 < every.count("batchyard.cluster.yarn :")


def test_the_role_munge_fails_where_it_cannot_read_a_host(inventory, bare):
    inventory.write("hosts", "a ansible_connection=local ansible_python_interpreter=/nonexistent ansible_become=false")
    play = inventory.write("../play.yml", "- {hosts: all, gather_facts: false, roles: [batchyard.cluster.munge]}")
    outcome = inventory.fails(play, env=bare).says("Failed: a was not set up", "a could not be read", "/nonexistent")
    assert "Origin:" not in outcome.output
