"""`moved_from`, with applications that run in containers while their tenant goes on submitting."""

import json
import threading
from contextlib import contextmanager

import managers
import pytest

from tests.live import eventually

BY_NAME = {"queue-mappings": ["u:eve:etl"]}
BEFORE = {
    "default": {"capacity": 40},
    "prod": {"capacity": 60, "queues": {"etl": {"capacity": 70}, "bi": {"capacity": 30}}},
}
ETL = {"capacity": 42, "moved_from": "root.prod.etl"}
AFTER = {"default": {"capacity": 40}, "prod": {"capacity": 18, "queues": {"bi": {"capacity": 100}}}, "etl": ETL}
HAS_FULL_PATHS = managers.VERSION in ("3.4", "3.5")


@contextmanager
def submitting(manager, *requests):
    """Submits without a pause, and ends each application once the next is accepted. None may be rejected or lost."""
    accepted, failures, stop = [], [], threading.Event()

    def work():
        try:
            while not stop.wait(0.2):
                for queue, user in requests:
                    accepted.append((manager.submit(queue, user, needs_container=False), user))
                    if len(accepted) > len(requests):
                        manager.kill(*accepted[-len(requests) - 1])
        except AssertionError as failure:
            failures.append(str(failure))

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not failures, failures[0]
    assert len(accepted) > 3
    for application in accepted[-len(requests) :]:
        eventually(lambda each=application: manager.kill(*each))


def failing_once(manager, inventory, text):
    """A yarn_command that reports a failure after the first refresh to a file that lacks the text."""
    marker = inventory.folder / ".failed"
    script = f'{manager.command} "$@" && {{ grep -q "{text}" {manager.file} || ! mkdir {marker}; }}'
    return "-e", json.dumps({"yarn_command": ["sh", str(inventory.write("../once.sh", script))]})


def test_a_queue_moves_to_another_parent_while_its_tenant_submits(working):
    secured = {"yarn.acl.enable": "true", "yarn.admin.acl": managers.ADMIN}
    manager, inventory, node = working(BEFORE, BY_NAME, site=secured)
    application = node.run("etl", "eve")
    inventory.declare(AFTER, acl_submit_applications="eve,bob", acl_administer_queue=" ")
    inventory.succeeds("site.yml", "--check").says(
        "move the applications of root.prod.etl to root.etl", f"move {application} in root.prod.etl"
    )
    requests = [("default", "eve"), *[("etl", "bob")] * HAS_FULL_PATHS]

    before = manager.file.read_bytes(), manager.queues()
    with submitting(manager, *requests):
        inventory.fails("site.yml", *failing_once(manager, inventory, "root.prod.etl")).was_undone()
    assert (manager.file.read_bytes(), manager.queues()) == before
    assert (manager.queue_of(application), node.still_runs(application)) == ("root.prod.etl", True)

    with submitting(manager, *requests):
        inventory.succeeds("site.yml").says("application(s) to root.etl")
    assert manager.queues() == {
        "default": (40, "RUNNING"),
        "prod": (18, "RUNNING"),
        "prod.bi": (100, "RUNNING"),
        "etl": (42, "RUNNING"),
    }
    assert (manager.queue_of(application), node.still_runs(application)) == ("root.etl", True)
    assert inventory.succeeds("site.yml").changed == 0
    manager.restart()
    eventually(lambda: node.still_runs(application), 120)
    assert manager.queue_of(application) == "root.etl"


def test_a_parent_is_renamed_and_then_a_leaf_becomes_its_own_child(working):
    manager, inventory, node = working(BEFORE, BY_NAME)
    first, second = node.run("etl", "eve"), manager.submit("bi")
    renamed = {"default": BEFORE["default"], "live": {**BEFORE["prod"], "moved_from": "root.prod"}}
    inventory.declare(renamed)
    with submitting(manager, ("default", "eve")):
        inventory.succeeds("site.yml")
    assert list(map(manager.queue_of, (first, second))) == ["root.live.etl", "root.live.bi"]

    children = {"nightly": {"capacity": 50, "moved_from": "root.live.etl"}, "hourly": {"capacity": 50}}
    split = {"etl": {"capacity": 70, "queues": children}, "bi": {"capacity": 30}}
    inventory.scheduler["queue-mappings"] = ["u:eve:nightly"]
    inventory.declare({**renamed, "live": {"capacity": 60, "queues": split}})
    with submitting(manager, ("default", "eve")):
        inventory.succeeds("site.yml")
    assert (manager.queue_of(first), node.still_runs(first)) == ("root.live.etl.nightly", True)
    assert {state for _, state in manager.queues().values()} == {"RUNNING"}
    assert inventory.succeeds("site.yml").changed == 0


def test_a_move_that_hadoop_refuses_is_undone(working):
    manager, inventory, node = working(BEFORE)
    applications = node.run("bi"), manager.submit("bi", "bob")
    before = manager.queues()
    small = {"capacity": 30, "moved_from": "root.prod.bi", "maximum-applications": 1}
    inventory.declare({**BEFORE, "prod": {"capacity": 60, "queues": {"etl": {"capacity": 70}, "reports": small}}})
    inventory.fails("site.yml").was_undone().says("cannot be moved to root.prod.reports", "maximum-applications")
    assert manager.queues() == before
    assert set(map(manager.queue_of, applications)) == {"root.prod.bi"}
    assert node.still_runs(applications[0])


@pytest.mark.parametrize("form", ["{}w", "[memory={0}00,vcores=1]"][0 if HAS_FULL_PATHS else 1 :], ids=len)
def test_a_queue_with_another_form_of_capacity_moves(working, form):
    def tree(**leaves):
        return {name: {**own, "capacity": form.format(own["capacity"])} for name, own in leaves.items()}

    def under_prod(leaves):
        return {"prod": {"capacity": form.format(100), "queues": leaves}}

    manager, inventory, node = working(
        {**tree(default={"capacity": 42}), **under_prod(tree(**BEFORE["prod"]["queues"]))}
    )
    application = node.run("etl")
    inventory.declare({**tree(default={"capacity": 42}, etl=ETL), **under_prod(tree(bi={"capacity": 100}))})
    inventory.succeeds("site.yml")
    assert (manager.queue_of(application), node.still_runs(application)) == ("root.etl", True)
    assert inventory.succeeds("site.yml").changed == 0
