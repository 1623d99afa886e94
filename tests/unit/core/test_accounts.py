"""What accounts, users and QOS need from slurm.conf, and what a run does to them, without a lab."""

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts import former_accounts, members
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import Review, plain_request
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.wording import command_text, folded
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import enforced
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.client import Client
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.controller import sacctmgr, sacctmgr_prompt

from tests import surveys
from tests.runs import Simulation

GPUS = "slurm_gres_config: [{Name: gpu, Type: a100, File: /dev/nvidia0}]"


@pytest.fixture
def accounting(inventory):
    inventory.write("database", "[slurm_database]\nctl")
    return inventory


@pytest.mark.parametrize(
    ("variables", "tracked"),
    [
        ("{}", "gres/gpu"),
        ("slurm_config: {AccountingStorageTRES: [license/x]}", "license/x,gres/gpu"),
        ("slurm_config: {AccountingStorageTRES+: [license/x]}", "gres/gpu,license/x"),
        ("slurm_config: {AccountingStorageTRES: GRES/gpu}", "GRES/gpu"),
        ("slurm_config: {AccountingStorageTRES: [ic/ofed], AccountingStorageTRES-: [gres/gpu]}", "ic/ofed"),
        ("slurm_config: {AccountingStorageTRES: null}", None),
        ("{slurm_config: {AccountingStorageTRES: null}, slurm_qos: {a: {GrpTRES: gres/gpu=1}}}", "gres/gpu"),
        ("slurm_qos: {a: {MaxTRESPU: {'gres/gpu:a100': 1, cpu: 2, fs/disk: 1}}}", "gres/gpu,gres/gpu:a100"),
        ("slurm_users: {ada: {accounts: {root: {GrpTRESMins: 'cpu=1,license/x=2'}}}}", "gres/gpu,license/x"),
        ("slurm_config: {PriorityWeightTRES: [CPU=1, License/y=2]}", "gres/gpu,license/y"),
        ("slurm_partitions: {p: {Nodes: ALL, TRESBillingWeights: 'GRES/gpu:a100=2'}}", "gres/gpu,gres/gpu:a100"),
    ],
)
def test_what_a_gpu_a_limit_or_a_weight_needs_is_tracked(accounting, variables, tracked):
    lines = accounting.render(all=variables, gpu=GPUS).lines()
    assert dict(line.split("=", 1) for line in lines).get("AccountingStorageTRES") == tracked


def test_a_sites_lists_keep_what_other_features_need(accounting):
    accounting.write("rest", "[slurm_rest]\nctl")
    variables = """
slurm_pam_adopt: true
slurm_users: {JDoe: {accounts: {root: {}}}}
slurm_config: {TaskPlugin: [task/affinity]}
slurmdbd_config: {AuthAltParameters: [disable_token_creation], Parameters: [PreserveCaseUser]}
"""
    rendering = accounting.render(all=variables)
    assert "TaskPlugin=task/affinity,task/cgroup" in rendering.lines()
    settings = {line[0].key: line[0].value for line in rendering.models[0].config.slurmdbd.lines}
    assert settings["AuthAltParameters"] == "disable_token_creation,jwt_key=/etc/slurm/jwt_hs256.key"
    assert (settings["AuthAltTypes"], settings["Parameters"]) == ("auth/jwt", "PreserveCaseUser")


def test_a_limit_on_a_resource_that_no_node_has_gets_a_warning(accounting):
    rendering = accounting.render(all="slurm_qos: {a: {GrpTRES: {gres/gpus: 1}}}", gpu=GPUS)
    assert rendering.only("value-ignored").startswith("all.yml:1: warning: No node has gres/gpus")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, ""),
        ("none", ""),
        ("0", ""),
        ("1", "associations"),
        ("2", "associations limits"),
        ("Safe,qos", "associations limits safe qos"),
        ("all", "associations limits safe qos wckeys"),
        ("nojobs", "nojobs nosteps"),
    ],
)
def test_each_word_of_enforcement_brings_those_that_it_implies(value, words):
    assert enforced(value) == set(words.split())


