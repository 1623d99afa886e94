"""From a sacctmgr dump to the accounts that a run would declare."""

from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.adopt import accounts
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.adopt.dump import is_dump
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.adopt.trial import modelled

from tests.in_process import run_on
from tests.playbooks import Inventory

DUMP = Path(__file__).with_name("accounts.cfg")
HOSTS = "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_compute]\nn1\n"
HEAD = "QOS - 'high'\nCluster - 'x'\nParent - 'root'\nAccount - 'lab'\nParent - 'lab'\n"


@pytest.fixture
def adopt(tmp_path):
    """What the inventory from this text declares, or None, and the findings."""

    def declared(text):
        run = run_on(Inventory(tmp_path).write("hosts", HOSTS))
        path = tmp_path / "dump"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        assert is_dump(path)
        files, findings, _ = accounts.adopt(run, str(path))
        return modelled(run, {**files, "hosts": HOSTS}, {})[0].accounts if files else None, findings

    return declared


def test_every_association_and_limit_is_declared(adopt):
    declared, findings = adopt(DUMP.read_text())
    assert findings == []
    assert declared["association"] == {
        "root||": {"MaxJobs": "500", "QOS": "normal"},
        "science||": {"Parent": "root", "Fairshare": "100", "GrpTRES": "gres/gpu=8", "GrpWall": "01:30:00"},
        "2024||": {"Parent": "science", "DefaultQOS": "urgent", "Fairshare": "parent", "QOS": "normal,urgent"},
        "science|ada|": {},
        "science|ada|gpu": {},
        "2024|ada|": {"MaxJobs": "0"},
        "2024|bo|gpu": {"Fairshare": "5"},
    }
    assert declared["user"] == {
        "ada": {"DefaultAccount": "2024", "AdminLevel": "Operator"},
        "bo": {"DefaultAccount": "2024"},
    }
    assert declared["account"]["2024"] == {"Description": "{{ intake }}", "Organization": "uni"}
    assert declared["qos"] == {
        "urgent": {
            "Description": "Now: or never",
            "Flags": "DenyOnLimit,NoDecay",
            "GraceTime": "120",
            "MaxSubmitJobsPerUser": "5",
            "MaxTRESPerUser": "cpu=64,gres/gpu:a100=2,mem=1.50T",
            "MaxWall": "2-00:00:00",
            "Preempt": "normal",
            "PreemptMode": "requeue",
            "PreemptExemptTime": "00:01:30",
            "UsageFactor": "2.5",
        }
    }


def test_a_resaved_or_retyped_dump_means_the_same(adopt):
    text = DUMP.read_text()
    resaved = "\ufeff" + text.replace("\n", " \r\n\r\n").replace("'", '"').replace("Fairshare=", "FairShare = ")
    assert adopt(resaved) == adopt(text) == adopt(text.replace("'ada'", "ada").replace("Parent -", "parent -"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("User - 'ada':GrpJobs=many:MaxJobs=2", "many is not a valid number"),
        ("User - 'ada':DefaultAccount='gone':MaxJobs=2", "lab becomes the default"),
        ("Account - 'b':Description='bo's lab: new'\nUser - 'ada':MaxJobs=2", "Description of b"),
        ("User - 'ada':Coordinator='gone':MaxJobs=2", "The role of ada in gone"),
        ("Account - 'a b'\nUser - 'ada':MaxJobs=2", "The account a b"),
    ],
)
def test_what_cannot_be_declared_is_named_with_its_line_and_the_rest_is_kept(adopt, line, words):
    declared, [found] = adopt(HEAD + line)
    assert (found.severity, found.code, found.line) == ("warning", "adopt-setting-left", 6)
    assert words in found.message
    assert {key: row for key, row in declared["association"].items() if "ada" in key} == {"lab|ada|": {"MaxJobs": "2"}}


def test_what_is_under_an_account_that_was_left_out_is_named_too(adopt):
    declared, findings = adopt(HEAD + "Account - 'a b'\nParent - 'a b'\nUser - 'ada'")
    assert (declared["user"], [found.line for found in findings]) == ({}, [6, 8])


def test_an_older_dump_has_only_the_names_of_qos(adopt):
    declared, [found] = adopt("Cluster - 'x'\nParent - 'root'\nAccount - 'lab':QOS='long,normal'")
    assert (declared["qos"], found.line, "sacctmgr show qos" in found.message) == ({"long": {}}, 3, True)


def test_names_that_end_like_a_merge_operator_are_kept(adopt):
    declared, _ = adopt(HEAD + "Account - 'c++'\nParent - 'c++'\nUser - 'ada-'")
    assert "c++|ada-|" in declared["association"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"User - 'ada':MaxJobs", "syntax"),
        (b"User - 'ada", "syntax"),
        (b"Account - 'b':Description='caf\xe9'", "adopt-incomplete"),
        (b"Parent - 'nowhere'", "accounts-invalid"),
        (b"Account - 'lab'", "accounts-invalid"),
        (b"Cluster - 'y'", "accounts-invalid"),
    ],
)
def test_a_broken_dump_is_refused_at_its_line(adopt, line, code):
    declared, [found] = adopt(HEAD.encode() + line)
    assert (declared, found.severity, found.code, found.line) == (None, "error", code, 6)


def test_the_playbook_writes_a_folder_that_joins_an_inventory(tmp_path):
    site = Inventory(tmp_path / "inventory")
    site.succeeds("adopt", "-e", f"adopt_src={DUMP} adopt_dest={tmp_path}/accounts").says("accounts (3) and users (2)")
    site.write("hosts", HOSTS)
    site.sources.append(tmp_path / "accounts")
    site.succeeds("render", "-e", f"render_dir={tmp_path}/out").says("[limits-unenforced]")


def test_a_file_that_was_edited_for_sacctmgr_load_has_comments_and_signs(adopt):
    lines = "User - ada:MaxJobs=3 # until May: ask Bo\nUser - 'bo':QOS+=high\nAccount - 'b':Description='no #1' # x\n"
    declared, findings = adopt(HEAD + lines)
    assert declared["association"]["lab|ada|"] == {"MaxJobs": "3"}
    assert declared["association"]["lab|bo|"] == {"QOS": "+high"}
    assert declared["account"]["b"] == {"Description": "no #1"}
    assert findings == []


def test_relative_qos_coordinators_wckeys_and_the_limits_of_each_partition_are_carried_over(adopt):
    lines = """Account - 'sub':DefaultQOS='high':QOS='+high,-normal':Comment='a: b':MaxTRESRunMins=cpu=5:GrpCPUs=2
Parent - 'sub'
User - 'JDoe':Coordinator='lab,sub':DefaultWCKey='k2':WCKeys='k1,k2':Partition='gpu':MaxJobs=1
User - 'JDoe':Coordinator='lab,sub':MaxJobs=2
User - 'bo':Coordinator='sub'
"""
    declared, findings = adopt(HEAD + lines)
    assert findings == []
    assert declared["association"]["sub||"] == {
        "Parent": "lab",
        "DefaultQOS": "high",
        "QOS": "+high,-normal",
        "Comment": "a: b",
        "MaxTRESRunMins": "cpu=5",
        "GrpTRES": "cpu=2",
    }
    assert [declared["account"][name] for name in ("lab", "sub")] == [{"Coordinators": "JDoe"}, {"Coordinators": "bo"}]
    assert declared["user"]["jdoe"] == {"DefaultAccount": "sub", "DefaultWCKey": "k2", "WCKeys": "k2,k1"}
    assert [declared["association"][f"sub|jdoe|{name}"]["MaxJobs"] for name in ("gpu", "")] == ["1", "2"]
