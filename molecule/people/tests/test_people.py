"""One story, told in order: a term's tickets, each of them one edit or none and one run, while a job runs."""

import json
import re
from datetime import datetime, timedelta

import pytest
import yaml

from lab.directory import Directory
from tests.live import RECORDS, eventually

HOSTS = ("ctl", "n1", "n2")
STUDENTS = [f"student{number:02}" for number in range(40)]
DECLARED = {
    "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"], "SchedulerParameters": ["sched_interval=2"]},
    "slurm_partitions": {"batch": {"Nodes": "ALL", "Default": True, "OverSubscribe": "FORCE:20"}},
    "slurm_accounts": {"physics": {}, "bio": {}},
    "slurm_users": {name: {"accounts": ["physics"]} for name in ("deploy", "ada", "bob", "cy")},
    "slurm_reservations": {
        "repairs": {"StartTime": "now+30days", "Duration": 60, "Users": "root", "Nodes": "ALL", "Flags": "IGNORE_JOBS"},
        "over": {"StartTime": "2020-01-06T09:00", "Duration": 60, "Users": "root", "Nodes": "gone"},
    },
}
REFUSES_EVERY_JOB = """
slurm_config__filter: {JobSubmitPlugins: lua}
slurm_files:
  job_submit.lua:
    content: function slurm_job_submit() return slurm.ERROR end function slurm_job_modify() return slurm.ERROR end
"""
CONFIG, PARTITIONS, ACCOUNTS, USERS, RESERVATIONS = DECLARED.values()


def declare(site):
    site.write("group_vars/all.yml", json.dumps(DECLARED))
    return site


def apply(site, *args):
    """One run of the playbook accounts, after which a second has nothing to do."""
    outcome = declare(site).succeeds("accounts", *args)
    assert_idle(site)
    return outcome


def assert_idle(site):
    history = site.sh("ctl", f"cat {RECORDS}/history.json")
    outcome = site.succeeds("accounts")
    assert outcome.changed == 0, outcome.output
    assert not re.search(r"\bn[12]\b", outcome.output), outcome.output
    assert site.sh("ctl", f"cat {RECORDS}/history.json") == history
    return outcome


def directory(site):
    return Directory(site.lab, "ctl", HOSTS)


def reservations(site):
    lines = site.sh("ctl", "scontrol -o show reservations").splitlines()
    return {row["ReservationName"]: row for line in lines if (row := dict(re.findall(r"(\w+)=(\S*)", line)))}


def as_user(user, command):
    """podman knows only the users in /etc/passwd."""
    return f"cd /; runuser --user {user} -- {command}"


def can_submit(site, user, options=""):
    return site.works("ctl", as_user(user, f"sbatch --test-only --time=5 {options} --wrap true"))


def submit(site, user, options="", seconds=6000):
    command = f"sbatch --parsable -o /dev/null --mem=1 --time=100 {options} --wrap 'sleep {seconds}'"
    return site.sh("ctl", as_user(user, command))


def running(site, user, options=""):
    job = submit(site, user, options)
    eventually(lambda: site.job_state("ctl", job) == "RUNNING")
    return job


@pytest.fixture
def busy(site):
    """The jobs on n1 outlive the test."""
    listed = "squeue -h -w n1 -t R -o %A"
    jobs = site.sh("ctl", listed).split()
    assert len(jobs) >= 3
    yield
    assert set(jobs) <= set(site.sh("ctl", listed).split())


def test_a_first_install_makes_the_reservations(site):
    directory(site).install()
    directory(site).add_users({name: 20000 + n for n, name in enumerate(["ada", "bob", "cy", *STUDENTS])})
    declare(site).fails("accounts").says("[site-first]")
    site.converge()
    assert reservations(site).keys() == {"repairs"}
    assert site.converge().changed == 0
    for user in ("ada", "bob", "cy"):
        running(site, user, "-w n1")


def test_a_course_of_forty_joins_with_a_weekly_reservation(site, busy):
    site.sh("ctl", "scontrol create ReservationName=by_hand StartTime=now+40days Duration=5 Users=root Nodes=n2")
    directory(site).add_group("course", 30000, STUDENTS)
    ACCOUNTS["course"] = {"unix_groups": ["course"]}
    RESERVATIONS["lab"] = {"StartTime": "now", "Duration": "3:00:00", "Flags": ["WEEKLY"], "Accounts": ["course"]}
    RESERVATIONS["lab"]["groups"] = ["classroom"]
    plan_id = declare(site).succeeds("accounts", "--check").line("Plan id:").split()[-1]
    assert "lab" not in reservations(site)
    apply(site, "-e", f"slurm_plan_id={plan_id}")
    assert all(can_submit(site, student, "--reservation=lab") for student in STUDENTS)
    assert not can_submit(site, "ada", "--reservation=lab")
    job = running(site, STUDENTS[0], "--reservation=lab")
    assert site.sh("ctl", f"squeue -h -j {job} -o %N") == "n2"
    assert "Read further details" not in assert_idle(site).output
    site.succeeds("history").says("create the reservation lab")


def test_a_student_leaves_the_group(site, busy):
    directory(site).remove_member("course", STUDENTS[1])
    apply(site)
    assert not can_submit(site, STUDENTS[1])
    assert can_submit(site, STUDENTS[2], "--reservation=lab")


