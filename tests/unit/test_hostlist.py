"""Hostlists without Slurm. tests/judges/test_hostlists.py holds them against the real one."""

import random
import re
import tracemalloc

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.batchyard.cluster.plugins.filter.hostlist_expand import hostlist_expand
from ansible_collections.batchyard.cluster.plugins.filter.hostlist_fold import hostlist_fold
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import (
    HostlistError,
    expand,
    fold,
    fold_in_order,
    natural_key,
)

from tests.hostlist_samples import expression, host_names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", ""),
        (" a,,b\tc\nd, ", "a b c d"),
        ("n[3,1,1]", "n3 n1 n1"),
        ("n[098-101]", "n098 n099 n100 n101"),
        ("n[9-010]", "n9 n10"),
        ("n[1-2,01-02]", "n1 n2 n01 n02"),
        ("n0[9-10]", "n09 n010"),
        ("n[1-]", "n1"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"),
        ("a[1-2]b[1-2]c[1-2]", "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2"),
    ],
)
def test_expand(text, names):
    assert expand(text) == names.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n[1-3", "do not pair up"),
        ("n1]", "do not pair up"),
        ("n[[1]]", "do not pair up"),
        ("n[]", "'' is neither"),
        ("n[1,]", "'' is neither"),
        ("n[1, 2]", "' 2' is neither"),
        ("n[1-9/2]", "'1-9/2' is neither"),
        ("n[001:120]", "Write 001-120"),
        ("n[\N{ARABIC-INDIC DIGIT ONE}]", "is neither"),
        ("n[3-1]", "Write 1-3"),
        ("n[0-65536]", "65,536 values that Slurm allows"),
        ("r[1-65536,0]n[1]", "not the last"),
        (f"n[{2**64}]", "too large"),
        (f"n{2**64}", "ends in a number above"),
        pytest.param(f"n[{'9' * 5000}]", "too large", id="5000 digits"),
        pytest.param("n" * 255 + "[1]", "255 characters", id="long name"),
        ("n1\r\nn2", r"contains '\r'"),
    ],
)
def test_a_malformed_hostlist_is_refused_with_its_cause(text, message):
    with pytest.raises(HostlistError, match=re.escape(message)) as refusal:
        expand(text)
    assert len(str(refusal.value)) < 400


@pytest.mark.parametrize("text", ["n[1-2]-ib", "r[1-2]n1"])
def test_text_after_the_last_bracket_can_be_refused(text):
    with pytest.raises(HostlistError, match=r"before 23\.11"):
        expand(text, suffixes=False)


@pytest.mark.parametrize("text", ["r[1-1000]n[1-1000],x", "r[1-1000]n[1-1000],x[", "a[1-60000]b[1-60000]c[1-60000]"])
def test_nothing_is_built_before_a_refusal(text):
    tracemalloc.start()
    try:
        with pytest.raises(HostlistError):
            expand(text)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_a_million_names_is_the_limit():
    names = expand("r[1-1000]n[1-1000]")
    assert len(names) == 1_000_000
    for folder in (fold, fold_in_order):
        with pytest.raises(HostlistError, match="1,000,000 names"):
            folder([*names, "x"])


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("", ""),
        ("n1 n1", "n1"),
        ("c-002 c-001", "c-[001-002]"),
        ("c09 c010", "c[09,010]"),
        ("s3 s01", "s[3,01]"),
        ("n9 n10 n11", "n[9-11]"),
        ("n09 n10 n99 n100", "n[09-10,99-100]"),
        ("n1 n login n2", "login,n,n[1-2]"),
        ("n10-ib n2-ib", "n2-ib,n10-ib"),
        ("n1-ib0 n2-ib0", "n[1-2]-ib[0]"),
        ("n1c1 n2c1", "n[1-2]c[1]"),
        ("r1n1 r1n2 r2n1 r2n2 r10n1", "r[1-2]n[1-2],r10n1"),
    ],
)
def test_fold(names, text):
    assert fold(names.split()) == text


