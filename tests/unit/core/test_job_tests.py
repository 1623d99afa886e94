"""Which changes need a test job, and which let a job preempt. The scenario `full_cluster` asks the real daemons."""

import re
import struct

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.client import true_state
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller.test_jobs import Outcome
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node.spank import built_for
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.test_job import without_test_rows
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.stages.verification import verification_of_change

from tests import surveys
from tests.unit.core.test_access_guard import Site, accounts, config, everywhere, partitions
from tests.workload import merged

BY_TIER = merged(config(PreemptType="preempt/partition_prio", PreemptMode="CANCEL"), partitions(b={"Nodes": "ALL"}))
BY_QOS = config(PreemptType="preempt/qos", PreemptMode="REQUEUE")
RUNNING = surveys.job(account="physics", qos="normal", nodes="c1", since=-1000)
PENDING = surveys.job("8", account="physics", qos="high", nodes="", reason="Resources", partitions="b")
PROLOG = {
    "slurm_files": {
        "prolog.sh": {"setting": "Prolog", "content": "#!/bin/sh\n. /etc/slurm/common.sh\n"},
        "common.sh": {"content": "true\n"},
        "notes.txt": {"content": "a\n"},
    }
}


def jobs_for(site, *changes):
    return verification_of_change(site.plan(*changes))["test_jobs"]


@pytest.mark.parametrize(
    ("change", "subject"),
    [
        (config(SrunPortRange="60001-61000"), "SrunPortRange"),
        (config(CliFilterPlugins="user_defaults"), "CliFilterPlugins"),
        (config(TaskEpilog="/bin/true"), "TaskEpilog"),
        ({"slurm_files": {"prolog.sh": {"content": "#!/bin/sh\n"}}}, "prolog.sh"),
        ({"slurm_files": {"common.sh": {"content": "false\n"}}}, "common.sh"),
        ({"slurm_files": {"notes.txt": {"content": "b\n"}}}, ""),
        (config(KillWait=31), ""),
        (config(DefMemPerCPU=30), "DefMemPerCPU"),
        (partitions(batch={"DefMemPerNode": 30}), "DefMemPerNode of the partition batch"),
        (config(DefMemPerCPU=500), ""),
        (accounts(science={"MaxJobs": 20}), ""),
    ],
)
def test_only_a_change_to_how_jobs_run_must_be_tested(inventory, change, subject):
    assert jobs_for(Site(inventory, PROLOG), change)["subject"] == subject


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        ({}, {"batch": ""}),
        (partitions(batch={"AllowQos": "high"}), {"batch": "high"}),
        (everywhere(AllowAccounts="bio"), {}),
    ],
)
def test_the_job_goes_only_where_it_can_start(inventory, change, chosen):
    found = jobs_for(Site(inventory), change, config(KillWait=31))["partitions"]
    assert {name: each["qos"] for name, each in found.items()} == chosen


@pytest.mark.parametrize(
    ("start", "change", "pending", "code"),
    [
        (BY_TIER, partitions(b={"PriorityTier": 5}), {}, "job-loss"),
        (BY_TIER, partitions(b={"PriorityTier": 5}), {"reason": "JobHeldUser"}, "jobs-exposed"),
        (BY_TIER, partitions(b={"PriorityTier": 5}), {"required_nodes": "g1"}, "jobs-exposed"),
        (BY_TIER, partitions(b={"PriorityTier": 5}, batch={"PreemptMode": "OFF"}), {}, None),
        (BY_TIER, merged(partitions(b={"PriorityTier": 5}), config(PreemptMode="SUSPEND,GANG")), {}, None),
        (BY_TIER, partitions(batch={"PriorityTier": 5}), {}, None),
        (partitions(b={"Nodes": "ALL", "PriorityTier": 5}), BY_TIER, {}, "job-loss"),
        (merged(BY_TIER, partitions(b={"PriorityTier": 5})), partitions(b={"PriorityTier": 6}), {}, None),
        (BY_QOS, {"slurm_qos": {"high": {"Preempt": "normal"}}}, {"partitions": "batch"}, "job-loss"),
        (BY_QOS, {"slurm_qos": {"high": {"Priority": 9}}}, {"partitions": "batch"}, None),
    ],
)
def test_preemption_is_job_loss_where_the_change_brings_it_about(inventory, start, change, pending, code):
    site = Site(inventory, start)
    site.plan(change, jobs=[RUNNING, {**PENDING, **pending}])
    assert [each.code for each in site.findings if each.code in ("job-loss", "jobs-exposed")] == [code] * bool(code)


def test_each_preemptor_and_victim_is_named_once_however_many_share_nodes(inventory):
    site = Site(inventory, BY_TIER)
    running = [{**RUNNING, "id": node, "number": str(n), "nodes": node} for n, node in enumerate(("c2", "g1", "c1"))]
    needs = [{"required_nodes": "c3"}, {"required_nodes": "c1"}, {}, {"time_limit": "5"}, {"cpus": "99"}]
    pending = [{**PENDING, "id": f"p{n}", "number": str(10 + n), **own} for n, own in enumerate(needs)]
    site.plan(partitions(b={"PriorityTier": 5}), jobs=running + pending)
    (message,) = (each.message for each in site.findings if each.code == "job-loss")
    assert re.findall(r"(\w+) \(ada", message) == ["p1", "p2", "p3", "c2", "g1", "c1"]


@pytest.mark.parametrize(("size", "likely"), [(16, 1), (1000, 62.5)])
def test_a_node_that_fails_its_test_job_stands_for_its_share_of_the_untested(size, likely):
    kind = [f"n{number}" for number in range(size)]
    outcome = Outcome(passed={*kind[1:16], "gpu"}, faults={"n0": "Prolog error"})
    assert outcome.likely_broken([kind, ["gpu"]], {"n0"}) == likely


def test_what_a_killed_run_has_left_of_the_test_jobs_association_is_not_the_sites():
    own = {"account": {"bio": {}}, "user": {"ada": {}}, "association": {"bio|ada|": {}}, "qos": {"nobody": {}}}
    left = {"account": {"batchyard_test": {}}, "user": {"nobody": {}}, "association": {"batchyard_test|nobody|": {}}}
    assert without_test_rows(merged(own, left)) == own


def test_a_plugins_release_is_read_from_its_symbol():
    names, value = b"\0plugin_version\0", bytes([5, 11, 24, 0])
    symbol = struct.pack("<I2xHQ8x", 1, 2, 0x4000)
    sections = [(0, 0, 0, 0, 0), (3, 0, 64, 16, 0), (1, 0x4000, 80, 4, 0), (11, 0, 84, 24, 1)]
    header = struct.pack("<40sQ12xH2x", b"\x7fELF\x02\x01", 108, len(sections))
    library = header + names + value + symbol + b"".join(struct.pack("<4xI8xQQQI20x", *each) for each in sections)
    assert built_for(library) == "24.11"
    assert not any(built_for(library[:length]) for length in range(len(library)))


@pytest.mark.parametrize(
    ("end", "state"), [("1700000000", "COMPLETED"), ("N/A", "RESV_DEL_HOLD"), ("4000000000", "RESV_DEL_HOLD")]
)
def test_a_job_that_has_ended_is_no_work_although_slurm_shows_it_as_held(end, state):
    assert true_state("RESV_DEL_HOLD", end) == state
