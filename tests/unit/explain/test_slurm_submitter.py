"""What explain says about one user of Slurm. The model's verdicts themselves are judged by real daemons elsewhere."""

import re
import textwrap

import pytest
from ansible.parsing.splitter import parse_kv
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline.explain import question, slurm_submitter
from ansible_collections.batchyard.cluster.plugins.plugin_utils._offline.page import slurm_access
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations import offline

from tests.in_process import run_on
from tests.playbooks import Inventory
from tests.vaults import SECRETS, WAYS, Secret, leaks, write_vaulted

HOSTS = "[slurm_controller]\nctl\n[cpu]\nc[1:4]\n[gpu]\ng[1:2]\n[slurm_compute:children]\ncpu\ngpu\n"
DATABASE = "[slurm_database]\nctl\n"
SITE = """\
slurm_config:
  AccountingStorageEnforce: [limits, qos]
slurm_node_config: {CPUs: 8, RealMemory: 16000}
slurm_partitions:
  DEFAULT: {MaxTime: "2-00:00:00"}
  batch: {groups: [cpu], Default: true}
  gpu: {groups: [gpu], MaxTime: "12:00:00", AllowGroups: [gpuusers], QOS: gpus}
  bio: {groups: [cpu], AllowAccounts: [biology]}
slurm_qos:
  short: {MaxWall: "04:00:00", LimitFactor: 2}
  gpus:
    MaxTRESPU:
      cpu: 12
      node: 2
slurm_accounts:
  science: {GrpTRES: {cpu: 100}}
  physics: {Parent: science, QOS: [normal, short]}
  biology: {Parent: science, MaxJobs: 200}
slurm_users:
  Ada:
    AdminLevel: Operator
    MaxJobs: 9
    MaxSubmitJobs: 300
    accounts:
      physics: {maxjobs: 200}
  bo: {accounts: {biology: {MaxJobs: 0}}}
  cy: {accounts: {biology: {}}}
"""
NAMES = [f"{each}_submitter{suffix}" for each in ("slurm", "yarn") for suffix in ("", "_groups")]
NAMES.append("slurm_submitter_job")


def site(folder, variables=SITE, hosts=HOSTS + DATABASE):
    inventory = Inventory(folder / "inventory")
    inventory.write("hosts", hosts)
    inventory.write("group_vars/all.yml", variables)
    return inventory


def model_of(inventory):
    (model,), findings = offline.offline_models(run_on(inventory.folder, secrets=SECRETS))
    assert [each for each in findings if each.severity == "error"] == []
    return model


def asked(*options, **others):
    """As Ansible reads these texts after -e."""
    given = {**{name: value for option in options for name, value in parse_kv(option).items()}, **others}
    return question.read_question({name: given.get(name, "") for name in NAMES}, options, given)


def answer(model, user, job="", groups=""):
    submitter = asked(slurm_submitter=user, slurm_submitter_job=job, slurm_submitter_groups=groups).of_slurm
    text = model.secrets.hide(slurm_submitter.answer(model, submitter, model.cluster.inventory.place.file))
    return text.replace("group_vars/all.yml", "")


def rows(text):
    return [re.split(" {2,}", line) for line in text.splitlines()]


def at(written, variables=SITE):
    (line,) = [number for number, text in enumerate(variables.splitlines(), 1) if written in text]
    return f":{line}"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return model_of(site(tmp_path_factory.mktemp("site")))


def test_each_limit_is_listed_once_with_the_jobs_that_it_holds_for_and_its_own_line(model):
    found = rows(answer(model, "ada"))
    start = found.index(["LIMIT", "ON", "HOLDS FOR", "SET AT"]) + 1
    assert sorted(found[start : found.index([""], start)]) == [
        ["GrpTRES=cpu=100", "the account science", "QOS normal", at("science: ")],
        ["GrpTRES=cpu=100 (cpu=200 with LimitFactor)", "the account science", "QOS short", at("science: ")],
        ["MaxJobs=200", "ada in physics", "every job", at("maxjobs")],
        ["MaxSubmitJobs=300", "ada in physics", "every job", at("MaxSubmitJobs")],
        ["MaxTRESPerUser=cpu=12", "the QOS gpus", "partition gpu", at("cpu: 12")],
        ["MaxTRESPerUser=node=2", "the QOS gpus", "partition gpu", at("node: 2")],
        ["MaxTime=12:00:00", "the partition gpu", "partition gpu", at("gpu: {")],
        ["MaxTime=2-00:00:00", "the partition batch", "partition batch", at("DEFAULT")],
        ["MaxWall=04:00:00", "the QOS short", "QOS short", at("short: ")],
    ]
    assert ["MaxJobs=200", "the account biology", "every job", at("biology: {P")] in rows(answer(model, "cy"))


