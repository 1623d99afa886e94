"""Compares the model of access with real Slurm, on seeded policies and jobs.

python -m tests.judges.access.compare 24.11 --seed 2 --count 1000
python -m tests.judges.access.compare 22.05 24.11 26.05 --record
"""

import argparse
import json
import sys
from collections import Counter

from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

from . import generate, real
from .cases import VERSIONS, fate_of, our_verdict, pairs_of, policy_of, verdicts_path

RECORDED_SEED = 1
RECORDED_PAIRS = {"22.05": 1250, "24.11": 3250, "26.05": 1250}
# The seeds and numbers of other policies that have rules which the recorded seed does not meet.
ALSO_RECORDED = {"22.05": [(2, 37)], "24.11": [(2027, 5), (2027, 19), (2, 30)], "26.05": [(2027, 12)]}


def disagreements(case, version):
    policy = policy_of(case, version)
    verdicts = ((pair, our_verdict(policy, pair)) for pair in pairs_of(case))
    return [(pair, verdict) for pair, verdict in verdicts if fate_of(verdict) != pair.fate]


def compare(version, seed, count, records):
    """Prints each disagreement, and returns their number."""
    numbers = range(-(-count // generate.JOBS_PER_POLICY))
    policies = [generate.Policy(seed, number, parse_version(version)) for number in numbers]
    if records:
        policies += (generate.Policy(*each, parse_version(version)) for each in ALSO_RECORDED.get(version, ()))
        policies.append(generate.RarePolicy())
    cases, wrong = real.ask(version, policies), 0
    for number, (policy, case) in enumerate(zip(policies, cases, strict=True)):
        # The model must read the accounts as they are declared, and as slurmdbd lists them.
        found = disagreements(case, version) or disagreements({**case, "accounts": policy.accounts or {}}, version)
        wrong += len(found)
        for pair, verdict in found:
            print(f"{version}, policy {number}: {pair}\n  but the model says {fate_of(verdict)}: {verdict.obstacle}")
    outcomes = Counter(pair.fate.outcome for case in cases for pair in pairs_of(case))
    print(f"{version}, seed {seed}: {wrong} of {outcomes.total()} pairs disagree. Slurm's outcomes: {dict(outcomes)}")
    if records:
        verdicts_path(version).write_text("".join(f"{json.dumps(case, separators=(',', ':'))}\n" for case in cases))
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("versions", nargs="+", choices=VERSIONS)
    parser.add_argument("--seed", type=int, default=RECORDED_SEED)
    parser.add_argument("--count", type=int, help="how many pairs of user and job")
    parser.add_argument("--record", action="store_true", help="keep Slurm's verdicts for make test")
    asked = parser.parse_args()
    wrong = [compare(each, asked.seed, asked.count or RECORDED_PAIRS[each], asked.record) for each in asked.versions]
    sys.exit(any(wrong))


if __name__ == "__main__":
    main()
