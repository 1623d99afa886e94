"""Compares the validator with real Hadoop on generated cases, and can record Hadoop's answers for the unit tests."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import ERRORS

from . import recorded
from .agree import differences, refusal, validate
from .generate import generate, names
from .hadoop import ask_all, compiled
from .install import RELEASES


def compare(version: str, case_names: list[str], whole: bool, record: bool) -> tuple[int, set[str]]:
    """Prints one version's results. Returns the number of disagreements, and the error codes that Hadoop bore out."""
    cases = {name: generate(version, name) for name in case_names}
    asked: Counter[str] = Counter()
    refused: Counter[str] = Counter()
    disagreements = 0
    codes: set[str] = set()
    kept = {}
    to_record = set(recorded.NAMES)
    with tempfile.TemporaryDirectory() as folder:
        for name, answer in ask_all(version, cases, whole):
            verdict = validate(version, cases[name], Path(folder))
            kind = name.partition("/")[0] if name.startswith(("start/", "refresh/")) else "re-saved"
            if kind == "refresh" and "refresh" not in answer:
                kind = "from a refused file"
            asked[kind] += 1
            refused[kind] += refusal(answer) is not None
            found = {finding.code for finding in verdict.findings if finding.severity == "error"}
            if problems := differences(verdict, answer):
                disagreements += 1
                print(f"  {version} {name}: {problems[0]}", flush=True)
            elif record and (name in to_record or found - codes):
                kept[name] = answer
            if not problems:
                codes |= found
    shares = ", ".join(f"{count} {kind} ({refused[kind] / count:.0%} refused)" for kind, count in asked.items())
    summary = f"{shares}; {disagreements} disagreements; {len(codes)} error codes"
    print(f"Hadoop {RELEASES[version].number}: {summary}", flush=True)
    if record and not disagreements:
        recorded.write(version, kept)
    return disagreements, codes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=list(RELEASES), help="Hadoop lines; all by default")
    parser.add_argument("--starts", type=int, default=5000, help="configurations to start with")
    parser.add_argument("--refreshes", type=int, default=1600, help="pairs to refresh between")
    parser.add_argument("--copies", type=int, default=10, help="files to save again in each form")
    parser.add_argument("--first-seed", type=int, default=0, help="where the seeds begin, for cases not seen before")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="versions to compare at a time")
    parser.add_argument("--whole", action="store_true", help="build a whole ResourceManager for each case")
    parser.add_argument("--record", action="store_true", help="rewrite the unit tests' recorded answers")
    options = parser.parse_args()
    if unknown := set(options.versions) - set(RELEASES):
        parser.error(f"unknown version {min(unknown)}; choose from {', '.join(RELEASES)}")
    case_names = names(options.starts, options.refreshes, options.copies, options.first_seed)
    # Versions share a JDK, so they are installed one at a time.
    for version in options.versions:
        compiled(version)
    work = partial(compare, case_names=case_names, whole=options.whole, record=options.record)
    with ProcessPoolExecutor(min(options.jobs, len(options.versions))) as pool:
        # The newest take longest, and so go first.
        results = list(pool.map(work, reversed(options.versions)))
    unseen = set(ERRORS).difference(*(codes for _, codes in results))
    print(f"Error codes never triggered: {', '.join(sorted(unseen)) or 'none'}")
    raise SystemExit(any(disagreements for disagreements, _ in results))


if __name__ == "__main__":
    main()
