"""adopt_host through the real playbook. Each host is a folder on this machine, and two scripts stand in for Slurm."""

import json
import re
import sys
import textwrap

import pytest
import yaml

from tests.playbooks import Inventory
from tests.programs import OUR_BIN, run

SLURM_CONF = """\
ClusterName=old
SlurmctldHost=head
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=db
AccountingStorageEnforce=limits
JobSubmitPlugins=lua
Epilog=TOP/opt/epilog
TaskProlog=TOP/head/slurm/task.sh
MailProg=TOP/nowhere/mail
Include parts/nodes.conf
Include TOP/opt/%c.conf
AcctGatherProfileType=acct_gather_profile/influxdb
"""
NODES = "NodeName=n[1-3] CPUs=2 RealMemory=100 Gres=gpu:1\nNodeName=n4 CPUs=2 RealMemory=100\n"
SCRIPT = "#!/bin/sh\necho {{ kept }}\n"
SHARED = {
    "slurm.conf": SLURM_CONF,
    "parts/nodes.conf": NODES,
    "plugstack.conf": "include spank.d/*\n",
    "spank.d/a.conf": "optional a.so\n",
    "spank.d/slurm.key": "KEYBYTES",
    "task.sh": SCRIPT,
    "notify.sh": "#!/bin/sh\n\nTOKEN=hunter2\n",
}
ON_NODES = {**SHARED, "prolog.d/all": SCRIPT, "cgroup.conf": "ConstrainCores=yes\n"}
HOSTS = {
    "head": {
        **SHARED,
        "job_submit.lua": "-- ours\n",
        "nhc.conf": "* || true\n",
        "acct_gather.conf": "ProfileInfluxDBHost=db\nProfileInfluxDBDatabase=jobs\nProfileInfluxDBPass=hunter2\n",
        "jwt_hs256.key": "KEYBYTES",
        "slurmdbd.conf": "DbdHost=sample\n",
    },
    "db": {
        "slurmdbd.conf": "DbdHost=localhost\nStorageType=accounting_storage/mysql\nInclude secret.conf\n",
        "secret.conf": '# It was hunter2\nstoragepass = "hunter2 \\#2"\n',
    },
    "n1": {**ON_NODES, "gres.conf": "Name=gpu File=/dev/zero\n", "prolog.d/own": SCRIPT, "prolog.d/one": SCRIPT},
    "n2": {
        **ON_NODES,
        "gres.conf": "NodeName=n[1-2] Name=gpu File=/dev/full\n",
        "prolog.d/own": SCRIPT + "true\n",
        "cgroup.conf": "\nConstrainCores=no\n",
    },
}
SCONTROL = "#!/bin/sh\nprintf 'ClusterName = old\\nHASH_VAL = Match\\nSLURM_VERSION = 23.11.4\\n'\n"
SACCTMGR = f"""#!{sys.executable}
import json, sys
rows = json.load(open(sys.argv[0] + ".json")).get(sys.argv[4], [])
for row in rows:
    row = dict(row, QOS=row["raw"]) if "raw" in row and "WithRawQOSLevel" in sys.argv else row
    print("|".join(row.get(column, "") for column in sys.argv[-1][len("format="):].split(",")))
"""
LISTED = {
    "qos": [
        {"Name": "normal", "Description": "Normal QOS default", "GraceTime": "00:00:00", "UsageFactor": "1.000000"},
        {"Name": "high", "Description": "high", "Priority": "10", "MaxWall": "2-00:00:00", "PreemptMode": "cluster"},
    ],
    "account": [
        {"Account": "root"},
        {"Account": "physics", "Description": "physics", "Organization": "science", "Coordinators": "ada"},
        {"Account": "science"},
        {"Account": "of_another_cluster"},
    ],
    "user": [
        {"User": "root", "AdminLevel": "Administrator", "DefaultAccount": "root"},
        {"User": "ada", "AdminLevel": "None", "DefaultAccount": "physics"},
    ],
    "association": [
        {"Account": "root", "Fairshare": "1", "QOS": "normal"},
        {"Account": "root", "User": "root", "Fairshare": "1"},
        {"Account": "physics", "ParentName": "science", "QOS": "high,normal"},
        {"Account": "science", "ParentName": "root", "GrpTRES": "cpu=100,mem=2G", "QOS": "high", "raw": "+high"},
        {"Account": "physics", "User": "ada", "MaxJobs": "3", "raw": "-high"},
        {"Account": "physics", "User": "ada", "Partition": "p", "MaxJobs": "9"},
    ],
}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    top = tmp_path_factory.mktemp("live")
    for host, files in HOSTS.items():
        for name, text in files.items():
            put(top / host / "slurm" / name, text.replace("TOP", str(top)))
    put(top / "opt/old.conf", "PartitionName=p Nodes=ALL Default=YES\n")
    put(top / "opt/epilog", SCRIPT)
    for name, text in {"scontrol": SCONTROL, "sacctmgr": SACCTMGR, "sacctmgr.json": json.dumps(LISTED)}.items():
        put(top / "bin" / name, text)
    inventory = Inventory(top / "given")
    inventory.write(
        "hosts", "head\ndb\nn1.example.org\nn2 ansible_port=2222\nn4 ansible_python_interpreter=/no/python\nweb\n"
    )
    inventory.write(
        "group_vars/all.yml",
        f"""
        ansible_connection: local
        ansible_user: admin
        ansible_python_interpreter: {sys.executable}
        ansible_become: false
        ansible_become_password: hunter2
        ansible_ssh_common_args: "{{{{ ansible_become_password }}}}"
        slurm_config_dir: "{top}/{{{{ inventory_hostname_short }}}}/slurm"
        slurm_bin_dir: {top}/bin
        openhpc_cluster_name: old
        """,
    )
    inventory.top = top
    return inventory


