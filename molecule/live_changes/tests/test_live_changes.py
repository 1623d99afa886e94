"""One story, told in order. After every test the controller is up and the job on n1 is alive."""

import base64

import pytest

from tests.live import MUNGE_KEY, eventually

pytestmark = pytest.mark.usefixtures("job")
HOSTS = ("ctl", "n1", "n2")


def nodes(site, names):
    site.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\n" + "\n".join(names.split()))


def everything(site):
    return [(site.slurm_conf(host), site.key(host), site.started(host, "slurmd slurmctld munge")) for host in HOSTS]


def state(site, node):
    return site.sh("ctl", f"sinfo -h -N -n {node} -o %T | head -1").replace("*", "")


@pytest.mark.parametrize(
    ("variables", "phrases"),
    [
        ("slurm_config: {SchedulerParameter: bf_continue}", ["all.yml:1", "SchedulerParameters"]),
        ("slurm_config: {SelectType: select/linear}", ["all.yml:1", "Changing SelectType", "would lose job {job}"]),
        ("slurm_config: {ClusterName: renamed}", ["Changing ClusterName from cluster to renamed would lose job {job}"]),
        ("slurm_node_config: {CPUs: 1}", ["layout or address of n[1-2] would lose job {job}"]),
        (f"munge_key: {base64.b64encode(b'k' * 32).decode()}", ["all.yml:1", "rotate_keys"]),
    ],
    ids=["misspelt option", "SelectType", "renamed", "layout", "munge_key"],
)
def test_a_harmful_change_is_refused_with_nothing_touched(site, job, variables, phrases):
    before = everything(site)
    site.write("group_vars/all.yml", variables)
    site.refuses().says(*(phrase.format(job=job) for phrase in phrases))
    assert everything(site) == before


def test_removing_the_busy_node_is_refused_and_a_bounded_wait_reopens_it(site, job):
    nodes(site, "n2")
    site.refuses().says(f"Removing n1 would lose job {job} (deploy, running)")
    site.refuses("-e", "slurm_drain_timeout=2").says(f"would lose job {job} (deploy, running) after 2 seconds")
    assert state(site, "n1") == "mixed"


def test_check_mode_prints_the_plan_and_a_reconfigure_restarts_nothing(site):
    site.sh("ctl", "scontrol update NodeName=n2 State=DRAIN Reason=fan")
    before = everything(site)
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 600}")
    outcome = site.converge("--check", "--diff").says(
        "MinJobAge unset -> 600 (reconfigure)", "ctl,n[1-2]: write slurm.conf", "+MinJobAge=600"
    )
    assert " changed=0 " not in outcome.output
    assert everything(site) == before
    site.converge()
    assert site.setting("ctl", "MinJobAge") == "600 sec"
    assert [started for _, _, started in everything(site)] == [started for _, _, started in before]
    assert state(site, "n2") == "drained"
    site.sh("ctl", "scontrol update NodeName=n2 State=RESUME")


def test_a_value_that_only_slurmd_refuses_is_rolled_back(site):
    before = site.slurm_conf("ctl")
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 600, TaskPlugin: task/site_binding}")
    site.refuses().says("It said:", "task/site_binding").was_undone()
    assert {site.slurm_conf(host) for host in HOSTS} == {before}
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


def test_an_epilog_that_fails_is_rolled_back(site):
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 600, Epilog: /bin/false}")
    output = site.refuses().says("Slurm has drained it: Epilog error", "was undone", "epilog error").output
    assert "MailProg" not in output
    assert output.count("[cgroups-unavailable]") == 1
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


def test_a_node_that_the_run_repairs_is_not_left_drained_by_its_failing_epilog(site):
    site.sh("n2", "systemctl stop slurmd")
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 600, Epilog: /bin/false}")
    site.refuses().says("n2: start slurmd", "was undone")
    assert site.sh("ctl", "sinfo -hR") == ""
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


def test_a_gres_that_is_only_a_count_comes_changes_and_goes_under_jobs(site):
    def declare(count):
        site.write(
            "group_vars/all.yml", f"slurm_config: {{MinJobAge: 600}}\nslurm_node_config: {{Gres: 'seat:{count}'}}"
        )
        site.converge().says("no job or reservation was lost")

    declare(4)
    holder = site.run_job("ctl", "-w n2 --gres=seat:2")
    for count in (8, 3):
        declare(count)
        assert site.sh("ctl", "sinfo -h -N -n n2 -o '%G %T'") == f"seat:{count} mixed"
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 600}")
    site.converge()
    assert site.job_state("ctl", holder) == "RUNNING"
    site.sh("ctl", f"scancel {holder}")


