"""What slurm_accounts, slurm_users and slurm_qos take, and what they refuse before any host is asked."""

import random
import re

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.accounts import account_commands, settings
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import ALWAYS, version_text

from tests.generated import assert_current
from tests.playbooks import ROOT

BASE = """
slurm_config: {AccountingStorageEnforce: [limits, qos]}
slurm_qos: {high: {}, low: {}}
slurm_accounts: {a: {}, b: {}}
"""


@pytest.fixture
def render(inventory):
    """Renders an upper layer, and perhaps one between it and BASE."""
    inventory.write("database", "[slurm_database]\nctl")
    return lambda upper, lower="{}": inventory.render(all=BASE, slurm_controller=lower, slurm_database=upper)


def declared(rendering):
    assert [found for found in rendering.findings if found.code == "accounts-invalid" or "layer" in found.code] == []
    return rendering.models[0].accounts


@pytest.mark.parametrize(
    ("lower", "upper", "own"),
    [
        ("{}", "{QOS+: [high]}", "+high"),
        ("{}", "{QOS+: high, QOS-: [normal]}", "+high,-normal"),
        ("{QOS+: [high, low]}", "{QOS-: [low]}", "+high,-low"),
        ("{QOS: ['-low']}", "{QOS+: [high]}", "-low,+high"),
        ("{QOS: [normal]}", "{QOS+: [high]}", "normal,high"),
        ("{QOS: [normal, High]}", "{QOS-: [high]}", "normal"),
        ("{QOS+: [high]}", "{QOS: [low]}", "low"),
        ("{QOS: [low]}", "{QOS: null, QOS+: [high]}", "+high"),
    ],
)
def test_a_list_of_qos_that_no_layer_gives_is_the_parents(render, lower, upper, own):
    accounts = declared(render(f"slurm_accounts: {{a: {upper}}}", f"slurm_accounts: {{a: {lower}}}"))
    assert accounts["association"]["a||"]["QOS"] == own


def test_a_relative_list_changes_the_nearest_one(render):
    text = """
slurm_accounts: {root: {QOS+: [low]}}
slurm_users: {ada: {QOS: [low], accounts: {a: {QOS+: [high]}}}, bo: {QOS+: [low], accounts: {a: {QOS+: [high]}}}}
"""
    rows = declared(render(text))["association"]
    assert [rows[key]["QOS"] for key in ("root||", "a|ada|", "a|bo|")] == ["low,normal", "low,high", "+low,+high"]


def test_one_relative_list_becomes_any_other_without_being_cleared():
    chance, names = random.Random(7), ("w", "x", "y", "z")

    def relative():
        return ",".join(chance.choice("+-") + name for name in chance.sample(names, chance.randint(1, 3)))

    def database(qos):
        rows = {"root||": {"QOS": inherited}, "a||": {"Parent": "root", "QOS": qos}}
        return {"qos": {}, "account": {}, "user": {}, "association": rows}

    for _ in range(300):
        inherited = ",".join(chance.sample(names, 2))
        own, wanted = relative(), database(relative())
        for phase in account_commands.changes("c", database(own), wanted, prunes=False):
            for command, _ in phase:
                items = [*own.split(","), *command.settings[0].removeprefix("QOS=").split(",")]
                own = ",".join({item[1:]: item for item in items}.values())
        now, meant = (settings.effective_qos("a||", each["association"]) for each in (database(own), wanted))
        assert now == meant
        assert not any(account_commands.changes("c", database(own), wanted, prunes=False))


@pytest.mark.parametrize(
    ("lower", "upper", "rows"),
    [
        ("{}", "{accounts: [b, a]}", {"b": {}, "a": {}}),
        ("{}", "{accounts: a}", {"a": {}}),
        ("{accounts: [a]}", "{accounts: {a: {MaxJobs: 1}}}", {"a": {"MaxJobs": "1"}}),
        ("{accounts: {a: {MaxJobs: 1}}}", "{accounts+: [a, b]}", {"a": {"MaxJobs": "1"}, "b": {}}),
        ("{accounts: [a, b]}", "{accounts-: [a]}", {"b": {}}),
        ("{accounts: {a: {}}}", "{accounts: [b]}", {"b": {}}),
    ],
)
def test_a_users_accounts_may_be_a_list_in_any_layer(render, lower, upper, rows):
    accounts = declared(render(f"slurm_users: {{ada: {upper}}}", f"slurm_users: {{ada: {lower}}}"))
    assert {key.partition("|")[0]: row for key, row in accounts["association"].items() if "ada" in key} == rows
    assert accounts["user"]["ada"]["DefaultAccount"] == next(iter(rows))


def test_every_name_of_a_limit_is_taken(render):
    text = """
slurm_qos:
  high: {MaxTRESRunMinsPerUser: {cpu: 100000}, MaxTRESRunMinsPA: {cpu: 4}, MaxJobs: 2, PreemptMode: off}
  low: {GrpCPUs: 8, GrpMemory: 1.5T, GrpTRES: {node: 1}}
"""
    assert declared(render(text))["qos"] == {
        "high": {
            "MaxTRESRunMinsPerUser": "cpu=100000",
            "MaxTRESRunMinsPerAccount": "cpu=4",
            "MaxJobsPerUser": "2",
            "PreemptMode": "off",
        },
        "low": {"GrpTRES": "cpu=8,mem=1.5T,node=1"},
    }


