"""A standby takes over in the middle of a change, and recovers the applications."""

import json

import managers
import pytest

from tests.live import eventually
from tests.playbooks import Inventory

BEFORE = {"default": {"capacity": 40}, "prod": {"capacity": 60, "queues": {"etl": {"capacity": 100}}}}
PREPARE = "Give the standbys the new queues, in case of a failover"
INSTALL = "Install the file on standby and stopped ResourceManagers"


@pytest.fixture
def pair(request, tmp_path):
    names = ["failover1", "failover2"]
    for name in names:
        request.addfinalizer(managers.Manager(name).remove)
    site = {"recovery.enabled": "true", "fs.state-store.uri": str(tmp_path / "state")}
    first, second = managers.pair(names, {f"yarn.resourcemanager.{key}": value for key, value in site.items()})
    inventory = Inventory(tmp_path / "inventory")
    hosts = {each.name: each.variables() for each in (first, second)}
    inventory.write("hosts.json", json.dumps({"yarn_resourcemanager": {"hosts": hosts}}))
    inventory.declare = lambda queues: inventory.write(
        "group_vars/all.yml", json.dumps({"yarn_queues": {"root": {"queues": queues}}})
    )
    inventory.declare(BEFORE)
    inventory.succeeds("site.yml")
    return first, second, inventory


def taking_over(inventory, active, standby, text):
    """A yarn_command that fails over in place of the first refresh to a file that has the text."""
    once = f'grep -q "{text}" {active.file} && mkdir {inventory.folder}/.once'
    script = f"""
        if {once}; then
            {active.command} rmadmin -transitionToStandby {active.name}
            {active.command} rmadmin -transitionToActive {standby.name}
            exit 1
        fi
        exec {active.command} "$@"
    """
    return "-e", json.dumps({"yarn_command": ["sh", str(inventory.write("../take-over.sh", script))]})


def test_a_standby_that_cannot_get_the_new_queues_stops_the_change_after_a_drain(cluster):
    files = cluster.files()
    cluster.declare(dev=None, prod={"capacity": 40})
    with cluster.held(PREPARE, "site.yml", "-e", "yarn_allow_queue_removal=root.dev") as run:
        assert cluster.active.queues()["dev"] == (40, "STOPPED")
        cluster.standby.file.write_text(edited := cluster.standby.file.read_text() + "\n")
        run.finish().was_undone().says("changed after the plan was made", "lacks the new queues")
    assert (cluster.active.queues(), cluster.standby.file.read_text()) == (cluster.FIRST, edited)
    assert cluster.active.file.read_bytes() in files


def test_a_standby_does_not_follow_a_change_whose_end_ansible_has_not_seen(cluster):
    before = cluster.standby.file.read_bytes()
    cluster.active.submit("dev")
    cluster.declare(dev=None, default={"capacity": 100})
    options = ("-e", "yarn_allow_queue_removal=root.dev", "-e", "yarn_drain_timeout=300")
    cluster.fails("site.yml", *options, env={"ANSIBLE_TASK_TIMEOUT": "40"})
    eventually(lambda: cluster.active.queues() == cluster.FIRST, 90)
    assert cluster.standby.file.read_bytes() == before


def test_managers_that_share_their_file_get_a_new_queue_or_keep_the_old_ones(pair, tmp_path):
    first, second, inventory = pair
    shared = first.file.rename(tmp_path / "shared.xml")
    for manager in (first, second):
        manager.file.unlink(missing_ok=True)
        manager.file.symlink_to(shared)
    before = shared.read_bytes()
    inventory.declare({**BEFORE, "default": {"capacity": 30}, "lab": {"capacity": 10}})
    refusing = inventory.write("../refuse.sh", f'grep -q lab {shared} && exit 1\nexec {first.command} "$@"')
    inventory.fails("site.yml", "-e", json.dumps({"yarn_command": ["sh", str(refusing)]})).was_undone()
    assert shared.read_bytes() == before
    inventory.succeeds("site.yml")
    assert first.queues()["lab"] == (10, "RUNNING")
    assert first.file.is_symlink() and second.file.is_symlink()
    assert inventory.succeeds("site.yml").changed == 0


def test_moved_applications_outlive_a_failover_in_the_middle_and_at_the_end_of_a_move(pair):
    first, second, inventory = pair
    application = first.submit("etl")
    inventory.declare({"default": {"capacity": 40}, "etl": {"capacity": 60, "moved_from": "root.prod"}})
    # The application has arrived, and the old queue is about to be stopped.
    arrived = "root.etl" if managers.VERSION in ("3.4", "3.5") else "root.prod.etl-moving"
    failed = inventory.fails("site.yml", *taking_over(inventory, first, second, ">STOPPED<"))
    failed.says(f"{second.name} keeps the new queues")
    eventually(lambda: second.state_of(application) != "NEW")
    assert (second.state_of(application), second.queue_of(application)) == ("ACCEPTED", arrived)
    inventory.succeeds("site.yml")
    assert (second.queues().keys(), second.queue_of(application)) == ({"default", "etl"}, "root.etl")

    # A queue drains first, so the standby gets its file between two of the active ResourceManager's stages.
    inventory.declare({"lab": {"capacity": 100, "moved_from": "root.etl"}})
    with inventory.held(INSTALL, "site.yml", "-e", "yarn_allow_queue_removal=root.default") as run:
        second.rmadmin("-transitionToStandby", second.name)
        first.rmadmin("-transitionToActive", first.name)
        assert not run.finish().says("went from standby to active").ok
    assert (first.state_of(application), first.queue_of(application)) == ("ACCEPTED", "root.lab")
    inventory.succeeds("site.yml")
    assert first.queues() == {"lab": (100, "RUNNING")}
