"""The built package and a git URL, each installed outside the checkout."""

import re
import shutil
import tarfile

import pytest
import yaml

from lab import images
from tests.live import Site
from tests.playbooks import ROOT
from tests.programs import OUR_BIN, TOOLS, build_package, run


@pytest.fixture(scope="module")
def package():
    return build_package()


def test_the_package_holds_only_the_product(package):
    with tarfile.open(package) as archive:
        names = {name.partition("/")[0] for name in archive.getnames()}
    folders = {"docs", "examples", "meta", "playbooks", "plugins", "roles"}
    assert names == {*folders, "CHANGELOG.md", "CONTRIBUTING.md", "COPYING", "FILES.json", "MANIFEST.json", "README.md"}
    assert package.stat().st_size < 1_500_000


def test_galaxy_importer_accepts_it(package, tmp_path):
    output = run(TOOLS / "importer/bin", "python", "-m", "galaxy_importer.main", package, cwd=tmp_path)
    assert "Importer processing completed successfully" in output
    assert "ERROR" not in output


def test_the_next_releases_changelog_lists_no_private_plugin(tmp_path):
    """Even if every plugin were new in that release."""
    for folder in ("changelogs", "meta", "plugins", "roles"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "changelogs/changelog.yaml").write_text("{ancestor: null, releases: {}}")
    galaxy = yaml.safe_load((ROOT / "galaxy.yml").read_text())
    (tmp_path / "galaxy.yml").write_text(yaml.safe_dump({**galaxy, "version": "99.0.0"}))
    for path in tmp_path.glob("plugins/*/*.py"):
        path.write_text(re.sub(r"(?m)^version_added: .*", "version_added: 99.0.0", path.read_text()))
    run(OUR_BIN, TOOLS / "changelog/bin/antsibull-changelog", "release", "--reload-plugins", cwd=tmp_path)
    release = yaml.safe_load((tmp_path / "changelogs/changelog.yaml").read_text())["releases"]["99.0.0"]
    listed = [each["name"] for plugins in (release["modules"], *release["plugins"].values()) for each in plugins]
    assert "slurm_validate" in listed
    assert [name for name in listed if name.startswith("_")] == []


def test_ansible_builder_makes_a_context_with_the_package(package, tmp_path):
    definition = ROOT / "examples/execution-environment.yml"
    run(TOOLS / "newest/bin", "ansible-builder", "create", f"--file={definition}", cwd=tmp_path)
    assert (tmp_path / "context/_build/collections" / package.name).read_bytes() == package.read_bytes()


@pytest.mark.parametrize("kind", ["package on the newest ansible-core", "git URL with Python 3.9 on the hosts"])
def test_an_installed_collection_converges_a_cluster(package, tmp_path, kind):
    is_git = kind.startswith("git")
    bin_dir = OUR_BIN if is_git else TOOLS / "newest/bin"
    settings = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed")}
    run(
        bin_dir,
        "ansible-galaxy",
        "collection",
        "install",
        f"git+file://{ROOT}" if is_git else package,
        cwd=tmp_path,
        **settings,
    )

    site = Site("package", tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn1")
    site.write("group_vars/all.yml", "slurm_config: {KillWait: 7}")
    site.write("host_vars/n1.yml", "slurm_config: {MinJobAge: 8}")
    old_python = ["-e", "ansible_python_interpreter=/oldest/bin/python3.9"] if is_git else []
    play = ["ansible-playbook", *(f"--inventory={source}" for source in site.sources), *old_python]
    try:
        site.lab.start(images.stocked("trixie"), ["ctl", "n1"], [f"--volume={TOOLS}/oldest:/oldest:ro"])
        assert "DEPRECATION" not in run(bin_dir, *play, "batchyard.cluster.site", cwd=tmp_path, **settings)
        assert site.srun("ctl", "-N1") == ["n1"]
        assert (site.setting("n1", "KillWait"), site.setting("n1", "MinJobAge")) == ("7 sec", "8 sec")
        run(bin_dir, *play, "batchyard.cluster.doctor", cwd=tmp_path, **settings)
    finally:
        site.lab.remove()


def test_every_module_imports_on_python_3_9():
    names = sorted(ROOT.glob("plugins/module_utils/**/*.py"))
    imports = "; ".join(f"import {'.'.join(name.relative_to(ROOT).with_suffix('').parts)}" for name in names)
    run(TOOLS / "oldest/bin", "python3.9", "-B", "-c", imports, cwd=ROOT)