def test_a_resource_that_a_limit_names_is_tracked(render):
    text = "slurm_qos: {normal: {MaxTRESRunMinsPerUser: {'gres/gpu:a100': 2, license/solver: 1}}}"
    assert "AccountingStorageTRES=gres/gpu:a100,license/solver" in render(text).lines()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("slurm_qos: {low: {MaxTRESPerUser: {gpu: 2}}}", "Did you mean gres/gpu?"),
        ("slurm_qos: {low: {MaxTRESPerUser: {memory: 4G}}}", "Did you mean mem?"),
        ("slurm_qos: {low: {Flags: [DenyOnLimt]}}", "Did you mean DenyOnLimit?"),
        ("slurm_qos: {low: {PreemptMode: requeu}}", "Did you mean Requeue?"),
        ("slurm_qos: {low: {PreemptMode: [requeue, cancel]}}", "only one of"),
        ("slurm_qos: {low: {PreemptMode: [priority]}}", "needs Slurm 25.05"),
        ("slurm_qos: {low: {UsageFactor: nan}}", "not a valid"),
        ("slurm_qos: {low: {GrpJobs: 3000000000}}", "the most that slurmdbd keeps"),
        ("slurm_qos: {low: {GrpCPUs: 1, GrpTRES: {cpu: 2}}}", "twice"),
        ("slurm_qos: {low: {RawUsage: 0}}", "Do it once"),
        ("slurm_qos: {low: {Preempt: [high]}, high: {Preempt: low}}", "loop"),
        ("slurm_qos: {low: {Preempt: ['+high']}}", "Remove the sign"),
        ("{slurm_qos: {low: {GrpTRES: {ic/x: 1}}}, slurm_config: {AccountingStorageTRES-: [ic/x]}}", "does not track"),
        ("slurm_accounts: {a: {QOS: [normal, '+high']}}", "every item"),
        ("slurm_accounts: {a: {QOS: [high], QOS-: [high]}}", "no QOS is left"),
        ("slurm_accounts: {a: {QOS+: [hihg]}}", "Did you mean high?"),
        ("slurm_accounts: {a: {DefaultQOS: [high, low]}}", "one name"),
        ("slurm_accounts: {a: {Coordinators: ['ada set']}}", "Use letters"),
        ("{slurm_accounts: {a: {Comment: x}}, slurm_version: '22.05'}", "needs Slurm 23.02"),
        ("slurm_users: {ada: {AdminLevel: root, accounts: [a]}}", "It takes None, Operator"),
        ("slurm_users: {ada: {accounts: {a: {Partition: 'p q'}}}}", "cannot take"),
        ("slurm_users: {ada: {MaxJobs: 1}}", "needs `accounts"),
        ("slurm_users: {ada: {suspended: 'no', accounts: [a]}}", "true or false"),
        ("slurm_users: {root: {suspended: true}}", "cannot be suspended"),
        ("{slurm_users: {ada: {suspended: true}}, slurm_config: {AccountingStorageEnforce: qos}}", "enforces limits"),
    ],
)
def test_what_slurm_would_refuse_or_misread_is_an_error_at_its_line(render, text, words):
    finding = render(text).only("accounts-invalid")
    assert re.match(r"slurm_database.yml:1: error: ", finding)
    assert words in finding


def test_a_suspended_user_is_barred_and_holds_no_privilege(render):
    text = "slurm_users: {ada: {suspended: true, AdminLevel: Operator, accounts: {a: {MaxSubmitJobs: 9}}}}"
    accounts = declared(render(text))
    assert accounts["association"]["a|ada|"] == {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}
    assert accounts["user"]["ada"]["AdminLevel"] == ""


@pytest.mark.parametrize("is_suspended", [True, False])
def test_a_user_who_was_added_by_hand_needs_no_account_to_be_suspended(render, is_suspended):
    rendering = render(f"slurm_users: {{zed: {{suspended: {is_suspended}}}}}")
    assert (declared(rendering)["user"], bool(rendering.models[0].roster["suspended"])) == ({}, is_suspended)


HEADINGS = {
    "qos": "In `slurm_qos`",
    "association": "In `slurm_accounts`, in `slurm_users`, and under each of a user's `accounts`",
    "account": "Only in `slurm_accounts`",
    "user": "Only in `slurm_users`",
}
FORMS = {
    settings.NUMBER: "A whole number",
    settings.FRACTION: "A number",
    settings.SECONDS: "Seconds",
    settings.TIME: "A time, in quotes",
    settings.TRES: "Amounts by TRES, such as `{cpu: 64, mem: 500G}`",
    settings.LIST: "A list",
    settings.ROWS: "A list of names",
    settings.GROUPS: "A list of Unix groups",
    settings.WORD: "Text",
}


def since(word, release):
    return f"`{word}`" + (f" (from {version_text(release)})" if release != ALWAYS else "")


def test_the_list_of_settings_is_current():
    page = "docs/account-settings.md"
    lines = [(ROOT / page).read_text().partition("\n## ")[0].rstrip()]
    for entity, heading in HEADINGS.items():
        by_form = {}
        for name, kind in sorted(settings.SETTINGS[entity].items()):
            first = settings.SINCE.get((entity, name), ALWAYS)
            words = settings.WORDS.get((entity, name), {}).items()
            form = ", ".join(since(word, ALWAYS if own == first else own) for word, own in words) or FORMS[kind]
            by_form.setdefault(form + ", or `parent`" * (name == "Fairshare"), []).append(since(name, first))
        lines += ["", f"## {heading}", "", "| Settings | Take |", "|---|---|"]
        lines += [f"| {', '.join(names)} | {form} |" for form, names in by_form.items()]
    shorthands = ", ".join(f"`{name}`" for name in sorted(settings.SHORTHANDS))
    lines += ["", "## Shorthands", "", f"Each of these sets one TRES of a limit above: {shorthands}."]
    assert_current(page, "\n".join(lines) + "\n")
