"""What a plan and diff say of access, and which changes are refused. The scenario `lockouts` asks the real daemons."""

import copy
import json

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts.review import NEW_DATABASE, Review
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.associations import overlaid
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.partitions import Cluster
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import diff, offline
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.site.change import change_stages
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.access_change import SETTINGS
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.consent import consent
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.summary import access_lines, plan_lines
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.stages.survey_requests import for_change

from tests import surveys
from tests.in_process import run_on
from tests.vaults import SECRETS, Secret, write_vaulted
from tests.workload import merged

BASE = {
    "slurm_node_config": {"CPUs": 4, "RealMemory": 8000},
    "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"]},
    "slurm_partitions": {"batch": {"Nodes": "ALL", "Default": True}, "own": {"Nodes": "g1", "AllowAccounts": "bio"}},
    "slurm_qos": {"high": {}},
    "slurm_accounts": {
        "science": {"MaxJobs": 10},
        "physics": {"Parent": "science", "QOS": ["normal", "high"]},
        "bio": {"Parent": "science"},
    },
    "slurm_users": {"ada": {"accounts": ["physics"]}, "bob": {"accounts": ["bio"]}},
}
NO_ACCOUNTS = dict.fromkeys(("slurm_qos", "slurm_accounts", "slurm_users"))
GUEST = {
    "account": {"guests": {}},
    "user": {"cy": {"DefaultAccount": "guests"}},
    "association": {"guests||": {"Parent": "root"}, "guests|cy|": {}},
}
GROUPS = {"lab": ["ada"], "root": ["root"]}
GPUS = {
    "slurm_gres_config": [{"Name": "gpu", "Type": "a100", "File": "/dev/nvidia0"}],
    "slurm_config": {"Licenses": "solver:2"},
}
LUA = {"slurm_files": {"job_submit.lua": {"content": "-- decides"}}}


def accounts(**settings):
    return {"slurm_accounts": settings}


def users(**settings):
    return {"slurm_users": settings}


def config(**settings):
    return {"slurm_config": settings}


def partitions(**settings):
    return {"slurm_partitions": settings}


def everywhere(**settings):
    return partitions(batch=settings, own={"AllowAccounts": None, **settings})


class Site:
    """A converged cluster, whose controller answers as its survey would."""

    def __init__(self, inventory, start=None, by_hand=None, system=surveys.DEBIAN_13, has_database=True):
        self._inventory, self._base = inventory, merged(BASE, start or {})
        inventory.write("database", "[slurm_database]\nctl" if has_database else "")
        self._declare({})
        self._rendering = self._rendered()
        self._surveys = surveys.bare_cluster(system)
        first = self._planned(self._surveys)
        self._surveys = surveys.converged(first, "24.11.5" if system == surveys.DEBIAN_13 else "22.05.8")
        self._rows, self._record = {}, first.accounts and Review(NEW_DATABASE, first.accounts, {}).record()
        built_in = {**NEW_DATABASE, "association": {"root||": {"QOS": "normal"}, "root|root|": {}}}
        if has_database:
            self._rows = overlaid(overlaid(built_in, first.model.accounts), by_hand or {})

    def plan(self, *changes, jobs=(), is_database_up=True):
        self._declare(*changes)
        observed = copy.deepcopy(self._surveys)
        controller = observed["ctl"]["controller"]
        controller["live"]["jobs"] = list(jobs)
        controller["has_declared_accounts"] = bool(self._record)
        facts, unasked = controller["access"], self._planned(observed)
        facts["members"] = {name: GROUPS.get(name) for name in self._allowed_groups(unasked)}
        if not is_database_up:
            controller.update(account_commands=None, recorded_accounts=self._record)
        elif self._rows:
            facts.update(accounts=self._rows, names={each: list(self._rows[each]) for each in ("account", "qos")})
            if unasked.accounts and (commands := Review(self._rows, unasked.accounts, self._record or {}).commands):
                controller.update(account_commands=commands, recorded_accounts=self._record or {})
        return self._planned(observed)

    def verdict(self, *changes, **options):
        self.plan(*changes, **options)
        found = [each for each in self.findings if each.code in ("users-locked-out", "users-stopped")]
        self.said = " ".join(each.message for each in found)
        return "".join("refused" if each.severity == "error" else "named" for each in found)

    def diff(self, *changes):
        self._declare(*changes)
        lines = diff.diff_lines(*self._rendered(), *self._rendering[1:])
        return [line for line in lines if line.startswith("access: ")]

    def further_surveys(self, *changes):
        self._declare(*changes)
        return for_change(self._planned({host: {**each, "was_asked": False} for host, each in self._surveys.items()}))

    def _declare(self, *changes):
        declared = self._base
        for change in changes:
            declared = merged(declared, change)
        write_vaulted(self._inventory, declared, "inline")

    def _planned(self, observed):
        run = run_on(self._inventory.folder, secrets=SECRETS)
        planner = surveys.planner(run, observed)
        assert planner.plans, planner.findings(check_mode=False)
        self.findings = run.secrets.hidden_findings(planner.findings(check_mode=False))
        return planner.plans[0]

    def _rendered(self):
        (desired,), _ = offline.offline_clusters(run_on(self._inventory.folder, secrets=SECRETS))
        return desired, diff.outline(desired), offline.compared_files(desired.model)

    def _allowed_groups(self, plan):
        both = (*plan.meaning.partitions.values(), *plan.observed.verified.partitions.values())
        return {each.settings["AllowGroups"] for each in both if "AllowGroups" in each.settings}


