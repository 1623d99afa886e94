"""ansible-test sanity accepts the built package."""

import shutil
import sys
import tarfile

from ansible.release import __version__

from tests.playbooks import ROOT
from tests.programs import OUR_BIN, build_package, run

IGNORES = ROOT / f"tests/sanity/ignore-{'.'.join(__version__.split('.')[:2])}.txt"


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
