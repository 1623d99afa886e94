"""The text layer, Include, the limits, and files as editors save them."""

import os
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import checks, reader, site
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.config import Config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.meaning import meaning
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.reader import parse_file, read_config
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import RELEASES

from tests.judges.slurmctld.cases import files_of, recorded, site_files, write

VERSION = (24, 11)


def pairs(text):
    file = parse_file(text, "slurm.conf", VERSION)
    assert list(file.problems) == []
    return [[(key, value, place.line) for key, value, place in line] for line in file.lines]


def verdict(path, version=VERSION):
    return checks.check(read_config(str(path), version), version)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A = 1 # two", [[("A", "1", 1)]]),
        ('A="" B="x  y"', [[("A", "", 1), ("B", "x  y", 1)]]),
        (r"A=x\#y\\z\q", [[("A", "x#y\\zq", 1)]]),
        ("A=x\\\\#y", [[("A", "x\\", 1)]]),
        ('A="x"y', [[("A", '"x"y', 1)]]),
        ("A= B=4", [[("A", "B=4", 1)]]),
        ("A=x,\\\ny", [[("A", "x,y", 1)]]),
        ("\nA=1 \\  # why\r\n  B=2 \\\nC=3", [[("A", "1", 2), ("B", "2", 3), ("C", "3", 4)]]),
        ("A=1 \\\n# this ends it\nB=2", [[("A", "1", 1)], [("B", "2", 3)]]),
        ("A=1\\\\\nB=2 \\", [[("A", "1\\", 1)], [("B", "2", 2)]]),
        ("# a comment does not continue \\\nA=1", [[("A", "1", 2)]]),
    ],
)
def test_text_is_read_as_slurm_reads_it(text, expected):
    assert pairs(text) == expected


def test_any_layout_of_pairs_reads_back_with_its_lines():
    rng = random.Random(1)
    for _ in range(500):
        text, expected = "", []
        for _ in range(rng.randint(1, 4)):
            expected.append([])
            for _ in range(rng.randint(1, 4)):
                key = "".join(rng.choices("aZ09_.", k=rng.randint(1, 5)))
                value = "".join(rng.choices("ab=#\\ ,[]'\u00e9", k=rng.randint(0, 6)))
                written = value.replace("\\", "\\\\").replace("#", "\\#")
                written = f'"{written}"' if " " in value or not value or rng.random() < 0.3 else written
                text += rng.choice([" ", "\t", " \\\n", " \\ # note\n "])
                expected[-1].append((key, value, text.count("\n") + 1))
                text += key + rng.choice(["=", " = ", "=\t"]) + written
            text += rng.choice(["\n", "\r\n", " # note\n", "\n\n#\n"])
        assert pairs(text) == expected


def test_damaged_files_give_findings_and_never_an_exception(tmp_path):
    rng = random.Random(2)
    junk = [*'=\\"#[]-,:(){}%/ \n\r\t0', "9" * 5000, "\u0663", "\u00b2", "DEFAULT", "ALL", '=""', "\ufeff"]
    refused = 0
    for case in rng.sample(recorded("24.11"), 600):
        files = files_of(case)
        name = rng.choice(list(files))
        for _ in range(3):
            at = rng.randrange(len(files[name]) + 1)
            files[name] = files[name][:at] + rng.choice(junk) + files[name][at + rng.choice((0, 1, 4)) :]
        version = rng.choice(RELEASES)
        parsed = read_config(str(write(files, tmp_path)), version)
        findings = checks.check(parsed, version)
        meaning(parsed, version)
        assert all(len(found.message) < 700 and found.message.isprintable() for found in findings)
        refused += any(found.severity == "error" for found in findings)
    assert 300 < refused < 600