def test_a_user_moves(site, busy):
    USERS["ada"] = {"accounts": ["bio"]}
    apply(site)
    assert not can_submit(site, "ada", "--account=physics")
    assert site.sh("ctl", f"squeue -h -j {submit(site, 'ada', '--hold')} -o %a") == "bio"


def test_a_user_is_suspended(site, busy):
    USERS["bob"]["suspended"] = True
    apply(site)
    assert not can_submit(site, "bob")
    assert can_submit(site, "cy")


def test_a_coordinator_is_named(site, busy):
    job = submit(site, STUDENTS[2], "--hold")
    site.works("ctl", as_user("cy", f"scancel {job}"))
    assert site.job_state("ctl", job) == "PENDING"
    ACCOUNTS["course"]["Coordinators"] = ["cy"]
    apply(site)
    site.sh("ctl", as_user("cy", f"scancel {job}"))
    assert site.job_state("ctl", job) == "CANCELLED"


def test_other_changes_are_neither_applied_nor_in_the_way(site, busy):
    CONFIG.update({"KillWait": 41, "NoSuchSetting": 1})
    PARTITIONS["new"] = {"Nodes": "n2"}
    RESERVATIONS["lab"]["Duration"] = "4:00:00"
    apply(site)
    assert reservations(site)["lab"]["Duration"] == "04:00:00"
    assert site.written("ctl", "KillWait") is None
    del CONFIG["NoSuchSetting"]
    start = f"{datetime.now() + timedelta(days=52):%F}T09:00"
    RESERVATIONS["exam"] = {"StartTime": start, "Duration": 60, "Accounts": "course", "PartitionName": "new"}
    RESERVATIONS["resit"] = {**RESERVATIONS["exam"], "StartTime": start.replace("T09", "T11")}
    declare(site).fails("accounts").says("[site-first]")
    site.converge()
    assert reservations(site)["exam"]["Nodes"] == "n2"


def test_doctor_reports_drift_and_a_run_mends_it(site, busy):
    site.sh("ctl", "scontrol update ReservationName=repairs Users=ada; scontrol delete ReservationName=exam")
    declare(site).play("doctor").says("[reservations-drift]")
    apply(site)
    assert (reservations(site)["repairs"]["Users"], reservations(site)["exam"]["Nodes"]) == ("root", "n2")


def test_one_that_slurm_refuses_holds_up_nothing_else(site, busy):
    RESERVATIONS["clash"] = {"StartTime": "now", "Duration": 60, "Users": "cy", "Nodes": "n1"}
    USERS["bob"]["suspended"] = False
    declare(site).fails("accounts").says("The reservation clash", "IGNORE_JOBS")
    site.assert_unlocked()
    assert can_submit(site, "bob")
    del RESERVATIONS["clash"]
    assert_idle(declare(site))


def test_reservations_leave_a_partition_that_goes_and_come_back_in_a_rollback(site, busy):
    before = reservations(site)
    del PARTITIONS["new"], RESERVATIONS["resit"]
    RESERVATIONS["exam"].update({"PartitionName": "batch", "Nodes": "n2"})
    # Only the trial submission after the change fails.
    broken = declare(site).write("group_vars/slurm_controller.yml", REFUSES_EVERY_JOB)
    site.refuses("-e", "slurm_rehearse=false").was_undone()
    assert reservations(site) == before
    broken.unlink()
    site.converge()
    assert reservations(site).keys() == before.keys() - {"resit"}
    assert reservations(site)["exam"]["PartitionName"] == "batch"
    assert site.converge().changed == 0


def test_adopt_carries_the_reservations_over(site, busy, tmp_path):
    site.succeeds("adopt", "-e", f"adopt_host=ctl adopt_dest={tmp_path}/adopted")
    carried = yaml.safe_load((tmp_path / "adopted/group_vars/slurm_controller.yml").read_text())["slurm_reservations"]
    assert carried.keys() == reservations(site).keys()
    site.write("group_vars/all.yml", json.dumps({**DECLARED, "slurm_reservations": carried}))
    plan = site.succeeds("accounts", "--check").says("record which reservations")
    assert not re.search("(create|update|delete) the reservation", plan.text), plan.output


def test_a_restore_brings_back_the_reservations_with_their_record(site, busy, tmp_path):
    before = reservations(site), site.sh("ctl", f"cat {RECORDS}/reservations.json")
    declare(site).succeeds("backup", "-e", f"slurm_backup_dest={tmp_path}")
    site.sh("ctl", f"systemctl stop slurmctld; rm -r {RECORDS}/reservations.json /var/lib/slurm/slurmctld")
    site.succeeds("restore", "-e", f"slurm_backup_src={next(tmp_path.glob('*.tar'))}")
    assert (reservations(site), site.sh("ctl", f"cat {RECORDS}/reservations.json")) == before
    assert_idle(site)


def test_the_course_ends_only_once_its_jobs_may_go(site, busy):
    del RESERVATIONS["lab"], RESERVATIONS["exam"], ACCOUNTS["course"]
    declare(site).fails("accounts").says("[job-loss]", STUDENTS[0])
    allow = ("-e", "slurm_allow_job_loss=true")
    plan_id = site.fails("accounts", *allow).says("[plan-id-needed]").line("Plan id:").split()[-1]
    assert "lab" in reservations(site)
    site.succeeds("accounts", *allow, "-e", f"slurm_plan_id={plan_id}")
    assert reservations(site).keys() == {"repairs", "by_hand"}
    assert not any(can_submit(site, student) for student in STUDENTS[:5])