@pytest.mark.parametrize(
    "text",
    [
        "compute[0-9,80,100-110]",
        "n[1-4]c[01-09]",
        "a[1-3]b[2-4]c[08-11]",
        "10.0.[0-3].[1-254]",
        "n[1-65536,65537-70000]",
    ],
)
def test_a_tidy_hostlist_folds_back_to_itself(text):
    assert fold(expand(text)) == text


@pytest.mark.parametrize("text", ["r[1-30]n[1],r[11-40]n[2]", "r1n[1-30],r2n[11-40]"])
def test_a_grid_with_gaps_folds_along_the_axis_that_gives_less_text(text):
    assert fold(expand(text)) == text


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("", ""),
        ("n3 n1 n1 n2", "n[3,1,1-2]"),
        ("b1 a1 b2 b b", "b1,a1,b2,b,b"),
        ("r2n1 r2n2 r1n1 r1n2", "r[2,1]n[1-2]"),
        ("10.0.0.9 10.0.0.10 10.0.1.1", "10.0.0.[9-10],10.0.1.1"),
        ("fe80::1 fe80::2 fe80::a ::1", "fe80::[1-2],fe80::a,::1"),
        ("n2.example.org n1.example.org", "n2.example.org,n1.example.org"),
    ],
)
def test_fold_in_order(names, text):
    assert fold_in_order(names.split()) == text


@pytest.mark.parametrize("folder", [fold, fold_in_order])
@pytest.mark.parametrize(
    "name", ["", "a,b", "a b1", "n[1]", "n1\n", "n\0", f"n{2**64}", "n" * 256, "n" + "1" * 5000], ids=len
)
def test_a_name_that_a_hostlist_cannot_hold_is_refused(folder, name):
    with pytest.raises(HostlistError, match="host name"):
        folder(["1", "n1", "n" + "0" * 30, name])


def test_fold_keeps_the_set_whatever_the_order():
    for seed in range(500):
        rng = random.Random(seed)
        names = host_names(rng)
        text = fold(names)
        assert sorted(expand(text, suffixes=False)) == sorted(set(names))
        assert fold(iter(rng.sample(names * 2, len(names) * 2))) == text


def test_fold_in_order_keeps_the_sequence():
    for seed in range(500):
        names = host_names(random.Random(seed))
        assert expand(fold_in_order(iter(names)), suffixes=False) == names


def test_whatever_expands_can_be_folded():
    expanded = 0
    for seed in range(300):
        try:
            names = expand(expression(random.Random(seed)))
        except HostlistError:
            continue
        expanded += 1
        assert set(expand(fold(names), suffixes=False)) == set(names)
        assert expand(fold_in_order(names), suffixes=False) == names
    assert expanded > 150


def test_natural_key():
    names = ["2", "10", "a", "n", "n01", "n1", "n2", "n2c9", "n2c10", "n10", "n-1"]
    assert sorted(random.Random(0).sample(names, len(names)), key=natural_key) == names


@pytest.mark.parametrize(
    ("plugin", "value", "message"),
    [
        (hostlist_fold, "n1", "takes a list"),
        (hostlist_fold, None, "takes a list"),
        (hostlist_fold, {"n1": {}}, "takes a list"),
        (hostlist_fold, ["n1", 2], "Quote a number"),
        (hostlist_fold, [["n1"]], "flatten"),
        (hostlist_fold, ["n[1-2]"], "contains '['"),
        (hostlist_expand, {"n1": 1}, "as text"),
        (hostlist_expand, ["n1", ["n2"]], "flatten"),
        (hostlist_expand, ["n[1", "2]"], "n[1"),
        (hostlist_expand, [f"r{rack}n[1-50000]" for rack in range(21)], "more than 1,000,000"),
        (hostlist_expand, "n[2-1]", "runs backwards"),
    ],
)
def test_the_filters_explain_bad_input(plugin, value, message):
    with pytest.raises(AnsibleFilterError, match=re.escape(message)):
        plugin(value)


def test_the_filter_expands_each_item_of_a_list():
    assert hostlist_expand(["n[1-2],a", "", "n1"]) == ["n1", "n2", "a", "n1"]
    assert hostlist_expand(iter(["n[1-2]"])) == ["n1", "n2"]
    assert hostlist_expand([]) == []
