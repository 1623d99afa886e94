"""One story, told in order: each test starts from the cluster that the last one left."""

import re

import pytest

from tests.live import MUNGE_KEY, Site, assert_hidden, eventually
from tests.playbooks import Inventory

NODES = ("n1", "n2", "big")
HOSTS = ("ctl", *NODES)
FILES = {
    "slurm.conf": """\
# Edited since 2017.
clustername=Legacy
ControlMachine=ctl
SlurmUser=slurm
SlurmctldPort=7817
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=/var/log/slurm/ctld.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=bf_continue,\\
bf_window=60
SlurmdParameters=config_overrides
GresTypes=gpu
Include nodes.conf
NodeSet=fast Feature=fast
PartitionName=DEFAULT MaxTime=24:00:00 State=UP
PartitionName=short Nodes=n[1-2] Default=YES MaxTime=30
PartitionName=long Nodes=ALL Default=YES
PartitionName=gpu Nodes=fast Shared=NO MaxNodes=1
""",
    "nodes.conf": """\
NodeName=DEFAULT Procs=4 RealMemory=900
NodeName=n1
NodeName=n2
NodeName=big Procs=8 RealMemory=2048 Feature=fast Gres=gpu:2
""",
    "gres.conf": "NodeName=big Name=gpu File=/dev/zero\nNodeName=big Name=gpu File=/dev/full\n",
    "cgroup.conf": "ConstrainCores=no\n",
}
# Debian 13's slurmd wants cgroups unless told otherwise, and a container's are read-only.
NO_CGROUPS = "CgroupPlugin=disabled\n"
VOLATILE = re.compile(
    r"^(Configuration data as of|BOOT_TIME|HASH_VAL|NEXT_JOB_ID).*|\b(CPULoad|FreeMem|\w*(Start|Busy|Boot)Time)=\S+",
    re.MULTILINE,
)


def described(site):
    shown = site.sh("ctl", "scontrol show config; scontrol -o show nodes; scontrol -o show partitions")
    return VOLATILE.sub("", shown).splitlines()


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    """The cluster with a job on it, and its inventory, which adopt wrote from a copy of the controller's files."""
    folder = tmp_path_factory.mktemp("adopt")
    site = Site("adopt", folder / "inventory")
    key = site.sh("ctl", f"base64 {MUNGE_KEY}")
    files = dict(FILES)
    if "24.11" in site.sh("ctl", "slurmd -V"):
        files["cgroup.conf"] += NO_CGROUPS
    for host in HOSTS:
        site.sh(host, f"base64 -d >{MUNGE_KEY} && systemctl restart munge", stdin=key)
        for name, text in files.items():
            site.sh(host, f"cat >/etc/slurm/{name}", stdin=text)
        site.sh(host, f"systemctl enable --now {'slurmctld' if host == 'ctl' else 'slurmd'}")
    eventually(lambda: site.lab.run("ctl", "sinfo -h -p long -t idle -o %D").stdout.strip() == "3")
    job = site.run_job("ctl", "-N3 --mem=100")
    for name in files:
        (folder / name).write_text(site.sh("ctl", f"cat /etc/slurm/{name}") + "\n")
    Inventory(folder / "none").succeeds("adopt", "-e", f"adopt_src={folder}/slurm.conf adopt_dest={site.folder}")
    return site, job


def test_the_job_the_key_and_every_setting_outlive_the_first_run(by_hand):
    site, job = by_hand
    before, key = described(site), site.key("ctl")
    process = eventually(
        lambda: site.lab.run("n1", "pgrep -x sleep").stdout + site.lab.run("big", "pgrep -x sleep").stdout
    )
    packages = site.sh("ctl", "dpkg-query --show")

    site.converge("--check", "--diff")
    assert site.slurm_conf("n1") == FILES["slurm.conf"].strip()
    outcome = site.converge()

    assert "Include" not in site.slurm_conf("n1")
    assert site.job_state("ctl", job) == "RUNNING"
    assert site.lab.run("n1", "pgrep -x sleep").stdout + site.lab.run("big", "pgrep -x sleep").stdout == process
    assert {site.key(host) for host in HOSTS} == {key}
    assert_hidden(key, outcome.output)
    assert site.sh("ctl", "dpkg-query --show") == packages
    assert described(site) == before


def test_a_second_run_changes_nothing(by_hand):
    assert by_hand[0].converge().changed == 0


def test_the_daemons_start_afresh_from_the_new_files_as_they_were(by_hand):
    site, job = by_hand
    before = described(site)
    for host in HOSTS:
        site.sh(host, f"systemctl restart {'slurmctld' if host == 'ctl' else 'slurmd'}")
    assert site.srun("ctl", "-N3 --mem=100") == sorted(NODES)
    assert site.srun("ctl", "-p gpu --gres=gpu:2 --mem=100") == ["big"]
    assert site.job_state("ctl", job) == "RUNNING"
    assert site.sh("ctl", "ps -o user= -p $(systemctl show --value -p MainPID slurmctld)") == "slurm"
    eventually(lambda: described(site) == before)
