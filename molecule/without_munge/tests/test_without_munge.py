import base64
import json
import os
import time

import pytest

from tests.live import assert_hidden, eventually

HOSTS = ("ctl", "n1", "login")
KEY = "/etc/slurm/slurm.key"
JWKS = "/etc/slurm/slurm.jwks"


@pytest.fixture(autouse=True)
def _auth_slurm(site):
    site.write("group_vars/all.yml", "slurm_config: {AuthType: auth/slurm}")


def test_a_job_runs_with_no_munged_anywhere(site):
    for host in HOSTS:
        site.sh(host, "systemctl mask --now munge && rm /etc/munge/munge.key")
    outcome = site.converge("-vvv", "--diff")
    assert site.srun("login", "-N1") == ["n1"]
    assert not any(site.works(host, "pgrep munged") for host in HOSTS)
    assert_hidden(site.key("ctl", KEY), outcome.output)
    assert site.converge().changed == 0


def test_jobs_outlive_a_rotation_and_run_after_it(site):
    old = site.key("ctl", KEY)
    job = site.sh(
        "login", "sbatch --parsable -o /dev/null --wrap 'until [ -e /tmp/go ]; do sleep 1; done; srun true'", "deploy"
    )
    eventually(lambda: site.job_state("login", job) == "RUNNING")
    outcome = site.succeeds("rotate_keys", "-vvv", "--diff")
    (new,) = {site.key(host, KEY) for host in HOSTS}
    assert new != old
    assert_hidden(new, outcome.output)
    assert site.job_state("login", job) == "RUNNING"
    site.sh("n1", "touch /tmp/go")
    eventually(lambda: site.job_state("login", job) == "COMPLETED")
    assert site.srun("login", "-N1") == ["n1"]


def test_a_configless_node_that_restarts_later_than_slurmd_timeout_keeps_its_job(site):
    site.write(
        "group_vars/all.yml", "{slurm_config: {AuthType: auth/slurm, SlurmdTimeout: 24}, slurm_configless: true}"
    )
    site.converge()
    job = site.run_job("login")
    with site.held("Restart the configless nodes", "rotate_keys") as run:
        time.sleep(55)
        outcome = run.finish()
    assert outcome.ok, outcome.output
    assert site.job_state("login", job) == "RUNNING"
    assert "batchyard" not in site.sh("ctl", "systemctl list-timers --all")
    site.cancel_jobs("login")


def test_a_jwks_on_the_controller_becomes_the_clusters_key_and_is_rotated(site):
    entry = {"alg": "HS256", "kty": "oct", "kid": "site-1", "k": base64.b64encode(os.urandom(33)).decode()}
    site.sh("ctl", f"install -m 600 -o slurm /dev/stdin {JWKS}", stdin=json.dumps({"keys": [entry]}))
    job = site.run_job("login")
    assert entry["k"] not in site.converge("-vvv", "--diff").output
    (old,) = {site.key(host, JWKS) for host in HOSTS}
    for host in HOSTS:
        site.sh(host, f"rm {KEY}")
    outcome = site.succeeds("rotate_keys", "-vvv", "--diff")
    (new,) = {site.key(host, JWKS) for host in HOSTS}
    assert new != old
    assert_hidden(new, outcome.output)
    assert site.job_state("login", job) == "RUNNING"
    assert site.srun("login", "-N1") == ["n1"]
    assert site.converge().changed == 0


def test_a_lost_controller_is_restored_with_the_clusters_key(site, tmp_path):
    site.cancel_jobs("login")
    job, key = site.run_job("login"), site.key("ctl", JWKS)
    site.succeeds("backup", "-e", f"slurm_backup_dest={tmp_path}/backups")
    site.lab.rebuild("ctl", site.lab.image_of("n1"))
    site.succeeds("restore", "-e", f"slurm_backup_src={next((tmp_path / 'backups').glob('*.tar'))}")
    assert (site.key("ctl", JWKS), site.job_state("login", job)) == (key, "RUNNING")
