"""The summary, a plan's id, history, doctor and adopt, on the scenario's pair."""

import json
import re

import yaml

from tests.playbooks import ROOT, Inventory

RESIZED = {"default": {"capacity": 50}, "dev": {"capacity": 50}}


def test_only_the_reviewed_plan_is_applied_and_the_history_has_it(cluster):
    active, standby = cluster.active.name, cluster.standby.name
    cluster.declare(**RESIZED)
    check = cluster.succeeds("site.yml", "--check").says("Changed: nothing, because of --check.")
    reviewed = ("-e", f"yarn_plan_id={check.line('YARN plan id:').split()[-1]}")
    cluster.fails("site.yml", "-e", "slurm_plan_id=0123").says("For YARN it is yarn_plan_id")
    cluster.declare(default={"capacity": 55}, dev={"capacity": 45})
    cluster.fails("site.yml", *reviewed).says("[plan-changed]")
    cluster.fails("site.yml", "-e", "yarn_command=false").was_undone().says(f"Nothing was changed on {standby}.")
    assert cluster.active.queues() == cluster.FIRST

    cluster.declare(**RESIZED)
    cluster.active.submit("dev")
    cluster.succeeds("site.yml", *reviewed).says(
        f"Changed: the queues on {active}.", f"Changed: the file on {standby}.", f"Verified: {active} reports"
    )
    *_, failed, last = cluster.succeeds("history").text.split("UTC: site.yml, by")
    assert all(words in failed for words in ("'40' -> '45'", f"{active}: The change failed and was undone."))
    assert all(
        words in last for words in ("'40' -> '50'", "changed and verified", f"{standby}: The file was installed")
    )


def test_a_run_shows_the_plan_and_the_summary_and_counts_each_host(cluster, tmp_path):
    (tmp_path / "empty.cfg").touch()
    cluster.env.update(ANSIBLE_CONFIG=str(tmp_path / "empty.cfg"), ANSIBLE_COLLECTIONS_PATH=str(ROOT / "collections"))
    active, standby = cluster.active.name, cluster.standby.name

    def changed(outcome):
        return set(re.findall(r"(?m)^(\w+) +: ok=\d+ +changed=[1-9]", outcome.output))

    idle = cluster.succeeds("site.yml").says("Changed: nothing.")
    assert (idle.output.count("TASK ["), changed(idle)) == (3, set())
    cluster.standby.file.write_text(cluster.standby.file.read_text() + "\n")
    for options in (("--check", "--diff"), ()):
        assert changed(cluster.succeeds("site.yml", *options)) == {standby}

    cluster.declare(**RESIZED, misspelt={"capacity": 0})
    check = cluster.succeeds("site.yml", "--check")
    # After the weights of an earlier test, the standby gets a warning too.
    warnings = re.findall(r"(?m)^\[WARNING\]: (.*)", check.output)
    assert len(set(warnings)) == len(warnings)
    check.says(f"Warnings: {len(warnings)},")
    assert (changed(check), check.output.count("[queue-rejects-all]")) == ({active, standby}, 1)
    failed = cluster.fails("site.yml", "-e", "yarn_command=false").was_undone().says(f"{active} has failed: ")
    assert "ignoring" not in failed.output


def test_doctor_finds_drift_and_a_host_that_cannot_be_read(cluster, tmp_path):
    dest, active = tmp_path / "doctor.json", cluster.active

    def codes():
        return [finding["code"] for finding in json.loads(dest.read_text())["findings"]]

    cluster.succeeds("doctor", "-e", f"doctor_dest={dest}").says("nothing is broken on rm1, rm2")
    assert codes() == []
    good = active.file.read_text()
    active.file.write_text(good.replace(">60<", ">70<").replace(">40<", ">30<"))
    active.rmadmin("-refreshQueues")
    active.file.write_text(good)
    cluster.succeeds("doctor", "-e", f"doctor_dest={dest}").says("root.dev has the capacity 30, not 40")
    assert (codes(), active.queues()["dev"][0]) == (["config-drift"], 30)

    lost = cluster.write("../lost.yml", f"all: {{hosts: {{{cluster.standby.name}: {{yarn_conf_dir: {tmp_path}}}}}}}")
    cluster.fails("doctor", "-e", f"doctor_dest={dest}", f"--inventory={lost}").says("There is no yarn-site.xml")
    assert codes() == ["manager-unreachable", "config-drift"]


def test_adopt_reads_a_manager_and_the_result_is_converged(cluster, tmp_path):
    adopted = Inventory(tmp_path / "adopted")
    dest = f"adopt_dest={adopted.folder}"
    cluster.fails("adopt", "-e", f"adopt_host={cluster.standby.name} {dest}").says("the active ResourceManager")
    cluster.succeeds("adopt", "-e", f"adopt_host={cluster.active.name} {dest}")
    assert sorted((adopted.folder / "hosts").read_text().split()) == ["[yarn_resourcemanager]", "rm1", "rm2"]
    assert adopted.succeeds("site.yml").says("Changed: nothing.").changed == 0

    # Also from an inventory that does not say what the host is.
    plain = Inventory(tmp_path / "plain")
    plain.write("hosts.yml", yaml.safe_dump({"all": {"hosts": {"head": cluster.active.variables()}}}))
    plain.succeeds("adopt", "-e", f"adopt_host=head adopt_dest={tmp_path}/again").says("The queues are from head:")


def test_the_plan_for_a_stopped_manager_lists_its_settings(alone):
    manager, inventory = alone({})
    inventory.succeeds("site.yml", "--check").says("root.default.capacity: '100' -> '60'", "root.default: 100% -> 60%")
    inventory.fails("doctor").says("is not running", "[manager-down]")
    assert b"dev" not in manager.file.read_bytes()
