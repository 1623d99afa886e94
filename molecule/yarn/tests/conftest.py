"""Each test starts from the scenario's inventory, converged."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.playbooks import Inventory

# The name `molecule` belongs to the tool, so this folder cannot be imported as a package.
sys.path.insert(0, str(Path(__file__).parent))
import managers
import nodes


class Cluster(Inventory):
    FIRST = {"default": (60, "RUNNING"), "dev": (40, "RUNNING")}  # noqa: RUF012

    def __init__(self, folder):
        shutil.copytree(Path(__file__).parents[1] / "inventory", folder)
        super().__init__(folder, managers.CONNECTIONS)
        self.pair = [managers.Manager(name) for name in managers.PAIR]

    @property
    def active(self):
        return next(manager for manager in self.pair if manager.is_active())

    @property
    def standby(self):
        return next(manager for manager in self.pair if not manager.is_active())

    def declare(self, **queues):
        """A layer above the scenario's own."""
        self.write("group_vars/yarn_resourcemanager.yml", json.dumps({"yarn_queues": {"root": {"queues": queues}}}))

    def files(self):
        return [manager.file.read_bytes() for manager in self.pair]

    def fail_over(self):
        active, standby = self.active, self.standby
        active.rmadmin("-transitionToStandby", active.name)
        standby.rmadmin("-transitionToActive", standby.name)


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path / "inventory")
    cluster.active.kill_applications()
    cluster.succeeds("site.yml", "-e", "yarn_allow_queue_removal=true")
    assert cluster.active.queues() == cluster.FIRST
    return cluster


@pytest.fixture
def alone(tmp_path):
    """Makes a ResourceManager without failover, and an inventory for it."""
    name = tmp_path.name

    def make(site, **options):
        manager = managers.single(name, site, **options)
        inventory = Inventory(tmp_path / "inventory")
        shutil.copytree(Path(__file__).parents[1] / "inventory/group_vars", inventory.folder / "group_vars")
        inventory.write("hosts.json", json.dumps({"yarn_resourcemanager": {"hosts": {"rm": manager.variables()}}}))
        return manager, inventory

    yield make
    managers.Manager(name).remove()


@pytest.fixture
def running(alone):
    """Makes a ResourceManager without failover, which has started on these children of root."""

    def make(queues, scheduler=None, site=None, **options):
        manager, inventory = alone(site or {}, **options)

        def declare(queues, **root):
            variables = {
                "yarn_scheduler_config": {} if scheduler is None else scheduler,
                "yarn_queues": {"root": {**root, "queues": queues}},
            }
            inventory.write("group_vars/all.yml", json.dumps(variables))

        def render():
            inventory.succeeds("render", "-e", f"render_dir={manager.folder}/out")
            shutil.copy(manager.folder / "out/capacity-scheduler.xml", manager.file)

        inventory.declare, inventory.put_in_place = declare, render
        declare(queues)
        render()
        manager.start()
        manager.wait()
        return manager, inventory

    return make


@pytest.fixture
def add_node():
    started = []

    def add(manager, *arguments):
        started.append(nodes.Node(manager, *arguments))
        return started[-1]

    yield add
    for node in started:
        node.remove()


@pytest.fixture
def working(running, add_node):
    """Makes a ResourceManager that has a NodeManager, and that recovers its applications after a restart."""

    def make(queues, scheduler=None, store="file", site=None):
        scheduler = {"maximum-am-resource-percent": 0.9, **(scheduler or {})}
        manager, inventory = running(
            queues, scheduler, {**nodes.SITE, **managers.store_settings(store), **(site or {})}
        )
        inventory.scheduler = scheduler
        return manager, inventory, add_node(manager)

    return make
