"""Molecule has converged bare hosts, over SSH as a user with sudo, and seen a second run change nothing."""

import re

from tests.live import eventually
from tests.playbooks import role_example

HOSTS = ("ctl", "n1", "n2", "login")


def test_a_job_spans_both_nodes_from_the_login_host(site):
    assert site.srun("login", "-N2") == ["n1", "n2"]


def test_the_run_proved_itself_with_a_job(site):
    """Slurm logs srun's allocations in other words, so this is the only batch job so far."""
    assert site.sh("ctl", "grep -c 'sched: Allocate JobId=' /var/log/slurm/slurmctld.log") == "1"


def test_every_host_has_the_same_files_and_one_private_key(site):
    assert len({site.sh(host, "cat /etc/slurm/slurm.conf /etc/slurm/cgroup.conf") for host in HOSTS}) == 1
    assert len({site.key(host) for host in HOSTS}) == 1
    assert {site.sh(host, "stat -c %U:%G:%a /etc/munge/munge.key") for host in HOSTS} == {"munge:munge:400"}


def test_the_login_host_runs_no_slurm_daemon(site):
    assert not site.works("login", "pgrep -x 'slurmd|slurmctld'")


def test_measured_hardware_is_what_slurmd_sees(site):
    real = dict(re.findall(r"(\w+)=(\d+)", site.sh("n1", "slurmd -C")))
    cpus, layout, memory = site.sh("ctl", "sinfo -h -n n1 -o '%c %z %m'").split()
    assert cpus == real["CPUs"]
    assert layout == f"{real['SocketsPerBoard']}:{real['CoresPerSocket']}:{real['ThreadsPerCore']}"
    assert 0.97 * int(real["RealMemory"]) < int(memory) < int(real["RealMemory"])


def test_the_role_works_from_a_users_own_playbook(site, tmp_path):
    site.sh("n2", "systemctl stop slurmd")
    site.succeeds(role_example("slurm", tmp_path)).says("n2: start slurmd")
    assert site.srun("login", "-N2") == ["n1", "n2"]


def test_both_roles_work_in_one_play_with_python_left_to_discovery(site):
    site.sh("n2", "systemctl stop munge slurmd")
    roles = "[batchyard.cluster.munge, batchyard.cluster.slurm]"
    play = site.write("../both.yml", f"- {{hosts: all, gather_facts: false, roles: {roles}}}")
    outcome = site.succeeds(play, "-vvv", "-e", "ansible_python_interpreter=auto_silent")
    outcome.says("n2: start munge", "n2: start slurmd")
    assert outcome.output.count("Attempting python interpreter discovery") == len(HOSTS)
    assert site.srun("login", "-N2") == ["n1", "n2"]


def test_logs_rotate_without_a_reconfigure(site):
    site.sh("ctl", "logrotate --debug /etc/logrotate.conf && logrotate --force /etc/logrotate.d/slurmctld")
    site.srun("login", "-N1")
    log = eventually(lambda: site.sh("ctl", "grep JobId /var/log/slurm/slurmctld.log || true"))
    assert "econfigur" not in log + site.sh("ctl", "cat /var/log/slurm/slurmctld.log")


def test_two_jobs_share_a_node_under_shared_and_one_waits_under_cloud(site):
    site.run_job("login", "-w n1 -n1")
    site.run_job("login", "-w n1 -n1")
    site.cancel_jobs("login")

    site.converge("-e", "slurm_profile=cloud")
    site.run_job("login", "-w n1 -n1")
    second = site.submit("login", "-w n1 -n1")
    eventually(lambda: site.sh("login", f"squeue -h -j {second} -o %r") == "Resources")
    site.cancel_jobs("login")
    site.converge()


def test_one_key_in_the_os_map_changes_one_line_and_the_cluster_runs(site):
    before = site.slurm_conf("ctl").splitlines()
    site.write("group_vars/all.yml", "slurm_os_map: {Debian: {slurm_config: {SlurmUser: foo}}}")
    site.converge()
    after = site.slurm_conf("ctl").splitlines()
    assert [(old, new) for old, new in zip(before, after) if old != new] == [("SlurmUser=slurm", "SlurmUser=foo")]
    assert len(before) == len(after)
    assert site.sh("ctl", "ps -o user= -p $(systemctl show --value -p MainPID slurmctld)") == "foo"
    assert len({site.sh(host, "id -u foo") for host in HOSTS}) == 1
    assert site.srun("login", "-N2") == ["n1", "n2"]
    assert site.converge().changed == 0
