"""A change that was killed, on a host whose ResourceManager cannot be asked."""

import base64
from types import SimpleNamespace

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._findings import Place, error
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.change import Change
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.livefile import LiveFile
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.manager import ACTIVE, DOWN, STANDBY
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.orders import Orders, Step
from ansible_collections.batchyard.cluster.plugins.plugin_utils import _reports


def recovered(folder, part, moves, has_secrets=False):
    """Returns the note, the file, and whether the next run will try again."""

    def silent():
        raise HostError("no answer about hunter2")

    (path := folder / "capacity-scheduler.xml").write_text("both")
    orders = Orders(
        "", "new", [Step("both", moves)], [Step("both", {"b": "a"} if moves else {})], has_secrets=has_secrets
    )
    LiveFile(path).begin({**orders.to_record(), "original": base64.b64encode(b"old").decode()})
    manager = SimpleNamespace(
        installation=SimpleNamespace(file=path), status=lambda: (part,), queues=silent, refresh=lambda: None
    )
    return Change(manager, lambda: False).recover({}), path.read_text(), bool(LiveFile(path).journal())


@pytest.mark.parametrize("part", [DOWN, ACTIVE])
def test_the_queues_to_which_applications_may_have_moved_stay(tmp_path, part):
    assert recovered(tmp_path, part, {"a": "b"})[1:] == ("both", True)


def test_a_manager_that_has_stepped_down_during_a_move_keeps_both_queues(tmp_path):
    assert recovered(tmp_path, STANDBY, {"a": "b"})[1:] == ("both", False)


@pytest.mark.parametrize("part", [DOWN, ACTIVE])
def test_without_a_move_the_old_file_comes_back(tmp_path, part):
    assert recovered(tmp_path, part, {})[1] == "old"


@pytest.mark.parametrize("has_secrets", [False, True])
def test_the_cause_is_withheld_where_it_may_quote_a_secret(tmp_path, has_secrets):
    note = recovered(tmp_path, ACTIVE, {}, has_secrets)[0]
    assert "The rollback failed" in note and ("hunter2" in note) != has_secrets


def test_what_is_wrong_with_yarn_reaches_a_file_that_only_slurm_names(tmp_path, monkeypatch):
    (tmp_path / "doctor").mkdir()
    monkeypatch.setattr(_reports.workspace, "folder", tmp_path.joinpath)
    dest, place = tmp_path / "doctor.prom", Place("all.yml", 1)
    assert not _reports.write_report("slurm", [], {str(dest): place}, is_last=False)
    assert not dest.exists()
    assert not _reports.write_report("yarn", [error("manager-down", "It is down.", place)], {"": place})
    assert "batchyard_doctor_healthy 0" in dest.read_text()
