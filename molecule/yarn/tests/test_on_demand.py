"""Queues that Hadoop has created count in consent, drain and rollback like those that a file declares."""

import json

import managers
import pytest

from tests.live import eventually

CONSENT = ("-e", "yarn_allow_queue_removal=true")
IMPATIENT = (*CONSENT, "-e", "yarn_drain_timeout=2")
BY_USER = {"queue-mappings": ["u:%user:team.%user"]}
TEAM = {"capacity": 50, "auto-create-child-queue.enabled": True, "leaf-queue-template.capacity": 50}
MANAGED = {"default": {"capacity": 50}, "team": TEAM}
PLAIN = {"default": {"capacity": "1w"}, "users": {"capacity": "1w"}}
USERS = {"capacity": "1w", "auto-queue-creation-v2.enabled": True}
FLEXIBLE = {**PLAIN, "users": USERS}

flexible = pytest.mark.skipif(managers.VERSION not in ("3.4", "3.5"), reason="auto-queue-creation-v2 came with 3.4")


def states(manager):
    return {path: state for path, (_, state) in manager.queues().items()}


def test_a_drain_that_times_out_leaves_them_running(running):
    manager, inventory = running(MANAGED, BY_USER)
    application = manager.submit("default", "u1")
    inventory.write("group_vars/all.yml", "yarn_queues: {root: {queues: {default: {capacity: 100}}}}")
    inventory.fails("site.yml").says("root.team.u1", "[queue-removal]")
    inventory.fails("site.yml", *IMPATIENT).says("holds 1 application", "as they were")
    assert states(manager) == dict.fromkeys(("default", "team", "team.u1"), "RUNNING")
    assert manager.state_of(application) == "ACCEPTED"
    manager.submit("default", "u1")
    inventory.declare(MANAGED)
    assert inventory.succeeds("site.yml").changed == 0


def test_they_start_again_with_their_parent(running):
    manager, inventory = running(MANAGED, BY_USER)
    manager.submit("default", "u1")
    inventory.declare({**MANAGED, "team": {**TEAM, "state": "STOPPED"}})
    inventory.succeeds("site.yml")
    assert states(manager)["team.u1"] == "DRAINING"
    assert inventory.succeeds("site.yml").changed == 0

    # By hand, only the parent starts.
    inventory.declare({**MANAGED, "team": {**TEAM, "state": "RUNNING"}})
    inventory.put_in_place()
    manager.rmadmin("-refreshQueues")
    assert (states(manager)["team"], states(manager)["team.u1"]) == ("RUNNING", "DRAINING")
    inventory.succeeds("site.yml").says("start root.team.u1")
    manager.submit("default", "u1")
    assert inventory.succeeds("site.yml").changed == 0


@flexible
def test_a_parent_becomes_a_leaf_only_with_consent_and_when_they_are_empty(running):
    manager, inventory = running(FLEXIBLE)
    application = manager.submit("root.users.u1")
    manager.submit("root.users.lab.u2")
    before = states(manager)
    inventory.declare(PLAIN)
    inventory.fails("site.yml").says("root.users.u1", "root.users.lab.u2", "[queue-removal]")
    inventory.fails("site.yml", *IMPATIENT).says("root.users.u1 is DRAINING and holds 1", "as they were")
    assert (states(manager), manager.state_of(application)) == (before, "ACCEPTED")

    run = inventory.start("site.yml", *CONSENT)
    eventually(lambda: states(manager)["users.u1"] == "DRAINING", 120)
    manager.kill_applications()
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0, output
    assert "stop, drain and remove root.users.u1, which Hadoop created on demand" in output
    assert states(manager) == {"default": "RUNNING", "users": "RUNNING"}
    manager.submit("root.users")


@flexible
def test_the_share_that_they_take_from_a_declared_sibling_is_no_drift(running):
    manager, inventory = running({**PLAIN, "users": {**USERS, "queues": {"shared": {"capacity": "1w"}}}})
    manager.submit("root.users.u1")
    assert manager.settings("users.shared")["maxApplications"] == 2500
    assert inventory.succeeds("site.yml").changed == 0


@flexible
def test_one_that_is_created_after_the_plan_is_not_lost(running):
    manager, inventory = running(FLEXIBLE)
    inventory.declare(PLAIN)
    task = "Change and verify the queues on the active ResourceManager"
    with inventory.held(task, "site.yml") as run:
        manager.submit("root.users.u1")
        assert not run.finish().says("root.users.u1 was created after the plan was made").ok
    assert states(manager)["users.u1"] == "RUNNING"


@flexible
def test_one_that_the_inventory_declares_is_drained_to_become_a_parent(running):
    manager, inventory = running(FLEXIBLE)
    manager.submit("root.users.u1")
    manager.submit("root.users.u2")
    inventory.declare({**PLAIN, "users": {"capacity": "1w", "queues": {"u1": {"capacity": "3w"}}}})
    inventory.fails("site.yml").says("in root.users.u2 would be killed", "[application-loss]")
    inventory.succeeds("site.yml", "-e", "yarn_allow_application_loss=true").says("[application-stranded]")
    assert manager.settings("users.u1")["creationMethod"] == "static"
    assert inventory.succeeds("site.yml").changed == 0

    split = {"u1": {"capacity": "3w"}, "u2": {"capacity": "1w", "queues": {"small": {"capacity": "1w"}}}}
    inventory.declare({**PLAIN, "users": {"capacity": "1w", "queues": split}})
    inventory.fails("site.yml").says("root.users.u2", "[queue-removal]")
    manager.kill_applications()
    inventory.succeeds("site.yml", *CONSENT)
    manager.submit("root.users.u2.small")


@flexible
def test_a_failure_after_the_refresh_makes_a_parent_of_the_leaf_again(running):
    manager, inventory = running(FLEXIBLE)
    before = manager.file.read_bytes()
    script = inventory.write("once.sh", f'{manager.command} "$@" && ! mkdir {inventory.folder}/.failed')
    inventory.declare(PLAIN)
    inventory.fails("site.yml", "-e", json.dumps({"yarn_command": ["sh", str(script)]})).says("as they were")
    assert manager.file.read_bytes() == before
    manager.submit("root.users.u1")
