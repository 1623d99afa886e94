"""A daemon that is slow, hung or stopped turns no guard off. The scenario `stalls` tries this on real ones."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError, NoAnswer, Result
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host import client
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller import (
    rehearsal,
    sacctmgr,
    saved_state,
    survey,
)
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller.safeguards import census, count
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node.closed_start import with_states
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.store import journal
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.site.change import change_stages
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import plan_lines
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.stages.verification import (
    verification_of_rollback,
)

from tests import surveys

TIMED_OUT = Result(False, "", "slurm_load_jobs error: Socket timed out on send/recv operation\n")
REFUSED = Result(False, "", "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n")
KILLED = Result(False, "", "squeue did not answer within 30 seconds", has_timed_out=True)
NO_DATABASE = Result(False, "", "sacctmgr: error: slurm_persist_conn_open: No response to persist_init\n")
EMPTY = Result(True, "")
OVERTIME = "slurm_config: {OverTimeLimit: %d}"
LIMITED = "slurm_config: {AccountingStorageEnforce: %s}\nslurm_accounts: {physics: {GrpTRESMins: cpu=%d}}"
# As slurmctld saved them, with the partitions a (UP) and b (DOWN).
PART_STATES = {
    "22.05": (
        "0000001150524f544f434f4c5f56455253494f4e002600000000006b390fb80000000000000002610000000000fffffffffffffffeff"
        "ffffffffffffff0000000000010001fffefffe0001000100030000000000000000000000000000000000000000000000000000000000"
        "000000000000000004414c4c000000000000000002620000000000fffffffffffffffeffffffffffffffff0000000000000001fffeff"
        "fe00010001000100000000000000000005726f6f740000000000000000000000000000000000000000000000000000000004414c4c00"
    ),
    "24.11": (
        "0000001150524f544f434f4c5f56455253494f4e002a00000000006b390fa50000000000000002610000000000fffffffffffffffeff"
        "ffffffffffffffffffffff00000000000000010001fffefffe0001000100030000000000000000000000000000000000000000000000"
        "000000000000000000000000000004414c4c000000000000000002620000000000fffffffffffffffeffffffffffffffffffffffff00"
        "000000000000000001fffefffe00010001000100000000000000000005726f6f74000000000000000000000000000000000000000000"
        "0000000000000004414c4c00"
    ),
}


@pytest.fixture
def answering(monkeypatch):
    """A client whose commands give these results in turn, and then the last for ever. Each takes ten seconds."""
    now = [0]
    monkeypatch.setattr(client.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(client.time, "sleep", lambda _: None)

    def make(*results, is_running=True):
        left = list(results)

        def run(*_, **__):
            now[0] += 10
            return left.pop(0) if len(left) > 1 else left[0]

        monkeypatch.setattr(client, "run", run)
        return client.Client("slurm.conf", "", lambda: is_running)

    return make


@pytest.mark.parametrize("silence", [TIMED_OUT, REFUSED, KILLED, NO_DATABASE])
@pytest.mark.parametrize("question", ["jobs", "nodes", "partitions", "reservations", "associations"])
def test_silence_is_asked_about_again_and_is_never_an_empty_list(answering, silence, question):
    assert not getattr(answering(silence, silence, EMPTY), question)()
    with pytest.raises(NoAnswer):
        getattr(answering(silence), question)()


def test_a_stopped_slurmctld_and_a_refusal_are_not_waited_for(answering):
    with pytest.raises(HostError, match="connect failure"):
        answering(REFUSED, EMPTY, is_running=False).jobs()
    assert not answering(Result(False, "", "Invalid account"), EMPTY).run("sbatch").ok


def test_an_order_that_slurm_carried_out_late_has_succeeded(answering):
    repeated = Result(False, "", "slurm_update error: Invalid node state specified")
    assert answering(TIMED_OUT, repeated).run("scontrol").ok
    assert not answering(repeated).run("scontrol").ok


def test_a_busy_slurmctld_is_there_and_a_stopped_one_is_not(answering):
    down = Result(False, "Slurmctld(primary) at ctl is DOWN")
    assert answering(down, TIMED_OUT).is_there()
    assert not answering(down, REFUSED).is_there()


def test_a_slow_answer_does_not_use_up_a_wait(answering):
    slow = answering(TIMED_OUT, EMPTY)
    before = slow.clock()
    slow.jobs()
    assert slow.clock() == before


@pytest.mark.parametrize(("fields", "free"), [("CPUAlloc=1 CPUTot=8", 7), ("CPUAlloc=1 CPUEfctv=6 CPUTot=8", 5)])
def test_free_cpus_are_known_on_every_release(answering, fields, free):
    assert answering(Result(True, f"NodeName=n1 {fields} State=MIXED")).nodes()["n1"]["free_cpus"] == free


@pytest.mark.parametrize(
    ("row", "node_state", "is_lost"),
    [
        ("7_[3,5-9%2]", "IDLE", False),
        ("7_[1-9:2]", "IDLE", False),
        ("7_[4-9]", "IDLE", True),
        ("7_[3-9]", "DOWN", True),
    ],
)
def test_a_requeued_task_is_found_in_its_arrays_row(row, node_state, is_lost):
    rest = {"reservations": {}, "nodes": {"n1": {"state": node_state}}, "partitions": {}}
    before = census({"jobs": [surveys.job("12", id="7_3")], **rest}, 300)
    assert bool(count(before, {"jobs": [surveys.job("7", id=row, nodes="")], **rest}, 300, ()).loss) == is_lost


@pytest.mark.parametrize("release", PART_STATES)
def test_the_saved_states_of_partitions_are_read_whole_or_not_at_all(tmp_path, release):
    assert saved_state.partition_states(tmp_path) == {}
    saved = bytes.fromhex(PART_STATES[release])
    (tmp_path / "part_state.old").write_bytes(saved)
    assert saved_state.partition_states(tmp_path) == {"a": "UP", "b": "DOWN"}
    for length in range(len(saved)):
        (tmp_path / "part_state").write_bytes(saved[:length])
        assert saved_state.partition_states(tmp_path) in (None, {}, {"a": "UP"})


def test_a_closed_start_changes_only_the_lines_of_closed_partitions():
    config = "# PartitionName=b\nPartitionName=bb\npartitionname=b \\\n AllowGroups=x\\#y # note\nKillWait=1\n"
    expected = "# PartitionName=b\nPartitionName=bb\npartitionname=b  AllowGroups=x\\#y State=DOWN\nKillWait=1\n"
    assert with_states(config, {"b": "DOWN"}) == expected


@pytest.mark.parametrize("fault", [NoAnswer, HostError])
@pytest.mark.parametrize("jobs", [[], [surveys.job()]])
def test_a_rehearsal_that_runs_out_of_time_stops_a_change_that_could_lose_jobs(tmp_path, monkeypatch, fault, jobs):
    def attempt(*_):
        raise fault("the sandbox did not finish")

    monkeypatch.setattr(rehearsal, "attempt", attempt)
    request = {"state_directory": str(tmp_path), "skipped_because": "", "job": {}, "files": {}}
    live = {"jobs": jobs, "reservations": {}}
    if fault is NoAnswer and jobs:
        with pytest.raises(HostError, match="slurm_rehearse"):
            rehearsal.rehearse(request, live, tmp_path, "")
    else:
        assert rehearsal.rehearse(request, live, tmp_path, "").skipped_because


def cluster(inventory, variables="{}"):
    return surveys.converged(surveys.plan(inventory, surveys.bare_cluster(), all=variables), "24.11.5")


def without_answer(observed, unit):
    observed["ctl"]["units"]["slurmctld"] = unit
    observed["ctl"]["controller"].update(live=None, why_not_live="no answer", saved_jobs=True)
    return observed


def test_a_slurmctld_that_runs_and_is_silent_stops_the_run_unless_the_run_repairs_it(inventory):
    observed = without_answer(cluster(inventory), surveys.ON)
    assert surveys.plan(inventory, observed, all="slurm_config: {KillWait: 9}").errors.keys() == {"controller-silent"}
    observed["ctl"]["units"]["munge"] = {**surveys.ON, "running": False}
    repair = surveys.plan(inventory, observed, all="{}")
    assert (repair.errors, "controller-silent" in repair.warnings) == ({}, True)


@pytest.mark.parametrize(
    ("change", "runs_job", "is_refused"),
    [
        (OVERTIME % 10, True, True),
        (OVERTIME % 10, False, False),
        (OVERTIME % 90, True, False),
        (f"{OVERTIME % 60}\nslurm_partitions: {{batch: {{Nodes: ALL, OverTimeLimit: 5}}}}", True, True),
        ("slurm_config: {OverTimeLimit: 60, MaxJobCount: 500}", False, True),
        ("slurm_config: {OverTimeLimit: 60, MaxJobCount: 50000}", True, False),
        ("slurm_config: {OverTimeLimit: 60, SlurmdTimeout: 2}", False, True),
    ],
)
def test_the_rules_hold_while_slurmctld_is_stopped(inventory, change, runs_job, is_refused):
    observed = without_answer(cluster(inventory, OVERTIME % 60), surveys.OFF)
    observed["c1"]["slurm"]["jobs"] = [7] if runs_job else []
    assert list(surveys.plan(inventory, observed, all=change).errors) == (["job-loss"] if is_refused else [])


@pytest.mark.parametrize(
    ("before", "after", "is_refused"),
    [
        (("limits", 900), ("limits", 900), False),
        (("limits", 900), ("limits", 1), True),
        (("limits", 900), ("limits", 901), False),
        (("safe", 900), ("safe", 1), False),
        (("safe", 900), ("limits", 900), True),
    ],
)
def test_the_rule_on_limits_holds_while_slurmdbd_is_stopped(inventory, before, after, is_refused):
    inventory.write("database", "[slurm_database]\nctl")
    observed = cluster(inventory, LIMITED % before)
    recorded = surveys.plan(inventory, observed).model.accounts
    observed["ctl"]["controller"].update(account_commands=None, recorded_accounts=recorded)
    observed["ctl"]["controller"]["live"]["jobs"] = [surveys.job(nodes="c1", account="physics")]
    assert ("job-loss" in surveys.plan(inventory, observed, all=LIMITED % after).errors) == is_refused
    observed["ctl"]["controller"]["database_silence"] = "no answer"
    assert "database-silent" in surveys.plan(inventory, observed).errors


@pytest.mark.parametrize(
    ("limit", "is_refused"), [("cpu=1", True), ("cpu=900", False), ("cpu=901", False), ("'cpu=900,mem=1'", True)]
)
def test_the_rule_on_limits_holds_while_only_slurmctld_is_stopped(inventory, monkeypatch, limit, is_refused):
    inventory.write("database", "[slurm_database]\nctl")
    variables = "{slurm_config: {AccountingStorageEnforce: limits}, slurm_accounts: {physics: {GrpTRESMins: %s}}}"
    observed = without_answer(cluster(inventory, variables % "cpu=900"), surveys.OFF)
    observed["c1"]["slurm"]["jobs"] = [7]
    earlier = surveys.plan(inventory, observed).model.accounts
    monkeypatch.setattr(journal, "read_declared", lambda: earlier)
    monkeypatch.setattr(sacctmgr, "read_accounts", lambda *_: earlier)
    request = surveys.plan(inventory, observed, all=variables % limit).accounts
    survey._review_accounts(client.Client(""), request, observed["ctl"]["controller"], is_running=False)
    assert ("job-loss" in surveys.plan(inventory, observed, all=variables % limit).errors) == is_refused


def test_a_partition_that_was_closed_before_a_downtime_is_kept_closed(inventory):
    observed = without_answer(cluster(inventory), surveys.OFF)
    observed["ctl"]["controller"]["saved_partitions"] = {"batch": "DOWN"}
    plan = surveys.plan(inventory, observed)
    assert any(line.startswith("partition batch: keep State=DOWN") for line in plan_lines(plan))
    begin = next(stage.requests["ctl"] for stage in change_stages(plan) if "holder" in stage.requests.get("ctl", {}))
    assert (begin["steps"][-1]["do"] == "keep_partitions", begin["closed_by_hand"]) == (True, {"batch": "DOWN"})


def test_a_node_that_slurmctld_has_made_future_is_brought_back(inventory):
    observed = cluster(inventory)
    observed["ctl"]["controller"]["live"]["nodes"]["c1"].update(state="FUTURE", registered=False, up=False, closed=True)
    assert [each.text for each in surveys.plan(inventory, observed).differences] == [
        "bring c1 back from the state FUTURE"
    ]


def test_slurmctld_rereads_its_files_for_a_unix_account_that_it_has_not_noticed(inventory):
    observed = cluster(inventory)
    controller = observed["ctl"]["controller"]
    controller["account_notes"] = {**controller["account_notes"], "without_uid": ["ada"]}
    assert plan_lines(surveys.plan(inventory, observed))[0].endswith("the new Unix account of ada (reconfigure)")


@pytest.mark.parametrize(
    ("state", "reason", "resumed"),
    [
        ("IDLE", "", "c[1-3]"),
        ("DOWN+NOT_RESPONDING", "Not responding", "c[1-3]"),
        ("IDLE+DRAIN", "Epilog error", "c[2-3]"),
    ],
)
def test_a_rollback_resumes_a_node_that_only_lacked_its_slurmd(inventory, state, reason, resumed):
    observed = cluster(inventory)
    observed["c1"]["units"] = {**observed["c1"]["units"], "slurmd": surveys.OFF}
    node = observed["ctl"]["controller"]["live"]["nodes"]["c1"]
    node.update(state=state, reason=reason, reason_by="slurm", up=not reason, closed=bool(reason))
    plan = surveys.plan(inventory, observed, all="slurm_config: {Epilog: /bin/false}")
    assert verification_of_rollback(plan)["expected"]["resumed"] == f"{resumed},g[1-2]"


def test_a_job_that_requires_a_hidden_cloud_node_keeps_it_from_being_removed(inventory):
    inventory.write("host_vars/c3.yml", "slurm_node_config: {State: CLOUD}")
    observed = cluster(inventory)
    live = observed["ctl"]["controller"]["live"]
    del live["nodes"]["c3"], observed["c3"]
    live["jobs"] = [surveys.job(nodes="", required_nodes="c3")]
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc[1:2]\ng[1:2]")
    assert "Removing c3" in surveys.plan(inventory, observed).errors["job-loss"]


@pytest.mark.parametrize(
    ("version", "reason", "by", "author"),
    [
        ("22.05.8", "Prolog error", "root", "slurm"),
        ("22.05.8", "Prolog error", "ann", "ann"),
        ("22.05.8", "Bad fan", "root", "root"),
        ("24.11.5", "Prolog error", "root", "root"),
    ],
)
def test_a_reason_is_given_back_to_slurm_only_where_a_reconfigure_loses_its_author(
    answering, version, reason, by, author
):
    node = Result(True, f"NodeName=c1 State=IDLE+DRAIN Reason={reason} [{by}@1798000000]")
    config = Result(True, f"ClusterName = a\nSlurmUser   = slurm(64030)\nSLURM_VERSION = {version}")
    assert answering(node, config).nodes()["c1"]["reason_by"] == author


def test_scancel_is_told_to_end_a_scrontab_job_too(tmp_path):
    """Slurm reads this variable in place of --cron, which explicit_scancel demands."""
    program = tmp_path / "scancel"
    program.write_text('#!/bin/sh\necho "$SCANCEL_CRON $*"\n')
    program.chmod(0o755)
    assert client.Client("slurm.conf", str(tmp_path)).ask("scancel", "7").split() == ["1", "7"]
