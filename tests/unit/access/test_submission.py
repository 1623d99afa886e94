"""What the recorded verdicts do not show: origins, used budgets, reservations and doubts."""

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.request import parse_options
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.submission import judge
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.verdict import Origin

from .sample_site import site


def test_each_limit_that_holds_has_its_origin_and_an_overridden_one_is_left_out():
    policy = site(
        main="QOS=cap MaxTime=60",
        qos={"cap": {"MaxTRES": "cpu=4"}, "normal": {"MaxTRES": "cpu=2,node=1", "LimitFactor": "2"}},
        association={
            "science||": {"MaxTRES": "cpu=1,mem=1G", "MaxJobs": "9", "GrpJobs": "20"},
            "physics|ann|": {"MaxJobs": "3", "GrpJobs": "-1"},
        },
    )
    assert [(*limit.origin[:3], limit.resource, limit.amount) for limit in judge(policy, "Ann").limits] == [
        ("qos", "cap", "MaxTRES", "cpu", 4),
        ("qos", "normal", "MaxTRES", "node", 1),
        ("association", "science||", "MaxTRES", "mem", 2048),
        ("association", "physics|ann|", "MaxJobs", "", 3),
        ("association", "science||", "GrpJobs", "", 20),
        ("partition", "main", "MaxTime", "", 60),
    ]


@pytest.mark.parametrize(
    ("enforce", "used", "starts"),
    [("limits", 999, True), ("limits", 1000, False), ("safe", 880, True), ("safe", 881, False), ("qos", 5000, True)],
)
def test_a_used_budget_stops_jobs_and_with_safe_also_those_that_would_pass_it(enforce, used, starts):
    usage = {"association": {"science||": {"cpu": used}}}
    policy = site(enforce, usage=usage, association={"science||": {"GrpTRESMins": "cpu=1000"}})
    verdict = judge(policy, "ann", parse_options("-n 2 -t 60"))
    assert (verdict.is_accepted, verdict.can_start) == (True, starts)
    assert starts or verdict.obstacle[:2] == (
        "AssocGrpCPUMinutesLimit",
        Origin("association", "science||", "GrpTRESMins", "cpu=1000"),
    )


def test_a_reservation_opens_what_needs_one_and_leaves_a_doubt():
    policy = site(main="ReqResv=YES", qos={"normal": {"Flags": "RequiresReservation"}})
    assert not judge(policy, "ann").is_accepted
    verdict = judge(policy, "ann", parse_options("--reservation=course"))
    assert verdict.can_start
    assert "course" in verdict.doubts[0]


@pytest.mark.parametrize("setting", ["JobSubmitPlugins=lua", "CliFilterPlugins=lua"])
@pytest.mark.parametrize("user", ["ann", "stranger"])
def test_a_plugin_that_rewrites_jobs_makes_every_verdict_unsure(setting, user):
    assert judge(site(), user).doubts == ()
    assert setting in judge(site(settings=setting), user).doubts[0]


@pytest.mark.parametrize(
    ("groups", "starts", "doubts"), [(None, True, 1), ({"ann": ["staff"]}, True, 0), ({"ann": []}, False, 0)]
)
def test_groups_that_are_not_known_are_taken_to_do(groups, starts, doubts):
    verdict = judge(site(main="AllowGroups=staff", groups=groups), "ann")
    assert (verdict.can_start, len(verdict.doubts)) == (starts, doubts)


def test_a_job_may_find_dynamic_nodes():
    job = parse_options("-N 9 -C huge")
    assert not judge(site(), "ann", job).is_accepted
    verdict = judge(site(settings="MaxNodeCount=100"), "ann", job)
    assert verdict.can_start
    assert verdict.doubts


def test_a_heterogeneous_job_has_the_fate_of_its_worst_component():
    verdict = judge(site(gpu="MaxTime=10"), "ann", parse_options("-n 1 : -p gpu -t 20"))
    assert verdict.obstacle.origin == Origin("partition", "gpu", "MaxTime", "00:10:00")


def test_a_circle_of_parents_and_values_that_sacctmgr_refuses_do_not_raise():
    rows = {"science||": {"Parent": "physics", "MaxJobs": "many", "GrpTRES": "cpu", "MaxWall": "soon"}}
    assert judge(site(association=rows), "ann").can_start
