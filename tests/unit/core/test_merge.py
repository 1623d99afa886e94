import copy
import random

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.batchyard.cluster.plugins.filter.merge_layers import merge_layers

SEEDS = range(300)


def layer(rng, depth=0, operators=True):
    """Each key has one shape by its name, so that layers never clash: m is a map, l a list, s a scalar."""
    result = {}
    for name in rng.sample(["m1", "m2", "l1", "l2", "s1", "s2", "s3"], rng.randint(0, 5)):
        if operators and rng.random() < 0.15:
            result[name] = None
        elif name[0] == "m" and depth < 3:
            result[name + ("!" if operators and rng.random() < 0.2 else "")] = layer(rng, depth + 1, operators)
        elif name[0] == "l":
            result[name + (rng.choice(["", "+", "-"]) if operators else "")] = rng.sample("abcde", rng.randint(0, 3))
        elif name[0] == "s":
            result[name] = rng.choice([0, 1, "", "x", False, 2.5])
    return result


def layers(seed, **options):
    rng = random.Random(seed)
    return [layer(rng, **options) for _ in range(rng.randint(1, 5))]


def reference(lower, higher):
    """The rules as the manual states them, written without the product's code."""
    result = dict(lower)
    for key, value in higher.items():
        name = key.rstrip("+-!")
        if value is None:
            result.pop(name, None)
        elif key.endswith("+"):
            result[name] = result.get(name, []) + [item for item in value if item not in result.get(name, [])]
        elif key.endswith("-"):
            if name in result:
                result[name] = [item for item in result[name] if item not in value]
        elif isinstance(value, dict):
            result[name] = reference({} if key.endswith("!") else result.get(name, {}), value)
        else:
            result[name] = value
    return result


def test_the_merge_follows_the_manuals_rules():
    for seed in SEEDS:
        expected = {}
        for each in layers(seed):
            expected = reference(expected, each)
        assert merge_layers(layers(seed)) == expected, seed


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
        assert merge_layers([*given, given[-1]]) == whole, seed
        assert merge_layers([{}, *given, {}]) == whole, seed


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
        ([{"a+": 1}], "takes a list"),
        ([{"MaxTime": 1, "maxtime": 2}], "is set twice"),
        ([{}, ["a"]], "layer 2: A layer is a list"),
        ({"a": 1}, "takes a list of maps"),
        ([nested(5000)], "nested more than"),
    ],
)
def test_errors_name_their_places(given, message):
    with pytest.raises(AnsibleFilterError, match=message):
        merge_layers(given)
