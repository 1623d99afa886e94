"""Changes that must not go through, and what is left afterwards."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.live import eventually

CONSENT = ("-e", "yarn_allow_queue_removal=true")
WITHOUT_DEV = {"default": {"capacity": 100}, "dev": None}


def test_refuses_a_bad_tree_and_a_removal_without_consent(cluster):
    files = cluster.files()
    cluster.declare(dev={"capacity": 45})
    cluster.fails("site.yml").says("[capacity-sum]", "Nothing was changed.")
    cluster.declare(**WITHOUT_DEV)
    cluster.fails("site.yml").says("remove root.dev", "batchyard.cluster.adopt")
    cluster.declare(dev={"maximum-allocation-mb": 2048})
    cluster.fails("site.yml").says("[refresh-lowers-allocation]")
    cluster.declare(default={"capacity": 50}, dev={"capacity": 50})
    cluster.fails("site.yml", "--limit", cluster.standby.name).says("[none-active]")
    assert (cluster.files(), cluster.active.queues()) == (files, cluster.FIRST)


def test_gives_up_on_a_busy_queue_and_leaves_it_running(cluster):
    files, application = cluster.files(), cluster.active.submit("dev")
    cluster.declare(**WITHOUT_DEV)
    cluster.fails("site.yml", *CONSENT, "-e", "yarn_drain_timeout=2").says("holds 1 application", "as they were")
    assert (cluster.files(), cluster.active.queues()) == (files, cluster.FIRST)
    assert cluster.active.state_of(application) == "ACCEPTED"
    cluster.active.submit("dev")


def test_rolls_back_a_refused_refresh(cluster):
    files = cluster.files()
    # Only the ResourceManager knows which classes it has. By then, dev has been stopped.
    cluster.declare(dev=None, prod={"capacity": 40, "ordering-policy": "com.example.Missing"})
    cluster.fails("site.yml", *CONSENT).says("com.example.Missing", "as they were")
    assert (cluster.files(), cluster.active.queues()) == (files, cluster.FIRST)
    cluster.active.submit("dev")


def test_rolls_back_a_refresh_that_is_applied_but_reported_as_failed(cluster):
    files = cluster.files()
    script = cluster.write("once.sh", f'{cluster.active.command} "$@" && ! mkdir {cluster.folder}/.failed')
    cluster.declare(dev={"capacity": 10, "state": "STOPPED"}, prod={"capacity": 30})
    cluster.fails("site.yml", "-e", f'{{"yarn_command": ["sh", "{script}"]}}').says("as they were")
    assert (cluster.files(), cluster.active.queues()) == (files, cluster.FIRST)


def test_notices_a_refresh_that_changes_nothing(cluster):
    files = cluster.files()
    cluster.declare(default={"capacity": 50}, dev={"capacity": 50})
    cluster.fails("site.yml", "-e", "yarn_command=true").says("root.dev has the capacity 40, not 50")
    assert cluster.files() == files


@pytest.mark.parametrize("host_dies_too", [False, True])
def test_killed_run_leaves_no_queue_stopped(cluster, host_dies_too):
    active, files = cluster.active, cluster.files()
    journal = active.file.with_name("capacity-scheduler.xml.journal")
    active.submit("dev")
    cluster.declare(**WITHOUT_DEV)
    run = cluster.start("site.yml", *CONSENT)
    eventually(lambda: active.queues()["dev"][1] == "DRAINING", 120)
    *ansible, on_the_host = eventually(lambda: _family_during_the_drain(run.pid))
    for pid in [on_the_host] * host_dies_too + ansible:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    run.wait()
    if host_dies_too:
        assert active.queues()["dev"][1] == "DRAINING"
        cluster.fails("site.yml").says("An earlier run was interrupted", "[queue-removal]")
    eventually(lambda: not journal.exists(), 120)
    assert (cluster.files(), active.queues()) == (files, cluster.FIRST)


def _family_during_the_drain(pid):
    """The module's fork is then the deepest. A refresh that is ending has no command line, but is still below it."""
    family = _family(pid)
    return family if _command_line(family[-1]) == _command_line(family[-2]) != b"" else None


def _family(pid):
    """A process and its descendants, the deepest last."""
    family = [pid]
    for member in family:
        for children in Path(f"/proc/{member}/task").glob("*/children"):
            family += map(int, children.read_text().split())
    return family


def _command_line(pid):
    path = Path(f"/proc/{pid}/cmdline")
    return path.read_bytes() if path.exists() else b""
