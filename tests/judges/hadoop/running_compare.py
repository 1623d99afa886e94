"""Compares the validator with a running ResourceManager on generated clusters, and can record what that did."""

from __future__ import annotations

import tempfile
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import recorded
from .hadoop import Answer
from .install import RELEASES
from .running import DeadlockError, ResourceManager
from .running_agree import differences
from .running_trees import Cluster, generate
from .seeded import Comparison

# Hadoop 2.7 lacks what the judge needs to start a ResourceManager without ports.
VERSIONS = [version for version in RELEASES if version != "2.7"]
# The unit tests replay these, and every cluster on which Hadoop exits or stops.
_RECORDED = 40
# Each of these is the only cluster that shows one of Hadoop's rules.
_RARE = {"3.1": (279, 533, 537), "3.2": (450, 573)}


def recorded_path(version: str) -> Path:
    return recorded.FOLDER / f"{version}-running.jsonl"


def _answers(version: str, seeds: Sequence[int]) -> Iterator[tuple[int, Cluster, Answer]]:
    """A deadlock comes by chance, so a new JVM gets the same cluster once more."""
    waiting, repeated = deque(seeds), None
    while waiting:
        try:
            with ResourceManager(version) as manager:
                while waiting:
                    cluster = generate(version, waiting[0])
                    answer = manager.ask(cluster)
                    yield waiting.popleft(), cluster, answer
        except DeadlockError as threads:
            if waiting[0] == repeated:
                raise
            repeated = waiting[0]
            print(f"  {version} seed {repeated} is tried again, after a deadlock of {threads}", flush=True)


def compare(version: str, seeds: Sequence[int]) -> tuple[Counter[str], list[Answer]]:
    tally: Counter[str] = Counter()
    kept: list[Answer] = []
    with tempfile.TemporaryDirectory() as folder:
        for seed, cluster, first in _answers(version, seeds):
            answer, compared = first, Counter[str]()
            problems = differences(version, cluster, answer, Path(folder), compared)
            # Hadoop's monitors rebuild queues while the harness reads them. An exit counts even if it came by chance.
            if problems and "death" not in answer:
                print(f"  {version} seed {seed} is tried again, after: {problems[0]}", flush=True)
                [(__, __, answer)], compared = _answers(version, [seed]), Counter({"tried again": 1})
                problems = differences(version, cluster, answer, Path(folder), compared)
            tally.update(compared)
            if problems:
                tally["disagreements"] += 1
                print(f"  {version} seed {seed}: {problems[0]}", flush=True)
            if "death" in answer:
                answer = {name: answer[name] for name in ("death", "during")}
            if seed < _RECORDED or seed in _RARE.get(version, ()) or "death" in answer:
                kept.append({"seed": seed, "checksum": recorded.checksum(cluster.files), **answer})
    return tally, kept


if __name__ == "__main__":
    Comparison(__doc__, VERSIONS, "clusters", 600, compare, recorded_path).main()
