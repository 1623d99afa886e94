"""Each module starts its own long job, and n1 has room for only one."""

import pytest

from tests.live import Site


@pytest.fixture(scope="module", autouse=True)
def empty_queue(tmp_path_factory):
    Site("faults", tmp_path_factory.mktemp("unused")).cancel_jobs("ctl")
