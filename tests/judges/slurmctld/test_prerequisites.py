"""Rows of the table of prerequisites that a real daemon can show."""

import pytest

from .cases import findings_for, site_files, we_accept
from .compare_node import WORKS, outcome

BASE = site_files("small")["slurm.conf"] + "SelectType=select/cons_tres\n"
NODE = site_files("node")["slurm.conf"]


@pytest.mark.parametrize(
    "text", ["", "EnergyIPMIFrequency=30", "ProfileHDF5Dir=/var/spool", "ProfileInfluxDBHost=a", "SysfsInterfaces=lo"]
)
def test_acct_gather_conf_takes_no_key_of_a_plugin_that_is_not_loaded(slurm, version, tmp_path, text):
    files = {"slurm.conf": BASE, "acct_gather.conf": f"{text}\n"}
    answer = slurm.ask(files)
    assert we_accept(files, version, tmp_path) == answer["accepted"] == (not text), answer["log"]


@pytest.mark.parametrize(
    ("line", "fails"),
    [
        ("Prolog=/bin/tru[e]", False),
        ("Prolog=/usr/bin/", True),
        ("TaskProlog=/bin/tru[e]", True),
    ],
)
def test_a_program_that_we_call_unusable_fails_a_job(slurm, version, tmp_path, line, fails):
    files = {"slurm.conf": f"{NODE}{line}\n"}
    answer = slurm.ask(files, node="n1")
    assert (outcome(answer) != WORKS) == fails, answer
    assert [found.code for found in findings_for(files, version, tmp_path)] == ["program-unusable"] * fails