@pytest.mark.parametrize(
    ("change", "verdict", "words"),
    [
        (accounts(science={"MaxJobs": 0}), "refused", "ada, bob, no job can start: MaxJobs=0 on the account science"),
        (accounts(root={"GrpTRES": "cpu=0"}), "refused", "AssocGrpCpuLimit"),
        (accounts(science={"GrpSubmitJobs": 0}), "refused", "GrpSubmitJobs=0"),
        ({"slurm_qos": {"normal": {"MaxJobsPerUser": 0}}}, "refused", "MaxJobsPerUser=0 on the QOS normal"),
        ({**accounts(science={"MaxWall": 60}), **everywhere(DefaultTime=120)}, "refused", "MaxWall"),
        (partitions(batch={"AllowQos": "high"}), "refused", "AllowQos=high"),
        (partitions(batch={"DefMemPerCPU": 9000}), "refused", "too few nodes"),
        (partitions(batch={"AllowGroups": "labb"}), "refused", "AllowGroups=labb"),
        (config(MaxMemPerNode=1, DefMemPerCPU=100), "refused", "MaxMemPerNode=1"),
        # Nothing that is plainly meant excuses the rest.
        ({**users(ada={"suspended": True}), **accounts(bio={"MaxJobs": 0})}, "refused", "for bob,"),
        ({**partitions(batch={"State": "DOWN"}), **accounts(science={"MaxJobs": 0})}, "refused", "MaxJobs=0"),
        (accounts(bio={"MaxSubmitJobs": 0}), "named", "for bob, no job"),
        (users(ada={"MaxJobs": 0}), "named", "MaxJobs=0 on ada in physics"),
        (users(cy={"accounts": ["bio"], "MaxJobs": 0}), "named", "for cy,"),
        (partitions(batch={"AllowAccounts": "physics"}), "named", "for bob, no job that is submitted without options"),
        (partitions(batch={"AllowGroups": "lab"}), "named", "for bob,"),
        (everywhere(State="DOWN"), "named", "State=DOWN"),
        (everywhere(State="INACTIVE"), "named", "State=INACTIVE"),
        (everywhere(AllowGroups="root"), "named", "AllowGroups=root"),
        (everywhere(RootOnly=True), "named", "RootOnly"),
        ({"slurm_node_config": {"State": "DRAIN"}}, "named", "ada, bob"),
        ({"slurm_qos": {"normal": {"MinTRES": "cpu=2"}}}, "named", "MinTRES"),
        ({**partitions(batch={"AllowQos": "high"}), "slurm_proof_job": "--qos=high"}, "named", "AllowQos=high"),
        ({**accounts(science={"MaxJobs": 0}), "slurm_allow_lockout": True}, "named", "slurm_allow_lockout permits"),
        ({**partitions(batch={"AllowQos": "high"}), **LUA}, "named", "cannot be known"),
        ({**accounts(science={"MaxJobs": 0}), **LUA}, "refused", "MaxJobs=0"),
        (users(ada={"suspended": True}, bob={"suspended": True}), "", ""),
        (users(ada=None, bob=None), "", ""),
        (users(ada=None), "", ""),
        (accounts(science={"MaxJobs": 1}), "", ""),
        (partitions(own={"State": "DOWN"}), "", ""),
        (config(AccountingStorageEnforce=None), "", ""),
    ],
)
def test_a_change_that_stops_everybody_is_refused_unless_it_plainly_asks_for_that(inventory, change, verdict, words):
    site = Site(inventory)
    assert (site.verdict(change), words in site.said) == (verdict, True), site.said


