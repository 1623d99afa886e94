"""What the role expects of a file is what Hadoop reports of it: no less after a change, and no false difference."""

import os

import managers
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.queues import differences
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.report import read_report
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_file, read_site
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.route import kept_by, route
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.live.expected import Expectation
from reporter import reporter

from tests.judges.hadoop.case import PREVIOUS, SCHEDULER, SITE, write, xml
from tests.judges.hadoop.generate import generate, names

HADOOP = Hadoop(managers.VERSION)
COUNT = int(os.environ.get("YARN_READBACK_CASES", "150"))


def expectation(folder, live):
    """None for a file that is not valid."""
    document, site = read_file(str(folder / SCHEDULER), HADOOP), read_site(str(folder / SITE), HADOOP).properties
    verdict = judge(document.properties, HADOOP, site=site)
    return Expectation(document.properties, verdict.queues, HADOOP, site, live) if verdict.valid else None


def is_direct(folder, live):
    before, after = (read_file(str(folder / name), HADOOP).properties for name in (PREVIOUS, SCHEDULER))
    site = read_site(str(folder / SITE), HADOOP).properties
    found = route(before, after, HADOOP, site=site, kept=kept_by(live))
    # No inventory can list a queue twice, which counts twice at a start and once at a refresh.
    unlike = (each.code == "refresh-unlike-restart" or "listed twice" in each.message for each in found.findings)
    return not found.steps and not any(unlike)


def drift(expected, live):
    return differences(
        expected.queues, live, [path for path in expected.queues if expected.creators.creates_queues(path)]
    )


def test_hadoop_reports_what_is_expected_of_generated_files(tmp_path):
    wrong, compared = {}, 0
    with reporter(managers.VERSION, tmp_path) as ask:
        for name in names(starts=COUNT, refreshes=COUNT, copies=0):
            case = generate(managers.VERSION, name)
            # Hadoop fixes its resource types for a JVM's life.
            if b"resource-types" in case[SITE]:
                continue
            first = {**case, SCHEDULER: case.get(PREVIOUS, case[SCHEDULER])}
            live = {}
            for command, files in (("start", first), ("node", first), ("refresh", case)):
                write(files, tmp_path)
                expected = expectation(tmp_path, live)
                # What one plain refresh leaves wrong is the matter of `make yarn-judge-refresh`.
                if command == "refresh" and expected and PREVIOUS in case and not is_direct(tmp_path, live):
                    break
                if expected is None or (report := ask(command)) is None:
                    break
                live = read_report(report)
                compared += 1
                found = {*drift(expected, live), *drift(expectation(tmp_path, live), live)}
                # A refresh alone starts no queue, and adds none to a parent that creates its own.
                excused = ("is STOPPED", "is missing") if command == "refresh" else ()
                if found := [line for line in found if not line.endswith(excused)]:
                    wrong[name, command] = found
    print(f"Hadoop {managers.VERSION}: {compared} reports compared")
    assert not wrong, "\n".join(f"{name}: {lines[:3]}" for name, lines in wrong.items())
    assert compared > 2 * COUNT


