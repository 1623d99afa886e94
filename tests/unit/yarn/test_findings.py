"""What a finding says and where it points. The expectations here are model-labelled."""

from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import WARNINGS
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.names import PREFIX
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import VERSIONS, Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import Property

from tests.generated import assert_current
from tests.judges.hadoop.case import document, element
from tests.judges.hadoop.trees import DOMINANT
from tests.unit.yarn.findings_page import page
from tests.unit.yarn.support import TWO, codes, verdict_on

CLOSED = {"root.acl_submit_applications": "ann", "root.acl_administer_queue": " "}
ACLS_ON = {"site": {"yarn.acl.enable": "true"}}
ONLY_DEFAULT_OPEN = {"root.acl_submit_applications": " ", "root.default.acl_submit_applications": "*"}
ABSOLUTE = {"root.default.capacity": "[memory=4096]", "root.dev.capacity": "[memory=4096]"}
STOPPED = {**TWO, "root.dev.state": "STOPPED"}

# The code, the changes to a clean file, words from the message, and other arguments.
REGRETS = [
    (
        "refresh-keeps-share",
        {},
        "root.dev keeps the 90% of its parent",
        {"previous": {**TWO, "root.default.capacity": "1w", "root.dev.capacity": "9w"}},
    ),
    ("unknown-property", {"root.dev.maximum-capcity": "50"}, "Did you mean maximum-capacity?", {}),
    ("unknown-property", {"dev.user-limit-factor": "2"}, "Did you mean root.dev.user-limit-factor?", {}),
    ("unknown-property", {"node-locality-dely": "2"}, "Did you mean node-locality-delay?", {}),
    ("unknown-property", {"root.dev.node-locality-delay": "2"}, "whole scheduler", {}),
    ("unknown-property", {"yarn.schedular.capacity.root.dev.state": "STOPPED"}, f"{PREFIX}root.dev.state?", {}),
    ("unknown-property", {"root.dev.auto-create-child-queues.enabled": "true"}, "child-queue.enabled?", {}),
    ("undeclared-queue", {"root.devs.capacity": "5", "root.devs.state": "RUNNING"}, "Did you mean dev?", {}),
    ("property-too-new", {"root.dev.max-parallel-apps": "5"}, "needs Hadoop 3.3", {"version": "3.2"}),
    ("property-ignored", {"root.user-limit-factor": "5"}, "only on a leaf", {}),
    ("property-ignored", {"root.dev.user-settings.j.doe.weight": "1"}, "user names", {"version": "3.3"}),
    (
        "property-repeated",
        {},
        "final at site:3",
        {"site": document([element("root.queues", "default, dev", "<final>true</final>")])},
    ),
    ("suspect-value", {"root.dev.disable_preemption": "yes"}, "not true or false", {}),
    ("suspect-value", {"root.acl_submit_applications": ""}, "single space", {}),
    ("queue-rejects-all", {"root.dev.user-limit-factor": "-1"}, "only from Hadoop 3.4", {"version": "3.3"}),
    ("suspect-value", {"root.leaf-queue-template.user-limit-factor": "x"}, "not a number", {}),
    ("suspect-value", {**ABSOLUTE, "root.dev.capacity": "[memory=4GB]"}, "counts as 0", {}),
    ("custom-class", {"root.dev.ordering-policy": "com.example.Policy"}, "classpath", {}),
    ("queue-name", {"root.queues": "default,dev,dev", "root.dev.capacity": "20"}, "listed twice", {}),
    ("no-default-queue", {"root.queues": "dev", "root.dev.capacity": "100", "root.default.capacity": ""}, "", {}),
    ("queue-rejects-all", {"root.default.capacity": "100", "root.dev.capacity": "0"}, "0 applications", {}),
    ("capacity-unreachable", {"root.dev.maximum-capacity": "30"}, "more than the 30%", {}),
    ("user-held-to-capacity", {"root.dev.maximum-capacity": "100"}, "limited to 40%", {}),
    ("am-percent", {"maximum-am-resource-percent": "10"}, "means 1000%", {}),
    ("vcores-ignored", {**ABSOLUTE, "root.dev.capacity": "[memory=4096,vcores=2]"}, "Dominant", {}),
    ("acl-open-ancestor", {"root.dev.acl_submit_applications": "ann"}, "root allows everyone", {}),
    ("acl-space", {**CLOSED, "root.dev.acl_submit_applications": "ann, bo"}, "are groups", {}),
    ("acl-open-ancestor", {"root.acl_submit_applications": "ann"}, "everyone administers root", {}),
    ("acl-everyone-kills", CLOSED, "yarn.admin.acl", ACLS_ON),
    ("acl-admits-nobody", {**CLOSED, **ONLY_DEFAULT_OPEN}, "Nobody may submit to root.dev", {}),
    ("mapping-forbidden", {**CLOSED, "queue-mappings": "u:bo:dev"}, "only the user ann", {}),
    ("mapping-literal", {"queue-mappings": "u:bo:%user"}, "literally named %user", {"version": "2.10"}),
    ("queue-starts-nothing", {"root.dev.max-parallel-apps": "0"}, "max-parallel-apps of root.dev", {}),
    ("one-master-fits", {"root.default.maximum-am-resource-percent": "1"}, "1024 MB", {"size": (8192, 8)}),
    ("hadoop-defect", {"root.dev.max-parallel-apps": "5"}, "can exit", {"version": "3.3"}),
    ("feature-off", CLOSED, "yarn.acl.enable", {"site": {}}),
    ("feature-off", {"root.dev.reservable": "true"}, "reservation-system.enable", {"site": {}}),
    ("mutable-store", {}, "REST", {"site": {"yarn.scheduler.configuration.store.class": "zk"}}),
    ("blocks-refresh", {"root.auto-create-child-queue.enabled": "true"}, "every later refresh", {}),
    ("blocks-refresh", {**ABSOLUTE, "root.dev.auto-queue-creation-v2.enabled": "true"}, "Declare a child", {}),
    ("refresh-stays-stopped", {}, "root.dev is stopped", {"previous": STOPPED}),
    ("refresh-needs-restart", {"resource-calculator": DOMINANT}, "Restart", {"previous": TWO}),
    ("first-install", {}, "does not exist", {"previous": Path("/nonexistent/capacity-scheduler.xml")}),
    ("previous-invalid", {}, "capacity-sum", {"previous": {**TWO, "root.dev.capacity": "1"}}),
    ("previous-invalid", {}, "xml-malformed", {"previous": b"<configuration>"}),
]


