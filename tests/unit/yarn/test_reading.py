"""Reading XML and Java's numbers, and the limits on both."""

import math
import os
from random import Random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.codes import MAX_BYTES
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop import java
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.names import PREFIX
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import VERSIONS, Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge_documents
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import (
    read_file,
    read_site,
    read_xml,
)

from tests.judges.hadoop.case import SCHEDULER, document, element, xml
from tests.judges.hadoop.generate import RESAVED, generate
from tests.unit.yarn.support import TWO, codes, verdict_on


@pytest.mark.parametrize("form", ["crlf", "bom", "utf16", "comments", "cdata", "indented-values", "indented-names"])
@pytest.mark.parametrize("version", ["2.7", "3.5"])
def test_a_resaved_file_has_the_same_queues(form, version):
    verdict = verdict_on(RESAVED[form](xml(TWO).decode()), version)
    clean = verdict_on(TWO, version)
    assert (verdict.findings, verdict.queues) == (clean.findings, clean.queues)
    assert verdict.queues["root.dev"]["absolute-capacity"] == 40


def test_malformed_xml_is_reported_at_its_line():
    (finding,) = verdict_on(xml(TWO).replace(b"40</value>", b"40</valeu>")).findings
    assert (finding.code, finding.line) == ("xml-malformed", 5)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "xml-malformed"),
        (b'<?xml version="1.0" encoding="no-such"?><a/>', "xml-malformed"),
        ("<a>\ud800</a>", "xml-malformed"),
        (b'<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><a>&y;</a>', "xml-entity"),
        (b'<!DOCTYPE a SYSTEM "a.dtd"><a/>', "xml-entity"),
        (document(['<xi:include href="https://example.invalid/a.xml"/>']), "include-refused"),
        (b"<a>" * 101, "tree-too-deep"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(content, code):
    assert codes(verdict_on(content)) == [code]


def test_queues_may_nest_100_deep_and_no_deeper():
    def chain(depth):
        settings = {"root" + ".a" * level + ".queues": "a" for level in range(depth)}
        return settings | {"root" + ".a" * (level + 1) + ".capacity": "100" for level in range(depth)}

    assert verdict_on(chain(100)).valid
    assert codes(verdict_on(chain(101))) == ["tree-too-deep"]


def test_a_file_over_64_mib_is_refused(tmp_path):
    with (tmp_path / "big.xml").open("wb") as big:
        big.truncate(MAX_BYTES + 1)
    assert codes(read_file(big.name, Hadoop())) == ["file-too-large"]


def test_variables_may_not_expand_past_64_mib():
    settings = {**TWO, "site.big": "x" * (MAX_BYTES // 16), "root.acl_administer_queue": "${site.big}" * 17}
    assert codes(verdict_on(settings)) == ["file-too-large"]


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("pipe", "absent", "."):
        assert codes(read_file(str(tmp_path / name), Hadoop())) == ["file-unreadable"]


def test_a_file_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text(document(['<xi:include href="a.xml"/>']))
    assert codes(read_file(str(tmp_path / "a.xml"), Hadoop())) == ["include-refused"]


def test_an_included_property_keeps_its_own_file_and_line(tmp_path):
    (tmp_path / "a.xml").write_text(document(['<xi:include href="b.xml"/>']))
    (tmp_path / "b.xml").write_text(document([element("x", "1"), element("y", "2")]))
    properties = read_file(str(tmp_path / "a.xml"), Hadoop()).properties
    assert properties[PREFIX + "y"].place[:2] == (str(tmp_path / "b.xml"), 4)


def test_resource_types_are_found_beside_yarn_site(tmp_path):
    (tmp_path / "yarn-site.xml").write_bytes(xml({}))
    (tmp_path / "resource-types.xml").write_bytes(xml({"yarn.resource-types": "yarn.io/gpu"}))
    site = read_site(str(tmp_path / "yarn-site.xml"), Hadoop())
    assert codes(judge_documents(read_xml(xml(TWO), "a", Hadoop()), Hadoop(), site=site)) == ["calculator-too-simple"]


def test_any_text_survives_being_written_and_read():
    random = Random(1)
    for _ in range(300):
        value = "".join(random.choices(" \t\n<>&\"']a0é\U0001f600${}", k=random.randint(1, 12)))
        for version in ("2.7", "3.5"):
            assert read_xml(xml({"x": value}), "a", Hadoop(version)).properties[PREFIX + "x"].value == value


def test_damaged_files_get_findings_with_places_and_never_a_traceback():
    random = Random(2)
    splinters = (b"", b".", b",", b"[", b"]", b"=", b"${", b"w", b"-", b"9" * 400, b"e99", b"\xff", b" ", b"%", b"NaN")
    judged = 0
    for seed in range(1500):
        version = random.choice(VERSIONS)
        original = generate(version, f"start/{seed}")[SCHEDULER]
        content = original
        for _ in range(random.randint(1, 4)):
            at = max(0, content.find(b"</", random.randrange(len(content))) - random.randint(0, 4))
            content = content[:at] + random.choice(splinters) + content[at:]
        verdict = verdict_on(content, version, previous=original)
        assert all(finding.file and finding.message.endswith((".", "?")) for finding in verdict.findings)
        judged += bool(verdict.queues)
    assert judged > 500


def test_floats_survive_being_printed_and_parsed():
    random = Random(3)
    for _ in range(2000):
        number = java.float32(random.uniform(-1, 1) * 10 ** random.randint(-30, 30))
        assert java.parse_float(f" {number:.9g}{random.choice(('', 'f', 'D'))}\n") == number
        assert java.parse_float(number.hex()) == number


@pytest.mark.parametrize("text", ["", "1_0", "inf", "nan", "1e", "0x10", "\uff15", "\u00a05", "50%", "NaNf"])
def test_floats_that_only_python_or_people_write_are_refused(text):
    with pytest.raises(ValueError):
        java.parse_float(text)


def test_numbers_have_javas_range():
    assert java.parse_float("1e39") == math.inf
    assert java.parse_setting_integer(" -0x80000000 ") == -(2**31)
    with pytest.raises(ValueError):
        java.parse_setting_integer("2147483648")