@pytest.fixture(scope="module")
def adopted(given):
    inventory = Inventory(given.top / "adopted")
    inventory.outcome = given.succeeds("adopt", "-vvv", "-e", f"adopt_host=head adopt_dest={inventory.folder}")
    paths = (path for path in inventory.folder.rglob("*") if path.is_file())
    inventory.files = {str(path.relative_to(inventory.folder)): path.read_text() for path in paths}
    inventory.warnings = "\n".join(re.findall(r"(?m)^\[WARNING\].*", inventory.outcome.output)).replace(
        str(given.top), ""
    )
    print(inventory.warnings, *(f"--- {name}\n{text}" for name, text in inventory.files.items()), sep="\n")
    return inventory


def warns(adopted, code, *parts):
    """Whether one warning has this code and all the parts."""
    return any(all(part in line for part in (f"[{code}]", *parts)) for line in adopted.warnings.splitlines())


def variables(adopted, name="group_vars/all.yml"):
    return yaml.safe_load(adopted.files[name])


def test_the_release_the_includes_and_the_database_host_are_read(adopted):
    assert variables(adopted)["slurm_version"] == "23.11"
    assert "p" in variables(adopted)["slurm_partitions"]
    assert "[slurm_database]\ndb\n" in adopted.files["hosts"]
    assert variables(adopted)["slurmdbd_config"]["StoragePass"] == "(kept)"


def test_no_secret_is_written_or_shown_and_no_other_host_is_contacted(adopted):
    assert not re.search("hunter2|KEYBYTES|slurm.key|jwt_hs256", adopted.outcome.output + str(adopted.files))
    assert "<web>" not in adopted.outcome.output
    assert warns(adopted, "adopt-file-left", "head:/head/slurm/notify.sh:3: notify.sh ", "password")


def test_each_node_keeps_its_own_devices_and_an_unread_one_is_named(adopted):
    lines = {line["NodeName"]: line["File"] for line in variables(adopted)["slurm_gres_config"]}
    assert lines == {"n[1,3]": "/dev/zero", "n2": "/dev/full"}
    assert warns(adopted, "adopt-host-unread", "nodes.conf:1: n3 ", "no such host")
    assert warns(adopted, "adopt-host-unread", "nodes.conf:2: n4 ")
    assert warns(adopted, "adopt-host-unread", "gres.conf of n3 ")


def test_cgroup_conf_comes_from_the_nodes_and_a_difference_is_named(adopted):
    assert variables(adopted)["slurm_cgroup_config"]["ConstrainCores"]
    assert warns(adopted, "adopt-file-differs", "n2:/n2/slurm/cgroup.conf:2: ", "of n2 ")


def test_scripts_become_files_only_where_every_node_would_keep_what_it_has(adopted):
    carried = variables(adopted, "group_vars/slurm_controller.yml")["slurm_files"]
    assert set(carried) == {"job_submit.lua", "plugstack.conf", "prolog.d/all", "spank.d/a.conf", "task.sh"}
    assert adopted.files[carried["task.sh"]["src"]] == SCRIPT
    assert warns(adopted, "adopt-file-differs", "prolog.d/own differs", "n1.example.org and n2")
    assert warns(adopted, "adopt-file-differs", "prolog.d/one ", "missing on n2")
    assert warns(adopted, "adopt-file-left", "slurm.conf:8: /opt/epilog ", "folder")
    assert "slurm.conf:10: " in adopted.warnings
    assert warns(adopted, "adopt-file-left", "Include", " nhc.conf,")


