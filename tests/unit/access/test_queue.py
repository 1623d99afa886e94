import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.queue import ended_jobs, stranded_jobs

from .sample_site import site

PENDING = {
    **dict.fromkeys(("nodes", "required_nodes", "features", "licenses", "reservations"), ""),
    "number": "7",
    "id": "7",
    "state": "PENDING",
    "reason": "Priority",
    "since": 0,
    "end": 0,
    "user": "ann",
    "account": "physics",
    "qos": "high",
    "partitions": "main",
    "time_limit": "2:00:00",
    "node_count": "2",
    "resources": "cpu=12,mem=1200M,node=2",
    "cpus": "1",
    "memory": "100M",
    "gres": "N/A",
}
RUNNING = {**PENDING, "number": "8", "state": "RUNNING", "nodes": "n[1-2]", "end": 7200}


@pytest.mark.parametrize(
    ("job", "after", "reason"),
    [
        ({}, {"association": {"physics||": {"QOS": ""}}}, "InvalidQOS"),
        ({}, {"association": {"root||": {"MaxJobs": "0"}}}, "AssocMaxJobsLimit"),
        ({}, {"qos": {"high": {"MaxTRESPerUser": "cpu=8"}}}, "QOSMaxCpuPerUserLimit"),
        ({}, {"qos": {"high": {"MaxTRES": "mem=1G"}}}, "QOSMaxMemoryPerJob"),
        ({}, {"main": "MaxTime=60"}, "PartitionTimeLimit"),
        ({}, {"main": "AllowAccounts=arts"}, "PartitionConfig"),
        ({}, {"main": "State=DOWN"}, "PartitionDown"),
        ({"required_nodes": "n1"}, {"gpu": "\nDownNodes=n1 State=DRAIN Reason=fan"}, "ReqNodeNotAvail"),
        ({"id": "7+0"}, {"settings": "SchedulerType=sched/builtin"}, "None"),
        ({"partitions": "main,gpu", "node_count": "1", "resources": "cpu=1,node=1"}, {"main": "State=DOWN"}, None),
        ({}, {"main": "ReqResv=YES"}, "PartitionConfig"),
        ({"reservations": "course"}, {"main": "ReqResv=YES"}, None),
        ({}, {"main": "State=DRAIN AllowAccounts=science"}, None),
        ({}, {"association": {"physics|ann|": {"MaxSubmitJobs": "0"}}}, None),
        ({}, {"settings": "SchedulerType=sched/builtin"}, None),
    ],
)
def test_a_change_strands_a_pending_job(job, after, reason):
    found = stranded_jobs([{**PENDING, **job}, RUNNING], site(), site(**after))
    expected = [(reason, True, 1)] if reason else []
    assert [(each.obstacle.reason, each.is_certain, len(jobs)) for each, jobs in found.items()] == expected


def test_a_job_that_was_stuck_before_is_not_blamed_on_the_change():
    assert not stranded_jobs([PENDING], site(main="MaxNodes=1"), site(main="MaxNodes=1 MaxTime=60"))


@pytest.mark.parametrize(
    "after", [{"main": "MaxTime=60"}, {"main": "MaxTime=120", "qos": {"high": {"MaxTRESMins": "cpu=99999"}}}]
)
def test_it_is_not_certain_whether_a_job_that_shows_max_time_has_a_time_limit(after):
    assert [each.is_certain for each in stranded_jobs([PENDING], site(main="MaxTime=120"), site(**after))] == [False]


@pytest.mark.parametrize(
    ("enforce", "limit", "ends"),
    [
        ("limits", {"MaxTRESMins": "cpu=1439"}, True),
        ("limits", {"MaxTRESMins": "cpu=1440"}, False),
        ("limits", {"GrpTRESMins": "cpu=1439"}, True),
        ("limits", {"GrpTRESMins": "cpu=1440"}, False),
        ("limits", {"GrpWall": "100"}, True),
        ("limits", {"MaxWall": "10", "GrpTRES": "cpu=1"}, False),
        ("safe", {"GrpTRESMins": "cpu=1"}, False),
    ],
)
def test_a_limit_ends_a_running_job(enforce, limit, ends):
    usage = {"association": {"science||": {"cpu": 720, "wall": 60}}}
    after = site(enforce, usage=usage, association={"science||": limit})
    found = ended_jobs([RUNNING, PENDING], site(enforce, usage=usage), after, now=3600)
    assert [(origin.holder, jobs) for origin, jobs in found.items()] == [("science||", [RUNNING])] * ends
    assert not ended_jobs([RUNNING], after, after, now=3600)