def test_the_refusal_points_at_the_line_of_the_limit(inventory):
    site = Site(inventory)
    inventory.write("group_vars/cpu.yml", "slurm_accounts:\n  science:\n    Fairshare: 1\n    GrpJobs: 0")
    site.plan()
    assert [(each.file[-7:], each.line) for each in site.findings if each.severity == "error"] == [("cpu.yml", 4)]


def test_a_user_who_was_added_by_hand_counts(inventory):
    site = Site(inventory, by_hand=GUEST)
    assert site.verdict(accounts(science={"MaxJobs": 0})) == "named"
    assert (site.verdict(accounts(root={"GrpJobs": 0})), "ada, bob, cy" in site.said) == ("refused", True)


def test_where_no_plain_job_ever_started_the_other_jobs_are_judged(inventory):
    site = Site(inventory, partitions(batch={"AllowQos": "high"}))
    assert site.verdict(accounts(science={"MaxJobs": 5})) == ""
    assert site.verdict(accounts(bio={"MaxJobs": 0})) == "named"
    assert site.verdict(accounts(science={"MaxJobs": 0})) == "refused"


def test_the_only_user_of_the_default_partition_is_not_everybody(inventory):
    site = Site(inventory, {**partitions(batch={"AllowAccounts": "physics"}), **users(cy={"accounts": ["bio"]})})
    assert site.verdict(users(ada={"MaxJobs": 0})) == "named"


def test_enforcing_associations_is_refused_only_where_nobody_has_one(inventory):
    unenforced, enforcing = config(AccountingStorageEnforce=None), config(AccountingStorageEnforce="associations")
    assert Site(inventory, unenforced).verdict(enforcing) == ""
    assert Site(inventory, {**unenforced, **NO_ACCOUNTS}, GUEST).verdict(enforcing) == ""
    assert Site(inventory, {**unenforced, **NO_ACCOUNTS}).verdict(enforcing) == "refused"
    assert Site(inventory, {**unenforced, **NO_ACCOUNTS}).verdict(enforcing, is_database_up=False) == ""


def test_while_slurmdbd_is_down_the_declared_users_are_judged(inventory):
    site = Site(inventory)
    assert site.verdict(accounts(science={"MaxJobs": 0}), is_database_up=False) == "refused"
    assert site.verdict(is_database_up=False) == site.verdict(users(ada=None, bob=None), is_database_up=False) == ""


def test_a_cluster_without_a_database_is_guarded_too(inventory):
    start = {**NO_ACCOUNTS, **config(AccountingStorageEnforce=None), **partitions(own=None)}
    site = Site(inventory, start, has_database=False)
    assert site.verdict(partitions(batch={"MaxNodes": 0})) == "refused"
    assert access_lines(site.plan(partitions(batch={"AllowGroups": "lab"}))) == [
        "access: every user in no allowed group loses the partition batch"
    ]
    assert access_lines(site.plan(partitions(new={"Nodes": "c1"}))) == ["access: every user gains the partition new"]