@pytest.mark.parametrize(("value", "is_ignored"), [("'2'", False), ("safe", False), ("qos", True)])
def test_limits_are_said_to_be_ignored_only_where_they_are(accounting, value, is_ignored):
    variables = f"{{slurm_config: {{AccountingStorageEnforce: {value}}}, slurm_qos: {{a: {{GrpJobs: 1}}}}}}"
    assert ("limits-unenforced" in [found.code for found in accounting.render(all=variables).findings]) == is_ignored


NOTHING = {"qos": {}, "account": {}, "user": {}, "association": {}}
BAR = "set MaxSubmitJobs=0 GrpSubmitJobs=0"


def site(*keys, qos=(), **settings):
    """Accounts with these associations. A keyword gives a user's or an account's settings, or those of one by name."""
    accounts = {entity: {} for entity in NOTHING} | {"qos": {name: {} for name in qos}}
    for key in keys:
        account, user, _ = key.split("|")
        own = {"Parent": "" if user else "root", **({} if user else settings.get(account, {}))}
        accounts["association"][key] = own
        if user:
            accounts["user"].setdefault(user, {"DefaultAccount": account, **settings.get(user, {})})
    return accounts


def reviewed(former, declared, live=None, uses=None, **request):
    live = live or former
    live = {**live, "association": {"root||": {"Parent": ""}, "root|root|": {"Parent": ""}, **live["association"]}}
    review = Review(live, {**plain_request("c", declared), **request}, former)
    review.uses = review.uses._replace(**uses or {})
    return review


def texts(commands):
    return [command_text(each).removeprefix("sacctmgr ").replace(" cluster=c", "") for each in commands]


def test_a_leaver_loses_rights_before_the_verification_and_rows_after_it():
    former = site("a||", "a|ada|", ada={"AdminLevel": "Operator"})
    review = reviewed(former, site("a||"), {**former, "account": {"a": {"Coordinators": "ada"}}})
    assert texts(review.before_verifying) == [
        "delete coordinator where name=ada",
        f'modify user where name=ada account=a partition="" {BAR}',
        "modify user where name=ada set AdminLevel=none",
    ]
    assert (texts(review.removals), review.leavers) == (["delete user where name=ada"], {"ada"})


def test_a_privilege_is_given_only_after_the_verification():
    review = reviewed(site("a||"), site("a||", "a|ada|", ada={"AdminLevel": "Admin"}))
    assert texts(review.before_verifying) == ["add user name=ada account=a DefaultAccount=a"]
    assert texts(review.after_verifying) == ["modify user where name=ada set AdminLevel=Admin"]


def test_a_user_who_moves_loses_only_the_old_association():
    review = reviewed(site("a||", "a|ada|"), site("b||", "b|ada|"), chosen_defaults=["ada"])
    assert texts(review.commands) == [
        "add account name=b Parent=root",
        "add user name=ada account=b",
        "modify user where name=ada set DefaultAccount=b",
        f'modify user where name=ada account=a partition="" {BAR}',
        'delete user where name=ada account=a partition=""',
        "delete account where name=a",
    ]
    assert not review.leavers


@pytest.mark.parametrize("state", ["RUNNING", "PENDING"])
def test_a_barred_user_stays_while_there_are_jobs_and_gets_the_earlier_limit_back(state):
    former, uses = site("a||", "a|ada|"), {"jobs": [surveys.job(user="ada", account="a", state=state)]}
    live = site("a||", "a|ada|")
    live["association"]["a|ada|"]["MaxSubmitJobs"] = "7"
    first = reviewed(former, NOTHING, live, uses)
    record = first.record()
    assert not first.removals
    live["association"]["a|ada|"].update(former_accounts.BAR)
    second = reviewed(record, NOTHING, live, uses)
    assert (second.commands, second.record(), second.users) == ([], record, set())
    assert texts(reviewed(record, NOTHING, live).commands) == [
        "delete user where name=ada",
        "delete account where name=a",
    ]
    assert texts(reviewed(record, former, live, removes_former=False).commands) == [
        'modify user where name=ada account=a partition="" set GrpSubmitJobs=-1 MaxSubmitJobs=7'
    ]


@pytest.mark.parametrize(("others", "count"), [((), 5), (("root|ada|",), 3)])
def test_another_account_is_the_default_while_one_of_the_default_accounts_associations_goes(others, count):
    review = reviewed(site("a||", "a|ada|p", "a|ada|", *others), site("a||", "a|ada|", *others))
    commands = texts(review.removals)
    start = commands.index("modify user where name=ada set DefaultAccount=root")
    assert commands[start + 1 : start + 3] == [
        "delete user where name=ada account=a partition=p",
        "modify user where name=ada set DefaultAccount=a",
    ]
    assert len(commands) == count


