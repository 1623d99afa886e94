"""Time and memory of a plan, as hosts, users and jobs grow tenfold: python -m tests.bench.growth."""

import gc
import json
import tempfile
from functools import partial
from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import NEW_DATABASE, Review

from tests import surveys
from tests.in_process import run_on

from .campus import Campus
from .inventories import HOST_VARS, JINJA, PLAIN, large
from .measure import of_playbook, report
from .offline import render

REPLAY = Path(__file__).with_name("replay.yml")
FIRST, UNCHANGED, CHANGED = "generate a munge key", "Summary", "gain the partition new"
AMPLE = {"CPUs": 192, "Sockets": 4, "CoresPerSocket": 24, "ThreadsPerCore": 2, "RealMemory": 2_000_000}


def plan_of(inventory, seen):
    return surveys.planner(run_on(inventory.folder), seen).plans[0]


def bare_hosts(inventory, **changes):
    groups = run_on(inventory.folder).task_vars["groups"]
    controllers = groups["slurm_controller"]
    hosts = controllers + groups["slurm_compute"]
    return {host: surveys.bare(host, is_controller=host in controllers, **changes) for host in hosts}


def replay(inventory, seen, expected):
    """site.yml's planning task, which must print the `expected` words."""
    path = Path(f"{inventory.folder}.json")
    path.write_text(json.dumps(seen))
    asked = json.dumps({"surveys": str(path), "expected": expected})
    return of_playbook(inventory.sources, REPLAY, "-e", asked)


def of_hosts(folder, hosts, shape):
    costs = {"`render`": render(large(folder / "declared", hosts, shape))}
    inventory = large(folder / "measured", hosts, shape, is_measured=True)
    seen = bare_hosts(inventory)
    if shape == PLAIN:
        costs["The plan of a first converge"] = replay(inventory, seen, FIRST)
    converged = surveys.converged(plan_of(inventory, seen), "24.11.5")
    return {**costs, "The plan with nothing to change": replay(inventory, converged, UNCHANGED)}


def of_people(folder, size, has_own_limits):
    campus = Campus(folder, size, has_own_limits)
    first = plan_of(campus, bare_hosts(campus, hardware=AMPLE))
    seen, review = surveys.converged(first, "24.11.5"), Review(NEW_DATABASE, first.accounts, {})
    controller, rows = seen["ctl"]["controller"], review.states().after
    controller["has_declared_accounts"] = True
    costs = {} if has_own_limits else {"The plan with nothing to change": replay(campus, seen, UNCHANGED)}
    campus.change()
    commands = Review(rows, plan_of(campus, seen).accounts, review.record()).commands
    controller.update(account_commands=commands, recorded_accounts=review.record())
    controller["access"] = {**controller["access"], "accounts": rows}
    costs["The plan of a change to access"] = replay(campus, seen, CHANGED)
    if has_own_limits:
        controller["live"]["jobs"] = campus.jobs()
        costs["The same with a queue of five jobs a user"] = replay(campus, seen, CHANGED)
    return costs


def compare(folder, measure, sizes, names):
    many, few = (measure(folder / str(size), size) for size in sizes)
    for work in many:
        report(f"{work}, {names[0]}", many[work], names[1], few[work])


def main(folder):
    """Each runs once, because the large ones take many seconds."""
    for number, shape in enumerate((PLAIN, HOST_VARS, JINJA)):
        names = ", ".join(filter(None, ["10,000 hosts", shape])), "1,000 hosts"
        compare(folder / f"hosts-{number}", partial(of_hosts, shape=shape), (10_000, 1000), names)
    for has_own_limits in (False, True):
        names = "20,000 users" + ", each with another limit" * has_own_limits, "2,000 users"
        compare(folder / f"users-{has_own_limits}", partial(of_people, has_own_limits=has_own_limits), (100, 10), names)


if __name__ == "__main__":
    # Looking for garbage would double the time that it takes to make the inputs.
    gc.set_threshold(200_000, 1 << 30)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
