import pytest

from tests.live import eventually

STATE = "/var/lib/slurm/slurmctld"


@pytest.fixture(autouse=True)
def _quick_takeover(site):
    site.write("group_vars/all.yml", "slurm_config: {SlurmctldTimeout: 10}")


def test_controllers_that_do_not_share_their_state_are_refused(site):
    site.refuses().says("backup", "is not the directory that the primary writes to")
    assert not site.works("ctl", "ls /etc/slurm/slurm.conf")


def test_the_backup_takes_over_and_the_running_job_survives(site):
    shared = site.lab.folder / "state"
    shared.mkdir()
    for host in ("ctl", "backup"):
        site.lab.discard(host)
    site.lab.start(site.lab.image_of("n1"), ["ctl", "backup"], [f"--volume={shared}:{STATE}"])
    site.converge()
    job = site.run_job("n1")
    eventually(lambda: site.works("ctl", f"ls {STATE}/hash.*/job.{job} && grep -qa wrap {STATE}/job_state"))

    site.sh("ctl", "systemctl stop slurmctld")
    eventually(lambda: site.works("backup", "grep -q 'Running as primary' /var/log/slurm/slurmctld.log"), 90)
    eventually(lambda: site.works("n1", "squeue"))
    assert site.job_state("n1", job) == "RUNNING"
    assert site.srun("n1", "-N1") == ["n1"]

    # Reordering the group must not make the backup the primary.
    before = site.slurm_conf("ctl")
    site.write("hosts", "[slurm_controller]\nbackup\nctl\n[slurm_compute]\nn1\n")
    site.converge()
    assert site.slurm_conf("ctl") == before
    assert site.job_state("n1", job) == "RUNNING"
