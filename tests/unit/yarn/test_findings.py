"""What a finding says and where it points. The expectations here are model-labelled."""

import json
import re
from pathlib import Path
from random import Random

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
PRIORITY = {"root.dev.default-application-priority": "5"}
TEMPLATE = "root.dev.leaf-queue-template."
PER_USER = {
    "root.dev.auto-create-child-queue.enabled": "true",
    f"{TEMPLATE}capacity": "10",
    "queue-mappings": "u:%user:dev.%user",
}
ORDER = "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.preemption-order-policy"
PREEMPTS = {"yarn.resourcemanager.scheduler.monitor.enable": "true"}


def json_rule(kind, matches):
    rule = {"type": kind, "matches": matches, "policy": "custom", "customPlacement": "root.dev"}
    return {"mapping-rule-format": "json", "mapping-rule-json": json.dumps({"rules": [rule]})}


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
    ("mapping-stopped", {**STOPPED, "queue-mappings": "u:%user:dev"}, "root.dev, which is stopped", {}),
    ("mapping-stopped", {**STOPPED, "queue-mappings": "g:etl:dev"}, "g:etl:dev leads", {"version": "2.10"}),
    ("mapping-stopped", {**STOPPED, **PER_USER}, "root.dev, which is stopped", {"version": "3.4"}),
    ("mapping-stopped", {**STOPPED, "yarn.scheduler.queue-placement-rules.app-name": "spark:dev"}, "spark:dev", {}),
    ("mapping-unused", json_rule("user", "ann,bob"), "'ann,bob' as one user's name", {}),
    ("mapping-unused", json_rule("group", "etl-*"), "one rule for each group", {}),
    ("mapping-unused", {"queue-mappings": "u:*:dev"}, "'*' as one user's name", {"version": "3.3"}),
    ("mapping-unused", {"queue-mappings": "u:%user:default,g:etl:dev"}, "u:%user:default comes first", {}),
    ("property-ignored", {"max-parallel-apps": "5", "root.dev.max-parallel-apps": "20"}, "for parents too", {}),
    ("property-ignored", {"root.max-parallel-apps": "5", "root.dev.max-parallel-apps": "20"}, "only 5", {}),
    ("property-ignored", {"root.dev.maximum-applications": "20000"}, "accepts only 10000", {}),
    ("property-ignored", {**PRIORITY, "root.dev.ordering-policy": "fair"}, "fair ignores priorities", {}),
    ("property-ignored", PRIORITY, "to at most 0", {"site": {}}),
    ("property-ignored", {"root.dev.priority": "2"}, "root to priority-utilization", {}),
    ("property-ignored", {"root.dev.ordering-policy.fair.enable-size-based-weight": "true"}, "is fifo", {}),
    (
        "property-ignored",
        {**PER_USER, f"{TEMPLATE}ordering-policy": "fair", f"{TEMPLATE}default-application-priority": "5"},
        f"{TEMPLATE}default-application-priority does not order",
        {},
    ),
    ("hadoop-defect", {**ABSOLUTE, **PER_USER, f"{TEMPLATE}capacity": "[memory=1024]"}, "capacity of 0", {}),
    (
        "capacity-unreachable",
        {**ABSOLUTE, "root.dev.capacity": "[memory=409600]", "maximum-am-resource-percent": "1"},
        "413,696 MB, but the nodes have 327,680",
        {"size": (327680, 8)},
    ),
    ("refresh-needs-restart", {"root.allow-zero-capacity-sum": "true"}, "running root", {"previous": TWO}),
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


@pytest.mark.parametrize(
    ("changes", "site"),
    [
        (json_rule("group", "domain users"), None),
        (json_rule("user", "*"), None),
        ({"queue-mappings": "u:%user:%user,g:etl:dev"}, None),
        ({"queue-mappings": "g:etl:dev,u:%user:default"}, None),
        ({"max-parallel-apps": "5", "root.max-parallel-apps": "50", "root.dev.max-parallel-apps": "20"}, None),
        ({"root.ordering-policy": "priority-utilization", "root.dev.priority": "2"}, None),
        (PRIORITY, {"yarn.cluster.max-application-priority": "10"}),
        ({**ABSOLUTE, **PER_USER, f"{TEMPLATE}capacity": "[memory=1024]"}, {}),
        ({}, {**PREEMPTS, ORDER: "Priority_First"}),
        ({}, {ORDER: "user_limit_first"}),
    ],
)
def test_the_sound_neighbour_of_a_regret_has_no_finding(changes, site):
    assert verdict_on({**TWO, **changes}, site=site).findings == []


@pytest.mark.parametrize(
    ("key", "value", "code"),
    [
        (ORDER, "user_limit_first", "unknown-class"),
        (ORDER, " priority_first", "unknown-class"),
        (ORDER.replace("preemption-order-policy", "minimum-threshold"), "50%", "bad-number"),
    ],
)
def test_what_the_preemption_monitor_cannot_read_is_an_error(key, value, code):
    verdict = verdict_on(TWO, "3.4", site={**PREEMPTS, key: value})
    assert (verdict.valid, codes(verdict)) == (False, [code])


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


@pytest.mark.parametrize(
    ("changes", "previous", "line", "fix"),
    [
        ({"root.queues": "default,dev,ml", "root.ml.capacity": "20"}, None, 6, "ml at 20, write default 48, dev 32."),
        ({"root.queues": "default,ml,dev", "root.ml.capacity": "40"}, TWO, 6, "ml at 40, write default 36, dev 24."),
        ({"root.dev.capacity": "50"}, TWO, 5, "dev at 50, write default 50."),
        ({"root.dev.capacity": "50"}, None, 4, "their ratios, write default 54.55, dev 45.45."),
        ({"root.dev.capacity": "100"}, TWO, 5, "their ratios, write default 37.5, dev 62.5."),
    ],
)
def test_a_wrong_sum_comes_with_the_scaled_figures(changes, previous, line, fix):
    (finding,) = verdict_on({**TWO, **changes}, previous=previous).findings
    assert (finding.line, finding.message.partition("To keep ")[2]) == (line, fix)


@pytest.mark.parametrize("seed", range(40))
def test_the_scaled_figures_add_up(seed):
    random = Random(seed)
    capacities = {f"q{number}": f"{random.uniform(1, 60):.1f}" for number in range(random.randint(2, 12))}

    def sums():
        settings = {f"root.{name}.capacity": value for name, value in capacities.items()}
        verdict = verdict_on({"root.queues": ",".join(capacities), **settings})
        return [finding.message for finding in verdict.findings if finding.code == "capacity-sum"]

    (message,) = sums()
    capacities.update(re.findall(r"(q\d+) (\d+(?:\.\d+)?)", message.partition("write")[2]))
    assert sums() == []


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
