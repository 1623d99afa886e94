"""Code is compiled once, and what was kept is never used for other code."""

import os
import subprocess
import sys
import zipfile

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible import bytecode

from tests.playbooks import ROOT

COUNTING = """
import sys
compiled = []
sys.addaudithook(lambda event, args: compiled.append(str(args[1])) if event == "compile" else None)
sys.path.insert(0, sys.argv[1])
import module_utils._host.commands, module_utils._slurm.host.survey
print(*(name.partition("module_utils/")[2] for name in compiled))
"""


@pytest.fixture
def value_of(tmp_path, monkeypatch):
    def run(source):
        (path := tmp_path / "source.py").write_text(source)
        os.utime(path, (0, 0))
        exec(bytecode._Loader("source", str(path)).get_code("source"), names := {})
        return names["value"]

    monkeypatch.setattr(bytecode.constants, "ANSIBLE_HOME", str(tmp_path / "home"))
    bytecode._folder.cache_clear()
    yield run
    bytecode._folder.cache_clear()


def test_kept_code_is_used_only_for_the_same_source(value_of, tmp_path):
    kept = tmp_path / "home/batchyard-bytecode/source"
    assert value_of("value = 1") == 1
    first = kept.stat().st_ino
    assert value_of("value = 1") == 1 and kept.stat().st_ino == first
    assert value_of("value = 2") == 2
    kept.write_bytes(kept.read_bytes()[:20])
    assert value_of("value = 2") == 2


def test_a_home_that_cannot_be_written_does_no_harm(value_of, tmp_path):
    (tmp_path / "home").touch()
    assert value_of("value = 1") == 1


def test_a_node_compiles_each_file_once_and_none_of_the_controllers(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "module.zip", "w") as packed:
        for path in (ROOT / "plugins/module_utils").rglob("*"):
            packed.write(path, path.relative_to(ROOT / "plugins"))
        packed.writestr("module_utils/__init__.py", "")
    compiled = subprocess.check_output([sys.executable, "-c", COUNTING, archive], text=True).split()
    later = [name for name in compiled if name.startswith(("_host/", "_slurm/")) and "__init__" not in name]
    assert "_slurm/host/survey.py" in later and len(later) == len(set(later))
    assert not [name for name in later if "controller" in name or "client" in name or "accounts" in name]
