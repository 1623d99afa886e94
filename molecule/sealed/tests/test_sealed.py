"""One story, told in order: each test starts from the cluster that the last one left."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.live import eventually
from tests.workload import BASE, BusySite, merged

# Every program notes that it ran, in a file and through a socket.
PROGRAM = """#!/bin/sh
echo "$0" >>/var/tmp/ran
python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("/var/tmp/socket")'
exit 0
"""
LISTENER = """
import os, socket
server = socket.socket(socket.AF_UNIX)
server.bind("/var/tmp/socket")
os.chmod("/var/tmp/socket", 0o777)
server.listen(50)
while True:
    server.accept()
    open("/var/tmp/ran", "a").write("socket\\n")
"""
SUBMIT = """
os.execute("/etc/slurm/mail.sh")
{}
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
"""
SETTINGS = (
    *("SlurmctldPrimaryOnProg", "SlurmctldPrimaryOffProg", "PrologSlurmctld", "EpilogSlurmctld", "RebootProgram"),
    *("SuspendProgram", "ResumeProgram", "ResumeFailProgram", "ResvProlog", "ResvEpilog"),
)
EVERYTHING = {
    "slurm_config": {
        **({} if os.environ.get("LAB_SUITE") == "bookworm" else {"AuthType": "auth/slurm"}),
        "AccountingStorageEnforce": ["limits", "qos"],
        "PriorityType": "priority/multifactor",
        "SuspendTime": 36000,
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": "/var/tmp/jobs.log",
        "SlurmSchedLogFile": "/var/tmp/sched.log",
    },
    "slurm_files": {
        **{f"{name}.sh": {"content": PROGRAM, "setting": name} for name in SETTINGS},
        "mail.sh": {"content": PROGRAM, "setting": "MailProg"},
        "job_submit.lua": {"content": SUBMIT.format("")},
    },
    "slurm_accounts": {"science": {}, "physics": {"Parent": "science"}},
    "slurm_users": {"deploy": {"accounts": {"physics": {}}}},
}


class Everything(BusySite):
    base = merged(BASE, EVERYTHING)

    def slurms_files(self):
        """With inode numbers, which show a socket that was made anew."""
        folders = "/etc/slurm /run/slurm* /run/munge /var/lib/slurm /var/lib/batchyard /var/tmp"
        return self.sh("ctl", f"find {folders} ! -type d ! -name 'heartbeat*' -printf '%p %i %s %T@ %m %u\\n' | sort")

    def leftovers(self):
        """Processes and mounts in other namespaces than the host's own."""
        namespaces = "readlink /proc/[0-9]*/ns/pid /proc/[0-9]*/ns/net | sort -u"
        return self.sh("ctl", f"{namespaces}; grep -c overlay /proc/1/mountinfo; ls /dev/shm")


@pytest.fixture
def site(tmp_path):
    return Everything("sealed", shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path / "inventory"))


def test_a_cluster_with_everything_runs_its_programs(site):
    site.sh("ctl", "install -m 666 /dev/null /var/tmp/ran && cat >/root/listener.py", stdin=LISTENER)
    site.sh("ctl", "systemd-run --quiet python3 /root/listener.py")
    site.change().converge()
    site.run_job("ctl", "-w n1 -p a,b --mail-type=ALL -t 600")
    ran = site.sh("ctl", "cat /var/tmp/ran")
    assert all(name in ran for name in ("mail.sh", "PrologSlurmctld", "PrimaryOnProg", "socket")), ran


def test_a_rehearsal_runs_nothing_outside_the_seal_and_changes_no_live_file(site):
    for event in ("--primary_slurmctld_resumed_operation", "--primary_slurmdbd_failure", "--reconfig"):
        site.sh("ctl", f"strigger --set {event} --flags=PERM --program=/etc/slurm/mail.sh", user="slurm")
    # This job's end sends mail, runs EpilogSlurmctld and writes the job log. The idle n2 is suspended at once.
    # The script keeps slurmctld waiting, and fails unless it has seen its own mark.
    verification = 'os.execute("sleep 3")\nassert(io.open("/var/tmp/ran"):read("*a"):find("mail.sh"))'
    lingering = {"job_submit.lua": {"content": SUBMIT.format(verification)}}
    partitions = {"a": None, "b": None, "r": {"Default": True}}
    site.change(slurm_partitions=partitions, slurm_config={"SuspendTime": 1}, slurm_files=lingering)
    # slurmctld saves all its state at a reconfigure, and then not for five minutes.
    site.sh("ctl", "scontrol reconfigure")
    time.sleep(25)
    site.sh("ctl", ": >/var/tmp/ran")
    before, work, leftovers = site.slurms_files(), site.work(), site.leftovers()
    outcome = site.converge("--check", "-e", "slurm_allow_job_loss=true").says("on the new files and kept 0 jobs")
    assert "not rehearsed" not in outcome.text
    assert site.slurms_files() == before
    assert (site.work(), site.leftovers()) == (work, leftovers)
    assert site.sh("ctl", "cat /var/tmp/ran") == ""
    site.assert_user_can_work()


