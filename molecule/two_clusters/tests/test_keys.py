"""One story, told in order: each test starts from the clusters that the last one left."""

import base64

from tests.live import MUNGE_KEY, assert_hidden
from tests.playbooks import role_example

SUPPLIED = bytes(range(256))


def supply(site, key=SUPPLIED):
    site.write("group_vars/beta.yml", f"munge_key: {base64.b64encode(key).decode()}")


def test_check_mode_prints_the_plan_and_changes_nothing(site):
    supply(site)
    outcome = site.converge("--check", "--diff")
    outcome.says("generate a munge key", "install the supplied munge key", "+ClusterName=alpha", "+ClusterName=beta")
    assert not any(site.works(host, "ls /var/lib/batchyard") for host in ("a0", "a1", "b0", "b1"))


def test_a_daemon_that_does_not_start_fails_the_play_in_its_own_words(site):
    site.write("group_vars/all.yml", "slurm_config: {JobSubmitPlugins: site_policy}")
    # The second run must not take the first one's files for a working cluster. The next test corrects the setting.
    for _ in range(2):
        site.refuses("--limit=alpha").says("slurmctld", "It said:", "job_submit/site_policy", "no previous files")
        assert site.written("a0", "JobSubmitPlugins") == "site_policy"
        assert not site.works("a1", "ls /var/lib/batchyard"), "A node is set up only once its controller runs"


def test_each_cluster_gets_its_own_files_and_key_and_no_key_is_shown(site):
    supply(site)
    from_the_image = site.key("b1")
    site.sh("a0", "rm /var/lib/batchyard/munge.json /var/lib/slurm/slurmctld/* -f")
    site.write("group_vars/alpha.yml", "slurm_config: {MaxJobCount: 777}")
    outcome = site.converge("-vvv", "--diff").says("generate a munge key")
    assert site.key("b0") == site.key("b1") == SUPPLIED
    assert site.key("a0") == site.key("a1") not in (SUPPLIED, from_the_image)
    assert_hidden(SUPPLIED, outcome.output)
    assert_hidden(site.key("a0"), outcome.output)
    assert (site.setting("a1", "ClusterName"), site.setting("a1", "MaxJobCount")) == ("alpha", "777")
    assert (site.setting("b1", "ClusterName"), site.setting("b1", "MaxJobCount")) == ("beta", "10000")
    assert (site.srun("a0", "-N1"), site.srun("b0", "-N1")) == (["a1"], ["b1"])
    assert not site.works("b1", f"echo {site.sh('a1', 'munge -n')} | unmunge")


def test_a_key_that_differs_from_a_running_clusters_is_refused(site):
    supply(site, b"x" * 64)
    site.refuses("--limit=beta").says("beta.yml:1", "rotate_keys")
    assert site.key("b0") == site.key("b1") == SUPPLIED


def test_munged_restarts_when_the_right_file_hides_a_wrong_loaded_key(site):
    site.sh("b1", f"cp -p {MUNGE_KEY} /root/key && head -c 64 /dev/urandom >{MUNGE_KEY} && systemctl restart munge")
    site.sh("b1", f"cp -p /root/key {MUNGE_KEY}")
    assert not site.works("b1", f"echo {site.sh('b0', 'munge -n')} | unmunge")
    site.converge("--limit=beta").says("b1: restart munge")
    assert site.srun("b0", "-N1") == ["b1"]


def test_a_rebuilt_controller_gets_the_clusters_key_and_no_key_is_shown(site):
    site.lab.discard("b0")
    site.add_hosts("b1", "b0")
    site.refuses("--limit=b0", "-e", "{slurm_nodes: {b1: {CPUs: 1}}}").says("no key will be generated")
    outcome = site.converge("--limit=beta", "-vvv", "--diff")
    assert site.key("b0") == site.key("b1") == SUPPLIED
    assert_hidden(SUPPLIED, outcome.output)
    assert site.srun("b0", "-N1") == ["b1"]


def test_both_are_maintained_and_backed_up_and_one_is_restored_alone(site, tmp_path):
    tasks = site.write("../patch.yml", "- ansible.builtin.command: touch /var/patched")
    site.succeeds("maintain", "-e", f"slurm_maintain_nodes=a1,b1 slurm_maintain_tasks={tasks}")
    assert [site.works(host, "ls /var/patched") for host in ("a0", "a1", "b0", "b1")] == [False, True, False, True]
    job, other = site.run_job("b0"), site.started("a0", "slurmctld")
    site.succeeds("backup", "-e", f"slurm_backup_dest={tmp_path}/backups")
    _, beta = sorted((tmp_path / "backups").glob("*.tar"))
    site.lab.rebuild("b0", site.lab.image_of("b1"))
    site.fails("restore", "-e", f"slurm_backup_src={beta}", "--limit=alpha").says("is a backup of the cluster beta")
    site.succeeds("restore", "-e", f"slurm_backup_src={beta}")
    assert (site.job_state("b0", job), site.started("a0", "slurmctld")) == ("RUNNING", other)


def test_the_role_munge_works_alone(site, tmp_path):
    site.add_hosts("b1", "m1", "m2")
    site.write("hosts", "[others]\nm[1:2]\n")
    site.lab.discard("a0", "a1", "b0", "b1")
    playbook = role_example("munge", tmp_path)
    site.fails(playbook, "--limit=m1").says("no key will be generated")
    from_the_image = site.key("m1")
    outcome = site.succeeds(playbook, "-vvv", "--diff")
    assert site.key("m1") == site.key("m2") != from_the_image
    assert_hidden(site.key("m1"), outcome.output)
    assert site.works("m2", f"echo {site.sh('m1', 'munge -n')} | unmunge")
    assert site.succeeds(playbook).changed == 0
