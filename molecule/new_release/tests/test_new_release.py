"""One story, told in order: each test starts from the cluster that the last one left."""

import json

import pytest

from lab.images import OFFER_FORKY_SLURM, bare
from tests.live import OFFER_A_NEWER_BUILD, Site, eventually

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
PIN = "/etc/apt/preferences.d/00-batchyard-slurm"
# 24.11 does not install with forky's hwloc, and 26.05 does not without it.
PREFER_ONLY = "sed -i 's/src:slurm-wlm src:hwloc/%s/' /etc/apt/preferences.d/forky"
PLAIN_UPGRADES = f"""
set -e
export DEBIAN_FRONTEND=noninteractive
{INSTALL} unattended-upgrades
echo 'Unattended-Upgrade::Origins-Pattern {{ "site=*"; }};' >/etc/apt/apt.conf.d/99lab
unattended-upgrade
apt -y upgrade
apt -y full-upgrade
"""


@pytest.fixture
def accounted(site):
    site.write("database", "[slurm_database]\nctl")
    site.write("group_vars/all.yml", json.dumps({"slurmdbd_config": {"StorageHost": "db", "StoragePass": PASSWORD}}))
    return site


def untouched(site):
    return site.started("ctl", "slurmctld"), site.sh("ctl", "sinfo -V; sha256sum /var/lib/dpkg/status")


def releases(site, host):
    listed = site.sh(host, "dpkg-query -W -f '${db:Status-Status} ${source:Package} ${Version}\\n'").splitlines()
    return {line.split()[2][:5] for line in listed if line.startswith("installed slurm-wlm ")}


def candidate(site, host):
    return site.sh(host, "apt-cache policy slurmd | awk '$1 == \"Candidate:\" { print $2 }'")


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


def test_a_cluster_without_the_pin_gets_it_and_restarts_nothing(site, job):
    for host in HOSTS:
        site.sh(host, f"rm {PIN}")
        site.sh(host, OFFER_FORKY_SLURM)
    before = untouched(site), site.started("n1", "slurmd")
    site.converge("--check").says("ctl,n[1-2]: pin Slurm's packages")
    assert candidate(site, "n1").startswith("26.05")
    site.converge().says("ctl,n[1-2]: pin Slurm's packages")
    assert (untouched(site), site.started("n1", "slurmd")) == before
    assert [candidate(site, host)[:5] for host in HOSTS] == ["24.11"] * 3
    assert site.converge().changed == 0


def test_slurm_version_keeps_the_upgrade_on_its_release_and_refuses_another(site):
    before = untouched(site)
    site.succeeds("upgrade", "-e", "slurm_version=24.11").says("keeps the cluster at 24.11, although 26.05 is on offer")
    site.fails("upgrade", "-e", "slurm_version=25.05").says("slurm_version is 25.05, but ctl is offered 26.05")
    assert untouched(site) == before


def test_a_new_host_gets_the_clusters_release_and_keeps_it_until_it_is_retired(site):
    site.lab.start(bare("trixie"), ["n3"])
    site.sh("n3", OFFER_FORKY_SLURM + PREFER_ONLY % "src:slurm-wlm")
    site.write("more", "[slurm_compute]\nn3")
    site.converge()
    assert releases(site, "n3") == {"24.11"}

    # The site's own pin prefers forky's Slurm, and a newer build of 24.11 comes from elsewhere.
    site.sh("n3", "sh", stdin=OFFER_A_NEWER_BUILD)
    site.sh("n3", PLAIN_UPGRADES)
    assert releases(site, "n3") == {"24.11"}
    assert site.sh("n3", "dpkg-query -W -f '${Version}' slurmd").endswith(".lab1")

    site.sh("n3", "sed -i 's/src:slurm-wlm/src:hwloc/' /etc/apt/preferences.d/forky")
    assert "libhwloc15" in site.sh("n3", "apt-get -y full-upgrade").partition("kept back")[2]
    assert site.srun("ctl", "-w n3") == ["n3"]
    site.sh("n3", "sed -i 's/src:hwloc/src:slurm-wlm/' /etc/apt/preferences.d/forky")

    site.write("more", "[slurm_retired]\nn3")
    site.converge().says("n3: remove the pin")
    assert candidate(site, "n3").startswith("26.05")
    site.write("more", "")
    site.lab.discard("n3")


def test_a_denyqos_without_accounting_is_refused_with_the_old_release_running(site, job):
    site.write("group_vars/all.yml", "slurm_partitions: {batch: {Nodes: ALL, Default: true, DenyQos: low}}")
    site.converge()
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
    assert [candidate(site, host)[:5] for host in HOSTS] == ["26.05", "24.11", "26.05"]
    assert site.sh("ctl", listing) == before
    site.sh("ctl", f"scontrol release {array}")
    eventually(lambda: site.sh("ctl", f"sacct -nXP -j {array} -o State").split() == ["COMPLETED"] * 5)
    site.converge()


def test_the_node_that_was_left_behind_follows_whatever_slurm_version_says(accounted):
    accounted.cancel_jobs("ctl")
    accounted.succeeds("upgrade", "-e", "slurm_version=24.11")
    assert accounted.sh("n1", "slurmd -V").split()[-1][:5] == candidate(accounted, "n1")[:5] == "26.05"


@pytest.mark.parametrize(("preferred", "release"), [("src:slurm-wlm", "24.11"), ("src:hwloc", "26.05")])
def test_slurm_version_chooses_in_a_first_install_against_apts_own_choice(tmp_path, preferred, release):
    site = Site("new_release", tmp_path / "site")
    site.lab.start(bare("trixie"), ["solo"])
    site.sh("solo", OFFER_FORKY_SLURM + PREFER_ONLY % preferred)
    assert not candidate(site, "solo").startswith(release)
    site.write("hosts", "[slurm_controller]\nsolo\n[slurm_compute]\nsolo")
    site.write("group_vars/all.yml", f"slurm_version: '{release}'")
    try:
        site.converge().says(f"Slurm {release}")
        assert site.srun("solo", "-N1") == ["solo"]
        assert releases(site, "solo") == {release}
    finally:
        site.lab.discard("solo")
