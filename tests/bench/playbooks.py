"""The other playbooks that call hosts, and slurm_node, on a small and a larger lab: python -m tests.bench.playbooks."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from lab import images
from tests.live import OFFER_A_NEWER_BUILD

from .live import PING, cluster
from .measure import ROUNDS, of_playbook, paired

SUITE = os.environ.get("LAB_SUITE", "trixie")
SIZES = [int(size) for size in os.environ.get("SIZES", "3 11").split()]
DRAIN_AND_RESUME = """
- hosts: ctl
  gather_facts: false
  become: true
  tasks:
    - batchyard.cluster.slurm_node: {nodes: "{{ nodes }}", state: drained, reason: timed}
    - batchyard.cluster.slurm_node: {nodes: "{{ nodes }}", state: resumed}
"""


def timed(folder, size):
    """Each runs once, in an order that leaves the cluster fit for the next."""
    nodes, backups = f"n[1-{size - 1}]", folder / f"backups-{size}"
    with cluster(folder, size, SUITE) as site:
        site.converge()

        def run(name, *variables):
            playbook = folder / name if name.endswith(".yml") else f"batchyard.cluster.{name}"
            return of_playbook(site.sources, playbook, *(f"--extra-vars={each}" for each in variables))

        costs = {"`ping`": paired(ROUNDS, partial(run, "ping.yml"))[0]}
        costs["`doctor`"] = run("doctor")
        costs["`history`"] = run("history")
        costs["`adopt` from the controller"] = run("adopt", "adopt_host=ctl", f"adopt_dest={folder}/adopted-{size}")
        costs["`slurm_node`: drain, test and resume every node"] = run("node.yml", f"nodes={nodes}")
        costs["`maintain`: one task on every node, a fifth at a time"] = run(
            "maintain",
            f"slurm_maintain_nodes={nodes}",
            f"slurm_maintain_tasks={folder}/tasks.yml",
            f"slurm_maintain_batch={max(1, size // 5)}",
        )
        costs["`rotate_keys`"] = run("rotate_keys")
        costs["`backup`"] = run("backup", f"slurm_backup_dest={backups}")
        site.lab.rebuild("ctl", site.lab.image_of("n1"))
        costs["`restore` onto a new controller"] = run("restore", f"slurm_backup_src={next(backups.glob('*.tar'))}")
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda host: site.sh(host, OFFER_A_NEWER_BUILD), ["ctl", *(f"n{n}" for n in range(1, size))]))
        costs["`upgrade` to a patch release"] = run("upgrade")
        site.lab.start_without_systemd(images.stocked(SUITE), "root")
        site.write("image", "[slurm_image]\nroot")
        costs["`image`, packages in place"] = run("image")
        assert site.srun("ctl", "-w n1") == ["n1"]
    return costs


def main(folder):
    (folder / "ping.yml").write_text(PING)
    (folder / "node.yml").write_text(DRAIN_AND_RESUME)
    (folder / "tasks.yml").write_text("- ansible.builtin.command: 'true'")
    columns = [timed(folder, size) for size in SIZES]
    print(f"| Work | {' | '.join(f'{size} hosts | Times `ping`' for size in SIZES)} |")
    for work in columns[0]:
        cells = (f"{own[work].seconds:.2f} s | {own[work].seconds / own['`ping`'].seconds:.1f}" for own in columns)
        print(f"| {work} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
