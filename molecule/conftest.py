"""Gives each test its scenario's lab, and its own copy of the scenario's inventory."""

import os
import shutil
from pathlib import Path

import pytest

from tests.live import Site


@pytest.fixture
def site(tmp_path):
    scenario = os.environ["MOLECULE_SCENARIO_NAME"]
    shutil.copytree(Path(__file__).parent / scenario / "inventory", tmp_path / "inventory")
    return Site(scenario, tmp_path / "inventory")


@pytest.fixture(scope="module")
def long_job(tmp_path_factory):
    """A job on n1 that must outlive every test of its module."""
    site = Site(os.environ["MOLECULE_SCENARIO_NAME"], tmp_path_factory.mktemp("unused"))
    job = site.run_job("ctl", "-w n1", seconds=36000)
    return job, site.sh("n1", "pgrep -f '^sleep 36000'")


@pytest.fixture
def job(site, long_job):
    """Checks after the test that the controller is up, and that the very same process is still running."""
    number, pid = long_job
    yield number
    assert site.job_state("ctl", number) == "RUNNING"
    assert site.sh("n1", "pgrep -f '^sleep 36000'") == pid
