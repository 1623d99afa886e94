"""An earlier commit builds each cluster, and this checkout takes it over from the records that it finds."""

import subprocess

import pytest

from tests.live import RECORDS, Site
from tests.playbooks import ROOT, Inventory

# Each release, with the names that it gave two tasks: one before any file is written, and one after all are.
RELEASES = {"5e42ab7": ("Install the files", "Restart slurmctld"), "c03cc12": ("Write the files", "Restart slurmctld")}
HOSTS = ("ctl", "n1", "n2")


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def earlier_checkout(tmp_path_factory, release):
    folder = tmp_path_factory.mktemp("earlier")
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.fail(f"This test needs the commit {release}: git fetch --unshallow\n{archive.stderr.decode()}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture
def earlier(site, earlier_checkout):
    """The same inventory, run by the earlier code, on fresh hosts that no later code has touched."""
    image = site.lab.image_of("ctl")
    site.lab.discard(*HOSTS)
    site.lab.start(image, HOSTS)
    earlier = Site("takeover", site.folder, earlier_checkout)
    earlier.converge()
    return earlier


@pytest.fixture
def long_job(earlier):
    """In place of the module's one job, since each test has its own cluster."""
    return earlier.run_job("ctl", "-w n1", seconds=36000), earlier.sh("n1", "pgrep -f '^sleep 36000'")


def everything(site):
    return [(site.slurm_conf(host), site.key(host), site.started(host, "slurmd slurmctld munge")) for host in HOSTS]


def test_a_converged_cluster_is_left_alone_and_can_then_be_changed_and_rolled_back(site, job):
    before, key = everything(site), site.key("ctl")
    outcome = site.converge()
    assert outcome.changed == 0, outcome.output
    assert everything(site) == before

    new = site.declare_new("KillWait")
    site.converge()
    site.assert_live("KillWait", new)

    changed = site.slurm_conf("ctl")
    site.declare(JobSubmitPlugins="site_policy")
    site.refuses("-e", "slurm_rehearse=false").says("job_submit/site_policy").was_undone()
    assert {(site.slurm_conf(host), site.key(host)) for host in HOSTS} == {(changed, key)}
    site.assert_in_service("n1", "n2")
    site.assert_unlocked()


@pytest.mark.parametrize("moment", [0, 1], ids=["before-the-files", "after-the-files"])
def test_a_change_that_was_killed_with_slurmctld_stopped_is_finished(site, earlier, job, release, moment):
    key, new = site.key("ctl"), site.declare_new("AuthInfo")
    site.write("host_vars/n2.yml", "slurm_node_config: {CPUs: 1}")
    with earlier.held(RELEASES[release][moment], "site.yml") as run:
        run.kill()
    assert not site.works("ctl", "systemctl is-active slurmctld")
    assert site.works("ctl", f"test -e {RECORDS}/lock.json")

    site.converge()
    site.assert_live("AuthInfo", new)
    assert site.sh("ctl", "sinfo -h -n n2 -o '%a %c'") == "up 1"
    assert {site.key(host) for host in HOSTS} == {key}
    site.assert_in_service("n1", "n2")
    site.assert_unlocked()
    assert site.converge().changed == 0


@pytest.mark.parametrize("example", ["cloud", "demo", "gpu-site", "single-machine", "yarn"])
def test_an_earlier_example_renders_to_the_same_files(earlier_checkout, tmp_path, example):
    def rendered(checkout):
        folder = tmp_path / checkout.name
        inventory = Inventory(earlier_checkout / "examples" / example, checkout=checkout)
        inventory.succeeds("render", "-e", f"render_dir={folder}")
        files = (path for path in folder.rglob("*") if path.name not in ("report.html", "batchyard.json"))
        return {path.relative_to(folder): path.read_bytes() for path in files if path.is_file()}

    assert rendered(ROOT) == rendered(earlier_checkout) != {}
