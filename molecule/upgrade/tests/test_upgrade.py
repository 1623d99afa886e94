"""Debian 12 has one Slurm, so the newer one is its own packages again, with a higher Debian revision."""

import pytest

from tests.live import OFFER_A_NEWER_BUILD

pytestmark = pytest.mark.usefixtures("job")
HOSTS = ("ctl", "n1", "n2")


def build(site, host):
    return site.sh(host, "dpkg-query -W -f '${Version}' slurmd").rpartition(".")[2]


def started_at(site, host, unit):
    """Containers share one monotonic clock."""
    return int(site.sh(host, f"systemctl show --value -p ExecMainStartTimestampMonotonic {unit}"))


def test_a_jump_outside_the_window_is_refused(site):
    before = site.started("ctl", "slurmctld")
    for host in HOSTS:
        site.sh(
            host, "grep -m1 bookworm /etc/apt/sources.list | sed s/bookworm/trixie/ >/etc/apt/sources.list.d/13.list"
        )
    site.fails("upgrade").says("Slurm 22.05 to 24.11 is outside Slurm's upgrade window. Go through 23.11 first.")
    assert site.started("ctl", "slurmctld") == before
    for host in HOSTS:
        site.sh(host, "rm /etc/apt/sources.list.d/13.list")


def test_a_backup_that_cannot_be_made_upgrades_nothing_and_leaves_the_daemons_running(site):
    site.succeeds("upgrade").says("offer no newer Slurm")
    for host in HOSTS:
        site.sh(host, "sh", stdin=OFFER_A_NEWER_BUILD)
    with site.held("Stop slurmctld and slurmdbd", "upgrade") as run:
        site.sh("ctl", "rmdir /var/lib/batchyard/backups && touch /var/lib/batchyard/backups")
        run.finish().says("Nothing was upgraded", "the backup failed")
    before = site.started("ctl", "slurmctld")
    site.fails("upgrade").says("/var/lib/batchyard/backups", "Nothing was changed.")
    assert site.started("ctl", "slurmctld") == before
    site.sh("ctl", "rm /var/lib/batchyard/backups")
    assert "lab1" not in [build(site, host) for host in HOSTS]
    assert site.sh("ctl", "systemctl is-active slurmdbd slurmctld").split() == ["active", "active"]
    assert not site.works("ctl", "ls /var/lib/batchyard/lock.json")


def test_the_upgrade_backs_up_and_goes_in_order_and_leaves_a_busy_node(site, job):
    before = started_at(site, "n2", "slurmd")
    outcome = site.succeeds("upgrade", "-vvv", "-e", "slurm_upgrade_batch=1").says(
        "n1 was not upgraded, because jobs still run there"
    )
    outcome.says("Rehearsed: slurmctld started on the new packages")
    assert [build(site, host) == "lab1" for host in HOSTS] == [True, False, True]
    order = [started_at(site, *daemon) for daemon in (("ctl", "slurmdbd"), ("ctl", "slurmctld"), ("n2", "slurmd"))]
    assert [before, *order] == sorted([before, *order])
    assert site.sh("ctl", "sinfo -h -N -o %E").split() == ["none", "none"]
    assert site.sh("ctl", "sed -n s/^StoragePass=//p /etc/slurm/slurmdbd.conf") not in outcome.output

    backup = site.sh("ctl", "ls -d /var/lib/batchyard/backups/*")
    assert "./job_state" in site.sh("ctl", f"tar -tf {backup}/state.tar.gz").split()
    site.sh("ctl", f"mariadb -e 'create database restored' && mariadb restored <{backup}/accounting.sql")
    assert job in site.sh("ctl", "mariadb -N restored -e 'select id_job from cluster_job_table'").split()
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