@pytest.mark.parametrize(
    ("change", "codes"),
    [({}, []), (users(ada=None, bob=None), []), (accounts(science={"MaxJobs": 0}), ["users-stopped"])],
)
def test_a_first_install_locks_nobody_out(inventory, change, codes):
    inventory.write("database", "[slurm_database]\nctl")
    plan = surveys.plan(inventory, surveys.bare_cluster(), all=json.dumps(merged(BASE, change)))
    assert (plan.errors, list(plan.warnings), access_lines(plan)) == ({}, codes, [])


@pytest.mark.parametrize(
    ("job", "change", "words"),
    [
        ({"qos": "high"}, accounts(physics={"QOS": ["normal"]}), "InvalidQOS"),
        ({"qos": "high"}, accounts(physics={"QOS": ["-normal", "+high"]}), ""),
        ({}, accounts(physics={"QOS": ["normal"]}), ""),
        ({"id": "7+0"}, config(SchedulerType="sched/builtin"), "heterogeneous"),
        ({}, config(SchedulerType="sched/builtin"), ""),
        ({"time_limit": "2:00:00"}, users(ada={"MaxWall": 60}), "on ada in physics"),
        # Rows stay for as long as they have jobs.
        ({}, users(ada=None), ""),
        ({}, users(ada={"suspended": True}), ""),
        ({}, users(ada={"accounts": ["bio"]}), ""),
    ],
)
def test_a_pending_job_is_named_where_a_change_of_accounts_strands_it(inventory, job, change, words):
    site = Site(inventory)
    site.plan(change, jobs=[surveys.job(**{"nodes": "", "account": "physics", "qos": "normal", **job})])
    found = "".join(each.message for each in site.findings if each.code == "jobs-stranded")
    assert (bool(found), words in found) == (bool(words), True), found


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        (config(KillWait=9), []),
        (accounts(bio={"Description": "life", "Fairshare": 5}), []),
        ({"slurm_nodes": {"x1": {"CPUs": 4, "RealMemory": 8000}}}, []),
        (accounts(science={"MaxJobs": 4}), ["for ada, bob, MaxJobs 10 -> 4 on the account science"]),
        (accounts(science={"MaxJobs": None}), ["for ada, bob, MaxJobs=10 on the account science no longer holds"]),
        (accounts(bio={"QOS": ["+high"]}), ["bob gains the QOS high"]),
        (accounts(physics={"QOS": None}), ["ada loses the QOS high"]),
        (partitions(own={"AllowAccounts": "physics"}), ["ada gains the partition own", "bob loses the partition own"]),
        (users(ada={"AdminLevel": "Operator"}), ["ada gains the privilege Operator"]),
        (accounts(bio={"Coordinators": ["bob"]}), ["bob gains the role of coordinator in bio"]),
        (users(ada={"suspended": True}), ["for ada, Slurm accepts no new job, because of a suspension"]),
        (partitions(batch={"AllowAccounts": "all", "AllowQos": "All", "AllowGroups": "all"}), []),
        (users(bob=None), ["bob loses the account bio; the partitions batch, own; the QOS normal"]),
        (
            accounts(physics={"DefaultQOS": "high"}),
            ["for ada, a job without options runs in the QOS high, not normal"],
        ),
    ],
)
def test_the_plan_and_diff_say_the_same_of_access(inventory, change, lines):
    site = Site(inventory)
    assert access_lines(site.plan(change)) == site.diff(change) == [f"access: {line}" for line in lines]


def test_the_plan_says_that_a_submit_filter_cannot_be_known(inventory):
    site = Site(inventory, LUA)
    assert "cannot be known" in access_lines(site.plan(accounts(bio={"QOS": ["+high"]})))[-1]
    assert not access_lines(site.plan(partitions(batch={"PriorityTier": 2})))


