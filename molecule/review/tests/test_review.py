"""What an administrator reads before and after a change. A job runs on n1 throughout."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.live import Site, eventually

GUEST = {"accounts": {"physics": {}}}
CHANGES = {
    "a reconfigure": {"slurm_config": {"KillWait": 41}},
    "a restart of slurmd": {"slurm_config": {"MpiDefault": "pmi2"}},
    "a port that loses jobs": {"slurm_config": {"SlurmdPort": 7000}},
    "new partitions": {"slurm_partitions": {"a": {"Nodes": "ALL", "Default": True}, "b": {"Nodes": "n2"}}},
    "a node's weight": {"slurm_node_config": {"Weight": 7}},
    "cgroup.conf": {"slurm_cgroup_config": {"AllowedRAMSpace": 90}},
    "a script": {"slurm_files": {"prolog.sh": {"content": "#!/bin/sh\n", "setting": "Prolog"}}},
    "a limit and a privilege": {"slurm_users": {"deploy": {"MaxJobs": 9, "AdminLevel": "Operator"}}},
    "a new user and QOS": {"slurm_users": {"ada": GUEST}, "slurm_qos": {"short": {"MaxWall": "01:00:00"}}},
    "an account that is no longer declared": {"slurm_accounts": {"chemistry": None}},
    "slurmdbd.conf": {"slurmdbd_config": {"PurgeStepAfter": "3month"}},
    "configless nodes": {"slurm_configless": True},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    site = Site("review", shutil.copytree(Path(__file__).parents[1] / "inventory", folder / "inventory"))
    site.write("group_vars/all/more.yml", "slurm_accounts__more: {chemistry: {}}")
    site.converge()
    site.base = folder / "base"
    site.succeeds("render", "-e", f"render_dir={site.base}")
    site.job = site.run_job("ctl", "-w n1")
    return site


@pytest.fixture
def site(cluster):
    declare(cluster)
    yield cluster
    assert cluster.job_state("ctl", cluster.job) == "RUNNING"


def declare(site, **variables):
    """As a layer above the scenario's own."""
    layered = ("slurm_config", "slurm_users", "slurm_accounts")
    named = {f"{name}__top" if name in layered else name: value for name, value in variables.items()}
    site.write("group_vars/all/top.yml", json.dumps(named))


def plan_of(outcome):
    lines = re.search(r"(?m)^Plan for .*:\n((?:  .*\n)+)", outcome.output)[1].splitlines()
    return [line.strip() for line in lines if not line.startswith("  Rehearsed")]


def steps_of(lines):
    """The lines, with one for each item of a list such as `write a, b`."""
    listed = (re.fullmatch(r"(\S+: (?:write|remove) )(.*)", line) or line for line in lines)
    return {
        step
        for each in listed
        for step in ([each] if isinstance(each, str) else [each[1] + item for item in each[2].split(", ")])
    }


def plan_id(site):
    return site.converge("--check").line("Plan id:").split()[-1]


def shown(site, what):
    return site.sh("ctl", f"sacctmgr -nP show {what}").splitlines()


@pytest.mark.parametrize("change", CHANGES)
def test_diff_and_a_live_check_agree(site, change):
    declare(site, **CHANGES[change])
    version = site.sh("ctl", "sinfo -V").split()[-1]
    offline = plan_of(site.succeeds("diff", "-e", f"diff_base={site.base}", "-e", f"slurm_version={version}"))
    live = plan_of(site.converge("--check", "-e", "slurm_allow_job_loss=true"))
    # Where the test jobs run follows from the hardware, which diff does not know.
    assert steps_of(offline) == steps_of(line for line in live if not re.search("the test job|with a job on", line))


def test_a_plan_id_holds_until_the_inventory_or_the_cluster_changes(site):
    declare(site, slurm_config={"KillWait": 42})
    reviewed = plan_id(site)
    applying = ("-e", f"slurm_plan_id={reviewed}")
    declare(site, slurm_config={"KillWait": 43})
    site.refuses(*applying).says(f"The plan is no longer {reviewed}")
    declare(site, slurm_config={"KillWait": 42})
    site.sh("ctl", "scontrol update PartitionName=batch MaxTime=9-0")
    site.refuses(*applying).says("plan-changed")
    site.sh("ctl", "scontrol update PartitionName=batch MaxTime=UNLIMITED")
    site.assert_live("KillWait", None)
    site.submit("ctl", "--hold")
    site.converge(*applying)
    site.assert_live("KillWait", "42")
    site.refuses(*applying).says("plan-changed")


