"""The runs reach only the controller and the login host, as docs/how-to/run-a-large-site.md says."""

import os

import pytest

from tests.large_site import SERVERS, LargeSite
from tests.live import eventually

SIZE = int(os.environ.get("NODES", "1000"))
NEW = [f"new{number}" for number in range(1, 11)]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    site = LargeSite("large_site", tmp_path_factory.mktemp("large_site") / "inventory")
    site.install(os.environ.get("LAB_SUITE", "trixie"), SIZE)
    return site


@pytest.fixture
def site(large):
    """Afterwards the very same jobs and processes still run, and every node is in service."""
    jobs, processes = large.jobs(), large.processes()
    assert len(jobs) == len(processes) == SIZE * 3 // 4
    yield large
    assert (large.jobs(), large.processes()) == (jobs, processes)
    eventually(lambda: len(large.in_service()) == SIZE + 1 + len(large.added), seconds=300)


def test_a_change_is_verified_on_every_node(site):
    site.declare(KillWait=41)
    outcome = site.converge("--limit", SERVERS)
    outcome.says(f"slurmd is registered and reachable on n[1-{SIZE}],rack", "a test job ran", "no job or reservation")
    assert site.nodes_with("KillWait=41") == SIZE


def test_a_change_that_fails_every_job_is_rolled_back_on_every_node(site):
    site.declare(Prolog="/bin/false", KillWait=42)
    site.refuses("--limit", SERVERS).was_undone()
    site.declare(Prolog=None, KillWait=41)
    assert (site.nodes_with("KillWait=41"), site.nodes_with("Prolog=/bin/false")) == (SIZE, 0)
    assert site.srun("login", "-w n4,n8")


def test_adding_ten_nodes_to_a_topology_reaches_only_those_and_the_servers(site):
    site.add_hosts("rack", *NEW)
    site.added = NEW
    site.declare()
    outcome = site.converge("--limit", f"{SERVERS}:new*")
    outcome.says("add new[1-10]", f"n[1-{SIZE}],new[1-10],rack")
    assert "new[1-10]" in site.sh("ctl", "scontrol show topology")
    assert site.srun("login", f"-w {','.join(NEW)}") == sorted(NEW)
    assert len(site.srun("login", "-w n4,new1")) == 2


def test_dead_nodes_hold_up_no_change(site):
    dead = range(4, SIZE + 1, 40)
    site.sh("rack", " && ".join(f"kill -9 $(cat /run/slurmd-n{number}.pid)" for number in dead))
    site.declare(KillWait=43)
    site.converge("--limit", SERVERS).says("was not verified, because it was out of reach before")
    assert site.nodes_with("KillWait=43") == SIZE - len(dead)
    site.start_nodes(dead)
    assert site.nodes_with("KillWait=43") == SIZE


def test_a_node_that_misses_the_order_is_told_again(site):
    """At first it can neither store the new files nor start on those that it has.

    This comes last, because the other slurmd may still be restarting when the run ends.
    """
    cache = "/var/spool/slurmd-n2/conf-cache"
    site.sh(
        "rack",
        f": >/var/log/slurm/slurmd-n2.log && mkdir {cache}/slurm.conf.new && echo Nonsense=1 >>{cache}/slurm.conf",
    )
    site.declare(KillWait=44)
    with site.held("Verify the change", "site.yml", "--limit", SERVERS) as run:
        run.release()
        eventually(lambda: site.works("rack", "grep -q 'reconfigure failed' /var/log/slurm/slurmd-n2.log"), 300)
        site.sh("rack", f"rm -rf {cache}/slurm.conf.new")
        outcome = run.finish()
    assert outcome.ok, outcome.output
    assert site.nodes_with("KillWait=44") == SIZE
