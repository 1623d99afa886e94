"""The how-to page for YARN, on the scenario's pair of ResourceManagers."""

import json

import managers
import pytest

from tests.manual import HOW_TO, TUTORIAL, File, Reader, steps_of


class YarnReader(Reader):
    def __init__(self, home, cluster):
        super().__init__(home)
        self.cluster = cluster
        self.queues_seen = []

    def Ansible_reaches_the_ResourceManagers(self):
        for manager in self.cluster.pair:
            self.write(File(f"inventory/host_vars/{manager.name}.yml", json.dumps(manager.variables()), False))

    def share(self, name):
        settings = self.cluster.active.settings(name)
        return round(settings["normalizedWeight"] * 100 if settings["weight"] > 0 else settings["capacity"])

    def run(self, command):
        super().run(command)
        queues = {name: self.share(name) for name in self.cluster.active.queues()}
        if queues not in self.queues_seen:
            self.queues_seen.append(queues)


@pytest.mark.skipif(managers.VERSION != "3.4", reason="The page shows this release, and uses its weights")
def test_the_page_adopts_resizes_adds_moves_and_removes_queues(cluster, tmp_path):
    if cluster.active.name != "rm1":
        cluster.fail_over()
    reader = YarnReader(tmp_path / "home", cluster)
    installation, settings = steps_of(TUTORIAL)[:2]
    reader.run(installation)
    reader.write(settings)
    reader.follow(HOW_TO / "manage-yarn-queues.md")
    assert reader.queues_seen == [
        {"default": 60, "dev": 40},
        {"default": 30, "dev": 70},
        {"default": 30, "dev": 20, "prod": 50},
        {"default": 30, "dev": 20, "data": 50, "data.etl": 100},
        {"default": 75, "dev": 25},
        {"default": 60, "dev": 20, "reports": 20},
    ]
