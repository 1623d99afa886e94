"""A plugin whose name starts with an underscore is private. ansible-doc says so, and the changelog leaves it out."""

import re

import pytest
import yaml

from tests.playbooks import ROOT

PLUGINS = [
    path for kind in ("callback", "filter", "lookup", "modules") for path in sorted(ROOT.glob(f"plugins/{kind}/*.py"))
]


@pytest.mark.parametrize("path", PLUGINS, ids=lambda path: path.stem)
def test_only_a_private_plugin_is_marked_and_has_no_version_added(path):
    doc = yaml.safe_load(re.search(r'(?s)DOCUMENTATION = r"""(.*?)"""', path.read_text())[1])
    is_private = path.name.startswith("_")
    assert doc["short_description"].startswith("(Private) ") == is_private
    # antsibull-changelog lists a plugin under the release that its version_added names.
    assert ("version_added" not in doc) == is_private


def test_the_changelog_lists_exactly_the_released_public_plugins():
    releases = yaml.safe_load((ROOT / "changelogs/changelog.yaml").read_text())["releases"]
    lists = (each for r in releases.values() for each in (r.get("modules", ()), *r.get("plugins", {}).values()))
    released = (path for path in PLUGINS if any(f"version_added: {each}\n" in path.read_text() for each in releases))
    assert {plugin["name"] for plugins in lists for plugin in plugins} == {path.stem for path in released}
    assert not re.search(r"cluster\\?\.\\?_", (ROOT / "CHANGELOG.md").read_text())
