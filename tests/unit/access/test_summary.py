import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access import grants
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.summary import (
    GroupChange,
    Landing,
    Right,
    compare,
    summarize,
)

from .sample_site import site


def changes(before=None, **after):
    return compare(summarize(site(**before or {})), summarize(site(**after)))


def by_text(found):
    return {str(change.origin): users for change, users in found.items()}


def test_users_who_are_alike_share_one_access():
    summary = summarize(site())
    assert summary["ann"] is summary["bob"] is not summary["cho"]
    assert [grant[:3] for grant in summary["cho"].grants] == [("arts", "main", "normal"), ("arts", "gpu", "normal")]
    assert not summary["*"].grants
    assert not changes()


def test_a_zero_on_the_parent_of_all_accounts_stops_everyone():
    found = changes(association={"root||": {"MaxJobs": "0"}})
    assert by_text(found.stopped) == {"MaxJobs=0 on the account root": ["root", "ann", "bob", "cho"]}
    assert {partition for partition, _ in found.stopped_in} == {"main", "gpu"}
    assert not found.losses


def test_one_user_is_locked_out_and_let_in_again():
    barred = {"association": {"physics|bob|": {"MaxSubmitJobs": "0"}}}
    [(obstacle, users)] = changes(**barred).stopped.items()
    assert (obstacle.for_user("bob").origin.holder, users) == ("physics|bob|", ["bob"])
    assert changes(barred).freed == {obstacle: ["bob"]}


@pytest.mark.parametrize(
    ("version", "gains", "losses"), [((24, 11), ["root", "cho"], []), ((22, 5), [], ["ann", "bob"])]
)
def test_a_misspelt_account_opens_a_partition_to_all_or_on_old_releases_to_none(version, gains, losses):
    before = {"gpu": "AllowAccounts=physics", "version": version}
    found = changes(before, gpu="AllowAccounts=physix", version=version)
    right = Right("partition", "gpu")
    assert (found.gains.get(right, []), found.losses.get(right, [])) == (gains, losses)


def test_a_newcomer_a_qos_and_privileges_are_gains():
    found = changes(
        association={"arts|dev|": {}, "arts||": {"QOS": "high"}},
        user={"dev": {"DefaultAccount": "arts"}, "ann": {"AdminLevel": "Operator"}},
        account={"arts": {"Coordinators": "cho"}},
    )
    assert found.gains == {
        Right("privilege", "Operator"): ["ann"],
        Right("privilege", "coordinator of arts"): ["cho"],
        Right("qos", "high"): ["cho", "dev"],
        **{
            right: ["dev"]
            for right in (Right("account", "arts"), Right("partition", "gpu"), Right("partition", "main"))
        },
    }
    assert found.losses == {Right("qos", "normal"): ["cho"]}
    assert found.moved == {(Landing("main", "arts", "normal"), Landing("main", "arts", "high")): ["cho"]}


def test_changed_limits_name_only_the_users_for_whom_they_hold():
    before = {"association": {"science||": {"MaxTRES": "cpu=8,mem=1G"}, "physics|bob|": {"MaxTRES": "cpu=2"}}}
    after = {**before["association"], "science||": {"MaxTRES": "cpu=4,mem=1024M"}}
    found = changes(before, association=after, qos={"high": {"MaxWall": "60"}})
    assert {(old and old.text, str(new)): users for (old, new), users in found.limits.items()} == {
        ("cpu=8", "MaxTRES=cpu=4 on the account science"): ["ann"],
        (None, "MaxWall=60 on the QOS high"): ["ann", "bob"],
    }


def test_allow_groups_is_a_loss_where_groups_are_known_and_a_change_where_they_are_not():
    groups = {"ann": ["staff"], "bob": []}
    found = changes({"groups": groups}, groups=groups, gpu="AllowGroups=staff")
    assert found.losses == {Right("partition", "gpu"): ["bob"]}
    assert found.groups == {GroupChange("gpu", (), ("staff",)): ["cho"]}


def test_users_with_roomy_limits_of_their_own_are_not_judged_one_by_one(monkeypatch):
    calls, verdict_for = [], grants.verdict_for
    monkeypatch.setattr(grants, "verdict_for", lambda *args: calls.append(args) or verdict_for(*args))
    users = {f"u{number}": {"DefaultAccount": "arts"} for number in range(500)}
    own = {f"arts|u{n}|": {"MaxJobs": str(n + 1), "GrpTRESMins": f"cpu={9000 + n}"} for n in range(500)}
    found = changes({"user": users, "association": own}, user=users, association={**own, "arts||": {"GrpJobs": "0"}})
    assert [len(each) for each in found.stopped.values()] == [501]
    assert len(calls) < 20


def test_users_with_roomy_limits_of_their_own_share_the_work_on_each_partition(monkeypatch):
    calls, obstacle = [], grants.Way.obstacle
    monkeypatch.setattr(grants.Way, "obstacle", lambda *args: calls.append(args) or obstacle(*args))
    users = {f"u{number}": {"DefaultAccount": "arts"} for number in range(500)}
    own = {f"arts|u{n}|": {"MaxJobs": str(n + 1)} for n in range(500)}
    assert not changes({"user": users, "association": own}, user=users, association=own)
    # Each user's plain job is still looked up, before and after.
    assert len(calls) < 2 * len(users) + 100
