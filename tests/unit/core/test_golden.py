"""The files and plans for examples/, compared with tests/golden. `make generate` writes them, for review as a diff."""

import shutil
from collections import defaultdict

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import fold
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline as slurm
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines, title
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import offline as yarn

from tests import surveys
from tests.generated import IS_GENERATING
from tests.in_process import run_on
from tests.playbooks import ROOT

EXAMPLES = sorted(path.parent.name for path in (ROOT / "examples").glob("*/hosts"))
SYSTEMS = {
    "debian-12": (surveys.DEBIAN_12, "22.05.8"),
    "debian-13": (surveys.DEBIAN_13, "24.11.5"),
    "rocky-9": (surveys.ROCKY_9, "22.05.9"),
}
CHANGES = ["KillWait: 9", "MaxJobCount: 9000", "MpiDefault: pmi2", "SlurmdPort: 7000"]


def rendered_files(folder):
    files = {}
    for scheduler in (slurm, yarn):
        for model in scheduler.offline_models(run_on(folder))[0]:
            for name, content in scheduler.rendered(model).files.items():
                files[f"rendered/{name}"] = content if isinstance(content, str) else content.decode()
    return files


def host_files(plan):
    """Every path that some host gets, with its owner, mode and content."""
    hosts = defaultdict(list)
    for host, desired in plan.desired.items():
        for path in desired.paths:
            hosts[path.path, f"{path.kind} {path.owner} {path.mode:04o}", path.content.decode()].append(host)
    return "".join(f"=== {fold(names)}: {path} ({what})\n{text}\n" for (path, what, text), names in hosts.items())


def work(plan):
    """What the plan asks of each host, whatever words the summary has for it."""
    hosts = defaultdict(list)
    for host, own in plan.work.items():
        fields = {
            "users": [user["name"] for user in own.users],
            "packages": own.packages,
            "paths": [path.path for path in own.paths],
            "keys": [key.path for key in own.keys],
            "restart": own.restart,
            "enable": own.enable,
        }
        hosts["".join(f"  {name}: {' '.join(items)}\n" for name, items in fields.items() if items)].append(host)
    return f"{plan.action.name}\n" + "".join(f"{fold(names)}\n{text}" for text, names in hosts.items())


def plans(folder, system, version):
    run = run_on(folder)
    groups = run.task_vars["groups"]
    bare = {host: surveys.bare(host, system, host in groups["slurm_controller"]) for host in groups["all"]}
    (first,) = surveys.planner(run, bare).plans
    made = {"a first run": first}
    for change in CHANGES:
        (folder / "group_vars/slurm_controller.yml").write_text(f"slurm_config: {{{change}}}")
        (made[change],) = surveys.planner(run_on(folder), surveys.converged(first, version)).plans
    (folder / "group_vars/slurm_controller.yml").unlink()
    return {
        "host-files.txt": host_files(first),
        "work.txt": "".join(f"=== {name}\n{work(plan)}" for name, plan in made.items()),
        "plans.txt": "".join(
            "\n".join([f"=== {name}", title(plan), *plan_lines(plan), ""]) for name, plan in made.items()
        ),
    }


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_gives_its_golden_files(example, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / example, tmp_path / example)
    actual = rendered_files(folder)
    if "rendered/slurm.conf" in actual:
        for name, (system, version) in SYSTEMS.items():
            actual.update({f"{name}/{file}": text for file, text in plans(folder, system, version).items()})
    golden = ROOT / "tests/golden" / example
    if IS_GENERATING:
        shutil.rmtree(golden, ignore_errors=True)
        for name, text in actual.items():
            (golden / name).parent.mkdir(parents=True, exist_ok=True)
            (golden / name).write_text(text)
    assert actual == {str(path.relative_to(golden)): path.read_text() for path in golden.rglob("*") if path.is_file()}
