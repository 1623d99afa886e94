"""Every node has a running job and one that waits for it. A job sleeps until it is told that its work is done."""

import shutil
import time
from pathlib import Path

import pytest

from lab.hosts import USER
from tests.live import OFFER_A_NEWER_BUILD, RECORDS, Site, eventually
from tests.playbooks import ROOT, Outcome, kill

NODES = [f"n{number}" for number in range(1, 21)]
MANUAL = (ROOT / "docs/how-to/patch-nodes.md").read_text()
TASKS = MANUAL.partition("# patch.yml")[2].partition("```")[0]
TASKS += """
- name: Note the patch, and any job that is there
  ansible.builtin.shell: echo "{{ inventory_hostname }} $(pgrep -c slurmstepd)" >>/var/patched
"""
NEWER = "39.05.1-1"
# A node's only sources are the controller's two: a patch release, and a newer release.
SOURCES = f"""
rm -f /etc/apt/sources.list.d/*
printf 'deb [trusted=yes] http://ctl:8000/%s ./\\n' repo repo{NEWER} >/etc/apt/sources.list
echo 'Acquire::http::Proxy::ctl "DIRECT";' >/etc/apt/apt.conf.d/99lab
"""
JOB = "#!/bin/sh\ntrap 'exit 0' USR1\nsleep 7000 &\nwait\nexit 1\n"
# Notes the nodes that are out of service. The job on a draining node ends a moment later, unless that is n1.
WATCH = r"""
while :; do
    sinfo -h -N -o '%N %T' >/run/states
    awk '$2 ~ /drain|down|fail|maint|resv/ {printf "%s ", $1} END {print ""}' /run/states >>/var/out_of_service
    sleep 1
    for node in $(awk '$2 ~ /draining/ && $1 != "n1" {print $1}' /run/states); do
        scancel --batch --signal=USR1 --state=RUNNING --user=deploy --nodelist="$node"
    done
done
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("busy_nodes")
    site = Site("busy_nodes", shutil.copytree(Path(__file__).parents[1] / "inventory", folder / "inventory"))
    site.converge()
    return site


def submit(site, limits):
    """A job for the whole of each node. `limits` has their minutes."""
    site.sh("ctl", "cat >/tmp/job", user=USER, stdin=JOB)
    orders = (
        f"sbatch --parsable -o /dev/null --exclusive -w {n} -t {minutes} /tmp/job" for n, minutes in limits.items()
    )
    return site.sh("ctl", " && ".join(orders), user=USER).split()


def running(site):
    return site.sh("ctl", "squeue -h -t running -o %i").split()


def test_twenty_busy_nodes_are_patched_four_at_a_time_beside_a_backup_and_a_change_of_accounts(site, tmp_path):
    patched = site.sh("n1", "dpkg-query -W -f '${Version}' slurmd") + ".lab1"
    for new in (NEWER, ""):
        site.sh("ctl", f"new={new} sh", stdin=OFFER_A_NEWER_BUILD)
    site.sh("ctl", "systemd-run python3 -m http.server --directory /srv")
    for node in NODES:
        site.sh(node, "sh -e", stdin=SOURCES)

    # By their time limits, n1 and n[18-20] will be free first.
    jobs = submit(site, {node: 100 if node in ("n1", "n18", "n19", "n20") else 200 for node in NODES})
    eventually(lambda: len(running(site)) == 20, 120)
    jobs += submit(site, dict.fromkeys(NODES, 300))
    site.sh("ctl", "cat >/run/watch && systemd-run --unit=watch sh /run/watch", stdin=WATCH)

    given = f"slurm_maintain_nodes=rack slurm_maintain_tasks={site.write('../patch.yml', TASKS)}"
    log = tmp_path / "output"
    with log.open("w") as stream:
        run = site.start(
            "maintain", "-e", given, "-e", "slurm_maintain_batch=4 slurm_drain_timeout=3000", stdout=stream
        )

    def has_come(condition):
        assert run.poll() is None, log.read_text()
        # Each look starts a process in a container.
        time.sleep(0 if condition else 3)
        return condition

    try:
        eventually(lambda: has_come(site.works("ctl", "grep -q n1 /var/out_of_service")), 600)
        site.succeeds("backup", "-e", f"slurm_backup_dest={tmp_path}/backups")
        site.write("group_vars/all/more.yml", "slurm_accounts__more: {chemistry: {}}")
        site.succeeds("accounts")
        # One long job holds up only its own place in the window.
        eventually(lambda: has_come(site.works("ctl", f"grep -F 'n[2-20]' {RECORDS}/maintenance.json")), 1800)
        site.sh("ctl", f"scancel --batch --signal=USR1 {jobs[0]}")
        run.wait(timeout=600)
    finally:
        kill(run)
    outcome = Outcome(run.returncode, log.read_text())
    assert outcome.says("start with n[1,18-20]", "n[1-20] is maintained").ok, outcome.output

    samples = site.sh("ctl", "systemctl stop watch && cat /var/out_of_service").splitlines()
    assert max(len(sample.split()) for sample in samples) == 4
    assert [site.sh(node, "cat /var/patched") for node in NODES] == [f"{node} 0" for node in NODES]
    assert not site.works("ctl", "test -e /var/patched")
    for node in NODES:
        listed = site.sh(node, "dpkg-query -W -f '${db:Status-Status} ${source:Package} ${Version}\\n'").splitlines()
        assert {line.split()[2] for line in listed if line.startswith("installed slurm-wlm ")} == {patched}
        unpinned = site.sh(node, "apt-get --simulate -oDir::Etc::PreferencesParts=/srv install slurmd")
        assert f"Inst slurmd [{patched}] ({NEWER} " in unpinned
    assert len(list((tmp_path / "backups").glob("*.tar"))) == 1
    assert "chemistry" in site.sh("ctl", "sacctmgr -nP show account format=Account").split()

    eventually(lambda: sorted(running(site)) == sorted(jobs[20:]), 120)
    site.sh("ctl", f"scancel --batch --signal=USR1 --user={USER}")
    states = f"sacct -nXPD -j {','.join(jobs)} -o State"
    eventually(lambda: site.sh("ctl", states).split() == ["COMPLETED"] * 40, 120)
    assert not site.sh("ctl", "sinfo -h -t drain,down -o %N")
    assert not {"lock.json", "maintenance.json"} & set(site.sh("ctl", f"ls {RECORDS}").split())
    site.succeeds("history").says("maintain, by", "accounts, by")
    site.converge()
    print(f"{len(samples)} samples; {outcome.output.count(': run a test job and resume]')} rounds")


def test_maintenance_of_the_controllers_own_node_locks_the_cluster_and_opens_no_partition(site, tmp_path):
    site.sh("ctl", "scontrol update PartitionName=batch State=DOWN")
    job = site.submit("ctl", "-w n2")
    tasks = site.write("../restart.yml", "- ansible.builtin.shell: systemctl restart slurmctld && sleep 8\n")
    options = ("maintain", "--limit=ctl", "-e", f"slurm_maintain_nodes=ctl slurm_maintain_tasks={tasks}")
    with site.held("Round 1, ctl: run the site's tasks", *options) as run:
        site.fails("backup", "--limit=ctl", "-e", f"slurm_backup_dest={tmp_path}").says("[cluster-locked]")
        outcome = run.finish()
    assert outcome.says("lock the whole cluster").ok, outcome.output
    assert (site.job_state("ctl", job), site.sh("ctl", "sinfo -h -o %a")) == ("PENDING", "down")
    assert not site.sh("ctl", "sinfo -h -t drain,down -o %N")
    site.assert_unlocked()
