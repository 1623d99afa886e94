"""What adopt writes, read back by the parsers that Ansible uses."""

import random

import pytest
import yaml
from ansible.plugins.inventory import expand_hostname_range
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.yaml_writer import Noted, document
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.adopt.hosts import ranges

PIECES = ["no", "On", "null", "~", "1", "0", "e3", ".", ":", " ", "#", "'", '"', "\\", "{{", "{%", "-", ",", "[", "é"]
PIECES += ["\n", "\n", "\t", "\r", "a", "=", "<<", "...", "\x85", "\u2028", "@", "/"]


class Unsafe(str):
    pass


class Loader(yaml.CSafeLoader):
    pass


Loader.add_constructor("!unsafe", lambda loader, node: Unsafe(loader.construct_scalar(node)))


def test_any_text_comes_back_as_it_was_and_never_as_jinja():
    rng = random.Random(1)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randint(0, 5)))
        written = {"a": {"value": text, text: 1, "list": [text], "noted": Noted(text, "why"), "deep": {"text": text}}}
        loaded = yaml.load(document(written), Loader)["a"]
        assert loaded == {**written["a"], "noted": text}
        assert isinstance(loaded["value"], Unsafe) == ("{{" in text or "{%" in text)


@pytest.mark.parametrize("text", ["\n", "a\n", "a\n\n", "k" * 1100, "é" * 600])
def test_a_text_is_not_changed_by_its_length_or_by_what_follows_it(text):
    written = {"first": {text: {"list": [{text: 1}]}, "last": text}, "second": 1}
    assert yaml.load(document(written), Loader) == written


def test_ansible_expands_the_ranges_to_the_same_hosts():
    rng = random.Random(2)
    for _ in range(300):
        numbers = (f"{rng.choice([0, 5, 95]) + rng.randint(0, 9):0{rng.randint(1, 3)}}" for _ in range(200))
        names = {rng.choice(["n", "r2n", ""]) + number + rng.choice(["", "-ib"]) for number in numbers}
        lines = ranges([*names, "head"])
        expanded = [name for line in lines for name in (expand_hostname_range(line) if "[" in line else [line])]
        assert sorted(expanded) == sorted([*names, "head"])


def test_a_range_runs_across_a_change_of_width():
    assert list(ranges([f"n{number}" for number in range(1, 121)])) == ["n[1:120]"]
    assert list(ranges([f"n{number:03}" for number in range(1, 121)])) == ["n[001:120]"]
    assert list(ranges(["n01", "n02", "n9", "n10"])) == ["n[9:10]", "n[01:02]"]
