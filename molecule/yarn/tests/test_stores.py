"""Mutable configuration stores, which are changed through the ResourceManager."""

import socket
from contextlib import suppress

import managers
import pytest
import yaml

from tests.judges.hadoop import install
from tests.live import eventually
from tests.playbooks import Inventory

TWO = {"default": {"capacity": 60}, "dev": {"capacity": 40}}
THREE = {"default": {"capacity": 50}, "dev": {"capacity": 30}, "prod": {"capacity": 20, "acl_submit_applications": " "}}
CHANGE = "Change and verify the queues on the active ResourceManager"


def capacities(manager):
    assert {state for _, state in manager.queues().values()} == {"RUNNING"}
    return {path: capacity for path, (capacity, _) in manager.queues().items()}


@pytest.fixture
def zookeeper(tmp_path):
    """Hadoop's jars have the server too."""
    server, (address,) = managers.Manager(f"{tmp_path.name}-zk"), managers.free_addresses(["client"]).values()
    host, port = address.split(":")
    server.configure({}, "")
    (server.folder / "zoo.cfg").write_text(
        f"dataDir=data\nclientPortAddress={host}\nclientPort={port}\nadmin.enableServer=false\n"
    )
    server.start("org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg")

    def answers():
        with suppress(OSError), socket.create_connection((host, int(port))):
            return True

    try:
        eventually(answers, 120)
        yield {"hadoop.zk.address": address}
    finally:
        server.remove()


def test_adds_resizes_moves_and_removes_on_leveldb_and_rolls_a_failure_back(working):
    manager, inventory, node = working(TWO, store="leveldb")
    application = node.run("dev")
    assert inventory.succeeds("site.yml").changed == 0

    inventory.declare(THREE)
    before = manager.stored()
    inventory.succeeds("site.yml", "--check", "--diff").says(
        "update the leveldb store", "add root.prod", "+ <value>20<"
    )
    assert manager.stored() == before
    inventory.succeeds("site.yml").says("Changed: the store and the queues on rm.")
    assert capacities(manager) == {"default": 50, "dev": 30, "prod": 20}

    # Only the ResourceManager knows which classes it has. By then, prod has been stopped.
    before = manager.stored()
    inventory.declare(
        {**TWO, "dev": {"capacity": 30}, "bad": {"capacity": 10, "ordering-policy": "com.example.Missing"}}
    )
    inventory.fails("site.yml", "-e", "yarn_allow_queue_removal=root.prod").was_undone().says("com.example.Missing")
    assert (manager.stored(), capacities(manager)) == (before, {"default": 50, "dev": 30, "prod": 20})

    # The second application does not fit, when the first has already moved.
    waiting = manager.submit("dev", "bob")
    lab = {"capacity": 40, "moved_from": "root.dev"}
    inventory.declare({**THREE, "dev": None, "lab": {**lab, "capacity": 30, "maximum-applications": 1}})
    inventory.fails("site.yml").was_undone().says(f"{waiting} cannot be moved")
    assert (manager.stored(), manager.queue_of(application)) == (before, "root.dev")

    inventory.declare({"default": {"capacity": 60}, "lab": lab})
    inventory.succeeds("site.yml", "-e", "yarn_allow_queue_removal=root.prod").says(
        "moved 2 application(s) to root.lab"
    )
    assert not [key for key in manager.stored() if key.startswith(("root.dev", "root.prod"))]
    assert "root.lab" in manager.file.read_text()
    manager.restart()
    eventually(lambda: node.still_runs(application), 120)
    assert (capacities(manager), manager.queue_of(application)) == ({"default": 60, "lab": 40}, "root.lab")
    assert inventory.succeeds("site.yml").changed == 0


