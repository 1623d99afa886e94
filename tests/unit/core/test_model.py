"""From an inventory to the lines of Slurm's files."""

import random
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import parse_file
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.inventory.spelling import quoted
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.model.hardware import promised
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn import offline as yarn_offline

from tests.in_process import run_on

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def partition(settings):
    return f"slurm_partitions:\n  a:\n    Nodes: ALL\n    {settings}"


def test_no_variables_give_one_default_partition_and_a_warning_about_hardware(inventory):
    rendering = inventory.render()
    assert rendering.lines()[-2:] == ["NodeName=c[1-3],g[1-2]", "PartitionName=batch Nodes=ALL Default=YES"]
    assert [finding.code for finding in rendering.findings] == ["hardware-unknown"]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("PreemptMode: OFF", "PreemptMode=OFF"),
        ("Default: true", "Default=YES"),
        ("OverSubscribe: no", "OverSubscribe=NO"),
        ("maxtime: 30", "MaxTime=30"),
        ("MaxTime: 1-00:00:00", "MaxTime=1-00:00:00"),
        ("AllowGroups: [a, b]", "AllowGroups=a,b"),
        ("AllowGroups: 'c# users'", 'AllowGroups="c\\# users"'),
        ("AllowGroups: !unsafe '{{x}}'", "AllowGroups={{x}}"),
    ],
)
def test_values_are_written_as_slurm_wants_them(inventory, typed, written):
    assert inventory.render(all=partition(typed)).lines()[-1] == f"PartitionName=a Nodes=ALL {written}"


@pytest.mark.parametrize(
    ("typed", "code", "phrase"),
    [
        ("MaxTime: 24:00:00", "value-altered", 'YAML turns 24:00:00 into 86400. Put it in quotes: "24:00:00"'),
        ("MaxNodes: 010", "value-altered", "010 into 8"),
        ("AllowGroups: [a, 2.10]", "value-altered", "2.10 into 2.1"),
        ("AllowGroups: no", "value-altered", "how YAML reads no"),
        ('AllowGroups: "a\\nPartitionName=x"', "value-unwritable", "line break"),
        ("AllowGroups: 'a \"b\"'", "value-unwritable", "double quote"),
        ("AllowGroups: [{a: b}]", "value-unwritable", "list of values"),
        ("Max Time: 1", "value-unwritable", "cannot be the name"),
        ("MaxTim: 1", "option-unknown", "MaxTime"),
        ("MaxTime: soon", "value-invalid", "MaxTime"),
    ],
)
def test_a_bad_value_is_an_error_at_its_line(inventory, typed, code, phrase):
    finding = inventory.render(all=partition(typed)).only(code)
    assert finding.startswith("all.yml:4: error")
    assert phrase in finding


@pytest.mark.parametrize("use", ['a: {Nodes: ALL, MaxTime: "{{ indirect }}"}', 'a: "{{ whole }}"'])
def test_an_altered_value_is_caught_through_jinja(inventory, use):
    text = 'limit: 24:00:00\nindirect: "{{ limit }}"\nwhole: {Nodes: ALL, MaxTime: "{{ limit }}"}\n'
    assert inventory.render(all=f"{text}slurm_partitions:\n  {use}").only("value-altered").startswith("all.yml:1:")


def test_whatever_is_written_is_read_back_as_the_same_text():
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choices("a #\\='${}é", k=rng.randint(0, 8)))
        ((setting, after),) = parse_file(f"Reason={quoted(text)} State=x\n", "f", (24, 11)).lines
        assert (setting.value, after.value) == (text, "x")


def test_one_pass_reports_every_finding(inventory):
    text = "slurm_config: {KillWat: 1, MinJobAge: 010}\nslurm_partitions: {a: {groups: [gpus]}}\nslurm_profile: x"
    codes = {finding.code for finding in inventory.render(all=text).errors}
    assert codes == {"option-unknown", "value-altered", "group-unknown", "variable-invalid"}


def test_a_group_that_does_not_exist_gets_the_likely_name(inventory):
    assert " gpu?" in inventory.render(all="slurm_partitions: {a: {groups: [gpus]}}").only("group-unknown")


