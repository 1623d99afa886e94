"""Whole runs on written surveys: which host is asked what, in which order, and what follows each failure."""

import base64
import json
from functools import partial

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.keys import fingerprint
from ansible_collections.batchyard.cluster.plugins.module_utils._host.shapes import mismatch
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.reasons import MISSED_A_CHANGE
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol.surveys import HostSurvey
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible import workspace
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.engine import exchange

from tests import surveys
from tests.bench.inventories import large
from tests.in_process import run_on
from tests.runs import Simulation
from tests.surveys import OFF, ON

HOSTS = ["ctl", "c1", "c2", "c3", "g1", "g2"]
BROKE = {"error": "No space left on device."}
RECONFIGURE = "slurm_config: {KillWait: 9}"
TOGETHER = "slurm_config: {AuthInfo: ttl=400}"
CHANGES = [RECONFIGURE, "slurm_config: {MaxJobCount: 9000}", "slurm_config: {MpiDefault: pmi2}", TOGETHER]


running = partial(surveys.running, was_asked=False)


def bare(hosts=HOSTS, system=surveys.DEBIAN_13):
    return {host: surveys.bare(host, system, host.startswith("ctl")) for host in hosts}


def with_unit(survey, name, state):
    return {**survey, "units": {**survey["units"], name: state}}


def is_slurmctld_left_running(run):
    """By the requests alone: the last that names slurmctld must start it."""
    state = True
    for sent in run.sent:
        for step in sent.every("stop", "set_timer", "restart", "start") if sent.host == "ctl" else ():
            if step["do"] == "set_timer" or "slurmctld" in (step.get("unit"), step.get("daemon", {}).get("name")):
                state = "daemon" in step
    return state


def test_the_written_surveys_have_the_type_of_real_ones(inventory):
    for survey in (*bare().values(), *running(inventory).values()):
        assert mismatch(survey, HostSurvey) == ""
        assert survey.keys() == HostSurvey.__required_keys__


def test_a_converged_cluster_is_asked_nothing_more(inventory):
    run = Simulation(inventory, running(inventory))
    assert (run.sent, run.has_failed) == ([], False)
    assert "Changed: nothing." in run.text


@pytest.mark.parametrize(("is_configless", "calls"), [(False, ["Write the files"]), (True, [])])
def test_a_one_setting_change_costs_a_node_at_most_one_call_after_its_survey(inventory, is_configless, calls):
    inventory.write("group_vars/slurm_controller.yml", f"slurm_configless: {is_configless}")
    observed = running(inventory)
    inventory.write("group_vars/all.yml", RECONFIGURE)
    run = Simulation(inventory, observed)
    assert run.stages("c1") == calls
    assert run.stages("ctl") == [
        "Lock the cluster, rehearse and check the jobs",
        "Write the files",
        "Verify the change",
    ]


