"""One story, told in order: each test starts from the cluster that the last one left."""

import resource
import shutil
import stat
import tarfile
from pathlib import Path

import pytest

from lab import images
from tests.live import RECORDS, Site, assert_hidden, eventually

STATE = "/var/lib/slurm/slurmctld"
HOSTS = "[slurm_controller]\n{}\n[slurm_database]\n{}\n[slurm_compute]\nn[1:2]\n[slurm_retired]\n{}\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With a job that has ended, one that runs on n1 until /tmp/end is there, and one that is held."""
    folder = tmp_path_factory.mktemp("recovery")
    site = Site("recovery", shutil.copytree(Path(__file__).parents[1] / "inventory", folder / "inventory"))
    site.backups = folder / "backups"
    site.image = site.lab.image_of("n1")
    site.converge()
    site.ended = site.submit("ctl", seconds=0)
    eventually(lambda: accounted(site, site.ended) == "COMPLETED")
    waiting = "'until [ -e /tmp/end ]; do sleep 1; done'"
    site.running = site.sh("ctl", f"sbatch --parsable -o /dev/null -w n1 --wrap {waiting}", user="deploy")
    eventually(lambda: site.job_state("ctl", site.running) == "RUNNING")
    site.script = site.sh("n1", "pgrep -f '[s]lurm_script'")
    return site


def accounted(site, job):
    return site.sh("n2", f"sacct -nXP -j {job} -o State")


def back_up(site, *options):
    site.output = site.succeeds("backup", "-e", f"slurm_backup_dest={site.backups}", *options).output
    return max(site.backups.glob("*.tar"))


def restore(site, archive, *options):
    return site.play("restore", "-e", f"slurm_backup_src={archive}", *options)


def restored(site, archive, *options):
    outcome = restore(site, archive, *options)
    assert outcome.ok, outcome.output
    return outcome


def refused(site, archive, *options):
    outcome = restore(site, archive, *options)
    assert not outcome.ok, outcome.output
    return outcome


def destroy(site, *hosts, image=None):
    site.lab.discard(*hosts)
    site.lab.start(image or site.image, hosts)


def assert_whole(site, held):
    """The same process runs, the held job starts, the history is there, and the limits are enforced."""
    assert site.job_state("n2", site.running) == "RUNNING"
    assert site.script in site.sh("n1", "pgrep -f '[s]lurm_script'").split()
    site.sh("n2", f"scontrol release {held}")
    eventually(lambda: accounted(site, held) == "COMPLETED")
    assert accounted(site, site.ended) == "COMPLETED"
    assert not site.works("n2", "sbatch --test-only --wrap true", user="nobody")


def test_a_backup_is_private_and_stops_nothing(site):
    site.held_job = site.submit("ctl", "--hold", seconds=0)
    started = site.started("ctl", "slurmctld"), site.started("db", "slurmdbd")
    site.archive = back_up(site, "-vvv")
    assert [stat.S_IMODE(path.stat().st_mode) for path in site.backups.glob("*.tar")] == [0o600]
    assert_hidden(site.key("ctl"), site.output)
    assert site.sh("db", "sed -n s/^StoragePass=//p /etc/slurm/slurmdbd.conf") not in site.output
    assert (site.started("ctl", "slurmctld"), site.started("db", "slurmdbd")) == started
    assert not any(site.works(host, f"ls -d {RECORDS}-transfer") for host in ("ctl", "db"))
    site.assert_unlocked()


def test_a_controller_that_still_runs_is_not_restored(site):
    refused(site, site.archive).says("slurmctld still runs on ctl")


def test_bare_hosts_become_the_cluster_again_once_the_unknown_job_is_given_up(site, tmp_path):
    unknown = site.run_job("ctl", "-w n2")
    destroy(site, "ctl", "db", image=images.bare(site.image.rpartition(":")[2]))
    damaged = bytearray(site.archive.read_bytes())
    with tarfile.open(site.archive) as archive:
        damaged[archive.getmember("accounting.sql.gz").offset_data + 99] ^= 1
    (tmp_path / "damaged.tar").write_bytes(damaged)
    consent = ("-e", "slurm_allow_job_loss=true")

    site.refuses().says("has no saved state")
    refused(site, site.archive).says(f"would kill job {unknown} on n2", "does not list as running")
    refused(site, tmp_path / "damaged.tar", *consent).says("is damaged")
    refused(site, site.archive, "-e", '{"slurm_config": {"ClusterName": "other"}}').says(
        "is a backup of the cluster cluster"
    )
    restored(site, site.archive, *consent, "--check").says("ctl: restore the state and records")
    assert not any(site.works(host, f"ls {RECORDS}") for host in ("ctl", "db"))

    outcome = restored(site, site.archive, *consent, "-vvv").says("loaded the accounting database", "a test job ran")
    assert_hidden(site.key("ctl"), outcome.output)
    assert_whole(site, site.held_job)
    eventually(lambda: not site.works("n2", "pgrep -f '^sleep 3600'"))
    assert site.converge().changed == 0
    history = site.succeeds("history").output
    assert history.index("site.yml, by") < history.index("restore, by")


def test_state_that_was_put_back_by_hand_keeps_its_jobs_and_its_database(site):
    held = site.submit("ctl", "--hold", seconds=0)
    site.sh("ctl", "systemctl stop slurmctld")
    state = site.sh("ctl", f"tar -C {STATE} -cz . | base64")
    destroy(site, "ctl")
    site.sh("ctl", f"base64 -d | tar -C {STATE} -xz", stdin=state)
    site.converge()
    assert_whole(site, held)