def test_each_right_and_each_closed_partition_has_its_line(model):
    found = {row[0]: row[1:] for row in rows(answer(model, "ADA", groups="staff"))}
    assert found["batch"] == ["physics", "normal, short"]
    places = {"not partition gpu": "gpu: {", "not partition bio": "bio: ", "partition batch": "batch: "}
    places |= {"account physics (default)": "maxjobs", "QOS in physics": "QOS: [", "Operator": "AdminLevel"}
    assert {name: found[name][-1] for name in places} == {name: at(text) for name, text in places.items()}


def test_a_partition_is_closed_by_its_own_setting_and_not_by_what_stops_all_of_a_users_jobs(model):
    assert ["not partition gpu", "AllowGroups=gpuusers on the partition gpu", at("gpu: {")] in rows(
        answer(model, "bo", groups="staff")
    )


def test_groups_open_a_partition_and_unknown_ones_are_asked_for(model):
    assert ["batch, gpu", "physics", "normal, short"] in rows(answer(model, "ada", groups="staff,gpuusers"))
    assert "slurm_submitter_groups" in answer(model, "ada")
    assert "slurm_submitter_groups" not in answer(model, "cy", groups="staff")


@pytest.mark.parametrize(
    ("user", "job", "fate", "reason", "written"),
    [
        ("bo", "", "never starts", "AssocMaxJobsLimit", "bo: "),
        ("ada", "--qos=short -t 300", "never starts", "QOSMaxWallDurationPerJobLimit", "short: "),
        ("ada", "-p gpu -n 16", "never starts", "QOSMaxCpuPerUserLimit", "MaxTRESPU"),
        ("ada", "-a 1-301", "is refused", "AssocMaxSubmitJobLimit", "MaxSubmitJobs"),
        ("ada", "-A physics -q gpus", "is refused", "Invalid qos", "QOS: ["),
        ("ada", "-t 3-0", "never starts", "PartitionTimeLimit", "DEFAULT"),
        ("ada", "--mem=17000", "is refused", "node configuration", "batch: "),
    ],
)
def test_what_stops_a_job_comes_with_slurms_reason_and_its_line(model, user, job, fate, reason, written):
    __, verdict, cause, *__ = answer(model, user, job).splitlines()
    assert fate in verdict
    assert reason in cause
    assert cause.endswith(f"{at(written)}.")


def test_a_job_that_can_start_has_only_its_own_limits(model):
    text = answer(model, "ada", "sbatch -p gpu --qos short -t 60")
    assert "can start: partition gpu, account physics, QOS short" in text
    assert "MaxTime=12:00:00" in text
    assert "MaxTime=2-00:00:00" not in text


def test_an_unknown_user_is_refused_with_the_nearest_name_and_no_line(model):
    text = answer(model, "adda")
    assert "is refused" in text
    assert " ada?" in text
    assert "sacctmgr" in text
    assert " at " not in text


COURSE = """\
slurm_config: {AccountingStorageEnforce: [limits, qos]}
slurm_accounts:
  course:
    unix_groups: [phys101, Phys 102]
    Coordinators: [dee, eve]
    GrpCPUs: 10
    GrpNodes: 2
  physics: {}
slurm_users:
  cy: {MaxJobs: 5, QOS+: [normal]}
  dee:
    suspended: true
  eve:
    accounts:
      physics:
        MaxJobs: 6
        Partition:
          batch: {MaxJobs: 7}
  out: null
slurm_partitions: {batch: {groups: [cpu], Default: true}}
"""


