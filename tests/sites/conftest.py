import pytest

from tests.live import Site


@pytest.fixture
def new_site(tmp_path):
    """Makes an empty inventory and a lab of that name with no hosts. The lab is removed after the test."""
    sites = []

    def make(name):
        sites.append(Site(name, tmp_path / "inventory"))
        # An interrupted run leaves its hosts behind.
        sites[-1].lab.remove()
        return sites[-1]

    yield make
    for site in sites:
        site.lab.remove()