def test_jobs_that_many_limits_strand_take_a_few_warnings(inventory):
    site = Site(inventory, users(**{f"u{number}": {"accounts": ["bio"]} for number in range(20)}))
    jobs = [surveys.job(str(n), user=f"u{n}", nodes="", account="bio", time_limit="2:00:00") for n in range(20)]
    site.plan(users(**{f"u{number}": {"MaxWall": 60} for number in range(20)}), jobs=jobs)
    assert [each.code for each in site.findings] == ["jobs-stranded"] * 6
    assert "AssocMaxWallDurationPerJobLimit" in site.findings[-1].message


def test_diff_says_whom_a_change_stops_also_on_unmeasured_nodes_and_in_unix_groups(inventory):
    site = Site(inventory, {"slurm_node_config": None, **accounts(bio={"unix_groups": ["lab"]})})
    assert "for the members of lab, bob, no job can start" in site.diff(accounts(bio={"MaxJobs": 0}))[-1]
    assert not site.diff(config(DefMemPerCPU=2000))
    assert not [line for line in site.diff(accounts(bio={"MaxTRES": "mem=4G"})) if "start" in line]


def test_many_users_take_a_few_lines(inventory):
    def site_of(limit, count):
        return {
            **accounts(**{f"a{number}": {"MaxJobs": limit + number} for number in range(count)}),
            **users(
                **{f"u{n}": {"accounts": [f"a{n % count}"], "MaxSubmitJobs": limit + n} for n in range(count * 10)}
            ),
        }

    lines = access_lines(Site(inventory, site_of(10, 20)).plan(site_of(500, 30)))
    assert len(lines) <= 12 and max(map(len, lines)) < 240, lines
    assert any("220 users" in line and "gain" in line for line in lines)


@pytest.mark.parametrize(
    "change",
    [
        accounts(science={"MaxJobs": Secret("73")}),
        accounts(science={"GrpTRES": {"mem": Secret("73M")}}),
        accounts(science={"GrpTRES": Secret("gres/gpu=73")}),
        users(**{f"u{number}": {"accounts": ["bio"], "MaxTRES": {"mem": Secret("73M")}} for number in range(9)}),
        users(ada={"AdminLevel": Secret("Operator")}),
    ],
)
def test_a_vaulted_value_is_in_no_line_and_no_finding(inventory, change):
    site = Site(inventory, users(**{f"u{number}": {"accounts": ["bio"]} for number in range(9)}))
    said = f"{access_lines(site.plan(change))} {[each.message for each in site.findings]} {site.diff(change)}"
    assert ("(hidden)" in said, "73" in said, "Operator" in said) == (True, False, False), said


def test_the_plans_id_does_not_depend_on_the_queue(inventory):
    site, job = Site(inventory), surveys.job(nodes="", account="physics", qos="high")
    plans = [site.plan(accounts(physics={"QOS": ["normal"]}), jobs=jobs) for jobs in ([], [job])]
    assert len({consent([(plan, [])], check_mode=True).plan_id for plan in plans}) == 1


def test_the_database_is_read_only_where_access_can_change(inventory):
    site = Site(inventory, {**NO_ACCOUNTS, **partitions(own=None)})
    assert site.further_surveys() == site.further_surveys(config(KillWait=9)) == {}
    assert [each["access"] for each in site.further_surveys(partitions(batch={"MaxTime": 9})).values()] == [True]
    assert not Site(inventory).further_surveys(config(KillWait=9))["ctl"]["access"]


def test_every_setting_that_decides_on_a_plain_job_counts_as_a_change_of_access(inventory, monkeypatch):
    site, read, text = Site(inventory), set(), Cluster.text
    monkeypatch.setattr(Cluster, "text", lambda self, name: read.add(name) or text(self, name))
    site.plan(partitions(batch={"TRESBillingWeights": "cpu=2"}), jobs=[surveys.job(nodes="", account="physics")])
    assert read - {"JobSubmitPlugins", "CliFilterPlugins"} <= set(SETTINGS)


