"""Every case goes through the real plugin, all in one run of ansible-playbook."""

import json
import random
import shutil
from pathlib import Path

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import read_config

from tests.playbooks import Inventory

SITES = Path(__file__).with_name("sites")
HEAD = "ClusterName=x\nSlurmctldHost=ctl\n"
NODES = "NodeName=n[1-2] CPUs=2 RealMemory=100\nPartitionName=p Nodes=ALL Default=YES\n"
SMALL = HEAD + NODES
QUEUES = (
    "<configuration><property><name>yarn.scheduler.capacity.root.queues</name><value>default</value></property>"
    "<property><name>yarn.scheduler.capacity.root.default.capacity</name><value>100</value></property></configuration>"
)


def random_site(seed):
    rng = random.Random(seed)
    names = sorted(
        {f"{rng.choice(['n', 'gpu-', 'r1n', 'a.b'])}{rng.randint(0, 12):0{rng.randint(1, 2)}}" for _ in range(30)}
    )
    settings = ["SelectType=select/cons_tres", "ProctrackType=proctrack/cgroup", "SlurmUser=slurm", "ReturnToService=1"]
    settings += ["TaskPlugin=task/cgroup,task/affinity", "SelectTypeParameters=CR_CPU_Memory", "DefMemPerCPU=50"]
    hardware = ["", "CPUs=2", "RealMemory=100", "CPUs=2 RealMemory=100", "Sockets=2 RealMemory=4096 Features=a,on"]
    lines = rng.sample(settings, rng.randint(0, len(settings)))
    lines += [f"NodeName={name} {rng.choice(hardware)} {rng.choice(['', '', f'NodeAddr=ib-{name}'])}" for name in names]
    for name in range(rng.randint(1, 4)):
        members = ",".join(rng.sample(names, rng.randint(1, len(names))))
        lines.append(f"PartitionName={name} Nodes={members} Default={rng.choice(['YES', 'no'])} MaxTime=1:00:00")
    return HEAD + "\n".join(lines) + "\n"


