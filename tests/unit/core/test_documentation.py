"""ansible-doc shows everything, and the public plugins' examples run."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.playbooks import ROOT


def documented(kind, names):
    argv = [Path(sys.executable).with_name("ansible-doc"), "--json", f"--type={kind}"]
    qualified = [f"batchyard.cluster.{name}" for name in names]
    shown = subprocess.run([*argv, *qualified], cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    docs = json.loads(shown.stdout)
    assert docs.keys() == set(qualified), shown.stderr
    return docs


@pytest.fixture(scope="module")
def plugins():
    folders = {"module": "modules", "filter": "filter", "lookup": "lookup"}
    found = {kind: [path.stem for path in (ROOT / "plugins" / folder).glob("*.py")] for kind, folder in folders.items()}
    return {name: doc for kind, names in found.items() for name, doc in documented(kind, names).items()}


def test_every_action_and_role_is_documented(plugins):
    assert {f"batchyard.cluster.{path.stem}" for path in (ROOT / "plugins/action").glob("*.py")} <= plugins.keys()
    for role in documented("role", [path.name for path in (ROOT / "roles").iterdir()]).values():
        assert yaml.safe_load(role["entry_points"]["main"]["examples"])


@pytest.mark.parametrize(
    ("module", "released"),
    [
        ("slurm_node", "nodes state reason timeout proof_user proof_job config_dir bin_dir"),
        ("slurm_validate", "path slurm_version"),
        ("yarn_validate", "path content hadoop_version previous yarn_site cluster_size"),
    ],
)
def test_a_released_option_keeps_its_name(plugins, module, released):
    assert set(released.split()) <= plugins[f"batchyard.cluster.{module}"]["doc"]["options"].keys()


def test_the_public_plugins_examples_run(plugins, inventory, tmp_path):
    """On rendered files, put where the examples look for them below a scratch root. A lab runs slurm_node's."""
    inventory.sources.append(ROOT / "examples/yarn")
    inventory.succeeds("render", "-e", f"render_dir={tmp_path}")
    (tmp_path / "yarn-site.xml").write_text("<configuration/>")
    examples = "".join(
        doc["examples"] for name, doc in plugins.items() if "._" not in name and "slurm_node" not in name
    )
    tasks = yaml.safe_load(re.sub(r"/etc/(slurm|hadoop/conf)/|(?<=path: )(?=capacity)", f"{tmp_path}/", examples))
    settings = {"ansible_python_interpreter": sys.executable}
    (tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "vars": settings, "tasks": tasks}])
    )
    outcome = inventory.succeeds(tmp_path / "play.yml").says(f"ok={len(tasks)} ")
    assert "undefined" not in outcome.output


def test_the_roles_examples_pass_a_syntax_check(inventory, tmp_path):
    roles = documented("role", [path.name for path in (ROOT / "roles").iterdir()])
    (tmp_path / "play.yml").write_text("".join(role["entry_points"]["main"]["examples"] for role in roles.values()))
    inventory.succeeds(tmp_path / "play.yml", "--syntax-check")