def test_groups_make_a_member_whose_own_settings_hold(tmp_path):
    model = model_of(site(tmp_path, COURSE))
    found = {row[0]: row[-1] for row in rows(answer(model, "cy", groups="staff,Phys 102"))}
    places = {"account course (default)": "unix_groups", "MaxJobs=5": "cy: ", "QOS in course": "cy: "}
    places |= {"GrpTRES=cpu=10": "GrpCPUs", "GrpTRES=node=2": "GrpNodes"}
    assert {name: found[name] for name in places} == {name: at(text, COURSE) for name, text in places.items()}
    assert "can start" in answer(model, "newcomer", groups="phys101")
    for user, groups in [("cy", ""), ("cy", "staff"), ("out", "phys101"), ("no\\name", "phys101")]:
        assert "is refused" in answer(model, user, groups=groups)
    assert "slurm_submitter_groups" in answer(model, "cy")

    found = {row[0]: row[-1] for row in rows(answer(model, "eve", groups="phys101"))}
    assert found["MaxJobs=7"] == at("MaxJobs: 7", COURSE)
    assert found["coordinator of course"] == at("Coordinators", COURSE)


def test_a_suspended_user_is_refused_at_that_line_and_coordinates_nothing(tmp_path):
    text = answer(model_of(site(tmp_path, COURSE)), "dee", groups="phys101")
    __, verdict, cause, *__ = text.splitlines()
    assert "is refused" in verdict
    assert "suspended" in cause
    assert cause.endswith(f"{at('suspended', COURSE)}.")
    assert "coordinator" not in text


def test_the_report_has_a_row_for_the_members_of_groups(tmp_path):
    members, eve, __ = slurm_access.table(model_of(site(tmp_path, COURSE))).rows
    assert members.title.endswith("phys101 or Phys 102")
    assert (members.is_stopped, members.ways[0].accounts, len(members.limits)) == (False, ("course",), 2)
    assert (eve.title, eve.limits) == ("eve", ["MaxJobs=7 on eve in physics for the partition batch"])


def test_without_accounting_anybody_may_run_and_a_plugin_is_named(tmp_path):
    variables = "slurm_config: {JobSubmitPlugins: [require_timelimit]}"
    text = answer(model_of(site(tmp_path, variables, HOSTS)), "DOMAIN\\ann")
    assert "can start" in text
    assert "JobSubmitPlugins=require_timelimit" in text
    assert "account" not in text.lower()


def test_unmeasured_hardware_stops_no_job_and_hides_no_limit(tmp_path):
    variables = """
        slurm_config: {AccountingStorageEnforce: [limits], DefMemPerCPU: 9000}
        slurm_partitions:
          batch: {groups: [cpu], Default: true}
          whole: {groups: [cpu], OverSubscribe: EXCLUSIVE}
          gpu: {groups: [gpu]}
        slurm_accounts: {physics: {MaxTRES: {cpu: 64, node: 3}}}
        slurm_users: {ada: {accounts: {physics: {}}}}
    """
    inventory = site(tmp_path, textwrap.dedent(variables))
    inventory.write("group_vars/gpu.yml", "slurm_detect_gpus: true")
    model = model_of(inventory)
    for job in ("", "-c 48 --mem=700G", "-p whole -c 32", "-p gpu --gres=gpu:a100:4", "-p gpu -G 2"):
        assert "can start" in answer(model, "ada", job).splitlines()[1], job
    assert ["batch, whole, gpu", "physics", "normal"] in rows(answer(model, "ada"))
    assert "c[1-4],g[1-2]" in answer(model, "ada")
    assert "AssocMaxCpuPerJobLimit" in answer(model, "ada", "-c 65")
    assert "AssocMaxNodePerJobLimit" in answer(model, "ada", "-p whole -N 4 -c 2")
    for job in ("-N 5", "--gres=gpu:1", "-C fast"):
        assert "can start" not in answer(model, "ada", job), job


