"""A live change and a rollback under a running job, with the ansible-core that is installed beside this Python."""

import json

import pytest

from lab import images
from tests.live import Site, assert_hidden
from tests.programs import TOOLS

TEXT = "{{ 6 * 7 }} {% if %} ['a', 1]\n"


@pytest.fixture
def site(tmp_path):
    site = Site("releases", tmp_path / "inventory")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn[1:2]")
    site.write("group_vars/slurm_controller.yml", f"slurm_files: {{note: {{content: !unsafe {json.dumps(TEXT)}}}}}")
    # An interrupted run leaves its hosts behind.
    site.lab.remove()
    try:
        site.lab.start(images.stocked("trixie"), ["ctl", "n1", "n2"], [f"--volume={TOOLS.resolve()}:/tools:ro"])
        yield site
    finally:
        site.lab.remove()


def test_one_change_is_applied_and_another_is_rolled_back_under_a_running_job(site):
    first = site.converge("-vvv", "--diff")
    assert_hidden(site.key("ctl"), first.output)
    assert site.sh("ctl", "cat /etc/slurm/note") == TEXT.strip()
    job = site.run_job("ctl", "-w n1")

    site.declare(KillWait="{{ 40 + 1 }}")
    changed = site.converge()
    changed.line("Verified:")
    assert "DEPRECATION" not in changed.output
    site.assert_live("KillWait", "41")

    before = site.slurm_conf("ctl")
    site.declare(JobSubmitPlugins="site_policy")
    failed = site.refuses("-e", "slurm_rehearse=false").says("job_submit/site_policy").was_undone()
    assert failed.output.count("It said:") == 1, failed.output
    assert site.slurm_conf("ctl") == before
    site.assert_in_service("n1", "n2")
    site.assert_unlocked()
    assert site.job_state("ctl", job) == "RUNNING"


def test_hosts_whose_python_is_3_6_need_3_9_beside_it(site):
    old = ("-e", "ansible_python_interpreter=/tools/python-3.6/bin/python3.6")
    site.refuses(*old).says("dnf install python39")
    for host in ("ctl", "n1", "n2"):
        site.sh(host, "ln -s /tools/oldest/bin/python3.9 /usr/bin/python3.9")
    site.converge(*old)
    assert site.srun("ctl", "-N2") == ["n1", "n2"]
    # The controller is outside this play, so its tasks are delegated.
    site.sh("n1", "systemctl stop slurmd")
    site.converge(*old, "--limit=n1")
    site.assert_in_service("n1", "n2")


def test_one_machine_without_accounting_is_maintained_backed_up_and_restored_on_python_3_9(site, tmp_path):
    python = ("-e", "ansible_python_interpreter=/tools/oldest/bin/python3.9")
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nctl")
    site.converge(*python)
    site.write("../steps.yml", "- {name: Patch, ansible.builtin.command: test -e /var/ready}")
    tasks = site.write("../patch.yml", "- ansible.builtin.import_tasks: steps.yml")
    maintain = ("maintain", *python, "-e", f"slurm_maintain_nodes=ctl slurm_maintain_tasks={tasks}")
    site.fails(*maintain).says('task "Patch" has failed')
    site.sh("ctl", "touch /var/ready")
    site.succeeds(*maintain).says("resumed ctl")

    job, key = site.submit("ctl", "--hold", seconds=0), site.key("ctl")
    site.succeeds("backup", *python, "-e", f"slurm_backup_dest={tmp_path}/backups")
    site.lab.rebuild("ctl", site.lab.image_of("n1"), [f"--volume={TOOLS.resolve()}:/tools:ro"])
    site.succeeds("restore", *python, "-e", f"slurm_backup_src={next(tmp_path.glob('backups/[!.]*'))}")
    # No host has the old key any more, so it is made anew.
    assert (site.key("ctl") == key, site.job_state("ctl", job)) == (False, "PENDING")
    site.succeeds("history", *python).says("maintain, by", "restore, by")