def test_a_leaver_goes_whole_only_when_the_default_account_is_the_last():
    assert texts(reviewed(site("a||", "b||", "a|ada|", "b|ada|"), site("a||", "b||")).removals) == [
        'delete user where name=ada account=b partition=""',
        "delete user where name=ada",
    ]


def test_a_bar_never_hides_an_association_that_stays():
    uses = {"jobs": [surveys.job(user="ada", account="a", partitions="p")]}
    assert not reviewed(site("a||", "a|ada|", "a|ada|p"), site("a||", "a|ada|"), uses=uses).commands


@pytest.mark.parametrize(("chosen", "is_moved"), [(["ada"], False), ([], True)])
def test_a_default_account_moves_only_where_it_is_declared(chosen, is_moved):
    review = reviewed(site("a||", "b||", "b|ada|"), site("a||", "b||", "a|ada|", "b|ada|"), chosen_defaults=chosen)
    assert ("modify user where name=ada set DefaultAccount=a" in texts(review.commands)) == is_moved


def test_an_account_stays_with_its_limits_while_a_user_that_was_added_by_hand_is_in_it():
    settings = {"a": {"MaxJobs": "3"}, "b": {"Parent": "a"}}
    former, live = site("a||", "b||", "b|ada|", **settings), site("a||", "b||", "b|ada|", "b|bob|", **settings)
    review = reviewed(former, NOTHING, live)
    assert texts(review.commands)[1:] == ["delete user where name=ada"]
    assert [text.partition(",")[0] for text in review.kept] == ["the account a", "the account b"]


@pytest.mark.parametrize("prunes", [False, True])
@pytest.mark.parametrize(
    "uses",
    [
        *(
            {"named": former_accounts.named_by("partition", {"p": {key: "x,Long"}})}
            for key in ("QOS", "AllowQos", "DenyQos")
        ),
        {"jobs": [surveys.job(qos="long")]},
        {"elsewhere": set()},
    ],
)
def test_a_qos_that_is_in_use_is_never_deleted(uses, prunes):
    assert texts(reviewed(site(qos=["long"]), NOTHING, prunes=prunes).commands) == ["delete qos where name=long"]
    assert not reviewed(site(qos=["long"]), NOTHING, uses=uses, prunes=prunes).commands


@pytest.mark.parametrize("own", ["long,normal", "+long"])
def test_a_qos_stays_while_an_account_that_was_made_by_hand_names_it(own):
    live = site("own||", qos=["long", "short"], own={"QOS": own})
    assert texts(reviewed(site(qos=["long", "short"]), NOTHING, live).commands) == ["delete qos where name=short"]


@pytest.mark.parametrize("fields", [{"AllowAccounts": "a"}, {"Accounts": "-a"}, {"Users": "ada"}])
def test_an_account_stays_while_a_partition_or_a_reservation_needs_it(fields):
    uses = {"named": former_accounts.named_by("reservation", {"r": fields})}
    assert "delete account where name=a" not in texts(reviewed(site("a||", "a|ada|"), NOTHING, uses=uses).commands)


def test_a_limit_that_was_changed_by_hand_since_is_the_sites():
    former = {**NOTHING, "qos": {"normal": {"MaxWall": "60", "Priority": "5"}}}
    live = {**NOTHING, "qos": {"normal": {"MaxWall": "01:00:00", "Priority": "6"}}}
    assert texts(reviewed(former, NOTHING, live).commands) == ["modify qos where name=normal set MaxWall=-1"]


@pytest.mark.parametrize("prunes", [False, True])
def test_root_and_slurm_user_keep_their_privileges(prunes):
    admin = {"AdminLevel": "Administrator"}
    former = site("a||", "a|root|", "a|slurm|", root=admin, slurm=admin)
    assert texts(reviewed(former, site("a||"), slurm_user="slurm", prunes=prunes).commands) == [
        "modify user where name=root set DefaultAccount=root",
        'delete user where name=root account=a partition=""',
    ]


