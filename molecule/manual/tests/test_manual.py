"""One story, told in order: each page starts from the cluster and the inventory that the last one left."""

import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from lab.hosts import SSH_SETTINGS, USER
from lab.podman import PODMAN
from tests.live import OFFER_A_NEWER_BUILD, Site, eventually
from tests.manual import HOW_TO, TUTORIAL, Command, File, Reader

# The unit tests run all of the last two, which need no host.
FOLLOWED_ELSEWHERE = {"manage-yarn-queues", "check-your-own-templates", "layer-your-own-role"}
followed = set()


class LabReader(Reader):
    """Its ssh knows the lab's hosts by their names, so the inventory needs no more than the pages give it."""

    def __init__(self, home):
        super().__init__(home)
        self.site = Site("manual", self.folder / "inventory")
        self.lab = self.site.lab
        self.image = self.lab.image_of("ctl")
        proxy = shlex.join([*PODMAN, "exec", "--interactive", self.lab.container("%h"), "/usr/sbin/sshd", "-i"])
        settings = [*SSH_SETTINGS, f"User={USER}", f"IdentityFile={self.lab.key}", f"ProxyCommand={proxy}"]
        (home / "ssh_config").write_text("\n".join(settings))
        self.use_ssh(f'exec {shutil.which("ssh")} -F {home}/ssh_config "$@"')
        for node in ("c1", "c2"):
            # A container ends when it is rebooted.
            self.lab.rebuild(node, self.image, ["--restart=always"])

    def how_to(self, name):
        followed.add(name)
        self.follow(HOW_TO / f"{name}.md")

    def a_job_of_40_seconds_runs_on_c2(self):
        self.job = self.site.run_job("login", "-w c2 --mem=100", seconds=40)

    def the_host_g1_has_two_GPUs(self):
        self.lab.start(self.image, ["g1"], ["--device=/dev/zero:/dev/nvidia0", "--device=/dev/full:/dev/nvidia1"])

    def the_user_ada_exists(self):
        for host in ("ctl", "login", "c1", "c2", "g1"):
            self.site.sh(host, "useradd --uid 2000 ada")

    def slurmd_has_died_on_c1(self):
        self.site.sh("c1", "systemctl stop slurmd")

    def ctl_is_lost_and_reinstalled(self):
        self.lab.rebuild("ctl", self.image)
        self.site.sh("ctl", "useradd --uid 2000 ada")

    def the_host_ctl2_is_new(self):
        self.lab.start(self.image, ["ctl2"])
        self.site.sh("ctl2", "useradd --uid 2000 ada")

    def a_newer_Slurm_is_on_offer(self):
        for host in ("ctl2", "login", "c1", "g1"):
            self.site.sh(host, "sh", stdin=OFFER_A_NEWER_BUILD)

    def the_container_build_runs_no_systemd(self):
        self.lab.start_without_systemd(self.image, "build")

    def c1_has_booted_from_the_image(self):
        self.lab.rebuild("c1", self.lab.commit("build"))


@pytest.fixture(scope="module")
def reader():
    # The path of ssh's sockets may have only 108 characters, which is too few for pytest's folders.
    with tempfile.TemporaryDirectory() as home:
        yield LabReader(Path(home))


@pytest.fixture
def site(reader):
    return reader.site


def as_ada(site, options):
    return site.sh("login", f"timeout 60 srun {options} hostname", user="ada")


def test_the_tutorial(reader, site):
    reader.follow(TUTORIAL)
    assert (site.setting("c1", "ClusterName"), site.setting("c1", "KillWait")) == ("atlas", "60 sec")


def test_change_a_setting(reader, site):
    reader.how_to("change-a-setting")
    assert site.sh("login", "sinfo -h -o %l") == "2-00:00:00"
    assert site.setting("login", "SelectType") == "select/cons_tres"


def test_add_nodes(reader, site):
    reader.how_to("add-nodes")
    assert site.sh("login", "sinfo -h -p gpu -o '%G %l'") == "gpu:a100:2 12:00:00"
    assert "Nodes=big[1-8]" in site.sh("login", "scontrol show partition big")
    gpus = "slurm_gres_config: [{NodeName: g1, Name: gpu, Type: a100, File: '/dev/nvidia[0-2]'}]"
    reader.write(File("inventory/host_vars/g1.yml", gpus, False))
    check = "ansible-playbook -i inventory batchyard.cluster.site --check; rm inventory/host_vars/g1.yml"
    reader.run(Command(check, "", ["gres.conf names /dev/nvidia2, which g1 does not have"]))


def test_install_scripts(reader, site):
    reader.how_to("install-scripts")
    job = site.submit("login", "-w c1", seconds=0)
    eventually(lambda: f"job {job} starts" in site.sh("c1", "journalctl -t prolog"))


def test_review_a_change(reader, site):
    reader.how_to("review-a-change")
    assert "debug" not in site.sh("login", "sinfo -h -o %R")


def test_check_in_ci(reader):
    reader.how_to("check-in-ci")
    assert (reader.folder / "rendered/report.html").exists()


def test_use_the_roles(reader, site):
    reader.how_to("use-the-roles")
    assert site.works("c1", "test -k /scratch")
    site.assert_in_service("c1", "c2")


def test_when_a_run_fails(reader, site):
    reader.how_to("when-a-run-fails")
    site.assert_in_service("c1", "c2")


def test_check_a_cluster(reader):
    reader.how_to("check-a-cluster")
    assert "batchyard_doctor_healthy 1" in (reader.folder / "batchyard.prom").read_text()


def test_patch_nodes(reader, site):
    before = site.started("c1", "slurmd")
    reader.how_to("patch-nodes")
    assert site.started("c1", "slurmd") != before
    site.assert_in_service("c1", "c2")


def test_rotate_keys(reader, site):
    before = site.key("c1")
    reader.how_to("rotate-keys")
    assert before != site.key("c1") == site.key("ctl")


def test_manage_accounts(reader, site):
    reader.how_to("manage-accounts")
    assert as_ada(site, "-w c1 --qos=short --time=10") == "c1"
    assert not site.works("login", "sbatch --test-only --wrap true", user=USER)


def test_adopt_a_cluster(reader, site):
    folder = reader.folder
    try:
        reader.how_to("adopt-a-cluster")
    finally:
        reader.folder = folder
    assert as_ada(site, "-w c1") == "c1"
    reader.sh("ansible-playbook -i inventory batchyard.cluster.site")


def test_retire_a_host(reader, site):
    reader.how_to("retire-a-host")
    assert not site.works("c2", "pgrep 'slurmd|munged' || ls /etc/munge/munge.key")


def test_build_a_node_image(reader, site):
    reader.how_to("build-a-node-image")
    site.sh("c1", "useradd --uid 2000 ada")
    assert as_ada(site, "-w c1") == "c1"


def test_back_up_and_restore(reader, site):
    held = site.sh("login", "sbatch --parsable --hold -o /dev/null --wrap true", user="ada")
    reader.how_to("back-up-and-restore")
    assert "ctl2 is UP" in site.sh("login", "scontrol ping")
    site.sh("login", f"scontrol release {held}")
    eventually(lambda: site.sh("login", f"sacct -nXP -j {held} -o State") == "COMPLETED")


def test_upgrade_slurm(reader, site):
    reader.how_to("upgrade-slurm")
    assert site.sh("c1", "dpkg-query -W -f '${Version}' slurmd").endswith(".lab1")
    assert as_ada(site, "-w c1") == "c1"


def test_no_page_was_left_out():
    assert followed | FOLLOWED_ELSEWHERE == {page.stem for page in HOW_TO.glob("*.md")}
