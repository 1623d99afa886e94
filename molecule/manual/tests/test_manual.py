"""One story, told in order: each page starts from the cluster and the inventory that the last one left."""

import json
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from lab.hosts import SSH_SETTINGS, USER
from lab.images import OFFER_FORKY_SLURM
from lab.podman import PODMAN
from tests.live import OFFER_A_NEWER_BUILD, Site, eventually
from tests.manual import HOW_TO, TUTORIAL, Command, File, Reader

FOLLOWED_ELSEWHERE = {
    "manage-yarn-queues",
    # The unit tests run all of these two, which need no host.
    "check-your-own-templates",
    "layer-your-own-role",
}
followed = set()
PEOPLE = """
useradd --uid 2000 ada && useradd --uid 2001 bo && useradd --uid 2002 cy
groupadd --gid 3000 --users bo,cy phys101
"""
# A container has the machine's uptime, so slurmd must be told to report a reboot.
REPORT_A_REBOOT = "systemctl stop slurmd && slurmd -b && sleep 3 && kill $(cat /run/slurmd.pid) && sleep 1"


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

    def hosts(self):
        """Those that exist, with the controller first."""
        hosts = json.loads(self.lab.connections.read_text())["all"]["hosts"]
        return sorted(hosts, key=lambda host: not host.startswith("ctl"))

    def how_to(self, name):
        followed.add(name)
        self.follow(HOW_TO / f"{name}.md")

    def a_job_of_40_seconds_runs_on_c2(self):
        self.job = self.site.run_job("login", "-w c2 --mem=100", seconds=40)

    def the_host_g1_has_two_GPUs(self):
        self.lab.start(self.image, ["g1"], ["--device=/dev/zero:/dev/nvidia0", "--device=/dev/full:/dev/nvidia1"])

    def the_user_ada_exists(self):
        for host in self.hosts():
            self.site.sh(host, PEOPLE)

    def the_cluster_has_accounts(self):
        assert self.site.sh("ctl", "sacctmgr -nP show account physics format=Account") == "physics"

    def cy_has_a_running_job(self):
        job = submit(self.site, "cy")
        eventually(lambda: self.site.job_state("login", job) == "RUNNING")

    def the_queue_is_empty(self):
        eventually(lambda: not self.site.sh("login", "squeue -h"))

    def the_host_p1_is_new(self):
        self.lab.start(self.image, ["p1"])
        self.site.sh("p1", PEOPLE)

    def physics_has_used_CPU_time(self):
        self.site.sh("login", "srun sleep 3", user="ada")
        eventually(lambda: self.site.sh("ctl", "sshare -nP -A physics -o RawUsage").split()[0] != "0")

    def the_downtime_has_begun(self):
        self.sh("sed -i 's/2030-03-04T08:00/now/' inventory/group_vars/all/downtime.yml")
        self.sh("ansible-playbook -i inventory batchyard.cluster.accounts")
        self.job = submit(self.site, "ada", seconds=0)
        self.write(File("nothing.yml", "- ansible.builtin.ping:", False))
        options = "-e slurm_maintain_nodes=c1 -e slurm_maintain_tasks=nothing.yml"
        self.sh(f"ansible-playbook -i inventory batchyard.cluster.maintain {options}")

    def every_host_has_been_switched_off_and_on(self):
        for host in reversed(self.hosts()):
            self.site.sh(host, "systemctl stop 'slurm*' munge")
        self.site.sh("ctl", "systemctl start munge slurmdbd slurmctld")
        for host in self.hosts()[1:]:
            self.site.sh(host, "systemctl start munge")
            if host != "login":
                self.site.sh(host, f"{REPORT_A_REBOOT} && systemctl start slurmd")
        assert self.site.job_state("login", self.job) == "PENDING"

    def the_cluster_runs_Slurm_26_05(self):
        for host in self.hosts():
            self.site.sh(host, "sh", stdin=OFFER_FORKY_SLURM)
        self.site.sh("login", "apt-get -qq install --no-install-recommends curl")
        # An earlier page has moved the controller, and this one calls it by the tutorial's name.
        self.site.sh("login", "getent ahostsv4 ctl2 | awk '{ print $1, \"ctl\"; exit }' >>/etc/hosts")
        self.sh("ansible-playbook -i inventory batchyard.cluster.upgrade -e slurm_drain_timeout=60")

    def slurmd_has_died_on_c1(self):
        self.site.sh("c1", "systemctl stop slurmd")

    def ctl_is_lost_and_reinstalled(self):
        self.lab.rebuild("ctl", self.image)
        self.site.sh("ctl", PEOPLE)

    def the_host_ctl2_is_new(self):
        self.lab.start(self.image, ["ctl2"])
        self.site.sh("ctl2", PEOPLE)

    def a_newer_Slurm_is_on_offer(self):
        for host in ("ctl2", "login", "c1", "g1", "p1"):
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


