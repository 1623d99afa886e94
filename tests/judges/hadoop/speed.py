"""Times the validator and a warm JVM on the same large files."""

from __future__ import annotations

import time
from statistics import median

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import NEWEST, Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge_documents
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_xml

from .case import SCHEDULER, xml
from .hadoop import ask_all

_RUNS = 5
_WARM_UP = 5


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


def validator_seconds(content: bytes) -> float:
    began = time.perf_counter()
    verdict = judge_documents(read_xml(content, SCHEDULER, Hadoop()), Hadoop())
    seconds = time.perf_counter() - began
    assert verdict.valid, verdict.findings
    return seconds


def main() -> None:
    for count in (10, 100):
        content = departments(count)
        ours = median(validator_seconds(content) for _ in range(_RUNS))
        cases = {str(run): {SCHEDULER: content} for run in range(_WARM_UP + _RUNS)}
        theirs = median([answer["start"]["seconds"] for _, answer in ask_all(NEWEST, cases)][_WARM_UP:])
        print(f"{count * 50} queues: validator {ours:.3f} s, Hadoop {NEWEST} {theirs:.3f} s")


if __name__ == "__main__":
    main()
