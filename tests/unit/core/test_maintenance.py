"""The window, the rounds and the holds of maintain, without a lab."""

import time

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import storage
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.store import journal
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.maintenance import choose, overdue

from tests import surveys
from tests.runs import Simulation


@pytest.fixture
def running(inventory):
    return surveys.running(inventory)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path)


def holder(run, **more):
    return {"run": run, "user": run, "machine": "desk", "pid_space": "", "pid": 1, **more}


def lock(age=0, **more):
    return holder("ada", since=0, time=int(time.time()) - age, **more)


def maintenance(nodes, **more):
    return {"task": nodes, "nodes": nodes, "done": "", "time": int(time.time()), "waiting": {}, "skipped": {}, **more}


def maintain(inventory, running, nodes, more="", **options):
    inventory.write("../patch.yml", "- ansible.builtin.ping:")
    tasks = f"slurm_maintain_tasks: {inventory.folder.parent}/patch.yml"
    inventory.write("group_vars/all/maintain.yml", f"slurm_maintain_nodes: '{nodes}'\n{tasks}\n{more}")
    return Simulation(inventory, running, "maintain", **options)


@pytest.mark.parametrize(
    ("drained", "ends", "window", "released"),
    [
        ("", {"a": float("inf"), "b": 90, "d": 50}, "cd", ""),
        # What has been draining keeps its place against a busy node, and gives it up to an idle one.
        ("ab", {"a": 90, "b": 80, "c": 1, "d": 1}, "ba", ""),
        ("ab", {"a": 90, "b": 80, "c": 1}, "db", "a"),
        # An earlier run may have left these half patched.
        ("bcd", {}, "bc", ""),
    ],
)
def test_the_window_has_the_nodes_that_are_free_soonest(drained, ends, window, released):
    assert choose(set("abcd"), set(drained), ends, 2) == (list(window), list(released))


def test_each_node_is_waited_for_from_its_own_drain():
    assert overdue("abc", {"a": 0, "b": 50}, 100, 60) == ["a"]
    assert overdue("abc", {}, 100, 0) == ["a", "b", "c"]


def test_a_group_stands_for_its_compute_hosts(inventory, running):
    inventory.write("racks", "[rack]\nc2\nc3\nctl\n[heads]\nctl")
    assert (
        maintain(inventory, running, "rack,g1").one("Hold the nodes", "ctl").step("hold_nodes")["nodes"] == "c[2-3],g1"
    )
    assert "names heads, which" in maintain(inventory, running, "heads").errors["variable-invalid"]


def test_a_round_is_run_by_its_own_hosts_and_one_more(inventory, running):
    run = maintain(inventory, running, "c[1-3]")
    assert [each["hosts"] for each in run.repeats[:3]] == [
        ["c1", "c2", "ctl"],
        ["c1", "c2", "ctl"],
        ["c1", "c3", "ctl"],
    ]
    assert [bool(each["members"]) for each in run.repeats] == [True, False, False, False]


def test_a_reboot_that_was_put_off_comes_without_the_tasks_again(inventory, running):
    answers = {("Round 1, c1: look for jobs again", "ctl"): {"busy_hosts": ["c1"]}}
    run = maintain(inventory, running, "c1", "slurm_maintain_reboot: true", answers=answers)
    assert run.stages("c1")[1:] == ["Round 1, c1: run the site's tasks", "Round 2, c1: reboot"]


def test_what_an_earlier_release_left_unfinished_is_continued_once(inventory, running, home):
    task = maintain(inventory, running, "c[1-3]").one("Hold the nodes", "ctl").step("hold_nodes")["maintenance"]["task"]
    old = {"task": task, "done": "c[1-2]", "time": int(time.time())}
    running["ctl"]["controller"]["state"]["maintenance"] = old
    assert "skip c[1-2]" in maintain(inventory, running, "c[1-3]").text
    storage.save("cluster", {"serial": 3, "maintenance": old})
    journal.hold_nodes(holder("bob", only_nodes="c3"), maintenance("c[1-3]"), [])
    assert journal.read_record() == {"serial": 3}


