"""Which plans take so much away that they need their id, and that the id which is printed applies them."""

import json
import re
import shlex

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts import review as accounts
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller import sacctmgr
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible.command_line import command_with
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory.cluster import read_inventory
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.observed.play import Phase
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.site.converge import converge
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.consent import removals_of_restore

from tests import surveys
from tests.in_process import run_on
from tests.runs import Simulation
from tests.surveys import running

NEEDED = "plan-id-needed"
DATABASE = "[slurm_database]\nctl"
ALL = {"Nodes": "ALL"}
TWO = {"slurm_partitions": {"batch": {**ALL, "Default": True}, "long": ALL}}


def declare(inventory, variables):
    inventory.write("group_vars/all/site.yml", json.dumps(variables))


def stop(observed):
    for survey in observed.values():
        survey["units"] = {name: {**unit, "running": False} for name, unit in survey["units"].items()}
    observed["ctl"]["controller"].update(live=None, account_commands=None, why_not_live="slurmctld is not running")


def give_id(inventory, refused):
    (printed,) = set(re.findall(r"-e slurm_plan_id=(\w+)", f"{refused.text} {refused.errors[NEEDED]}"))
    inventory.write("group_vars/all/id.yml", f"slurm_plan_id: '{printed}'")
    return printed


def assert_needs_id(inventory, observed, is_needed=True):
    run = Simulation(inventory, observed)
    assert list(run.errors) == [NEEDED] * is_needed
    if is_needed:
        assert not run.sent
        assert "Plan for" in run.text
        give_id(inventory, run)
        applied = Simulation(inventory, observed)
        assert not applied.has_failed
        assert "Verify the change" in applied.stages()
    return run


def config(**settings):
    return {"slurm_config": settings}


def enforce(*words):
    return config(AccountingStorageEnforce=list(words))


@pytest.mark.parametrize("is_stopped", [False, True], ids=["running", "stopped"])
@pytest.mark.parametrize(
    ("old", "new", "is_needed"),
    [
        ({}, {"slurm_cluster": "staging"}, True),
        ({}, config(ClusterName="staging"), True),
        (config(ClusterName="atlas"), {**config(ClusterName="atlas"), "slurm_cluster": "staging"}, True),
        (config(ClusterName="atlas"), {"slurm_cluster": "atlas"}, False),
        (enforce("limits"), {}, True),
        (enforce("associations"), {}, True),
        (enforce("safe"), enforce("associations"), True),
        (enforce("all"), enforce("limits"), True),
        (enforce("limits"), enforce("limits", "nojobs"), True),
        (enforce("safe"), enforce("limits"), False),
        (enforce("associations", "limits", "qos"), enforce("all"), False),
        ({}, config(ProctrackType="proctrack/linuxproc"), True),
        ({}, config(TaskPlugin=["task/affinity"]), True),
        ({}, {"slurm_cgroup_config": {"ConstrainRAMSpace": False}}, True),
        ({}, {"slurm_cgroup_config": {"ConstrainDevices": None}}, True),
        ({}, config(TaskPlugin=["task/cgroup"]), False),
        (config(ProctrackType="proctrack/pgid"), config(ProctrackType="proctrack/linuxproc"), False),
        (TWO, {}, True),
        (TWO, {"slurm_partitions": {"other": ALL}}, True),
        ({"slurm_partitions": {"batch": {**ALL, "Default": True}}}, {"slurm_partitions": {"other": ALL}}, True),
        (TWO, {"slurm_partitions": {"long": ALL}}, False),
        ({}, {"slurm_partitions": {"short": ALL, "long": ALL}}, False),
        ({"slurm_partitions": {"DEFAULT": {"MaxTime": 60}}}, {"slurm_partitions": {"short": ALL}}, False),
        ({"slurm_partitions": {"batch": {**ALL, "MaxTime": 60}}}, {}, False),
        ({}, config(KillWait=9), False),
    ],
)
def test_only_a_plan_that_takes_much_away_needs_its_id(inventory, old, new, is_needed, is_stopped):
    inventory.write("database", DATABASE)
    declare(inventory, old)
    observed = running(inventory)
    if is_stopped:
        stop(observed)
    declare(inventory, new)
    assert_needs_id(inventory, observed, is_needed)


def test_turning_accounting_off_needs_the_id_and_check_says_so(inventory):
    inventory.write("database", DATABASE)
    observed = running(inventory)
    inventory.write("database", "")
    checked = Simulation(inventory, observed, check_mode=True)
    assert not checked.has_failed
    assert NEEDED in [finding.code for finding in checked.findings]
    assert give_id(inventory, assert_needs_id(inventory, observed)) in checked.text


