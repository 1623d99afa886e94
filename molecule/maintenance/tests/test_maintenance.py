"""One story, told in order: each test starts from the cluster that the last one left."""

import json
import shutil
from pathlib import Path

import pytest

from lab import images
from lab.hosts import USER
from tests.live import MUNGE_KEY, RECORDS, Site, assert_hidden, eventually
from tests.playbooks import ROOT

NODES = ("n1", "n2", "n3", "n4")
TASKS = """
- name: Note the patch, and any job that is there
  ansible.builtin.shell: echo "$(id -un) $(pgrep -c slurmstepd)" >>/var/patched
- name: Install the patch
  ansible.builtin.command: test ! -e /var/broken
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maintenance")
    site = Site("maintenance", shutil.copytree(Path(__file__).parents[1] / "inventory", folder / "inventory"))
    site.image = site.lab.image_of("ctl")
    for node in NODES:
        # A container ends when it is rebooted.
        site.lab.rebuild(node, site.image, ["--restart=always"])
    site.tasks = site.write("../patch.yml", TASKS)
    site.converge()
    return site


@pytest.fixture(autouse=True)
def unpatched(site):
    for node in NODES:
        site.works(node, "rm -f /var/patched /var/broken")


def maintain(site, nodes="n[1-4]", **variables):
    given = {"slurm_maintain_nodes": nodes, "slurm_maintain_tasks": site.tasks, "slurm_maintain_batch": 2, **variables}
    return ["maintain", *(word for name, value in given.items() for word in ("-e", f"{name}={value}"))]


def patches(site):
    return [site.lab.run(node, "cat /var/patched").stdout.splitlines() for node in NODES]


def out_of_service(site):
    return dict(line.split(" ", 1) for line in site.sh("ctl", "sinfo -h -N -t drain,down -o '%N %E'").splitlines())


def states(site, *jobs):
    return site.sh("ctl", f"sacct -nXPD -j {','.join(jobs)} -o State").split()


def job_until_done(site, node):
    """It ends once the user has made /tmp/done there."""
    job = site.sh(
        "ctl", f"sbatch --parsable -o /dev/null -w {node} --wrap 'until rm /tmp/done; do sleep 1; done'", USER
    )
    eventually(lambda: site.job_state("ctl", job) == "RUNNING")
    return job


def booted(site):
    return [site.sh(node, "cut -d' ' -f22 /proc/1/stat") for node in NODES]


def test_four_nodes_are_patched_and_rebooted_two_at_a_time_and_no_job_is_lost(site):
    running = [job_until_done(site, node) for node in ("n1", "n3")]
    pending = site.submit("ctl", f"-N4 -d afterok:{running[0]}", seconds=0)
    before = booted(site)
    options = maintain(site, slurm_maintain_reboot="true", slurm_drain_timeout=120)
    site.succeeds(*options, "--check").says("n[1-4], at most 2 at a time: drain", "start with n[2,4]")
    assert patches(site) == [[]] * 4

    with site.held("Round 1, n[2,4]: run the site's tasks", *options) as run:
        for node in ("n1", "n3"):
            site.sh(node, "touch /tmp/done", USER)
        outcome = run.finish()
    assert outcome.says("resumed n[2,4], after a test job on each").ok, outcome.output
    assert patches(site) == [["root 0"]] * 4
    assert not set(before) & set(booted(site))
    eventually(lambda: states(site, *running, pending) == ["COMPLETED"] * 3)
    assert not out_of_service(site)
    assert "No reservations" in site.sh("ctl", "scontrol show reservations")


def test_a_killed_run_is_finished_by_the_next(site):
    with site.held("Round 2, n[3-4]: run the site's tasks", *maintain(site)):
        assert list(out_of_service(site)) == ["n3", "n4"]
    assert site.converge().says("n[3-4] is still drained by a run of maintain").changed == 0
    site.play("doctor").says("n[3-4]: it is still drained by a run of maintain")
    site.succeeds(*maintain(site)).says("skip n[1-2], which an unfinished run has maintained")
    assert patches(site) == [["root 0"]] * 4
    assert not out_of_service(site)
    site.assert_unlocked()


def test_a_node_that_somebody_resumes_is_rebooted_only_once_its_new_job_has_ended(site):
    before = booted(site)[0]
    options = maintain(site, "n1", slurm_maintain_reboot="true", slurm_drain_timeout=300)
    with site.held("Round 1, n1: look for jobs again", *options) as run:
        site.sh("ctl", "scontrol update NodeName=n1 State=RESUME")
        job = job_until_done(site, "n1")
        run.release()
        eventually(lambda: site.works("ctl", f"grep '\"n1\": ' {RECORDS}/maintenance.json"), 120)
        assert (list(out_of_service(site)), booted(site)[0]) == (["n1"], before)
        site.sh("n1", "touch /tmp/done", USER)
        outcome = run.finish()
    assert outcome.says("The reboot of n1 was put off").ok, outcome.output
    assert booted(site)[0] != before
    assert (patches(site)[0], states(site, job), out_of_service(site)) == (["root 0"], ["COMPLETED"], {})


def test_a_node_that_falls_idle_goes_before_a_draining_one_which_is_given_up_in_time(site):
    jobs = [site.run_job("ctl", options) for options in ("-w n3 -t 100", "-w n4 -t 200")]
    options = maintain(site, "n[3-4]", slurm_maintain_batch=1, slurm_drain_timeout=25)
    with site.held("Hold the nodes", *options) as run:
        run.release()
        eventually(lambda: list(out_of_service(site)) == ["n3"], 120)
        site.sh("ctl", f"scancel {jobs[1]}")
        eventually(lambda: list(out_of_service(site)) == ["n4"])
        outcome = run.finish()
    assert not outcome.says(f"n3 was not maintained, because it ran job {jobs[0]}").ok
    assert (list(map(len, patches(site))), out_of_service(site)) == ([0, 0, 0, 1], {})
    assert site.job_state("ctl", jobs[0]) == "RUNNING"
    site.cancel_jobs("ctl")


def test_only_the_runs_that_would_disturb_its_nodes_are_refused_meanwhile(site, tmp_path):
    with site.held("Round 1, n1: run the site's tasks", *maintain(site, "n[1-2]", slurm_maintain_batch=1)) as run:
        site.refuses("-e", '{"slurm_config__x": {"KillWait": 9}}').says("has yet to finish n[1-2]", "[cluster-locked]")
        site.fails("backup", "-e", f"slurm_backup_dest={tmp_path} slurm_backup_stop=true").says("[cluster-locked]")
        site.fails(*maintain(site, "n[2-3]")).says("has yet to finish n2. Wait")
        site.succeeds(*maintain(site, "n3"))
        site.sh("n4", "systemctl stop slurmd")
        site.converge("--limit=n4")
        assert site.works("n4", "systemctl is-active slurmd")
        assert list(out_of_service(site)) == ["n1"]
        outcome = run.finish()
    assert outcome.ok, outcome.output
    assert (list(map(len, patches(site))), out_of_service(site)) == ([1, 1, 1, 0], {})


def test_a_node_that_is_lost_in_its_round_stops_the_run_and_the_waiting_one_is_resumed(site):
    job = site.run_job("ctl", "-w n2")
    cut = "-o ProxyCommand=false -o ControlPath=none"
    losing = site.write("../lose.yml", f"- {{ansible.builtin.ping: {{}}, vars: {{ansible_ssh_args: {cut}}}}}")
    options = maintain(site, "n[1-2]", slurm_maintain_tasks=losing, slurm_drain_timeout=300)
    site.fails(*options, "--limit=n1,n2").says("The connection was lost", "The maintenance has not finished")
    assert (list(out_of_service(site)), site.job_state("ctl", job)) == (["n1"], "RUNNING")
    site.cancel_jobs("ctl")


def test_a_failing_task_leaves_its_node_drained_and_spares_the_next_round(site):
    site.sh("n1", "touch /var/broken")
    site.fails(*maintain(site)).says('n1: The site\'s task "Install the patch" has failed', "stops before the next")
    assert list(map(len, patches(site))) == [1, 1, 0, 0]
    site.converge()
    assert list(out_of_service(site)) == ["n1"]
    site.sh("n1", "rm /var/broken")
    site.succeeds(*maintain(site))
    assert list(map(len, patches(site))) == [2, 1, 1, 1]
    assert not out_of_service(site)


def test_a_node_that_cannot_run_a_job_afterwards_stays_drained(site):
    breaking = site.write("../break.yml", "- ansible.builtin.command: chmod -x /usr/sbin/slurmstepd")
    site.fails(*maintain(site, "n[1-2]", slurm_maintain_tasks=breaking, slurm_maintain_batch=1)).says("does not work")
    assert list(out_of_service(site)) == ["n1"]
    site.sh("n1", "chmod +x /usr/sbin/slurmstepd")
    site.succeeds(*maintain(site, "n1"))
    assert not out_of_service(site)


def test_a_task_that_ansible_cannot_read_drains_nothing(site):
    misspelt = site.write("../misspelt.yml", "- ansible.builtin.comand: id")
    site.fails(*maintain(site, slurm_maintain_tasks=misspelt)).says("comand")
    assert not out_of_service(site)
    site.assert_unlocked()


def test_a_drained_node_stays_drained_and_a_busy_one_is_left_alone(site):
    job = site.run_job("ctl", "-w n2")
    site.sh("ctl", "scontrol update NodeName=n1 State=DRAIN Reason='bad fan'")
    site.fails(*maintain(site, "n[1-3]", slurm_maintain_reboot="true")).says("n2 has not been maintained", f"job {job}")
    assert list(map(len, patches(site))) == [1, 0, 1, 0]
    assert out_of_service(site) == {"n1": "bad fan"}
    assert site.job_state("ctl", job) == "RUNNING"
    site.cancel_jobs("ctl")


def test_the_module_gives_the_same_steps(site, tmp_path):
    def task(*options, **arguments):
        play = {"hosts": "ctl", "become": True, "gather_facts": False}
        play["tasks"] = [{"batchyard.cluster.slurm_node": {"nodes": "n[1-2]", **arguments}}]
        (tmp_path / "play.yml").write_text(json.dumps([play]))
        return site.play(tmp_path / "play.yml", *options)

    job = job_until_done(site, "n2")
    assert task("--check", state="drained").changed == 1
    assert list(out_of_service(site)) == ["n1"]
    assert not task(state="drained", reason='new "BIOS"; $(id)').says(f"still runs job {job}", "changed: true").ok
    site.sh("n2", "touch /tmp/done", USER)
    assert task(state="drained", reason='new "BIOS"; $(id)', timeout=60).ok
    assert out_of_service(site)["n2"].startswith("new 'BIOS'; $(id)")
    assert not task(state="drained", nodes="n9").says("Slurm has no node n9").ok
    assert [task(state="resumed").changed for _ in range(2)] == [1, 0]
    assert out_of_service(site) == {"n1": "bad fan"}
    site.sh("ctl", "scontrol update NodeName=n1 State=RESUME")


def test_the_modules_example_runs(site, tmp_path):
    example = (ROOT / "plugins/modules/slurm_node.py").read_text().split('EXAMPLES = r"""')[1].partition('"""')[0]
    (tmp_path / "tasks.yml").write_text(example)
    (tmp_path / "play.yml").write_text("- {hosts: 'n3:n4', gather_facts: false, tasks: [import_tasks: tasks.yml]}")
    assert site.succeeds(tmp_path / "play.yml").changed == 4
    assert not out_of_service(site)


def test_a_retired_node_is_drained_and_loses_its_daemons_and_keys(site):
    hosts = (site.folder / "hosts").read_text()
    site.write("hosts", hosts.replace("n[1:4]", "n[1:3]"))
    site.converge("--check").says("n4 has left the inventory", "slurm_retired")
    site.write("hosts", hosts)
    job = job_until_done(site, "n4")
    site.write("retired", "[slurm_retired]\nn4")
    site.refuses().says(f"Removing n4 would lose job {job}")
    site.sh("n4", "systemd-run --on-active=20 --uid=deploy touch /tmp/done")
    site.converge("-e", "slurm_drain_timeout=120").says("n4: stop and disable slurmd, munge", f"remove {MUNGE_KEY}")
    eventually(lambda: states(site, job) == ["COMPLETED"])
    assert site.sh("ctl", "sinfo -h -N -o %N").split() == ["n1", "n2", "n3"]
    assert not site.works(
        "n4", f"pgrep 'slurmd|munged' || ls {MUNGE_KEY} || ls {RECORDS}/* || ls /etc/slurm/slurm.conf"
    )
    assert site.converge().changed == 0


@pytest.mark.parametrize("has_keys", [False, True])
def test_an_image_is_built_without_systemd_and_a_node_boots_from_it_and_runs_a_job(site, has_keys):
    site.write("group_vars/all/configless.yml", "slurm_configless: true")
    site.converge()
    site.lab.start_without_systemd(images.bare(site.image.rpartition(":")[2]), "root")
    site.write("image", "[slurm_image]\nroot")
    outcome = site.succeeds("image", "-vvv", "-e", f"slurm_image_keys={has_keys}")
    assert_hidden(site.key("ctl"), outcome.output)
    assert site.works("root", f"ls {MUNGE_KEY}") == has_keys
    assert has_keys or site.succeeds("image").changed == 0
    (site.folder / "image").unlink()

    site.lab.rebuild("n3", site.lab.commit("root"))
    if not has_keys:
        key = site.sh("ctl", f"base64 {MUNGE_KEY}")
        site.sh("n3", f"base64 -d | install -o munge -g munge -m 400 /dev/stdin {MUNGE_KEY}", stdin=key)
        site.sh("n3", "systemctl start munge slurmd")
    assert site.srun("ctl", "-w n3") == ["n3"]
