"""The benchmarks on lab clusters: python -m tests.bench.live PATH_OF_GALAXYPROJECT_SLURM, or --change."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import ansible_mitogen

from lab import images
from tests.costs import counted_converge
from tests.live import SLURM_CONF, Site, eventually

from .measure import ROUNDS, medians, of_call, of_playbook, paired, report

SUITE = os.environ.get("LAB_SUITE", "bookworm")
PING = "- {hosts: all, gather_facts: false, tasks: [ping: {}]}"
MITOGEN = {
    "ANSIBLE_STRATEGY": "mitogen_linear",
    "ANSIBLE_STRATEGY_PLUGINS": str(Path(ansible_mitogen.__file__).with_name("plugins") / "strategy"),
    # Mitogen overrules the lab's own SSH settings, and the lab's host keys are new each time.
    "ANSIBLE_HOST_KEY_CHECKING": "false",
}
LONG_QUEUE = "MaxJobCount: 200000, MaxArraySize: 100001"
OUR_VARIABLES = "slurm_config: {{MinJobAge: {age}}}"
THEIR_VARIABLES = """
slurm_config: {{SlurmctldHost: ctl, MinJobAge: {age}}}
slurm_nodes: [{{name: "n[1-4]"}}]
slurm_partitions: [{{name: batch, Nodes: ALL, Default: "YES"}}]
slurm_munge_key: {key}
"""


@contextmanager
def cluster(folder, size, suite=SUITE):
    """Both roles read these group names."""
    site = Site("bench", folder / "inventory")
    site.lab.remove()
    shutil.rmtree(site.folder, ignore_errors=True)
    try:
        site.lab.start(images.stocked(suite), ["ctl", *(f"n{n}" for n in range(1, size))])
        site.write("hosts", f"[slurmservers]\nctl\n[slurmexechosts]\nn[1:{size - 1}]")
        site.write("group_vars/all.yml", "{}")
        # Opens the SSH connections, which both sides then reuse.
        of_playbook(site.sources, folder / "ping.yml")
        yield site
    finally:
        site.lab.remove()


def unchanged(folder, size, with_mitogen=False):
    with cluster(folder, size) as site:
        converge, ping = (
            partial(of_playbook, site.sources, playbook) for playbook in ("site.yml", folder / "ping.yml")
        )
        converge()
        others = [partial(converge, env=MITOGEN)] if with_mitogen else []
        ours, baseline, *mitogen = paired(3 * ROUNDS, converge, ping, *others)
    report(f"site.yml with nothing to change, {size} hosts", ours, "a `ping` play", baseline)
    if with_mitogen:
        report("The same with Mitogen", *mitogen, "without", ours)


def one_setting(folder):
    with cluster(folder, 5) as site:
        waits = count(40)

        def change():
            wait = next(waits)
            site.write("group_vars/all.yml", f"slurm_config: {{KillWait: {wait}}}")
            cost = of_playbook(site.sources, "site.yml")
            assert site.setting("ctl", "KillWait") == f"{wait} sec"
            return cost

        change()
        ours, baseline = paired(3 * ROUNDS, change, partial(of_playbook, site.sources, folder / "ping.yml"))
        report("A one-setting change, 5 hosts", ours, "a `ping` play", baseline)
        counts = count_a_change(site)
    with cluster(folder, 5) as site:
        site.write("hosts", (site.folder / "hosts").read_text() + "\n[all:vars]\nslurm_configless=True")
        site.converge()
        assert not site.works("n1", f"test -e {SLURM_CONF}")
        configless = count_a_change(site)
    print(f"| Its module calls on a compute node | {counts.calls['n1']} | | |")
    print(f"| Its module calls on a configless compute node | {configless.calls['n1']} | | |")
    print(f"| Its module calls on the controller | {counts.calls['ctl']} | | |")
    print(f"| The tasks that it shows with Ansible's default settings | {counts.tasks} | | |", flush=True)


def long_queue(folder):
    with cluster(folder, 2) as site:
        waits, queued = count(40), 0

        def change(*args):
            site.write("group_vars/all.yml", f"slurm_config: {{{LONG_QUEUE}, KillWait: {next(waits)}}}")
            return of_playbook(site.sources, "site.yml", *args)

        def by_hand():
            return of_call(site.sh, "ctl", "squeue >/dev/null && scontrol reconfigure && squeue >/dev/null")

        change()
        for jobs in (10, 100_000):
            # Updating an array's tasks makes a job of each, in a hundredth of the time that sbatch would take.
            array = site.submit("ctl", f"--hold --array=1-{jobs - queued}")
            site.works("ctl", f"scontrol update JobId={array}_[2-{jobs - queued}] Comment=apart")
            eventually(lambda wanted=jobs: site.sh("ctl", "squeue -h | wc -l") == str(wanted), seconds=600)
            queued = jobs
            ours, checked, baseline = paired(ROUNDS, change, partial(change, "--check"), by_hand)
            site.converge("--check").says(f"kept {jobs} jobs")
            for work, cost in (("A one-setting change", ours), ("Its `--check`", checked)):
                report(f"{work}, {jobs:,} jobs", cost, "squeue, scontrol reconfigure and squeue", baseline)


def count_a_change(site):
    wait = site.declare_new("KillWait")
    counts = counted_converge(site, ["ctl", "n1"])
    site.assert_live("KillWait", wait)
    return counts


def converge_and_change(folder, playbook, variables):
    with cluster(folder, 5) as site:
        costs = []
        for age in (400, 500):
            site.write("group_vars/all.yml", variables.format(age=age, key=folder / "munge.key"))
            costs.append(of_playbook(site.sources, playbook))
        eventually(lambda: site.setting("ctl", "MinJobAge") == "500 sec")
        return costs


def against(folder, role):
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "theirs.yml").write_text(f"- {{hosts: all, become: true, roles: ['{role}']}}")
    sides = [("site.yml", OUR_VARIABLES), (folder / "theirs.yml", THEIR_VARIABLES)]
    rounds = [[converge_and_change(folder, *side) for side in sides] for _ in range(ROUNDS)]
    for step, work in enumerate(("A first converge with packages installed", "A one-setting change")):
        ours, theirs = (medians([costs[step] for costs in side]) for side in zip(*rounds))
        report(f"{work}, 5 hosts", ours, "galaxyproject.slurm", theirs)


if __name__ == "__main__":
    is_short = sys.argv[1:] == ["--change"]
    if not is_short and (len(sys.argv) != 2 or not Path(sys.argv[1], "tasks").is_dir()):
        sys.exit("Name a checkout of the role galaxyproject.slurm: make bench GALAXYPROJECT=PATH")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "ping.yml").write_text(PING)
        # With 25 hosts on two cores, Mitogen's connections time out.
        unchanged(Path(scratch), 5, with_mitogen=True)
        one_setting(Path(scratch))
        long_queue(Path(scratch))
        if not is_short:
            against(Path(scratch), Path(sys.argv[1]).resolve())
