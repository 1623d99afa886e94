"""For each set of package names: install, accounting, a configless node, a second run and upgrades.

A newer release is on offer throughout, and only the last upgrade may install it.
"""

import json
import shutil
from pathlib import Path

import pytest

from lab import redhat
from tests.live import Site, eventually

HOSTS = ("ctl", "n1")
LOCK = "dnf versionlock add $(rpm -qa --qf '%{NAME} ' 'slurm*')"
LOCK_ONE = "dnf versionlock add $(rpm -qf --qf '%{NAME}' /usr/sbin/slurmd)"
EXCLUDE = "echo 'exclude=slurm*' >>/etc/dnf/dnf.conf"
DNF_CONF = "/etc/dnf/dnf.conf"
OWN_EXCLUDES = "excludepkgs=kernel*, mariadb-server"
RELEASE = "dnf versionlock clear && sed -i /^exclude=/d /etc/dnf/dnf.conf"


@pytest.fixture(scope="module", params=redhat.SOURCES)
def site(request, tmp_path_factory):
    site = Site(
        "dnf", shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path_factory.mktemp("dnf") / "site")
    )
    image = site.lab.image_of("ctl")
    site.lab.discard(*HOSTS)
    site.lab.start(image, HOSTS)
    site.source = request.param
    site.variables = {"slurm_package_source": site.source, "slurm_configless": True, "slurm_version": "24.11"}
    site.write("group_vars/all.yml", json.dumps(site.variables))
    offer(site, redhat.VERSIONS[0])
    offer(site, redhat.NEXT_RELEASE)
    site.sh("n1", f"echo '{OWN_EXCLUDES}' >>{DNF_CONF}")
    site.dnf_conf = site.sh("n1", f"cat {DNF_CONF}")
    return site


def offer(site, version):
    for host in HOSTS:
        site.sh(host, redhat.offer(f"{site.source}/{version}"))


def versions(site, host):
    return {*site.sh(host, "rpm -qa --qf '%{VERSION} ' 'slurm*'").split()}


def accounted(site, job):
    return site.sh("ctl", f"sacct -nXP -j {job} -o State")


def test_a_first_run_gives_a_cluster_that_accounts_for_a_job(site):
    site.converge().says("Slurm 24.11", "a test job ran on n1")
    assert [versions(site, host) for host in HOSTS] == [{redhat.VERSIONS[0]}] * 2
    job = site.submit("n1", seconds=0)
    eventually(lambda: accounted(site, job) == "COMPLETED")
    assert not site.works("n1", "ls /etc/slurm/slurm.conf")
    assert not site.works("ctl", "mysql -uslurm -ppassword -e 'select 1'")
    assert site.sh("ctl", "ss -Hltn 'sport = :6820' | awk '{print $4}'") == "127.0.0.1:6820"
    assert all(site.works(host, "logrotate --debug /etc/logrotate.conf") for host in HOSTS)


def test_a_second_run_under_a_job_changes_nothing(site):
    site.run_job("ctl")
    assert site.converge().changed == 0
    site.cancel_jobs("ctl")


def test_a_plain_upgrade_leaves_the_newer_release_and_the_sites_own_excludes(site):
    for host in HOSTS:
        site.sh(host, "dnf -y --best upgrade")
        assert versions(site, host) == {redhat.VERSIONS[0]}
    assert not site.works("n1", "dnf -y install mariadb-server")
    assert site.succeeds("upgrade").says("slurm_version keeps the cluster at 24.11, although 25.05").changed == 0


def test_a_plain_upgrade_would_bring_a_patch_release(site):
    offer(site, redhat.VERSIONS[1])
    for host in HOSTS:
        proposed = site.sh(host, "dnf --assumeno --best upgrade || true")
        assert redhat.VERSIONS[1] in proposed
        assert redhat.NEXT_RELEASE not in proposed