def test_two_default_partitions_are_an_error_in_an_inventory(inventory):
    text = "slurm_partitions:\n  a: {Nodes: ALL, Default: true}\n  b: {Nodes: ALL, Default: true}"
    assert ": error: " in inventory.render(all=text).only("partition-several-defaults")


def test_a_node_in_two_partitions_is_defined_once(inventory):
    lines = inventory.render(all="slurm_partitions: {a: {groups: cpu, Nodes: g1}, b: {groups: [cpu, gpu]}}").lines()
    assert lines[-3:] == [
        "NodeName=c[1-3],g[1-2]",
        "PartitionName=a Nodes=c[1-3],g1",
        "PartitionName=b Nodes=c[1-3],g[1-2]",
    ]


def test_a_later_hostlist_wins_for_the_nodes_that_it_shares(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn1")
    inventory.write("host_vars/n1.yml", "slurm_node_config: {Weight: 9}")
    text = """
        slurm_nodes:
          n[1-6]: {CPUs: 2, Features: [a], NodeAddr: "10.0.0.[9,8,7,6,5,4]"}
          n[4-5]: {CPUs: 4, Features+: [b]}
          n6: null
    """
    assert inventory.render(all=text).lines()[-4:-1] == [
        "NodeName=n1 NodeAddr=10.0.0.9 CPUs=2 Features=a Weight=9",
        "NodeName=n[2-3] NodeAddr=10.0.0.[8,7] CPUs=2 Features=a",
        "NodeName=n[4-5] NodeAddr=10.0.0.[6,5] CPUs=4 Features=a,b",
    ]


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("", ["SelectType=select/cons_tres", "SelectTypeParameters=CR_CPU_Memory", "DefMemPerCPU=1000"], []),
        ("slurm_profile: cloud", ["SelectType=select/linear"], ["SelectTypeParameters", "DefMem"]),
        ("slurm_config: {SelectType: select/linear}", [], ["SelectTypeParameters", "DefMem"]),
        ("slurm_config: {DefMemPerNode: 5}", [], ["DefMemPerCPU"]),
        ("slurm_config: {DefMemPerCPU: null}", [], ["DefMemPerCPU"]),
        ("slurm_config: {MaxMemPerCPU: 500}", ["DefMemPerCPU=500"], []),
        ("slurm_config: {ControlMachine: ctl}", ["ControlMachine=ctl"], ["SlurmctldHost"]),
        ("slurm_config: {SlurmctldHost: [b, a]}", ["SlurmctldHost=b", "SlurmctldHost=a"], ["SlurmctldHost=ctl"]),
        ("slurm_config: {ProctrackType: proctrack/pgid}", [], ["TaskPlugin"]),
        ("slurm_config: {SelectType: select/cons_res}\nslurm_version: 22.05", ["DefMemPerCPU=1000"], []),
    ],
)
def test_derived_defaults_give_way_to_the_site(inventory, text, present, absent):
    hardware = "slurm_node_config: {{CPUs: {}, RealMemory: 8000}}"
    lines = inventory.render(all=text or "{}", cpu=hardware.format(4), gpu=hardware.format(8)).lines()
    assert [line for line in lines if line in present] == sorted(present, key=lines.index)
    assert not [line for line in lines if line.startswith(tuple(absent))]


def test_partitions_whose_memory_is_known_are_shared_even_where_anothers_is_not(inventory):
    text = "slurm_partitions: {a: {groups: cpu}, b: {groups: gpu}}"
    lines = inventory.render(all=text, cpu="slurm_node_config: {CPUs: 4, RealMemory: 8000}").lines()
    assert lines[-2:] == ["PartitionName=a Nodes=c[1-3] DefMemPerCPU=2000", "PartitionName=b Nodes=g[1-2]"]


def test_cons_res_is_refused_where_it_is_gone(inventory):
    assert "cons_tres" in inventory.render(all="slurm_config: {SelectType: select/cons_res}").only("plugin-unavailable")


