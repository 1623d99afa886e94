"""ansible-test sanity accepts the built package. UPDATE_DOCS=1 rewrites the ignore file's lines for the name `_`."""

import ast
import os
import shutil
import sys
import tarfile

from ansible.release import __version__

from tests.playbooks import ROOT
from tests.programs import OUR_BIN, build_package, run

IGNORES = ROOT / f"tests/sanity/ignore-{'.'.join(__version__.split('.')[:2])}.txt"
UNDERSCORE = "pylint:disallowed-name # _ names an unused value, and mypy lets only that name change its type"


def binds_underscore(path):
    """As pylint sees it: a variable, or an argument of a top-level function or of a top-level class's method."""
    tree = ast.parse(path.read_text())
    nodes = (each for node in tree.body for each in (node.body if isinstance(node, ast.ClassDef) else [node]))
    arguments = (each.arg for node in nodes if isinstance(node, ast.FunctionDef) for each in node.args.args)
    return "_" in arguments or any(isinstance(node, ast.Name) and node.id == "_" for node in ast.walk(tree))


def test_every_ignore_has_a_reason_and_those_for_the_underscore_are_current():
    """ansible-test would say the same, but only after minutes."""
    others = [line for line in IGNORES.read_text().splitlines() if not line.endswith(UNDERSCORE)]
    assert [line for line in others if " # " not in line] == []
    paths = sorted(filter(binds_underscore, ROOT.glob("plugins/**/*.py")))
    text = "\n".join([*others, *(f"{path.relative_to(ROOT)} {UNDERSCORE}" for path in paths), ""])
    if os.environ.get("UPDATE_DOCS"):
        IGNORES.write_text(text)
    assert IGNORES.read_text() == text, "Run this test with UPDATE_DOCS=1."


def test_ansible_test_accepts_the_package(tmp_path):
    # Outside the checkout: within it, ansible-test would skip every file that Git ignores.
    folder = tmp_path / "ansible_collections/batchyard/cluster"
    with tarfile.open(build_package()) as archive:
        archive.extractall(folder, filter="data")
    (folder / "tests/sanity").mkdir(parents=True)
    for path in (IGNORES, ROOT / "tests/config.yml"):
        shutil.copy(path, folder / path.relative_to(ROOT))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    output = run(OUR_BIN, "ansible-test", "sanity", "--local", "--python", python, "--color", "no", cwd=folder)
    assert 'Running sanity test "validate-modules"' in output