CLEAN = site_files("cloud")["slurm.conf"] + "# Caf\u00e9\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "  \t\n").encode(),
        CLEAN.replace("\n", "\n\n    ").encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.rstrip().encode(),
        CLEAN.encode("cp1252"),
    ],
    ids=["crlf", "trailing-space", "indented", "tabs", "no-last-newline", "cp1252"],
)
def test_a_resaved_file_that_slurm_reads_means_the_same(tmp_path, saved):
    path = tmp_path / "slurm.conf"
    path.write_bytes(saved)
    assert verdict(path) == []
    clean = Config(parse_file(CLEAN, "clean", VERSION))
    assert meaning(read_config(str(path), VERSION), VERSION) == meaning(clean, VERSION)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("utf-8-sig"), "byte-order mark"),
        (f"# Title\n{CLEAN}".encode("utf-8-sig"), "byte-order mark"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.replace("\n", "\r").encode(), "carriage returns"),
        (CLEAN.replace("spot Nodes", "spot\u00a0Nodes").encode(), "no-break space"),
    ],
    ids=["bom", "bom-before-comment", "utf-16", "cr", "no-break-space"],
)
def test_a_resaved_file_that_slurm_misreads_gets_one_message_with_the_cause(tmp_path, saved, cause):
    path = tmp_path / "slurm.conf"
    path.write_bytes(saved)
    [found] = verdict(path)
    assert cause in found.message


def test_a_last_include_needs_its_newline(tmp_path):
    (tmp_path / "slurm.conf").write_text(CLEAN + "Include more")
    (tmp_path / "more").touch()
    [found] = verdict(tmp_path / "slurm.conf")
    assert "no newline after it" in found.message


def test_an_include_is_spliced_in_with_its_own_places(tmp_path):
    (tmp_path / "atlas.nodes").write_text("\nNodeName=n1 CPUs=x\n")
    (tmp_path / "slurm.conf").write_text("ClusterName=Atlas\nSlurmctldHost=ctl\nINCLUDE %c.nodes\n")
    [found] = verdict(tmp_path / "slurm.conf")
    assert (found.file, found.line) == (str(tmp_path / "atlas.nodes"), 2)


def test_a_nested_include_is_found_where_the_release_looks(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.conf").write_text("Include b.conf\n")
    (tmp_path / "sub/b.conf").write_text("Where=sub\n")
    (tmp_path / "b.conf").write_text("Where=main\n")
    for version, expected in (((22, 5), "sub"), ((23, 2), "main")):
        [[setting]] = parse_file("Include sub/a.conf\n", str(tmp_path / "slurm.conf"), version).lines
        assert setting.value == expected


def test_an_include_loop_through_a_link_is_refused(tmp_path):
    (tmp_path / "slurm.conf").write_text("Include a.conf\n")
    (tmp_path / "a.conf").write_text("Include link.conf\n")
    (tmp_path / "link.conf").symlink_to("slurm.conf")
    assert [(found.code, found.file) for found in verdict(tmp_path / "slurm.conf")] == [
        ("include-loop", str(tmp_path / "a.conf"))
    ]


@pytest.mark.parametrize(("depth", "fan_out"), [(40, 1), (20, 2)])
def test_includes_that_are_too_deep_or_too_many_are_refused(tmp_path, depth, fan_out):
    for level in range(depth):
        (tmp_path / str(level)).write_text(f"Include {level + 1}\n" * fan_out)
    (tmp_path / str(depth)).touch()
    assert [found.code for found in verdict(tmp_path / "0")] == ["limit-exceeded"]


def test_what_is_too_large_is_refused(tmp_path):
    path = tmp_path / "slurm.conf"
    path.touch()
    os.truncate(path, reader.MAX_BYTES + 1)
    assert ["64 MiB" in found.message for found in verdict(path)] == [True]
    path.write_text("\n" * (reader.MAX_LINES + 1))
    assert [found.code for found in verdict(path)] == ["limit-exceeded"]
    path.write_text("prose\n" * 1000)
    assert [found.code for found in verdict(path)].count("syntax") == reader.MAX_BAD_LINES


def test_too_many_names_and_too_many_errors_end_the_check(judge, monkeypatch):
    monkeypatch.setattr(site, "MAX_EXPANDED_NAMES", 1000)
    assert [found.code for found in judge("NodeName=a[1-600]\nNodeName=b[1-600]")] == ["limit-exceeded"]
    monkeypatch.setattr(checks, "MAX_ERRORS", 3)
    assert [found.code for found in judge("Foo=1\n" * 9)] == ["option-unknown"] * 3 + ["limit-exceeded"]


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path, tmp_path / "missing", "nul\0name"):
        assert [found.code for found in verdict(path)] == ["file-unreadable"]


def test_a_sibling_can_be_checked_alone(tmp_path):
    (tmp_path / "cgroup.conf").write_text("ConstrainCores=yes\nConstrainRAM=yes\n")
    [found] = verdict(tmp_path / "cgroup.conf")
    assert " ConstrainRAMSpace?" in found.message
