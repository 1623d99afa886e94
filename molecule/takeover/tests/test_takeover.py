"""An earlier commit builds each cluster, and this checkout takes it over from the records that it finds."""

import pytest

from tests.live import RECORDS, Site
from tests.playbooks import ROOT, Inventory, checkout_of

# Each release, with its names for the first and the last task that begin with slurmctld stopped.
RELEASES = {
    "5e42ab7": ("Install the files", "Restart slurmctld"),
    "c03cc12": ("Restart the daemons that go before slurmctld", "Restart slurmctld"),
}
HOSTS = ("ctl", "n1", "n2")


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def earlier_checkout(tmp_path_factory, release):
    return checkout_of(release, tmp_path_factory.mktemp("earlier"))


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


def test_a_converged_cluster_only_gets_its_pin_and_can_then_be_changed_and_rolled_back(site, job):
    before, key = everything(site), site.key("ctl")
    site.converge().says("ctl,n[1-2]: pin Slurm's packages")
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


@pytest.mark.parametrize("moment", [0, 1], ids=["first", "last"])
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


def test_a_site_with_accounts_keeps_its_people_and_loses_a_former_operator(site, earlier):
    people = """
        slurm_config: {AccountingStorageEnforce: [limits, qos]}
        slurm_qos: {short: {MaxWall: "12:00:00"}}
        slurm_accounts: {physics: {QOS: [normal, short]}, biology: {}}
        slurm_users:
          deploy: {accounts: {physics: {MaxJobs: 5}, biology: {}}}
    """
    site.write("database", "[slurm_database]\nctl")
    site.write("host_vars/n2.yml", "slurm_gres_config: [{Name: gpu, File: /dev/zero}]")
    site.write("group_vars/all/people.yml", people)
    leaver = site.write(
        "group_vars/all/leaver.yml", "slurm_users: {ben: {AdminLevel: Operator, accounts: {physics: {}}}}"
    )
    earlier.converge()
    job, files = earlier.run_job("ctl", "--gres=gpu:1"), site.slurm_conf("ctl")

    def associations():
        return set(site.sh("ctl", "sacctmgr -nP show association format=User,Account,MaxJobs,QOS").split())

    before = associations()
    site.converge()
    assert (site.slurm_conf("ctl"), associations()) == (files, before)
    leaver.unlink()
    site.converge()
    assert associations() == {row for row in before if not row.startswith("ben|")} != before
    assert "Operator" not in site.sh("ctl", "sacctmgr -nP show user format=AdminLevel")
    assert site.sh("ctl", "sacctmgr -nP show user deploy format=DefaultAccount") == "physics"
    assert (site.job_state("ctl", job), site.srun("ctl", "-w n1")) == ("RUNNING", ["n1"])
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
