"""One story, told in order: each test starts from the cluster that the last one left."""

import json

import pytest

from lab.images import OFFER_FORKY_SLURM
from tests.live import eventually

HOSTS = ("ctl", "n1", "n2")
PASSWORD = "Kx7-not-ours"
INSTALL = "apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends"
DATABASE = f"""
set -e
{INSTALL} mariadb-server
printf '[mysqld]\\nbind-address=0.0.0.0\\n' >/etc/mysql/mariadb.conf.d/99-lab.cnf
systemctl restart mariadb
mariadb -e "CREATE DATABASE slurm_acct_db; GRANT ALL ON slurm_acct_db.* TO slurm IDENTIFIED BY '{PASSWORD}'"
"""
# A conversion waits for this lock, as it would for a large table.
HOLD_TABLE = "systemd-run --unit=hold mariadb -e 'LOCK TABLES slurm_acct_db.convert_version_table WRITE; DO SLEEP(900)'"
RELEASE_TABLE = """mariadb -Ne "SELECT CONCAT('KILL ', id, ';') FROM information_schema.processlist
    WHERE info LIKE 'DO SLEEP%'" | mariadb"""
WORKING = "slurmdbd has been working on its database for"


@pytest.fixture
def accounted(site):
    site.write("database", "[slurm_database]\nctl")
    site.write("group_vars/all.yml", json.dumps({"slurmdbd_config": {"StorageHost": "db", "StoragePass": PASSWORD}}))
    return site


def untouched(site):
    return site.started("ctl", "slurmctld"), site.sh("ctl", "sinfo -V; sha256sum /var/lib/dpkg/status")


def test_state_that_slurmctld_saved_as_root_survives_the_change_to_slurmuser(site):
    site.sh("ctl", f"{INSTALL} slurmdbd")
    site.converge()
    drop_in = "/etc/systemd/system/slurmctld.service.d/batchyard.conf"
    site.sh("ctl", f"sed -i s/^User=.*/User=root/ {drop_in} && systemctl daemon-reload && systemctl restart slurmctld")
    job = site.submit("ctl", "--hold", seconds=0)
    eventually(lambda: site.sh("ctl", "stat -c %U /var/lib/slurm/slurmctld/job_state") == "root")
    site.converge()
    assert site.sh("ctl", "ps -o user= -p $(systemctl show --value -p MainPID slurmctld)") == "slurm"
    site.sh("ctl", f"scontrol release {job}")
    eventually(lambda: site.job_state("ctl", job) == "COMPLETED")


def test_a_denyqos_without_accounting_is_refused_with_the_old_release_running(site, job):
    site.write("group_vars/all.yml", "slurm_partitions: {batch: {Nodes: ALL, Default: true, DenyQos: low}}")
    site.converge()
    for host in HOSTS:
        site.sh(host, OFFER_FORKY_SLURM)
    before = untouched(site)
    assert "denyqos" in site.fails("upgrade").text.lower()
    assert untouched(site) == before


def test_the_rehearsal_refuses_what_no_rule_knows(site, job):
    """A site's own plugin works only with the release that it was built for."""
    site.sh("ctl", "cd /usr/lib/*/slurm-wlm && cp job_submit_logging.so job_submit_site.so")
    site.write("group_vars/all.yml", "slurm_config: {JobSubmitPlugins: site}")
    site.converge()
    before = untouched(site)
    for options in ([], ["--check"]):
        site.fails("upgrade", *options).says("slurmctld did not start on the new packages", "job_submit/site")
    assert untouched(site) == before
    site.sh("ctl", "rm /usr/lib/*/slurm-wlm/job_submit_site.so")


def test_a_spank_plugin_of_the_old_release_is_found_before_anything_stops(site, job):
    for host in HOSTS:
        site.sh(host, "cp /usr/lib/*/slurm-wlm/spank_pbs.so /usr/local/lib/spank_site.so")
    for need in ("required", "optional"):
        files = {"plugstack.conf.d/site.conf": {"content": f"{need} /usr/local/lib/spank_site.so\n"}}
        site.write("group_vars/all.yml", json.dumps({"slurm_files": files}))
        site.converge().says("a test job ran on")
        before = untouched(site)
        outcome = site.fails("upgrade") if need == "required" else site.succeeds("upgrade", "--check")
        outcome.says("the SPANK plugin /usr/local/lib/spank_site.so, which was built for 24.11")
        assert untouched(site) == before
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


def test_an_external_database_accounts_and_its_backup_is_checked_before_anything_stops(accounted, job):
    accounted.sh("db", "sh", stdin=DATABASE)
    assert PASSWORD not in accounted.converge("-vvv").output
    done = accounted.submit("ctl", "-J history", seconds=0)
    eventually(lambda: accounted.sh("ctl", f"sacct -nXP -j {done} -o State") == "COMPLETED")
    before = untouched(accounted)
    accounted.fails("upgrade").says("neither mariadb-dump nor mysqldump", "Nothing was changed")
    assert untouched(accounted) == before


def test_the_upgrade_waits_for_the_conversion_and_keeps_every_job_and_the_history(accounted, job):
    site = accounted
    site.sh("ctl", f"{INSTALL} mariadb-client")
    array, later = site.submit("ctl", "--hold --array=1-5", seconds=0), site.submit("ctl", f"-d afterok:{job}")
    listing = "squeue -h -S i -o '%i %T %N'; sacct -nXPa --name=history -S now-1day -o JobID,State,End"
    before = site.sh("ctl", listing)
    assert later in before

    with site.held("Start slurmdbd, which converts the database", "upgrade") as run:
        site.sh("db", HOLD_TABLE)
        run.release()
        eventually(lambda: WORKING in run.output(), 60)
    converting = site.started("ctl", "slurmdbd")
    with site.held("Stop slurmctld and slurmdbd", "upgrade") as run:
        run.release()
        eventually(lambda: WORKING in run.output(), 60)
        assert site.started("ctl", "slurmdbd") == converting
        site.sh("db", RELEASE_TABLE)
        outcome = run.finish()
    assert outcome.ok, outcome.output
    outcome.says("n1 was not upgraded, because jobs still run there")
    assert [site.sh(host, "slurmd -V").split()[-1][:5] for host in HOSTS] == ["26.05", "24.11", "26.05"]
    assert site.sh("ctl", listing) == before
    site.sh("ctl", f"scontrol release {array}")
    eventually(lambda: site.sh("ctl", f"sacct -nXP -j {array} -o State").split() == ["COMPLETED"] * 5)
    site.converge()
