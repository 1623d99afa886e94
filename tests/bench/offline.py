"""The benchmarks that need no cluster: python -m tests.bench.offline."""

import gc
import itertools
import json
import random
import tempfile
from functools import partial
from pathlib import Path

import hostlist
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.checks import check
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expand, fold
from ClusterShell.NodeSet import NodeSet

from lab import images
from lab.podman import LIMITS, podman

from .campus import SEED, Campus, sacctmgr_dump
from .inventories import RACK, large
from .measure import ROUNDS, Cost, of_call, of_playbook, paired, report

PLAIN_TEMPLATE = """
- hosts: localhost
  connection: local
  gather_facts: false
  vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}"}
  tasks: [template: {src: plain.j2, dest: "{{ playbook_dir }}/plain.conf"}]
"""
EMPTY = "- {hosts: localhost, gather_facts: false, tasks: [debug: {}]}"
LOOK_UPS = """{% for h in groups.slurm_compute %}
NodeName={{ h }} CPUs={{ hostvars[h].cpus }} RealMemory={{ hostvars[h].memory }} Features={{ hostvars[h].rack }}
{% endfor %}"""
START = """
ip address add 127.0.0.2/8 dev lo
install -d -o munge /run/munge && runuser -u munge munged
install -d -o slurm /run/slurmctld
cp /files/*.conf /etc/slurm && slurmctld
for second in $(seq 120); do scontrol ping | grep -q UP && break; sleep 1; done
sinfo -h -o '%R %N'
"""


def in_judge(folder, script):
    isolated = ["--rm", "--network=none", "--cap-add=NET_ADMIN", f"--volume={folder}:/files:ro"]
    return podman("run", *isolated, *LIMITS, images.judge("trixie"), "bash", "-c", script)


def render(inventory):
    return of_playbook(inventory.sources, "batchyard.cluster.render", "-e", f"render_dir={inventory.folder}.out")


