"""Writing and restoring a host's files, and whose they are."""

import base64
import errno
import getpass
import os
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import files, storage
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.host_steps import apply
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node import paths

from tests import surveys
from tests.in_process import run_on


@pytest.fixture
def etc(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "HOME", tmp_path / "records")
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc"


def change(etc, old, new):
    """The requests that a plan makes: the new files, and then the removals."""
    kinds = {**dict.fromkeys(new, "file"), **dict.fromkeys(old.keys() - new.keys(), "absent")}
    shared = {"owner": getpass.getuser(), "mode": 0o644, "inherits": "", "is_foreign": False}
    return [
        {
            "path": f"{etc}/{name}",
            "kind": kind,
            "content": base64.b64encode(new.get(name, "").encode()).decode(),
            **shared,
        }
        for name, kind in kinds.items()
    ]


def contents(etc):
    return {str(path.relative_to(etc)): path.read_text() for path in etc.rglob("*") if path.is_file()}


def random_tree(rng):
    tree = {}
    for _ in range(rng.randint(0, 4)):
        name = "/".join(rng.choices("ab", k=rng.randint(1, 3)))
        if not any(f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/") for other in tree):
            tree[name] = rng.choice("xyz")
    return tree


def test_any_tree_of_files_becomes_any_other_and_comes_back(etc):
    rng, old = random.Random(1), {}
    for turn in range(150):
        new = random_tree(rng)
        files.install(str(turn), change(etc, old, new))
        assert contents(etc) == new
        if rng.random() < 0.5:
            files.restore(str(turn))
            assert contents(etc) == old
        old = contents(etc)


def test_a_folder_with_a_sites_own_file_is_not_replaced(etc):
    (etc / "prolog").mkdir()
    (etc / "prolog/theirs").write_text("x")
    with pytest.raises(HostError, match="holds other files"):
        files.install("c", change(etc, {}, {"prolog": "y"}))
    files.restore("c")
    assert contents(etc) == {"prolog/theirs": "x"}


def test_files_come_back_on_a_full_disk(etc, monkeypatch):
    old = {"slurm.conf": "old and longer"}
    files.install("first", change(etc, {}, old))
    files.install("c", change(etc, old, {"slurm.conf": "new", "added": "x"}))

    def full(path, *_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    monkeypatch.setattr(storage, "write", full)
    files.restore("c")
    assert contents(etc) == old


@pytest.mark.parametrize("suffices", [True, False])
def test_a_damaged_record_falls_back_on_the_verified_files(etc, monkeypatch, suffices):
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    files.install("c", change(etc, {}, {"slurm.conf": "new"}))
    (storage.HOME / "previous.json").write_text('{"format": 1, "change": "c", "paths": {"/x": 3}}')
    restore = {"change": "c", "verified": {f"{etc}/slurm.conf": "old"}, "verified_suffices": suffices}
    result = apply({"is_rollback": True, "steps": [{"do": "restore_files", **restore}]}, {})
    assert contents(etc) == {"slurm.conf": "old"}
    assert ("previous.json is damaged" in result.get("error", "")) != suffices


@pytest.mark.parametrize(
    ("name", "inside", "mode", "is_slurms"),
    [
        ("slurmctld", ["notes"], 0o755, True),
        ("slurm/ctld", [], 0o755, True),
        ("state", ["job_state", "job_state.old", "clustername", "hash.3", "lost+found"], 0o755, True),
        ("scratch", ["cred_state", "notes"], 0o755, False),
        ("scratch", [], 0o755, False),
        ("slurm-scratch", [], 0o1777, False),
    ],
)
def test_a_directory_is_slurms_by_its_name_or_all_its_contents(etc, name, inside, mode, is_slurms):
    (etc / name).mkdir(parents=True)
    (etc / name).chmod(mode)
    for each in inside:
        (etc / name / each).touch()
    (etc / "slurm-link").symlink_to(etc / name)
    assert paths.describe(f"{etc}/{name}")["is_slurms"] == paths.describe(f"{etc}/slurm-link")["is_slurms"] == is_slurms


SITES = {"type": "directory", "uid": 0, "mode": 0o2775, "digest": "", "is_slurms": False, "is_empty": False}


@pytest.mark.parametrize(
    ("setting", "host", "state", "is_ours"),
    [
        ("SlurmdLogFile", "c1", {**SITES, "is_slurms": True}, False),
        ("SlurmdLogFile", "c1", {**SITES, "type": "file"}, False),
        ("SlurmdLogFile", "c1", {**SITES, "type": "file", "is_slurms": True}, True),
        ("SlurmdSpoolDir", "c1", SITES, False),
        ("SlurmdSpoolDir", "c1", {**SITES, "mode": 0o755, "is_empty": True}, False),
        ("SlurmdSpoolDir", "c1", None, True),
        ("StateSaveLocation", "ctl", {**SITES, "is_empty": True}, False),
        ("StateSaveLocation", "ctl", {**SITES, "mode": 0o755, "is_empty": True}, True),
    ],
)
def test_only_a_path_that_is_ours_gets_an_owner_a_mode_and_a_rotation(inventory, setting, host, state, is_ours):
    inventory.write("hosts", "[slurm_controller]\nctl\n[slurm_compute]\nc1")
    inventory.write("group_vars/all.yml", f"slurm_config: {{{setting}: /site/x/}}")
    observed = {
        name: surveys.bare(name, is_controller=name == "ctl", paths={"/site/x": state}) for name in ("ctl", "c1")
    }
    (plan,) = surveys.planner(run_on(inventory.folder), observed).plans
    assert ("/site/x" in [path.path for path in plan.work[host].paths]) == is_ours
    assert is_ours or not [path for path in plan.work[host].paths if b"/site/x {" in path.content]
    later = surveys.converged(plan, "24.11.5")
    if not is_ours:
        later[host]["paths"]["/site/x"] = state
    assert not surveys.planner(run_on(inventory.folder), later).plans[0].has_work