CASES = {
    "small": {"slurm.conf": SMALL},
    "resaved": {"slurm.conf": "# A comment\n\n" + SMALL.replace("=", " = ").replace("\n", " \r\n")},
    "older": {"slurm.conf": SMALL + "SelectType=select/cons_res\n", "cgroup.conf": "CgroupAutomount=yes\n"},
    "misspelt": {"slurm.conf": SMALL + "SlurmdPrt=1\n"},
    "included": {"slurm.conf": SMALL + "Include /nowhere/nodes.conf\n"},
    "latin": {"slurm.conf": (SMALL + "MailDomain=caf\xe9\n").encode("latin-1")},
    "missing": {},
    "url": {"slurm.conf": SMALL + "JobCompLoc=https://admin:hunter2@search/jobs\nTaskPlugin=task/cgroup\n"},
    "parameter": {"slurm.conf": SMALL + "JobCompParams=user=slurm,passwd=hunter2\n"},
    "quoted": {"slurm.conf": SMALL + 'NodeName="m1 CPUs=2"\n'},
    "private": {
        "slurm.conf": SMALL + "AcctGatherEnergyType=acct_gather_energy/ipmi\n",
        "acct_gather.conf": "EnergyIPMIPassword=hunter2\n",
    },
    "restated": {
        "slurm.conf": SMALL + "AccountingStorageType=accounting_storage/slurmdbd\n",
        "slurmdbd.conf": "AuthType=auth/munge\nSlurmUser=slurm\nDbdHost=ctl\nStorageType=accounting_storage/mysql\n"
        "StoragePass=hunter2\n",
    },
    "mismatched": {
        "slurm.conf": SMALL + "GresTypes=gpu\n" + "".join(f"NodeName={name} Gres=gpu:1\n" for name in "abc"),
        "gres.conf": "NodeName=a Name=gpu File=/dev/nvidia0\n",
    },
    "volatile": {"slurm.conf": SMALL + "StateSaveLocation=/tmp\nHealthCheckProgram=/usr/sbin/nhc\n"},
    "uncounted": {"slurm.conf": SMALL + "GresTypes=gpu\n", "gres.conf": "Name=gpu File=/dev/nvidia0\n"},
    "blocks": {
        "slurm.conf": SMALL + "TopologyPlugin=topology/block\n",
        "topology.conf": "BlockSizes=2\nBlockName=b Nodes=n[1-2]\n",
    },
    "named": {
        "slurm.conf": SMALL + "PartitionName=wide Nodes=ALL Topology=all\n",
        "topology.conf": "SwitchName=s Nodes=n[1-2]\n",
        "topology.yaml": "- {topology: all, flat: true}\n",
    },
    "renamed": {"slurm.conf": SMALL + "CryptoType=crypto/munge\n"},
    "absolute": {"slurm.conf": HEAD + "Include /etc/slurm/parts/%c.conf\n", "parts/x.conf": NODES},
    "elsewhere": {"slurm.conf": HEAD + "Include /no/such/etc/parts/n.conf\n", "parts/n.conf": NODES, "n.conf": "?"},
    "namesake": {"slurm.conf": SMALL + "Include /no/such/slurm.conf\n"},
    "sizes": {
        "slurm.conf": SMALL + "TopologyPlugin=topology/block\n",
        "topology.conf": "BlockName=a Nodes=n1\nBlockName=b Nodes=n2\nBlockSizes=1,2\n",
    },
    "dynamic": {
        "slurm.conf": HEAD + "GresTypes=gpu\nMaxNodeCount=9\nPartitionName=p Nodes=ALL Default=YES\n",
        "gres.conf": "AutoDetect=rsmi\n",
    },
    "mixed": {
        "slurm.conf": SMALL + "GresTypes=gpu,nic\nMaxNodeCount=9\n",
        "gres.conf": "NodeName=n1 AutoDetect=off\nAutoDetect=nvml\nName=nic Count=2\n",
    },
    "spank": {
        "slurm.conf": SMALL,
        "plugstack.conf": "include /etc/slurm/spank.d/*.conf\n# include old/*\ninclude /opt/vendor/*.conf\n",
        "spank.d/a.conf": "required a.so\ninclude ../plugstack.conf\ninclude more\n",
        "spank.d/b.conf": "optional b.so token=hunter2\n",
        "spank.d/more": "optional c.so\n",
        "spank.d/a.conf.old": "required gone.so\n",
    },
    "commented": {
        "slurm.conf": "# This file is old.\n"
        + HEAD
        + "# TIMERS\n#KillWait=5\n# MPI jobs need time\n# to write a checkpoint.\nKillWait=90 # agreed in 2019\n"
        + "# The password is hunter2\nMailDomain=a\\#b\n"
        + "JobCompLoc=https://admin:x@search/jobs # was hunter2\n"
        + "# -- Our nodes\n# Bought by physics\nNodeName=a[1-2] CPUs=2 RealMemory=100 Features=ib,slow\n"
        + "NodeName=b[1-2] CPUs=4 RealMemory=100 Features=ib,AVX-512\n"
        + "NodeName=c1 CPUs=8 RealMemory=100 Features=ib,all # lent\n"
        + "NodeName=c2 CPUs=8 RealMemory=100 Features=ib,all\n"
        + "PartitionName=short Nodes=a[1-2] Default=YES # for teaching\n"
    },
    "queues": {"capacity-scheduler.xml": QUEUES},
    "misnamed": {"slurm.conf": "\ufeff\n" + QUEUES},
    "taken": {"slurm.conf": SMALL, "inventory/hosts": "mine"},
    **{f"random{seed}": {"slurm.conf": random_site(seed)} for seed in range(8)},
}


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", Loader.construct_yaml_str)


