import copy
import json

import pytest
from ansible.errors import AnsibleFilterError
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.batchyard.cluster.plugins.filter.merge_layers import merge_layers

from tests.layer_samples import expected_of, layers

SEEDS = range(300)


def test_the_merge_follows_the_manuals_rules():
    for seed in SEEDS:
        assert merge_layers(layers(seed)) == expected_of(layers(seed)), seed


@pytest.mark.parametrize("merge_by", ["name", {"r1": "name", "r2": "name"}])
def test_lists_of_records_follow_the_manuals_rules(merge_by):
    for seed in SEEDS:
        given = layers(seed, records=True)
        assert merge_layers(given, merge_by=merge_by) == expected_of(given), seed
        assert given == layers(seed, records=True), seed


ADA, BOB = {"name": "ada", "uid": 1}, {"name": "bob", "uid": 2}


@pytest.mark.parametrize(
    ("given", "merge_by", "expected"),
    [
        ([[ADA, BOB], [{"name": "ada", "uid": 3}, {"name-": "bob"}]], "name", [{"name": "ada", "uid": 3}]),
        ([{"u": [ADA, BOB]}, {"u-": ["ada"]}, {"u+": [{"name": "ada"}]}], "name", {"u": [BOB, {"name": "ada"}]}),
        ([{"u": [ADA]}, {"u": []}], "name", {"u": [ADA]}),
        ([{"u": [ADA]}, {"u!": [BOB]}], "name", {"u": [BOB]}),
        ([{"u": [{"id": 80, "a": 1}]}, {"u": [{"id": "80"}]}], "id", {"u": [{"id": "80", "a": 1}]}),
        ([{"u": [{"name": "g+", "a": None}]}, {"u": [{"name": "g+"}]}], "name", {"u": [{"name": "g+", "a": None}]}),
        ([{"u": [ADA], "v": [ADA]}, {"u": [BOB], "v": [BOB]}], {"u": "name"}, {"u": [ADA, BOB], "v": [BOB]}),
        (
            [{"a": {"u": [ADA]}}, {"a": {"u": [{"uid": 1, "name": "x"}]}}],
            {"u": "name", "a.u": "uid"},
            {"a": {"u": [{"name": "x", "uid": 1}]}},
        ),
        ([{"u": [{"a": 1}]}, {"u": [{"b": None}]}], "name", {"u": [{"b": None}]}),
    ],
)
def test_examples_of_records(given, merge_by, expected):
    assert merge_layers(given, merge_by=merge_by) == expected


@pytest.mark.parametrize(
    ("given", "merge_by", "message"),
    [
        ([{"u": [ADA]}, {"u": [{"nmae": "ada"}]}], "name", "layer 2: u is merged by name, but this item has no"),
        ([{"u": ["ada"]}], {"u": "name"}, "layer 1: u is merged by name"),
        ([{"u": [ADA, ADA]}], "name", "two items whose name is ada"),
        ([{"u": [ADA]}, {"u": {"ada": 1}}], "name", "is a map here but a list at layer 1"),
        ([{"u": [ADA]}, {"u": [{"name": "ada", "uid": {}}]}], "name", "u.ada.uid is a map here"),
        ([[ADA], {}], "name", "A layer is a map here but a list at layer 1"),
        ([{}], ["name"], "merge_by takes the key"),
        ([{}], {"u": 1}, "merge_by takes the key"),
    ],
)
def test_faulty_records_are_explained(given, merge_by, message):
    with pytest.raises(AnsibleFilterError, match=message):
        merge_layers(given, merge_by=merge_by)


def test_inputs_are_never_changed_nor_shared_with_the_result():
    def scribble(value):
        for child in list(value.values()) if isinstance(value, dict) else ():
            scribble(child)
        if isinstance(value, (dict, list)):
            value.clear()

    for seed in SEEDS:
        given = layers(seed)
        before = copy.deepcopy(given)
        scribble(merge_layers(given))
        assert given == before, seed


def test_merging_in_steps_or_twice_or_with_nothing_changes_nothing():
    for seed in SEEDS:
        given = layers(seed)
        whole = merge_layers(given)
        assert merge_layers([merge_layers(given[:2]), *given[2:]]) == whole, seed
        assert len(given) == 1 or merge_layers([*given, given[-1]]) == whole, seed
        assert merge_layers([None, *given, {}]) == whole, seed