def test_what_another_cluster_gave_a_leaver_stays():
    live = site("a||", "a|ada|", ada={"AdminLevel": "Operator"})
    review = reviewed(site("a||", "a|ada|"), site("a||"), live, {"elsewhere": {"ada"}})
    assert "AdminLevel" not in " ".join(texts(review.commands))
    assert review.undeclared_privileges() == ["ada is Operator"]


def test_the_record_tells_who_would_lose_access_while_slurmdbd_is_stopped():
    former = {**site("a||", "a|ada|", "a|bob|", "a|cy|"), "barred": {"a|cy|": {}}}
    notes = sacctmgr.notes(plain_request("c", site("a||", "a|ada|")), former, None)
    assert (notes["users"], notes["leavers"]) == (2, ["bob"])


def test_no_rollback_follows_a_removal(accounting):
    observed = surveys.converged(surveys.plan(accounting, surveys.bare_cluster()), "24.11.5")
    command = {"verb": "delete", "entity": "qos", "names": ["long"], "where": [], "settings": []}
    observed["ctl"]["controller"].update(has_declared_accounts=True, account_commands=[command])
    accounting.write("group_vars/all.yml", "slurm_config: {KillWait: 41}")
    run = Simulation(accounting, observed, answers={("Record the change", "ctl"): {"error": "No."}})
    assert "record_accounts" not in run.one("Verify the change", "ctl").steps
    assert "record_accounts" in run.one("Record the change", "ctl").steps
    assert "Restore the controllers" not in run.stages()


OVERRIDING = {"GrpSubmitJobs": "90", "MaxSubmitJobsPerUser": "9"}


def busy_leaver(qos, enforced="associations limits qos", used="normal", account=None, recurring=(), **request):
    former = site("a||", "a|ada|", a={"QOS": "normal,x", **(account or {})}) | {"qos": {"normal": {}, "x": {}, **qos}}
    declared = {**former, "association": {"a||": former["association"]["a||"]}, "user": {}}
    uses = {"jobs": [surveys.job(number="7", user="ada", account="a", qos=used)], "recurring": recurring}
    return reviewed(former, declared, uses=uses, enforced=enforced.split(), **request)


@pytest.mark.parametrize(
    ("case", "edit", "is_open"),
    [
        ({"qos": {"x": {"GrpSubmitJobs": "9"}}}, "", False),
        ({"qos": {"x": {**OVERRIDING, "GrpSubmitJobs": "0"}}}, "", False),
        ({"qos": {"x": OVERRIDING}}, "QOS=normal", False),
        ({"qos": {"x": OVERRIDING}, "account": {"DefaultQOS": "x"}}, "QOS=normal DefaultQOS=normal", False),
        ({"qos": {"x": OVERRIDING}, "used": "x"}, "", True),
        ({"qos": {"x": OVERRIDING}, "enforced": "associations limits"}, "", True),
        ({"qos": {"p": OVERRIDING}, "partition_qos": ["", "p"]}, "QOS=normal", True),
        (
            {"qos": {"p": {"GrpSubmitJobs": "9"}, "x": {"MaxSubmitJobsPerAccount": "9"}}, "partition_qos": ["p"]},
            "QOS=normal",
            False,
        ),
        ({"qos": {}, "enforced": "associations qos"}, "QOS=normal", True),
        ({"qos": {}, "enforced": "associations"}, "", True),
        ({"qos": {}, "enforced": ""}, "", False),
    ],
)
def test_a_way_past_the_bar_is_closed_or_else_named(case, edit, is_open):
    review = busy_leaver(**case)
    assert "".join(text.partition(" set ")[2] for text in texts(review.tightening())) == edit
    assert review.unbarred_users == ({"ada"} if is_open else set())
    assert ("QOS" in review.record()["barred"]["a|ada|"]) == bool(edit)


def test_a_leavers_scrontab_is_disabled_and_a_movers_is_submitted_again():
    (command,) = busy_leaver({}, recurring={"7"}).tightening(only_shut_out=True)
    assert (command["verb"], command["names"], command["where"]) == ("disable", ["ada"], ["7"])
    uses = {"jobs": [surveys.job(number="7", user="ada", account="a")], "recurring": {"7"}}
    review = reviewed(site("a||", "a|ada|"), site("a||", "b||", "b|ada|"), uses=uses)
    assert ([each["verb"] for each in review.tightening()], review.tightening(only_shut_out=True)) == (["renew"], [])


