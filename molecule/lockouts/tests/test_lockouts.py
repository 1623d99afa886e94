"""One story, told in order. What a plan says of users and jobs is compared with what Slurm then does to them."""

import json
import time

from tests.live import eventually
from tests.workload import merged

USERS = ("ada", "bob", "cy")
BASE = {
    "slurm_config": {
        "AccountingStorageEnforce": ["limits", "qos"],
        "DefMemPerCPU": 10,
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=2,bf_interval=2",
    },
    "slurm_partitions": {
        "batch": {"Nodes": "ALL", "Default": True, "OverSubscribe": "FORCE:20"},
        "own": {"Nodes": "ALL", "AllowAccounts": "genomics"},
    },
    "slurm_qos": {"high": {}},
    "slurm_accounts": {
        "science": {},
        "physics": {"Parent": "science", "QOS": ["normal", "high"]},
        "genomics": {"Parent": "science"},
    },
    "slurm_users": {"ada": {"accounts": ["physics"]}, "bob": {"accounts": ["genomics"]}},
}


def change(site, **variables):
    site.write("group_vars/all.yml", json.dumps(merged(BASE, variables), indent=1))
    return site


def submit(site, user, options=""):
    """The job's number, or nothing where it is refused."""
    done = site.lab.run("ctl", f"cd /; sbatch --parsable -o /dev/null {options} --wrap true", user)
    return done.stdout.strip()


def runs(site, user, options=""):
    job = submit(site, user, options)
    return job and eventually(lambda: site.job_state("ctl", job) == "COMPLETED")


def waits(site, job, reason):
    eventually(lambda: reason in site.sh("ctl", f"squeue -h -t PENDING -j {job} -o %r"), seconds=70)
    site.sh("ctl", f"scancel {job}")


def test_a_first_install_is_refused_only_for_a_name_that_opens_a_partition(site):
    for host in ("ctl", "n1"):
        site.sh(host, "; ".join(f"useradd -M -u {3000 + number} {name}" for number, name in enumerate(USERS)))
        site.sh(host, "groupadd -g 3100 lab; usermod -g lab ada")
    change(site, slurm_partitions={"batch": {"DenyAccounts": "genomix"}}).refuses().says("[accounts-invalid]")
    outcome = change(site).converge()
    assert "[users-" not in outcome.text and "access:" not in outcome.text
    assert runs(site, "ada") and runs(site, "bob", "-p own")


def test_a_limit_of_no_jobs_on_the_parent_of_all_accounts_needs_consent(site):
    change(site, slurm_accounts={"science": {"MaxJobs": 0}})
    site.refuses().says("[users-locked-out]", "ada, bob", "MaxJobs=0 on the account science")
    site.fails("accounts").says("[users-locked-out]")
    assert runs(site, "ada")
    site.converge("-e", "slurm_allow_lockout=true").says("slurm_allow_lockout permits it")
    waits(site, submit(site, "ada"), "AssocMaxJobsLimit")


def test_one_user_who_is_locked_out_is_named(site):
    change(site).converge().says("for ada, bob, a job without options can now start")
    outcome = change(site, slurm_accounts={"genomics": {"MaxSubmitJobs": 0}}).succeeds("accounts")
    outcome.says("[users-stopped]", "for bob, no job can start")
    assert runs(site, "ada") and not submit(site, "bob")


def test_a_pending_job_whose_qos_is_taken_is_named(site):
    job, other = (submit(site, "ada", f"--hold --qos={qos}") for qos in ("high", "normal"))
    outcome = change(site, slurm_accounts={"physics": {"QOS": ["normal"]}}).converge()
    outcome.says("[jobs-stranded]", f"job {job} (ada, pending)", "InvalidQOS", "ada loses the QOS high")
    site.sh("ctl", f"scontrol release {job}; scontrol release {other}")
    eventually(lambda: site.job_state("ctl", other) == "COMPLETED")
    waits(site, job, "InvalidQOS")


def test_a_name_is_judged_with_the_rows_that_were_made_by_hand(site):
    site.sh("ctl", "sacctmgr -i add account guests; sacctmgr -i add user cy account=guests")
    for key in ("AllowAccounts", "DenyAccounts"):
        change(site, slurm_partitions={"own": {"AllowAccounts": None, key: "gests"}})
        outcome = site.play("site.yml", "--check")
        outcome.says("Did you mean guests?")
        admits_more = key == "DenyAccounts" or not site.sh("ctl", "scontrol --version").count(" 22.05")
        assert ("[accounts-invalid]" in outcome.text) == admits_more
    outcome = change(site, slurm_partitions={"own": {"AllowAccounts": "guests"}}).converge()
    outcome.says("cy gains the partition own", "bob loses the partition own")
    assert "[name-unknown]" not in outcome.text
    assert runs(site, "cy", "-p own")


def test_unix_groups_decide_who_keeps_a_partition(site):
    change(site, slurm_partitions={"batch": {"AllowGroups": "labb"}}).refuses().says("[users-locked-out]")
    outcome = change(site, slurm_partitions={"batch": {"AllowGroups": "lab"}}).converge()
    outcome.says("[users-stopped]", "for cy, no job can start")
    assert runs(site, "ada")
    if job := submit(site, "cy"):
        waits(site, job, "not in group permitted")


def test_a_default_qos_outside_its_list_is_refused_as_slurmdbd_would(site):
    change(site, slurm_accounts={"genomics": {"DefaultQOS": "high"}}).refuses().says("[accounts-invalid]", "DefaultQOS")
    site.lab.run("ctl", "sacctmgr -i modify account genomics set DefaultQOS=high")
    assert "high" not in site.sh("ctl", "sacctmgr -nP show association account=genomics format=DefaultQOS")


def test_a_heterogeneous_job_that_the_builtin_scheduler_never_starts_is_named(site):
    site.sh("ctl", "scontrol update NodeName=n1 State=DRAIN Reason=test")
    job = submit(site, "ada", "-n1 : -n1")
    outcome = change(site, slurm_config={"SchedulerType": "sched/builtin"}).converge()
    outcome.says("[jobs-stranded]", f"{job}+0", "starts no heterogeneous job")
    site.sh("ctl", "scontrol update NodeName=n1 State=RESUME")
    eventually(lambda: site.sh("ctl", "sinfo -h -o %T | sort -u") == "idle")
    # Three rounds of the scheduler.
    time.sleep(6)
    assert set(site.sh("ctl", f"squeue -h -j {job} -o %T").split()) == {"PENDING"}
    site.sh("ctl", f"scancel {job}")


def test_closing_every_partition_needs_no_consent(site):
    closed = {name: {"State": "DOWN"} for name in BASE["slurm_partitions"]}
    change(site, slurm_partitions=closed).converge().says("[users-stopped]")
    waits(site, submit(site, "ada"), "PartitionDown")
    change(site).converge()
    assert runs(site, "ada")
