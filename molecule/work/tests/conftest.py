import shutil
from pathlib import Path

import pytest

from tests.workload import BusySite


@pytest.fixture
def site(tmp_path):
    """Each test starts from the base inventory and an empty queue, and ends with a user able to run a job."""
    site = BusySite("work", shutil.copytree(Path(__file__).parents[1] / "inventory", tmp_path / "inventory"))
    site.change().converge("-e", "slurm_allow_job_loss=true")
    yield site
    site.clear()
    site.assert_unlocked()
    site.assert_user_can_work()
