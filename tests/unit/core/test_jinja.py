"""Jinja, vault and !unsafe give the same values, lines and messages on every release of ansible-core."""

import json

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.inventory import Inventory

from tests.in_process import run_on

SECRETS = [("default", VaultSecret(b"sesame"))]
TEXTS = ["{{ 6 * 7 }}", "{% if %}", '{"a": true}', "['a', 1]", "[1,3]", "None", "(1, 2)", "'a'", "a\\nb"]


def vaulted(text):
    return f"!vault {json.dumps(VaultLib(SECRETS).encrypt(text).decode())}"


def read(inventory, text, secrets=SECRETS):
    """The value of slurm_x on g1, and the findings."""
    inventory.write("group_vars/all.yml", text)
    run = run_on(inventory.folder, secrets=secrets)
    layers = Inventory(run, ("slurm",), ["gpu"])
    return layers.plain("slurm_x", "g1"), layers.findings


def place(value):
    return f"{value.place.file.rpartition('/')[2]}:{value.place.line}"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ 5 }}", 5),
        ("{{ number + 1 }}", 3),
        ("{{ number / 4 }}", 0.5),
        ("{{ through }}", 4),
        ("{{ through + 1 }}", 5),
        ("{{ number > 1 }}", True),
        ("{{ none }}", None),
        ("{{ [1, 'a'] }}", [1, "a"]),
        ("{{ {'a': [number]} }}\n", {"a": [2]}),
        ("{{ range(number) | list }}", [0, 1]),
        ("{{ groups.gpu | map('upper') }}", ["G1", "G2"]),
        ("{{ {'a': 1}.keys() }}", ["a"]),
        ("{% set both = [number, 3] %}{{ both }}", [2, 3]),
        ("{{ number | string }}", "2"),
        ("{{ number }}{{ number }}", "22"),
        ("[{{ number }}]", "[2]"),
        ("{{ [number] | to_json }}", "[2]"),
        ("a{{ none }}b", "ab"),
        ("a{{ number }}\n", "a2\n"),
        ("{{ [1, omit, {'a': omit}] }}", [1, {}]),
        ("{{ optional }}", {"b": 1}),
        ("a{{ omit }}b", "ab"),
        ("{{ lookup('vars', 'inventory_hostname') }}", "g1"),
        ("{{ broken | default(1) }}", 1),
    ],
)
def test_jinja_keeps_the_type_of_its_result(inventory, template, expected):
    variables = {
        "number": 2,
        "through": "{{ number * 2 }}",
        "optional": {"a": "{{ omit }}", "b": 1},
        "broken": "{{ absent }}",
        "slurm_x": template,
    }
    value, findings = read(inventory, json.dumps(variables))
    assert not findings
    assert repr(value.plain()) == repr(expected)


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(inventory, tmp_path, text):
    (tmp_path / "file").write_text(text)
    ways = ["*unsafe", "*sealed", "'{{ unsafe }}'", "'{{ sealed }}'", "'{{ twice }}'", "'{{ looked_up }}'"]
    ways += ["'{{ [sealed] | first }}'", "\"{{ lookup('items', [looked_up]) }}\""]
    value, findings = read(
        inventory,
        f"""
        unsafe: &unsafe !unsafe {json.dumps(text)}
        sealed: &sealed {vaulted(text)}
        twice: "{{{{ unsafe }}}}{{{{ '' }}}}"
        looked_up: "{{{{ lookup('file', '{tmp_path}/file').split(';') | join }}}}"
        slurm_x: [{", ".join(ways)}]
        """,
    )
    assert not findings
    assert value.plain() == [text] * len(ways)


@pytest.mark.parametrize("text", ["True", "007", "1.10"])
def test_text_that_looks_like_a_number_or_a_boolean_stays_text(inventory, text):
    value, _ = read(inventory, f"a: '{text}'\nb: {vaulted(text)}\nslurm_x: ['{{{{ a }}}}', '{{{{ b }}}}']")
    assert value.plain() == [text, text]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ absent }}", "'absent' is undefined"),
        ("{{ [absent] }}", "'absent' is undefined"),
        ("{{ database.host }}", "'absent' is undefined"),
        ("{{ other.host }}", "division by zero"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ 1 + }}", "unexpected"),
        ("{{ 1 | nonesuch }}", "'nonesuch'"),
        ("{{ slurm_x }}", "maximum recursion depth"),
        ("{{ absent | batchyard.cluster.hostlist_fold }}", "'absent' is undefined"),
        ("{{ 'n[' | batchyard.cluster.hostlist_expand }}", "n["),
    ],
)
def test_a_failure_gives_its_cause_once_and_no_password_from_beside_it(inventory, template, cause):
    password = vaulted("hunter2")
    _, (finding,) = read(
        inventory,
        f"""
        slurm_x: "{template}"
        database: {{password: {password}, host: "{{{{ absent }}}}"}}
        other: {{password: {password}, host: "{{{{ 1 / 0 }}}}"}}
        """,
    )
    assert (finding.code, finding.line) == ("layer-template", 1)
    assert finding.message.count(cause) == 1, finding.message
    assert "hunter2" not in finding.message
    assert len(finding.message) < 300