def test_like_machines_share_a_rounded_down_memory():
    figures = promised(
        {host: {"CPUs": 8, "RealMemory": memory} for host, memory in {"a": 63622, "b": 63618, "c": 31000}.items()}
    )
    assert figures["a"] == figures["b"] != figures["c"]
    rng = random.Random(2)
    for _ in range(200):
        measured = {host: {"CPUs": rng.choice([2, 4]), "RealMemory": rng.randint(200, 2**22)} for host in "abcdef"}
        for host, figure in promised(measured).items():
            assert 0.97 * measured[host]["RealMemory"] <= figure["RealMemory"] < measured[host]["RealMemory"]


def test_several_clusters_have_their_own_layers_and_folders(inventory, tmp_path):
    inventory.write("hosts", "[slurm_controller]\na0\nb0\n[slurm_compute]\na1\nb1\n[a]\na[0:1]\n[b]\nb[0:1]")
    for name, wait in (("a", 1), ("b", 2)):
        inventory.write(f"group_vars/{name}.yml", f"slurm_cluster: {name}\nslurm_config: {{KillWait: {wait}}}")
    inventory.succeeds("render", "-e", f"render_dir={tmp_path}/out").says("Slurm 24.11 on Debian-13")
    for name, wait in (("a", 1), ("b", 2)):
        lines = (tmp_path / "out" / name / "slurm.conf").read_text().splitlines()
        assert {f"ClusterName={name}", f"KillWait={wait}", f"NodeName={name}1"} <= set(lines)


def test_hosts_without_a_controller_are_an_error(inventory):
    assert "g[1-2]" in inventory.render(gpu="slurm_cluster: other").only("controller-missing")


def test_a_bare_site_yml_touches_no_host(inventory):
    inventory.sources = []
    outcome = inventory.succeeds("site.yml")
    assert "TASK" not in outcome.output


@pytest.mark.parametrize("hosts", sorted(EXAMPLES.glob("*/hosts")), ids=lambda hosts: hosts.parent.name)
def test_no_example_gives_a_finding_but_that_its_hosts_are_not_measured_offline(inventory, hosts):
    inventory.sources = [hosts.parent]
    rendering = inventory.render()
    queues, of_queues = yarn_offline.offline_models(run_on(hosts.parent))
    assert {finding.code for finding in (*rendering.findings, *of_queues)} <= {"hardware-unknown"}
    assert queues or any(line.startswith("PartitionName=") for line in rendering.lines())


def test_galaxyprojects_groups_and_shapes_give_what_ours_give(inventory):
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nn[1:2]")
    ours = inventory.render(
        all="""
            slurm_config: {SlurmUser: batch}
            slurm_nodes: {"n[1-2]": {CPUs: 4, RealMemory: 100}}
            slurm_partitions: {debug: {Nodes: "n[1-2]", Default: true}}
        """
    ).lines()
    theirs = """
        slurm_user: {name: batch, uid: 888}
        slurm_nodes: [{name: DEFAULT, CPUs: 4}, {name: "n[1-2]", RealMemory: 100}]
        slurm_partitions: [{name: debug, Nodes: "n[1-2]", Default: YES}]
        slurm_munge_key: munge.key
    """
    inventory.write("files/munge.key", "k" * 32)
    for hosts in (
        "[slurmservers]\nctl\n[slurmexechosts]\nn[1:2]",
        "web\nctl slurm_roles=\"['controller']\"\nn[1:2] slurm_roles=\"['exec']\"",
    ):
        inventory.write("hosts", hosts)
        rendering = inventory.render(all=theirs)
        assert rendering.lines() == ours
        assert rendering.models[0].cluster.options["slurm_user_id"] == 888
    inventory.write("files/munge.key", "short")
    assert "has 5 bytes" in inventory.render().only("key-invalid")


GPUS = "slurm_gres_config:\n  - {Name: gpu, Type: a100, File: '/dev/nvidia[0-3]'}"


