"""A run is killed a moment after it starts a task, and the next run must finish its work."""

import time

import pytest

from tests.playbooks import kill

pytestmark = pytest.mark.usefixtures("job")
HOSTS = ("ctl", "n1", "n2")

# The change stops the controller, reshapes a node and restarts every daemon: the longest way through.
CHANGE_POINTS = [
    ("Have Slurm parse", 0.5),
    ("Stop the daemons that must not", 0),
    ("Stop the daemons that must not", 0.6),
    ("Install the files", 0.45),
    ("go before slurmctld", 0),
    ("go before slurmctld", 0.7),
    ("Restart slurmctld", 0.5),
    ("go after slurmctld", 0),
    ("Prove that the controller", 1),
    ("Record the proven files", 0),
]
ROTATION_POINTS = [
    ("Lock the cluster, and record", 0.4),
    ("Get the keys", 0),
    ("Write the keys", 0.5),
    ("Switch keys", 0),
    ("Switch keys", 0.5),
    ("Switch keys", 0.8),
    ("Make a credential", 0),
    ("Prove that the controller", 0.8),
    ("Discard the old keys", 0.4),
    ("Unlock the cluster", 0),
]


def declare(site, turn):
    site.write("group_vars/all.yml", f"slurm_config: {{MinJobAge: {400 + turn}, AuthInfo: ttl={400 + turn}}}")
    site.write("host_vars/n2.yml", f"slurm_node_config: {{CPUs: {1 + turn % 2}}}")


def kill_at(site, point, playbook):
    process, _ = site.until(point[0], playbook)
    time.sleep(point[1])
    kill(process)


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


@pytest.mark.parametrize("turn", range(len(ROTATION_POINTS)), ids=[f"{task}+{wait}" for task, wait in ROTATION_POINTS])
def test_a_killed_rotation_is_settled_by_either_playbook(site, turn):
    declare(site, len(CHANGE_POINTS) - 1)
    kill_at(site, ROTATION_POINTS[turn], "rotate_keys")
    site.succeeds("rotate_keys" if turn % 3 == 1 else "site.yml")
    assert_whole(site)
