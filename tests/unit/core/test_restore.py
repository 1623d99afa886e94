"""What a restore decides about saved jobs, job numbers and keys."""

import base64
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.keys import fingerprint
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live import job_state
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.restored_jobs import (
    Run,
    SavedJob,
    folded,
    judge,
)

from tests import surveys
from tests.backups import RECORD, write_backup
from tests.runs import Simulation

MUNGE, JWT = "/etc/munge/munge.key", "/etc/slurm/jwt_hs256.key"
OLD_KEY = b"k" * 32


def pending(name, dependency="", is_held=False):
    return SavedJob(name, int(name.partition("_")[0]), True, is_held, 100, dependency)


def running(number):
    return SavedJob(str(number), number, False, False, 100, nodes="n[1-2]")


@pytest.mark.parametrize(
    ("job", "runs", "is_current", "fate"),
    [
        (pending("7"), [("CANCELLED", 100)], True, "ended"),
        (pending("7"), [("COMPLETED", 100)], False, "ended"),
        (pending("7", is_held=True), [("COMPLETED", 100)], True, "ended"),
        (pending("7"), [("PENDING", 100)], True, "stays"),
        (pending("7"), [("PENDING", 100)], False, "held"),
        (pending("7", is_held=True), [], False, "stays"),
        (pending("7"), [("RUNNING", 100)], True, "held"),
        (pending("7"), [], True, "held"),
        # Requeued before the backup, or an earlier job of the same number.
        (pending("7"), [("COMPLETED", 50), ("PENDING", 100)], True, "stays"),
        (pending("7"), [("PREEMPTED", 50)], True, "held"),
        (running(7), [("PENDING", 200), ("NODE_FAIL", 100)], True, "stays"),
        (running(7), [("REQUEUED", 100), ("FAILED", 200)], True, "ended"),
        (running(7), [("RUNNING", 100)], True, "held"),
        # Closed as runaway jobs, unlike one that was merely short.
        (pending("7"), [("COMPLETED", 100, 7, False, 0)], True, "held"),
        (running(7), [("COMPLETED", 100, 7, True, 0)], True, "held"),
        (pending("7"), [("COMPLETED", 100, 7, True, 0)], True, "ended"),
        (running(8), [("RUNNING", 100)], False, "stays"),
    ],
)
def test_a_saved_job_goes_by_its_latest_run(job, runs, is_current, fate):
    verdict = judge([job], [Run(job.id, *run) for run in runs], {"n1": [8]}, is_current)
    assert ("ended" if verdict.ended else "held" if verdict.doubtful else "stays") == fate


def test_a_job_that_runs_where_the_queue_does_not_have_it_is_doomed_and_then_held():
    verdict = judge([running(7), running(8), pending("9")], [], {"n2": [7, 9], "n3": [8]}, False)
    assert verdict.doomed == verdict.doubtful == ["8", "9"]


def test_each_task_of_an_array_goes_by_its_own_row_and_else_by_the_arrays():
    runs = [Run("7_1", "FAILED", 100), Run("7_[1-5:2,6%2]", "PENDING", 100), Run("8_[1-2]", "CANCELLED", 100)]
    verdict = judge(list(map(pending, ["7_1", "7_2", "7_3", "7_6", "8_2"])), runs, {}, True)
    assert (verdict.ended, verdict.doubtful) == ({"7_1": "FAILED", "8_2": "CANCELLED"}, ["7_2"])


@pytest.mark.parametrize(
    ("dependency", "rest"),
    [
        ("afterok:1(unfulfilled)", ""),
        ("afterok:1(unfulfilled),afterok:3(unfulfilled),singleton(unfulfilled)", "afterok:3,singleton"),
        ("afterok:3(unfulfilled)?afterok:1(unfulfilled)", ""),
        ("afterok:5_1(unfulfilled)", ""),
        ("afterok:2(unfulfilled)", "unchanged"),
        ("afternotok:2(unfulfilled)", "unchanged"),
        ("afterany:1(unfulfilled),after:1+10(unfulfilled)", "unchanged"),
        ("afternotok:1(unfulfilled)", "held"),
        ("afterok:5_*(unfulfilled)", "held"),
        ("afterok:1(unfulfilled),afterok:4(failed)", "held"),
    ],
)
def test_a_dependency_goes_by_the_true_outcome(dependency, rest):
    states = {"1": "COMPLETED", "2": "FAILED", "3": "PENDING", "5_1": "COMPLETED", "5_2": "PENDING", "9": "PENDING"}
    jobs = [pending(name, dependency if name == "9" else "") for name in states]
    verdict = judge(jobs, [Run(name, state, 100) for name, state in states.items()], {}, True)
    assert ("held" if verdict.doubtful else verdict.dependencies.get("9", "unchanged")) == rest


def test_folded_ids_name_the_same_jobs_to_the_reader_of_sacct():
    draw = random.Random(1)
    for _ in range(200):
        everything = [*(f"{array}_{task}" for array in (7, 70) for task in range(12)), "8", "9"]
        ids = draw.sample(everything, draw.randrange(len(everything)))
        runs = [Run(word, "FAILED", 100) for word in folded(ids)]
        assert judge(list(map(pending, everything)), runs, {}, True).ended.keys() == set(ids)


def test_only_the_next_number_of_a_queue_is_replaced():
    state = job_state.empty((24, 11), 1) + b"jobs"
    edited = job_state.with_next_number(state, 70000)
    assert (job_state.next_number(edited), len(edited), edited[-4:]) == (70000, len(state), b"jobs")
    with pytest.raises(ValueError, match="job_state"):
        job_state.next_number(b"broken\n" * 9)


