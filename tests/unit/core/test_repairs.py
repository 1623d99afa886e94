"""Runs that only give some nodes what the cluster has go on side by side."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.store import journal

from tests import surveys
from tests.runs import Simulation

from .test_controller import slurm, take  # noqa: F401
from .test_maintenance import holder, lock, maintenance

LOCKING = "Lock the cluster, rehearse and check the jobs"


@pytest.fixture
def broken(inventory):
    """c1 has lost its slurm.conf."""
    running = surveys.running(inventory)
    running["c1"]["paths"]["/etc/slurm/slurm.conf"] = None
    return running


def repair(node, *steps, **more):
    own = holder(node, only_nodes=node, is_repair=True)
    return take(*steps, holder=own, own_hosts=[f"{node}.site"], **more)


@pytest.mark.parametrize(
    ("others", "is_refused"),
    [
        ({"repairs": [lock(only_nodes="c2", is_repair=True)]}, False),
        ({"repairs": [lock(only_nodes="c[1-2]", is_repair=True)]}, True),
        ({"repairs": [lock(10**6, only_nodes="c1", is_repair=True)]}, False),
        ({"lock": lock(only_nodes="")}, False),
        ({"lock": lock()}, True),
        ({"maintenance": [maintenance("c1", hold=lock(only_nodes="c1"))]}, True),
    ],
)
def test_a_repair_is_refused_only_beside_a_run_on_its_nodes(inventory, broken, others, is_refused):
    broken["ctl"]["controller"].update(others)
    run = Simulation(inventory, {host: broken[host] for host in ("ctl", "c1")}, hosts=["c1"])
    assert list(run.errors) == ["cluster-locked"] * is_refused
    if not is_refused:
        assert run.one(LOCKING, "ctl").request["holder"]["is_repair"]


def test_only_the_hosts_that_are_written_to_are_behind_after_a_kill(inventory, broken):
    assert Simulation(inventory, broken).one(LOCKING, "ctl").step("begin_repair")["hosts"] == ["c1"]


def test_a_reinstalled_node_is_repaired_from_its_first_stage(inventory, broken):
    run = Simulation(inventory, {"ctl": broken["ctl"], "c1": surveys.bare("c1")}, hosts=["c1"])
    holders = [sent.request["holder"] for sent in run.sent if "holder" in sent.request]
    assert "Install the packages" in run.stages("c1")
    assert holders and all(each["is_repair"] and each["only_nodes"] == "c1" for each in holders)


def test_a_change_of_the_cluster_waits_for_every_repair(inventory, broken):
    inventory.write("group_vars/all/more.yml", "slurm_config: {KillWait: 9}")
    broken["ctl"]["controller"]["repairs"] = [lock(only_nodes="c2", is_repair=True)]
    assert "A repair, by ada on desk, has yet to finish c2" in Simulation(inventory, broken).errors["cluster-locked"]


def test_the_lock_of_a_killed_run_is_tidied_up_under_the_whole_lock(inventory, broken):
    broken["ctl"]["controller"]["lock"] = lock(10**6, only_nodes="")
    run = Simulation(inventory, {host: broken[host] for host in ("ctl", "c1")}, hosts=["c1"])
    assert "is_repair" not in run.one(LOCKING, "ctl").request["holder"]


@pytest.mark.usefixtures("slurm")
def test_each_repair_keeps_only_its_own_hosts_entries():
    for node in ("n1", "n2", "n3"):
        assert "error" not in repair(node, "lock", "begin_repair")
    assert "has yet to finish n1" in take("lock")["error"]
    with pytest.raises(HostError, match="has yet to finish n2"):
        journal.hold_nodes(holder("bob", only_nodes="n2"), maintenance("n2"), [])
    repair("n1", "finish")
    repair("n2", "finish", failed=["n2.site"])
    assert journal.read_record() == {"behind": ["n2.site", "n3.site"], "machines": {}}
    assert [each["run"] for each in journal.read_repairs()] == ["n3"]
    repair("n3", "finish_rollback", "unlock")
    assert journal.read_record()["behind"] == ["n2.site"]
    assert "error" not in take("lock")


@pytest.mark.usefixtures("slurm")
def test_only_a_change_of_the_cluster_outdates_the_plan_of_a_repair():
    take("lock", "unlock", holder=holder("backup", only_nodes=""))
    assert "error" not in repair("n1", "lock", "unlock")
    take("lock", "finish", serial=1)
    assert "since this run made its plan" in repair("n1", "lock")["error"]


@pytest.mark.usefixtures("slurm")
def test_a_change_keeps_the_mark_of_a_repair_that_failed_after_its_survey():
    for node in ("n1", "n2"):
        repair(node, "lock", "begin_repair", "finish", failed=[f"{node}.site"])
    take("lock", "finish", own_hosts=["n1.site"])
    assert journal.read_record()["behind"] == ["n2.site"]


def test_a_change_takes_off_only_the_marks_that_its_survey_saw(inventory, broken):
    inventory.write("group_vars/all/more.yml", "slurm_config: {KillWait: 9}")
    broken["ctl"]["controller"]["state"]["behind"] = ["c1", "gone"]
    request = Simulation(inventory, broken).one("Verify the change", "ctl").request
    assert (request["own_hosts"], request["behind"]) == (["c1", "gone"], [])
