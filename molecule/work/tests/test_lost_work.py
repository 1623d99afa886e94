"""Changes that lose work are refused: by the rules, by the rehearsal, or else by the count afterwards."""

import time

import pytest

from tests.live import eventually

NO_REHEARSAL = ("-e", "slurm_rehearse=false")
CONSENT = ("-e", "slurm_allow_job_loss=true")


def second_partition_goes(site):
    job = site.run_job("ctl", "-p a,b")
    site.change(slurm_partitions={"b": None})
    return f"job {job} (deploy, running)"


def node_is_declared_down(site):
    jobs = [site.run_job("ctl", "-w n1") for _ in range(2)]
    site.change(nodes={"n1": {"State": "DOWN"}})
    return [f"{job} (deploy, running)" for job in jobs]


def job_count_is_lowered(site):
    site.change(slurm_config={"MaxJobCount": 20000}).converge()
    arrays = [site.submit("ctl", "--hold --array=1-1000") for _ in range(10)]
    site.change(slurm_config={"MaxJobCount": 2500})
    return f"{arrays[-1]}_[1-1000] (deploy, pending)"


def reserved_partition_goes(site):
    site.reserve("course", "StartTime=now+1day Users=deploy PartitionName=r Nodes=n2")
    site.change(slurm_partitions={"r": None})
    return "the reservation course"


CASES = (second_partition_goes, node_is_declared_down, job_count_is_lowered, reserved_partition_goes)


def named(case, site):
    names = case(site)
    return [names] if isinstance(names, str) else names


@pytest.mark.parametrize("case", CASES)
def test_the_rules_and_the_rehearsal_each_refuse_it_alone(site, case, tmp_path):
    names = named(case, site)
    before = site.work(), site.slurm_conf("n1")
    site.refuses(*NO_REHEARSAL).says(*names, "slurm_allow_job_loss")
    site.without_rules(tmp_path)
    # Slurm 22.05 keeps the jobs past MaxJobCount, and takes no new one.
    if case is job_count_is_lowered and "22.05" in site.sh("ctl", "sinfo -V"):
        names = ["the queue is full"]
    site.refuses("--check").says("In a rehearsal", *names)
    site.refuses().says("In a rehearsal", *names, "Nothing was changed")
    assert (site.work(), site.slurm_conf("n1")) == before


@pytest.mark.parametrize("case", [node_is_declared_down, reserved_partition_goes])
def test_work_that_is_lost_all_the_same_is_named_and_never_called_undone(site, case, tmp_path):
    names, before = named(case, site), site.slurm_conf("ctl")
    outcome = site.without_rules(tmp_path).refuses(*NO_REHEARSAL).says("The change has lost", *names)
    assert "undone" not in outcome.text
    assert all(name in outcome.line("Lost:") for name in names)
    assert site.slurm_conf("ctl") == before
    site.clear()
    site.assert_in_service("n1", "n2")


def test_with_consent_the_jobs_that_would_be_lost_are_cancelled_and_no_others(site):
    kept = site.run_job("ctl", "-p a")
    (name,) = named(second_partition_goes, site)
    array = site.submit("ctl", "-p b --hold --array=1-9:2%2")
    site.converge(*CONSENT).says(name, f"{array}_[1", "Cancelled jobs")
    assert [line.split()[0] for line in site.work()[0].splitlines()] == [kept]


def test_a_wait_lets_the_jobs_that_the_rehearsal_lost_end_first(site):
    job = site.run_job("ctl", "-p a,b", seconds=20)
    site.change(slurm_partitions={"b": None}).converge("-e", "slurm_drain_timeout=90").says("first waits up to 90")
    assert site.job_state("ctl", job) == "COMPLETED"


def test_a_harmless_change_goes_through_and_says_what_was_kept(site):
    site.run_job("ctl", "-p a")
    site.submit("ctl", "--hold --array=1-50")
    site.reserve("course", "StartTime=now+1day Users=deploy Nodes=n2 Flags=IGNORE_JOBS")
    before = site.work()
    site.change(slurm_partitions={"b": None})
    kept = "kept 51 jobs, 1 reservation, 2 nodes and 2 partitions. It dropped the partition b."
    site.converge("--check").says(f"Rehearsed: slurmctld started on the new files and {kept}")
    site.converge().says(kept, "no job or reservation was lost")
    assert site.work() == before


def test_a_pending_job_that_has_room_does_not_disturb_the_rehearsal(site):
    """Only the rehearsal's slurmctld knows nothing of the closed partition. The script keeps it running for a while."""
    site.sh("ctl", "scontrol update PartitionName=b State=DOWN")
    site.submit("ctl", "-p b --no-requeue")
    slow = 'function slurm_job_submit() os.execute("sleep 1.5") return 0 end function slurm_job_modify() return 0 end'
    site.change(slurm_files={"job_submit.lua": {"content": slow}})
    site.converge("--check").says("kept 1 job")
    site.clear()
    site.sh("ctl", "scontrol update PartitionName=b State=UP")