class Adopted(Inventory):
    def __init__(self, home, result):
        super().__init__(home / "inventory")
        self.home, self.result = home, result
        self.findings = {found["code"]: found for found in result.get("findings", [])}
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        self.files = {str(path.relative_to(self.folder)): path.read_text() for path in paths}

    def variables(self, group="all"):
        assert not self.result.get("failed"), self.result["msg"]
        return yaml.load(self.files[f"group_vars/{group}.yml"], Loader)


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    top = tmp_path_factory.mktemp("adopt")
    shutil.copytree(SITES, top, dirs_exist_ok=True)
    for case, files in CASES.items():
        for name, text in files.items():
            (top / case / name).parent.mkdir(parents=True, exist_ok=True)
            (top / case / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    cases = [*CASES, *(site.name for site in SITES.iterdir())]
    source = "{{ 'capacity-scheduler.xml' if item == 'queues' else 'slurm.conf' }}"
    adopt = {"src": f"{top}/{{{{ item }}}}/{source}", "dest": f"{top}/{{{{ item }}}}/inventory"}
    save = {"content": "{{ done.results | to_json }}", "dest": f"{top}/results.json"}
    tasks = [
        {"batchyard.cluster._adopt": adopt, "loop": cases, "register": "done", "ignore_errors": True},
        {"ansible.builtin.copy": save},
    ]
    (top / "all.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    output = Inventory(top / "none").succeeds(top / "all.yml", "-v").output
    assert "a-real-one" not in output
    assert "hunter2" not in output
    return {
        result["item"]: Adopted(top / result["item"], result)
        for result in json.loads((top / "results.json").read_text())
    }


def test_like_nodes_are_a_group_with_its_hardware_and_partitions_name_the_groups(adopted):
    campus = adopted["campus"]
    assert campus.files["hosts"].partition("[slurm_login]")[0].split() == [
        *("[slurm_controller]", "head1", "head2", "[slurm_database]", "db"),
        *("[c]", "c[001:100]", "[bigmem]", "c[101:104]", "[a100]", "g[1:12]"),
        *("[slurm_compute:children]", "c", "bigmem", "a100"),
    ]
    assert campus.variables("bigmem")["slurm_node_config"] == {
        "Sockets": 2,
        "CoresPerSocket": 16,
        "ThreadsPerCore": 1,
        "RealMemory": 768000,
        "Features": "bigmem",
    }
    assert campus.variables()["slurm_partitions"] == {
        "DEFAULT": {"DefaultTime": "1:00:00"},
        "debug": {"Nodes": "c[001-002]", "MaxTime": "30:00"},
        "batch": {"groups": ["c", "bigmem"], "MaxTime": "48:00:00", "Default": True},
        "gpu": {"groups": ["a100"], "Nodes": "c104", "MaxTime": "1-0", "OverSubscribe": "NO"},
    }


def test_a_topology_is_kept_in_the_form_that_slurm_reads(adopted):
    assert adopted["blocks"].variables()["slurm_topology"] == {"BlockSizes": 2, "b": {"Nodes": "n[1-2]"}}
    named = {**adopted["named"].variables(), **adopted["named"].variables("slurm_controller")}
    assert named["slurm_files"] == {"topology.yaml": {"content": CASES["named"]["topology.yaml"]}}
    assert "slurm_topology" not in named


def rendered(site, name):
    site.succeeds("render", "-e", f"render_dir={site.home}/out")
    return [line for line in (site.home / "out" / name).read_text().splitlines() if line and line[0] != "#"]


def test_a_group_is_named_after_its_partition_its_feature_or_its_nodes(adopted):
    assert "[slurm_compute:children]\nshort\navx_512\nc\n" in adopted["commented"].files["hosts"]


def test_a_comment_stays_with_its_setting(adopted):
    files = adopted["commented"].files
    text = files["group_vars/all.yml"]
    assert "  # MPI jobs need time\n  # to write a checkpoint.\n  # agreed in 2019\n  KillWait: 90\n" in text
    assert "  # for teaching\n  short:\n" in text
    assert "---\n# Bought by physics\nslurm_node_config:" in files["group_vars/short.yml"]
    assert [words for words in ("TIMERS", "KillWait=", "is old", "hunter2", "lent", "# b") if words in str(files)] == []


def test_several_block_sizes_are_kept(adopted):
    assert adopted["sizes"].variables()["slurm_topology"]["BlockSizes"] == ["1", "2"]


def test_a_renamed_option_takes_its_value_along(adopted):
    assert "CredType=cred/munge" in rendered(adopted["renamed"], "slurm.conf")
    assert "crypto/" not in adopted["renamed"].files["group_vars/all.yml"]


def test_an_absolute_include_is_found_in_the_copied_folder(adopted):
    assert adopted["absolute"].files == adopted["elsewhere"].files == adopted["small"].files
    assert "adopt-include-assumed" not in adopted["absolute"].findings
    assert "parts/n.conf was read in place of" in adopted["elsewhere"].findings["adopt-include-assumed"]["message"]


def test_a_gres_line_for_all_nodes_still_holds_for_dynamic_ones(adopted):
    assert rendered(adopted["dynamic"], "gres.conf") == ["AutoDetect=rsmi"]
    assert [line["NodeName"] for line in adopted["mixed"].variables()["slurm_gres_config"]] == ["ALL", "ALL", "n1"]


def test_what_plugstack_conf_includes_is_carried_over_or_named(adopted):
    spank = adopted["spank"]
    assert [*spank.variables("slurm_controller")["slurm_files"]] == ["plugstack.conf", "spank.d/a.conf", "spank.d/more"]
    left = [(Path(each["file"]).name, each["line"]) for each in spank.result["findings"]]
    assert left == [("plugstack.conf", 3), ("b.conf", 1)]


def test_our_defaults_are_not_restated_and_are_switched_off_where_the_site_had_slurms(adopted):
    variables = adopted["campus"].variables()
    config = variables["slurm_config"]
    assert not config.keys() & {"SlurmUser", "AuthType", "SlurmctldPort", "SelectType", "AccountingStorageType"}
    assert [config[key] for key in ("ReturnToService", "TaskPlugin", "DefMemPerCPU", "SlurmdLogFile")] == [None] * 4
    assert variables["slurm_cgroup_config"]["ConstrainRAMSpace"] is None
    assert variables["slurm_install_packages"] is variables["slurm_manage_database"] is False


def test_what_our_default_says_only_on_some_hosts_stays_stated(adopted):
    config = adopted["campus"].variables()["slurm_config"]
    assert (config["StateSaveLocation"], config["ProctrackType"]) == ("/var/lib/slurm/slurmctld", "proctrack/cgroup")


@pytest.mark.parametrize("site", ["campus", "odd", "elastic"])
def test_a_later_render_for_another_os_means_the_same(adopted, site):
    home = adopted[site].home
    adopted[site].succeeds("render", "-e", f"render_dir={home}/out render_os=RedHat-9 vault_slurmdbd_storagepass=x")
    before, after = (
        meaning(read_config(str(folder / "slurm.conf"), (24, 11)), (24, 11)) for folder in (home, home / "out")
    )
    assert after._replace(slurmdbd={}) == before._replace(slurmdbd={})


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("random")])
def test_random_sites_are_verified(adopted, case):
    assert "Verified for Slurm 24.11" in adopted[case].result.get("summary", ""), adopted[case].result