@pytest.mark.parametrize("way", WAYS)
def test_no_answer_and_no_row_of_the_report_has_a_vaulted_value(tmp_path, way):
    variables = {
        "slurm_config": {"AccountingStorageEnforce": ["limits", "qos"]},
        "slurm_node_config": {"CPUs": Secret("59"), "RealMemory": 1000},
        "slurm_partitions": {
            "batch": {"groups": ["cpu"], "Default": True, "MaxTime": Secret("4321"), "AllowGroups": ["zqxstaff"]}
        },
        "slurm_qos": {"normal": {"LimitFactor": Secret("3"), "MaxTRESPU": {"node": 4, "cpu": Secret("731")}}},
        "slurm_accounts": {"physics": {"GrpTRES": {"cpu": 111}, "GrpNodes": Secret("29"), "unix_groups": ["zqxlab"]}},
        "slurm_users": {
            "ada": {"accounts": {"physics": {"MaxJobs": 5}}, "MaxSubmit": Secret("617")},
            "bo": {"accounts": {"physics": {"MaxJobs": Secret("5")}}, "MaxSubmit": Secret("617")},
        },
    }
    inventory = site(tmp_path, "")
    (inventory.folder / "group_vars/all.yml").unlink()
    write_vaulted(inventory, variables, way)
    model = model_of(inventory)
    texts = [answer(model, "bo", job) for job in ("", "-t 9000", "-n 999", "-a 1-999", "-p batch")]
    texts.append(model.secrets.hide(str(slurm_access.table(model))))
    shown = "\n".join(texts).replace(str(tmp_path), "")
    assert leaks(shown, "4321", "3-00:01", "731", "617", "333", "236", "node=29", "MaxJobs=5") == []
    assert all("(hidden)" in text for text in texts)


@pytest.mark.parametrize(
    "options",
    [
        ["slurm_submitter=ada", "slurm_submitter_job=-p gpu --time=60", "slurm_submitter_groups=a, b"],
        ["slurm_submitter_job=-p gpu --time=60 slurm_submitter_groups=a,b slurm_submitter=ada"],
        ["slurm_submitter=ada slurm_submitter_groups='a, b' slurm_submitter_job='-p gpu --time=60'"],
        ["slurm_submitter_job=-p x", "slurm_submitter=ada slurm_submitter_groups=a,b slurm_submitter_job=-p gpu -t 60"],
    ],
)
def test_a_value_keeps_the_words_that_ansible_cuts_off(options):
    submitter = asked(*options).of_slurm
    assert (submitter.name, submitter.groups) == ("ada", ("a", "b"))
    assert (submitter.job.partitions, submitter.job.minutes) == (("gpu",), 60)


def test_lists_and_numbers_are_taken_too():
    submitter = asked(slurm_submitter=7, slurm_submitter_groups=["a", 1], slurm_submitter_job=["-t", 60]).of_slurm
    assert (submitter.name, submitter.groups, submitter.job.minutes) == ("7", ("a", "1"), 60)


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("slurm_submitter_job=-t 5", "in slurm_submitter."),
        ("slurm_submitter_groups=a", "in slurm_submitter."),
        ("slurm_submitter=ada,bo", "'ada,bo'"),
        ("slurm_submitter=ada -p gpu", "slurm_submitter_job"),
        ("slurm_submitter=ada slurm_submitter_job=--partiton=gpu", "--partition?"),
        ("slurm_submitter=ada slurm_submitter_job=-t soon", "--time is soon"),
        ("slurm_submiter=ada", "slurm_submitter?"),
        ("slurm_submitter=ada slurm_submitter_group=a", "slurm_submitter_groups?"),
    ],
)
def test_a_question_that_cannot_be_read_is_refused(option, named):
    with pytest.raises(question.BadQuestion, match=re.escape(named)):
        asked(option)


def test_the_playbook_answers_for_each_cluster_and_takes_a_job_as_a_shell_passes_it(tmp_path):
    hosts = "[slurm_controller]\na slurm_cluster=east\nb slurm_cluster=west\n[slurm_compute]\n"
    hosts += "n1 slurm_cluster=east\nm[1:2] slurm_cluster=west\n"
    inventory = site(tmp_path, "slurm_node_config: {CPUs: 2, RealMemory: 1000}", hosts)
    outcome = inventory.succeeds("explain", "-e", "slurm_submitter=ada", "-e", "slurm_submitter_job=-N 2 --time=5")
    east, west = outcome.text.split("west, for Slurm")
    assert "-N 2 --time=5 is" in east
    assert "-N 2 --time=5 can start" in west
    assert "WARNING" not in outcome.output

    inventory.write("group_vars/all.yml", "slurm_config: {MaxJobCount: many}")
    assert "can start" not in inventory.fails("explain", "-e", "slurm_submitter=ada").says("[value-invalid]").text
