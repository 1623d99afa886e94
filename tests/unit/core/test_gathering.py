"""Which definitions become layers, and in what order. Ansible's own choice of a winner is the judge of the order."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.inventory import Inventory

from tests.in_process import run_on
from tests.unit.core.conftest import Rendering
from tests.vaults import SECRETS, encrypted

GROUPS = ["all", "a", "b", "c", "d"]


def random_sources(rng, root):
    """Two inventory sources, with nested groups, priorities, and a definition in every kind of place."""
    places = []
    for source in ("one", "two"):
        groups = {name: {"hosts": {"h": {}}, "vars": {}, "children": {}} for name in GROUPS}
        for parent, child in (("a", "b"), ("b", "c"), ("d", "c")):
            if rng.random() < 0.4:
                groups[parent]["children"][child] = {}
        groups[rng.choice(GROUPS[1:])]["vars"]["ansible_group_priority"] = rng.randint(0, 3)
        (root / source).mkdir()
        places += [(root / source / "hosts.yml", groups, owner) for owner in ("h", *GROUPS) if source == "one"]
        (root / source / "hosts.yml").write_text(yaml.safe_dump(groups))
        for owner in ("h", *GROUPS):
            folder = root / source / ("host_vars" if owner == "h" else "group_vars")
            names = rng.choice([[f"{owner}.yml"], [f"{owner}/1.yml", f"{owner}/2.yml"]])
            places += [(folder / name, None, owner) for name in names]
    return rng.sample(places, 6)


def write_definitions(places, chosen):
    for number, (path, groups, owner) in enumerate(places):
        path.parent.mkdir(parents=True, exist_ok=True)
        holder = {} if groups is None else groups["all"]["hosts"]["h"] if owner == "h" else groups[owner]["vars"]
        holder.pop("slurm_x", None)
        holder.update({"slurm_x": {"from": number}} if number in chosen else {})
        path.write_text(yaml.safe_dump(holder if groups is None else groups))


@pytest.mark.parametrize("seed", range(12))
def test_the_order_is_the_one_in_which_ansible_picks_winners(tmp_path, seed):
    places = random_sources(random.Random(seed), tmp_path)
    remaining, by_ansible, ours = set(range(len(places))), [], None
    while remaining:
        write_definitions(places, remaining)
        run = run_on(tmp_path / "one", tmp_path / "two" / "hosts.yml")
        ours = ours or [
            value.plain()["from"] for value in Inventory(run, ("slurm",), ["a"]).host_layers("slurm_x", "h")
        ]
        by_ansible.insert(0, run.host_variables("h")["slurm_x"]["from"])
        remaining.remove(by_ansible[0])
    assert ours == by_ansible


def test_the_design_example_merges_across_groups(inventory):
    lines = inventory.render(
        all="""
            slurm_config: {ClusterName: atlas, SchedulerParameters: [bf_continue]}
            slurm_partitions:
              batch: {groups: [cpu], Default: true, MaxTime: "2-00:00:00"}
            slurm_node_config: {Features: [ib]}
        """,
        gpu="""
            slurm_partitions:
              gpu: {groups: [gpu], MaxTime: "12:00:00"}
            slurm_node_config: {Features+: [a100]}
            slurm_config: {schedulerparameters+: "bf_window=60,bf_continue"}
        """,
    ).lines()
    assert "SchedulerParameters=bf_continue,bf_window=60" in lines
    assert lines[-4:] == [
        "NodeName=c[1-3] Features=ib",
        "NodeName=g[1-2] Features=ib,a100",
        "PartitionName=batch Nodes=c[1-3] Default=YES MaxTime=2-00:00:00",
        "PartitionName=gpu Nodes=g[1-2] MaxTime=12:00:00",
    ]


def test_a_layer_changes_or_removes_one_count_in_a_map_of_licences(inventory):
    rendering = inventory.render(
        all="""
            slurm_config: {Licenses: {matlab: 10, Ansys: 2, old: 1}}
            slurm_reservations: {r: {StartTime: "2030-01-01", Duration: 60, Users: root, Licenses: {matlab: 15}}}
        """,
        slurm_compute="slurm_config: {licenses: {matlab: 20, old: null}}",
    )
    assert "Licenses=matlab:20,Ansys:2" in rendering.lines()
    assert rendering.models[0].reservations["r"]["Licenses"] == "matlab:15"


@pytest.mark.parametrize("entry", ["matlab: many", "matlab: -1", "matlab: [1]", "matlab: {a: 1}", "'a:1,b': 2"])
def test_a_map_of_licences_takes_only_names_and_whole_numbers(inventory, entry):
    finding = inventory.render(all=f"slurm_config:\n  Licenses:\n    {entry}").only("value-unwritable")
    assert finding.startswith("all.yml:3: error: Licenses takes")


@pytest.mark.parametrize(
    ("system", "key"), [("RedHat-9", "RedHat"), ("Rocky-9", "RedHat-9"), ("Ubuntu-24.04", "debian")]
)
def test_one_key_in_the_os_map_changes_one_line(inventory, system, key):
    before = inventory.render(all=f"render_os: {system}").lines()
    after = inventory.render(
        all=f"render_os: {system}\nslurm_os_map: {{{key}: {{slurm_config: {{SlurmUser: foo}}}}}}"
    ).lines()
    assert after == [line.replace("SlurmUser=slurm", "SlurmUser=foo") for line in before] != before


def test_the_os_map_is_below_the_profile_and_the_inventory_and_other_systems_are_ignored(inventory):
    lines = inventory.render(
        all="""
            slurm_os_map:
              Debian: {slurm_config: {MinJobAge: 1, KillWait: 1, SelectType: select/linear, ReturnToService: null}}
              Debian-13: {slurm_config: {MinJobAge: 2}}
              RedHat: {slurm_config: {WaitTime: 9}}
            slurm_config: {KillWait: 3}
        """
    ).lines()
    assert {"MinJobAge=2", "KillWait=3", "SelectType=select/cons_tres"} <= set(lines)
    assert not [line for line in lines if line.startswith(("WaitTime", "ReturnToService"))]


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ("MinJobAge: 1", "minjobage: 2", False),
        ("MinJobAge: 1", "MinJobAge: null", False),
        ("MinJobAge: 1", "MinJobAge: '1'", True),
        ("DebugFlags: 'Gres,Power'", "DebugFlags: [Gres, Power]", True),
        ("DebugFlags+: [Gres]", "DebugFlags+: [Power]", True),
        ("DebugFlags+: [Gres]", "DebugFlags-: [Gres]", False),
        ("DebugFlags+: [Gres]", "DebugFlags: [Power]", False),
    ],
)
def test_layers_that_share_no_host_must_agree(inventory, first, second, agree):
    rendering = inventory.render(cpu=f"slurm_config:\n  {first}", gpu=f"\n#\nslurm_config:\n  {second}")
    if agree:
        assert not rendering.errors
    else:
        assert rendering.only("layer-conflict").startswith("gpu.yml:3: error")
        assert "cpu.yml:2" in rendering.only("layer-conflict")


@pytest.mark.parametrize(
    ("text", "code", "start"),
    [
        ("slurm_config:\n  # MinJobAge: 1", "layer-blank-key", "all.yml:1: error: slurm_config "),
        ("slurm_partitions:\n  a:\n  b: {Nodes: ALL}", "layer-blank-key", "all.yml:2: error: slurm_partitions.a is"),
        ("slurm_config: {}\nslurm_config: {}", "layer-duplicate-key", "all.yml:2: error"),
        ("slurm_config:\n  KillWait: 1\n  KillWait: 2", "layer-duplicate-key", "all.yml:3: error"),
        ("slurm_config: [a]", "layer-not-a-map", "all.yml:1: error"),
        ("slurm_config:\n  SlurmUser: {a: b}", "layer-shape-clash", "all.yml:2: error"),
        ("slurm_config:\n  KillWait: '{{ nothing }}'", "layer-template", "all.yml:2: error"),
        ("slurm_node_config:\n  Weight: '{{ nothing }}'", "layer-template", "all.yml:2: error"),
        ("slurm_confg: {}", "variable-misspelt", "all.yml:1: error"),
        ("slurm_profile: clod", "variable-invalid", "all.yml:1: error: slurm_profile must be one of shared, cloud."),
        ("slurm_allow_job_loss: maybe", "variable-invalid", "all.yml:1: error"),
        ("slurm_cluster: ../x", "variable-invalid", "all.yml:1: error"),
        ("slurm_os_map:\n  RedHat:\n    SlurmUser: foo", "os-map-invalid", "all.yml:3: error"),
        ("slurm_os_map:\n  Debian:\n    slurm_config-: {KillWait: 9}", "layer-not-a-list", "all.yml:3: error"),
        ("slurm_config:\n  MailDomain: !!binary /wA=", "variable-invalid", "all.yml:2: error"),
        ("slurm_os_map:\n  Ubunto: {}", "os-unknown", "all.yml:2: warning"),
        ("munge_key: not base64!", "key-invalid", "all.yml:1: error: munge_key is not base64"),
        ("munge_key: c2hvcnQ=", "key-invalid", "all.yml:1: error: munge_key has 5 bytes"),
    ],
)
def test_a_mistake_is_found_at_its_line(inventory, text, code, start):
    assert inventory.render(all=text).only(code).startswith(start)


def test_files_that_ansible_would_ignore_are_reported(inventory):
    inventory.write("more", "[web]\nw1")
    inventory.write("group_vars/cpu/before.old/cpu.yml", "slurm_config: {}")
    rendering = inventory.render(gpus="slurm_config: {}", web="slurm_config: {}")
    messages = {Path(f.file).name: f.message for f in rendering.findings if f.code == "layer-unused"}
    assert messages.keys() == {"gpus.yml", "web.yml", "cpu.yml"}
    assert " gpu?" in messages["gpus.yml"]
    assert "a dot in its name" in messages["cpu.yml"]


@pytest.mark.parametrize(
    "text", ["slurm_config: {KillWait: 9}", "slurm_configless: true", '{"port": 80, "slurm_config__a": {}}']
)
@pytest.mark.parametrize(
    ("read", "hidden"),
    [
        ("group_vars/cpu/main.yml", "group_vars/cpu.yml"),
        ("group_vars/cpu.yml", "group_vars/cpu.yaml"),
        ("group_vars/cpu", "group_vars/cpu.yml/main.yml"),
        ("host_vars/ctl/main.yml", "host_vars/ctl.yml"),
    ],
)
def test_a_file_that_its_namesake_hides_is_an_error(inventory, read, hidden, text):
    inventory.write(read, "{}")
    inventory.write(hidden, f"# Settings\n{text}")
    message = inventory.render().only("file-hidden")
    assert f"{Path(hidden).name}:2: error" in message
    assert f"reads only {read.removesuffix('/main.yml')}. " in message


@pytest.mark.parametrize(
    ("text", "secrets", "severities"),
    [("munge_key: abc", SECRETS, ["error"]), ("app_key: abc", SECRETS, []), ("app_key: abc", [], ["warning"])],
)
def test_a_hidden_file_is_judged_by_what_its_vault_holds(inventory, text, secrets, severities):
    inventory.write("group_vars/cpu/main.yml", "{}")
    inventory.write("group_vars/cpu.yml", encrypted(text))
    findings = Rendering(run_on(*inventory.sources, secrets=secrets)).findings
    assert [finding.severity for finding in findings if finding.code == "file-hidden"] == severities


def test_jinja_is_read_as_each_host_reads_it_and_anchors_keep_their_lines(inventory):
    rendering = inventory.render(
        all="""
            rack: r0
            common: &common
              MaxTime: 24:00:00
            slurm_node_config: {Features: "{{ rack }}", Weight: "{{ weight | default(omit) }}"}
        """,
        gpu="rack: r7\nweight: 5",
    )
    assert rendering.lines()[-3:-1] == ["NodeName=c[1-3] Features=r0", "NodeName=g[1-2] Features=r7 Weight=5"]
    anchored = "common: &common\n  MaxTime: 24:00:00\nslurm_partitions:\n  a: {<<: *common, Nodes: ALL}"
    assert inventory.render(all=anchored).only("value-altered").startswith("all.yml:2:")


@pytest.mark.parametrize(
    "resave", [lambda t: t.replace("\n", "\r\n"), lambda t: "\ufeff" + t, lambda t: f"---\n{t}\n\n...\n"]
)
def test_a_resaved_file_gives_the_same_result_and_the_same_errors(inventory, resave):
    good = 'slurm_partitions:\n  a:\n    Nodes: ALL\n    MaxTime: "1:00:00"\n'
    clean = inventory.render(all=good).lines()
    (inventory.folder / "group_vars/all.yml").write_bytes(resave(good).encode())
    assert inventory.render().lines() == clean
    (inventory.folder / "group_vars/all.yml").write_bytes(resave(good.replace('"', "")).encode())
    assert "YAML turns 1:00:00 into 3600" in inventory.render().only("value-altered")


def test_variables_in_an_inventory_file_are_layers_with_lines(inventory):
    inventory.write("more.yml", "gpu:\n  vars:\n    slurm_partitions:\n      a: {Nodes: ALL, MaxTime: 30:00}")
    assert inventory.render().only("value-altered").startswith("more.yml:4:")


def test_suffixed_layers_give_the_same_files_from_a_flattened_inventory(inventory, tmp_path):
    inventory.write(
        "group_vars/all.yml", "slurm_config__10_site: {KillWait: 1}\nslurm_node_config__10_site: {Features: [ib]}"
    )
    inventory.write(
        "group_vars/gpu.yml", "slurm_config__20_gpu: {KillWait: 2}\nslurm_node_config__20_gpu: {Features+: [a100]}"
    )
    layered = inventory.render().lines()
    assert {"KillWait=2", "NodeName=g[1-2] Features=ib,a100"} <= set(layered)

    listing = [Path(sys.executable).with_name("ansible-inventory"), "-i", inventory.folder, "--list"]
    flat = subprocess.run(listing, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL).stdout
    assert "slurm_config__20_gpu" in json.loads(flat)["_meta"]["hostvars"]["g1"]
    (tmp_path / "flat.json").write_text(flat)
    script = tmp_path / "awx" / "inventory.sh"
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\ncat {tmp_path}/flat.json\n")
    script.chmod(0o755)
    inventory.sources = [script]
    assert inventory.render().lines() == layered


def test_what_outranks_the_inventory_comes_last_and_vaults_open(inventory, tmp_path):
    """Through the real ansible-playbook, with no setting in ansible.cfg for layers."""
    (tmp_path / "password").write_text("sesame")
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt", f"--vault-password-file={tmp_path}/password"]
    inventory.write("group_vars/gpu.yml", "slurm_config: {DebugFlags+: [Power]}")
    secret = inventory.write(
        "group_vars/cpu.yml", "slurm_config: {MailDomain: hunter2, AccountingStoragePass: hunter2}"
    )
    subprocess.run([*vault, secret], check=True, capture_output=True, stdin=subprocess.DEVNULL)
    inventory.write("group_vars/all.yml", "slurm_config: {DebugFlags: [Gres]}")
    (tmp_path / "file.yml").write_text("slurm_config: {DebugFlags+: [Backfill]}")
    (tmp_path / "extra.yml").write_text("slurm_config: {DebugFlags+: [Priority]}")
    (tmp_path / "play.yml").write_text(
        """
        - hosts: ctl
          gather_facts: false
          vars: {slurm_config: {DebugFlags+: [Steps]}}
          vars_files: [file.yml]
          tasks:
            - set_fact: {slurm_node_config: {NodeAddr: 10.0.0.9}}
            - batchyard.cluster._render: {dest: "{{ playbook_dir }}/out"}
        """
    )
    extra = ["-e", f"@{tmp_path}/extra.yml", "-e", "{slurm_config: {DebugFlags+: [Triggers]}}"]
    outcome = inventory.succeeds(tmp_path / "play.yml", "-vvv", f"--vault-password-file={tmp_path}/password", *extra)
    conf = (tmp_path / "out/slurm.conf").read_text()
    assert "\nDebugFlags=Gres,Power,Steps,Backfill,Priority,Triggers\n" in conf
    assert "\nSlurmctldHost=ctl(10.0.0.9)\n" in conf
    assert "\nMailDomain=(hidden)\n" in conf
    assert "hunter2" not in outcome.output + "".join(path.read_text() for path in (tmp_path / "out").iterdir())


def test_a_value_that_yaml_alters_on_the_command_line_is_refused_and_nothing_is_written(inventory, tmp_path):
    altered = "{slurm_partitions: {a: {Nodes: ALL, MaxTime: 24:00:00}}}"
    inventory.fails("render", "-e", f"render_dir={tmp_path}/out", "-e", altered).says("turns 24:00:00 into 86400")
    assert not (tmp_path / "out").exists()


VARS_PLUGIN = """
from ansible.plugins.vars import BaseVarsPlugin