def test_no_line_is_longer_than_sacctmgr_reads():
    names = [f"{'n' * 30}{number}" for number in range(1000)]
    command = {
        "verb": "add",
        "entity": "account",
        "names": names,
        "where": [],
        "settings": ["Comment=" + "ü" * 900],
    }
    parts = list(sacctmgr_prompt.parts([command]))
    assert [name for part in parts for name in part["names"]] == names
    assert max(len(command_text(part).encode()) for part in parts) < 4095


def roster(**parts):
    return {**members.empty_roster(), **parts}


def test_a_suspension_bars_every_association_and_its_end_puts_back_what_was_there():
    former, live = site("a||", "a|ada|"), site("a||", "a|ada|", "root|ada|")
    live["association"]["root|ada|"]["MaxSubmitJobs"] = "3"
    declared = site("a||", "a|ada|")
    declared["association"]["a|ada|"].update(former_accounts.BAR)
    review = reviewed(former, declared, live, roster=roster(suspended=["ada"]))
    assert [command["where"][1] for command in review.before_verifying] == ["account=root", "account=a"]
    assert (review.leavers, review.removals) == (set(), [])
    record = review.record()
    for key in ("a|ada|", "root|ada|"):
        live["association"][key].update(former_accounts.BAR)
    again = reviewed(record, declared, live, roster=roster(suspended=["ada"]))
    assert (again.commands, again.record(), again.users) == ([], record, {"ada"})
    assert texts(reviewed(record, former, live).commands) == [
        'modify user where name=ada account=a partition="" set GrpSubmitJobs=-1 MaxSubmitJobs=-1',
        'modify user where name=ada account=root partition="" set GrpSubmitJobs=-1 MaxSubmitJobs=3',
    ]


def coordinated(**roles):
    accounts = site("a||", "b||", "a|ada|", "a|bob|", b={"Parent": "a"})
    return {**accounts, "account": {name: {"Coordinators": roles[name]} if name in roles else {} for name in "ab"}}


def test_a_role_is_taken_before_the_verification_and_given_after_it():
    review = reviewed(coordinated(a="ada"), coordinated(b="ada,ghost"), coordinated(a="ada,bob", b="ada,bob"))
    assert texts(review.before_verifying) == ["delete coordinator where name=ada account=a"]
    assert texts(review.after_verifying) == ["add coordinator name=ada account=b"]
    assert review.undeclared_privileges() == ["bob coordinates a"]


def test_a_role_that_one_further_up_hides_goes_once_it_shows():
    record = reviewed(coordinated(b="ada"), coordinated(), coordinated(a="ada", b="ada")).record()
    later = reviewed(record, coordinated(), coordinated(b="ada"))
    assert texts(later.commands) == ["delete coordinator where name=ada account=b"]


@pytest.mark.parametrize(("declared", "count"), [({}, 0), ({"b": ""}, 1)])
def test_pruning_takes_a_role_only_where_the_account_lists_its_coordinators(declared, count):
    assert len(reviewed(coordinated(), coordinated(**declared), coordinated(b="bob"), prunes=True).commands) == count


def test_a_wckey_that_was_made_by_hand_stays_and_so_does_a_default():
    former, declared = (site("a||", "a|ada|", ada={"WCKeys": keys}) for keys in ("x,y", "y"))
    live = site("a||", "a|ada|", ada={"WCKeys": "x,y,own", "DefaultWCKey": "x"})
    assert texts(reviewed(former, declared, live).after_verifying) == [
        "modify user where name=ada set DefaultWCKey=y",
        "delete user where name=ada wckey=x",
    ]


def test_a_name_that_was_made_by_hand_stays_one_word():
    (text,) = texts(reviewed(NOTHING, site("a||"), site("a||", "a b||"), prunes=True).commands)
    assert text == 'delete account where name="a b"'


