"""The manual's examples run as far as they can without a host, and its links and its index are whole."""

import re
import shutil

import pytest

from tests.manual import HOW_TO, TUTORIAL, OfflineReader
from tests.playbooks import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("roles/*/README.md")]


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    reader = OfflineReader(tmp_path_factory.mktemp("home"))
    reader.follow(TUTORIAL)
    return reader


@pytest.mark.parametrize("page", sorted(HOW_TO.glob("*.md")), ids=lambda page: page.stem)
def test_a_how_to_page_works_from_where_the_tutorial_ends(after_the_tutorial, tmp_path, page):
    shutil.copytree(after_the_tutorial.folder, tmp_path / "atlas")
    (tmp_path / ".ansible").symlink_to(after_the_tutorial.home / ".ansible")
    OfflineReader(tmp_path).follow(page)


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def links(page):
    targets = (target.partition("#") for target in re.findall(r"\]\((?!http)([^)]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        if page.name != "CHANGELOG.md"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {path for path, _ in links(index)} == {index}