def test_a_key_keeps_its_first_position_and_no_key_is_lost():
    for seed in SEEDS:
        given = layers(seed, operators=False)
        assert list(merge_layers(given)) == list(dict.fromkeys(key for each in given for key in each)), seed


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([{"MaxTime": 1}, {"maxtime": 2}], {"MaxTime": 2}),
        ([{"prod": 1}, {"Prod": 2}], {"prod": 1, "Prod": 2}),
        ([{"Features": "a,b"}, {"features+": "b,c"}], {"Features": ["a", "b", "c"]}),
        ([{"Features": ["a", "b"]}, {"Features-": "a"}], {"Features": ["b"]}),
        ([{"x+": [2], "x": [1]}], {"x": [1, 2]}),
        ([{"x": [1]}, {"x+": [True]}], {"x": [1, True]}),
        ([{"x": [{"a": None}]}], {"x": [{"a": None}]}),
        ([{"x": 1}, {"x": None}, {"x": {"a": 1}}], {"x": {"a": 1}}),
        ([], {}),
        ([{"proxy": None, "m": {"a": None}}, {"m": {"b": None}}], {"proxy": None, "m": {"a": None}}),
        ([{"proxy": None}, {"proxy": None}], {}),
        ([{"x": None, "y": None}, {"x": {"a": 1}, "y+": [1]}], {"x": {"a": 1}, "y": [1]}),
        ([{"x-": [1]}], {}),
        ([{"g++": {"a": 1}, "c++": [1]}, {"g++": {"b": 2}, "c+++": [2]}], {"g++": {"a": 1, "b": 2}, "c++": [1, 2]}),
        ([{"A+!": 1, "B-!": 2, "hi!!": 3}, {"B-!": None}], {"A+": 1, "hi!": 3}),
    ],
)
def test_examples(given, expected):
    assert merge_layers(given) == expected


def test_slurms_rules_can_be_switched_off():
    assert merge_layers([{"State": 1}, {"state": 2}], slurm_keys=False) == {"State": 1, "state": 2}


def nested(depth):
    result = {}
    for _ in range(depth):
        result = {"a": result}
    return result


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([{"a": {"b": {}}}, {"a": {"b": 1}}], "layer 2: a.b is a single value here but a map at layer 1"),
        ([{"a": [1]}, {}, {"a": {}}], "layer 3: a is a map here but a list at layer 1"),
        ([{"a": 1}, {"a+": [1]}], "a is a single value at layer 1"),
        ([{"a+": 1}], r"takes a list.* part of the name, write `a\+!:`"),
        ([{"a": range(10**12)}], "holds more than"),
        ([{"MaxTime": 1, "maxtime": 2}], "is set twice"),
        ([{}, ["a"]], "layer 2: A layer is a list"),
        ({"a": 1}, "takes a list of maps"),
        ([nested(5000)], "nested more than"),
    ],
)
def test_errors_name_their_places(given, message):
    with pytest.raises(AnsibleFilterError, match=message):
        merge_layers(given)


def test_an_inventory_takes_the_same_names_and_the_same_escape(inventory):
    partitions = "slurm_partitions: {c++: {Nodes: ALL, Default: true}, %s: {Nodes: ALL}}"
    assert "write `a+!:`" in inventory.render(all=partitions % "a+").only("layer-not-a-list")
    lines = inventory.render(all=partitions % "a+!", slurm_compute="slurm_partitions: {c++: {MaxTime: 5}}").lines()
    found = {line.split()[0]: "MaxTime" in line for line in lines if line.startswith("PartitionName")}
    assert found == {"PartitionName=c++": True, "PartitionName=a+": False}


def outcomes(inventory, tmp_path, expressions, variables="{}", before=()):
    """What each expression gives in the real ansible-playbook: its value, or the text of its error."""
    tasks = [
        {
            "set_fact": {"value": f"{{{{ [{each.replace('MERGE', 'batchyard.cluster.merge_layers')}] }}}}"},
            "register": f"result{n}",
            "ignore_errors": True,
        }
        for n, each in enumerate(expressions)
    ]
    results = ", ".join(f"result{n}" for n in range(len(tasks)))
    tasks.append({"copy": {"content": f"{{{{ [{results}] | to_json }}}}", "dest": f"{tmp_path}/results"}})
    (tmp_path / "password").write_text("sesame")
    (tmp_path / "vars.yml").write_text(variables)
    play = "- hosts: ctl\n  connection: local\n  gather_facts: false\n  vars_files: [vars.yml]\n  tasks:\n"
    (tmp_path / "play.yml").write_text(play + "".join(f"  - {each}\n" for each in [*before, *map(json.dumps, tasks)]))
    options = [f"--vault-password-file={tmp_path}/password", "-eansible_python_interpreter={{ansible_playbook_python}}"]
    inventory.succeeds(tmp_path / "play.yml", *options)
    found = json.loads((tmp_path / "results").read_text())
    return [each["msg"] if each["failed"] else each["ansible_facts"]["value"][0] for each in found]


