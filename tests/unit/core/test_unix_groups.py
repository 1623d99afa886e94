"""Accounts that take their users from Unix groups: who is a member, and what a run makes of that."""

import grp
import pwd

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts import members
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import Review, plain_request
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller import sacctmgr, unix_groups

from tests import surveys

COURSE = """
slurm_config: {AccountingStorageEnforce: [limits, qos]}
slurm_accounts: {lab: {unix_groups: [staff]}, course: {unix_groups: [class, Domain Users]}, own: {}}
slurm_users:
  ada: {MaxJobs: 2, AdminLevel: Operator, DefaultAccount: course}
  bo: {accounts: {own: {}, course: {Partition: gpu}, lab: null}}
  cy: {suspended: true}
  dee: null
  eve: {MaxJobs: 1}
"""


def group(*names, looked_up=(), fault=""):
    return {"members": list(names), "looked_up": list(looked_up), "unconfirmed": [], "unfit": [], "fault": fault}


def planned(inventory, groups):
    inventory.write("database", "[slurm_database]\nctl")
    inventory.write("group_vars/all.yml", COURSE)
    hosts = surveys.bare_cluster()
    notes = hosts["ctl"]["controller"]["account_notes"]
    hosts["ctl"]["controller"]["account_notes"] = {**notes, "groups": groups}
    return surveys.plan(inventory, hosts)


GROUPS = {"staff": group("ada", "bo"), "class": group("ada", "bo", "cy", "dee"), "Domain Users": group("JDoe")}


def test_a_declared_users_settings_merge_over_the_groups(inventory):
    plan = planned(inventory, GROUPS)
    accounts = plan.model.accounts
    assert {key: row for key, row in accounts["association"].items() if not key.endswith("||")} == {
        "lab|ada|": {"MaxJobs": "2"},
        "course|ada|": {"MaxJobs": "2"},
        "own|bo|": {},
        "course|bo|gpu": {},
        "course|cy|": {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"},
        "course|jdoe|": {},
    }
    assert accounts["user"]["ada"] == {"AdminLevel": "Operator", "DefaultAccount": "course"}
    assert (plan.accounts["chosen_defaults"], plan.accounts["spellings"]) == (["bo", "cy", "jdoe"], ["JDoe"])


def test_the_controller_and_the_control_machine_see_the_same_users(inventory):
    asked, answered = planned(inventory, None).accounts, planned(inventory, GROUPS).accounts
    assert "cy" not in asked["declared"]["user"]
    assert members.with_members(asked, GROUPS) == answered == sacctmgr.with_groups_resolved(None, answered, {})


def review_of(groups, prunes=False):
    rows = {"root||": {}, "a||": {"Parent": "root"}, "a|ada|": {}, "a|bo|": {}}
    live = {"qos": {}, "account": {"a": {}}, "association": rows}
    live["user"] = {name: {"DefaultAccount": "a"} for name in ("ada", "bo")}
    declared = {"qos": {}, "account": {"a": {"unix_groups": "g"}}, "user": {}, "association": {"a||": rows["a||"]}}
    request = members.with_members({**plain_request("c", declared), "prunes": prunes}, groups)
    return Review(live, request, live), request, live


@pytest.mark.parametrize("prunes", [False, True])
@pytest.mark.parametrize("groups", [{}, {"g": {**group(fault="unresolved"), "members": None}}])
def test_nobody_leaves_while_the_members_are_not_known(groups, prunes):
    review, request, former = review_of(groups, prunes)
    assert (review.commands, review.leavers, len(review.kept)) == ([], set(), 2)
    assert "a|bo|" in review.record()["association"]
    assert sacctmgr.notes(request, former, None)["leavers"] == []


def test_one_who_leaves_a_group_counts_as_a_leaver():
    review, request, former = review_of({"g": group("ada")})
    assert [sacctmgr.notes(request, former, each)["leavers"] for each in (review, None)] == [["bo"], ["bo"]]
    assert members.from_record(review.record()) == {"g": group("ada")}


@pytest.fixture
def host(monkeypatch):
    """Gives this process a directory that lists no users, and has the group g with the number 7."""

    def resolve(listed, gids, earlier=None, known=(), source="ldap", lists=()):
        def entry(name):
            return grp.struct_group((name, "x", 7, {"g": listed}[name if listed is not None else ""]))

        monkeypatch.setattr(grp, "getgrnam", entry)
        monkeypatch.setattr(pwd, "getpwall", lambda: [pwd.getpwnam(name) for name in lists])
        monkeypatch.setattr(pwd, "getpwnam", lambda name: pwd.struct_passwd((name, "x", 9, gids[name], "", "/", "")))
        monkeypatch.setattr(unix_groups, "_sources", lambda: {"files", source})
        return unix_groups.resolve(["g"], {"g": earlier} if earlier else {}, lambda: known)["g"]

    return resolve


def test_a_user_whom_slurm_knows_is_found_in_a_primary_group(host):
    found = host(["ada", "DOM\\x"], {"bo": 7, "cy": 8}, known=["bo", "cy", "gone"])
    assert found == {**group("ada", "bo", looked_up=["bo"]), "unfit": ["DOM\\x"]}


def test_only_an_answer_takes_a_member_away(host):
    earlier = group("ada", "bo", "cy", looked_up=["bo", "cy"])
    assert host([], {"bo": 8}, earlier) == {**group("cy", looked_up=["cy"]), "unconfirmed": ["cy"]}
    assert host([], {"bo": 8}, earlier, source="files") == group()
    assert host(None, {}, earlier) == {**earlier, "fault": "unresolved"}


def test_a_group_that_no_account_names_is_forgotten():
    review, _, _ = review_of({"g": group("ada"), "earlier": group("bo")})
    assert list(review.record()["groups"]) == ["g"]


@pytest.mark.parametrize(("shown", "staying"), [("a-service", ["ada", "bo"]), ("bo", ["bo"])])
def test_only_another_member_shows_that_a_directory_lists_its_users(host, shown, staying):
    earlier = group("ada", "bo", looked_up=["ada", "bo"])
    assert host([], {shown: 7 if shown == "bo" else 8}, earlier, lists=[shown])["members"] == staying
