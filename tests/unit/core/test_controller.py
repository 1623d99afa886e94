"""The controller's steps against a Slurm that a test describes. The scenarios run the same steps on a real one."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import daemons, logs, network, storage
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import Result
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host import client
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller import change, probes
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller_steps import carry_out
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.store import journal
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.reasons import MISSED_A_CHANGE

from tests import surveys

NODES = ("n1", "n2", "n3")
JOB = surveys.job(partitions="a")


class FakeSlurm(client.Client):
    def __init__(self):
        self.queue, self.dead = [], set()
        self.reasons = dict.fromkeys(NODES, "")

    def parses(self):
        return Result(True, "")

    def answers(self):
        return True

    def jobs(self):
        return self.queue

    def partitions(self):
        return {"a": {"State": "UP"}}

    def reservations(self):
        return {}

    def nodes(self):
        return {
            name: {
                "state": "IDLE+DRAIN" if reason else "IDLE",
                "registered": True,
                "up": not reason,
                "closed": bool(reason),
                "reason": reason,
                "reason_by": "root",
            }
            for name, reason in self.reasons.items()
        }

    def run(self, program, *args, **_):
        if program == "scancel":
            self.queue = []
        else:
            fields = dict(arg.split("=", 1) for arg in args[1:])
            self.reasons.update(dict.fromkeys(expand(fields["NodeName"]), fields.get("Reason", "")))

    ask = run


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    fake = FakeSlurm()
    monkeypatch.setattr(storage, "HOME", tmp_path)
    monkeypatch.setattr(client, "Client", lambda *_: fake)
    monkeypatch.setattr(daemons, "is_alive", lambda _: True)
    monkeypatch.setattr(logs, "sources", lambda *_: [])
    monkeypatch.setattr(network, "port_faults", lambda asked: {e: network.REFUSED for e in asked if e[:2] in fake.dead})
    monkeypatch.setattr(probes.time, "sleep", lambda _: None)
    monkeypatch.setattr(change, "_TEST_JOB_SECONDS", 0)
    return fake


def take(*steps, run="mine", failed=(), allowance=0, known_broken=(), resumed="", is_behind=False, scope=None, **more):
    """Each step is given every field that any of them reads."""
    fields = {
        "abandoned_run": "",
        "breaks_lock": False,
        "abandoned_holds": [],
        "scope": scope or {},
        "pending": {"change": "c"},
        "hosts": more.get("own_hosts", []),
        "files": {"slurm.conf": ""},
        "machines": {},
        "partitions": [],
        "vaulted": [],
        "verification": {
            "expected": {"registered": "n[1-3]", "up": "n[1-3]", "resumed": resumed},
            "nodes": {name: {"host": f"{name}.site", "endpoint": f"{name}:6818"} for name in NODES},
            "known_broken": known_broken,
            "test_jobs": {"kinds": []},
            "suspects_health_check": False,
            "accounted_as": "",
            "slurm_user": "slurm",
            "log_file": "",
            "seconds": 0,
            "is_patient": False,
        },
    }
    request = {
        "steps": [{"do": do, **fields} for do in steps],
        "holder": {"run": run, "user": run, "machine": "desk", "pid_space": "", "pid": 1},
        "serial": 0,
        "use": 1,
        "behind": [],
        "own_hosts": [],
        "config_dir": "/nonexistent",
        "bin_dir": "",
        "drain_seconds": 0,
        "allows_job_loss": False,
        "was_down": False,
        "was_locked": False,
        "declared_drained": "",
        "required_states": {},
        **more,
    }
    earlier = {"failed_hosts": failed, "allowance": allowance, "is_controller_behind": is_behind, "baseline": {}}
    return carry_out(request, earlier)


def test_a_second_run_neither_takes_nor_releases_the_lock(slurm):
    assert "error" not in take("lock")
    assert "mine on desk" in take("lock", "begin", "unlock", run="other")["error"]
    assert journal.holds("mine")
    assert "pending" not in journal.read_record()


def test_a_plan_from_before_another_runs_change_is_refused(slurm):
    take("lock", "begin", "finish")
    assert "since this run made its plan" in take("lock", run="other")["error"]


def test_a_job_that_arrived_after_the_plan_stops_the_change_and_its_node_is_resumed(slurm):
    slurm.queue = [JOB]
    slurm.reasons["n2"] = "fan"
    result = take("lock", "clear_jobs", "begin", scope={"removed": "n[1-2]"})
    assert "would lose job 7 (ada, running), submitted since the plan was made" in result["error"]
    assert slurm.reasons["n1"]
    take("unlock")
    assert slurm.reasons == {"n1": "", "n2": "fan", "n3": ""}
    assert (journal.read_lock(), journal.read_record()) == (None, {"serial": 1, "hosts_serial": 1})


def test_with_consent_that_job_is_cancelled_and_named(slurm):
    slurm.queue = [JOB]
    result = take("lock", "clear_jobs", "begin", scope={"removed": "n1"}, allows_job_loss=True)
    assert result["warnings"] == ["Cancelled job 7 (ada, running), as slurm_allow_job_loss permits."]
    assert not slurm.queue


@pytest.mark.parametrize("excuse", [{"allowance": 1}, {"known_broken": ["n2.site"]}, {"failed": ["n2.site"]}])
def test_a_node_that_may_fail_is_drained_recorded_and_later_resumed(slurm, excuse):
    slurm.dead = {"n2"}
    assert "error" not in take("lock", "begin", "verify", "finish", **excuse)
    assert (slurm.reasons["n2"], journal.read_record()["behind"]) == (MISSED_A_CHANGE, ["n2.site"])
    slurm.dead = set()
    assert "error" not in take("lock", "begin", "verify", "finish", serial=1, resumed="n2", own_hosts=["n2.site"])
    assert (slurm.reasons["n2"], journal.read_record()["behind"]) == ("", [])


@pytest.mark.parametrize(
    ("dead", "allowance", "words"), [({"n2"}, 0, "slurmd on n2"), (set(NODES), 3, "no working node")]
)
def test_too_many_dead_nodes_fail_the_verification(slurm, dead, allowance, words):
    slurm.dead = dead
    assert words in take("lock", "begin", "verify", "finish", allowance=allowance)["error"]
    assert journal.read_record()["pending"] == {"change": "c"}


@pytest.mark.parametrize("is_behind", [False, True])
def test_a_rollback_ends_unlocked_whatever_the_nodes_do(slurm, is_behind):
    slurm.dead = {"n2", "n3"}
    result = take("lock", "begin", "verify_rollback", "finish_rollback", "unlock", is_behind=is_behind)
    assert sorted(result["failed_hosts"]) == journal.read_record()["behind"] == ["n2.site", "n3.site"]
    assert ("pending" in journal.read_record(), journal.read_lock()) == (is_behind, None)


def test_a_rollback_is_held_back_by_a_job_on_a_new_node_or_by_a_finished_change(slurm):
    slurm.queue = [JOB]
    take("lock", "begin")
    assert "lose job 7" in take("guard_rollback", scope={"removed": "n1"})["kept_because"]
    assert (journal.read_lock(), slurm.reasons["n1"]) == (None, "")
    assert "no longer holds" in take("guard_rollback", scope={})["kept_because"]


def test_a_damaged_record_does_not_keep_the_cluster_locked(slurm, tmp_path):
    take("lock")
    (tmp_path / "cluster.json").write_text("{")
    take("unlock")
    assert journal.read_lock() is None


@pytest.mark.parametrize("damaged", ["cluster.json", "lock.json"])
def test_a_damaged_record_does_not_turn_off_the_rollbacks_guard(slurm, tmp_path, damaged):
    take("lock", "begin")
    slurm.queue = [JOB]
    (tmp_path / damaged).write_text("{")
    assert "lose job 7" in take("guard_rollback", scope={"removed": "n1"})["kept_because"]


def test_a_rollback_takes_a_removed_lock_again(slurm):
    take("lock", "begin")
    storage.forget("lock")
    assert "kept_because" not in take("guard_rollback", scope={})
    assert journal.holds("mine")
