"""What an administrator has done by hand is kept, or else is in the plan."""

import time

import pytest

from tests.faults import lost_connection
from tests.live import SLURM_CONF, eventually

CHANGES = {
    "reconfigure": {"slurm_config": {"KillWait": 31}},
    "restart": {"slurm_config": {"MpiDefault": "pmi2"}},
    "restart together": {"slurm_config": {"AuthInfo": "ttl=400"}},
}


@pytest.fixture
def waiting(site):
    """A job in partition b, which is down. It must still be waiting at the end, and start once b is up."""
    site.sh("ctl", "scontrol update PartitionName=b State=DOWN")
    job = site.submit("ctl", "-p b")
    yield job
    time.sleep(4)
    assert (site.partition_state("b"), site.job_state("ctl", job)) == ("down", "PENDING")
    assert not site.sh("ctl", "sinfo -h -N -t drain")
    site.sh("ctl", "scontrol update PartitionName=b State=UP")
    # Any submission makes the scheduler run.
    site.submit("ctl", "--hold")
    eventually(lambda: site.job_state("ctl", job) == "RUNNING")


@pytest.mark.parametrize("kind", CHANGES)
def test_a_partition_closed_with_scontrol_stays_closed(site, waiting, kind):
    site.change(**CHANGES[kind]).converge().says("partition b: keep State=DOWN", "a test job ran")


def test_it_stays_closed_through_a_rollback(site, waiting):
    site.change(slurm_config={"TaskProlog": "/bin/false"}).refuses().was_undone()


def test_it_stays_closed_through_a_killed_run(site, waiting):
    site.change(**CHANGES["restart"])
    with site.held("Verify the change", "site.yml") as run:
        run.kill()
    time.sleep(5)
    site.converge().says("partition b: keep State=DOWN")


def test_the_inventorys_own_state_wins_once_it_changes(site):
    site.sh("ctl", "scontrol update PartitionName=b State=DOWN")
    site.change(slurm_partitions={"b": {"State": "DRAIN"}}).converge()
    assert site.partition_state("b") == "drain"
    site.change().converge()
    assert site.partition_state("b") == "up"


def test_a_state_is_not_applied_by_a_change_that_fails_early(site):
    site.change(slurm_partitions={"b": {"State": "DOWN"}})
    with site.held("Write the files", "site.yml") as run, lost_connection(site, "n2"):
        run.finish().was_undone()
    assert site.partition_state("b") == "up"
    site.change().converge()


def test_other_live_settings_that_are_reset_are_in_the_plan(site):
    site.sh("ctl", "scontrol update PartitionName=a MaxTime=90 Nodes=n1 && scontrol update NodeName=n2 Weight=7")
    site.sh("ctl", "scontrol setdebug debug2")
    outcome = site.change(**CHANGES["reconfigure"]).converge()
    outcome.says("partition a: reset MaxTime=01:30:00", "partition a: reset Nodes=n1", "n2: reset Weight=7")
    outcome.says("reset SlurmctldDebug=debug2")
    assert site.sh("ctl", "sinfo -h -N -p a -o '%N %l %w'").splitlines() == ["n1 infinite 1", "n2 infinite 1"]
    assert site.setting("ctl", "SlurmctldDebug") == "info"
    assert "reset" not in site.change().converge("--check").text


@pytest.mark.parametrize("declared", [{"State": "DRAIN"}, {"State": "DOWN", "Reason": "bad disk"}])
def test_taking_a_state_out_of_the_inventory_resumes_the_node(site, declared):
    site.change(nodes={"n1": declared}).converge()
    assert declared["State"] in site.sh("ctl", "scontrol show node n1 | grep -o 'State=[^ ]*'")
    site.change().converge().says("resume n1")
    site.assert_in_service("n1", "n2")


def test_a_node_with_an_administrators_own_reason_stays_drained(site):
    site.change(nodes={"n1": {"State": "DRAIN"}}).converge()
    site.sh("ctl", "scontrol update NodeName=n1 State=DRAIN Reason=fan")
    site.change().converge().says("leave n1 out of service")
    assert site.node_state("n1") == "drained"
    site.sh("ctl", "scontrol update NodeName=n1 State=RESUME")


def test_hand_edits_are_marked_in_the_plan_and_located_by_doctor(site):
    before = site.slurm_conf("ctl")
    site.sh("ctl", f"echo KillWait=99 >>{SLURM_CONF}")
    site.sh("n2", f"sed -i s/ReturnToService=1/ReturnToService=2/ {SLURM_CONF}")
    site.sh("n1", "echo '# mine' >>/etc/logrotate.d/slurmd")
    last_line = f"line {len(before.splitlines()) + 1} is `KillWait=99`"
    site.fails("doctor").says(f"ctl: {SLURM_CONF} was edited by hand ({last_line})", "is `ReturnToService=2`")
    outcome = site.converge().says("undo a hand edit on ctl: KillWait 99 -> unset", last_line)
    outcome.says("n2: overwrite slurm.conf, which was edited by hand", "slurmd, which was edited by hand")
    assert site.slurm_conf("n2") == before
    site.sh("ctl", f"echo NoSuchKey=1 >>{SLURM_CONF}")
    site.converge().says("is `NoSuchKey=1`", "a trial submission by deploy is accepted")
    assert "by hand" not in site.change(**CHANGES["reconfigure"]).converge("--check").text
