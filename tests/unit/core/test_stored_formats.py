"""What a release stored must open in every later one. These records are format 1, as written: never edit them."""

import getpass
import json
import os

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import files, storage
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.protocol.records import ClusterRecord, Lock
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.model.facts import Machine

CLUSTER = """{"format": 1, "serial": 3, "behind": [], "files": {"slurm.conf": "ClusterName=a\\n"}, "machines": {"n1": {
"hostname": "vm-7", "address": "n1", "system": ["Debian", "Debian", "13"], "cgroups": "v2", "has_firewalld": false,
"hardware": {"CPUs": 2, "Sockets": 1, "CoresPerSocket": 2, "ThreadsPerCore": 1, "RealMemory": 24102}}}}"""


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path)


def test_remembered_hardware_opens_whole(tmp_path):
    (tmp_path / "cluster.json").write_text(CLUSTER)
    record = storage.load("cluster", ClusterRecord)["machines"]["n1"]
    assert Machine.from_record(record).record() == record == json.loads(CLUSTER)["machines"]["n1"]


def test_previous_files_are_put_back(tmp_path):
    owner = {"uid": os.getuid(), "gid": os.getgid()}
    paths = {
        f"{tmp_path}/changed": {"kind": "file", "content": "b2xk", "mode": 0o640, **owner},
        f"{tmp_path}/added": {"kind": "absent", "content": "", "mode": 0, **owner},
    }
    (tmp_path / "previous.json").write_text(json.dumps({"format": 1, "change": "c", "paths": paths}))
    for name in ("changed", "added"):
        (tmp_path / name).write_text("new")
    files.restore("another change")
    assert [(tmp_path / name).read_text() for name in ("changed", "added")] == ["new", "new"]
    files.restore("c")
    assert ((tmp_path / "changed").read_text(), (tmp_path / "changed").stat().st_mode & 0o777) == ("old", 0o640)
    assert not (tmp_path / "added").exists()


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "newer"), ("{", "damaged"), ("3", "damaged")])
def test_a_record_that_cannot_be_read_stops_the_run(tmp_path, text, message):
    (tmp_path / "cluster.json").write_text(text)
    with pytest.raises(HostError, match=message):
        storage.load("cluster", ClusterRecord)


@pytest.mark.parametrize(
    ("name", "shape", "fields", "fault"),
    [
        ("lock", Lock, '"run": "a", "user": "b", "machine": "c", "pid_space": "", "pid": 1, "since": 2', "no `time`"),
        ("cluster", ClusterRecord, '"serial": "3"', "`serial` has the wrong type"),
        ("cluster", ClusterRecord, '"machines": {"n1": {"hostname": "a"}}', "`n1` has no `address`"),
    ],
)
def test_a_record_of_the_wrong_shape_is_named_with_its_fault(tmp_path, name, shape, fields, fault):
    (tmp_path / f"{name}.json").write_text(f'{{"format": 1, {fields}}}')
    with pytest.raises(HostError, match=f"{name}.json is damaged: .*{fault}"):
        storage.load(name, shape)


def test_a_file_on_shared_storage_is_put_back_whichever_host_undoes_last(tmp_path, monkeypatch):
    shared = tmp_path / "slurm.conf"
    shared.write_text("old")
    entry = {"path": str(shared), "kind": "file", "content": "bmV3", "mode": 0o644, "inherits": "", "is_foreign": False}
    for step in (lambda: files.install("c", [{**entry, "owner": getpass.getuser()}]), lambda: files.restore("c")):
        for host in ("a", "b"):
            monkeypatch.setattr(storage, "HOME", tmp_path / host)
            step()
    assert shared.read_text() == "old"