def test_gres_is_folded_and_derived(inventory):
    rendering = inventory.render(all="slurm_config: {GresTypes: [nic]}", gpu=GPUS)
    assert rendering.lines("gres.conf") == ["NodeName=g[1-2] Name=gpu Type=a100 File=/dev/nvidia[0-3]"]
    assert {"GresTypes=nic,gpu", "NodeName=g[1-2] Gres=gpu:a100:4"} <= set(rendering.lines())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (GPUS.replace("}", ", Count: 2}"), "gres-invalid"),
        (f"{GPUS}\nslurm_node_config: {{Gres: 'gpu:a100:8'}}", "gres-count-mismatch"),
        ("slurm_gres_config: {Name: gpu}", "layer-not-a-list"),
        ("slurm_topology: {s: {groups: [gpus]}}", "group-unknown"),
        ("slurm_files: {../x: {content: a}}", "file-invalid"),
        ("slurm_files: {p: {content: echo, setting: Prolog}}", "file-invalid"),
        ('slurm_files: {p: {content: "#!/bin/sh\\r\\n", setting: Prolog}}', "file-invalid"),
        ("slurm_files: {p: {src: missing}}", "file-invalid"),
        ("slurm_qos: {q: {MaxWall: '1:00:00'}}", "accounts-invalid"),
        ("slurm_pam_adopt: true\nslurm_config: {ProctrackType: proctrack/pgid}", "part-unavailable"),
    ],
)
def test_a_mistake_in_a_part_is_an_error_in_its_file(inventory, text, code):
    finding = inventory.render(gpu=text).only(code)
    assert finding.startswith("gpu.yml:")
    assert ": error: " in finding


@pytest.mark.parametrize(
    ("text", "code", "phrase"),
    [
        ("slurm_qos: {q: {MaxWal: 1}}", "accounts-invalid", "Did you mean MaxWall?"),
        ("slurm_qos: {q: {MaxWall: 1:00:00}}", "value-altered", "quotes"),
        ("slurm_qos: {q: {MaxTRES: lots}}", "accounts-invalid", "MaxTRES"),
        ("slurm_qos: {q: {MaxJobsPerUser: 1}}", "limits-unenforced", "warning"),
        ("slurm_accounts: {a: {Parent: b}, b: {Parent: a}}", "accounts-invalid", "own ancestor"),
        ("slurm_accounts: {a: {Description: 'x|y'}}", "accounts-invalid", "a bar"),
        (
            "slurm_accounts: {phys: {}}\nslurm_users: {u: {accounts: {phy: {}}}}",
            "accounts-invalid",
            "Did you mean phys?",
        ),
        ("slurm_users: {'a,b': {}}", "accounts-invalid", "Use letters"),
        ("slurmdbd_config: {StorageHost: elsewhere}", "database-invalid", "needs the password"),
        ("slurmdbd_config: {SlurmctldPidFile: /x}", "option-misplaced", "PidFile"),
    ],
)
def test_accounting_is_checked(inventory, text, code, phrase):
    inventory.write("database", "[slurm_database]\nctl")
    assert phrase in inventory.render(all=text).only(code)


@pytest.mark.parametrize("line", ["{NodeName: g1}", "{}"])
def test_a_gres_line_without_a_resource_is_reported_and_left_out(inventory, line):
    rendering = inventory.render(gpu=f"slurm_gres_config:\n  - {line}\n  - {{AutoDetect: nvml}}")
    assert rendering.only("value-ignored").startswith("gpu.yml:2: warning")
    assert rendering.only("gres-uncounted").startswith("gpu.yml:3: warning")
    assert rendering.lines("gres.conf") == ["NodeName=g[1-2] AutoDetect=nvml"]


def test_a_missing_script_is_not_sent_to_the_inventorys_folder(inventory):
    assert "outside the folder that -i names" in inventory.render(all="slurm_files: {p: {src: p}}").only("file-invalid")


def test_render_keeps_every_byte_of_a_sites_files_but_passwords(inventory, tmp_path):
    binary, latin = bytes(range(256)) + b"\nStoragePass=%s\0", b"# caf\xe9\r\n"
    (tmp_path / "binary").write_bytes(binary)
    (tmp_path / "latin").write_bytes(latin + b"StoragePass=hunter2\n")
    inventory.write("group_vars/all.yml", "slurm_files: {binary: {src: ../binary}, latin: {src: ../latin}}")
    inventory.succeeds("render", "-e", f"render_dir={tmp_path}/out")
    assert (tmp_path / "out/binary").read_bytes() == binary
    written = (tmp_path / "out/latin").read_bytes()
    assert written.startswith(latin)
    assert b"hunter2" not in written


