"""A change after which only root could work is rolled back."""

import os
import re

import pytest

ONLY_ROOT = """
function slurm_job_submit(job, partitions, uid)
  if uid == 0 or job.comment == "approved" then return slurm.SUCCESS end
  slurm.log_user("Ask the help desk")
  return slurm.ERROR
end
function slurm_job_modify() return slurm.SUCCESS end
"""
POLICY = {"job_submit.lua": {"content": ONLY_ROOT}}
# With any job_submit.lua the plan cannot be sure, and leaves a lockout to the rehearsal and the trials.
OPEN_POLICY = {"job_submit.lua": {"content": ONLY_ROOT.replace("uid == 0", "true")}}


def prolog(status):
    return {"prolog.sh": {"content": f"#!/bin/sh\nexit {status}\n", "setting": "Prolog"}}


def test_a_submit_filter_that_refuses_all_users_is_rolled_back_unless_it_is_meant(site):
    # Slurm still lists this run's test job, whose user must not stand for the people.
    site.change(slurm_config={"KillWait": 33}).converge().says("as the user nobody")
    site.change().converge()
    outcome = site.change(slurm_files=POLICY).refuses().was_undone()
    outcome.says("no longer accepts a trial submission by deploy", "Ask the help desk", "slurm_files.job_submit.lua")
    site.assert_user_can_work()
    site.converge("-e", "slurm_allow_lockout=true").says("slurm_allow_lockout permits it")
    site.change().converge().says("No trial submission was accepted even before")
    site.change(slurm_files=POLICY, slurm_proof_job="--comment=approved", slurm_proof_user="deploy")
    site.converge().says("a trial submission by deploy is accepted", "a test job ran")
    assert site.sh("ctl", "squeue -h -t all -n batchyard-proof -S i -o %u | tail -1") == "deploy"
    site.change().converge()


def test_a_default_memory_that_no_node_has_is_rolled_back(site):
    site.change(slurm_config={"DefMemPerCPU": 400000}, slurm_files=OPEN_POLICY)
    site.refuses().says("cannot be known", "In a rehearsal", "Nothing was changed")
    site.refuses("-e", "slurm_rehearse=false").was_undone().says("trial submission")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"slurm_config": {"MaxMemPerNode": 1}}, "MaxMemPerLimit|PartitionConfig"),
        ({"slurm_config": {"MaxMemPerCPU": 1}}, "Requested node configuration is not available"),
        (
            {"slurm_config": {"MaxMemPerNode": 1, "EnforcePartLimits": "ALL", "DisableRootJobs": True}},
            "Requested partition configuration not available now",
        ),
        ({"slurm_partitions": {name: {"MaxNodes": 0} for name in "abr"}}, "PartitionConfig"),
    ],
)
def test_a_limit_under_which_a_trial_is_accepted_and_no_job_starts_is_refused(site, change, reason):
    site.change(**change).refuses().says("[users-locked-out]")
    outcome = site.change(**change, slurm_files=OPEN_POLICY).refuses().says("Nothing was changed")
    assert re.search(rf"would start in no partition \(({reason})\)", outcome.text), outcome.output


def test_one_partition_that_still_starts_jobs_is_enough(site):
    site.change(slurm_partitions={"a": {"AllocNodes": "n1"}, "b": {"MaxMemPerNode": 1}}).converge()
    site.assert_user_can_work("-p r")
    site.change().converge()


def test_a_change_that_itself_closes_the_partitions_stands(site):
    closed = {"a": {"State": "INACTIVE"}, "b": {"State": "DOWN"}, "r": {"State": "DRAIN"}}
    site.change(slurm_partitions=closed).converge().says("because the change restricts partitions")
    site.change().converge()


def test_closing_one_partition_does_not_excuse_a_lockout_from_the_others(site):
    site.change(slurm_partitions={"a": {"AllowGroups": "root"}}, slurm_files=POLICY).refuses().was_undone()


def test_a_default_partition_that_takes_no_job_any_more_needs_consent(site):
    site.change(slurm_partitions={"a": {"DefMemPerCPU": 400000}}).refuses().says("[users-locked-out]")
    outcome = site.converge("-e", "slurm_allow_lockout=true")
    outcome.says("A job that names no partition is no longer accepted")
    site.change().converge()


def test_the_test_job_preempts_nobody(site):
    preemption = {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}
    variables = {"slurm_partitions": {"a": {"PriorityTier": 9, "OverSubscribe": "EXCLUSIVE"}}}
    site.change(slurm_config=preemption, **variables).converge()
    job = site.run_job("ctl", "-p b -N2")
    site.change(slurm_config={**preemption, "KillWait": 31}, **variables).converge().says("a test job ran")
    assert site.job_state("ctl", job) == "RUNNING"


@pytest.mark.skipif(os.environ.get("LAB_SUITE") == "bookworm", reason="Slurm 22.05 binds jobs without the capability")
def test_the_test_user_meets_a_fault_that_root_does_not(site):
    """The nodes of this lab lack CAP_SYS_NICE, so slurmstepd can bind only root's jobs."""
    site.change(slurm_config={"TaskPlugin": "task/affinity"})
    site.refuses().says("could not run a test job on", "batch job complete failure")
    site.assert_unlocked()
    site.assert_user_can_work()


def test_an_unknown_test_user_is_refused(site):
    site.change(slurm_proof_user="nobody_here", slurm_config={"KillWait": 31})
    site.refuses().says("slurm_proof_user is nobody_here", "Nothing was changed")


@pytest.mark.parametrize("situation", ["no node is idle", "maintenance"])
def test_a_failing_prolog_is_found_by_the_test_job(site, situation):
    if situation == "maintenance":
        site.reserve("service", "StartTime=now Users=nobody Nodes=ALL Flags=MAINT")
    else:
        site.run_job("ctl", "-N2")
        site.submit("ctl", "-N2 --exclusive")
    before = site.work()
    site.change(slurm_files=prolog(1)).refuses().was_undone().says("Prolog error")
    site.change(slurm_files=prolog(0), slurm_proof_user="deploy").converge().says("a test job ran")
    assert site.work() == before
    assert not site.sh("ctl", "sinfo -h -R")


@pytest.mark.skipif(os.environ.get("LAB_SUITE") == "bookworm", reason="Slurm 22.05 rereads its files in place")
def test_a_slurmd_that_hangs_in_a_reconfigure_does_not_block_the_rollback(site):
    """It reads its own log as plugstack.conf, and logs each line as an error. A link hides that from validation."""
    log, link = "/var/log/slurm/loop", "/var/log/slurm/link"
    for node in ("n1", "n2"):
        site.sh(node, f"ln -sf {log} {link}")
    job = site.run_job("ctl", "-w n1")
    site.change(slurm_config={"PlugStackConfig": link, "SlurmdLogFile": log}, slurm_proof_timeout=8)
    assert "Not updated" not in site.refuses().was_undone().text
    assert site.job_state("ctl", job) == "RUNNING"
    site.assert_in_service("n1", "n2")


def test_a_shared_folder_named_as_a_log_keeps_its_mode(site):
    site.change(slurm_config={"SlurmdLogFile": "/tmp/"}).play("site.yml").says("/tmp")
    assert site.sh("n1", "stat -c %a /tmp") == "1777"
