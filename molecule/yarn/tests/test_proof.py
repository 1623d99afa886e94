"""A green run means that the ResourceManager runs the inventory, whatever its file says."""

import getpass
import json
import shutil
import subprocess

import managers
import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.survey import survey
from reporter import java

from tests.judges.hadoop.case import xml
from tests.live import eventually
from tests.playbooks import ROOT

OPEN = {"default": {"capacity": 50}, "prod": {"capacity": 50}}
LIMITS = {
    "acl_submit_applications": " etl",
    "maximum-capacity": 60,
    "user-limit-factor": 1.2,
    "maximum-applications": 5,
}
LIMITED = {**OPEN, "prod": {"capacity": 50, **LIMITS}}


def limits_of(manager):
    prod = manager.settings("prod")
    acls = {acl["accessType"]: acl["accessControlList"] for acl in prod["queueAcls"]["queueAcl"]}
    return [acls["SUBMIT_APP"], round(prod["maxCapacity"]), round(prod["userLimitFactor"], 2), prod["maxApplications"]]


def test_refreshes_a_file_that_is_right_but_not_live(running):
    manager, inventory = running(OPEN)
    inventory.declare(LIMITED)
    inventory.put_in_place()
    inventory.succeeds("site.yml", "--check").says(
        "root.prod has the maximum-applications 5000, not 5", "acl_submit_applications nobody, not (groups etl)"
    )
    assert inventory.succeeds("site.yml").changed
    assert limits_of(manager) == list(LIMITS.values())
    assert inventory.succeeds("site.yml").changed == 0

    # The other way round: a limit that the file has lost is still live.
    inventory.declare(OPEN)
    inventory.put_in_place()
    inventory.succeeds("site.yml").says("user-limit-factor 1.2, not 1")
    assert limits_of(manager) == [" ", 100, 1, 5000]


def test_fails_on_a_copy_that_the_manager_does_not_read(running, tmp_path):
    manager, inventory = running(OPEN)
    copy = shutil.copytree(
        manager.folder, tmp_path / "copy", ignore=lambda _, names: [n for n in names if "." not in n]
    )
    in_the_copy = ("site.yml", "-e", f"yarn_conf_dir={copy}")
    inventory.declare(LIMITED)
    inventory.fails(*in_the_copy).says(
        "root.prod has the maximum-capacity 100, not 60", f"reads {manager.file.resolve()}"
    )
    assert (copy / manager.file.name).read_bytes() == manager.file.read_bytes()

    # No version reports the mappings.
    inventory.declare(OPEN)
    mapped = '{"yarn_scheduler_config": {"queue-mappings": ["u:alice:prod"]}}'
    inventory.fails(*in_the_copy, "-e", mapped).says(f"Set yarn_conf_dir to {manager.folder.resolve()}")
    inventory.succeeds("site.yml", "-e", mapped).says("does not report queue-mappings")


def test_says_that_only_a_restart_lowers_an_allocation(running):
    manager, inventory = running(OPEN)
    inventory.declare({**OPEN, "prod": {"capacity": 50, "maximum-allocation-mb": 2048}})
    inventory.put_in_place()
    inventory.fails("site.yml").says("root.prod runs with a maximum-allocation-mb of 8192", "No refresh can lower it")
    assert inventory.succeeds("site.yml", "-e", "yarn_uncompared_settings=maximum-allocation-mb").changed == 0
    manager.stop()
    inventory.succeeds("site.yml")
    manager.start()
    manager.wait()
    assert inventory.succeeds("site.yml").changed == 0


def test_an_edit_of_the_site_that_waits_for_a_restart_is_no_drift(running):
    manager, inventory = running(OPEN)
    site = manager.folder / "yarn-site.xml"
    edit = {"yarn.scheduler.maximum-allocation-mb": "4096", "yarn.resourcemanager.scheduler.monitor.enable": "true"}
    site.write_bytes(site.read_bytes().rpartition(b"</conf")[0] + b"".join(xml(edit).splitlines()[2:]))
    assert inventory.succeeds("site.yml").changed == 0


def test_the_example_keeps_an_outsider_out_of_prod(alone):
    site = {"yarn.acl.enable": "true", "yarn.admin.acl": getpass.getuser(), "yarn.node-labels.enabled": "true"}
    manager, inventory = alone({**site, "yarn.node-labels.fs-store.root-dir": "labels"})
    groups = "<name>hadoop.user.group.static.mapping.overrides</name><value>ann=etl;ben=etl;out=other</value>"
    (manager.folder / "core-site.xml").write_text(f"<configuration><property>{groups}</property></configuration>")
    manager.count_cores()
    manager.start()
    manager.wait()
    manager.rmadmin("-addToClusterNodeLabels", "gpu")
    shutil.copytree(ROOT / "examples/yarn/group_vars", inventory.folder / "group_vars", dirs_exist_ok=True)
    inventory.succeeds("site.yml")

    anns = manager.submit("prod", "ann")
    with pytest.raises(AssertionError, match=r"User out (does not have permission|cannot submit)"):
        manager.submit("prod", "out")
    with pytest.raises(AssertionError, match="HTTP 403"):
        manager.kill(anns, "out")
    assert manager.state_of(anns, "ann") == "ACCEPTED"
    manager.submit("default", "out")
    eventually(lambda: manager.kill(anns, "ben"))

    # A node changes what Hadoop derives, and tells the cluster's size.
    access = {"conf_dir": str(manager.folder), "user": getpass.getuser()}
    assert survey(access, "")["size"] is None
    subprocess.run([*java(managers.VERSION, "Node", manager.folder), "20480", "12"], check=True, timeout=120)
    eventually(lambda: survey(access, "")["size"] == (20480, 12))
    again = inventory.succeeds("site.yml", "-vvv")
    assert (again.changed, again.output.count("Using module file")) == (0, 1)


def test_finds_a_manager_by_its_bind_host(running):
    manager, inventory = running(OPEN, bind_host="127.0.0.2")
    inventory.declare(LIMITED)
    assert "is not running" not in inventory.succeeds("site.yml").text
    assert limits_of(manager) == list(LIMITS.values())


def test_a_manager_whose_ports_have_moved_is_not_taken_for_stopped(running):
    manager, inventory = running(OPEN)
    before = manager.file.read_bytes()
    moved = managers.free_addresses(f"yarn.resourcemanager.{name}.address" for name in ("admin", "webapp"))
    (manager.folder / "yarn-site.xml").write_bytes(xml(moved))
    inventory.declare(LIMITED)
    inventory.fails("site.yml").says("may still be running", f"process {(manager.folder / 'pid').read_text()}")
    assert manager.file.read_bytes() == before


@pytest.mark.parametrize("number", [1, 2])
def test_recovers_a_journal_of_an_earlier_format(running, number):
    manager, inventory = running(OPEN)
    original = manager.file.read_bytes()
    manager.submit("prod")
    journal = json.loads((ROOT / f"tests/unit/yarn_role/journal-{number}.json").read_text())
    manager.file.write_text(journal["stopping"])
    manager.rmadmin("-refreshQueues")
    manager.file.with_name("capacity-scheduler.xml.journal").write_text(json.dumps(journal))
    assert manager.queues()["prod"] == (50, "DRAINING")
    inventory.succeeds("site.yml").says("An earlier run was interrupted", "the queues are as they were")
    assert (manager.file.read_bytes(), manager.queues()["prod"]) == (original, (50, "RUNNING"))
