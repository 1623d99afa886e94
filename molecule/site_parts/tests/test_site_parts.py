"""One story, told in order. Each test adds a layer to the inventory that the last one left."""

import pytest

from tests.live import eventually

LAYERS = {
    "hosts": "[slurm_controller]\nctl\n[rack1]\nn1\n[rack2]\nn2\n[slurm_compute:children]\nrack1\nrack2\n",
    "host_vars/n2.yml": """
        slurm_gres_config:
          - {Name: gpu, Type: standin, File: /dev/zero}
          - {Name: gpu, Type: standin, File: /dev/full}
    """,
    "group_vars/all/base.yml": """
        slurm_partitions:
          batch: {groups: [slurm_compute], Default: true}
          burst: {Nodes: cloud1}
        slurm_nodes:
          cloud1: {CPUs: 1, RealMemory: 1000, State: CLOUD, NodeAddr: 127.0.0.9}
        slurm_config: {SuspendTime: 3600, SuspendExcParts: batch}
        slurm_topology:
          top: {Switches: [left, right]}
          left: {groups: [rack1], Nodes: cloud1}
          right: {groups: [rack2]}
        slurm_files:
          prolog.sh: {setting: Prolog, content: "#!/bin/sh\\ntouch /tmp/prolog.$SLURM_JOB_ID\\n"}
          epilog.sh: {setting: Epilog, content: "#!/bin/sh\\ntouch /tmp/epilog.$SLURM_JOB_ID\\n"}
          health.sh: {setting: HealthCheckProgram, content: "#!/bin/sh\\ntouch /tmp/healthy\\n"}
          resume.sh: {setting: ResumeProgram, content: "#!/bin/sh\\necho $1 >/tmp/resumed\\n"}
          suspend.sh: {setting: SuspendProgram, content: "#!/bin/sh\\n"}
          job_submit.lua: {src: ../job_submit.lua}
    """,
    "../job_submit.lua": """
        function slurm_job_submit(job, partitions, uid)
          job.comment = "stamped"
          return slurm.SUCCESS
        end
        function slurm_job_modify(job, record, partitions, uid)
          return slurm.SUCCESS
        end
    """,
}


@pytest.fixture(autouse=True)
def _layers(site):
    for name, text in LAYERS.items():
        site.write(name, text)


def keep(site, name, text):
    LAYERS[name] = text
    site.write(name, text)


def test_a_gpu_job_gets_one_of_two_devices(site):
    site.converge()
    assert site.sh("ctl", "sinfo -h -n n2 -p batch -o %G") == "gpu:standin:2"
    jobs = [site.run_job("ctl", "--gres=gpu:1") for _ in range(2)]
    given = {site.sh("ctl", f"scontrol -d show job {job} | grep -o 'IDX:[0-9,-]*'") for job in jobs}
    assert given == {"IDX:0", "IDX:1"}
    site.cancel_jobs("ctl")


def test_the_topology_is_the_inventorys(site):
    switches = [
        dict(pair.split("=") for pair in line.split()) for line in site.sh("ctl", "scontrol show topology").splitlines()
    ]
    assert {each["SwitchName"]: each["Nodes"] for each in switches} == {
        "top": "cloud1,n[1-2]",
        "left": "cloud1,n1",
        "right": "n2",
    }


def test_the_sites_scripts_act(site):
    job = site.submit("ctl", "-w n1", seconds=0)
    eventually(lambda: site.works("n1", f"ls /tmp/prolog.{job} /tmp/epilog.{job} /tmp/healthy"))
    assert "Comment=stamped" in site.sh("ctl", f"scontrol show job {job}")


def test_the_resume_program_is_called_for_a_cloud_node(site):
    job = site.submit("ctl", "-p burst")
    eventually(lambda: site.works("ctl", "grep -x cloud1 /tmp/resumed"))
    site.sh("ctl", f"scancel {job}")


def test_a_broken_job_submit_is_rolled_back(site):
    site.write("../job_submit.lua", "function (")
    site.refuses().says("In a rehearsal", "slurm_files.job_submit.lua")
    site.refuses("-e", "slurm_rehearse=false").says("job_submit.lua", "was undone")
    assert "stamped" in site.sh("ctl", "cat /etc/slurm/job_submit.lua")


def test_a_configless_node_picks_up_a_change(site):
    keep(site, "group_vars/all/configless.yml", "slurm_configless: true")
    site.converge()
    assert not site.works("n1", "ls /etc/slurm/slurm.conf")
    assert "--conf-server ctl:6817" in site.sh("n1", "cat /etc/default/slurmd")
    keep(site, "group_vars/all/change.yml", "slurm_config: {MinJobAge: 555}")
    site.converge("--limit=ctl")
    eventually(lambda: site.works("n1", "grep MinJobAge=555 /run/slurm/conf/slurm.conf"))
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
    assert site.converge().changed == 0


def test_a_configless_node_that_cannot_store_a_change_is_not_verified(site):
    blocked = site.sh("n1", "readlink /run/slurm/conf") + "/slurm.conf.new"
    site.sh("n1", f"mkdir {blocked}")
    keep(site, "group_vars/all/change.yml", "slurm_config: {MinJobAge: 556}")
    failed = site.refuses("--limit=ctl").says("n1 (it has kept its old files").was_undone()
    assert "It said" not in failed.output, failed.output
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
    site.sh("n1", f"rm -rf {blocked}")
    site.converge("--limit=ctl").says("reachable on n[1-2]")
    assert site.works("n1", "grep MinJobAge=556 /run/slurm/conf/slurm.conf")


def test_accounting_is_added_under_a_running_job(site):
    job = site.run_job("ctl")
    keep(site, "hosts", LAYERS["hosts"] + "[slurm_database]\nctl\n")
    site.converge()
    assert site.job_state("ctl", job) == "RUNNING"
    later = site.submit("ctl", seconds=0)
    eventually(lambda: site.sh("ctl", f"sacct -nXP -j {later} -o State") == "COMPLETED")
    site.sh("ctl", f"scancel {job}")


def test_a_dynamic_node_joins_its_partition_without_being_in_slurm_conf(site):
    site.add_hosts("ctl", "d1")
    keep(site, "hosts", LAYERS["hosts"] + "[slurm_compute]\nd1 slurm_dynamic_node=true\n")
    # Slurm 22.05 takes dynamic nodes only without a topology.
    keep(site, "group_vars/all/flat.yml", "slurm_topology: null")
    site.converge()
    assert "d1" not in site.slurm_conf("ctl").replace("cloud1", "")
    assert site.srun("ctl", "-p batch -w d1") == ["d1"]
    assert site.converge().changed == 0