def test_a_node_that_turns_configless_keeps_its_slurm_conf_until_its_slurmd_restarts(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", "slurm_configless: true")
    run = Simulation(inventory, observed)
    (sent,) = (each for each in run.sent if each.host == "c1" and list(each.every("write_files", "restart")))
    assert [step["do"] for step in sent.every("write_files", "restart")] == ["write_files", "restart"]
    assert sent.stage == "Restart the daemons that go after slurmctld"


def test_a_new_node_has_every_host_check_its_names(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", "slurm_nodes: {x1: {CPUs: 1, RealMemory: 9000}}")
    run = Simulation(inventory, observed)
    assert "x1" in run.one("Read further details for the plan", "ctl").request["names"]
    assert "Read further details for the plan" in run.stages("c1")


@pytest.mark.parametrize("system", [surveys.DEBIAN_12, surveys.DEBIAN_13], ids=["22.05", "24.11"])
@pytest.mark.parametrize("change", CHANGES)
def test_whatever_fails_slurmctld_runs_again_and_the_cluster_is_unlocked(inventory, change, system):
    inventory.write("database", "[slurm_database]\nc3")
    observed = running(inventory, system=system)
    inventory.write("group_vars/all.yml", change)
    sent = [each for each in Simulation(inventory, observed).sent if each.host in ("ctl", "c1", "c3")]
    for first in (each for each in sent if not each.stage.startswith("Read ")):
        once = Simulation(inventory, observed, answers={(first.stage, first.host): BROKE})
        # The same host then fails each of its stages in the rollback too.
        always = dict.fromkeys(
            ((stage, first.host) for stage in once.stages()[once.stages().index(first.stage) :]), BROKE
        )
        for run in (once, Simulation(inventory, observed, answers=always)):
            assert run.has_failed, first
            assert is_slurmctld_left_running(run), first
            assert run.sent[-1].steps[-1] == "unlock", first
            assert f"{first.host}: No space left" in run.text
        assert once.text.count("No space left") == 1


def test_the_controllers_are_restored_before_the_nodes(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", TOGETHER)
    failing = dict.fromkeys(
        [("Restart the daemons that go before slurmctld", "c2"), ("Restore the other hosts", "c2")], BROKE
    )
    run = Simulation(inventory, observed, answers=failing)
    assert run.stages()[-3:] == ["Restore the controllers", "Restore the other hosts", "Verify the rollback"]
    assert run.one("Verify the rollback", "ctl").earlier["failed_hosts"] == ["c2"]
    assert "Not updated: c2 could not be restored. Repair it and run site.yml" in run.text


def test_a_node_that_cannot_write_its_files_stops_no_daemon(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", TOGETHER)
    run = Simulation(inventory, observed, answers={("Write the files", "c2"): BROKE})
    assert "was undone" in run.text
    assert not [sent for sent in run.sent if sent.every("stop", "restart")]


@pytest.mark.parametrize(
    ("tolerated", "failing", "stands"),
    [(0, 1, False), (1, 1, True), (1, 2, False), ("39%", 2, False), ("40%", 2, True)],
)
def test_a_change_stands_up_to_the_tolerated_failures(inventory, tolerated, failing, stands):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", f"{TOGETHER}\nslurm_tolerated_failures: {tolerated}")
    hosts = ["c1", "c2"][:failing]
    run = Simulation(inventory, observed, answers={("Write the files", host): BROKE for host in hosts})
    assert run.has_failed != stands
    if stands:
        assert run.one("Verify the change", "ctl").earlier == {
            "baseline": {},
            "failed_hosts": hosts,
            "allowance": 0,
            "is_controller_behind": False,
        }
        assert run.stages("c1")[-1] == "Write the files"
        assert "Not updated: c" in run.text


@pytest.mark.parametrize("value", ["many", "-1", "101%", "1.5", "[1]"])
def test_a_tolerance_that_is_no_count_is_refused_offline(inventory, value):
    assert "all.yml:1: error: slurm_tolerated_failures" in inventory.render(
        all=f"slurm_tolerated_failures: {value}"
    ).only("variable-invalid")


def test_a_controller_is_never_tolerated(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", f"{RECONFIGURE}\nslurm_tolerated_failures: 100%")
    assert Simulation(inventory, observed, answers={("Write the files", "ctl"): BROKE}).has_failed


@pytest.mark.parametrize("host", ["c2", "ctl"])
def test_a_slurmd_that_was_dead_before_the_run_does_not_fail_it(inventory, host):
    inventory.write("both", "[slurm_compute]\nctl")
    observed = running(inventory)
    observed[host] = with_unit(observed[host], "slurmd", {**ON, "running": False})
    inventory.write("group_vars/all.yml", RECONFIGURE)
    run = Simulation(inventory, observed, answers={("Restart the daemons that go after slurmctld", host): BROKE})
    assert not run.has_failed
    assert run.one("Verify the change", "ctl").earlier["failed_hosts"] == [host]


def test_a_broken_node_is_left_out_of_a_change_that_its_clock_would_block(inventory):
    observed = running(inventory)
    observed["c2"] = {**observed["c2"], "clock": [9000, 9000]}
    inventory.write("group_vars/all.yml", RECONFIGURE)
    assert "clock-skew" in Simulation(inventory, observed).errors
    observed["c2"] = with_unit(observed["c2"], "slurmd", {**ON, "running": False})
    run = Simulation(inventory, observed)
    assert (run.has_failed, run.stages("c2")) == (False, [])
    assert any("The clock of c2" in finding.message for finding in run.findings)


def test_a_node_that_was_left_behind_is_restarted_and_resumed(inventory):
    observed = running(inventory)
    nodes = observed["ctl"]["controller"]["live"]["nodes"]
    nodes["c2"] = {**nodes["c2"], "state": "IDLE+DRAIN", "up": False, "closed": True, "reason": MISSED_A_CHANGE}
    run = Simulation(inventory, observed)
    assert "c2: restart slurmd, because this host missed an earlier change" in run.text
    assert run.one("Verify the change", "ctl").step("verify")["verification"]["expected"]["resumed"] == "c2"


def test_a_first_install_is_never_rolled_back_to_nothing(inventory):
    observed = running(inventory)
    observed["ctl"] = with_unit(observed["ctl"], "slurmctld", {**ON, "running": False})
    observed["ctl"]["controller"].update(live=None, state={"files": {}, "pending": {"change": "first"}})
    run = Simulation(inventory, observed, answers={("Restart slurmctld", "ctl"): BROKE})
    assert "no previous files" in run.text
    assert not [sent for sent in run.sent if "restore_files" in sent.steps]


def test_a_failed_installation_releases_the_lock(inventory):
    run = Simulation(inventory, bare(), answers={("Install the packages", "c1"): BROKE})
    assert run.has_failed
    assert run.stages()[-2:] == ["Install the packages", "Resume drained nodes and release the lock"]


@pytest.mark.parametrize(("hosts", "change", "has_failed"), [(["c2"], "{}", True), (HOSTS, RECONFIGURE, False)])
def test_a_reimaged_node_whose_packages_fail_is_named_and_fails_only_its_own_run(inventory, hosts, change, has_failed):
    observed = {**running(inventory), "c2": bare()["c2"]}
    inventory.write("group_vars/all.yml", change)
    run = Simulation(inventory, observed, answers={("Install the packages", "c2"): BROKE}, hosts=hosts)
    assert run.has_failed == has_failed
    assert run.sent[-1].steps[-1] == ("unlock" if has_failed else "finish")
    assert "c2: No space left" in run.text


@pytest.mark.parametrize("jobs", [[], [7]])
def test_a_broken_node_holds_a_rotation_back_only_while_it_runs_jobs(inventory, jobs):
    observed = running(inventory)
    observed["c2"] = with_unit(observed["c2"], "slurmd", {**ON, "running": False})
    observed["c2"]["slurm"] = {**observed["c2"]["slurm"], "jobs": jobs}
    run = Simulation(inventory, observed, "rotate", {("Stage the new keys", "c2"): BROKE})
    assert run.has_failed == bool(jobs) != ("Switch to the new keys" in run.stages())


def test_two_changes_in_one_playbook_are_rolled_back_apart(inventory, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace.constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    observed = running(inventory)
    inventory.write("group_vars/all.yml", RECONFIGURE)
    first = Simulation(inventory, observed).one("Write the files", "c1").step("write_files")["change"]
    exchange.start_afresh([])
    assert Simulation(inventory, observed).one("Write the files", "c1").step("write_files")["change"] != first


@pytest.mark.parametrize(("host", "has_failed"), [("c2", False), ("new", True)])
def test_a_failed_survey_fails_the_run_only_for_a_host_that_is_still_to_be_set_up(inventory, host, has_failed):
    observed = running(inventory)
    inventory.write("more", f"[slurm_compute]\n{host}")
    inventory.write("group_vars/all.yml", RECONFIGURE)
    run = Simulation(inventory, {**observed, host: "could not be read (No space left on device)"})
    assert (run.has_failed, run.stages()[-1]) == (has_failed, "Verify the change")


def test_a_rollback_that_would_lose_a_job_is_not_made(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", RECONFIGURE)
    kept = {"kept_because": "undoing it would now lose job 7"}
    answers = {("Verify the change", "ctl"): BROKE, ("Check that the rollback loses no job", "ctl"): kept}
    run = Simulation(inventory, observed, answers=answers)
    assert run.stages()[-1] == "Check that the rollback loses no job"
    assert "stays in place, because undoing it would now lose job 7" in run.text
    assert "was undone" not in run.text


def test_a_failure_in_one_cluster_leaves_the_other_its_change(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl\nctl2 slurm_cluster=b\n[slurm_compute]\nc1\nc2 slurm_cluster=b")
    observed = running(inventory, ["ctl", "ctl2", "c1", "c2"])
    inventory.write("group_vars/all.yml", RECONFIGURE)
    run = Simulation(inventory, observed, answers={("Write the files", "c1"): BROKE})
    assert (run.stages("ctl")[-1], run.stages("ctl2")[-1]) == ("Verify the rollback", "Verify the change")
    assert [task["name"] for task in run.tasks].count("Write the files") == 1
    assert run.has_failed


@pytest.mark.parametrize("operation", ["converge", "rotate"])
def test_keys_are_forgotten_and_no_request_holds_one(inventory, operation):
    key = "a2tra2tra2tra2tra2tra2tra2tra2tra2tra2tra2tr"
    observed = running(inventory) if operation == "rotate" else bare()
    inventory.write("group_vars/all.yml", f"munge_key: {key}")
    run = Simulation(inventory, observed, operation)
    assert run.tasks[-1]["name"] == "Forget the keys"
    assert key not in json.dumps([run.sent, run.text])


def test_a_rotation_that_fails_on_one_host_switches_all_back(inventory):
    run = Simulation(inventory, running(inventory), "rotate", {("Switch to the new keys", "c2"): BROKE})
    assert {sent.host for sent in run.sent if sent.stage == "Switch back to the old keys"} == set(HOSTS)
    assert "back on its old ones" in run.text


@pytest.mark.parametrize(("timeout", "timers"), [(300, [100]), (20, [6]), (0, [])])
def test_a_timer_stops_slurmctld_before_a_switch_of_keys_outlasts_its_time_out(inventory, timeout, timers):
    inventory.write("group_vars/all.yml", f"slurm_config: {{SlurmdTimeout: {timeout}}}")
    observed = running(inventory)
    run = Simulation(inventory, observed, "rotate")
    assert [step["seconds"] for sent in run.sent for step in sent.every("set_timer")] == timers
    assert is_slurmctld_left_running(run)
    for stage in run.stages("c1"):
        assert is_slurmctld_left_running(Simulation(inventory, observed, "rotate", {(stage, "c1"): BROKE})), stage


def test_a_rotation_says_that_it_leaves_a_supplied_key(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", f"munge_key: {base64.b64encode(b'k' * 32).decode()}")
    for survey in observed.values():
        survey["munge"]["fingerprint"] = fingerprint(b"k" * 32)
    run = Simulation(inventory, observed, "rotate")
    assert not run.sent
    assert "key-overridden" in [finding.code for finding in run.findings]


def test_a_later_batch_of_an_upgrade_checks_only_the_one_before(inventory):
    observed = {host: {**survey, "candidates": {"slurmd": "24.11.6"}} for host, survey in running(inventory).items()}
    inventory.write("group_vars/all.yml", "slurm_upgrade_batch: 2")
    run = Simulation(inventory, observed, "upgrade")
    verifications = [
        run.one(f"Drain batch {n} and wait for its jobs", "ctl").step("drain")["verification"] for n in (1, 2, 3)
    ]
    assert [verification["expected"]["registered"] for verification in verifications] == [
        "c[1-3],g[1-2]",
        "c[1-2]",
        "c3,g1",
    ]


def test_an_upgrade_skips_a_busy_node_and_restarts_the_controller_after_any_failure(inventory):
    inventory.write("rest", "[slurm_rest]\nc1")
    observed = {
        host: {**survey, "candidates": {"slurm-client": "24.11.6"}} for host, survey in running(inventory).items()
    }
    run = Simulation(
        inventory, observed, "upgrade", {("Drain batch 1 and wait for its jobs", "ctl"): {"busy_hosts": ["c1"]}}
    )
    assert [sent.host for sent in run.sent if sent.stage == "Upgrade the idle hosts of batch 1"] == HOSTS[2:]
    for stage in run.stages("ctl")[1:]:
        failed = Simulation(inventory, observed, "upgrade", {(stage, "ctl"): BROKE})
        assert failed.has_failed
        assert is_slurmctld_left_running(failed), stage


def test_doctor_names_a_dead_daemon_and_only_surveys(inventory):
    observed = running(inventory)
    observed["c2"] = with_unit(observed["c2"], "slurmd", OFF)
    run = Simulation(inventory, observed, "doctor")
    assert run.errors["daemon-dead"].startswith("c2: slurmd ")
    assert run.stages() == ["Read further details for the plan"]


def test_the_plan_names_the_accounts_that_the_run_then_declares(inventory):
    inventory.write("database", "[slurm_database]\nctl")
    inventory.write("group_vars/all.yml", "slurm_qos: {short: {Priority: 1}}")
    observed = running(inventory)
    command = {"verb": "delete", "entity": "user", "names": ["ada", "bob"], "where": [], "settings": []}
    observed["ctl"]["controller"]["account_commands"] = [command]
    assert "sacctmgr delete user where name=ada,bob" in Simulation(inventory, observed, check_mode=True).text
    assert Simulation(inventory, observed).stages("ctl")[-1] == "Declare accounts, users and QOS"


def test_a_lock_conflict_gives_the_clusters_own_name(inventory):
    inventory.write("group_vars/all.yml", "slurm_config: {ClusterName: atlas}")
    observed = running(inventory)
    lock = {"run": "x", "user": "ada", "machine": "desk", "pid_space": "", "pid": 1, "since": 0, "time": 2**40}
    observed["ctl"]["controller"]["lock"] = lock
    message = Simulation(inventory, observed).errors["cluster-locked"]
    assert all(part in message for part in ("ada on desk", "cluster atlas."))


def test_a_play_that_leaves_hosts_out_is_not_told_of_a_limit(inventory):
    observed = running(inventory)
    inventory.write("group_vars/all.yml", RECONFIGURE)
    message = Simulation(inventory, observed, hosts=["c1"]).errors["limit-too-narrow"]
    assert "not among this play's hosts" in message
    assert "--limit" not in message


@pytest.mark.parametrize(
    ("change", "severities"),
    [
        ("slurm_config: {KillWait: 9}", []),
        ("slurm_files: {notes.txt: {content: a}}\nslurm_config: {KillWait: 9}", []),
        ('slurm_files: {prolog.sh: {content: "#!/bin/bash"}}', ["warning"]),
        ('slurm_files: {epilog.sh: {setting: Epilog, content: "#!/bin/sh"}}', ["error"]),
        ('slurm_files: {boot.sh: {setting: RebootProgram, content: "#!/bin/sh"}}', ["error"]),
    ],
)
def test_slurm_carries_settings_to_configless_nodes_and_no_scripts(inventory, change, severities):
    inventory.write("group_vars/all/a.yml", "slurm_configless: true")
    inventory.write("group_vars/all/b.yml", 'slurm_files: {prolog.sh: {setting: Prolog, content: "#!/bin/sh"}}')
    observed = running(inventory)
    inventory.write("group_vars/all/c.yml", change)
    run = Simulation(inventory, {host: own for host, own in observed.items() if host in ("ctl", "login")})
    assert [finding.severity for finding in run.findings if finding.code == "limit-too-narrow"] == severities


def test_what_every_host_is_told_of_a_run_does_not_grow_with_the_cluster(tmp_path):
    def told(size):
        inventory = large(tmp_path / str(size), size, is_measured=True)
        hosts = run_on(inventory.folder).task_vars["groups"]["all"]
        run = Simulation(inventory, {host: surveys.bare(host, is_controller=host == "localhost") for host in hosts})
        return len(json.dumps([run.tasks, run.one("Install the packages", "r0n01").request]))

    assert told(500) == told(50)
