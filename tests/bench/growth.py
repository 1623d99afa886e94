"""Time and memory from 1,000 to 10,000 hosts: python -m tests.bench.growth."""

import hashlib
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from lab import images
from tests import surveys
from tests.in_process import run_on
from tests.live import Site

from .inventories import HOST_VARS, JINJA, PLAIN, large
from .measure import ROUNDS, of_playbook, paired, report
from .offline import render

HERE = Path(__file__).parent
SIZES = (10_000, 1000)


def own_temp(folder):
    """So that a playbook can find its run's workspace."""
    return {"ANSIBLE_LOCAL_TEMP": str(folder / "temp")}


def record(folder):
    """The surveys of a real controller and a real node, as site.yml makes them."""
    site = Site("bench", folder / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn1")
    site.lab.remove()
    try:
        site.lab.start(images.stocked("trixie"), ["ctl", "n1"])
        site.succeeds(HERE / "record.yml", "--check", "-e", f"surveys={folder}/recorded", env=own_temp(folder))
    finally:
        site.lab.remove()
    return dict(json.loads(path.read_text()) for path in (folder / "recorded").iterdir())


def replays(inventory, recorded):
    """A first converge on copies of the recorded hosts, and a run on the same hosts once that plan is carried out."""
    run = run_on(inventory.folder)
    new = {
        host: {**recorded["ctl" if host == "localhost" else "n1"], "hostname": host, "own_names": [host] * 3}
        for host in run.task_vars["groups"]["all"]
    }
    converged = surveys.converged(surveys.planner(run, new).plans[0], "24.11.5")
    return [replay(inventory, seen, has_work) for seen, has_work in ((new, True), (converged, False))]


def replay(inventory, seen, has_work):
    workspace = Path(f"{inventory.folder}.{has_work}")
    (workspace / "surveys").mkdir(parents=True)
    for host, survey in seen.items():
        (workspace / "surveys" / hashlib.sha256(host.encode()).hexdigest()).write_text(json.dumps([host, survey]))

    def once():
        if (workspace / "surveys").exists():
            (workspace / "surveys").rename(workspace / "first_surveys")
        shutil.rmtree(workspace / "payloads", ignore_errors=True)
        asked = f"workspace={workspace} has_work={has_work}"
        return of_playbook(inventory.sources, HERE / "replay.yml", "-e", asked, env=own_temp(workspace))

    return once


def compare(work, shape, big, small):
    many, few = paired(ROUNDS, big, small)
    report(", ".join(filter(None, [work, "10,000 hosts", shape])), many, "1,000 hosts", few)


def main(folder):
    recorded = record(folder)
    for number, shape in enumerate((PLAIN, HOST_VARS, JINJA)):
        declared = [large(folder / f"declared-{number}-{size}", size, shape) for size in SIZES]
        compare("`render`", shape, *(partial(render, inventory) for inventory in declared))
        measured = [large(folder / f"measured-{number}-{size}", size, shape, is_measured=True) for size in SIZES]
        first, unchanged = zip(*(replays(inventory, recorded) for inventory in measured))
        compare("The plan of a first converge", shape, *first)
        compare("The plan with nothing to change", shape, *unchanged)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
