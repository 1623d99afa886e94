"""One cluster whose daemons are slow, hang, crash and are stopped. No guard may go off, and no partition open."""

import json
import time
from contextlib import contextmanager

import pytest

from tests.live import RECORDS, eventually

# Longer than the scenario's MessageTimeout, and shorter than a run's patience.
SLOW_SECONDS = 20


def declare(site, config=None, **variables):
    site.write("group_vars/all/zz.yml", json.dumps({"slurm_config": config or {}, **variables}))
    return site


def signal(site, name, daemon="slurmctld"):
    site.sh("ctl", f"systemctl kill --kill-who=main --signal={name} {daemon}")


@contextmanager
def hung(site, daemon="slurmctld"):
    signal(site, "STOP", daemon)
    try:
        yield
    finally:
        site.works("ctl", f"systemctl kill --signal=CONT {daemon}")


def stall(site, run):
    with hung(site):
        run.release()
        time.sleep(SLOW_SECONDS)
    return run.finish()


@pytest.fixture
def waiting(site):
    """A job in partition b, which is down. It must never have started by the end, and must start once b is up."""
    site.sh("ctl", "scontrol update PartitionName=b State=DOWN")
    job = site.submit("ctl", "-p b")
    yield job
    time.sleep(4)
    assert (site.sh("ctl", "sinfo -h -p b -o %a"), site.job_state("ctl", job)) == ("down", "PENDING")
    assert not site.sh("ctl", "sinfo -h -N -t drain")
    assert "State=" not in site.slurm_conf("ctl")
    assert site.setting("ctl", "HASH_VAL") == "Match"
    assert not {"closed", "undrained"} & json.loads(site.sh("ctl", f"cat {RECORDS}/cluster.json")).keys()
    site.assert_unlocked()
    site.sh("ctl", "scontrol update PartitionName=b State=UP")
    # Any submission makes the scheduler run.
    site.submit("ctl", "--hold")
    eventually(lambda: site.job_state("ctl", job) == "RUNNING")
    site.cancel_jobs("ctl")


def test_a_slow_answer_in_the_survey_does_not_hide_a_job(site):
    job = site.run_job("ctl", "--time=10")
    site.sh("ctl", f"scontrol update JobId={job} TimeLimit=1")
    eventually(lambda: int(site.sh("ctl", f"SLURM_TIME_FORMAT=%s squeue -h -j {job} -o %e")) < time.time(), 90)
    with declare(site, {"OverTimeLimit": 0}).held("Read the hosts", "site.yml") as run:
        stall(site, run).says("[job-loss]", f"job {job} ", "Nothing was changed")
    site.sh("ctl", "systemctl stop slurmctld")
    site.refuses().says("[job-loss]", "Nothing was changed")
    declare(site).converge()
    assert site.job_state("ctl", job) == "RUNNING"
    site.cancel_jobs("ctl")


def test_a_slow_answer_before_the_change_skips_no_check(site, waiting):
    with declare(site, {"KillWait": 31}).held("Lock the cluster, rehearse and check the jobs", "site.yml") as run:
        outcome = stall(site, run)
    assert outcome.ok, outcome.output
    outcome.says("a trial submission by deploy is accepted", "no job or reservation was lost", "a test job ran")


def test_a_hung_slurmctld_is_refused_and_repaired_as_the_message_says(site, waiting):
    before = site.slurm_conf("ctl")
    # slurmctld saves a partition's state within five seconds.
    time.sleep(6)
    with hung(site):
        site.refuses().says("[controller-silent]", "systemctl stop slurmctld", "Nothing was changed")
        site.fails("rotate_keys").says("[controller-silent]")
        assert site.slurm_conf("ctl") == before
        signal(site, "KILL")
    site.sh("ctl", "systemctl stop slurmctld")
    site.converge().says("partition b: keep State=DOWN", "a test job ran")


def test_a_rollback_brings_back_a_slurmctld_that_hangs_after_the_change(site, waiting):
    declare(site, {"KillWait": 32}, slurm_partitions={"c": {"Nodes": "ALL"}}, slurm_proof_timeout=15)
    with site.held("Verify the change", "site.yml") as run, hung(site):
        run.finish().was_undone()
    site.assert_live("KillWait", None)