@pytest.mark.parametrize("victim", ["the run", "ansible-playbook alone", "the module"])
def test_a_killed_rehearsal_leaves_nothing_behind(site, victim):
    before = site.leftovers()
    site.change(slurm_files={"job_submit.lua": {"content": SUBMIT.format('os.execute("sleep 555")')}})
    with site.held("Rehearse the change", "site.yml", "--check") as run:
        run.release()
        eventually(lambda: site.works("ctl", "pgrep -x -f 'sleep 555'"))
        assert site.leftovers() != before
        if victim == "the run":
            run.kill()
        elif victim == "ansible-playbook alone":
            run.send_signal(signal.SIGKILL)
        else:
            site.sh("ctl", "pkill -KILL --oldest -u root -f '^/usr/bin/python3( .*AnsiballZ.*)?$'")
        eventually(lambda: site.leftovers() == before, seconds=10)
    assert not site.works("ctl", "pgrep -x -f 'sleep 555'")


def test_a_qos_that_slurmdbd_has_yet_to_get_is_no_reason_to_refuse(site):
    outcome = site.change(slurm_qos={"short": {"Priority": 5}}, slurm_partitions={"r": {"QOS": "short"}}).converge()
    outcome.says("without the settings that need a database, and kept 1 job")
    site.change().converge()


@pytest.mark.parametrize(
    "limit",
    [
        {"slurm_accounts": {"physics": {"GrpTRESMins": {"cpu": 0}}}},
        {"slurm_accounts": {"science": {"GrpWall": "00:05:00"}}},
        {"slurm_qos": {"normal": {"MaxTRESMins": {"cpu": 10}}}},
    ],
)
def test_a_limit_that_would_end_running_jobs_is_refused(site, limit):
    before = site.work()
    site.change(**limit).refuses().says("would lose job", "Slurm ends running jobs at that limit", "all.yml:")
    assert site.work() == before


def test_a_limit_that_the_jobs_stay_under_goes_through_and_a_stranded_job_is_named(site):
    job = site.submit("ctl", "--hold -t 900")
    limits = {"physics": {"GrpTRESMins": {"cpu": 100000}, "MaxWall": "12:00:00"}}
    site.change(slurm_accounts=limits).converge().says(f"job {job} (deploy, pending) would stay", "MaxWall=12:00:00")


def test_enforcing_a_limit_that_the_database_already_has_is_refused_unless_it_is_safe(site):
    site.change(slurm_config={"AccountingStorageEnforce": ["qos"]}).consents()
    site.sh("ctl", "sacctmgr -i modify account physics set GrpTRESMins=cpu=1")
    site.change().refuses().says("GrpTRESMins=cpu=1 on the account physics would lose job")
    site.sh("ctl", "sacctmgr -i modify account physics set GrpTRESMins=cpu=100")
    before = site.work()
    site.change(slurm_config={"AccountingStorageEnforce": ["safe", "qos"]}).converge()
    time.sleep(35)
    assert site.work() == before
    site.sh("ctl", "sacctmgr -i modify account physics set GrpTRESMins=cpu=-1")
    site.change().converge()


@pytest.mark.parametrize("other", [{}, {"KillWait": 31}])
def test_a_limit_that_locks_users_out_is_taken_back(site, other):
    site.change(slurm_accounts={"physics": {"MaxSubmitJobs": 0}}, slurm_config=other)
    site.refuses().says("no longer accepts a trial submission by deploy", "AssocMaxSubmitJobLimit")
    site.assert_unlocked()
    site.assert_user_can_work("-t 1")


def test_a_change_is_rehearsed_while_a_job_is_in_the_controllers_prolog(site):
    """A restarted slurmctld runs that prolog again, and would then need the job's script."""
    slow_once = {"PrologSlurmctld.sh": {"content": "#!/bin/sh\nmkdir /var/tmp/held && sleep 60\nexit 0\n"}}
    site.clear()
    site.sh("ctl", "mkdir /var/tmp/held")
    site.change(slurm_files=slow_once).converge()
    site.sh("ctl", "rmdir /var/tmp/held")
    job = site.submit("ctl", "-t 1")
    eventually(lambda: site.job_state("ctl", job) == "CONFIGURING")
    site.change(slurm_files=slow_once, slurm_config={"KillWait": 32})
    site.converge("--check").says("on the new files and kept 1 job,")