def rendering(folder):
    (folder / "plain.yml").write_text(PLAIN_TEMPLATE)
    (folder / "plain.j2").write_text(LOOK_UPS)
    big = large(folder / "big", 10_000)
    ours, plain = paired(1, partial(render, big), partial(of_playbook, big.sources, folder / "plain.yml"))
    report("`render`, 10,000 hosts in 200 groups", ours, "a plain template", plain)

    partitions = dict(line.split() for line in in_judge(f"{big.folder}.out", START).splitlines())
    racks = {f"p{rack}": sorted(f"r{rack}n{n:02}" for n in range(1, RACK + 1)) for rack in range(10_000 // RACK)}
    expected = {**racks, "all": sorted(name for names in racks.values() for name in names)}
    assert {name: sorted(expand(nodes)) for name, nodes in partitions.items()} == expected
    print("| A real slurmctld starts on that file and reports its 10,000 nodes and 201 partitions | | | |")


def folding():
    shapes = {
        "one dimension": [f"node{number:06}" for number in range(103_093)],
        "two dimensions": [f"r{rack:03}n{number:03}" for rack in range(322) for number in range(321)],
    }
    folds = {
        "ours": fold,
        "python-hostlist": hostlist.collect_hostlist,
        "ClusterShell": lambda n: str(NodeSet.fromlist(n)),
    }
    for shape, every in shapes.items():
        names = random.Random(1).sample(every, 100_000)
        costs = dict(zip(folds, paired(ROUNDS, *(partial(of_call, function, names) for function in folds.values()))))
        ours, lengths = costs.pop("ours"), {name: len(function(names)) for name, function in folds.items()}
        better = min(costs, key=costs.get)
        sizes = f"{lengths.pop('ours'):,} characters against {min(lengths.values()):,}"
        report(f"`hostlist_fold`, 100,000 names, {shape} ({sizes})", ours, better, costs[better])


def validating(folder):
    nodes = "".join(
        f"NodeName=n{n} NodeAddr=127.1.{n // 250}.{n % 250} CPUs=64 RealMemory={50000 + n}\n" for n in range(10_000)
    )
    (folder / "slurm.conf").write_text(
        f"ClusterName=a\nSlurmctldHost=localhost\n{nodes}PartitionName=a Nodes=ALL Default=YES\n"
    )

    def validate():
        # As the module does.
        gc.disable()
        assert not check(read_config(f"{folder}/slurm.conf", (24, 11)), (24, 11))
        gc.enable()

    timed = "TIMEFORMAT=%R; { time SLURM_CONF=/files/slurm.conf scontrol show hostnames x >/dev/null; } 2>&1"
    ours, theirs = paired(ROUNDS, partial(of_call, validate), lambda: Cost(float(in_judge(folder, timed))))
    report("`slurm_validate`'s core, 10,000 NodeName lines", ours, "`scontrol` 24.11", theirs)


def playbooks(folder, size):
    """By what it does, each offline playbook on a campus of that size, with a play that only loads its inventory."""
    campus, changed, out = Campus(folder / "campus", size), Campus(folder / "changed", size), folder / "out"
    changed.change()
    (folder / "accounts.cfg").write_text(sacctmgr_dump(campus))
    (folder / "empty.yml").write_text(EMPTY)
    rounds = itertools.count()

    def run(inventory, playbook, **variables):
        sources = inventory.sources if inventory else ["localhost,"]
        given = {"adopt_dest": folder / f"adopted-{next(rounds)}", **variables}
        return of_playbook(sources, playbook, "-e", json.dumps(given, default=str))

    loading, starting = (run(inventory, folder / "empty.yml") for inventory in (campus, None))
    for work, inventory, playbook, variables in (
        ("`render`, with the report", campus, "render", {"render_dir": out}),
        ("`diff`", changed, "diff", {"diff_base": out}),
        ("`explain` of a node", campus, "explain", {"explain": "cpu000n07"}),
        ("`explain` of a user of Slurm", campus, "explain", {"slurm_submitter": "user7"}),
        ("`explain` of a user of YARN", campus, "explain", {"yarn_submitter": "ann"}),
        ("`validate` of Slurm's files", None, "validate", {"validate_src": out / "slurm.conf"}),
        ("`validate` of YARN's queues", None, "validate", {"validate_src": out / "capacity-scheduler.xml"}),
        ("`adopt` of Slurm's files", None, "adopt", {"adopt_src": out / "slurm.conf"}),
        ("`adopt` of a sacctmgr dump", None, "adopt", {"adopt_src": folder / "accounts.cfg"}),
        ("`adopt` of YARN's queues", None, "adopt", {"adopt_src": out / "capacity-scheduler.xml"}),
    ):
        yield work, run(inventory, f"batchyard.cluster.{playbook}", **variables), loading if inventory else starting


def filters(folder, size):
    """In a play, beside one that passes the same names through Jinja's own filters."""
    every = [f"r{rack:03}n{number:03}" for rack in range(1 + 10 * size) for number in range(103)]
    names = random.Random(SEED).sample(every, 1000 * size)
    folder.mkdir(exist_ok=True)
    (folder / "names.json").write_text(json.dumps({"names": names, "folded": fold(names), "joined": ",".join(names)}))

    def run(expression):
        (folder / "filter.yml").write_text(EMPTY.replace("{}", f'{{msg: "{{{{ {expression} | length }}}}"}}'))
        return of_playbook(["localhost,"], folder / "filter.yml", "-e", f"@{folder}/names.json")

    yield "`hostlist_fold`", run("names | batchyard.cluster.hostlist_fold"), run("names | join(',')")
    yield "`hostlist_expand`", run("folded | batchyard.cluster.hostlist_expand"), run("joined | split(',')")


def as_users_call_them(folder):
    """Each runs once. The rows have the small campus, the large one, and what Ansible takes by itself for the large."""
    for features in (playbooks, filters):
        small, large = (list(features(folder / f"size-{size}", size)) for size in (1, 100))
        for (work, little, __), (__, much, ansible) in zip(small, large):
            report(f"{work} | {little}", much, "Ansible alone", ansible)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rendering(Path(scratch))
        folding()
        validating(Path(scratch))
        as_users_call_them(Path(scratch))