def test_accounts_are_declared_and_what_pruning_would_do_is_named(adopted):
    declared = variables(adopted, "group_vars/slurm_controller.yml")
    assert declared["slurm_qos"] == {"high": {"Priority": 10, "MaxWall": "2-00:00:00"}}
    assert declared["slurm_accounts"]["physics"] == {
        "Coordinators": ["ada"],
        "Parent": "science",
        "Organization": "science",
        "QOS": ["high", "normal"],
    }
    assert "of_another_cluster" not in declared["slurm_accounts"]
    partitions = {"": {"MaxJobs": 3, "QOS-": ["high"]}, "p": {"MaxJobs": 9}}
    assert declared["slurm_users"] == {"ada": {"accounts": {"physics": {"Partition": partitions}}}}
    assert declared["slurm_accounts"]["science"]["QOS+"] == ["high"]
    assert "would run" not in adopted.warnings


def test_the_inventory_reaches_its_hosts_as_the_given_one_does(adopted):
    assert (variables(adopted)["ansible_user"], variables(adopted)["ansible_become"]) == ("admin", False)
    assert variables(adopted, "host_vars/n1.yml")["ansible_host"] == "n1.example.org"
    assert variables(adopted, "host_vars/n2.yml")["ansible_port"] == 2222
    # n3 is not known to be this machine.
    assert "ansible_connection" not in variables(adopted)
    adopted.outcome.says("Add ansible_become_password, ansible_ssh_common_args from", "Your inventory lacks n3")


def test_it_renders_as_written_and_ansible_takes_no_script_for_a_list_of_hosts(adopted, tmp_path):
    outcome = adopted.succeeds("render", "-e", f"render_dir={tmp_path}")
    assert "parse" not in outcome.output
    assert next(tmp_path.rglob("task.sh")).read_text() == SCRIPT


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("adopt_host=nobody", "nobody was not read. It is not a host of the inventory"),
        ("adopt_host=web", "slurm.conf. Set slurm_config_dir"),
        ("adopt_host=head slurm_bin_dir=/no/bin", "Start slurmctld, or set slurm_bin_dir"),
        ("adopt_host=head adopt_src=slurm.conf", "adopt_src or adopt_host"),
    ],
)
def test_a_site_that_cannot_be_read_gives_the_cause_and_no_inventory(given, tmp_path, arguments, message):
    given.fails("adopt", "-e", f"{arguments} adopt_dest={tmp_path}/new").says(message)
    assert not (tmp_path / "new").exists()


def test_a_vaulted_way_to_reach_a_host_is_named_and_not_copied(given, tmp_path):
    vaulted = Inventory(tmp_path / "vaulted")
    vaulted.sources = [given.folder, vaulted.folder]
    vaulted.write("hosts", "head\n")
    secret, file = vaulted.write("../password", "open"), vaulted.write("host_vars/head.yml", "ansible_user: hunter2\n")
    run(OUR_BIN, "ansible-vault", "encrypt", f"--vault-password-file={secret}", str(file), cwd=tmp_path)
    inline = textwrap.indent(file.read_text(), "  ")
    vaulted.write("host_vars/n2.yml", f"ansible_ssh_extra_args: !vault |\n{inline}")
    arguments = f"adopt_host=head adopt_dest={tmp_path}/new"
    outcome = vaulted.succeeds("adopt", f"--vault-password-file={secret}", "-e", arguments)
    outcome.says("ansible_ssh_extra_args, ansible_user from your inventory")
    assert not [path for path in (tmp_path / "new").rglob("*.yml") if "hunter2" in path.read_text()]


def test_on_the_controller_itself_no_inventory_is_needed(given, tmp_path):
    folders = f"slurm_config_dir={given.top}/n1/slurm slurm_bin_dir={given.top}/bin"
    arguments = f"adopt_host=localhost adopt_dest={tmp_path}/new ansible_become=false {folders}"
    Inventory(tmp_path / "none").succeeds("adopt", "-e", arguments).says("The database host db is not a host")
    assert "ansible_connection: local" in (tmp_path / "new/host_vars/head.yml").read_text()
