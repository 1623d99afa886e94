"""Each Slurm example, with its settings as shipped: bare hosts, one run, a user's job, and a run that changes nothing.

molecule/yarn has the YARN example.
"""

import os
import re
import shutil

import pytest

from lab import images
from lab.hosts import USER
from tests.live import eventually
from tests.playbooks import ROOT, Outcome

SUITE = os.environ.get("LAB_SUITE", "trixie")
# A container may make no device file, so links to ordinary devices stand in for four GPUs.
FOUR_GPUS = "i=0; for device in zero full random urandom; do ln -s $device /dev/nvidia$i; i=$((i + 1)); done"


@pytest.fixture
def example(new_site):
    def start(name, *hosts, fewer=()):
        """`fewer` has the ranges of the example's hosts file, each with what takes its place."""
        site = new_site(f"example-{name}")
        shutil.copytree(ROOT / "examples" / name, site.folder)
        text = (site.folder / "hosts").read_text()
        for shipped, shortened in fewer:
            assert shipped in text
            text = text.replace(shipped, shortened)
        site.write("hosts", text)
        site.lab.start(images.bare(SUITE), hosts)
        return site

    return start


def test_every_slurm_example_has_a_test_here():
    inventories = {path.parent.name for path in ROOT.glob("examples/*/hosts")}
    assert inventories == {"cloud", "demo", "gpu-site", "single-machine", "yarn"}


def test_gpu_site_orders_jobs_by_fair_share_and_holds_one_at_the_gpu_limit(example):
    hosts = ("ctl", "login1", "c001", "g1", "g2")
    site = example("gpu-site", *hosts, fewer=[("login[1:2]", "login1"), ("c[001:120]", "c001"), ("g[1:8]", "g[1:2]")])
    for host in hosts:
        site.sh(host, "useradd -u 1600 ada; useradd -u 1601 ben" + (f"; {FOUR_GPUS}" if host.startswith("g") else ""))
    site.converge()

    def state(job):
        return site.sh("login1", f"squeue -h -t all -j {job} -o '%T %r'")

    def submit(gpus):
        options = f"--parsable -o /dev/null -p gpu --qos short -t 10 --gres gpu:a100:{gpus}"
        return site.sh("login1", f"sbatch {options} --wrap 'srun sleep 600'", "ada")

    def fill_c001(user, seconds=600):
        return site.sh("login1", f"sbatch --parsable -o /dev/null --exclusive -t 10 --wrap 'sleep {seconds}'", user)

    # Both use the same, so that only their accounts' shares differ.
    used = [fill_c001(user, seconds=3) for user in ("ada", "ben")]
    eventually(lambda: all(state(job) == "COMPLETED None" for job in used))
    # slurmctld works fair shares out when it starts, and then only every five minutes.
    site.sh("ctl", "systemctl restart slurmctld")
    blocking = fill_c001("root")
    eventually(lambda: state(blocking) == "RUNNING None")
    earlier, later = fill_c001("ben"), fill_c001("ada")
    site.sh("login1", f"scancel {blocking}")
    eventually(lambda: "RUNNING None" in (state(earlier), state(later)))
    assert state(earlier).startswith("PENDING"), site.sh("ctl", "sshare -al; sprio -l")
    site.sh("login1", f"scancel {earlier} {later}")

    assert site.sh("login1", "timeout 60 srun hostname", "ada") == "c001"
    assert not site.works("login1", "timeout 60 srun true", USER), "A user without an account has run a job"
    first = submit(4)
    eventually(lambda: state(first) == "RUNNING None")
    second = submit(1)
    eventually(lambda: state(second) == "PENDING QOSMaxGRESPerUser")
    assert site.sh("ctl", "sinfo -h -p gpu -t idle -o %D") == "1"

    assert site.converge().changed == 0
    assert (state(first), state(second)) == ("RUNNING None", "PENDING QOSMaxGRESPerUser")
    assert "gres/gpu=4" in site.sh("login1", f"sacct -nXP -j {first} -o AllocTRES", "ada")
    site.sh("login1", f"scancel {first}", "ada")
    eventually(lambda: state(second) == "RUNNING None")


def test_demo(example):
    site = example("demo", "ctl", "n1", "n2")
    site.converge()
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
    assert site.converge().changed == 0


def test_cloud_runs_jobs_on_the_nodes_that_are_up_and_asks_for_more(example):
    site = example("cloud", "ctl", "compute0", "compute1")
    site.converge()
    assert site.srun("ctl", "-w compute0,compute1") == ["compute0", "compute1"]
    assert site.converge().changed == 0
    site.submit("ctl", "-w compute7")
    eventually(lambda: site.works("ctl", "journalctl -t slurm-power | grep 'resume compute7'"))


def test_single_machine_installs_slurm_where_ansible_runs(new_site):
    site = new_site("example-single-machine")
    shipped = ("ansible.cfg", "collections", "examples", "galaxy.yml", "meta", "playbooks", "plugins", "roles")
    volumes = [f"--volume={ROOT / name}:/src/{name}:ro" for name in (*shipped, "site.yml")]
    # Debian 12's ansible-core is too old.
    site.lab.start(images.bare("trixie"), ["ctl=workstation"], volumes)
    site.sh("ctl", "apt-get -qq update && apt-get -qq install --no-install-recommends ansible-core")
    command = re.search(r"ansible-playbook .*site.yml", (ROOT / "examples/single-machine/hosts").read_text())[0]

    def converge():
        return Outcome(0, site.sh("ctl", f"cd /src && LC_ALL=C.UTF-8 HOME=~{USER} {command}", USER))

    assert converge().changed
    assert site.srun("ctl", "-N1") == ["workstation"]
    assert converge().changed == 0
