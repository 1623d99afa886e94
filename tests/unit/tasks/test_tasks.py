"""The roles' task files under the real ansible-playbook, in a copy of the collection with stand-ins.

The hosts are local. Only the modules for keys are real, and they are given nothing but a temporary folder.
"""

import getpass
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.live import assert_hidden
from tests.playbooks import ROOT, Inventory

STAND_INS = Path(__file__).with_name("stand_ins")
RECORDER = (STAND_INS / "recorder.py").read_text()
TEXT = "{{ 6 * 7 }} {% if %} ['a', 1] \\n é"
KEY = os.urandom(64)


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    copy = folder / "ansible_collections/batchyard/cluster"
    for name in ("meta", "plugins", "roles"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(STAND_INS / "planner.py", copy / "plugins/action/_slurm_plan.py")
    shutil.copy(STAND_INS / "yarn_planner.py", copy / "plugins/action/_yarn_plan.py")
    for name in ("_survey", "_survey_controller", "_yarn_change"):
        (copy / f"plugins/modules/{name}.py").write_text(RECORDER)
    return folder


class Site(Inventory):
    def __init__(self, folder, collections):
        super().__init__(folder / "inventory")
        self.files = {name: folder / name for name in ("RECORD", "STAGES", "FAILURES")}
        self.env.update({name: str(path) for name, path in self.files.items()})
        self.env["ANSIBLE_COLLECTIONS_PATH"] = str(collections)
        self.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn[1:2]")
        self.write(
            "group_vars/all/connection.yml",
            f"{{ansible_connection: local, ansible_become: false, ansible_python_interpreter: {sys.executable}}}",
        )

    def run(self, tasks, *args, hosts="all"):
        play = [{"hosts": hosts, "gather_facts": False, "tasks": tasks}]
        return self.succeeds(self.write("../play.yml", json.dumps(play)), *args)

    def take(self, stages, *args, hosts="slurm_compute"):
        """ctl is outside the play, so its stages are delegated."""
        self.files["STAGES"].write_text(json.dumps(stages))
        return self.run([{"import_role": {"name": "batchyard.cluster.slurm"}}], *args, hosts=hosts)

    def recorded(self):
        return [json.loads(line) for line in self.files["RECORD"].read_text().splitlines()]

    def failures(self):
        return json.loads(self.files["FAILURES"].read_text())


@pytest.fixture
def site(tmp_path, collections):
    return Site(tmp_path, collections)


def key_stages(folder, name="key"):
    (folder / "held").write_bytes(KEY)
    fetch = {"keys": [{"name": "k", "path": str(folder / "held")}], "makes_credential": False}
    key = {"do": "install_key", "name": "k", "owner": getpass.getuser()}
    install = {
        host: {"steps": [{**key, "path": str(folder / f"{host}-{name}")}], "is_rollback": False}
        for host in ("n1", "n2")
    }
    return [["Get the key", "secrets", {"ctl": fetch}], [f"Install {name}", "host", install]]


def test_a_key_and_text_reach_the_hosts_unchanged_and_the_key_is_never_shown(site, tmp_path):
    site.write("group_vars/all/key.yml", "munge_key: !unsafe '{{ hunter2 }}'")
    outcome = site.take(key_stages(tmp_path, TEXT), "-vvvv", "--diff").says(f"Install {TEXT}]")
    assert site.failures() == {}
    assert [(tmp_path / f"{host}-{TEXT}").read_bytes() for host in ("n1", "n2")] == [KEY, KEY]
    assert_hidden(KEY, outcome.output)
    assert "hunter2" not in outcome.output


def test_a_failed_stage_keeps_its_cause_for_the_plan_and_a_warning_is_printed_once(site, tmp_path):
    stages = key_stages(tmp_path)
    stages[0][2]["ctl"]["keys"][0]["path"] = f"{tmp_path}/{TEXT}"
    outcome = site.take(stages)
    assert list(site.failures()) == ["ctl"]
    assert "{{ 6 * 7 }}" in site.failures()["ctl"]
    assert "{{ 6 * 7 }}" in outcome.line("ctl has failed: ")
    assert "exception" not in outcome.output and "ignoring" not in outcome.output
    assert outcome.line("[WARNING]: a-file:1: A long warning.").endswith("[a-code]")
    assert outcome.output.count("[a-code]") == 1


@pytest.mark.parametrize("hosts", ["slurm_compute", "n2"])
def test_a_lost_host_is_recorded_and_the_others_go_on(site, tmp_path, hosts):
    """Its ssh is a script that gives up at once."""
    ssh = site.write("../ssh", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n")
    ssh.chmod(0o755)
    site.write("host_vars/n1.yml", f"{{ansible_connection: ssh, ansible_ssh_executable: {ssh}}}")
    outcome = site.take(key_stages(tmp_path), hosts=hosts)
    assert list(site.failures()) == ["n1"]
    assert site.failures()["n1"].startswith("The connection was lost")
    assert (tmp_path / "n2-key").read_bytes() == KEY
    assert "exception" not in outcome.output


def test_a_host_that_no_stage_needs_runs_none_of_their_tasks(site, tmp_path):
    stages = key_stages(tmp_path)
    del stages[1][2]["n2"]
    outcome = site.take(stages)
    assert (tmp_path / "n1-key").read_bytes() == KEY
    assert outcome.output.count("included: ") == 1 and outcome.line("included: ").endswith(" for n1")


def test_a_changed_file_is_packed_anew_and_an_unchanged_one_is_not(site, collections, tmp_path):
    site.env["ANSIBLE_HOME"] = str(tmp_path / "home")
    module = collections / "ansible_collections/batchyard/cluster/plugins/modules/_survey.py"

    def kept():
        site.take([], hosts="n1")
        (path,) = tmp_path.glob("home/batchyard-bytecode/*modules._survey-*")
        return path

    first = kept().stat()
    path = kept()
    assert path.stat().st_ino == first.st_ino
    path.write_bytes(path.read_bytes()[:-100])
    assert kept().stat().st_size == first.st_size
    module.write_text(RECORDER.replace("module.params", "'edited'"))
    kept()
    module.write_text(RECORDER)
    assert len(site.recorded()) == 4 and site.recorded()[-1] == "edited"


def test_a_delegated_survey_has_the_variables_of_its_own_host(site):
    site.write("group_vars/all/paths.yml", "slurm_bin_dir: \"/{{ lookup('vars', 'own') }}\"")
    for host in ("ctl", "n1"):
        site.write(f"host_vars/{host}.yml", f"own: {host}")
    site.take([["Survey", "survey", {"ctl": {"names": [TEXT]}}]], hosts="n1")
    first, second = ({name: json.loads(text) for name, text in call.items()} for call in site.recorded())
    assert (first["target"]["bin_dir"], second["target"]["bin_dir"]) == ("/n1", "/ctl")
    assert second["request"] == {"names": [TEXT]}


def test_packages_go_through_the_hosts_package_manager_without_a_time_limit(site):
    """A module beside the playbook replaces Ansible's own. Should that ever fail, --check keeps the real one idle."""
    site.write("../library/apt.py", RECORDER)
    request = {"family": "Debian", "names": ["a", TEXT], "state": "present"}
    site.take([["Install", "packages", {"n1": request}]], "--check", hosts="n1")
    assert site.failures() == {}
    assert site.recorded()[-1]["name"] == ["a", TEXT]


@pytest.mark.parametrize("step", ["refresh", "install"])
def test_yarns_orders_reach_the_host_as_they_were_written(site, step):
    orders = json.dumps({"text": TEXT, "flag": True, "nothing": None})
    site.files["STAGES"].write_text(orders)
    plan = {"batchyard.cluster._yarn_plan": {"step": step}, "register": "_yarn_plan"}
    site.run([plan, {"include_tasks": "{{ _yarn_plan.file }}"}], hosts="n1")
    assert [(each["step"], each["orders"]) for each in site.recorded()] == [(step, orders)]


def test_every_private_module_in_a_task_has_an_action_plugin():
    """For one without, ansible-core 2.16 looks for a network plugin, and warns of an invalid collection reference."""
    files = [*ROOT.glob("roles/*/tasks/**/*.yml"), *ROOT.glob("playbooks/*.yml")]
    names = {name for path in files for name in re.findall(r"batchyard\.cluster\.(_\w+):", path.read_text())}
    assert "_yarn_survey" in names
    assert names <= {path.stem for path in ROOT.glob("plugins/action/*.py")}


def test_every_module_is_packed_with_what_it_imports(tmp_path):
    """Each refuses an unknown argument before it does anything, and after its imports."""
    names = [path.stem for path in (ROOT / "plugins/modules").glob("*.py") if "AnsibleModule" in path.read_text()]
    (tmp_path / "action_plugins").mkdir()
    (tmp_path / "action_plugins/bare.py").write_text(
        "from ansible.plugins.action import ActionBase\n"
        "class ActionModule(ActionBase):\n"
        "    def run(self, tmp=None, task_vars=None):\n"
        "        return self._execute_module(self._task.args['name'], {'unknown': 1}, task_vars=task_vars)\n"
    )
    task = {"bare": {"name": "batchyard.cluster.{{ item }}"}, "loop": names, "register": "answer"}
    task["failed_when"] = "answer.msg is not search('Unsupported parameters|required')"
    play = {"hosts": "localhost", "gather_facts": False, "vars": {"ansible_python_interpreter": sys.executable}}
    site = Inventory(tmp_path / "inventory")
    site.write("hosts", "a")
    outcome = site.succeeds(site.write("../play.yml", json.dumps([{**play, "tasks": [task]}])))
    assert outcome.output.count("ok: [localhost] => (item=") == len(names) > 0
