"""Real NodeManagers, and distributed-shell applications that run in their containers."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import managers

from tests.judges.hadoop import install
from tests.judges.hadoop.case import xml
from tests.live import eventually

MEMORY = 32768
_NODE = "yarn.nodemanager."
# What a ResourceManager needs for labels, and to take its applications over after a restart.
SITE = {
    "yarn.node-labels.enabled": "true",
    "yarn.node-labels.fs-store.root-dir": "labels",
    "yarn.resourcemanager.recovery.enabled": "true",
    "yarn.resourcemanager.fs.state-store.uri": "state",
    "yarn.resourcemanager.connect.max-wait.ms": "300000",
}


def is_working(application):
    """Its master runs, and so does its command."""
    return application["runningContainers"] > 1


class Node(managers.Manager):
    """It has its ResourceManager's addresses, and a folder of its own."""

    def __init__(self, manager, name="node", memory=MEMORY):
        super().__init__(f"{manager.name}-{name}")
        self.manager = manager
        addresses = managers.free_addresses(_NODE + each for each in ("address", "localizer.address", "webapp.address"))
        site = {
            **addresses,
            f"{_NODE}local-dirs": f"{self.folder}/local",
            f"{_NODE}log-dirs": f"{self.folder}/logs",
            f"{_NODE}resource.memory-mb": str(memory),
            f"{_NODE}resource.cpu-vcores": "32",
            f"{_NODE}pmem-check-enabled": "false",
            f"{_NODE}vmem-check-enabled": "false",
            f"{_NODE}disk-health-checker.enable": "false",
            "yarn.application.classpath": f"{self.folder},{install.jars(managers.VERSION)}/*",
        }
        self.folder.mkdir()
        shared = (manager.folder / "yarn-site.xml").read_bytes().rpartition(b"</conf")[0]
        (self.folder / "yarn-site.xml").write_bytes(shared + b"".join(xml(site).splitlines()[2:]))
        for name in ("log4j.properties", "core-site.xml"):
            with suppress(FileNotFoundError):
                shutil.copy(manager.folder / name, self.folder)
        known = self._ids()
        self.start(install.NODE_MANAGER)
        (self.id,) = eventually(lambda: self._ids() - known, 180)

    def _ids(self):
        listed = (self.manager.ask("nodes")["nodes"] or {}).get("node", [])
        return {node["id"] for node in listed if node["state"] == "RUNNING"}

    def run(self, queue, user="alice", command="sleep 900", until=is_working):
        """Returns the application once Hadoop's report of it meets the condition."""
        known = set(self._applications())
        java = [*install.java_command(managers.VERSION, self.folder), *managers.SMALL_JVM, f"-Duser.home={self.folder}"]
        shell = [install.DISTRIBUTED_SHELL, "-jar", *install.jars(managers.VERSION).glob("*distributedshell*.jar")]
        shell += ["-master_memory", "200", "-queue", queue, "-shell_command", command]
        environment = {**os.environ, "HADOOP_USER_NAME": user}
        with subprocess.Popen([*java, *shell], cwd=self.folder, env=environment) as client:
            try:
                return eventually(lambda: self._new(known, until, client.poll() is not None), 240)
            finally:
                client.kill()

    def _new(self, known, until, has_ended):
        found = [name for name, each in self._applications().items() if name not in known and until(each)]
        assert found or not has_ended, "The application has ended"
        return found[0] if found else None

    def _applications(self):
        return {
            each["id"]: each for each in (self.manager.ask("apps", user=managers.ADMIN)["apps"] or {}).get("app", [])
        }

    def still_runs(self, application):
        """In the containers that it started with."""
        found = self._applications()[application]
        return found["state"] == "RUNNING" and found["runningContainers"] == 2 and "_01_" in found["amContainerLogs"]

    def remove(self):
        """Containers outlive their NodeManager. They are the processes that work in its folder."""
        self.stop()
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (entry / "cwd").readlink().is_relative_to(self.folder.resolve()):
                    os.kill(int(entry.name), signal.SIGKILL)
        super().remove()