def test_the_record_of_the_first_release_opens():
    record = {
        "qos": {"short": {"MaxWall": "04:00:00", "Flags": "DenyOnLimit"}},
        "account": {},
        "user": {"ada": {"AdminLevel": "Operator"}},
        "association": {"physics||": {"QOS": "-1", "Fairshare": "100"}, "physics|ada|": {"MaxJobs": "200"}},
    }
    live = {**record, "association": {key: {"Parent": "root", **row} for key, row in record["association"].items()}}
    live["user"] = {"ada": {"AdminLevel": "Operator", "DefaultAccount": "physics"}}
    review = reviewed(record, NOTHING, live)
    assert (review.leavers, texts(review.removals)[-1]) == ({"ada"}, "delete qos where name=short")


def test_thousands_of_users_take_a_few_lines_and_no_privilege_is_folded_away():
    keys = [*(f"a{number}||" for number in range(250)), *(f"a{number % 250}|u{number}|" for number in range(5000))]
    lines = folded(reviewed(NOTHING, site(*keys, u4999={"AdminLevel": "Operator"})).commands)
    assert (len(lines), max(map(len, lines)) < 200) == (5, True)
    assert "name=u4999 cluster=c set AdminLevel=Operator" in lines[-1]


def test_a_role_that_a_flag_gives_has_no_row_to_delete():
    live = {**site("a||", "a|ada|"), "account": {"a": {"Flags": "UsersAreCoords", "Coordinators": "ada"}}}
    review = reviewed(site("a||", "a|ada|"), site("a||"), live)
    assert not [command for command in review.commands if command["entity"] == "coordinator"]
    assert review.undeclared_privileges() == ["every user of a coordinates it"]


def test_no_setting_is_among_sacctmgrs_arguments(tmp_path):
    program = tmp_path / "sacctmgr"
    program.write_text(f'#!/bin/sh\necho "$@" >{tmp_path}/arguments\ncat >{tmp_path}/input\n')
    program.chmod(0o755)
    commands = reviewed(NOTHING, {**NOTHING, "qos": {"normal": {"Description": "grant 4711"}}}).commands
    sacctmgr_prompt.run_all(Client("slurm.conf", str(tmp_path)), commands)
    assert (tmp_path / "arguments").read_text() == "--immediate\n"
    assert (tmp_path / "input").read_text() == 'modify qos where name=normal set Description="grant 4711"\n'


@pytest.mark.parametrize(
    ("own", "edit"), [({"QOS": "x"}, "DefaultQOS=x"), ({"DefaultQOS": "normal"}, "QOS=+normal"), ({}, "")]
)
def test_a_leavers_qos_hold_up_no_change_of_the_accounts_default(own, edit):
    live = site("a||", "a|ada|", qos=["x", "y"])
    live["association"]["a|ada|"].update(own)
    review = reviewed(live, site("a||", qos=["x", "y"], a={"QOS": "y", "DefaultQOS": "y"}))
    edits = [text.partition(" set ")[2] for text in texts(review.before_verifying)[1:]]
    assert edits == [*filter(None, [edit]), "QOS=y DefaultQOS=y"]


def test_what_an_account_inherits_anew_is_said_again_from_the_top_down():
    keys, below = (
        ("a||", "b||", "c||", "d||"),
        {"c": {"Parent": "b", "MaxJobs": "1"}, "d": {"Parent": "a", "QOS": "+x"}},
    )
    former = site(*keys, b={"Parent": "a"}, **below)
    review = reviewed(former, site(*keys, a={"MaxJobs": "7", "QOS": "y"}, b={"Parent": "a"}, **below))
    assert texts(review.restatements) == [
        "modify account where name=b set MaxJobs=-1 QOS=",
        "modify account where name=d set MaxJobs=-1 QOS=+x",
        "modify account where name=c set QOS=",
    ]


def test_where_sub_accounts_hear_nothing_each_descendant_takes_its_qos_from_its_parent_again():
    keys, below = ("a||", "d||", "d|ada|"), {"d": {"Parent": "a", "QOS": "+x"}}
    review = reviewed(site(*keys, **below), site(*keys, a={"QOS": "y"}, **below), skips_sub_accounts=True)
    said = [(text.split()[1], text.partition(" set ")[2]) for text in texts(review.restatements)]
    assert said == [("account", "QOS="), ("account", "QOS=+x"), ("user", "QOS=")]


def test_a_suspension_of_a_name_that_nobody_has_is_noted():
    request = {**plain_request("c", NOTHING), "roster": roster(suspended=["no-such-user"])}
    assert sacctmgr.notes(request, {}, None)["unknown"] == ["no-such-user"]