@pytest.mark.parametrize(
    ("old", "is_needed"),
    [({}, False), (TWO, True), ({"slurm_partitions": {"batch": {"groups": ["cpu"], "Default": True}}}, True)],
)
def test_without_a_record_of_them_the_files_show_whether_partitions_were_declared(inventory, old, is_needed):
    declare(inventory, old)
    observed = running(inventory)
    del observed["ctl"]["controller"]["state"]["partitions"]
    assert not Simulation(inventory, observed).sent
    declare(inventory, {"slurm_partitions": {"other": ALL}})
    assert_needs_id(inventory, observed, is_needed)


@pytest.mark.parametrize(
    ("total", "dropped", "retired", "is_needed"),
    [(8, 5, 0, False), (8, 6, 0, True), (60, 6, 0, False), (59, 6, 0, True), (20, 5, 10, False), (20, 6, 10, True)],
)
def test_more_than_five_and_than_a_tenth_of_the_nodes_is_much(inventory, total, dropped, retired, is_needed):
    names = [f"n{number}" for number in range(total)]
    inventory.write("hosts", "\n".join(["[slurm_controller]", "ctl", "[slurm_compute]", *names]))
    observed = running(inventory, ["ctl", *names])
    groups = ["[slurm_compute]", *names[dropped + retired :], "[slurm_retired]", *names[dropped : dropped + retired]]
    inventory.write("hosts", "\n".join(["[slurm_controller]", "ctl", *groups]))
    assert_needs_id(inventory, {host: observed[host] for host in ("ctl", *names[dropped:])}, is_needed)


@pytest.mark.parametrize(
    ("total", "leaving", "is_needed"), [(40, 40, True), (5, 5, False), (60, 6, False), (59, 6, True)]
)
def test_so_many_users_are_much_too(inventory, total, leaving, is_needed):
    inventory.write("database", DATABASE)
    observed = running(inventory)
    controller, leavers = observed["ctl"]["controller"], [f"u{number}" for number in range(leaving)]
    controller["account_notes"] = {**controller["account_notes"], "users": total, "leavers": leavers}
    declare(inventory, config(KillWait=9))
    assert_needs_id(inventory, observed, is_needed)


def test_the_id_holds_while_leavers_jobs_come_and_go_but_not_for_other_leavers(inventory):
    inventory.write("database", DATABASE)
    observed = running(inventory)
    declare(inventory, {"slurm_accounts": {"physics": {}}})
    request = surveys.plan(inventory, observed).accounts

    def review_with(count, busy):
        users = {f"u{number}": {"DefaultAccount": "physics"} for number in range(count)}
        rows = {**request["declared"]["association"], **{f"physics|{name}|": {} for name in users}}
        live = {**request["declared"], "user": users, "association": rows}
        review = accounts.Review(live, request, live)
        review.uses = review.uses._replace(jobs=[surveys.job(user=busy, account="physics")])
        notes = sacctmgr.notes(request, live, review)
        observed["ctl"]["controller"].update(
            account_commands=review.commands, kept_accounts=review.kept, account_notes=notes
        )
        return Simulation(inventory, observed)

    give_id(inventory, review_with(8, "u1"))
    assert not review_with(8, "u2").errors
    assert "plan-changed" in review_with(9, "u1").errors


def test_a_restore_compares_with_the_backup_only_where_the_controller_is_lost(inventory):
    inventory.write("database", DATABASE)
    declare(inventory, enforce("limits"))
    as_restored = running(inventory)
    saved = {"association": {f"physics|u{number}|": {} for number in range(40)}}
    declare(inventory, {})
    plan = surveys.plan(inventory, as_restored)
    lost = surveys.play_of({**as_restored, "ctl": surveys.bare("ctl", is_controller=True)})
    assert {each.kind for each in removals_of_restore(plan, lost, saved)} == {"enforcement", "users"}
    assert removals_of_restore(plan, surveys.play_of(running(inventory)), saved) == []


def test_beside_another_error_the_plan_and_its_id_are_shown(inventory):
    observed = running(inventory)
    observed["ctl"]["controller"]["live"]["jobs"] = [surveys.job(nodes="c1")]
    declare(inventory, {"slurm_cluster": "staging"})
    refused = Simulation(inventory, observed)
    assert (set(refused.errors), refused.sent) == ({NEEDED, "job-loss"}, [])
    give_id(inventory, refused)
    declare(inventory, {"slurm_cluster": "staging", "slurm_allow_job_loss": True})
    assert not Simulation(inventory, observed).has_failed


def test_the_plan_after_the_packages_may_take_nothing_more_away(inventory):
    observed = running(inventory)
    declare(inventory, {"slurm_cluster": "staging", **config(ProctrackType="proctrack/pgid")})
    play = surveys.play_of(observed)._replace(phase=Phase.AFTER_PACKAGES, consented=frozenset([("staging", "name")]))
    planned = converge(read_inventory(run_on(inventory.folder)), play, check_mode=False)
    (refusal,) = [finding for finding in planned.findings if finding.severity == "error"]
    assert refusal.code == NEEDED
    assert "renames" not in refusal.message