@pytest.mark.parametrize(
    ("keep", "hosts"),
    [(LOCK, HOSTS), (LOCK, ["ctl"]), (LOCK_ONE, ["n1"]), (EXCLUDE, ["ctl"]), (EXCLUDE, ["n1"])],
    ids=["lock-all", "lock-server", "lock-one-package", "exclude-server", "exclude-node"],
)
def test_a_package_that_is_kept_back_is_found_before_any_daemon_stops(site, keep, hosts):
    before = site.started("ctl", "slurmctld"), site.started("n1", "slurmd")
    offer(site, redhat.VERSIONS[1])
    for host in hosts:
        site.sh(host, keep)
    outcome = site.fails("upgrade")
    for host in hosts:
        site.sh(host, RELEASE)
    outcome.says("[upgrade-held]", f"{hosts[0]}: dnf keeps slurm")
    assert (site.started("ctl", "slurmctld"), site.started("n1", "slurmd")) == before
    assert [versions(site, host) for host in HOSTS] == [{redhat.VERSIONS[0]}] * 2


def test_a_lock_that_appears_during_the_run_fails_it_and_no_node_gets_ahead(site):
    with site.held("Stop slurmctld and slurmdbd", "upgrade") as run:
        site.sh("ctl", LOCK)
        outcome = run.finish()
    site.sh("ctl", RELEASE)
    assert not outcome.ok
    outcome.says(f"is {redhat.VERSIONS[0]}-1, not {redhat.VERSIONS[1]}-1")
    assert [versions(site, host) for host in HOSTS] == [{redhat.VERSIONS[0]}] * 2
    assert site.srun("ctl", "-N1") == ["n1"]


def test_an_upgrade_keeps_the_queue_and_the_history(site):
    held = site.submit("ctl", "--hold", seconds=0)
    history = site.sh("ctl", "sacct -nXPa -o JobID,State -s COMPLETED -S now-1hour -E now")
    offer(site, redhat.VERSIONS[1])
    site.succeeds("upgrade").says("Rehearsed: slurmctld started on the new packages", "kept 1 job")
    for host in HOSTS:
        assert versions(site, host) == {redhat.VERSIONS[1]}
    assert site.sh("ctl", "sacct -nXPa -o JobID,State -s COMPLETED -S now-1hour -E now").startswith(history)
    assert not site.works("n1", "ls /etc/slurm/slurm.conf")
    site.sh("ctl", f"scontrol release {held}")
    eventually(lambda: accounted(site, held) == "COMPLETED")


def test_a_host_whose_upgrade_fails_stays_pinned_to_its_release(site):
    before = site.sh("ctl", f"cat {DNF_CONF}")
    with site.held("Stop slurmctld and slurmdbd", "upgrade", "-e", "slurm_version=25.05") as run:
        site.sh("ctl", LOCK)
        outcome = run.finish()
    site.sh("ctl", RELEASE)
    assert not outcome.says(f"not {redhat.NEXT_RELEASE}-1").ok
    assert site.sh("ctl", f"cat {DNF_CONF}") == before


def test_only_the_upgrade_moves_to_the_release_of_slurm_version(site):
    site.write("group_vars/all.yml", json.dumps({**site.variables, "slurm_version": "25.05"}))
    before = site.sh("ctl", f"cat {DNF_CONF}")
    site.converge().says("[version-detected]")
    site.succeeds("upgrade", "--check").says("Rehearsed: slurmctld started on the new packages")
    assert site.sh("ctl", f"cat {DNF_CONF}") == before
    site.succeeds("upgrade").says(f"to {redhat.NEXT_RELEASE}")
    assert [versions(site, host) for host in HOSTS] == [{redhat.NEXT_RELEASE}] * 2
    assert site.sh("ctl", f"cat {DNF_CONF}") != before
    assert "pin Slurm" not in site.converge().text


def test_a_retired_host_has_its_dnf_conf_back(site):
    site.write("retired", "[slurm_retired]\nn1\n[slurm_compute]\nctl")
    site.converge().says("n1: remove the pin")
    assert site.sh("n1", f"cat {DNF_CONF}") == site.dnf_conf
