"""A host breaks at the start of a stage. The scheduler and the job must live, and the exit code must be true."""

from contextlib import contextmanager

import pytest

from tests.faults import FAULTS, corrupt_records, dead_slurmd, full_disk, lost_connection

pytestmark = pytest.mark.usefixtures("job")

# AuthInfo restarts all daemons together, MpiDefault restarts slurmctld and then slurmd, and KillWait reconfigures.
STAGES = [
    ("AuthInfo", "Lock the cluster, rehearse and check the jobs"),
    ("AuthInfo", "Write the files"),
    ("AuthInfo", "Stop slurmctld and write its files"),
    ("AuthInfo", "Restart the daemons that go before slurmctld"),
    ("AuthInfo", "Restart slurmctld"),
    ("AuthInfo", "Verify the change"),
    ("MpiDefault", "Restart the daemons that go after slurmctld"),
    ("KillWait", "Write the files"),
    ("KillWait", "Verify the change"),
]


@contextmanager
def broken_at(site, stage, fault, host):
    """Gives the run's outcome while the fault lasts. Afterwards one run must bring both nodes back."""
    try:
        with site.held(stage, "site.yml", "-e", "slurm_proof_timeout=20") as run, fault(site, host):
            outcome = run.finish()
            print(outcome.output)
            assert "is UP" in site.sh("ctl", "scontrol ping")
            site.assert_unlocked()
            yield outcome
    finally:
        # With no new setting, so that the host has to catch up by itself. After a failure too, for the next test.
        site.declare()
        site.converge()
    site.assert_in_service("n1", "n2")


def change_with_fault(site, setting, stage, fault, host):
    old, new = site.written("ctl", setting), site.declare_new(setting)
    with broken_at(site, stage, fault, host) as outcome:
        site.assert_live(setting, new if outcome.ok else old)
        if not outcome.ok:
            outcome.names(host).was_undone()
    return outcome


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("setting", "stage"), STAGES)
def test_an_idle_node_breaks(site, setting, stage, fault):
    outcome = change_with_fault(site, setting, stage, fault, "n2")
    if fault is full_disk and stage in ("Lock the cluster, rehearse and check the jobs", "Write the files"):
        outcome.says("No space left on device").was_undone()


@pytest.mark.parametrize(
    ("setting", "stage", "fault"),
    [
        ("AuthInfo", "Write the files", full_disk),
        ("AuthInfo", "Restart the daemons that go before slurmctld", dead_slurmd),
        ("AuthInfo", "Restart the daemons that go before slurmctld", lost_connection),
        ("KillWait", "Verify the change", dead_slurmd),
    ],
)
def test_the_node_of_the_job_breaks(site, setting, stage, fault):
    change_with_fault(site, setting, stage, fault, "n1")


@pytest.mark.parametrize("setting", ["KillWait", "AuthInfo"])
def test_the_disk_of_the_controller_fills(site, setting):
    old = site.written("ctl", setting)
    site.declare_new(setting)
    with broken_at(site, "Write the files", full_disk, "ctl") as outcome:
        assert not outcome.ok
        outcome.says("No space left on device").names("ctl")
        site.assert_live(setting, old)
        assert site.slurm_conf("n1") == site.slurm_conf("n2") == site.slurm_conf("ctl")


@pytest.mark.parametrize(
    ("stage", "fault", "host"),
    [
        *(("Restore the other hosts", fault, "n2") for fault in FAULTS),
        ("Restore the controllers", corrupt_records, "ctl"),
    ],
)
def test_a_host_breaks_during_a_rollback(site, stage, fault, host):
    before = site.slurm_conf("ctl")
    site.declare(JobSubmitPlugins="site_policy")
    site.write("group_vars/slurm_controller.yml", "slurm_rehearse: false")
    with broken_at(site, stage, fault, host) as outcome:
        outcome.says("job_submit/site_policy").was_undone()
        assert site.setting("ctl", "JobSubmitPlugins") == "(null)"
        assert site.slurm_conf("ctl") == site.slurm_conf("n1") == before
        if fault is lost_connection:
            site.assert_not_updated(outcome, "n2")
        else:
            assert site.slurm_conf("n2") == before
