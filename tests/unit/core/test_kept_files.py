"""Which configless nodes have kept their old slurm.conf. The scenario `site_parts` tries this on real daemons."""

import time

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import commands, logs
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller.kept_files import KeptFiles

# As with LogTimeFormat=short, whose times cannot be compared as text.
LINE = "[Jan 05 10:00:00] error: Node {} appears to have a different slurm.conf than the slurmctld.\n"
NODES = ["n1", "n2", "n3"]


class Slurmctld:
    """Logs a line for each node with an old file that it asks to register."""

    def __init__(self, log):
        self.log, self.old, self.silent, self.closed, self.asked = log, set(), set(), set(), []
        log.write_text("[Jan 05 09:00:00] Running as primary controller\n")

    def complains_of(self, names):
        with self.log.open("a") as log:
            log.writelines(map(LINE.format, names))

    def nodes(self):
        return {name: {"closed": name in self.closed, "state": "IDLE"} for name in NODES}

    def set_nodes(self, names, state, may_be_refused):
        self.asked += sorted(names)
        self.complains_of(self.old & names)

    def awaited_nodes(self):
        return self.silent

    def kept_files(self, unproven=()):
        return KeptFiles(self, logs.Follower("slurmctld", time.time(), str(self.log)), unproven, 0)


@pytest.fixture
def slurmctld(tmp_path, monkeypatch):
    def without_journal(*argv):
        return commands.Result(True, "") if argv[0] == "journalctl" else commands.run(*argv)

    monkeypatch.setattr(logs, "run", without_journal)
    return Slurmctld(tmp_path / "slurmctld.log")


def test_no_node_is_asked_without_a_reason(slurmctld):
    assert slurmctld.kept_files().among(NODES) == {}
    assert slurmctld.asked == []


def test_a_node_in_the_log_is_judged_by_its_next_registration(slurmctld):
    slurmctld.complains_of(["n1", "n2"])
    slurmctld.old = {"n2"}
    kept = slurmctld.kept_files()
    assert list(kept.among(NODES)) == ["n2"]
    slurmctld.old = set()
    assert kept.among(NODES) == kept.among(NODES) == {}
    assert slurmctld.asked == ["n1", "n2", "n2"]


def test_a_node_that_has_not_registered_since_the_change_is_asked_to(slurmctld):
    slurmctld.old, slurmctld.silent = {"n1"}, {"n3"}
    causes = slurmctld.kept_files(unproven=NODES).among(NODES)
    assert causes.keys() == {"n1", "n3"}
    assert "kept its old files" in causes["n1"] and "did not register" in causes["n3"]


def test_a_drained_node_stays_drained_and_is_judged_once_it_is_back(slurmctld):
    slurmctld.complains_of(["n1"])
    slurmctld.old, slurmctld.closed = {"n1"}, {"n1"}
    kept = slurmctld.kept_files()
    assert kept.among(NODES) == {} and slurmctld.asked == []
    slurmctld.closed = set()
    assert list(kept.among(NODES)) == ["n1"]


def test_a_rotated_log_is_read_from_its_start(slurmctld):
    kept = slurmctld.kept_files()
    slurmctld.complains_of(["other"] * 5)
    assert kept.among(NODES) == {}
    slurmctld.log.write_text(LINE.format("n1"))
    slurmctld.old = {"n1"}
    assert list(kept.among(NODES)) == ["n1"]