@pytest.fixture
def cluster(inventory):
    inventory.write("more", "[slurm_rest]\nctl")
    return surveys.converged(surveys.plan(inventory, surveys.bare_cluster()), "24.11.5")


def restored(inventory, tmp_path, cluster, hosts, variables=""):
    keys = dict.fromkeys(("munge.key", "jwt_hs256.key"), base64.b64encode(OLD_KEY).decode())
    path = write_backup(tmp_path, {**RECORD, "record": cluster["ctl"]["controller"]["state"], "keys": keys})
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {path}\n{variables}")
    lost = surveys.bare("ctl", is_controller=True)
    lost["munge"] = {**lost["munge"], "fingerprint": "the package's"}
    run = Simulation(inventory, {**hosts, "ctl": lost}, "restore", answers={(LOADING, "ctl"): {"error": "Stop here."}})
    request = run.one(LOADING, "ctl").step("load_state")
    assert bool(request["new_keys"]) == ("key-renewed" in [finding.code for finding in run.findings])
    return request["keys"], sorted(request["new_keys"]), request["discarded_keys"]


LOADING = "Restore the controller's state"


def test_the_nodes_munge_key_is_taken_and_a_key_that_nobody_has_is_made_anew(inventory, tmp_path, cluster):
    assert restored(inventory, tmp_path, cluster, cluster) == ([], [JWT], [MUNGE])
    for host in set(cluster) - {"ctl"}:
        cluster[host]["units"] = {**cluster[host]["units"], "slurmd": surveys.OFF}
    assert restored(inventory, tmp_path, cluster, cluster) == ([], [JWT], [MUNGE])
    assert restored(inventory, tmp_path, cluster, surveys.bare_cluster()) == ([], [MUNGE, JWT], [])


def test_a_key_that_the_inventory_or_the_retired_controller_still_has_comes_from_the_backup(
    inventory, tmp_path, cluster
):
    inventory.write("retired", "[slurm_retired]\nold")
    old = surveys.bare("old")
    old["keys"] = {JWT: {"fingerprint": fingerprint(OLD_KEY), "uid": 0, "tidy": True}}
    supplied = f"munge_key: {base64.b64encode(OLD_KEY).decode()}"
    hosts = {**surveys.bare_cluster(), "old": old}
    assert restored(inventory, tmp_path, cluster, hosts, supplied) == ([JWT, MUNGE], [], [])


def test_site_does_not_finish_a_restore(inventory, cluster):
    cluster["ctl"]["controller"]["state"]["restoring"] = True
    cluster["ctl"]["controller"]["live"] = None
    assert "restore-unfinished" in Simulation(inventory, cluster).errors


@pytest.mark.parametrize(("minutes", "errors"), [(900, []), (1, ["job-loss"])])
def test_a_limit_that_the_backup_has_is_not_new_to_a_lost_controller(inventory, tmp_path, minutes, errors):
    inventory.write("database", "[slurm_database]\nctl")
    limited = "slurm_config: {AccountingStorageEnforce: limits}\nslurm_accounts: {physics: {GrpTRESMins: cpu=%d}}"
    plan = surveys.plan(inventory, surveys.bare_cluster(), all=limited % 900)
    hosts = surveys.converged(plan, "24.11.5")
    hosts["c1"]["slurm"] = {**hosts["c1"]["slurm"], "jobs": [7]}
    saved = {"record": hosts["ctl"]["controller"]["state"], "accounts": plan.model.accounts, "running_jobs": [7]}
    path = write_backup(tmp_path, {**RECORD, **saved})
    inventory.write("group_vars/all.yml", f"slurm_backup_src: {path}\n{limited % minutes}")
    hosts["ctl"] = surveys.bare("ctl", is_controller=True)
    hosts["ctl"]["controller"] = {**hosts["ctl"]["controller"], "recorded_accounts": {}}
    assert list(Simulation(inventory, hosts, "restore", check_mode=True).errors) == errors


@pytest.mark.parametrize(("digest", "is_refused"), [("mended", False), ("saved later", True)])
def test_a_second_attempt_may_replace_the_queue_that_the_first_has_mended(
    inventory, tmp_path, cluster, digest, is_refused
):
    controller = cluster["ctl"]["controller"]
    path = write_backup(tmp_path, {**RECORD, "record": controller["state"]})
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {path}")
    controller.update(live=None, saved_jobs=True, state_digest=digest)
    controller["state"]["mended_queue"] = "mended"
    cluster["ctl"]["units"] = {**cluster["ctl"]["units"], "slurmctld": surveys.OFF}
    assert ("job-loss" in Simulation(inventory, cluster, "restore", check_mode=True).errors) == is_refused


def test_an_old_backup_that_stopped_the_daemons_is_not_taken_for_the_latest_queue(inventory, tmp_path, cluster):
    path = write_backup(tmp_path, {**RECORD, "record": cluster["ctl"]["controller"]["state"], "is_final": True})
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {path}")
    cluster["ctl"]["controller"]["live"] = None
    cluster["ctl"]["units"] = {**cluster["ctl"]["units"], "slurmctld": surveys.OFF}
    (sent,) = [sent for sent in Simulation(inventory, cluster, "restore").sent if "mend_queue" in sent.steps]
    assert not sent.step("mend_queue")["restored"]["is_final"]