def test_a_file_of_the_sites_shows_its_lines_and_restarts_nothing_and_an_edit_is_kept(site):
    def declare(text):
        site.write(
            "group_vars/all.yml", f"slurm_config: {{MinJobAge: 600}}\nslurm_files: {{nhc.conf: {{content: {text}}}}}"
        )

    before = everything(site)
    declare("first")
    site.converge()
    site.sh("n2", "echo mine >/etc/slurm/nhc.conf")
    declare("second")
    kept = "/var/lib/batchyard/replaced/etc/slurm"
    site.converge("--diff").says("-first", "-mine", "+second", f"which was edited by hand, and keep a copy in {kept}")
    assert site.sh("n2", f"cat {kept}/nhc.conf.* /etc/slurm/nhc.conf").split() == ["mine", "second"]
    assert not site.works("n1", f"ls {kept}/nhc.conf.*")
    assert everything(site) == before


def test_a_diff_does_not_count_the_plays_first_host_as_changed(site):
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 600}\nslurm_files: {nhc.conf: {content: second}}")
    site.sh("n2", "echo mine >/etc/slurm/nhc.conf")
    for mode in (["--check"], []):
        outcome = site.converge("--diff", "--limit=n1,n2", *mode).says("-mine +second")
        assert " changed=0 " in outcome.line("n1   ")
        assert outcome.output.count("-mine") == 1
        assert " changed=0 " not in outcome.line("n2   ")


def test_an_added_node_joins_the_old_ones_in_a_job(site):
    site.add_hosts("ctl", "n3")
    nodes(site, "n1 n2 n3")
    site.converge().says("add n3")
    assert site.srun("ctl", "-N3") == ["n1", "n2", "n3"]


def test_a_job_submitted_between_plan_and_apply_is_not_lost(site):
    with site.held("Lock the cluster, rehearse and check the jobs", "site.yml") as run:
        latecomer = site.run_job("ctl", "-w n3")
        outcome = run.finish()
    assert not outcome.ok
    outcome.says(f"would lose job {latecomer} (deploy, running), submitted since the plan was made")
    assert (site.job_state("ctl", latecomer), state(site, "n3")) == ("RUNNING", "mixed")
    site.sh("ctl", f"scancel {latecomer}")
    eventually(lambda: site.job_state("ctl", latecomer) == "CANCELLED", 120)
    assert site.srun("ctl", "-w n3 --exclusive") == ["n3"]


def test_an_idle_node_is_removed(site):
    site.converge()
    assert site.sh("ctl", "sinfo -h -o %N") == "n[1-2]"
    site.lab.discard("n3")


def test_a_limit_leaves_slurm_conf_as_it_is_and_refuses_a_change_that_must_reach_others(site):
    before = everything(site)
    assert site.converge("--limit=n2").changed == 0
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 700}")
    site.refuses("--limit=ctl,n2").says("MinJobAge unset -> 700", "must reach n1 too")
    assert everything(site) == before


def test_a_stopped_node_changes_nothing_blocks_only_a_rotation_and_catches_up(site):
    conf, key = site.slurm_conf("ctl"), site.key("ctl")
    site.lab.power_off("n2")
    site.converge().says("n2 could not be reached")
    assert site.slurm_conf("ctl") == conf
    site.fails("rotate_keys").says("No key was changed: n2")
    assert site.key("ctl") == site.key("n1") == key
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 800}")
    site.converge()
    site.lab.power_on("n2")
    site.converge("--limit=n2").says("n2: write slurm.conf")
    assert site.slurm_conf("n2") == site.slurm_conf("ctl") != conf
    if "down" in state(site, "n2"):
        site.sh("ctl", "scontrol update NodeName=n2 State=RESUME")
    assert site.srun("ctl", "-N2") == ["n1", "n2"]


def test_a_rotation_that_fails_on_one_host_goes_back_everywhere(site):
    old, supplied = site.key("ctl"), b"s" * 48
    site.write("../new.key", supplied.decode())
    site.write("group_vars/all.yml", "munge_key_file: ../new.key")
    refuses_it = f"[Service]\nExecStartPre=/bin/sh -c '! grep -q ssssssss {MUNGE_KEY}'\n"
    folder = "/etc/systemd/system/munge.service.d"
    site.sh("n2", f"mkdir -p {folder} && cat >{folder}/fault.conf && systemctl daemon-reload", stdin=refuses_it)
    site.fails("rotate_keys").says("munge did not start", "back on its old ones")
    assert {site.key(host) for host in HOSTS} == {old}
    assert site.srun("ctl", "-N2") == ["n1", "n2"]

    site.sh("n2", f"rm -r {folder} && systemctl daemon-reload")
    site.succeeds("rotate_keys")
    assert {site.key(host) for host in HOSTS} == {supplied}


def test_a_controller_without_its_state_is_not_started_while_nodes_run_jobs(site, job):
    site.write("group_vars/all.yml", "slurm_config: {MinJobAge: 800}")
    site.sh("ctl", "systemctl stop slurmctld && mv /var/lib/slurm/slurmctld /root/state")
    site.refuses().says("has no saved state", f"n1 ({job})")
    site.sh("ctl", "mv /root/state /var/lib/slurm/slurmctld")
    site.converge()
