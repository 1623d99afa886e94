"""What a change means for shares and for applications that run, on a ResourceManager with real nodes."""

import re

import managers
import pytest

from tests.judges.hadoop.case import xml
from tests.live import eventually

TWO = {"default": {"capacity": 60}, "dev": {"capacity": 40}}
FREE = {"legacy-queue-mode.enabled": False}
ANYWAY = ("-e", "yarn_allow_application_loss=true")

weights = pytest.mark.skipif(managers.VERSION not in ("3.4", "3.5"), reason="Weights came with 3.4")


def guarantees(manager, *paths):
    """In MB, as the scheduler works with them."""
    partitions = (manager.settings(path)["capacities"]["queueCapacitiesByPartition"] for path in paths)
    return [
        next(each for each in own if not each["partitionName"])["effectiveMinResource"]["memory"] for own in partitions
    ]


def with_label(label, owner):
    own = {
        "accessible-node-labels": [label],
        "default-node-label-expression": label,
        "labels": {label: {"capacity": 100}},
    }
    return {
        name: {**queue, **(own if name == owner else {"accessible-node-labels": []})} for name, queue in TWO.items()
    }


@weights
@pytest.mark.parametrize("store", ["file", "leveldb"])
def test_weights_become_percentages_with_the_shares_that_the_plan_shows(working, store):
    manager, inventory, node = working({"default": {"capacity": "1w"}, "dev": {"capacity": "3w"}}, store=store)
    application = node.run("dev")
    inventory.declare({"default": {"capacity": "1w"}, "dev": {"capacity": "3w"}, "big": {"capacity": "4w"}})
    inventory.succeeds("site.yml", "--check").says(
        "guarantee of root.default: 25% (8,192 MB) -> 12.5% (4,096 MB)",
        "guarantee of root.dev: 75% (24,576 MB) -> 37.5% (12,288 MB)",
    )
    # A weight that falls to 0 takes a second refresh to the same configuration.
    inventory.declare({"default": {"capacity": "0w"}, "dev": {"capacity": "3w"}})
    inventory.succeeds("site.yml")
    assert guarantees(manager, "default", "dev") == [0, 32768]
    for first in (75, 50):
        inventory.declare({"default": {"capacity": first}, "dev": {"capacity": 100 - first}})
        inventory.succeeds("site.yml")
        assert guarantees(manager, "default", "dev") == [32768 * first / 100, 32768 * (100 - first) / 100]
        assert inventory.succeeds("site.yml").changed == 0
    assert node.still_runs(application)


def test_absolute_resources_beyond_the_cluster_are_plain_in_the_plan(working):
    def sized(memory):
        return {"default": {"capacity": "[memory=4096,vcores=4]"}, "dev": {"capacity": f"[memory={memory},vcores=4]"}}

    manager, inventory, node = working(sized(4096))
    application = node.run("default")
    inventory.declare(sized(409600))
    plan = inventory.succeeds("site.yml").line("- guarantee of root.default:")
    (memory,) = guarantees(manager, "default")
    assert memory < 400
    assert plan.endswith(f"({memory} MB)")
    assert node.still_runs(application)


def test_labels_are_the_clusters_and_an_application_keeps_the_one_that_it_waits_for(working, add_node):
    manager, inventory, plain = working(TWO)
    manager.rmadmin("-addToClusterNodeLabels", "gpu")
    inventory.declare(with_label("gpus", "dev"), labels={"gpus": {"capacity": 100}})
    inventory.fails("site.yml").says("the cluster has only gpu", "Did you mean gpu?", "[label-unknown]")

    root = {"labels": {"gpu": {"capacity": 100}}}
    inventory.declare(with_label("gpu", "dev"), **root)
    inventory.succeeds("site.yml")
    application = plain.run("dev", until=lambda app: app["state"] == "ACCEPTED")
    inventory.declare(with_label("gpu", "default"), **root)
    inventory.fails("site.yml").says(
        f"{application} of alice in root.dev would wait for ever", "no access to the label gpu", "[application-loss]"
    )
    # The same file, copied in by hand and never loaded.
    rendered, loaded = inventory.folder.parent / "rendered", manager.file.read_bytes()
    inventory.succeeds("render", "-e", f"render_dir={rendered}", "-e", f"yarn_hadoop_version='{managers.VERSION}'")
    manager.file.write_bytes(next(rendered.rglob("capacity-scheduler.xml")).read_bytes())
    inventory.fails("site.yml").says(f"{application} of alice in root.dev would wait for ever", "[application-loss]")
    manager.file.write_bytes(loaded)

    node = add_node(manager, "gpu", 8192)
    manager.rmadmin("-replaceLabelsOnNode", f"{node.id}=gpu")
    eventually(lambda: manager.ask(f"apps/{application}")["app"]["runningContainers"] >= 1, 60)
    eventually(lambda: manager.kill(application))
    moved = with_label("gpu", "default")
    inventory.declare(
        {"default": {**moved["default"], "capacity": 75}, "dev": {**moved["dev"], "capacity": 25}}, **root
    )
    # Hadoop 3.3 does not tell how much memory a label has.
    memory = "" if managers.VERSION == "3.3" else " (8,192 MB)"
    inventory.succeeds("site.yml").says(
        f"guarantee of root.default for label gpu: nothing -> 100%{memory}", "-> 25% (8,192 MB)"
    )
    assert guarantees(manager, "dev") == [8192]


