"""One row adds an operating system or a daemon."""

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software import daemons, operating_systems
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.daemons import (
    DaemonSpec,
    RequiredAction,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.operating_systems import (
    Distribution,
    Family,
    PackageSet,
    System,
)

from tests import surveys
from tests.in_process import run_on
from tests.runs import Simulation

HOSTS = ["ctl", "c1", "c2", "c3", "g1", "g2"]


def test_a_new_family_is_recognised_rendered_and_installed(inventory, monkeypatch):
    family = Family(
        {"distribution": PackageSet({"client": ["slurm"], "compute": ["slurm-node"]})},
        {"StateSaveLocation": "/var/lib/slurm"},
    )
    monkeypatch.setitem(operating_systems.FAMILIES, "Suse", family)
    monkeypatch.setitem(operating_systems.DISTRIBUTIONS, "SLES", Distribution("Suse", "sles"))
    assert "StateSaveLocation=/var/lib/slurm" in inventory.render(all="render_os: SLES-15").lines()
    system = System.from_os_release({"ID": "sles", "VERSION_ID": "15.6"})._asdict()
    observed = {host: surveys.bare(host, system, host == "ctl") for host in HOSTS}
    for survey in observed.values():
        survey["slurm"]["offered"] = {"slurm": ["23.02.7"]}
    run = Simulation(inventory, observed)
    assert "Plan for cluster (Slurm 23.02):" in run.lines
    assert "slurm-node" in run.one("Install the packages", "c1").request["names"]


def test_a_new_daemon_is_installed_restarted_examined_and_retired(inventory, monkeypatch):
    row = DaemonSpec(RequiredAction.RECONFIGURE, group="watched", packages={"Debian": ("watcher-bin",)}, port=9100)
    monkeypatch.setitem(daemons.DAEMONS, "watcher", row)
    inventory.write("more", "[watched]\nc1")
    bare = {host: surveys.bare(host, is_controller=host == "ctl") for host in HOSTS}
    for survey in bare.values():
        survey["units"]["watcher"] = surveys.OFF
    (plan,) = surveys.planner(run_on(inventory.folder), bare).plans
    assert [host for host, work in plan.work.items() if "watcher-bin" in work.packages] == ["c1"]

    observed = surveys.converged(plan, "24.11.5")
    inventory.write("group_vars/all.yml", "slurm_config: {KillWait: 9}")
    restarted = Simulation(inventory, observed).one("Restart the daemons that go after slurmctld", "c1")
    assert restarted.step("restart")["daemon"] == {"name": "watcher", "port": 9100, "log_file": ""}

    dead = {**observed["c1"], "units": {**observed["c1"]["units"], "watcher": surveys.OFF}}
    assert "c1: watcher " in Simulation(inventory, {**observed, "c1": dead}, "doctor").errors["daemon-dead"]

    rocky = {**observed, "c1": {**observed["c1"], "os": surveys.ROCKY_9}}
    message = Simulation(inventory, rocky).errors["packages-unknown"]
    assert all(part in message for part in (" watcher ", "Rocky-9.4"))

    inventory.write("more", "[watched]")
    assert "c1: stop and disable watcher" in Simulation(inventory, observed).text
