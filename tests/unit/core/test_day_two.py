"""The decisions behind restore, maintain, retirement and the history, without a lab."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import storage
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller.node_service import to_drain
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.store import history
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.reasons import BY_PLAYBOOK
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory.groups import host_pattern

from tests import surveys
from tests.backups import RECORD, write_backup
from tests.runs import Simulation

CLOUD = "slurm_config: {SuspendProgram: /bin/true, ResumeProgram: /bin/true, SuspendTime: 60}"


@pytest.fixture
def running(inventory):
    return surveys.running(inventory)


def test_a_retired_host_is_retired_after_the_verification_and_its_failure_undoes_nothing(inventory, running):
    inventory.write("retired", "[slurm_retired]\nc3")
    run = Simulation(inventory, running, answers={("Retire the hosts in slurm_retired", "c3"): {"error": "It hangs."}})
    assert run.stages()[-3:] == ["Verify the change", "Retire the hosts in slurm_retired", "Record the change"]
    assert run.one("Retire the hosts in slurm_retired", "c3").step("depart")["keys"] == ["/etc/munge/munge.key"]
    assert (run.has_failed, "Not updated: c3 failed" in run.text) == (True, True)
    failed = Simulation(inventory, running, answers={("Verify the change", "ctl"): {"error": "No."}})
    assert not failed.stages("c3")


def test_a_retired_host_that_works_for_another_cluster_is_left_alone(inventory, running):
    inventory.write("retired", "[slurm_retired]\nc3")
    running["c3"]["munge"]["fingerprint"] = "another"
    running["c3"]["units"] = {**running["c3"]["units"], "slurmd": surveys.OFF}
    running["c3"]["slurm"]["controllers"] = ["elsewhere"]
    run = Simulation(inventory, running)
    assert not run.stages("c3")
    assert any("seems to belong to another cluster" in finding.message for finding in run.findings)


def test_a_retired_host_gets_its_ssh_logins_back(inventory, running):
    inventory.write("retired", "[slurm_retired]\nc3")
    running["c3"]["pam"] = {"/etc/pam.d/sshd": "own\naccount required pam_slurm_adopt.so # batchyard.cluster\n"}
    running["c3"]["paths"]["/etc/pam.d/sshd"] = running["c3"]["paths"]["/etc/slurm/slurm.conf"]
    first = surveys.plan(inventory, running).departures["c3"].paths[0]
    assert (first.path, first.content) == ("/etc/pam.d/sshd", b"own\n")


def test_retired_hosts_do_not_decide_how_hosts_are_found():
    assert host_pattern(["slurm_controller", "slurm_retired"]) == "slurm_controller:slurm_retired"
    assert host_pattern(["slurm_retired", "web"]) == "all"


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ("{}", "Say which nodes"),
        ("{slurm_maintain_nodes: 'c[1-4]'}", "names c4, which is not a host"),
        ("{slurm_maintain_nodes: 'c[1-'}", "names c[1-, which is not a host"),
        ("{slurm_maintain_nodes: c1, slurm_maintain_batch: 0}", "at least 1"),
        ("{slurm_maintain_nodes: c1, slurm_maintain_tasks: none.yml}", "was not found"),
        ("{slurm_maintain_nodes: c1, slurm_maintain_tasks: ../play.yml}", "is not a list of tasks"),
        ("{slurm_maintain_nodes: c1, slurm_maintain_tasks: ../broken.yml}", "not valid YAML at line 2"),
    ],
)
def test_maintain_refuses_a_mistake_before_it_drains(inventory, running, variables, words):
    inventory.write("../play.yml", "- hosts: all")
    inventory.write("../broken.yml", "- a: b\n c: [")
    inventory.write("group_vars/slurm_controller.yml", variables)
    run = Simulation(inventory, running, "maintain")
    assert words in run.errors["variable-invalid"]
    assert not run.sent


@pytest.mark.parametrize(
    ("record", "code", "words"),
    [
        ({"slurm_version": "26.05.1"}, "backup-unusable", "cannot read"),
        ({"running_jobs": []}, "job-loss", "would kill job 7"),
    ],
)
def test_a_restore_is_refused_before_it_changes_anything(inventory, running, tmp_path, record, code, words):
    path = write_backup(tmp_path, {**RECORD, "record": running["ctl"]["controller"]["state"], **record})
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {path}")
    running["c1"]["slurm"]["jobs"] = [7]
    run = Simulation(inventory, {**running, "ctl": surveys.bare("ctl", is_controller=True)}, "restore")
    assert words in run.errors[code]
    assert not run.sent


def test_a_restore_from_the_folder_of_backups_names_the_archive(inventory, running, tmp_path):
    path = write_backup(tmp_path, RECORD)
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {path.parent}")
    assert f" {path}." in Simulation(inventory, running, "restore").errors["backup-unusable"]


def test_a_restore_needs_consent_for_a_node_that_it_cannot_see(inventory, running, tmp_path):
    record = {**RECORD, "record": running["ctl"]["controller"]["state"]}
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {write_backup(tmp_path, record)}")
    hosts = {**running, "ctl": surveys.bare("ctl", is_controller=True), "c1": None}
    assert "c1 was not read in this run" in Simulation(inventory, hosts, "restore", check_mode=True).errors["job-loss"]
    write_backup(tmp_path, {**record, "is_final": True})
    assert not Simulation(inventory, hosts, "restore", check_mode=True).errors


def test_maintain_drains_a_node_that_is_down_and_keeps_the_reasons_of_others():
    def node(state, reason):
        return {"state": state, "closed": state != "IDLE", "reason": reason}

    nodes = {
        "a": node("IDLE", ""),
        "b": node("DOWN+NOT_RESPONDING", "Not responding"),
        "c": node("IDLE+DRAIN", "bad DIMM (batchyard slurm_node)"),
        "d": node("IDLE+DRAIN", "old (batchyard maintain)"),
    }
    ours = "new (batchyard maintain)"
    assert to_drain(nodes, "new", BY_PLAYBOOK) == {"a": ours, "b": "Not responding", "d": ours}


def test_tasks_that_cannot_be_read_stop_maintain_before_the_lock(inventory, running):
    inventory.write("../tasks.yml", "- ping:")
    inventory.write("group_vars/slurm_controller.yml", "{slurm_maintain_nodes: c1, slurm_maintain_tasks: ../tasks.yml}")
    run = Simulation(inventory, running, "maintain", answers={("Read the site's tasks", "c1"): {"error": "No."}})
    assert (run.has_failed, run.stages()) == (True, ["Read the site's tasks"])


def test_doctor_takes_a_cloud_node_that_slurm_does_not_list_for_asleep(inventory):
    inventory.write("group_vars/slurm_controller.yml", CLOUD)
    inventory.write("group_vars/slurm_compute.yml", "slurm_node_config: {State: CLOUD}")
    hosts = surveys.converged(surveys.plan(inventory, surveys.bare_cluster()), "24.11.5")
    hosts["ctl"]["controller"]["live"]["nodes"] = {}
    assert not Simulation(inventory, {**dict.fromkeys(hosts), "ctl": hosts["ctl"]}, "doctor").errors


def test_the_history_is_bounded_and_an_entry_keeps_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path)
    entry = {**dict.fromkeys(("user", "machine", "playbook", "commit"), ""), "plan": ["x" * 999] * 99, "outcome": []}
    for number in range(70):
        history.write({**entry, "id": str(number), "time": number})
    history.write({**entry, "id": "69", "time": 100, "outcome": ["It succeeded."]})
    *_, before, last = history.read()
    assert (before["id"], last["time"], last["plan"][-1]) == ("68", 69, "and 40 more")
    assert (tmp_path / "history.json").stat().st_size < 1.05 * 2**20
