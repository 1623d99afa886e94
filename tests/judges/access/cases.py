"""A case is a policy, with what real Slurm made of each job. Recorded cases are whole, and so need no generator."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.config import Config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import parse_file
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.policy import Policy
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.request import parse_options
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.access.submission import judge

VERSIONS = ("22.05", "24.11", "26.05")
# The Unix users, each with the primary group first. The last one is in no account.
GROUPS = {
    "ann": ["staff"],
    "bob": ["people", "staff", "students"],
    "cho": ["people", "students"],
    "dev": ["guests"],
    "eva": ["people"],
    "zed": ["people", "staff"],
}
TRACKED = "GresTypes=gpu\nAccountingStorageTRES=gres/gpu,gres/gpu:a100,license/solver\n"
REFUSED, WAITS, STARTS = "refused", "waits", "starts"


class Fate(NamedTuple):
    outcome: str
    # Only a job that starts has one partition for certain. A job that is refused has none of the three.
    partition: str = ""
    account: str = ""
    qos: str = ""


class Pair(NamedTuple):
    user: str
    options: str
    fate: Fate
    # sbatch's error or squeue's reason.
    reason: str


def pairs_of(case):
    return [Pair(user, options, Fate(*fate.split("|")), reason) for user, options, fate, reason in case["pairs"]]


def policy_of(case, version):
    release = parse_version(version)
    files = meaning(Config(parse_file(case["slurm.conf"], "slurm.conf", release)), release)
    return Policy(files, release, case["accounts"], {**GROUPS, "root": [], "slurm": []})


def our_verdict(policy, pair):
    return judge(policy, pair.user, parse_options(pair.options))


def fate_of(verdict):
    if not verdict.is_accepted:
        return Fate(REFUSED)
    if verdict.can_start:
        return Fate(STARTS, verdict.partition, verdict.account, verdict.qos)
    return Fate(WAITS, "", verdict.account, verdict.qos)


def verdicts_path(version):
    return Path(__file__).with_name(f"verdicts-{version}.jsonl")


@cache
def recorded(version):
    return [json.loads(line) for line in verdicts_path(version).read_text().splitlines()]
