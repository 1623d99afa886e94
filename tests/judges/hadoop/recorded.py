"""Hadoop's answers to a sample of the generated cases, kept so that the unit tests need no Java.

A line holds a case's name, a checksum of its files, the verdict, and for a valid file each queue's
absolute capacity in the default partition, in the order of the queues' paths.
"""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import NamedTuple

from .agree import refusal
from .case import Case
from .generate import generate, names
from .hadoop import Answer
from .install import RELEASES

FOLDER = Path(__file__).resolve().parents[2] / "unit" / "yarn" / "recorded"
NAMES = names(starts=400, refreshes=150, copies=2)


class Record(NamedTuple):
    name: str
    checksum: str
    valid: bool
    capacities: list[float]


def checksum(case: Case) -> str:
    return f"{zlib.crc32(b''.join(case[name] for name in sorted(case))):08x}"


def write(version: str, answers: dict[str, Answer]) -> None:
    lines = [f"# Hadoop {RELEASES[version].number}'s own answers. Rewrite with: make yarn-record"]
    for name, answer in sorted(answers.items()):
        queues = {} if refusal(answer) else answer["start"]["queues"]
        # A reservable queue's hidden child is not one that an operator declares.
        declared = [path for path in sorted(queues) if not path.endswith("-default")]
        capacities = [f"{queues[path]['shares'][''] * 100:.6g}" for path in declared]
        verdict = "refused" if refusal(answer) else "valid"
        lines.append(" ".join([name, checksum(generate(version, name)), verdict, *capacities]))
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{version}.txt").write_text("\n".join(lines) + "\n")


def read(version: str) -> list[Record]:
    rows = (line.split() for line in (FOLDER / f"{version}.txt").read_text().splitlines()[1:])
    return [Record(name, digest, verdict == "valid", list(map(float, rest))) for name, digest, verdict, *rest in rows]
