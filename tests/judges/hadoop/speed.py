"""Times the validator against a warm CapacityScheduler, and shows how it grows with the number of queues."""

from __future__ import annotations

import sys
import tempfile
from functools import partial
from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import NEWEST, Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge_documents
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_file

from tests.bench.measure import ROUNDS, Cost, of_call, of_command, paired, report

from . import hadoop
from .case import SCHEDULER, xml
from .install import RELEASES

# Small files get the hot code compiled cheaply, and large ones then grow the heap.
_SMALL_WARM_UPS, _LARGE_WARM_UPS = 30, 2


def departments(count: int) -> bytes:
    """Each department is a parent with 49 leaves, so 100 of them make 5,000 queues."""
    settings = {"root.queues": ",".join(f"d{number}" for number in range(count)), "root.acl_submit_applications": " "}
    for number in range(count):
        parent = f"root.d{number}"
        settings[f"{parent}.capacity"] = "1w"
        settings[f"{parent}.queues"] = ",".join(f"d{number}t{team}" for team in range(49))
        for team in range(49):
            leaf = f"{parent}.d{number}t{team}"
            settings[f"{leaf}.capacity"] = f"{team + 1}w"
            settings[f"{leaf}.maximum-applications"] = "100"
            settings[f"{leaf}.user-limit-factor"] = "2"
            settings[f"{leaf}.acl_submit_applications"] = f" team{team}"
    return xml(settings)


def validate(path: Path) -> None:
    verdict = judge_documents(read_file(str(path), Hadoop()), Hadoop())
    assert verdict.valid, verdict.findings


def write_own_seconds(path: Path) -> None:
    path.with_suffix(".seconds").write_text(str(of_call(validate, path).seconds))


def in_new_process(path: Path) -> Cost:
    """The time leaves out Python's start, and the memory is the whole process's."""
    cost = of_command(sys.executable, "-m", __spec__.name, path)
    return cost._replace(seconds=float(path.with_suffix(".seconds").read_text()))


def in_jvm(jvm: hadoop.Hadoop, path: Path) -> Cost:
    """By the JVM's own clock, from the XML to an initialised scheduler."""
    answer = jvm.ask({SCHEDULER: path.read_bytes()})["start"]
    assert "refusal" not in answer, answer
    return Cost(answer["seconds"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.xml"), Path(folder, "large.xml")
        small.write_bytes(departments(10))
        large.write_bytes(departments(100))
        work = "`yarn_validate`'s core, 5,000 queues"
        with hadoop.Hadoop(NEWEST, jvm_options=()) as jvm:
            for path in [small] * _SMALL_WARM_UPS + [large] * _LARGE_WARM_UPS:
                in_jvm(jvm, path)
            ours, theirs = paired(ROUNDS, partial(of_call, validate, large), partial(in_jvm, jvm, large))
        report(work, ours, f"CapacityScheduler {RELEASES[NEWEST].number} in a warm JVM", theirs)
        few, many = paired(ROUNDS, partial(in_new_process, small), partial(in_new_process, large))
        report(work, many, "500 queues", few)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write_own_seconds(Path(sys.argv[1]))
    else:
        main()