def test_parts_add_to_the_sites_lists(inventory):
    inventory.write("more", "[slurm_rest]\nctl")
    text = """
        slurm_configless: true
        slurm_config: {SlurmctldParameters: idle_on_node_suspend, AuthAltParameters: [disable_token_creation]}
    """
    assert {
        "SlurmctldParameters=idle_on_node_suspend,enable_configless",
        "AuthAltParameters=disable_token_creation,jwt_key=/etc/slurm/jwt_hs256.key",
    } <= set(inventory.render(all=text).lines())


@pytest.mark.parametrize(
    ("partitions", "nodes"),
    [
        ("{DEFAULT: {Nodes: ALL}, a: {groups: [gpu]}}", "g[1-2]"),
        ("{DEFAULT: {groups: [cpu]}, a: {Nodes: g1}}", "g1"),
        ("{DEFAULT: {groups: [cpu]}}", "c[1-3]"),
    ],
)
def test_a_partitions_own_members_replace_the_inherited_ones(inventory, partitions, nodes):
    assert inventory.render(all=f"slurm_partitions: {partitions}").lines()[-1].split()[1] == f"Nodes={nodes}"


def test_a_misspelt_group_is_not_a_green_run(inventory):
    inventory.write("hosts", "[slurm_controllers]\nctl")
    assert "error: The group slurm_controllers" in inventory.render().only("group-misspelt")


def test_a_file_in_nobodys_home_is_an_error(inventory):
    assert "Correct the path" in inventory.render(all="munge_key_file: ~nosuch/key").only("key-invalid")


@pytest.mark.parametrize(("path", "is_exposed"), [("files/key", True), ("../key", False), (".keys/key", False)])
def test_a_key_that_ansible_would_parse_as_hosts_is_reported(inventory, path, is_exposed):
    inventory.write(path, "k" * 40)
    codes = {finding.code for finding in inventory.render(all=f"munge_key_file: {path}").findings}
    assert ("key-exposed" in codes, "key-invalid" in codes) == (is_exposed, False)


def test_render_hides_a_password_among_yarns_properties(inventory, tmp_path):
    inventory.sources.append(EXAMPLES / "yarn")
    secret = "{yarn_scheduler_config: {properties: {ldap.bind.password: hunter2}}}"
    inventory.succeeds("render", "-e", f"render_dir={tmp_path}/out", "-e", secret)
    assert "ldap.bind.password" in (tmp_path / "out/capacity-scheduler.xml").read_text()
    assert not [path.name for path in (tmp_path / "out").iterdir() if "hunter2" in path.read_text()]


@pytest.mark.parametrize("name", ["a,b", "a,", ""])
def test_a_partition_that_no_job_can_ask_for_is_refused(inventory, name):
    rendering = inventory.render(all=f"slurm_partitions:\n  '{name}': {{Nodes: ALL}}")
    assert rendering.only("value-invalid").startswith("all.yml:2: error: Nothing can refer to PartitionName=")
    assert len(rendering.errors) == 1


@pytest.mark.parametrize(
    "text",
    [
        "slurm_topology:\n  's,t': {Nodes: 'c[1-3],g[1-2]'}",
        "slurm_topology:\n  's[1-2]': {Nodes: 'c[1-3],g[1-2]'}",
        "slurm_config:\n  NodeSet: {'a b': {Nodes: c1}}",
        "slurm_config:\n  NodeSet: {all: {Nodes: c1}}",
    ],
)
def test_a_switch_or_node_set_that_nothing_can_refer_to_is_a_warning(inventory, text):
    rendering = inventory.render(all=text)
    assert rendering.only("value-surprising").startswith("all.yml:2: warning: Nothing can refer to")
    assert not rendering.errors


@pytest.mark.parametrize(("size", "count"), [("{}", 0), ("{CPUs: 4}", 1)])
def test_a_gpus_cores_are_compared_only_with_a_known_size(inventory, size, count):
    text = f"slurm_gres_config: [{{Name: gpu, File: /dev/a, Cores: 0-7}}]\nslurm_node_config: {size}"
    assert sum("Cores=0-7" in found.message for found in inventory.render(gpu=text).findings) == count
