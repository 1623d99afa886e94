"""Broken nodes, damaged records and awkward paths that must not stop a change or harm a host."""

import json

import pytest

from tests.faults import corrupt_records, dead_slurmd, full_disk, lost_connection
from tests.live import RECORDS

QUICKLY = ("-e", "slurm_proof_timeout=20")


@pytest.mark.parametrize(
    ("tolerated", "setting", "stage", "fault"),
    [
        (1, "KillWait", "Write the files", full_disk),
        ("50%", "AuthInfo", "Restart the daemons that go before slurmctld", dead_slurmd),
    ],
)
def test_a_tolerated_failure_is_left_behind_and_catches_up(site, job, tolerated, setting, stage, fault):
    new = site.declare_new(setting)
    tolerance = json.dumps({"slurm_tolerated_failures": tolerated})
    with site.held(stage, "site.yml", *QUICKLY, "-e", tolerance) as run, fault(site, "n2"):
        outcome = run.finish()
    assert outcome.ok, outcome.output
    site.assert_live(setting, new)
    site.assert_not_updated(outcome, "n2")
    site.assert_unlocked()
    site.converge()
    site.assert_in_service("n1", "n2")


@pytest.mark.parametrize(("setting", "fault"), [("AuthInfo", dead_slurmd), ("KillWait", lost_connection)])
def test_a_node_that_was_broken_before_the_run_does_not_fail_it(site, job, setting, fault):
    new = site.declare_new(setting)
    with fault(site, "n2"):
        site.converge(*QUICKLY).names("n2")
    site.assert_live(setting, new)
    site.converge()
    site.assert_in_service("n1", "n2")


def test_records_that_were_corrupt_before_the_run_are_replaced(site, job):
    new = site.declare_new("KillWait")
    with corrupt_records(site, "ctl"), corrupt_records(site, "n2"):
        site.converge()
    site.assert_live("KillWait", new)
    site.assert_in_service("n1", "n2")
    for host in ("ctl", "n2"):
        for record in ("previous", "host"):
            assert "format" in json.loads(site.sh(host, f"cat {RECORDS}/{record}.json"))


def test_a_damaged_lock_is_named_and_can_be_broken(site, job):
    old, new = site.written("ctl", "KillWait"), site.declare_new("KillWait")
    lock = {"format": 1, "run": "earlier", "user": "someone", "machine": "elsewhere", "pid": 1}
    site.sh("ctl", f"cat >{RECORDS}/lock.json", stdin=json.dumps(lock))
    try:
        site.refuses().says("lock.json is damaged")
        site.assert_live("KillWait", old)
        site.converge("-e", "slurm_break_lock=true")
        site.assert_live("KillWait", new)
        site.assert_unlocked()
    finally:
        site.sh("ctl", f"rm -f {RECORDS}/lock.json")


def test_a_file_becomes_a_folder_and_a_file_again(site, job):
    site.declare()
    for turn, name in enumerate(("prolog", "prolog/10.sh", "prolog")):
        script = {"setting": "Prolog", "content": f"#!/bin/sh\ntouch /tmp/prolog-{turn}.$SLURM_JOB_ID\n"}
        for group in ("slurm_controller", "slurm_compute"):
            site.write(f"group_vars/{group}.yml", json.dumps({"slurm_files": {name: script}}))
        site.converge()
        assert site.sh("ctl", "scontrol show config | awk '$1 ~ /^Prolog(.0.)?$/ {print $3}'") == f"/etc/slurm/{name}"
        number = site.sh("ctl", "timeout 60 srun -w n2 printenv SLURM_JOB_ID")
        assert site.works("n2", f"test -e /tmp/prolog-{turn}.{number}")


def test_tmp_as_a_log_file_keeps_its_mode(site, job):
    site.declare(SlurmdLogFile="/tmp/")
    # Whether slurmd runs without a log is for Slurm to say.
    site.play("site.yml", *QUICKLY).says("path-foreign")
    assert {site.sh(host, "stat -c '%a %U' /tmp") for host in ("ctl", "n1", "n2")} == {"1777 root"}
    site.declare()
    site.converge()
    site.assert_in_service("n1", "n2")


def test_a_directory_of_the_sites_own_keeps_its_owner_and_mode(site):
    """Comes last, because a new SlurmdSpoolDir needs an empty queue."""
    site.cancel_jobs("ctl")
    for node in ("n1", "n2"):
        site.sh(node, "install -d -o deploy -g deploy -m 775 /srv/site && echo ours >/srv/site/notes")
    site.declare(SlurmdSpoolDir="/srv/site")
    # slurmd sets its spool directory to 0755 whenever it starts, so the mode is read before that.
    with site.held("Restart the daemons that go before slurmctld", "site.yml") as run:
        assert site.written("n2", "SlurmdSpoolDir") == "/srv/site"
        assert site.sh("n2", "stat -c '%a %U:%G' /srv/site") == "775 deploy:deploy"
        outcome = run.finish()
    assert outcome.ok, outcome.output
    assert site.sh("n2", "stat -c %U:%G /srv/site && cat /srv/site/notes").split() == ["deploy:deploy", "ours"]
    site.assert_in_service("n1", "n2")