def test_jobs_that_end_during_a_change_are_not_lost(site):
    jobs = [site.run_job("ctl"), site.run_job("ctl"), site.submit("ctl", "--hold --array=1-9")]
    site.change(slurm_config={"KillWait": 31})
    with site.held("Write the files", "site.yml") as run:
        site.sh("ctl", f"scancel {jobs[0]} {jobs[2]}_[3-5] && scontrol requeuehold {jobs[1]}")
        outcome = run.finish()
    assert outcome.ok, outcome.output


def test_a_value_that_kills_slurmctld_is_refused_at_its_line_with_nothing_restarted(site):
    before = site.started("ctl", "slurmctld"), site.slurm_conf("ctl")
    site.change(slurm_config={"KillWait": 31, "JobSubmitPlugins": "site_policy"})
    for options in (["--check"], []):
        outcome = site.refuses(*options).says("job_submit/site_policy", "all.yml:6: this line changes: JobSubmit")
        assert "this line changes: KillWait" not in outcome.text
    assert (site.started("ctl", "slurmctld"), site.slurm_conf("ctl")) == before


def test_a_time_out_that_healthy_nodes_miss_is_refused(site):
    job = site.run_job("ctl")
    site.change(slurm_config={"SlurmdTimeout": 1}).refuses().says("takes a healthy node down", f"job {job}")
    site.change(slurm_config={"SlurmdTimeout": 10}).converge()
    time.sleep(25)
    assert site.job_state("ctl", job) == "RUNNING"


def test_a_job_keeps_the_time_that_it_may_run_past_its_reservation(site):
    site.change(slurm_config={"ResvOverRun": 60}).converge()
    site.reserve("course", "StartTime=now Duration=30 Users=deploy Nodes=n2 Flags=IGNORE_JOBS")
    job = site.run_job("ctl", "--reservation=course --time=20")
    site.sh("ctl", "scontrol update ReservationName=course Duration=10")
    site.change(slurm_config={"ResvOverRun": 0}).refuses().says("lower ResvOverRun", f"job {job}")
    site.change(slurm_config={"ResvOverRun": 30}).converge()
    assert site.job_state("ctl", job) == "RUNNING"


def test_a_node_keeps_the_memory_that_its_jobs_hold(site):
    job = site.run_job("ctl", "-w n1 --mem=4000")
    site.change(nodes={"n1": {"RealMemory": 1500}}).refuses().says("less memory than its jobs hold", f"job {job}")
    site.change(nodes={"n1": {"RealMemory": 4500}}).converge()
    assert site.job_state("ctl", job) == "RUNNING"


@pytest.mark.parametrize(
    ("options", "change", "cause"),
    [
        ("-t 120", {"MaxTime": "01:00:00"}, "MaxTime=01:00:00"),
        ("", {"AllowGroups": "nobody_is_here"}, "AllowGroups=nobody_is_here"),
        ("-w n1", {"Nodes": "n2"}, "the partition b"),
        ("", {"State": "INACTIVE"}, "State=INACTIVE"),
    ],
)
def test_pending_jobs_that_would_never_start_are_named(site, options, change, cause):
    job = site.submit("ctl", f"-p b --hold {options}")
    free = site.submit("ctl", f"-p a,b --hold {options}")
    outcome = site.change(slurm_partitions={"b": change}).converge()
    outcome.says(f"job {job} (deploy, pending) would stay in the queue and never start: {cause}")
    # Slurm agrees about both.
    site.sh("ctl", f"scontrol release {job}; scontrol release {free}")
    eventually(lambda: site.job_state("ctl", free) == "RUNNING", seconds=70)
    assert site.job_state("ctl", job) == "PENDING"


def test_squeue_variables_in_roots_environment_hide_no_job(site):
    job = site.run_job("ctl", "-p b")
    site.change(slurm_partitions={"b": None})
    play = "[{hosts: all, gather_facts: false, environment: {SQUEUE_USERS: root}, roles: [batchyard.cluster.slurm]}]"
    site.fails(site.write("../own.yml", play)).says(f"Removing the partition b would lose job {job}")


def test_where_it_cannot_be_sealed_the_rehearsal_is_skipped_with_a_warning(site):
    python = "/usr/local/bin/python-without-namespaces"
    wrapper = '#!/bin/sh\nexec setpriv --bounding-set=-sys_admin /usr/bin/python3 "$@"\n'
    site.sh("ctl", f"cat >{python} && chmod 755 {python}", stdin=wrapper)
    site.write("host_vars/ctl.yml", f"ansible_python_interpreter: {python}")
    outcome = site.change(slurm_config={"KillWait": 31}).converge()
    outcome.says("Warning: The change was not rehearsed, because root may not create namespaces")