def test_the_id_holds_for_the_plan_that_follows_the_packages(inventory):
    observed = {**running(inventory), "new": surveys.bare("new")}
    inventory.write("more", "[slurm_compute]\nnew")
    declare(inventory, {"slurm_cluster": "staging"})
    assert_needs_id(inventory, observed)
    assert "Install the packages" in Simulation(inventory, observed).stages()


def two_clusters(inventory, first, second):
    lines = ["[slurm_controller]", "ctl slurm_cluster=a", "ctl2 slurm_cluster=b", "[slurm_compute]"]
    lines += [f"{host} slurm_cluster={name}" for name, hosts in (("a", first), ("b", second)) for host in hosts]
    inventory.write("hosts", "\n".join(lines))


def test_one_id_applies_the_plans_of_several_clusters(inventory):
    two_clusters(inventory, ["c1"], ["c2"])
    observed = running(inventory, ["ctl", "ctl2", "c1", "c2"])
    declare(inventory, config(ProctrackType="proctrack/linuxproc"))
    assert assert_needs_id(inventory, observed).text.count("Plan for") == 2


@pytest.mark.parametrize("is_cleared", [False, True])
def test_a_host_of_another_cluster_is_not_taken_unasked(inventory, is_cleared):
    two_clusters(inventory, ["c1", "c3"], ["c2"])
    observed = running(inventory, ["ctl", "ctl2", "c1", "c2", "c3"])
    two_clusters(inventory, ["c1"], ["c2", "c3"])
    if is_cleared:
        observed["c3"]["units"]["slurmd"] = surveys.OFF
        observed["c3"]["slurm"].update(configured=False, controllers=[])
    assert_needs_id(inventory, observed, not is_cleared)


def test_a_first_install_that_has_failed_has_nothing_to_lose(inventory):
    observed = running(inventory)
    observed["ctl"]["controller"].update(live=None, state={"files": {}, "pending": {"change": "first"}})
    declare(inventory, {"slurm_cluster": "atlas", **config(ProctrackType="proctrack/linuxproc")})
    assert_needs_id(inventory, observed, is_needed=False)


def test_an_id_of_another_plan_is_no_consent(inventory):
    observed = running(inventory)
    declare(inventory, {"slurm_cluster": "staging"})
    give_id(inventory, Simulation(inventory, observed))
    declare(inventory, {"slurm_cluster": "other"})
    run = Simulation(inventory, observed)
    assert (set(run.errors), run.sent) == ({NEEDED, "plan-changed"}, [])


@pytest.mark.parametrize("is_up", [True, False])
def test_a_partial_inventory_rotates_no_key_while_a_missing_node_works(inventory, is_up):
    observed = running(inventory)
    observed["ctl"]["controller"]["live"]["nodes"]["g2"]["up"] = is_up
    del observed["g2"]
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc[1:3]\ng1")
    assert list(Simulation(inventory, observed, "rotate").errors) == ["cluster-unconverged"] * is_up


def test_a_node_that_answers_for_the_controller_is_named(inventory):
    observed = running(inventory)
    local = {**observed["c1"], "controller": surveys.bare("c1", is_controller=True)["controller"]}
    run = Simulation(inventory, {"ctl": local, "c1": observed["c1"]}, hosts=["c1"])
    assert list(run.errors) == ["controller-unreachable"]
    assert "ansible-pull" in run.errors["controller-unreachable"]


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("-i 'my site' site.yml --check -l 'a:!b'", "-i 'my site' site.yml -l 'a:!b'"),
        ("site.yml -CD -C -Ce slurm_cluster=x", "site.yml -D -e slurm_cluster=x"),
        ("site.yml -e slurm_plan_id=0 -e 'slurm_plan_id=1 slurm_rehearse=no'", "site.yml -e slurm_rehearse=no"),
        ("site.yml --extra-vars=@vault.yml -eslurm_cluster=x", "site.yml -e @vault.yml -e slurm_cluster=x"),
        ("""site.yml -e '{"slurm_config": {"KillWait": 9}}'""", """site.yml -e '{"slurm_config": {"KillWait": 9}}'"""),
        ("site.yml -e ansible_password=Kx7 --extra-vars db=Kx7", "site.yml -e ... -e ..."),
        ("""site.yml -e '{"slurm_config": {"AccountingStoragePass": "Kx7"}}'""", "site.yml -e ..."),
    ],
)
def test_the_printed_command_is_the_typed_one_without_secrets(typed, printed):
    command = command_with(shlex.split(typed), "slurm_plan_id", "abc")[0]
    assert command == f"ansible-playbook {printed} -e slurm_plan_id=abc"