def test_a_rollback_sees_the_job_that_a_slurmctld_had_started_before_it_hung(site):
    declare(site, slurm_partitions={"c": {"Nodes": "ALL"}}, slurm_proof_timeout=15)
    with site.held("Verify the change", "site.yml") as run:
        site.sh("ctl", "scontrol reconfigure")
        eventually(lambda: site.works("ctl", "scontrol show partition c"))
        job = site.run_job("ctl", "-p c")
        with hung(site):
            run.finish().says("stays in place", f"job {job} ")
    assert site.job_state("ctl", job) == "RUNNING"
    site.cancel_jobs("ctl")
    declare(site).converge()


def test_partitions_and_nodes_stay_closed_through_a_downtime(site, waiting):
    site.sh("ctl", "scontrol update PartitionName=a State=INACTIVE && systemctl stop slurmctld slurmdbd mariadb")
    site.sh("n1", "systemctl stop slurmd")
    site.fails("rotate_keys").says("[cluster-unconverged]")
    outcome = site.converge().says("partition a: keep State=INACTIVE", "partition b: keep State=DOWN")
    assert "add cluster" not in outcome.text
    assert site.sh("ctl", "sinfo -h -p a -o %a") == "inactive"

    site.sh("ctl", "scontrol update PartitionName=a State=UP && scontrol update NodeName=n1 State=DRAIN Reason=fan")
    site.sh("ctl", "systemctl stop slurmctld")
    site.converge()
    assert site.sh("ctl", "sinfo -h -N -p a -o '%a %T %E'") == "up drained fan"
    site.sh("ctl", "scontrol update NodeName=n1 State=RESUME")


def test_a_down_node_that_returns_with_slurmctld_starts_no_job_of_a_closed_partition(site, waiting):
    site.sh("n1", "systemctl stop slurmd")
    site.sh("ctl", "scontrol update NodeName=n1 State=DOWN Reason='Not responding' && systemctl stop slurmctld")
    site.sh("n1", "systemctl start slurmd")
    site.converge()


def test_a_run_that_repairs_munge_goes_ahead_and_opens_no_partition(site, waiting):
    # slurmctld saves a partition's state within five seconds.
    time.sleep(6)
    site.sh("ctl", "systemctl stop munge")
    declare(site, {"KillWait": 34}).converge().says("[controller-silent]", "partition b: keep State=DOWN")
    site.assert_live("KillWait", "34")


def test_a_node_that_has_become_future_is_brought_back(site):
    site.sh("ctl", "scontrol update NodeName=n1 State=FUTURE")
    site.converge().says("bring n1 back from the state FUTURE")
    site.assert_in_service("n1")


def test_a_limit_is_not_set_blindly_while_slurmdbd_is_silent_or_stopped(site):
    job = site.run_job("ctl", "--time=600")
    enforced = {"AccountingStorageEnforce": "limits"}
    declare(site, enforced).converge()
    declare(site, enforced, slurm_accounts={"physics": {"GrpWall": "1"}})
    with hung(site, "slurmdbd"):
        site.refuses().says("[database-silent]", "Nothing was changed")
    site.sh("ctl", "systemctl stop slurmdbd")
    site.refuses().says("[job-loss]", "GrpWall", "Nothing was changed")
    declare(site, enforced).converge()
    assert site.job_state("ctl", job) == "RUNNING"
    site.cancel_jobs("ctl")


def test_an_array_task_that_is_requeued_during_a_change_is_not_lost(site):
    array = site.submit("ctl", "--array=1-5%1")
    eventually(lambda: site.sh("ctl", "squeue -h -t running"))
    declare(site, {"AccountingStorageEnforce": "limits", "KillWait": 33})
    with site.held("Verify the change", "site.yml") as run:
        site.sh("ctl", f"scontrol requeue {array}_1")
        eventually(lambda: f"{array}_1" not in site.sh("ctl", "squeue -h -o %i").split())
        outcome = run.finish()
    assert outcome.ok, outcome.output
    outcome.says("no job or reservation was lost")
    site.cancel_jobs("ctl")


def test_maintenance_of_the_controller_opens_no_partition(site, waiting):
    site.write("more", "[slurm_compute]\nctl\n")
    declare(site, {"AccountingStorageEnforce": "limits"}).converge()
    tasks = site.write("../restart.yml", "- ansible.builtin.shell: systemctl restart slurmctld && sleep 8\n")
    site.succeeds("maintain", "-e", f"slurm_maintain_nodes=ctl slurm_maintain_tasks={tasks}")