@pytest.mark.parametrize(("code", "changes", "words", "arguments"), REGRETS)
def test_a_regret_is_one_warning(code, changes, words, arguments):
    verdict = verdict_on({**TWO, **changes}, **arguments)
    assert verdict.valid
    assert codes(verdict) == [code]
    assert words in verdict.findings[0].message


def test_every_warning_has_an_example():
    assert {code for code, *_ in REGRETS} == set(WARNINGS)


@pytest.mark.parametrize("version", VERSIONS)
def test_one_open_queue_with_the_usual_settings_has_no_findings(version):
    settings = {
        "maximum-applications": "10000",
        "maximum-am-resource-percent": "0.1",
        "queue-mappings": "",
        "root.queues": "default",
        "root.default.capacity": "100",
        "root.default.maximum-capacity": "100",
        "root.default.state": "RUNNING",
        "root.default.acl_submit_applications": "*",
    }
    assert verdict_on(settings, version).findings == []


def test_a_sum_tells_a_capacity_that_is_not_set_from_one_of_0():
    verdict = verdict_on({**TWO, "root.queues": "default,dev,etl", "root.dev.capacity": "0"})
    assert "(default 60, dev 0, etl unset)" in verdict.findings[0].message


def test_one_pass_reports_every_error_at_its_line():
    verdict = verdict_on(
        {
            **TWO,
            "root.dev.capacity": "50",
            "root.dev.state": "PAUSED",
            "root.default.maximum-allocation-mb": "65536",
            "queue-mappings": "u:ann:prod",
        }
    )
    assert [(finding.code, finding.file, finding.line) for finding in verdict.findings] == [
        ("capacity-sum", "new.xml", 4),
        ("bad-state", "new.xml", 6),
        ("allocation-over-cluster", "new.xml", 7),
        ("mapping-target", "new.xml", 8),
    ]
    assert "add up to 110, not 100 (default 60, dev 50)" in verdict.findings[0].message


@pytest.mark.parametrize("version", VERSIONS)
def test_an_unreadable_capacity_causes_no_second_finding(version):
    assert codes(verdict_on({**TWO, "root.dev.capacity": "40%"}, version)) == ["bad-number"]


def test_a_wrong_sum_is_reported_once_on_a_refresh():
    assert codes(verdict_on({**TWO, "root.dev.capacity": "50"}, previous=TWO)) == ["capacity-sum"]


def test_a_wrong_sum_is_blamed_on_the_child_that_changed():
    (finding,) = verdict_on({**TWO, "root.dev.capacity": "50"}, previous=TWO).findings
    assert finding.line == 5


def test_a_property_from_yaml_is_blamed_at_its_yaml_line():
    settings = {**TWO, "root.dev.capacity": "400"}
    properties = {
        PREFIX + name: Property(value, Place("group_vars/all.yml", line))
        for line, (name, value) in enumerate(settings.items(), 10)
    }
    (finding,) = judge(properties, Hadoop()).findings
    assert (finding.code, finding.file, finding.line) == ("capacity-range", "group_vars/all.yml", 12)


def test_the_findings_page_is_current():
    assert_current("docs/yarn-findings.md", page())
