import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.software.versions import parse_version

from .cases import VERSIONS
from .real import RealSlurm


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def release(version):
    return parse_version(version)


@pytest.fixture(scope="module")
def slurm(version):
    with RealSlurm(version) as real:
        yield real