def submit(site, user, options="", seconds=600):
    return site.sh("login", f"sbatch --parsable -o /dev/null {options} --wrap 'sleep {seconds}'", user=user)


def shown(site, job):
    return site.sh("login", f"squeue -h -t all -j {job} -o '%T %r'")


def test_the_tutorial(reader, site):
    reader.follow(TUTORIAL)
    assert (site.setting("c1", "ClusterName"), site.setting("c1", "KillWait")) == ("atlas", "60 sec")


def test_change_a_setting(reader, site):
    reader.how_to("change-a-setting")
    assert site.sh("login", "sinfo -h -o %l") == "2-00:00:00"
    assert site.setting("login", "SelectType") == "select/cons_tres"
    assert "DefaultTime=01:00:00" in site.sh("login", "scontrol reconfigure; scontrol show partition batch")


def test_run_a_large_site(reader, site):
    try:
        reader.how_to("run-a-large-site")
        assert site.works("c1", "grep -x OverTimeLimit=5 /run/slurm/conf/slurm.conf")
    finally:
        reader.sh("rm inventory/group_vars/all/large.yml && ansible-playbook -i inventory batchyard.cluster.site")
    assert "OverTimeLimit" not in site.sh("c1", "cat /etc/slurm/slurm.conf")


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


def test_take_in_a_course(reader, site):
    reader.how_to("take-in-a-course")
    assert site.sh("ctl", "sacctmgr -nP show association account=phys101; sacctmgr -nP show user bo,cy") == ""
    assert "phys101" not in site.sh("ctl", "scontrol show reservation")
    assert site.sh("ctl", "sacct -nXP --user=cy --format=Account") == "phys101"


def test_give_a_group_its_own_nodes(reader, site):
    reader.how_to("give-a-group-its-own-nodes")
    assert not site.works("login", "sbatch -A science -p physics --wrap true", user="ada")
    guest = submit(site, "ada", "-A science -p spare --exclusive")
    eventually(lambda: site.job_state("login", guest) == "RUNNING")
    assert as_ada(site, "-p physics") == "p1"
    assert site.job_state("login", guest) == "PENDING"
    site.sh("login", f"scancel {guest}")


def test_share_licences(reader, site):
    reader.how_to("share-licences")
    try:
        first = submit(site, "ada", "--licenses=matlab:4")
        eventually(lambda: shown(site, first) == "RUNNING None")
        second = submit(site, "ada", "--licenses=matlab:1")
        eventually(lambda: shown(site, second) == "PENDING AssocGrpLicense")
    finally:
        site.sh("login", "scancel --user=ada")


def test_start_an_allocation_period(reader, site):
    reader.how_to("start-an-allocation-period")
    assert as_ada(site, "-w c1") == "c1"


def test_plan_a_downtime(reader, site):
    reader.how_to("plan-a-downtime")
    eventually(lambda: site.job_state("login", reader.job) == "COMPLETED", seconds=90)
    assert site.sh("login", "sinfo -hR") == ""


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
    site.sh("c1", PEOPLE)
    assert as_ada(site, "-w c1") == "c1"


def test_back_up_and_restore(reader, site):
    held = site.sh("login", "sbatch --parsable --hold -o /dev/null --wrap true", user="ada")
    reader.how_to("back-up-and-restore")
    assert len(list(reader.folder.glob("backups/atlas-*.tar"))) == 3
    assert "ctl2 is UP" in site.sh("login", "scontrol ping")
    site.sh("login", f"scontrol release {held}")
    eventually(lambda: site.sh("login", f"sacct -nXP -j {held} -o State") == "COMPLETED")


def test_upgrade_slurm(reader, site):
    reader.how_to("upgrade-slurm")
    assert site.sh("c1", "dpkg-query -W -f '${Version}' slurmd").endswith(".lab1")
    assert as_ada(site, "-w c1") == "c1"


def test_export_metrics(reader, site):
    reader.how_to("export-metrics")
    for path in ("jobs", "partitions", "scheduler", "jobs-users-accts"):
        assert site.works("login", f"curl --fail --silent http://ctl:6817/metrics/{path}")


def test_no_page_was_left_out():
    assert followed | FOLLOWED_ELSEWHERE == {page.stem for page in HOW_TO.glob("*.md")}
