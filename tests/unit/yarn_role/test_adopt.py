"""XML, adopted and rendered again, holds the same properties and queues."""

import json

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import VERSIONS, Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge_documents
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_file
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.adopt import adopt

from tests.judges.hadoop.case import SCHEDULER, SITE, write, xml
from tests.judges.hadoop.generate import generate, names
from tests.unit.yarn_role.support import adopt_and_render, settings_in

TWO = {"root.queues": "default,dev", "root.default.capacity": "60", "root.dev.capacity": "40"}
AWKWARD = {
    "text": {
        **TWO,
        "root.acl_submit_applications": " ",
        "root.dev.acl_submit_applications": " {{ devs }},a&b<c>",
        "root.dev.acl_administer_queue": "no",
        "root.dev.priority": "010",
        "root.dev.user-limit-factor": "1.50",
        "root.default.acl_administer_queue": "caf\u00e9\u2028\x85 \n\t",
        "queue-mappings": "u:a:dev, u:b:dev",
        "root.gone.capacity": "1:30",
        "root.dev.labels": "~",
        "properties": "2024-01-01",
        "root.dev.odd-": "null",
    },
    "variables": {**TWO, "site.share": "40", "root.dev.capacity": "${site.share}"},
    "names": {
        "root.queues": "on,010,a.b,x+,queues,<<",
        **{f"root.{name}.capacity": "20" for name in ("on", "010", "a.b", "x+", "queues")},
    },
    "repeated": {"root.queues": "a,a", "root.a.capacity": "50"},
    "large": {**TWO, "root.dev.maximum-allocation-mb": "65536"},
    "gpus": {**TWO, "root.dev.maximum-allocation": "memory-mb=1024,yarn.io/gpu=1"},
}


def saved(folder, case):
    folder.mkdir()
    write(case, folder)
    return folder / SCHEDULER


def verdict_on(path, version, original):
    hadoop = Hadoop(version)
    return judge_documents(read_file(str(path), hadoop), hadoop, site=read_file(str(original.with_name(SITE)), hadoop))


def test_awkward_files_come_back_letter_for_letter(tmp_path):
    sources = {name: ("3.4", saved(tmp_path / name, {SCHEDULER: xml(file)})) for name, file in AWKWARD.items()}
    assert {name: settings_in(path) for name, path in adopt_and_render(sources, tmp_path).items()} == AWKWARD


def test_generated_trees_keep_their_queues(tmp_path):
    sources = {}
    for version in VERSIONS:
        for name in names(starts=30, refreshes=0, copies=0):
            label = f"v{version}-{name}".replace("/", "-")
            case = generate(version, name)
            # A wrong value that a final one in yarn-site.xml hides from Hadoop is still refused by adopt.
            if b"<final>" not in case[SITE]:
                sources[label] = version, saved(tmp_path / label, case)
    valid = {name: verdict for name, (v, path) in sources.items() if (verdict := verdict_on(path, v, path)).valid}
    rendered = adopt_and_render(sources, tmp_path)
    assert len(valid) > 50
    for name, verdict in valid.items():
        assert verdict_on(rendered[name], *sources[name]).queues == verdict.queues, name


def test_copies_the_variables_that_the_site_defines(tmp_path):
    site = xml({"site.a": "${site.b}", "site.b": "40", "site.unused": "1"})
    path = saved(tmp_path / "in", {SCHEDULER: xml({**TWO, "root.dev.capacity": "${site.a}"}), SITE: site})
    variables = yaml.safe_load(adopt(str(path))[0]["group_vars/yarn_resourcemanager.yml"])
    assert variables["yarn_scheduler_config"] == {"properties": {"site.a": "${site.b}", "site.b": 40}}


def test_writes_a_tree_that_people_would_write(tmp_path):
    file = {**TWO, "root.dev.accessible-node-labels": "gpu,ssd", "root.dev.accessible-node-labels.gpu.capacity": "0"}
    files, _ = adopt(str(saved(tmp_path / "in", {SCHEDULER: xml({**file, "user-metrics.enable": "true"})})), "2.10.2")
    dev = {"capacity": 40, "accessible-node-labels": ["gpu", "ssd"], "labels": {"gpu": {"capacity": 0}}}
    assert yaml.safe_load(files["group_vars/yarn_resourcemanager.yml"]) == {
        "yarn_hadoop_version": "2.10",
        "yarn_scheduler_config": {"user-metrics.enable": True},
        "yarn_queues": {"root": {"queues": {"default": {"capacity": 60}, "dev": dev}}},
    }


@pytest.mark.parametrize(("extra", "is_yaml"), [({}, True), ({"create": False}, True), ({"value": None}, False)])
def test_json_rules_become_yaml_where_no_layer_would_change_them(tmp_path, extra, is_yaml):
    rules = {"rules": [{"type": "group", "matches": "{{ no }}", "policy": "custom", "customPlacement": "dev", **extra}]}
    file = {**TWO, "mapping-rule-format": "json", "mapping-rule-json": json.dumps(rules, indent=2)}
    path = saved(tmp_path / "in", {SCHEDULER: xml(file)})
    text = adopt(str(path))[0]["group_vars/yarn_resourcemanager.yml"]
    assert ("rules:" in text, "yarn_hadoop_version" in text) == (is_yaml, True)
    rendered = adopt_and_render(dict.fromkeys("ab", ("3.4", path)), tmp_path)["a"]
    assert json.loads(settings_in(rendered)["mapping-rule-json"]) == rules


@pytest.mark.parametrize(
    ("content", "version", "code"),
    [
        (xml({**TWO, "root.dev.capacity": "41"}), "", "capacity-sum"),
        (xml({**TWO, "root.dev.maximum-allocation": "[memory=1]"}), "", "bad-resources"),
        (b"<configuration>", "", "xml-malformed"),
        (xml(TWO), "9.9", "variable-invalid"),
        (xml(TWO).replace(b"</conf", b'<property name=" x" value="1"/></conf'), "", "adopt-differs"),
    ],
)
def test_an_error_gives_no_files(tmp_path, content, version, code):
    files, findings = adopt(str(saved(tmp_path / "in", {SCHEDULER: content})), version)
    assert files == {}
    assert code in [finding.code for finding in findings if finding.severity == "error"]


def test_a_variable_stands_for_each_password(tmp_path):
    queues = {"root.queues": "default", "root.default.capacity": "100"}
    properties = {f"yarn.scheduler.capacity.{key}": value for key, value in queues.items()}
    passwords = {"ldap.password": "hunter2", "ldap-password": "hunter2b", "db.url": "db://u:hunter2@h/d"}
    source = tmp_path / "capacity-scheduler.xml"
    source.write_bytes(xml({**properties, **passwords}))
    files, findings = adopt(str(source))
    assert [found.code for found in findings].count("adopt-password-needed") == 3
    assert "hunter2" not in str((files, findings))
    written = yaml.safe_load(files["group_vars/yarn_resourcemanager.yml"])["yarn_scheduler_config"]
    names = ["ldap_password", "ldap_password_2", "db_url"]
    assert written == {key: f"{{{{ vault_yarn_{name} }}}}" for key, name in zip(passwords, names)}
