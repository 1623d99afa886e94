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