def test_a_password_leaves_only_a_place_for_a_vaulted_one(adopted):
    campus = adopted["campus"]
    assert campus.variables()["slurmdbd_config"]["StoragePass"] == "{{ vault_slurmdbd_storagepass }}"
    assert "a-real-one" not in "".join(campus.files.values())
    campus.fails("render", "-e", f"render_dir={campus.home}/early").says("vault_slurmdbd_storagepass")


def test_a_password_inside_another_value_is_left_out_too(adopted):
    assert adopted["url"].variables()["slurm_config"]["JobCompLoc"] == "{{ vault_slurm_jobcomploc }}"
    assert adopted["parameter"].variables()["slurm_config"]["JobCompParams"] == "{{ vault_slurm_jobcompparams }}"


def test_a_cgroup_conf_that_only_the_nodes_may_have_gets_a_warning(adopted):
    assert adopted["url"].findings["adopt-file-left"]["line"] == 6


def test_other_files_come_along_unless_they_hold_a_password(adopted):
    carried = adopted["campus"].variables("slurm_controller")["slurm_files"]
    assert carried == {"job_submit.lua": {"content": (SITES / "campus/job_submit.lua").read_text()}}
    assert "hunter2" not in "".join(adopted["private"].files.values())
    assert adopted["private"].findings["adopt-file-left"]["file"].endswith("acct_gather.conf")


