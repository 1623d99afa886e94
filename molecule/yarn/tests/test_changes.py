"""Changes that go through, as the ResourceManager itself reports them."""

from tests.live import eventually
from tests.playbooks import role_example

CONSENT = ("-e", "yarn_allow_queue_removal=true")


def test_second_run_changes_nothing_and_calls_each_host_once(cluster):
    outcome = cluster.succeeds("site.yml", "-vvv")
    assert outcome.changed == 0
    assert outcome.output.count("Using module file") == 2


def test_adds_and_resizes_after_a_dry_run(cluster):
    cluster.declare(default={"capacity": 50}, dev={"capacity": 29.5}, prod={"capacity": 20.5})
    files = cluster.files()
    cluster.succeeds("site.yml", "--check", "--diff").says(
        "add root.prod", "root.dev.capacity: ", "+ <value>default,dev,prod</value>"
    )
    assert (cluster.files(), cluster.active.queues()) == (files, cluster.FIRST)

    cluster.succeeds("site.yml")
    assert cluster.active.queues() == {"default": (50, "RUNNING"), "dev": (29.5, "RUNNING"), "prod": (20.5, "RUNNING")}
    cluster.active.submit("prod")
    assert cluster.succeeds("site.yml").changed == 0


def test_the_roles_example_resizes_a_queue(cluster, tmp_path):
    cluster.declare(default={"capacity": 20}, dev={"capacity": 80})
    cluster.succeeds(role_example("yarn", tmp_path))
    assert cluster.active.queues() == {"default": (20, "RUNNING"), "dev": (80, "RUNNING")}


def test_removes_a_queue_once_it_has_drained(cluster):
    active = cluster.active
    active.submit("dev")
    cluster.declare(default={"capacity": 100}, dev=None)
    run = cluster.start("site.yml", *CONSENT)
    eventually(lambda: active.queues()["dev"][1] == "DRAINING", 120)
    active.kill_applications()
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0, output
    assert active.queues() == {"default": (100, "RUNNING")}
    assert cluster.succeeds("site.yml").changed == 0


def test_standby_takes_over_after_a_removal(cluster):
    # The standby must have started with the queue, as it does when it steps down.
    cluster.fail_over()
    cluster.declare(default={"capacity": 70}, dev=None, prod={"capacity": 30})
    cluster.succeeds("site.yml", *CONSENT)
    cluster.fail_over()
    assert cluster.active.queues() == {"default": (70, "RUNNING"), "prod": (30, "RUNNING")}


def test_deleting_state_restarts_the_queue_on_both(cluster):
    cluster.declare(dev={"state": "STOPPED"})
    cluster.succeeds("site.yml")
    assert cluster.active.queues()["dev"] == (40, "STOPPED")
    cluster.fail_over()
    cluster.declare()
    cluster.succeeds("site.yml").says("start root.dev")
    assert cluster.active.queues() == cluster.FIRST
    cluster.fail_over()
    assert cluster.active.queues() == cluster.FIRST


def test_makes_a_parent_of_a_leaf(cluster):
    cluster.declare(dev={"queues": {"a": {"capacity": 25}, "b": {"capacity": 75}}})
    cluster.fails("site.yml").says("root.dev", "yarn_allow_queue_removal")
    cluster.succeeds("site.yml", *CONSENT).says("Restart the standby")
    assert cluster.active.queues() == {**cluster.FIRST, "dev.a": (25, "RUNNING"), "dev.b": (75, "RUNNING")}
    cluster.active.submit("a")


def test_leaves_queues_that_hadoop_made(cluster):
    users = {"capacity": 10, "auto-create-child-queue": {"enabled": True}, "leaf-queue-template": {"capacity": 50}}
    cluster.declare(dev={"capacity": 30}, users=users)
    cluster.write("host_vars/rm1.yml", "yarn_scheduler_config: {queue-mappings: ['u:%user:users.%user']}")
    cluster.succeeds("site.yml")
    cluster.active.submit("default")
    assert "users.alice" in cluster.active.queues()
    assert cluster.succeeds("site.yml").changed == 0


def test_mends_a_broken_live_file(cluster):
    good = cluster.active.file.read_bytes()
    cluster.active.file.write_bytes(good[:-30])
    cluster.succeeds("site.yml").says("[live-file-broken]")
    assert (cluster.active.file.read_bytes(), cluster.active.queues()) == (good, cluster.FIRST)


def test_installs_for_a_manager_that_is_not_running_yet(alone):
    manager, inventory = alone({})
    inventory.succeeds("site.yml").says("is not running")
    manager.start()
    manager.wait()
    assert manager.queues() == {"default": (60, "RUNNING"), "dev": (40, "RUNNING")}
    assert inventory.succeeds("site.yml").changed == 0


def test_confirms_absolute_capacities_on_a_cluster_without_nodes(alone):
    # Hadoop 3.3 then reports an infinite percentage.
    manager, inventory = alone({})
    inventory.write("group_vars/all.yml", "yarn_queues: {root: {queues: {default: {capacity: [memory=4096]}}}}")
    manager.start()
    manager.wait()
    inventory.succeeds("site.yml")
    assert inventory.succeeds("site.yml").changed == 0