@pytest.mark.parametrize(
    ("settings", "severity", "on_22_05"),
    [
        ({"AllowAccounts": "bioo"}, "error", "warning"),
        ({"AllowAccounts": "bio,physcis"}, "warning", "warning"),
        ({"AllowAccounts": None, "DenyAccounts": "gests"}, "error", "error"),
        ({"DenyAccounts": "gests"}, "", ""),
        ({"DenyQos": "hihg"}, "error", "error"),
        ({"AllowQos": "hihg"}, "warning", "warning"),
        ({"QOS": "hihg"}, "error", "error"),
        ({"AllowGroups": "labb"}, "warning", "warning"),
        ({"AllowAccounts": "Guests", "AllowQos": "normal,HIGH", "AllowGroups": "lab"}, "", ""),
    ],
)
def test_a_name_that_would_admit_more_people_is_an_error(inventory, settings, severity, on_22_05):
    for system, expected in ((surveys.DEBIAN_13, severity), (surveys.DEBIAN_12, on_22_05)):
        site = Site(inventory, by_hand=GUEST, system=system)
        site.plan(partitions(own=settings))
        assert "".join(f.severity for f in site.findings if f.code in ("accounts-invalid", "name-unknown")) == expected


def test_a_new_name_that_cannot_be_checked_must_be_declared(inventory):
    site = Site(inventory, partitions(batch={"DenyAccounts": "guests"}), by_hand=GUEST)
    for change, severities in (({}, ["warning"]), (partitions(own={"AllowAccounts": "xyz"}), ["warning", "error"])):
        site.plan(change, is_database_up=False)
        assert [each.severity for each in site.findings] == severities


def test_a_deleted_account_may_stay_on_a_deny_list(inventory):
    site = Site(inventory, partitions(batch={"DenyAccounts": "alumni"}))
    site.plan(config(KillWait=9))
    assert [(each.severity, each.code) for each in site.findings] == [("warning", "name-unknown")]


def test_a_default_qos_is_judged_with_the_lists_in_the_database(inventory):
    change, given = accounts(bio={"DefaultQOS": "high"}), {"association": {"root||": {"QOS": "normal,high"}}}
    for by_hand, codes in ((None, ["accounts-invalid"]), (given, [])):
        site = Site(inventory, by_hand=by_hand)
        site.plan(change)
        assert [each.code for each in site.findings if each.severity == "error"] == codes


@pytest.mark.parametrize(("system", "severity"), [(surveys.DEBIAN_12, "warning"), (surveys.DEBIAN_13, "error")])
def test_only_a_newer_slurmdbd_refuses_a_new_user_without_the_default_qos(inventory, system, severity):
    site = Site(inventory, accounts(physics={"DefaultQOS": "high"}), system=system)
    site.plan(users(cy={"accounts": ["physics"], "QOS": ["normal"]}))
    assert [(each.severity, each.code) for each in site.findings] == [(severity, "accounts-invalid")]