def test_obsolete_options_are_listed_with_their_replacements(adopted):
    messages = [found["message"] for found in adopted["campus"].result["findings"] if found["line"] == 3]
    assert [message for message in messages if "ControlMachine" in message and "SlurmctldHost" in message]


def test_a_file_that_only_an_older_release_accepts_is_adopted_for_that_release(adopted):
    older = adopted["older"]
    assert older.variables()["slurm_version"] == "23.02"
    assert older.findings["adopt-version-assumed"]["line"] == 5
    assert "select/cons_tres" in older.findings["plugin-unavailable"]["message"]


def test_machines_that_ansible_cannot_set_up_are_only_declared(adopted):
    assert "burst" not in adopted["elastic"].files["hosts"]
    assert "multi" not in adopted["odd"].files["hosts"]
    assert "alias2 ansible_host=10.0.1.4\n" in adopted["odd"].files["hosts"]


def test_a_quoted_line_that_slurm_takes_for_names_gets_a_warning(adopted):
    assert "CPUs=2 as a node's name" in adopted["quoted"].findings["adopt-nodes-declared"]["message"]


def test_devices_that_slurm_conf_does_not_declare_stay_undeclared(adopted):
    assert adopted["uncounted"].variables("slurm_compute")["slurm_node_config"]["Gres"] is None


def test_a_resaved_file_gives_the_same_inventory(adopted):
    assert adopted["resaved"].files == adopted["small"].files != {}


@pytest.mark.parametrize("case", ["queues", "misnamed"])
def test_a_capacity_scheduler_xml_is_adopted_too_under_any_name(adopted, case):
    queues = adopted[case].variables("yarn_resourcemanager")["yarn_queues"]
    assert queues == {"root": {"queues": {"default": {"capacity": 100}}}}


@pytest.mark.parametrize(
    ("case", "code", "line"),
    [
        ("misspelt", "option-unknown", 5),
        ("included", "adopt-incomplete", 5),
        ("namesake", "adopt-incomplete", 5),
        ("latin", "adopt-incomplete", 5),
        ("missing", "file-unreadable", None),
    ],
)
def test_what_cannot_be_kept_is_named_and_nothing_is_written(adopted, case, code, line):
    assert adopted[case].result["failed"]
    assert (adopted[case].findings[code]["severity"], adopted[case].findings[code]["line"]) == ("error", line)
    assert not adopted[case].folder.exists()


def test_an_existing_folder_is_never_touched(adopted):
    assert "adopt overwrites nothing" in adopted["taken"].result["msg"]
    assert adopted["taken"].files == {"hosts": "mine"}


def test_the_playbook_proves_without_writing_in_check_mode(tmp_path):
    arguments = f"adopt_src={SITES}/odd/slurm.conf adopt_dest={tmp_path}/new/inventory slurm_version=22.05"
    Inventory(tmp_path / "none").succeeds("adopt", "--check", "-e", arguments).says("Verified for Slurm 22.05")
    assert not list(tmp_path.iterdir())


def test_what_only_slurmdbd_conf_restates_is_kept(adopted):
    kept = adopted["restated"].variables()["slurmdbd_config"]
    assert (kept["AuthType"], kept["SlurmUser"]) == ("auth/munge", "slurm")


def test_each_node_with_too_few_gpus_is_refused_once_at_its_line(adopted):
    found = [each for each in adopted["mismatched"].result["findings"] if each["code"] == "gres-count-mismatch"]
    last = SMALL.count("\n") + 4
    assert [(each["severity"], each["line"]) for each in found] == [("error", last - 1), ("error", last)]
    assert "0 to c" in found[1]["message"] and "join them" in found[1]["message"]


def test_a_cluster_whose_state_must_move_is_adopted_as_it_is(adopted):
    config = adopted["volatile"].variables()["slurm_config"]
    assert (config["StateSaveLocation"], config["HealthCheckInterval"]) == ("/tmp", None)
    assert adopted["volatile"].findings["state-volatile"]["severity"] == "warning"
