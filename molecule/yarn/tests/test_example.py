"""examples/yarn with its settings as shipped, on a ResourceManager that has a real NodeManager."""

import getpass
import os
import shutil
import subprocess

import managers
import pytest

from tests.judges.hadoop import install
from tests.live import eventually
from tests.playbooks import ROOT

_NODE = "yarn.nodemanager."


@pytest.mark.skipif(managers.VERSION != "3.4", reason="Only this release is installed with its NodeManager")
def test_an_ordinary_users_application_runs_in_the_queue_of_her_group(alone, tmp_path):
    jars = install.jars(managers.VERSION)
    node = {
        **managers.free_addresses(_NODE + name for name in ("address", "localizer.address", "webapp.address")),
        f"{_NODE}local-dirs": f"{tmp_path}/local",
        f"{_NODE}log-dirs": f"{tmp_path}/logs",
        f"{_NODE}resource.memory-mb": "40960",
        f"{_NODE}resource.cpu-vcores": "40",
        f"{_NODE}pmem-check-enabled": "false",
        f"{_NODE}vmem-check-enabled": "false",
        f"{_NODE}disk-health-checker.enable": "false",
        "yarn.application.classpath": f"{managers.HOME / tmp_path.name},{jars}/*",
    }
    security = {"yarn.acl.enable": "true", "yarn.admin.acl": getpass.getuser()}
    labels = {"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": "labels"}
    manager, inventory = alone({**node, **security, **labels})
    groups = "<name>hadoop.user.group.static.mapping.overrides</name><value>ann=etl</value>"
    (manager.folder / "core-site.xml").write_text(f"<configuration><property>{groups}</property></configuration>")
    manager.start()
    manager.wait()
    manager.rmadmin("-addToClusterNodeLabels", "gpu")
    shutil.copytree(ROOT / "examples/yarn/group_vars", inventory.folder / "group_vars", dirs_exist_ok=True)
    inventory.succeeds("site.yml")

    java = [*install.java_command(managers.VERSION, manager.folder), "-Xmx400m", f"-Duser.home={tmp_path}"]
    environment = {**os.environ, "JAVA_HOME": str(install.java_home(managers.VERSION))}
    shell = [install.DISTRIBUTED_SHELL, "-jar", *jars.glob("*distributedshell*.jar"), "-master_memory", "400"]
    with (
        (tmp_path / "node.log").open("w") as log,
        subprocess.Popen([*java, install.NODE_MANAGER], cwd=tmp_path, env=environment, stderr=log) as node_manager,
    ):
        try:
            eventually(lambda: manager.ask("metrics")["clusterMetrics"]["activeNodes"], 120)
            command = [*java, *shell, "-shell_command", f"touch {tmp_path}/ran"]
            subprocess.run(command, cwd=tmp_path, env={**environment, "HADOOP_USER_NAME": "ann"}, check=True)
            assert inventory.succeeds("site.yml").changed == 0
        finally:
            node_manager.terminate()
    (application,) = manager.ask("apps", user="ann")["apps"]["app"]
    assert [application[key] for key in ("user", "queue", "finalStatus")] == ["ann", "root.prod", "SUCCEEDED"]
    assert (tmp_path / "ran").exists()
