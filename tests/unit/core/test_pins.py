"""Which release each host gets and keeps. The scenarios dnf and new_release ask the real package managers."""

import re
from fnmatch import fnmatchcase

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import pins
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import RELEASES, version_text

from tests import surveys
from tests.runs import Simulation
from tests.surveys import bare, bare_cluster, plan

BOTH = ["26.05.5-1", "24.11.5-4"]
NAMES = [version_text(release) for release in (*RELEASES, (30, 5))]
DNF_PIN = pins.for_dnf(["slurm*"], "24.11")


def offered(survey, versions=BOTH, package="slurm-client"):
    return {**survey, "slurm": {**survey["slurm"], "offered": {package: versions}}}


def kept_on(pin):
    return re.search(r"keeps Slurm on (\S+)\.", pin)[1]


@pytest.fixture
def live(inventory):
    return surveys.converged(plan(inventory, bare_cluster()), "24.11.5")


@pytest.mark.parametrize("own", NAMES)
def test_the_patterns_bar_other_releases_and_no_other_programs_version(own):
    barred = re.search(r"Pin: version /(.*)/", pins.for_apt(["slurm*"], own))[1]
    globs = pins.for_dnf(["slurm*"], own).split()
    for other in NAMES:
        assert bool(re.match(barred, f"{other}.3-1")) == bool(re.match(barred, f"1:{other}.3-1")) == (other != own)
        assert any(fnmatchcase(f"slurm-libs-{other}.3-1.el9.x86_64", glob) for glob in globs) == (other > own)
    assert not re.match(barred, "4.0.0-1")
    assert not any(fnmatchcase(f"slurm-ohpc-{own}.3-99.11.ohpc.x86_64", glob) for glob in globs)


@pytest.mark.parametrize(
    "config",
    [
        "[main]\ngpgcheck=1\n",
        "[main]\nexclude=kernel*\n\n[site]\nexcludepkgs=a\n",
        "[main]\nexcludepkgs=old\nexcludepkgs = kernel*,slurm-2[345].*,\n  more\nbest=1\n",
        "[main]\nexcludepkgs=\n",
        "# caf\xe9\n[main]\n",
    ],
)
def test_dnf_conf_keeps_the_sites_own_text_and_mode(tmp_path, monkeypatch, config):
    path = tmp_path / "dnf.conf"
    path.write_text(config, encoding="latin-1")
    path.chmod(0o600)
    monkeypatch.setattr(pins, "DNF_FILE", path)
    monkeypatch.setattr(pins, "has_dpkg", lambda: False)
    for pin in (DNF_PIN, pins.for_dnf(["slurm*", "site-slurm*"], "25.05"), ""):
        assert pins.current() != pin
        pins.put(pin)
        assert pins.current() == pin
    assert path.read_text(encoding="latin-1").strip() in (config.strip(), config.removesuffix("\nexcludepkgs=\n"))
    assert path.stat().st_mode & 0o777 == 0o600


def test_apt_protects_the_packages_from_removal_while_they_are_pinned(inventory, tmp_path, monkeypatch):
    for name in ("APT_FILE", "APT_PROTECTION", "_APT_CACHE"):
        monkeypatch.setattr(pins, name, tmp_path / name)
    monkeypatch.setattr(pins, "has_dpkg", lambda: True)
    cache = tmp_path / "_APT_CACHE/srcpkgcache.bin"
    cache.parent.mkdir()
    cache.touch()
    pin = plan(inventory, bare_cluster()).work["c1"].pin
    pins.put(pin)
    assert (pins.current(), cache.exists()) == (pin, False)
    assert pins.APT_FILE.read_text().endswith("Pin-Priority: -1\n")
    assert re.search(r'\npkgCacheGen::ForceImportant { "slurm-client"; .*"slurmd"; ', pins.APT_PROTECTION.read_text())
    pins.APT_PROTECTION.unlink()
    assert pins.current() not in (pin, "")
    pins.put("")
    assert not pins.APT_FILE.exists()


