import pytest

from tests.browser.chromium import Chromium


@pytest.fixture(scope="session")
def browser():
    with Chromium() as chromium:
        yield chromium
