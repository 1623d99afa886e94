"""Our hostlists against real Slurm's, on each version that the lab has."""

import json
import random
import re

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import (
    HostlistError,
    expand,
    fold,
    fold_in_order,
)

from lab.images import SLURM_VERSIONS, STABLE_SUITES, judge
from lab.podman import LIMITS, podman
from tests.hostlist_samples import expression, host_names

# Runs in the container: a list of hostlists in; for each, its names or null for a refusal, out.
ASK = r"""
import json, pathlib, subprocess, sys
from concurrent.futures import ThreadPoolExecutor

# Linux passes no argument above 128 KiB, so a longer hostlist goes to the functions that scontrol calls.
LIBRARY = '''
import ctypes, glob, sys
slurm = ctypes.CDLL(glob.glob("/usr/lib/*/slurm-wlm/libslurmfull.so")[0])
slurm.slurm_hostlist_create.restype = ctypes.c_void_p
slurm.slurm_hostlist_iterator_create.restype = ctypes.c_void_p
slurm.slurm_hostlist_next.restype = ctypes.c_char_p
hosts = ctypes.c_void_p(slurm.slurm_hostlist_create(sys.stdin.buffer.read()))
cursor = ctypes.c_void_p(slurm.slurm_hostlist_iterator_create(hosts))
print(b"\\n".join(iter(lambda: slurm.slurm_hostlist_next(cursor), None)).decode())
'''

def ask(text):
    command = ["scontrol", "--", "show", "hostnames", text] if len(text) < 100_000 else ["python3", "-c", LIBRARY]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    if "Invalid hostlist" in done.stderr or "Too many ranges" in done.stderr:
        return None
    assert done.returncode == 0, (text[:200], done.stderr)
    return done.stdout.split("\n")[:-1]

pathlib.Path("/etc/slurm/slurm.conf").write_text("ClusterName=judge\nSlurmctldHost=localhost\n")
with ThreadPoolExecutor(4) as pool:
    json.dump(list(pool.map(ask, json.load(sys.stdin))), sys.stdout)
"""


class Slurm:
    def __init__(self, suite):
        self.image = judge(suite)
        self.version = SLURM_VERSIONS[suite]

    def hostnames(self, texts):
        run = ["run", "--rm", "--interactive", "--network=none", *LIMITS, self.image]
        answers = json.loads(podman(*run, "python3", "-c", ASK, stdin=json.dumps(texts)))
        assert len(answers) == len(texts)
        return answers

    def ours(self, text):
        """What expand says of the text for this version, in the form of Slurm's answer."""
        try:
            return expand(text, suffixes=self.version >= "23.11")
        except HostlistError:
            return None


@pytest.fixture(scope="module", params=STABLE_SUITES)
def slurm(request):
    return Slurm(request.param)


def is_a_typo_that_slurm_may_misread(text):
    """The deliberate differences of docs/hostlists.md, told apart without the code under test."""
    unpaired = re.search(r"[\[\]]", re.sub(r"\[[^\[\]]*\]", "", text))
    # C's strtoul skips spaces and a plus sign, and stops at a letter.
    stray = any(re.match(r"[\s+]+\d|\d+[^\d-].*-|\d+-[\s+]", item) for item in items(r"\[([^\[\]]*)\]", text))
    # Slurm loses the error of a bracket that has two more after it, and drops the entry.
    early = items(r"\[([^\[\]]*)\](?=(?:[^\s,\[\]]*\[[^\[\]]*\]){2})", text)
    return bool(unpaired) or stray or not all(map(is_a_range, early))


def items(brackets, text):
    return [item for bracket in re.findall(brackets, text) for item in bracket.split(",")]


def is_a_range(item):
    low, _, high = item.partition("-")
    return low.isdigit() and (not high or (high.isdigit() and int(low) <= int(high)))


def test_slurm_reads_random_folds_as_the_hosts_that_went_in(slurm):
    samples = [host_names(random.Random(seed)) for seed in range(2000)]
    # Starting scontrol is the cost, so one call reads both folds.
    answers = slurm.hostnames([f"{fold(names)},THEN,{fold_in_order(names)}" for names in samples])
    for names, answer in zip(samples, answers):
        assert answer == [*expand(fold(names)), "THEN", *names]
        assert sorted(answer[: answer.index("THEN")]) == sorted(set(names))


def test_random_expressions_expand_or_fail_as_in_slurm(slurm):
    texts = [expression(random.Random(seed)) for seed in range(3000)]
    agreed = []
    for text, answer in zip(texts, slurm.hostnames(texts)):
        if is_a_typo_that_slurm_may_misread(text) and answer is not None:
            assert slurm.ours(text) is None, text
        else:
            assert slurm.ours(text) == answer, text
            agreed.append(answer)
    refused = agreed.count(None)
    print(f"Slurm {slurm.version}: {len(agreed)} of {len(texts)} agree, {refused} of them refused by both")
    assert len(agreed) >= 2000
    assert 200 <= refused <= len(agreed) - 1000


def test_the_limits_are_slurms(slurm):
    within = ["n[1-65536]", "r[1-65535,70000]n[1]", f"n[{'1,' * 262_143}1]", f"n[{2**64 - 3}-{2**64 - 2}]"]
    beyond = ["n[0-65536]", "r[1-65536,70000]n[1]", f"n[{'1,' * 262_144}1]"]
    answers = slurm.hostnames(within + beyond)
    assert [answer is not None for answer in answers] == [True] * len(within) + [False] * len(beyond)
    assert answers == [slurm.ours(text) for text in within + beyond]


def test_slurm_reads_folds_that_had_to_be_split_at_its_limits(slurm):
    samples = [
        [f"n{number}" for number in range(70_000)],
        [f"r{number}n1" for number in range(66_000)],
        [f"n{number}" for number in range(0, 2 * 262_145, 2)],
        [f"r{2**64 + number}n{node}" for number in range(3) for node in range(2)],
    ]
    for names, answer in zip(samples, slurm.hostnames([fold(names) for names in samples])):
        assert sorted(answer) == sorted(names)
    assert slurm.hostnames([fold_in_order(names) for names in samples]) == samples


def test_slurm_misreads_what_only_we_refuse(slurm):
    misread = {
        "n[1, 2]": ["n1", "n02"],
        "n[+1]": ["n01"],
        "n[1a-2]": ["n01", "n02"],
        "n1]": ["n1]"],
        "a[2-1]b[1]c[1],d": ["d"],
        f"n{2**64}": [f"n{2**64 - 1}"],
    }
    assert slurm.hostnames(list(misread)) == list(misread.values())
    assert [slurm.ours(text) for text in misread] == [None] * len(misread)