@pytest.mark.parametrize(
    ("change", "finding", "words"),
    [
        (partitions(batch={"QOS": "hihg"}), "warning name-unknown", "Did you mean high?"),
        (partitions(own={"AllowQos": "hihg"}), "warning name-unknown", "Did you mean high?"),
        (partitions(own={"AllowAccounts": "physcis"}), "warning name-unknown", "Did you mean physics?"),
        (users(cy={"accounts": {"bio": {"Partition": "onw"}}}), "warning name-unknown", "partition onw"),
        (accounts(bio={"DefaultQOS": "high"}), "warning accounts-invalid", "slurmdbd refuses"),
        (
            {**accounts(physics={"DefaultQOS": "high"}), **users(ada={"QOS": ["-high"]})},
            "warning accounts-invalid",
            "the user ada",
        ),
        (
            {**everywhere(QOS="high"), "slurm_qos": {"high": {"Flags": "Relative"}}},
            "error accounts-invalid",
            "Relative",
        ),
        ({**GPUS, **accounts(bio={"GrpTRES": "gres/gpu:a10=1"})}, "warning value-ignored", "gres/gpu:a100?"),
        ({**GPUS, **accounts(bio={"GrpTRES": "license/solvr=1"})}, "warning value-ignored", "license/solver?"),
        ({**GPUS, **accounts(bio={"GrpTRES": "gres/gpu:a100=1,license/solver=1,license/far@db=1"})}, "", ""),
        (accounts(science={"MaxJobs": 0}), "warning users-stopped", "MaxJobs=0"),
        (accounts(bio={"Fairshare": 20}), "warning setting-ineffective", "PriorityWeightFairshare"),
        (users(ada={"Priority": 20}), "warning setting-ineffective", "PriorityWeightAssoc"),
        (users(ada={"MaxJobsAccrue": 2}), "warning setting-ineffective", "PriorityWeightAge"),
        ({"slurm_qos": {"high": {"Priority": 9}}}, "warning setting-ineffective", "PriorityWeightQOS"),
        ({"slurm_qos": {"high": {"Preempt": "normal"}}}, "warning setting-ineffective", "preempt/qos"),
        ({"slurm_qos": {"high": {"UsageThreshold": 0.5}}}, "warning setting-ineffective", "EnforceUsageThreshold"),
        (config(AccountingStorageEnforce=["limits"]), "warning setting-ineffective", "qos in AccountingStorageEnforce"),
        ({**accounts(bio={"Fairshare": 20}), **config(PriorityWeightFairshare=100)}, "", ""),
        ({"slurm_qos": {"high": {"Priority": 9}}, **config(PreemptType="preempt/qos", PreemptMode="CANCEL")}, "", ""),
        ({**accounts(bio={"Fairshare": 1, "MaxJobs": 0}), "slurm_qos": {"high": {"Priority": 0}}}, "", ""),
        ({**NO_ACCOUNTS, **partitions(batch={"QOS": "by_hand"})}, "", ""),
    ],
)
def test_what_the_inventory_alone_shows(inventory, change, finding, words):
    inventory.write("database", "[slurm_database]\nctl")
    found = inventory.render(all=json.dumps(merged(BASE, change))).findings
    assert "".join(f"{each.severity} {each.code}" for each in found) == finding, found
    assert all(words in each.message and each.line for each in found), found


def test_a_partitions_qos_does_nothing_without_a_database(inventory):
    found = inventory.render(all=json.dumps(partitions(batch={"Nodes": "ALL", "QOS": "short"})))
    assert "without slurmdbd" in found.only("setting-ineffective")


def test_a_budget_that_stops_jobs_without_a_time_limit_names_the_missing_default_time(inventory):
    site = Site(inventory, config(AccountingStorageEnforce=["limits", "qos", "safe"]))
    budget = accounts(science={"GrpTRESMins": {"cpu": 600000}})
    assert site.verdict(budget) == "refused"
    assert "without a DefaultTime" in site.said
    assert site.verdict(budget, everywhere(DefaultTime="01:00:00")) == ""


@pytest.mark.parametrize(("system", "load"), [(surveys.DEBIAN_13, "reconfigure"), (surveys.DEBIAN_12, "restart")])
def test_slurmctld_starts_anew_once_more_after_it_has_created_a_tres(inventory, system, load):
    site = Site(inventory, config(Licenses={"old": 1}, AccountingStorageTRES=["license/old"]), system=system)

    def loads(tracked):
        plan = site.plan(config(Licenses={"new": 1}, AccountingStorageTRES=tracked))
        assert any("a second time" in line for line in plan_lines(plan)) == bool(tracked)
        stages = change_stages(plan)
        return [step["do"] for stage in stages for step in stage.requests.get("ctl", {}).get("steps", ())].count(load)

    assert (loads(["license/old", "license/new"]), loads([])) == (2, 1)
