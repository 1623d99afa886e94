"""After each test the long job must be the same process, and two users' sbatch and srun must work on every node."""

import shutil
from pathlib import Path

import pytest

from tests.live import eventually
from tests.workload import FILLER, FullSite, merged

PROLOG = {"Prolog": "/etc/slurm/prolog.sh"}
HEALTH = {"HealthCheckProgram": "/etc/slurm/health.sh", "HealthCheckInterval": 300}
DRAIN = '[ -d /data ] || /usr/bin/scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="no /data"'
PREEMPTION = {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}


class ThreeNodes(FullSite):
    nodes = ("n1", "n2", "n3")

    def change(self, **variables):
        """n3 is a kind of its own."""
        return super().change({"n3": {"Features": "fat"}}, **variables)


def script(name, text):
    return {f"{name}.sh": {"content": f"#!/bin/sh\n{text}\n"}}


def with_prolog(text, **config):
    return {"slurm_config": {**PROLOG, **config}, "slurm_files": script("prolog", text)}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path_factory.mktemp("full") / "inventory")
    site = ThreeNodes("full_cluster", folder)
    site.add_users()
    site.first_run = site.change().converge()
    site.clear()
    site.long_job = site.run_job("ctl", "-w n1", seconds=36000)
    return site


@pytest.fixture
def site(cluster):
    process = cluster.sh("n1", "pgrep -f '^sleep 36000'")
    cluster.resume()
    cluster.change().converge()
    assert cluster.crowd()
    yield cluster
    harmed = cluster.disperse()
    assert cluster.job_state("ctl", cluster.long_job) == "RUNNING"
    assert cluster.sh("n1", "pgrep -f '^sleep 36000'") == process
    assert not cluster.leftovers()
    assert not cluster.sh("ctl", "sinfo -h -t drain,down -o '%N %E'")
    assert not harmed
    assert not cluster.failures_of_users()


def empty(site):
    assert not site.disperse()
    eventually(lambda: not site.sh("ctl", f"squeue -h -u {FILLER}"))


def test_a_first_install_is_tested_on_each_kind_by_a_user_whom_the_plan_names(cluster):
    cluster.first_run.says(
        "let the user nobody submit in the account batchyard_test", "a test job ran on n[1-3], as the user nobody"
    )
    assert not cluster.leftovers()


def test_a_sound_prolog_is_tested_on_every_node_although_no_cpu_is_free(site):
    for node in site.nodes:
        site.sh(node, "rm -f /tmp/prologs")
    site.change(**with_prolog('echo "$SLURM_JOB_USER" >>/tmp/prologs'))
    site.converge().says("each kind of node (n[1-2]; n3)", "a test job ran on n[1-3]")
    assert [site.sh(node, "head -1 /tmp/prologs") for node in site.nodes] == ["nobody"] * 3


def test_the_test_job_stays_within_a_small_limit_on_memory(site):
    site.change(**with_prolog("true", MaxMemPerCPU=100)).converge().says("a test job ran on n[1-3]")


def test_a_default_for_memory_in_which_srun_cannot_start_is_undone(site):
    # The srun of 26.05 does not start in 300 MiB of address space.
    site.change(slurm_config={"VSizeFactor": 1000}).converge()
    site.change(slurm_config={"VSizeFactor": 1000}, slurm_partitions={"a": {"DefMemPerNode": 1}})
    site.refuses().says("could not run a test job on").was_undone()


def test_a_task_prolog_that_only_root_can_run_is_not_left_in_place(site):
    for node in site.nodes:
        site.sh(node, "printf '#!/bin/sh\\n' >/opt/task.sh; chmod 700 /opt/task.sh")
    site.change(slurm_config={"TaskProlog": "/opt/task.sh"}).refuses().says("could not run a test job on")
    assert site.written("n1", "TaskProlog") is None


def test_too_few_ports_for_srun_are_not_left_in_place(site):
    site.change(slurm_config={"SrunPortRange": "60001-60002"}).refuses().says("SrunPortRange")
    assert site.written("n1", "SrunPortRange") is None


@pytest.mark.parametrize("lacking", ["n2", "n3"])
def test_a_prolog_that_needs_a_folder_which_one_node_lacks_is_undone(site, lacking):
    for node in site.nodes:
        site.sh(node, "rm -rf /scratch" if node == lacking else "mkdir -p /scratch")
    site.change(**with_prolog("touch /scratch/used")).refuses().says(f"could not run a test job on {lacking}", "Prolog")
    assert site.written(lacking, "Prolog") is None


def test_a_failing_prolog_is_found_where_the_first_partition_is_for_one_account(site):
    partitions = {"a": {"AllowAccounts": "ops,science,physics"}}
    site.change(slurm_partitions=partitions, **with_prolog("exit 1")).refuses().says("could not run a test job on")


def test_nodes_whose_partitions_all_keep_the_test_job_out_are_tested(site):
    partitions = {name: {"AllowAccounts": "ops,science,physics"} for name in "abr"}
    site.change(slurm_partitions=partitions, **with_prolog("true")).converge().says("a test job ran on n[1-3]")


