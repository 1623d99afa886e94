"""The steps of a move, for many trees. The scenario takes some of them on a real ResourceManager."""

import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_xml
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.running.access import User
from ansible_collections.batchyard.cluster.plugins.plugin_utils._layers.value import from_plain
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.hidden import file_text
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.plan import Plan, Wishes
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.moves import read_moves

from tests.unit.yarn_role.test_plan import ONE, TWO, codes, manager, model, plan

MAPPED = {"queue-mappings": "u:eve:etl"}


def tree(paths, form, **extra):
    """Equal shares for the leaves at these paths below root."""
    names = list(dict.fromkeys(path.partition(".")[0] for path in paths))
    queues = {}
    for name in names:
        below = [path.partition(".")[2] for path in paths if path.startswith(f"{name}.")]
        own = {"queues": tree(below, form, **extra)} if below else {}
        forms = {"%": round(100 / len(names), 3), "w": "1w", "MB": f"[memory={1024 * (len(below) or 1)},vcores=1]"}
        queues[name] = {"capacity": forms[form], **own, **extra.get(name, {})}
    return queues


def running(queues, version):
    described = judge(model(queues, version).properties, Hadoop(version)).queues
    runs = {path[5:]: {"type": each["type"]} for path, each in described.items() if path != "root"}
    return manager(queues, version=version, runs=runs, scheduler=MAPPED)


def some_move(seed):
    """The queues before, the model after, and the two ends of the move."""
    chance = random.Random(seed)
    version = chance.choice(["2.10", "3.1", "3.2", "3.3", "3.4", "3.4", "3.5"])
    forms = chance.choices(["%", "w"] if version >= "3.4" else ["%"], k=2)
    forms = ["MB", "MB"] if version >= "3.2" and chance.random() < 0.3 else forms
    others = ["default", *chance.sample(["a.x", "a.y", "b.z", "c"], chance.randint(0, 3))]
    source, place = chance.sample(["etl", "a.etl", "b.etl", "d.etl", "d.e.etl"], 2)
    target = chance.choice([place, place.replace("etl", "new"), f"{source}.new"])
    name = target.rpartition(".")[2]
    after = tree([*others, target], forms[1], **{name: {"moved_from": f"root.{source}"}})
    return tree([*others, source], forms[0]), model(after, version, {"queue-mappings": f"u:eve:{name}"}), source, target


@pytest.mark.parametrize("seed", range(60))
def test_in_every_step_the_tenant_lands_in_an_open_queue_and_both_ends_of_a_move_exist(seed):
    before, wanted, source, target = some_move(seed)
    planned = Plan(wanted, [running(before, wanted.hadoop.version)], (), Wishes())
    assert codes(planned) == []
    orders, holder = planned.work["rm1"][1], f"root.{source}"
    for steps, end in ((orders.steps, target), (orders.undo, source)):
        for step in (step for step in steps if step.text):
            loaded = judge(read_xml(step.text, "step", wanted.hadoop).properties, wanted.hadoop).loaded
            assert {holder, *step.moves.values()} <= loaded.tree.by_path.keys() | ({holder} if step.drain else set())
            assert not loaded.submit(User("eve")).rejection or (step.needs and not step.moves)
            holder = step.moves.get(holder, holder)
        assert holder == f"root.{end}"


@pytest.mark.parametrize("seed", range(40))
def test_in_every_step_the_standby_has_both_ends_of_a_move_and_can_finish_it(seed):
    before, wanted, source, target = some_move(seed)
    hadoop = wanted.hadoop
    standby = manager(before, "rm2", "standby", hadoop.version, scheduler=MAPPED)
    planned = Plan(wanted, [running(before, hadoop.version), standby], (), Wishes())
    files = dict(zip(planned.handovers, planned.work["rm2"][1].steps, strict=True))
    held, holder = standby.properties, f"root.{source}"
    for number, step in enumerate(planned.work["rm1"][1].steps):
        held = read_xml(files[number].text, "file", hadoop).properties if number in files else held
        queues = judge(held, hadoop).queues
        assert {queues[path]["type"] for path in (holder, *step.moves.values())} == {"leaf"}
        holder = step.moves.get(holder, holder)
        if number in files:
            rows = {key: [found.value, "live.xml", 1, False] for key, found in held.items()}
            runs = {path[5:]: {"type": each["type"]} for path, each in queues.items() if path != "root"}
            again = Plan(wanted, [manager(before, version=hadoop.version, runs=runs, properties=rows)], (), Wishes())
            assert codes(again) == []
            assert f"root.{target}" in {path for step in again.work["rm1"][1].steps for path in step.moves.values()}


def test_a_file_marks_a_value_that_was_vaulted_for_as_long_as_it_has_that_value():
    before, wanted = (model({"default": {"capacity": 100, "acl_submit_applications": who}}) for who in ("eve", "ada"))
    wanted.secrets.add_earlier([["root.default.acl_submit_applications", ""]])
    assert "From a vault: root.default.acl_submit_applications" in file_text(wanted, before.properties)
    assert "From a vault" not in file_text(wanted, wanted.properties)


@pytest.mark.parametrize(
    ("moved_from", "words"),
    [
        ("dev", "full path"),
        ({"a": 1}, "full path"),
        ("root.lab", "still declared"),
        ("root.default", "still declared"),
        ("root.lab.a", "below it"),
        (["root.dev", "root.dev"], "already moves"),
    ],
)
def test_a_moved_from_that_makes_no_sense_is_refused_offline(moved_from, words):
    findings = []
    read_moves(from_plain({"root": {"queues": {**ONE, "lab": {"moved_from": moved_from}}}}, Place("a", 1)), findings)
    assert [(found.code, words in found.message) for found in findings] == [("move-invalid", True)]


def test_a_misspelt_moved_from_removes_nothing():
    planned = plan({"default": {"capacity": 60}, "lab": {"capacity": 40, "moved_from": "root.deve"}}, manager(TWO))
    assert (codes(planned), codes(planned, "warning")) == (["queue-removal"], ["move-unknown"])
    assert "Did you mean root.dev?" in planned.findings[-1].message


def test_a_leaf_cannot_move_to_a_parent():
    lab = {"capacity": 40, "moved_from": "root.dev", "queues": {"a": {"capacity": 100}}}
    assert codes(
        plan({"default": {"capacity": 60}, "lab": lab}, manager(TWO, runs={"default": {}, "dev": {"type": "leaf"}}))
    ) == ["move-invalid"]


@pytest.mark.parametrize(
    ("given", "allowed"),
    [
        (["true"], ["a", "a.b", "ab"]),
        (["no"], []),
        (["root.a"], ["a", "a.b"]),
        (["a.b, ab"], ["a.b", "ab"]),
        (["b", "yes"], []),
    ],
)
def test_consent_covers_the_named_queues_and_those_below(given, allowed):
    assert [path for path in ("a", "a.b", "ab") if Wishes(given).may_remove(f"root.{path}")] == allowed
