"""Every operation's stages and requests, and what follows each failure, compared with tests/golden/operations."""

import hashlib
import json
import re
from collections import defaultdict

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.hostlist import fold
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible.workspace import run_id

from tests.generated import assert_current
from tests.operations import CASES, runner

# A longer value stands as its digest.
LONGEST = 100


def steady(text, folder):
    """Without what differs from one run to the next."""
    text = text.replace(str(folder), "FOLDER").replace(run_id(), "RUN")
    return re.sub(r"\d{8}T\d{6}Z", "TIME", text)


def shown(value, folder):
    text = steady(json.dumps(value, sort_keys=True), folder)
    if len(text) <= LONGEST:
        return text
    if isinstance(value, dict) and len(value) <= 12:
        return f"{{{fields(value, folder)}}}"
    return f"#{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def fields(record, folder):
    if "holder" in record:
        nodes = {name: value for name, value in record["holder"].items() if name == "only_nodes"}
        record = {**record, "holder": {"is_long": record["holder"].get("is_long", False), **nodes}}
    return " ".join(f"{name}={shown(record[name], folder)}" for name in sorted(record) if name not in ("do", "steps"))


def request_lines(request, folder):
    return [fields(request, folder), *(f"{step['do']} {fields(step, folder)}" for step in request.get("steps", ()))]


def stage_lines(sent, folder, seen):
    """A stage that has been shown in just this form is only named."""
    for stage in dict.fromkeys((each.number, each.stage) for each in sent):
        hosts = defaultdict(list)
        for each in sent:
            if (each.number, each.stage) == stage:
                hosts[tuple(request_lines(each.request, folder))].append(each.host)
        yield f"{stage[1]}: {fold(host for own in hosts.values() for host in own)}"
        for (head, *steps), own in hosts.items():
            if (stage[1], head, *steps) not in seen:
                seen.add((stage[1], head, *steps))
                yield from (f"    {fold(own)}: {head}", *(f"        {step}".rstrip() for step in steps))


def printed(run, folder):
    findings = (f"{each.severity}: {each.code}" for each in run.findings)
    return [f"| {line}".rstrip() for line in steady("\n".join([*run.lines, *findings]), folder).splitlines()]


def record(case, folder):
    """A failure is tried on the first and on the last host of each stage."""
    run_with, seen = runner(case, folder), set()
    run = run_with()
    lines = [f"=== {case.title}", *printed(run, folder), *stage_lines(run.sent, folder, seen)]
    for stage in run.stages():
        hosts = [each.host for each in run.sent if each.stage == stage]
        for host in dict.fromkeys(hosts[:1] + hosts[-1:]):
            failed = run_with({(stage, host): {"error": "It broke."}})
            number = next(each.number for each in failed.sent if (each.stage, each.host) == (stage, host))
            later = stage_lines([each for each in failed.sent if each.number > number], folder, seen)
            ending = printed(failed, folder)
            start = max((i for i, line in enumerate(ending) if line.startswith("| Summary")), default=len(ending))
            lines += [f"--- {stage} fails on {host}", *later, *ending[start + 1 : start + 3]]
    return "\n".join([*lines, "", ""])


@pytest.mark.parametrize("operation", dict.fromkeys(case.operation for case in CASES))
def test_an_operation_sends_its_golden_requests(operation, tmp_path):
    cases = (case for case in CASES if case.operation == operation)
    text = "".join(record(case, tmp_path / str(number)) for number, case in enumerate(cases))
    assert_current(f"tests/golden/operations/{operation}.txt", text)