def test_a_dead_node_does_not_keep_an_unfinished_maintenance_alive(inventory, running):
    task = maintain(inventory, running, "c[1-3]").one("Hold the nodes", "ctl").step("hold_nodes")["maintenance"]["task"]
    running["ctl"]["controller"]["maintenance"] = [maintenance("c[1-3]", task=task, done="c[1-2]")]
    run = maintain(inventory, {**running, "c3": None}, "c[1-3]")
    assert "has maintained c[1-2]" in run.errors["host-unreachable"]
    assert not run.sent


@pytest.mark.parametrize(
    ("operation", "variables", "is_refused"),
    [
        ("converge", "{}", False),
        ("converge", "slurm_config: {KillWait: 9}", True),
        ("accounts", "{}", False),
        ("backup", "slurm_backup_dest: /tmp", False),
        ("backup", "{slurm_backup_dest: /tmp, slurm_backup_stop: true}", True),
        ("rotate", "{}", True),
        ("upgrade", "{}", True),
        ("maintain", "slurm_maintain_nodes: c3", False),
        ("maintain", "slurm_maintain_nodes: c[2-3]", True),
    ],
)
def test_a_hold_refuses_only_what_would_disturb_its_nodes(inventory, running, operation, variables, is_refused):
    inventory.write("group_vars/all/more.yml", variables)
    running["ctl"]["controller"]["maintenance"] = [maintenance("c[1-2]", hold=lock(only_nodes="c[1-2]"))]
    run = Simulation(inventory, running, operation, check_mode=True)
    assert any(finding.code == "cluster-locked" for finding in run.findings) == is_refused


def test_maintenance_begins_beside_a_backup_and_not_beside_a_change(inventory, running):
    running["ctl"]["controller"]["lock"] = lock(only_nodes="")
    assert not maintain(inventory, running, "c1").errors
    running["ctl"]["controller"]["lock"] = lock()
    assert "cluster-locked" in maintain(inventory, running, "c1").errors


def test_breaking_the_lock_spares_a_run_that_is_not_in_the_way(inventory, running):
    holds = [{**lock(only_nodes=name), "run": name} for name in ("c1", "c2")]
    running["ctl"]["controller"]["maintenance"] = [maintenance(each["run"], hold=each) for each in holds]
    run = maintain(inventory, running, "c1", "slurm_break_lock: true")
    assert run.one("Hold the nodes", "ctl").step("hold_nodes")["abandoned"] == ["c1"]


def test_the_controller_settles_a_race_between_two_plans(home):
    journal.hold_nodes(holder("ada", only_nodes="c[1-2]"), maintenance("c[1-2]"), [])
    with pytest.raises(HostError, match="by ada on desk"):
        journal.acquire(holder("bob"), 0, "", False)
    with pytest.raises(HostError, match="has yet to finish c2"):
        journal.hold_nodes(holder("bob", only_nodes="c[2-3]"), maintenance("c[2-3]"), [])
    journal.acquire(holder("bob", only_nodes="c3"), 0, "", False)
    with pytest.raises(HostError, match="by bob on desk"):
        journal.hold_nodes(holder("eve", only_nodes="c3"), maintenance("c3"), [])
    journal.acquire(holder("bob"), 0, "", False, abandoned_holds=["ada"])
    with pytest.raises(HostError, match="taken over"), journal.editing_maintenance("ada"):
        pass


@pytest.mark.parametrize(("age", "words"), [(0, "by ada on desk"), (10**6, "has failed or was killed")])
def test_site_names_a_node_that_maintain_has_drained(inventory, running, age, words):
    nodes = running["ctl"]["controller"]["live"]["nodes"]
    nodes["c1"] = {**nodes["c1"], "state": "IDLE+DRAIN", "closed": True, "up": False, "reason": "(batchyard maintain)"}
    running["ctl"]["controller"]["maintenance"] = [maintenance("c1", hold=lock(age, only_nodes="c1"))]
    assert any(words in each.message for each in Simulation(inventory, running).findings if each.code == "node-drained")
