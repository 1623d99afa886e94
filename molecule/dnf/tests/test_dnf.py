"""For each set of package names: install, accounting, a configless node, a second run and an upgrade."""

import json
import shutil
from pathlib import Path

import pytest

from lab import redhat
from tests.live import Site, eventually

HOSTS = ("ctl", "n1")


@pytest.fixture(scope="module", params=redhat.SOURCES)
def site(request, tmp_path_factory):
    site = Site(
        "dnf", shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path_factory.mktemp("dnf") / "site")
    )
    image = site.lab.image_of("ctl")
    site.lab.discard(*HOSTS)
    site.lab.start(image, HOSTS)
    site.source = request.param
    site.variables = {"slurm_package_source": site.source, "slurm_configless": True}
    site.write("group_vars/all.yml", json.dumps(site.variables))
    offer(site, redhat.VERSIONS[0])
    return site


def offer(site, version):
    for host in HOSTS:
        site.sh(host, redhat.offer(f"{site.source}/{version}"))


def accounted(site, job):
    return site.sh("ctl", f"sacct -nXP -j {job} -o State")


def test_a_first_run_gives_a_cluster_that_accounts_for_a_job(site):
    site.converge().says("Slurm 24.11", "a test job ran on n1")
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


def test_an_upgrade_keeps_the_queue_and_the_history(site):
    held = site.submit("ctl", "--hold", seconds=0)
    history = site.sh("ctl", "sacct -nXPa -o JobID,State -s COMPLETED -S now-1hour -E now")
    offer(site, redhat.VERSIONS[1])
    site.succeeds("upgrade").says("Rehearsed: slurmctld started on the new packages", "kept 1 job")
    for host in HOSTS:
        assert {*site.sh(host, "rpm -qa --qf '%{VERSION} ' 'slurm*'").split()} == {redhat.VERSIONS[1]}
    assert site.sh("ctl", "sacct -nXPa -o JobID,State -s COMPLETED -S now-1hour -E now").startswith(history)
    assert not site.works("n1", "ls /etc/slurm/slurm.conf")
    site.sh("ctl", f"scontrol release {held}")
    eventually(lambda: accounted(site, held) == "COMPLETED")
