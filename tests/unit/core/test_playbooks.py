"""The conventions that all the playbooks share."""

import pytest
import yaml

from tests.playbooks import ROOT

PLAYBOOKS = sorted(ROOT.glob("playbooks/*.yml"))


def maps(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, (dict, list)):
        for child in value.values() if isinstance(value, dict) else value:
            yield from maps(child)


@pytest.mark.parametrize("path", PLAYBOOKS, ids=lambda path: path.stem)
def test_a_play_has_the_tag_of_its_role_and_otherwise_always_runs(path):
    for play in yaml.safe_load(path.read_text()):
        roles = [task.get("ansible.builtin.import_role") for task in play["tasks"]]
        assert play["tags"] == ([role["name"].rpartition(".")[2] for role in roles if role] or ["always"])


def test_no_task_has_a_tag_so_that_none_can_skip_a_guard():
    tasks = [play["tasks"] for path in PLAYBOOKS for play in yaml.safe_load(path.read_text())]
    tasks += [yaml.safe_load(path.read_text()) for path in ROOT.glob("roles/*/tasks/**/*.yml")]
    assert [each for each in maps(tasks) if "tags" in each] == []


def test_the_checkouts_site_yml_is_the_collections():
    assert (ROOT / "site.yml").resolve() == ROOT / "playbooks/site.yml"


@pytest.mark.parametrize("option", ["--tags=slurm", "--skip-tags=yarn"])
def test_a_schedulers_tag_does_not_skip_an_offline_playbook(inventory, option):
    inventory.fails("render", option).says("-e render_dir=DIR")