def test_a_prolog_that_drains_its_node_and_ends_well_is_undone(site):
    site.change(**with_prolog(DRAIN)).refuses().says("a script has drained it: no /data")
    assert site.written("n1", "Prolog") is None


def test_an_epilog_that_hangs_is_undone(site):
    hanging = script("epilog", "while [ -e /etc/slurm/epilog.sh ]; do sleep 1; done")
    empty(site)
    site.change(slurm_config={"Epilog": "/etc/slurm/epilog.sh"}, slurm_files=hanging, slurm_proof_timeout=15)
    site.refuses().says("still COMPLETING")
    assert site.written("n1", "Epilog") is None


def test_the_repair_of_a_prolog_that_has_drained_every_node_goes_through(site):
    empty(site)
    site.sh("ctl", "scontrol update NodeName=n[1-3] State=DRAIN Reason=repairs")
    site.change(**with_prolog("true")).refuses().says("no node is in service", "Nothing was changed")
    site.resume()
    site.change(**with_prolog("[ ! -e /tmp/broken ]")).converge()
    for node in site.nodes:
        site.sh(node, "touch /tmp/broken")
        site.submit("ctl", f"--no-requeue -w {node}", seconds=0)
    eventually(lambda: site.sh("ctl", "sinfo -h -t drain -o %N") == "n[1-3]")
    site.change(**with_prolog("true")).converge().says("resume n[1,3] for that test", "a test job ran on n[1,3]")
    assert site.node_state("n2") == "drained"
    site.resume()


def test_a_health_check_that_drains_sound_nodes_is_undone(site):
    site.change(slurm_config=HEALTH, slurm_files=script("health", DRAIN))
    site.refuses().says("health check", "no /data")
    assert site.written("n1", "HealthCheckProgram") is None


def test_a_sound_health_check_is_run_once_on_each_node(site):
    site.change(slurm_config=HEALTH, slurm_files=script("health", 'echo "$SLURMD_NODENAME" >>/tmp/checks')).converge()
    assert [set(site.sh(node, "cat /tmp/checks").split()) for node in site.nodes] == [{node} for node in site.nodes]


def test_without_a_cpu_only_a_change_to_how_jobs_run_is_refused(site):
    empty(site)
    blocker = site.run_job("ctl", "-w n3 --exclusive")
    site.change(slurm_proof_timeout=5, **with_prolog("true"))
    site.refuses().says("no CPU came free on n3", "slurm_allow_untested", "Nothing was changed")
    assert not site.leftovers() and not site.works("n1", "test -e /etc/slurm/prolog.sh")
    site.converge("-e", "slurm_allow_untested=true").says("a test job ran on n[1-2]", "is untested on n3")
    site.change(**with_prolog("true", KillWait=31)).converge()
    site.sh("ctl", f"scancel {blocker}")


def test_a_higher_tier_that_would_preempt_a_running_job_is_refused(site):
    empty(site)
    site.change(slurm_config=PREEMPTION).converge()
    waiting = site.submit("ctl", "-p b -w n1 --exclusive")
    site.change(slurm_config=PREEMPTION, slurm_partitions={"b": {"PriorityTier": 5}})
    site.refuses().says("[job-loss]", "PriorityTier", f"job {waiting} ", f"job {site.long_job} ")
    site.sh("ctl", f"scancel {waiting}")
    site.converge().says("[jobs-exposed]")
    site.change().converge()


def test_a_qos_that_would_preempt_a_running_job_is_refused_until_that_is_allowed(site):
    empty(site)
    config = {**PREEMPTION, "PreemptType": "preempt/qos"}
    site.change(slurm_config=config).converge()
    victim = site.run_job("ctl", "-w n3 --exclusive")
    waiting = site.sh("ctl", "cd /; sbatch --parsable -o /dev/null -q high -w n3 --wrap true", "ada")
    site.change(slurm_config=config, slurm_qos={"high": {"Preempt": "normal"}})
    for playbook in ("site.yml", "accounts"):
        site.fails(playbook).says("[job-loss]", f"job {waiting} ", f"job {victim} ")
    assert site.job_state("ctl", victim) == "RUNNING"
    site.converge("-e", "slurm_allow_job_loss=true")
    eventually(lambda: site.job_state("ctl", victim) == "PREEMPTED", seconds=70)
    site.change().converge()


def test_through_the_controller_alone_every_configless_node_is_verified(site):
    site.base = merged(site.base, {"slurm_configless": True})
    site.change().converge()
    assert not site.works("n2", "grep 'cannot stat file /etc/slurm/slurm.conf' /var/log/slurm/slurmd.log")
    limit = ("--limit", "slurm_controller")
    site.change(slurm_config={"KillWait": 33}).converge(*limit).says("registered and reachable on n[1-3]")
    site.change(slurm_config={"Prolog": "/bin/true"}).converge(*limit).says("a test job ran on n[1-3]")
    site.change(slurm_config={"Prolog": "/bin/false"}).refuses(*limit).says("could not run a test job on")
    assert "Prolog=/bin/true" in site.sh("n3", "cat /run/slurm/conf/slurm.conf")
