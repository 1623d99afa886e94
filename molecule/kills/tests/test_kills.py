"""A run is killed a moment after it starts a task, and the next run must finish its work."""

import pytest

from tests.live import eventually

pytestmark = pytest.mark.usefixtures("job")
HOSTS = ("ctl", "n1", "n2")

# The change stops the controller, reshapes a node and restarts every daemon: the longest way through.
CHANGE_POINTS = [
    ("Lock the cluster, rehearse and check the jobs", 0.5),
    ("Write the files", 0.45),
    ("Stop slurmctld and write its files", 0),
    ("Stop slurmctld and write its files", 0.6),
    ("Restart the daemons that go before slurmctld", 0),
    ("Restart the daemons that go before slurmctld", 0.7),
    ("Restart slurmctld", 0.5),
    ("Verify the change", 1),
]
ROTATION_POINTS = [
    ("Stage the new keys", 0.5),
    ("Switch to the new keys", 0),
    ("Switch to the new keys", 0.6),
    ("Check the munge key", 0),
    ("Verify the new keys", 0.8),
    ("Discard the old keys", 0.4),
    ("Unlock the cluster", 0),
]


def declare(site, turn, more=""):
    site.write("group_vars/all.yml", f"slurm_config: {{MinJobAge: {400 + turn}, AuthInfo: ttl={400 + turn}, {more}}}")
    site.write("host_vars/n2.yml", f"slurm_node_config: {{CPUs: {1 + turn % 2}}}")


def kill_at(site, point, playbook):
    task, seconds = point
    with site.held(task, playbook) as run:
        run.kill(after=seconds)


def assert_whole(site):
    assert len({(site.slurm_conf(host), site.key(host)) for host in HOSTS}) == 1
    assert {site.sh(host, "ls /etc/munge") for host in HOSTS} == {"munge.key"}
    assert site.sh("ctl", "sinfo -h -N -o '%a %T'").replace("*", "").splitlines() == ["up mixed", "up idle"]
    assert not site.works("ctl", "ls /var/lib/batchyard/lock.json")
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


@pytest.mark.parametrize("turn", range(len(CHANGE_POINTS)), ids=[f"{task}+{wait}" for task, wait in CHANGE_POINTS])
def test_a_killed_change_is_finished_by_the_next_run(site, turn):
    declare(site, turn)
    kill_at(site, CHANGE_POINTS[turn], "site.yml")
    site.converge()
    assert site.setting("ctl", "MinJobAge") == f"{400 + turn} sec"
    assert site.sh("ctl", "sinfo -h -n n2 -o %c") == str(1 + turn % 2)
    assert_whole(site)


def test_a_call_that_outlives_its_run_does_not_finish_the_change(site):
    """A slow epilog keeps the verification busy until after the kill."""
    for node in ("n1", "n2"):
        site.sh(node, "cat >/usr/local/bin/slow && chmod +x /usr/local/bin/slow", stdin="#!/bin/sh\nsleep 3\n")
    declare(site, len(CHANGE_POINTS) - 1, "Epilog: /usr/local/bin/slow")
    with site.held("Verify the change", "site.yml") as run:
        run.kill(after=2.5)
    assert site.works("ctl", "pgrep -x python3")
    eventually(lambda: not site.works("ctl", "pgrep -x python3"))
    assert site.works("ctl", "grep -q pending /var/lib/batchyard/cluster.json")
    declare(site, len(CHANGE_POINTS) - 1)
    site.converge()
    assert_whole(site)


@pytest.mark.parametrize("turn", range(len(ROTATION_POINTS)), ids=[f"{task}+{wait}" for task, wait in ROTATION_POINTS])
def test_a_killed_rotation_is_settled_by_either_playbook(site, turn):
    declare(site, len(CHANGE_POINTS) - 1)
    kill_at(site, ROTATION_POINTS[turn], "rotate_keys")
    site.succeeds("rotate_keys" if turn % 3 == 1 else "site.yml")
    assert_whole(site)


def test_a_change_killed_between_slurmctld_and_slurmd_is_finished_by_the_next_run(site):
    declare(site, len(CHANGE_POINTS) - 1, "MpiDefault: pmi2")
    before = site.started("n2", "slurmd")
    kill_at(site, ("Restart the daemons that go after slurmctld", 0), "site.yml")
    assert site.started("n2", "slurmd") == before
    site.converge()
    assert site.started("n2", "slurmd") != before
    assert site.setting("ctl", "MpiDefault") == "pmi2"
    assert_whole(site)