def test_no_run_makes_an_empty_database_and_the_database_alone_is_restored(site):
    held = site.submit("ctl", "--hold", seconds=0)
    archive = back_up(site)
    site.sh("db", "systemctl stop slurmdbd && mariadb -e 'drop database slurm_acct_db'")
    site.refuses().says("does not hold the cluster cluster", "batchyard.cluster.restore")
    assert "slurm_acct_db" not in site.sh("db", "mariadb -e 'show databases'")
    site.sh("db", "mariadb -e 'create database slurm_acct_db' && systemctl start slurmdbd")
    eventually(lambda: site.works("ctl", "sacctmgr -i add cluster cluster; sacctmgr -n show cluster | grep cluster"))
    refused(site, archive, "-e", "slurm_restore_state=false").says("was made anew since")
    destroy(site, "db")
    site.refuses().says("belongs with an accounting database, and db has none")
    restored(site, archive, "-e", "slurm_restore_state=false")
    assert_whole(site, held)
    restored(site, archive, "-e", "slurm_restore_state=false").says("kept the accounting database")


def test_a_database_of_400_megabytes_is_streamed_both_ways(site):
    filling = "CREATE TABLE ballast AS SELECT TO_BASE64(RANDOM_BYTES(750)) AS text FROM seq_1_to_400000"
    site.sh("db", f"mariadb slurm_acct_db -e '{filling}'")
    archive = back_up(site)
    site.sh("db", "systemctl stop slurmdbd && mariadb -e 'drop database slurm_acct_db'")
    restored(site, archive, "-e", "slurm_restore_state=false")
    assert site.sh("db", "mariadb -N slurm_acct_db -e 'SELECT COUNT(*) FROM ballast; DROP TABLE ballast'") == "400000"
    # In KiB, the largest of all the processes that the tests have run on the control machine.
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 150_000 < archive.stat().st_size / 1024
    archive.unlink()


def test_what_an_upgrade_has_saved_is_restored(site, tmp_path):
    held = site.submit("ctl", "--hold", seconds=0)
    site.sh("ctl", "systemctl stop slurmctld")
    for host, command, name in (
        ("ctl", f"tar -C {STATE} -czf /tmp/part .", "state.tar.gz"),
        ("db", "mariadb-dump --single-transaction --routines slurm_acct_db >/tmp/part", "accounting.sql"),
    ):
        site.sh(host, command)
        (tmp_path / name).write_bytes(site.key(host, "/tmp/part"))
    site.sh("db", "systemctl stop slurmdbd && mariadb -e 'drop database slurm_acct_db'")
    site.sh("ctl", f"echo broken >{STATE}/job_state")
    restored(site, tmp_path).says("saved the controller's previous state", "loaded the accounting database")
    assert_whole(site, held)


def test_the_controller_and_the_database_move_to_another_name(site):
    held = site.submit("ctl", "--hold", seconds=0)
    site.lab.start(site.image, ["ctl2"])
    before = (site.folder / "hosts").read_text()
    site.write("hosts", HOSTS.format("ctl2", "ctl2", "ctl\ndb"))
    site.refuses().says("slurm_backup_stop=true")
    site.write("hosts", before)

    archive = back_up(site, "-e", "slurm_backup_stop=true")
    site.write("hosts", HOSTS.format("ctl2", "ctl2", "ctl\ndb"))
    outcome = restored(site, archive)
    assert_whole(site, held)
    assert not any(site.works(host, "ls /etc/munge/munge.key || pgrep 'munged|slurm'") for host in ("ctl", "db"))
    assert site.converge().changed == 0
    names = site.sh("n1", "cat /etc/hosts")
    if "22.05" in site.sh("n1", "sinfo -V"):
        outcome.says("will report their end to ctl")
        site.sh("n1", "echo $(getent hosts ctl2 | cut -d' ' -f1) ctl >>/etc/hosts")
    site.sh("n1", "touch /tmp/end")
    eventually(lambda: accounted(site, site.running) == "COMPLETED")
    site.sh("n1", "cat >/etc/hosts", stdin=f"{names}\n")


def test_a_controller_whose_state_was_copied_by_hand_is_let_through(site):
    job = site.run_job("n2", "-w n1")
    site.sh("ctl2", "systemctl disable --now slurmctld")
    destroy(site, "ctl")
    site.sh("ctl", f"base64 -d | tar -C {STATE} -xz", stdin=site.sh("ctl2", f"tar -C {STATE} -cz . | base64"))
    site.write("hosts", HOSTS.format("ctl", "ctl2", ""))
    site.converge()
    assert site.job_state("ctl", job) == "RUNNING"


def test_with_consent_a_lost_database_starts_afresh(site):
    job = site.submit("ctl", "--hold", seconds=0)
    host = site.setting("ctl", "AccountingStorageHost")
    site.sh(host, "systemctl stop slurmdbd && mariadb -e 'drop database slurm_acct_db'")
    site.converge("-e", "slurm_allow_empty_database=true")
    site.sh("ctl", f"scontrol release {job}")
    new = site.submit("ctl", f"-d afterok:{job}", seconds=0)
    eventually(lambda: accounted(site, new) == "COMPLETED")
