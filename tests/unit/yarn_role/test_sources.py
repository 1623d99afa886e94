"""adopt gives the same inventory whichever form the queues come in."""

import json

import pytest
import yaml
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.adopt import adopt
from ansible_collections.batchyard.cluster.plugins.plugin_utils._yarn.sources import is_for_yarn

from tests.judges.hadoop.case import PREFIX, xml
from tests.playbooks import Inventory

SETTINGS = {
    "queue-mappings": "u:zoë:prod",
    "root.queues": "default,prod",
    "root.acl_submit_applications": " ",
    "root.default.capacity": "40.50",
    "root.prod.capacity": "59.5",
    "root.prod.acl_submit_applications": " etl",
    "root.prod.acl_application_max_priority": "[user=ann max_priority=3]",
}
FULL = {PREFIX + name: value for name, value in SETTINGS.items()}
ROWS = [{"name": name, "value": value} for name, value in FULL.items()]
LINES = "".join(f"{name}={value}\n" for name, value in FULL.items())
FORMS = {
    "scheduler-conf": json.dumps({"property": ROWS}),
    "wrapped": json.dumps({"configuration": {"property": ROWS}}, indent=2, ensure_ascii=False),
    "ambari-json": json.dumps({"properties": {**FULL, f"{PREFIX}root.prod.state": ""}}),
    "ambari": f"capacity-scheduler=null\n{LINES}{PREFIX}root.prod.state=\n",
    "spaced": "# Queues\n\n" + "".join(f"  {name} = {value}\n" for name, value in FULL.items()),
    "java": LINES.replace(":", "\\:").replace("= ", "=\\ ").replace("default,", "default,\\\n    "),
}
FAIR = '<?xml version="1.0"?>\n<!-- <configuration> -->\n<allocations><queue name="a"/></allocations>'


def adopted(tmp_path, content, name="saved"):
    (tmp_path / name).write_bytes(content)
    assert is_for_yarn(tmp_path / name)
    return adopt(str(tmp_path / name))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_every_form_gives_the_inventory_of_the_xml(tmp_path, form, encoding, line_end):
    wanted, _ = adopted(tmp_path, xml(SETTINGS))
    assert wanted
    content = FORMS[form].replace("\n", line_end).encode(encoding)
    assert adopted(tmp_path, content)[0] == wanted
    assert adopted(tmp_path, content, "capacity-scheduler.xml")[0] == wanted


@pytest.mark.parametrize(
    ("content", "code", "line", "phrase"),
    [
        (FAIR.encode(), "adopt-fair-scheduler", 3, "yarn fs2cs"),
        (LINES.replace("59.5", "many").encode(), "bad-number", 5, "root.prod.capacity"),
        (FORMS["wrapped"].replace("59.5", "many").encode(), "bad-number", 21, "root.prod.capacity"),
        (f"{LINES}password hunter2\n".encode(), "adopt-unreadable", 8, "name=value"),
        (f"\n{LINES}".encode("latin-1"), "adopt-unreadable", 2, "UTF-8"),
        (b'{"property": [\n{"name": ', "adopt-unreadable", 2, "malformed"),
        (b'{"property": [{"name": "a", "value": []}]}', "adopt-unreadable", 1, "a needs a name and a value"),
        (b'{"property": [7]}', "adopt-unreadable", None, "One property"),
        (b'{"RemoteException": {"message": "denied"}}', "adopt-unreadable", None, "as an administrator"),
        (b'{"a":' * 100_000, "adopt-unreadable", None, "no properties"),
        (b"Configuration change only supported by MutableConfScheduler.", "adopt-unreadable", 1, "mutable store"),
        (FORMS["scheduler-conf"].replace("etl", "\\ud800").encode(), "value-unwritable", None, "XML"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_bad_input_is_named_at_its_line(tmp_path, content, code, line, phrase):
    files, findings = adopted(tmp_path, content)
    first = next(found for found in findings if found.severity == "error")
    assert (files, first.code, first.line) == ({}, code, line)
    assert phrase in first.message
    assert "hunter2" not in first.message


def test_a_slurm_conf_that_mentions_yarn_is_still_slurms(tmp_path):
    (tmp_path / "slurm.conf").write_text("# yarn.scheduler.capacity.root.queues=a\nClusterName=yarn\n")
    assert not is_for_yarn(tmp_path / "slurm.conf")


def test_the_playbook_tells_the_forms_apart(tmp_path):
    inventory = Inventory(tmp_path)
    inventory.sources = []
    for name in ("scheduler-conf", "ambari"):
        inventory.succeeds(
            "adopt", "-e", f"adopt_src={inventory.write(name, FORMS[name])} adopt_dest={tmp_path}/{name}.d"
        )
        variables = yaml.safe_load((tmp_path / f"{name}.d/group_vars/yarn_resourcemanager.yml").read_text())
        assert variables["yarn_queues"]["root"]["queues"]["prod"]["acl_submit_applications"] == " etl"
    fair = inventory.write("fair-scheduler.xml", FAIR)
    inventory.fails("adopt", "-e", f"adopt_src={fair} adopt_dest={tmp_path}/fair").says("fs2cs")


def test_warns_of_an_acl_whose_one_space_an_editor_has_trimmed(tmp_path):
    files, findings = adopted(tmp_path, LINES.replace("= \n", "=\n").encode())
    assert files
    assert ("suspect-value", 3) in [(found.code, found.line) for found in findings]