def test_a_change_by_somebody_else_is_never_overwritten_unseen(working):
    manager, inventory, node = working(TWO, store="leveldb")
    manager.update_store({"root.queues": "default,dev,own", "root.dev.capacity": "30", "root.own.capacity": "10"})
    application = node.run("own")
    inventory.fails("site.yml").says("remove root.own", "[queue-removal]", "adopt_host=rm")
    inventory.succeeds("doctor").says("root.own", "[config-drift]")

    adopted = Inventory(inventory.folder.parent / "adopted")
    inventory.succeeds("adopt", "-e", f"adopt_host=rm adopt_dest={adopted.folder}").says("from the leveldb store of rm")
    variables = yaml.safe_load((adopted.folder / "group_vars/yarn_resourcemanager.yml").read_text())
    assert variables["yarn_hadoop_version"] == managers.VERSION
    plan = adopted.succeeds("site.yml").says("install the file, which only an empty store reads")
    assert "update the" not in plan.text

    queues = variables["yarn_queues"]["root"]["queues"]
    inventory.declare({**queues, "default": {"capacity": 60, "user-limit-factor": 2}})
    plan_id = inventory.succeeds("site.yml", "--check").line("YARN plan id:").split()[-1]
    with inventory.held(CHANGE, "site.yml") as run:
        manager.update_store({"root.default.user-limit-factor": "3"})
        assert not run.finish().says("changed root.default.user-limit-factor in the store since the plan").ok
    inventory.fails("site.yml", "-e", f"yarn_plan_id={plan_id}").says("[plan-changed]")
    assert manager.stored()["root.default.user-limit-factor"] == "3"

    # During a drain, the run takes back only what it has done itself.
    before, waiting = manager.stored(), manager.submit("dev")
    inventory.declare({"default": {"capacity": 90}, "own": {"capacity": 10}})
    run = inventory.start("site.yml", "-e", "yarn_allow_queue_removal=root.dev")
    eventually(lambda: manager.queues()["dev"][1] == "DRAINING", 120)
    manager.update_store({"root.own.maximum-capacity": "50"})
    eventually(lambda: manager.kill(waiting))
    output = run.communicate(timeout=300)[0]
    assert (run.returncode, "root.own.maximum-capacity was left as it is" in output) == (2, True), output
    assert manager.stored() == {**before, "root.own.maximum-capacity": "50"}
    assert capacities(manager) == {"default": 60, "dev": 30, "own": 10}
    assert node.still_runs(application)

    # No update of a store lowers an allocation. This is the way that the run gives.
    inventory.declare({**queues, "dev": {"capacity": 30, "maximum-allocation-mb": 2048}})
    inventory.fails("site.yml").says("[refresh-lowers-allocation]", "-format-conf-store")
    manager.stop()
    inventory.fails("site.yml").says("[store-unreachable]")
    inventory.put_in_place()
    manager.start(install.RESOURCE_MANAGER, "-format-conf-store")
    eventually(lambda: not manager.pid(), 120)
    manager.restart()
    assert manager.settings("dev")["maximumAllocation"]["memory"] == 2048
    eventually(lambda: node.still_runs(application), 120)


@pytest.mark.parametrize("kind", ["fs", "zk"])
def test_a_standby_takes_over_what_a_shared_store_holds(kind, request, tmp_path):
    site = {
        **managers.store_settings(kind, tmp_path / "store"),
        **(request.getfixturevalue("zookeeper") if kind == "zk" else {}),
    }
    names = [f"{kind}1", f"{kind}2"]
    for name in names:
        request.addfinalizer(managers.Manager(name).remove)
    first, second = managers.pair(names, site)
    inventory = Inventory(tmp_path / "inventory")
    hosts = {each.name: each.variables() for each in (first, second)}
    inventory.write("hosts.yml", yaml.safe_dump({"yarn_resourcemanager": {"hosts": hosts}}))

    def converge(queues):
        inventory.write("group_vars/all.yml", yaml.safe_dump({"yarn_queues": {"root": {"queues": queues}}}))
        return inventory.succeeds("site.yml", "-e", "yarn_allow_queue_removal=root.prod")

    def fail_over(active, standby):
        active.rmadmin("-transitionToStandby", active.name)
        standby.rmadmin("-transitionToActive", standby.name)

    converge(THREE).says(f"update the {kind} store")
    fail_over(first, second)
    assert capacities(second) == {"default": 50, "dev": 30, "prod": 20}
    assert (converge(THREE).changed, second.stored()["root.prod.acl_submit_applications"]) == (0, " ")

    application = second.submit("dev")
    moved = {"default": {"capacity": 70}, "lab": {"capacity": 30, "moved_from": "root.dev"}}
    converge(moved)
    assert second.queue_of(application) == "root.lab"
    fail_over(second, first)
    assert capacities(first) == {"default": 70, "lab": 30}
    assert converge(moved).changed == 0
    converge({"default": {"capacity": 60}, "lab": {"capacity": 20}, "prod": {"capacity": 20}})
    assert capacities(first) == {"default": 60, "lab": 20, "prod": 20}
