"""One inventory with both a Slurm cluster and the scenario's pair."""

import json

import pytest

from lab import images
from lab.hosts import Lab

YARN_PLAY = "Read the ResourceManagers"


@pytest.fixture
def both(cluster):
    lab = Lab("yarn-slurm")
    lab.remove()
    try:
        lab.start(images.stocked("trixie"), ["ctl"])
        cluster.sources.append(lab.connections)
        cluster.write("slurm", "[slurm_controller]\nctl\n[slurm_compute]\nctl")
        yield cluster
    finally:
        lab.remove()


def test_one_run_converges_both_and_doctors_file_waits_for_both(both, tmp_path):
    both.declare(default={"capacity": 50}, dev={"capacity": 50})
    both.succeeds("site.yml").says("Summary for cluster (Slurm", "Summary for cluster (YARN):")
    assert both.active.queues()["dev"][0] == 50
    assert both.succeeds("site.yml").changed == 0
    both.succeeds("history").says("History of cluster,", "History of cluster (YARN),")

    both.fails("site.yml", "-e", "yarn_plan_id=0123").says("[plan-changed]", "No queue was changed.")

    dest = tmp_path / "doctor.json"
    doctor = ("doctor", "-e", f"doctor_dest={dest}")
    lost = both.write("../lost.yml", f"all: {{hosts: {{{both.standby.name}: {{yarn_conf_dir: {tmp_path}}}}}}}")
    both.sources.append(lost)
    with both.held(YARN_PLAY, *doctor) as run:
        assert not dest.exists()
        assert not run.finish().says("nothing is broken on ctl", "[manager-unreachable]").ok
    assert not json.loads(dest.read_text())["healthy"]
    for without_yarn in ("--tags=slurm", "--skip-tags=yarn", "--limit=ctl"):
        dest.unlink()
        both.succeeds(*doctor, without_yarn)
        assert json.loads(dest.read_text())["healthy"]
