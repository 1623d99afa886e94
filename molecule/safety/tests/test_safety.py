"""After every test the controller is up and the job on n1 is alive."""

import pytest

from tests.costs import counted_converge
from tests.faults import full_disk
from tests.live import assert_hidden, eventually

pytestmark = pytest.mark.usefixtures("job")
HOSTS = ("ctl", "n1", "n2")
OWN_PLAYBOOK = """
    - hosts: all
      gather_facts: false
      tasks:
        - ansible.builtin.import_role: {name: batchyard.cluster.slurm, tasks_from: doctor}
"""


def everything(site):
    return [(site.slurm_conf(host), site.key(host), site.started(host, "slurmd slurmctld munge")) for host in HOSTS]


def test_a_change_that_would_lose_a_job_is_refused_with_nothing_touched(site, job):
    before = everything(site)
    site.write("group_vars/all.yml", "slurm_partitions: {other: {Nodes: ALL, Default: true}}")
    site.refuses().says(f"Removing the partition batch would lose job {job}")
    assert everything(site) == before


def test_a_rehearsal_refuses_what_slurmctld_would_die_of_and_says_what_it_keeps(site):
    before = everything(site)
    site.declare(JobSubmitPlugins="site_policy")
    site.refuses().says("In a rehearsal", "job_submit/site_policy", "all.yml:1: this line", "Nothing was changed")
    site.declare_new("KillWait")
    site.converge("--check").says("Rehearsed: slurmctld started on the new files and kept 1 job")
    assert everything(site) == before


def test_without_a_rehearsal_that_value_is_rolled_back(site):
    before = site.slurm_conf("ctl")
    site.declare(JobSubmitPlugins="site_policy")
    outcome = site.refuses("-e", "slurm_rehearse=false").says("job_submit/site_policy").was_undone()
    assert outcome.output.count("It said:") == 1, outcome.output
    assert site.slurm_conf("ctl") == before
    site.assert_in_service("n1", "n2")
    site.assert_unlocked()


def test_a_full_disk_on_one_node_rolls_the_change_back(site):
    before, old = site.slurm_conf("ctl"), site.written("ctl", "KillWait")
    site.declare_new("KillWait")
    with full_disk(site, "n2"):
        site.refuses().says("No space left on device").names("n2").was_undone()
    site.assert_live("KillWait", old)
    assert {site.slurm_conf(host) for host in HOSTS} == {before}
    site.assert_unlocked()


def test_a_second_run_is_refused_while_the_first_holds_the_lock(site):
    new = site.declare_new("KillWait")
    with site.held("Write the files", "site.yml") as run:
        site.refuses().says("Another run", "is changing the cluster atlas")
        first = run.finish()
    assert first.ok, first.output
    site.assert_live("KillWait", new)
    site.assert_in_service("n1", "n2")
    site.assert_unlocked()


def test_a_one_setting_change_shows_few_tasks_and_calls_few_modules(site):
    new = site.declare_new("KillWait")
    outcome, tasks, calls = counted_converge(site, ["n2"])
    site.assert_live("KillWait", new)
    assert site.written("n2", "KillWait") == new
    assert 1 <= calls["n2"] <= 2, outcome.output
    assert 1 <= tasks <= 10, outcome.output
    outcome.line("Changed:")
    outcome.line("Verified:")


def test_a_rotation_gives_every_host_a_new_key_and_shows_neither(site):
    site.declare()
    old = site.key("ctl")
    short = site.run_job("ctl", "-w n2", seconds=20)
    outcome = site.succeeds("rotate_keys", "-vvv", "--diff")
    (new,) = {site.key(host) for host in HOSTS}
    assert new != old
    assert_hidden(old, outcome.output)
    assert_hidden(new, outcome.output)
    assert site.sh("n1", "ls /etc/munge") == "munge.key"
    eventually(lambda: site.job_state("ctl", short) == "COMPLETED")


def test_doctor_finds_nothing_broken_after_all_that(site):
    site.declare()
    assert site.succeeds("doctor").says("nothing is broken on ctl,n[1-2]").changed == 0


def test_doctor_in_a_users_playbook_names_a_fault_and_does_not_repair_it(site):
    site.declare()
    site.sh("n1", "chmod 600 /etc/slurm/cgroup.conf")
    outcome = site.fails(site.write("../own.yml", OWN_PLAYBOOK))
    outcome.says("n1: /etc/slurm/cgroup.conf should belong to root, with mode 0644")
    assert site.sh("n1", "stat -c %a /etc/slurm/cgroup.conf") == "600"
    site.sh("n1", "chmod 644 /etc/slurm/cgroup.conf")