def test_a_blank_key_is_an_error_and_a_written_null_deletes_wherever_the_layer_was_written(inventory, tmp_path):
    def both(name):
        return f"{name}_blank:\n  server:\n    # port: 1\n{name}_null:\n  server: null\n"

    inventory.write("group_vars/all.yml", both("group"))
    inventory.write("more.yml", "all:\n  vars: {listed_blank: {server: }, listed_null: {server: ~}}")
    inventory.write(
        "host_vars/ctl.yml", VaultLib([("default", VaultSecret(b"sesame"))]).encrypt(both("vault")).decode()
    )
    inventory.write("../roles/web/defaults/main.yml", both("role"))
    inventory.write("../included.yml", both("included"))
    before = [
        "include_role: {name: web, public: true}",
        "include_vars: included.yml",
        "set_fact: {fact_blank: {server: }, fact_null: {server: Null}}",
    ]
    places = {
        "file": "vars.yml:2",
        "group": "all.yml:2",
        "listed": "more.yml:2",
        "vault": "ctl.yml:2",
        "role": "main.yml:2",
        "included": "included.yml:2",
        "fact": "play.yml:8",
    }
    expressions = [f"[base, {name}_{kind}] | MERGE" for kind in ("blank", "null") for name in places]
    found = outcomes(inventory, tmp_path, expressions, both("file") + "base: {server: {port: 80}, a: 1}", before)
    for place, message in zip(places.values(), found):
        assert f"{place}: server is left blank" in message
    assert found[len(places) :] == [{"a": 1}] * len(places)


def test_what_jinja_can_pass_to_the_filter(inventory, tmp_path):
    variables = """
        base: {server: {port: 80}, ports: {80: {a: 1}}, proxy: , mail: null}
        site: {server: , name: "{{ 1 + 1 }}"}
        numbered: {ports: {80: }}
        harmless: {users: [{name: }], server: {port: ""}}
        stack: ["{{ base }}", "{{ site }}"]
        optional: {server: {port: "{{ omit }}"}, ids: "{{ range(2) }}"}
        text: "server: null"
    """
    inventory.write("../macros.j2", "{% macro of(x) %}{{ x | batchyard.cluster.merge_layers | length }}{% endmacro %}")
    inventory.write("../page.j2", "{% import 'macros.j2' as size %}{{ size.of([base, {'server': none}]) }}")
    base = {"server": {"port": 80}, "ports": {"80": {"a": 1}}, "proxy": None, "mail": None}
    without_server = {key: value for key, value in base.items() if key != "server"}
    usage = "[defaults, site] | batchyard.cluster.merge_layers"
    cases = {
        "[base] | MERGE": base,
        "[base, harmless] | MERGE": {**base, "server": {"port": ""}, "users": [{"name": None}]},
        "[base, numbered] | MERGE": "vars.yml:4: ports.80 is left blank",
        "stack | MERGE": "vars.yml:3: server is left blank",
        "query('vars', 'base', 'site') | MERGE": "vars.yml:3: server is left blank",
        "[base, {'server': none}] | MERGE": without_server,
        "[base, text | from_yaml] | MERGE": without_server,
        "lookup('template', 'page.j2') | int": 3,
        "[base] | MERGE(site)": usage,
        "[base] | MERGE({})": usage,
        "[base] | MERGE(true, site)": usage,
        "base | MERGE(site)": usage,
        "[base, absent] | MERGE": "'absent' is undefined",
        "[{'State': 1}, {'state': 2}] | MERGE('off')": {"State": 1, "state": 2},
        "[{'State': 1}, {'state': 2}] | MERGE(slurm_keys=true)": {"State": 2},
        "[omit, base, absent | default(omit), optional] | MERGE": {**base, "ids": [0, 1]},
        "({'a': (1, omit)}, {'a+': range(3)}, {'a-': {0: 0}.keys()}) | MERGE": {"a": [1, 2]},
        "{'x': {'a': 1}, 'y': {'b': 2}}.values() | MERGE": {"a": 1, "b": 2},
        "[[{'a': 1}, {'b': 2}]] | map('MERGE') | first": {"a": 1, "b": 2},
    }
    for (expression, expected), found in zip(cases.items(), outcomes(inventory, tmp_path, cases, variables)):
        assert expected in found if isinstance(expected, str) else found == expected, (expression, found)


def test_layers_from_a_file_merge_as_the_reference_does(inventory, tmp_path):
    given = [layers(seed) for seed in range(60)]
    found = outcomes(inventory, tmp_path, ["given | map('MERGE') | list"], json.dumps({"given": given}, indent=1))
    assert found == [[expected_of(each) for each in given]]
