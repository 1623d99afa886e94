"""A node whose munge is slow to restart stands for the last hosts of a large cluster."""

import time

import pytest

from tests.live import MUNGE_KEY

pytestmark = pytest.mark.usefixtures("job")


def test_a_switch_of_keys_that_outlasts_slurmd_timeout_loses_no_job(site):
    site.write("group_vars/all.yml", "slurm_config: {SlurmdTimeout: 10}")
    site.converge()
    old, folder = site.key("ctl"), "/etc/systemd/system/munge.service.d"
    slow = "[Service]\nExecStartPre=/bin/sleep 35\n"
    site.sh("n1", f"mkdir -p {folder} && cat >{folder}/slow.conf && systemctl daemon-reload", stdin=slow)
    site.succeeds("rotate_keys")
    assert site.key("n1") == site.key("ctl") != old
    assert site.srun("ctl", "-w n2") == ["n2"]
    site.sh("n1", f"rm {folder}/slow.conf && systemctl daemon-reload")


@pytest.mark.parametrize("sequel", ["site", "rotate_keys"])
def test_a_rotation_that_is_killed_in_the_switch_loses_no_job(site, sequel):
    site.write("group_vars/all.yml", "slurm_config: {SlurmdTimeout: 10}")
    with site.held("Switch to the new keys", "rotate_keys"):
        site.sh("n1", f"head -c 64 /dev/urandom >{MUNGE_KEY} && systemctl restart munge")
    time.sleep(35)
    site.succeeds(sequel)
    assert site.key("n1") == site.key("n2") == site.key("ctl")
    site.assert_in_service("n2")