@pytest.mark.parametrize(("declared", "expected"), [("", "26.05"), ("24.11", "24.11"), ("25.05", "26.05")])
def test_slurm_version_chooses_in_a_first_install_and_the_pin_comes_before_the_packages(inventory, declared, expected):
    inventory.write("group_vars/all.yml", f"slurm_version: '{declared}'")
    run = Simulation(inventory, {host: offered(survey) for host, survey in bare_cluster().items()})
    first = [sent for sent in run.sent if sent.host == "c1"][:2]
    assert kept_on(first[0].step("pin_release")["pin"]) == expected
    assert "slurmd" in first[1].request["names"]


@pytest.mark.parametrize(
    ("declared", "versions", "expected"),
    [
        ("", BOTH, "24.11"),
        ("26.05", BOTH, "24.11"),
        ("", ["26.05.5-1", "24.05.1-1", "23.11.1-1"], "24.05"),
        ("23.11", ["26.05.5-1", "24.05.1-1", "23.11.1-1"], "23.11"),
    ],
)
def test_a_new_host_never_gets_ahead_of_its_controller(inventory, live, declared, versions, expected):
    made = plan(inventory, {**live, "c1": offered(bare("c1"), versions)}, all=f"slurm_version: '{declared}'")
    assert kept_on(made.work["c1"].pin) == expected
    assert "version-skew" not in made.errors


def test_a_rebuilt_controller_returns_to_the_release_of_its_nodes(inventory, live):
    made = plan(inventory, {**live, "ctl": offered(bare("ctl", is_controller=True))})
    assert kept_on(made.work["ctl"].pin) == "24.11"


def test_an_image_gets_the_release_of_the_live_controller(inventory, live):
    inventory.write("images", "[slurm_image]\nroot")
    observed = {"ctl": live["ctl"], "root": offered(bare("root", is_image=True))}
    run = Simulation(inventory, observed, "image", hosts=["root"])
    assert {kept_on(step["pin"]) for sent in run.sent for step in sent.every("pin_release")} == {"24.11"}


def test_a_sites_own_names_are_pinned_too(inventory):
    observed = {host: offered(survey, package="site-slurm") for host, survey in bare_cluster().items()}
    made = plan(inventory, observed, all="{slurm_version: '24.11', slurm_packages: {client: [site-slurm]}}")
    assert kept_on(made.work["c1"].pin) == "24.11"
    assert " site-slurm*\n" in made.work["c1"].pin


def test_a_host_that_lacks_only_the_pin_restarts_nothing(inventory, live):
    live["c1"]["slurm"]["pin"] = ""
    run = Simulation(inventory, live)
    assert [sent.steps for sent in run.sent if sent.host != "ctl"] == [["pin_release"]]
    assert not [sent for sent in run.sent if sent.every("restart", "reconfigure")]
    assert any("not pinned" in finding.message for finding in Simulation(inventory, live, "doctor").findings)


def test_a_site_that_installs_slurm_itself_has_no_pin(inventory, live):
    assert plan(inventory, live, all="slurm_install_packages: false").work["c1"].pin == ""


@pytest.mark.parametrize(("declared", "is_refused"), [("", False), ("24.11", False), ("26.05", False), ("25.05", True)])
def test_an_upgrade_to_the_only_release_on_offer_moves_the_pins(inventory, live, declared, is_refused):
    """The manual of earlier releases has slurm_version changed only after the upgrade."""
    inventory.write("group_vars/all.yml", f"slurm_version: '{declared}'")
    observed = {host: {**survey, "candidates": {"slurm-client": BOTH[0]}} for host, survey in live.items()}
    run = Simulation(inventory, observed, "upgrade")
    moves = [(sent.request["earlier_pin"], sent.request["pin"]) for sent in run.sent if "names" in sent.request]
    assert [tuple(map(kept_on, move)) for move in moves] == [("24.11", "26.05")] * (0 if is_refused else len(live))
    assert ("upgrade-refused" in run.errors) == is_refused