def test_the_history_has_each_change_with_its_commit_and_outcome_and_no_secret(site):
    def git(*arguments):
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.org")
        command = ["git", *identity, "-C", site.folder.parent, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    declare(site, slurm_config={"KillWait": 44}, slurmdbd_config={"StoragePass": "Kx7hidden"})
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--message=Wait longer")
    site.converge()
    failing = {"prolog.sh": {"content": "#!/bin/sh\nexit 1\n", "setting": "Prolog"}}
    declare(site, slurm_config={"KillWait": 44}, slurmdbd_config={"StoragePass": "Kx7hidden"}, slurm_files=failing)
    site.refuses().was_undone()

    output = site.succeeds("history").output
    *_, good, bad = re.split(r"(?m)^(?=\d{4}-\d\d-\d\d )", output)
    commit = git("rev-parse", "HEAD")
    assert re.search(rf"site.yml, by \w+ on \S+, from commit {commit}\n.*KillWait .* -> 44.*It succeeded", good, re.S)
    assert re.search(rf"{commit} with uncommitted edits\n.*Prolog unset -> .*failed and was undone", bad, re.S)
    assert "Kx7hidden" not in output + site.sh("ctl", "cat /var/lib/batchyard/history.json")


def test_what_the_inventory_no_longer_declares_is_named_and_only_that_is_removed(site):
    def accounts():
        associations = shown(site, "assoc format=Account,User,MaxJobs,MaxSubmitJobs,QOS,DefaultQOS")
        return associations, shown(site, "user format=User,AdminLevel"), shown(site, "qos format=Name")

    site.sh("ctl", "sacctmgr -i add account byhand && sacctmgr -i add user bob account=byhand MaxJobs=2")
    site.sh("ctl", "sacctmgr -i modify user deploy set MaxSubmitJobs=70")
    site.converge()
    before = accounts()
    own = {"MaxJobs": 5, "AdminLevel": "Administrator", "QOS": ["normal", "high"], "DefaultQOS": "high"}
    declare(site, slurm_users={"deploy": own, "ada": GUEST}, slurm_qos={"high": {}}, slurm_accounts={"new": {}})
    site.converge().says("set AdminLevel=Administrator", "MaxJobs=5")
    granted = accounts()

    declare(site)
    outcome = site.converge("-e", "slurm_prune_accounts=false")
    outcome.says("AdminLevel=Administrator of the user deploy", "MaxJobs=5", "the QOS high")
    assert (accounts(), outcome.changed) == (granted, 0)
    site.converge("--check").says("set AdminLevel=none", "sacctmgr delete user where name=ada")
    site.converge()
    assert accounts() == before
    assert "Plan for" not in site.converge().output


def test_pruning_takes_a_privilege_back_and_names_each_deletion(site):
    declare(site, slurm_users={"deploy": {"AdminLevel": "Administrator"}})
    site.converge()
    declare(site, slurm_prune_accounts=True)
    site.converge("--check").says("sacctmgr delete user where name=bob", "sacctmgr delete account where name=byhand")
    site.converge()
    assert shown(site, "user format=User,AdminLevel") == ["deploy|None", "root|Administrator"]
    assert site.converge().changed == 0


def test_doctor_compares_the_live_cluster_with_the_inventory(site, tmp_path):
    declare(site, slurm_users={"deploy": {"MaxJobs": 5}})
    site.converge()
    site.succeeds("doctor", "-e", f"doctor_dest={tmp_path}/slurm.prom").says("nothing is broken")
    assert "batchyard_doctor_healthy 1\n" in (tmp_path / "slurm.prom").read_text()

    site.sh("ctl", "sacctmgr -i modify user deploy set MaxJobs=50 && scontrol update NodeName=n2 Weight=9")
    site.sh("ctl", "scontrol update PartitionName=batch State=DOWN && scontrol create PartitionName=own State=DOWN")
    site.sh("n2", "echo KillWait=1 >>/etc/slurm/slurm.conf")
    outcome = site.fails("doctor", "-e", f"doctor_dest={tmp_path}/slurm.json")
    outcome.says("no partition takes jobs", "set MaxJobs=5", "n2: Weight=9", "the partition own", "is `KillWait=1`")
    found = json.loads((tmp_path / "slurm.json").read_text())
    codes = {finding["code"] for finding in found["findings"]}
    assert (found["healthy"], codes) == (False, {"partitions-closed", "accounts-drift", "live-drift", "config-drift"})
    site.sh("ctl", "scontrol update PartitionName=batch State=UP && scontrol delete PartitionName=own")


def test_a_sleeping_node_is_healthy(site):
    files = {f"{name}.sh": {"content": "#!/bin/sh\n", "setting": f"{name}Program"} for name in ("Suspend", "Resume")}
    declare(site, slurm_config={"SuspendTime": 3600, "SuspendTimeout": 2}, slurm_files=files)
    site.converge()
    site.sh("ctl", "scontrol update NodeName=n2 State=POWER_DOWN")
    site.sh("n2", "systemctl stop slurmd")
    eventually(lambda: "POWERED_DOWN" in site.sh("ctl", "scontrol show node n2"), 90)
    site.succeeds("doctor").says("nothing is broken")
    site.lab.power_off("n2")
    site.succeeds("doctor").says("nothing is broken")
