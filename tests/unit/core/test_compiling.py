"""Code is compiled once, and what was kept is never used for other code."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils import _bytecode

from tests.playbooks import ROOT

MODULES = "ansible_collections.batchyard.cluster.plugins.module_utils"
COUNTING = """
import os, sys
compiled = []
sys.addaudithook(lambda event, args: compiled.append(str(args[1])) if event == "compile" else None)
sys.path.insert(0, sys.argv[1])
import module_utils._bytecode
module_utils._bytecode.private_folder = lambda path: sys.argv[2]
os.path.isdir = lambda path: True
import module_utils._host.commands, module_utils._slurm.host.survey
print(*(name.partition("module_utils/")[2] for name in compiled))
"""


@pytest.fixture
def value_of(tmp_path):
    def run(source):
        (path := tmp_path / "source.py").write_text(source)
        os.utime(path, (0, 0))
        finder = _bytecode.Finder(
            lambda name: Path(name).read_bytes(), _bytecode.private_folder(f"{tmp_path}/home/kept")
        )
        spec = finder.find_spec(f"{MODULES}.source", [str(tmp_path)])
        exec(spec.loader.get_code(spec.name), names := {})
        return names["value"]

    return run


def test_kept_code_is_used_only_for_the_same_source(value_of, tmp_path):
    kept = tmp_path / f"home/kept/{MODULES}.source"
    assert value_of("value = 1") == 1
    first = kept.stat().st_ino
    assert value_of("value = 1") == 1 and kept.stat().st_ino == first
    assert value_of("value = 2") == 2
    kept.write_bytes(kept.read_bytes()[:20])
    assert value_of("value = 2") == 2


def test_a_home_that_cannot_be_written_does_no_harm(value_of, tmp_path):
    (tmp_path / "home").touch()
    assert value_of("value = 1") == 1


@pytest.mark.parametrize("keeps", [False, True])
def test_a_node_compiles_each_file_once_and_none_of_the_controllers(tmp_path, keeps):
    def compiled_from(name):
        with zipfile.ZipFile(archive := tmp_path / name, "w") as packed:
            for path in (ROOT / "plugins/module_utils").rglob("*"):
                packed.write(path, path.relative_to(ROOT / "plugins"))
            packed.writestr("module_utils/__init__.py", "")
        argv = [sys.executable, "-c", COUNTING, archive, tmp_path if keeps else ""]
        compiled = subprocess.check_output(argv, text=True).split()
        return [name for name in compiled if name.startswith(("_host/", "_slurm/")) and "__init__" not in name]

    first = compiled_from("first.zip")
    assert "_slurm/host/survey.py" in first and len(first) == len(set(first))
    assert not [name for name in first if "controller" in name or "client" in name or "accounts" in name]
    assert compiled_from("second.zip") == ([] if keeps else first)
