"""What a lost file, a typo or the wrong inventory would do to a live cluster. Each test leaves it as it was."""

import json
import shlex

import pytest

from lab.hosts import USER
from tests.live import eventually

HOSTS = ("ctl", "n1", "n2")


@pytest.fixture
def site(site):
    site.converge()
    return site


def everything(site):
    return [(site.slurm_conf(host), site.started(host, "slurmd slurmctld slurmdbd")) for host in HOSTS]


def run_printed_command(site, refusal):
    _, *words = shlex.split(refusal.line("ansible-playbook "))
    sources = [word for word in words if word.startswith("--inventory=")]
    assert len(sources) == len(site.sources)
    return site.succeeds(*words[len(sources) :])


def test_a_staging_inventory_does_not_take_over_even_while_the_daemons_are_stopped(site):
    site.sh("ctl", "systemctl stop slurmctld slurmdbd")
    before = everything(site)
    site.refuses("-e", "slurm_cluster=staging").says("[plan-id-needed]", "from cluster to staging", "Plan for staging")
    assert everything(site) == before
    site.assert_unlocked()


def test_accounting_goes_only_by_the_command_that_the_refusal_prints(site):
    hosts, before = (site.folder / "hosts").read_text(), everything(site)
    site.write("group_vars/all/base.yml", "slurm_config: {DefMemPerCPU: 100}")
    site.write("hosts", hosts.replace("slurm_database", "slurm_databse"))
    site.refuses().says("[group-misspelt]")
    site.write("hosts", hosts.replace("[slurm_database]\nctl", ""))
    # The run then installs a package, and plans again.
    site.sh("n2", "dpkg --remove --force-depends slurm-client")
    checked = site.converge("--check", "-e", "slurm_proof_timeout=80").says("its id is needed")
    refusal = site.refuses("-e", "slurm_proof_timeout=80").says("[plan-id-needed]", "turns off accounting")
    assert checked.line("ansible-playbook ") == refusal.line("ansible-playbook ")
    assert everything(site) == before
    run_printed_command(site, refusal).says("n2: install slurm-client", "now that its packages are installed")
    assert site.written("ctl", "AccountingStorageType") is None
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


def test_a_list_of_users_that_comes_back_empty_removes_nobody_unasked(site):
    def users():
        return len(site.sh("ctl", "sacctmgr -nP show user format=User").split())

    guests = {f"guest{number}": {"accounts": {"physics": {}}} for number in range(40)}
    site.write("group_vars/all/guests.yml", json.dumps({"slurm_users__guests": guests}))
    site.converge()
    site.write("group_vars/all/guests.yml", "slurm_users__guests: {}")
    site.sh("ctl", "systemctl stop slurmdbd")
    site.refuses().says("[plan-id-needed]", "removes 40 of 41 users")
    site.sh("ctl", "systemctl start slurmdbd")
    eventually(lambda: site.works("ctl", "sacctmgr show cluster"))
    assert users() == 42
    site.consents()
    assert users() == 2


def test_a_small_node_gives_less_memory_only_in_its_own_partition(site):
    def memory_of_a_job(partition):
        return site.sh("ctl", f"timeout 60 srun -p {partition} sh -c 'squeue -h -j $SLURM_JOB_ID -o %m'", user=USER)

    partitions = {"main": {"Nodes": "n1", "Default": True}, "small": {"Nodes": "n2"}}
    base = site.folder / "group_vars/all/base.yml"
    base.write_text(base.read_text().replace("  DefMemPerCPU: 100\n", ""))
    site.write("group_vars/all/top.yml", json.dumps({"slurm_partitions": partitions}))
    site.write("host_vars/n1.yml", "slurm_node_config: {CPUs: 1, RealMemory: 1000}")
    site.write("host_vars/n2.yml", "slurm_node_config: {CPUs: 1, RealMemory: 250}")
    site.converge().says("partition small: a job that names no memory gets 250 MB for each CPU, because its node n2")
    assert (memory_of_a_job("main"), memory_of_a_job("small")) == ("1000M", "250M")
    eventually(lambda: not site.sh("ctl", "squeue -h"))

    for name in ("group_vars/all/top.yml", "host_vars/n1.yml", "host_vars/n2.yml"):
        (site.folder / name).unlink()
    site.consents().says("remove partition main")
    assert site.sh("ctl", "sinfo -h -o %P") == "batch*"
