"""What the comparisons with a running ResourceManager share: their options, their last line and their records."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .hadoop import Answer, compiled
from .install import RELEASES


class Comparison(NamedTuple):
    description: str
    versions: Sequence[str]
    # What a seed generates, in the plural, and how many of those a version gets by default.
    cases: str
    count: int
    # Takes a version and seeds. Returns the counts, among them `disagreements`, and the answers to record.
    compare: Callable[[str, Sequence[int]], tuple[Counter[str], list[Answer]]]
    recorded_path: Callable[[str], Path]

    def main(self) -> None:
        parser = argparse.ArgumentParser(description=self.description)
        known = ", ".join(self.versions)
        parser.add_argument("versions", nargs="*", default=self.versions, help=f"Hadoop lines; {known} by default")
        parser.add_argument("--count", type=int, default=self.count, help=f"{self.cases} for each version")
        parser.add_argument("--first-seed", type=int, default=0, help="where the seeds begin")
        parser.add_argument("--seeds", type=int, nargs="+", help=f"only these {self.cases}")
        parser.add_argument("--jobs", type=int, help="versions to compare at a time; one for each core by default")
        parser.add_argument("--record", action="store_true", help="rewrite the unit tests' recorded answers")
        options = parser.parse_args()
        if unknown := set(options.versions) - set(self.versions):
            parser.error(f"unknown version {min(unknown)}; choose from {known}")
        # Versions share a JDK, so they are installed one at a time.
        for version in options.versions:
            compiled(version, "Running")
        seeds = options.seeds or range(options.first_seed, options.first_seed + options.count)
        with ProcessPoolExecutor(options.jobs) as pool:
            runs = [pool.submit(self._run, version, seeds, options.record) for version in options.versions]
        raise SystemExit(sum(run.result() for run in runs) > 0)

    def _run(self, version: str, seeds: Sequence[int], record: bool) -> int:
        """Prints one version's results, and returns the number of disagreements."""
        tally, answers = self.compare(version, seeds)
        counts = ", ".join(f"{count} {what}" for what, count in sorted({"disagreements": 0, **tally}.items()))
        print(f"Hadoop {RELEASES[version].number}, {len(seeds)} {self.cases}: {counts}", flush=True)
        if record:
            lines = (json.dumps(each, separators=(",", ":")) + "\n" for each in answers)
            self.recorded_path(version).write_text("".join(lines))
        return tally["disagreements"]