TREE = {
    "root.queues": "a,b,c",
    "root.a.capacity": "50",
    "root.b.capacity": "30",
    "root.c.capacity": "20",
    "root.b.queues": "x,y",
    "root.b.x.capacity": "60",
    "root.b.y.capacity": "40",
    "root.c.auto-create-child-queue.enabled": "true",
}
GPU = {f"root.{path}accessible-node-labels.gpu.capacity": "100" for path in ("", "a.")}
WEIGHTS = {"root.a.capacity": "1w", "root.b.capacity": "2w", "root.c.capacity": "3w"}
ABSOLUTE = {key: f"[memory={value}00,vcores={value}]" for key, value in TREE.items() if key.endswith("capacity")}
ABSOLUTE |= {"root.b.x.capacity": "[memory=100,vcores=1]", "root.b.y.capacity": "[memory=100,vcores=1]"}
PREEMPTS = {
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled": "true",
}
# What both files have, the one setting that only one has, and the first version that reports it.
EDITS = [
    ({}, "root.a.maximum-capacity", "70", "2.7"),
    ({}, "root.a.maximum-applications", "5", "2.7"),
    ({"root.a.maximum-applications": "5"}, "root.a.maximum-applications", "6", "2.7"),
    ({}, "maximum-applications", "500", "2.7"),
    ({}, "global-queue-max-application", "70", "2.10"),
    ({}, "root.a.user-limit-factor", "1.2", "2.7"),
    ({}, "root.a.minimum-user-limit-percent", "25", "2.7"),
    ({}, "root.a.maximum-am-resource-percent", "0.3", "2.10"),
    ({}, "maximum-am-resource-percent", "0.3", "2.10"),
    ({}, "root.b.max-parallel-apps", "3", "3.4"),
    ({}, "root.a.maximum-allocation-mb", "2048", "3.1"),
    ({}, "root.a.maximum-allocation", "memory-mb=8192,vcores=2", "3.3"),
    ({}, "root.a.maximum-application-lifetime", "3600", "3.1"),
    ({}, "root.a.default-application-lifetime", "600", "3.1"),
    ({}, "root.b.priority", "2", "3.1"),
    ({}, "root.a.default-application-priority", "2", "2.10"),
    ({}, "root.a.ordering-policy", "fair", "3.1"),
    ({}, "root.b.ordering-policy", "priority-utilization", "3.1"),
    ({}, "root.acl_submit_applications", " ", "3.1"),
    ({}, "root.acl_administer_queue", "root admins", "3.1"),
    ({"root.a.acl_submit_applications": "etl"}, "root.a.acl_submit_applications", " etl", "3.1"),
    ({}, "root.a.acl_application_max_priority", "[user=alice max_priority=3]", "3.1"),
    ({}, "root.a.accessible-node-labels", "gpu,ssd", "2.7"),
    (GPU, "root.a.default-node-label-expression", "gpu", "2.10"),
    (GPU, "root.a.accessible-node-labels.gpu.maximum-am-resource-percent", "0.5", "2.10"),
    (GPU, "root.b.accessible-node-labels.gpu.maximum-capacity", "50", "2.10"),
    (PREEMPTS, "root.b.disable_preemption", "true", "2.7"),
    (PREEMPTS, "root.a.intra-queue-preemption.disable_preemption", "true", "2.10"),
    ({}, "root.c.leaf-queue-template.capacity", "10", "3.3"),
    (WEIGHTS, "root.a.capacity", "4w", "3.4"),
    ({}, "root.b.auto-queue-creation-v2.enabled", "true", "3.4"),
    ({}, "root.*.auto-queue-creation-v2.leaf-template.user-limit-factor", "2", "3.4"),
    (ABSOLUTE, "root.a.capacity", "[memory=4096,vcores=4]", "3.1"),
    (ABSOLUTE, "root.a.maximum-capacity", "[memory=9000,vcores=90]", "3.1"),
    ({"legacy-queue-mode.enabled": "false"}, "root.a.capacity", "[memory=50%,vcores=2w]", "3.4"),
    ({}, "queue-mappings", "u:alice:a", None),
    ({}, "node-locality-delay", "7", None),
    ({}, "root.a.user-settings.alice.weight", "0.5", None),
]


def test_every_edit_that_is_not_live_shows_or_is_named_as_unreported(tmp_path):
    wrong = []
    with reporter(managers.VERSION, tmp_path) as ask:
        for both, key, value, since in EDITS:
            without, edited = {**TREE, **both}, {**TREE, **both, key: value}
            is_reported = bool(since) and HADOOP.since(since)
            for running, wanted in ((without, edited), (edited, without)):
                write({SCHEDULER: xml(running)}, tmp_path)
                if not expectation(tmp_path, {}):
                    assert not is_reported, key
                    break
                ask("start")
                live = read_report(ask("node"))
                assert drift(expectation(tmp_path, live), live) == []
                write({SCHEDULER: xml(wanted)}, tmp_path)
                if not (expected := expectation(tmp_path, live)):
                    continue
                is_named = any(name.rpartition(".")[2] in key for name in expected.unreported())
                if bool(drift(expected, live)) != is_reported or (wanted is edited and is_named == is_reported):
                    wrong.append((key, wanted is edited, drift(expected, live), expected.unreported()))
    assert not wrong, "\n".join(map(str, wrong))
