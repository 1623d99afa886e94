"""One story: the state leaves a tmpfs with its queue, and SPANK fragments arrive."""

from tests.live import eventually

OLD, NEW = "/var/spool/fast", "/var/spool/slurmctld"
STACK = "/etc/slurm/plugstack.conf"
FRAGMENT = "slurm_files: {plugstack.conf.d/a.conf: {content: optional /no/such/marker.so}}\n"


def declare(site, path, more=""):
    site.write("group_vars/all.yml", f"slurm_config: {{StateSaveLocation: {path}}}\n{more}")


def test_state_on_a_tmpfs_is_refused_named_by_doctor_and_moved_with_every_job(site):
    declare(site, OLD)
    site.converge()
    site.sh("ctl", f"systemctl stop slurmctld && mv {OLD} /run/fast && ln -s /run/fast {OLD}")
    site.sh("ctl", "systemctl start slurmctld")
    eventually(lambda: site.works("ctl", "sinfo"))
    running = site.run_job("ctl", "--exclusive")
    pid = site.sh("n1", "pgrep -x sleep")
    pending = site.submit("ctl", seconds=1)

    site.refuses().says("state-volatile")
    site.fails("doctor").says("state-volatile")
    declare(site, NEW)
    site.converge()

    site.sh("ctl", "rm -r /run/fast && systemctl restart slurmctld")
    eventually(lambda: site.works("ctl", "sinfo"))
    assert site.setting("ctl", "StateSaveLocation") == NEW
    assert (site.job_state("ctl", running), site.sh("n1", "pgrep -x sleep")) == ("RUNNING", pid)
    site.sh("ctl", f"scancel {running}")
    eventually(lambda: site.job_state("ctl", pending) == "COMPLETED", seconds=90)


def test_a_host_without_a_plugstack_conf_gets_one_and_another_keeps_its_own(site):
    site.sh("ctl", f"rm -f {STACK}")
    site.sh("n1", f"echo '# ours' >{STACK}")
    declare(site, NEW, FRAGMENT)
    site.converge().says("n1 has its own plugstack.conf")
    assert "marker.so" in site.sh("ctl", "srun -vv true 2>&1")

    declare(site, NEW)
    site.converge()
    assert not site.works("ctl", f"test -e {STACK}")
    assert site.sh("n1", f"cat {STACK}") == "# ours"