def test_an_application_that_could_never_start_is_named(working):
    manager, inventory, node = working({**TWO, "dev": {"capacity": 40, "max-parallel-apps": 1}})
    running, waiting = node.run("dev"), manager.submit("dev", "bob", memory=8192)
    inventory.declare({**TWO, "dev": {"capacity": 40, "max-parallel-apps": 0}})
    assert running not in inventory.fails("site.yml").says(f"{waiting} of bob", "[application-loss]").text
    inventory.declare({"default": {"capacity": 90}, "dev": {"capacity": 10, "maximum-capacity": 10}})
    assert running not in inventory.fails("site.yml").says(f"{waiting} of bob", "may use only 3,276 MB").text


@weights
def test_a_parent_stops_creating_queues_only_with_consent_while_they_have_applications(working):
    users = {"capacity": "1w", "queues": {"shared": {"capacity": "1w"}}}
    manager, inventory, node = working(
        {"default": {"capacity": "1w"}, "users": {**users, "auto-queue-creation-v2.enabled": True}}
    )
    # This client asks about the queue before it submits, so the queue must be there.
    first = manager.submit("root.users.alice")
    eventually(lambda: manager.kill(first))
    application = node.run("root.users.alice")
    inventory.declare({"default": {"capacity": "1w"}, "users": users})
    fate = f"{application} of alice in root.users.alice would be killed at the next restart"
    inventory.fails("site.yml", "-e", "yarn_allow_queue_removal=true").says(fate, "[application-loss]")
    inventory.succeeds("site.yml", *ANYWAY)
    for playbook in ("site.yml", "doctor"):
        inventory.succeeds(playbook).says(fate, "[application-stranded]")
    manager.restart()
    eventually(lambda: manager.state_of(application) in ("KILLED", "FAILED"), 60)


@pytest.mark.skipif(
    managers.VERSION != "3.3", reason="Only here do queues share a name by which applications know them"
)
def test_a_new_namesake_that_would_kill_an_application_needs_consent(working):
    manager, inventory, node = working(TWO)
    application = node.run("dev")
    inventory.declare(
        {**TWO, "default": {"capacity": 50}, "team": {"capacity": 10, "queues": {"dev": {"capacity": 100}}}}
    )
    inventory.fails("site.yml").says(f"{application} of alice in root.dev would be killed at the next restart")
    inventory.succeeds("site.yml", *ANYWAY)
    manager.restart()
    eventually(lambda: manager.state_of(application) in ("KILLED", "FAILED"), 60)


def test_a_refresh_that_would_starve_a_created_queue_is_refused_until_a_monitor_restores_it(working):
    capacity, scheduler = ("[memory=16384,vcores=16]", {}) if managers.VERSION == "3.3" else ("1w", FREE)
    team = {"capacity": capacity, "auto-create-child-queue.enabled": True, "leaf-queue-template.capacity": 25}
    queues = {"default": {"capacity": capacity}, "team": team}
    manager, inventory, _ = working(queues, {**scheduler, "queue-mappings": ["u:%user:team.%user"]})
    application = manager.submit("default")
    assert guarantees(manager, "team.alice") == [4096]
    inventory.declare({**queues, "default": {"capacity": capacity, "user-limit-factor": 2}})
    refusal = inventory.fails("site.yml").says(f"{application} of alice in root.team.alice would be starved")
    assert guarantees(manager, "team.alice") == [4096]

    # The refusal's own advice, with no restart.
    switch, monitor, policies = re.search(r"set (\S+) to true and add (\S+) to (\S+)\.", refusal.text).groups()
    site = manager.folder / "yarn-site.xml"
    edit = xml({switch: "true", policies: monitor})
    site.write_bytes(site.read_bytes().rpartition(b"</conf")[0] + b"".join(edit.splitlines()[2:]))
    inventory.succeeds("site.yml")
    eventually(lambda: guarantees(manager, "team.alice") == [4096])


def test_consent_to_a_removal_names_its_queues(working):
    manager, inventory, node = working({**TWO, "default": {"capacity": 50}, "old": {"capacity": 10}})
    application = node.run("dev")
    inventory.declare({"default": {"capacity": 60}, "dve": {"capacity": 40}})
    named = ("-e", "yarn_allow_queue_removal=root.old")
    inventory.fails("site.yml", *named).says("This would remove root.dev from", f"wait for {application} in root.dev")
    inventory.declare(TWO)
    inventory.succeeds("site.yml", *named)
    assert (manager.queues().keys(), node.still_runs(application)) == (TWO.keys(), True)
