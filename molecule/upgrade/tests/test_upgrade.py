"""Debian 12 has one Slurm, so the newer one is its own packages again, with a higher Debian revision."""

import contextlib

import pytest

from tests.live import OFFER_A_NEWER_BUILD

pytestmark = pytest.mark.usefixtures("job")
HOSTS = ("ctl", "n1", "n2")
HOLD = "apt-mark hold slurm-client"
PIN = r"printf 'Package: %s\nPin: version *.lab1\nPin-Priority: -1\n' >/etc/apt/preferences.d/slurm"


@contextlib.contextmanager
def kept_back(site, command, hosts):
    for host in hosts:
        site.sh(host, command)
    try:
        yield
    finally:
        for host in hosts:
            site.sh(host, "apt-mark unhold slurm-client && rm -f /etc/apt/preferences.d/slurm")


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


@pytest.mark.parametrize(
    ("keep", "hosts"),
    [(HOLD, ["ctl"]), (HOLD, ["n2"]), (PIN % "*slurm*", ["ctl"]), (PIN % "slurmd", ["n1"])],
    ids=["hold-server", "hold-node", "pin-server", "pin-one-package"],
)
def test_a_package_that_is_kept_back_is_found_before_any_daemon_stops(site, keep, hosts):
    before = site.started("ctl", "slurmctld")
    with kept_back(site, keep, hosts):
        site.fails("upgrade").says("[upgrade-held]", f"{hosts[0]}: apt keeps")
    assert site.started("ctl", "slurmctld") == before
    assert "lab1" not in [build(site, host) for host in HOSTS]


def test_a_pin_on_every_host_is_the_sites_choice_and_is_named(site):
    with kept_back(site, PIN % "*slurm*", HOSTS):
        assert site.succeeds("upgrade").says("[upgrade-held]").changed == 0


def test_a_pin_that_appears_during_the_run_fails_it_and_no_node_gets_ahead(site):
    with site.held("Stop slurmctld and slurmdbd", "upgrade") as run, kept_back(site, PIN % "*slurm*", ["ctl"]):
        outcome = run.finish()
    assert not outcome.says("After the installation").ok
    assert "lab1" not in [build(site, host) for host in HOSTS]
    assert site.sh("ctl", "systemctl is-active slurmdbd slurmctld").split() == ["active", "active"]
    site.sh("ctl", "rm -r /var/lib/batchyard/backups/*")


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
    assert "job_state" in site.sh("ctl", f"tar -tf {backup}/state.tar.gz").split()
    site.sh("ctl", f"mariadb -e 'create database restored' && mariadb restored <{backup}/accounting.sql")
    assert job in site.sh("ctl", "mariadb -N restored -e 'select id_job from cluster_job_table'").split()
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