class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        return {"slurm_node_config": {"Weight": 7}} if [e for e in entities if e.name == "c3"] else {}
"""


@pytest.mark.parametrize("source", ["set_fact", "include_vars", "fact cache", "own", "host_group_vars", "extension"])
def test_a_layer_from_outside_the_files_is_seen_on_one_of_several_like_hosts(inventory, tmp_path, source):
    layer = {"slurm_node_config": {"Weight": 7}}
    (tmp_path / "layer.yml").write_text(json.dumps(layer))
    settings = {"ANSIBLE_YAML_FILENAME_EXT": ".yml,.vault.yml"}
    settings |= {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path / "facts")}

    def play(task, then_render):
        render = [{"import_playbook": "batchyard.cluster.render"}] if then_render else []
        (tmp_path / "play.yml").write_text(
            json.dumps([{"hosts": "c3", "gather_facts": False, "tasks": [task]}, *render])
        )
        inventory.succeeds(tmp_path / "play.yml", "-e", f"render_dir={tmp_path}/out", env=settings)

    if source == "fact cache":
        play({"set_fact": {**layer, "cacheable": True}}, then_render=False)
    if source == "extension":
        inventory.write("host_vars/c3.vault.yml", json.dumps(layer))
    if source in ("own", "host_group_vars"):
        (tmp_path / "vars_plugins").mkdir()
        (tmp_path / f"vars_plugins/{source}.py").write_text(VARS_PLUGIN)
    tasks = {"set_fact": {"set_fact": layer}, "include_vars": {"include_vars": "layer.yml"}}
    play(tasks.get(source, {"debug": {}}), then_render=True)
    assert "\nNodeName=c3 Weight=7\n" in (tmp_path / "out/slurm.conf").read_text()


def test_ansible_is_asked_about_one_host_of_each_kind_though_all_have_facts(inventory):
    run = run_on(inventory.folder)
    for host in run.task_vars["groups"]["all"]:
        run.manager.set_host_facts(host, {"discovered_interpreter_python": "/usr/bin/python3"})
    asked, ask = [], run.host_variables
    run.host_variables = lambda host: asked.append(host) or ask(host)
    Inventory(run, ("slurm",), ["slurm_compute"])
    assert set(asked) == {"c1", "g1", "localhost"}


def test_jinja_sees_the_whole_play_from_every_host(inventory):
    rendering = inventory.render(gpu='slurm_node_config: {Features: "{{ ansible_play_hosts_all }}"}')
    assert "NodeName=g[1-2] Features=localhost" in rendering.lines()