@pytest.mark.parametrize("secrets", [[], [("default", VaultSecret(b"wrong"))]], ids=["none", "wrong"])
@pytest.mark.parametrize("written", ["\n#\nslurm_x: ", "slurm_x:\n  StoragePass: ", "\n#\nslurm_x: '{{ y }}'\ny: "])
def test_a_vaulted_value_without_its_password_is_a_finding(inventory, written, secrets):
    _, (finding,) = read(inventory, f"{written}{vaulted('a')}", secrets=secrets)
    assert (finding.code, finding.line) == ("layer-template", 2)
    assert "--ask-vault-pass" in finding.message


@pytest.mark.parametrize("written", ["hunter2", "!unsafe hunter2", "12345", "!unsafe {a: b}"])
def test_whatever_comes_from_a_vaulted_file_is_secret(inventory, written):
    inventory.write("group_vars/gpu.yml", VaultLib(SECRETS).encrypt(f"password: {written}").decode())
    value, _ = read(inventory, "password: open\nslurm_x: '{{ password }}'")
    assert [leaf.secret for leaf in value.leaves()] == [True]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("group_vars/gpu.yml", "a: b\nlimit: 24:00:00", 2),
        ("host_vars/g1.yml", "limit: 24:00:00", 1),
        ("more.yml", "all:\n  hosts:\n    g1:\n      limit: 24:00:00", 4),
    ],
)
def test_a_number_that_yaml_altered_is_traced_to_the_definition_that_wins(inventory, name, text, line):
    inventory.write(name, text)
    value, _ = read(inventory, "limit: 86400\nslurm_x: '{{ limit }}'")
    assert (value.typed, place(value)) == ("24:00:00", f"{name.rpartition('/')[2]}:{line}")


@pytest.mark.parametrize(("written", "typed"), [("010", "010"), ("2.10", "2.10"), ("off", "off"), ("!unsafe a", None)])
def test_any_value_in_an_inventory_file_has_its_line(inventory, written, typed):
    inventory.write("more.yml", f"gpu:\n  vars:\n    a: b\n    slurm_x: {written}")
    value, _ = read(inventory, "{}")
    assert (value.typed, place(value)) == (typed, "more.yml:4")


@pytest.mark.parametrize(
    "play",
    [
        "vars: {limit: 24:00:00}\n  tasks: [%s]",
        "vars_files: [limit.yml]\n  tasks: [%s]",
        "tasks: [{include_vars: limit.yml}, %s]",
        "tasks: [{block: [%s], vars: {limit: 24:00:00}}]",
    ],
)
def test_a_number_that_yaml_altered_in_a_playbook_is_refused(inventory, tmp_path, play):
    inventory.write("group_vars/all.yml", "slurm_partitions: {a: {Nodes: ALL, MaxTime: '{{ limit }}'}}")
    (tmp_path / "limit.yml").write_text("limit: 24:00:00")
    render = f"{{batchyard.cluster._render: {{dest: {tmp_path}/out}}}}"
    (tmp_path / "play.yml").write_text(f"- hosts: ctl\n  gather_facts: false\n  {play % render}")
    inventory.fails(tmp_path / "play.yml").says("turns 24:00:00 into 86400")


def test_the_filters_open_vaulted_values_and_a_hostlist_stays_text(inventory, tmp_path):
    (tmp_path / "password").write_text("sesame")
    checks = [
        "(nodes | batchyard.cluster.hostlist_expand) == ['n1', 'n2']",
        "([node] | batchyard.cluster.hostlist_fold) == 'n1'",
        "([{'a': ['n1']}, {'a+': [node]}] | batchyard.cluster.merge_layers) == {'a': ['n1']}",
        "numbers == '[1,3]'",
    ]
    play = f"""
        - hosts: localhost
          gather_facts: false
          vars:
            nodes: {vaulted("n[1-2]")}
            node: {vaulted("n1")}
            numbers: "{{{{ ['1', '3'] | batchyard.cluster.hostlist_fold }}}}"
          tasks: [assert: {{that: {json.dumps(checks)}}}]
    """
    inventory.succeeds(inventory.write("../play.yml", play), f"--vault-password-file={tmp_path}/password").says("ok=1")
