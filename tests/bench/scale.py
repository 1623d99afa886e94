"""A hundred hosts, and a thousand slurmd: python -m tests.bench.scale hosts, or nodes."""

import os
import shlex
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from tests.large_site import SERVERS, LargeSite

from .live import PING, cluster
from .measure import ROUNDS, medians, of_call, of_playbook, paired, report

HOSTS = int(os.environ.get("HOSTS", "101"))
NODES = int(os.environ.get("NODES", "1000"))
SUITE = os.environ.get("LAB_SUITE", "trixie")

# What Slurm itself takes: it ends once every slurmd has started anew.
RECONFIGURE = """
since=$(date +%s); scontrol reconfigure
while SLURM_TIME_FORMAT=%s scontrol show nodes | grep -o 'SlurmdStartTime=.*' |
    awk -F= "\\$2 + 0 < $since" | grep -q .; do
    sleep 0.5
done
"""


def hosts(folder):
    waits = count(40)
    (folder / "ping.yml").write_text(PING)
    with cluster(folder, HOSTS, SUITE) as site:
        run = partial(of_playbook, site.sources)
        ping = partial(run, folder / "ping.yml")

        def change(*args, is_configless=False):
            wait = next(waits)
            site.write("group_vars/all.yml", f"slurm_config: {{KillWait: {wait}}}\nslurm_configless: {is_configless}")
            cost = run("site.yml", *args)
            assert site.setting("ctl", "KillWait") == f"{wait} sec"
            return cost

        first = change()
        works = {
            "Nothing to change": partial(run, "site.yml"),
            "One setting": change,
            "`doctor`": partial(run, "batchyard.cluster.doctor"),
        }
        baseline, *costs = paired(ROUNDS, ping, *works.values())
        for work, cost in zip([*works, "A first converge, packages in place"], [*costs, first]):
            report(f"{work}, {HOSTS} hosts", cost, "a `ping` play", baseline)
        change(is_configless=True)
        (limited,) = paired(ROUNDS, partial(change, "--limit", "ctl", is_configless=True))
        site.write("group_vars/all.yml", "slurm_configless: true")
        site.converge("--limit", "ctl").says(f"slurmd is registered and reachable on n[1-{HOSTS - 1}]")
        report(f"One setting, configless, limited to the controller, {HOSTS} hosts", limited, "that `ping`", baseline)


def verified_change(folder, size):
    site, costs = LargeSite("bench", folder / f"large-{size}"), []
    try:
        site.install(SUITE, size)
        jobs = site.jobs()
        for wait in range(40, 40 + ROUNDS):
            site.declare(KillWait=wait)
            costs.append(of_playbook(site.sources, "site.yml", "--limit", SERVERS))
            assert site.nodes_with(f"KillWait={wait}") == size
        alone = of_call(site.sh, "ctl", f"timeout 300 sh -c {shlex.quote(RECONFIGURE)}")
        report(f"A verified change on {size:,} busy slurmd", medians(costs), "`scontrol reconfigure`", alone)
        assert site.jobs() == jobs and len(site.in_service()) == size + 1
    finally:
        site.lab.remove()
    return medians(costs)


def nodes(folder):
    few, many = (verified_change(folder, size) for size in (NODES // 10, NODES))
    report(f"A verified change on {NODES:,} busy slurmd", many, f"on {NODES // 10:,}", few)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"hosts": hosts, "nodes": nodes}[sys.argv[1]](Path(scratch))
