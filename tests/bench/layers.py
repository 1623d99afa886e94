"""The lookup layered against community.general's merge_variables, and the filter merge_layers against combine.

Arguments: a folder with community.general, and the environments of ansible-core to use. The lookup takes the first.
Each figure is the processor time of a whole ansible-playbook. Both sides must give the same results.
"""

import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import yaml

from tests.bench.measure import ROUNDS, Cost, paired, report
from tests.playbooks import ROOT

HOSTS = int(os.environ.get("HOSTS", "1000"))
SEED = int(os.environ.get("SEED", "0"))
_GROUPS = 20
_LOOKUPS = {
    "ours": "lookup('batchyard.cluster.layered', 'app')",
    "theirs": "lookup('community.general.merge_variables', '__app', pattern_type='suffix', override='ignore')",
}
_FILTERS = {"ours": "[a, b, c] | batchyard.cluster.merge_layers", "theirs": "a | combine(b, c, recursive=true)"}


def settings(rng, sections, keys, share=1.0):
    """A share of the same nested keys, with values of its own. It has no lists, which merge_variables would join."""
    values = (lambda: rng.randrange(10**6), lambda: f"text {rng.random():.6f}", lambda: rng.random() < 0.5)
    chosen = {f"section{s}": [k for k in range(keys) if rng.random() < share] for s in range(sections)}
    return {name: {f"key{k}": values[k % 3]() for k in some} for name, some in chosen.items() if some}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(data if isinstance(data, str) else yaml.dump(data, Dumper=yaml.CSafeDumper))


def cost_of(release, folder, collections, answers):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": f"{ROOT}/collections:{collections}", "NO_COLOR": "1"}
    argv = [release / "bin/ansible-playbook", "--inventory=hosts", "--forks=20", "site.yml"]
    done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stdout + done.stderr
    answers.append(sorted(re.findall(r"\S+=[0-9a-f]{40}", done.stdout)))
    assert answers[0], done.stdout
    assert answers[-1] == answers[0], "The two sides give different results."
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(work, baseline, release, collections, rounds, write_site):
    answers = []
    with tempfile.TemporaryDirectory() as home:
        folders = [Path(home, side) for side in ("ours", "theirs")]
        for folder in folders:
            write_site(folder, random.Random(SEED))
        ours, theirs = paired(rounds, *(partial(cost_of, release, each, collections, answers) for each in folders))
    shown = subprocess.run(
        [release / "bin/python", "-c", "import ansible.release as r; print(r.__version__)"],
        capture_output=True,
        text=True,
        check=True,
    )
    report(f"{work} | {shown.stdout.strip()}", ours, baseline, theirs)


def task(expression):
    return {"debug": {"msg": f"{{{{ inventory_hostname }}}}={{{{ {expression} | to_json(sort_keys=true) | hash }}}}"}}


def site_for_lookup(sections, keys, folder, rng):
    """Role defaults with one template, all, a group, and for every tenth host a file of its own."""

    def layer(path, rank, data):
        write(folder / path, {"app" if folder.name == "ours" else f"layer{rank}__app": data})

    layer("roles/app/defaults/main.yml", 0, {**settings(rng, sections, keys), "host": "{{ inventory_hostname }}"})
    layer("group_vars/all.yml", 1, settings(rng, sections, keys, 0.3))
    for group in range(_GROUPS):
        layer(f"group_vars/g{group}.yml", 2, settings(rng, sections, keys, 0.2))
    for host in range(0, HOSTS, 10):
        layer(f"host_vars/h{host}.yml", 3, settings(rng, sections, keys, 0.05))
    write(folder / "hosts", "".join(f"[g{host % _GROUPS}]\nh{host}\n" for host in range(HOSTS)))
    write(folder / "roles/app/tasks/main.yml", [task(_LOOKUPS[folder.name])])
    write(folder / "site.yml", [{"hosts": "all", "gather_facts": False, "roles": ["app"]}])


def site_for_filter(sections, share, merges, folder, rng):
    """In JSON, which Ansible reads so quickly that the merges take most of the time."""
    layers = {
        "a": settings(rng, sections, 20),
        "b": settings(rng, sections, 20, share),
        "c": settings(rng, sections, 20, share),
    }
    write(folder / "group_vars/all.json", json.dumps(layers))
    write(folder / "hosts", "h")
    write(
        folder / "site.yml", [{"hosts": "all", "gather_facts": False, "tasks": [task(_FILTERS[folder.name])] * merges}]
    )


def main(collections, *releases):
    for sections, keys in ((4, 5), (25, 20)):
        work = f"`layered`, {HOSTS:,} hosts, {sections * keys} values"
        compare(work, "`merge_variables`", releases[0], collections, 1, partial(site_for_lookup, sections, keys))
    for release in releases:
        for sections, share, merges in ((500, 0.02, 8), (500, 1.0, 4), (5000, 0.02, 2)):
            work = f"`merge_layers`, {sections * 20:,} values, two layers change {share:.0%}"
            compare(work, "`combine`", release, collections, ROUNDS, partial(site_for_filter, sections, share, merges))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
