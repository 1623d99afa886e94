"""A backup's archive is read whole or refused, in bounded memory."""

import gzip
import json
import os
import random
import stat
import tracemalloc

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.backup import archives
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.backup import archive

from tests.backups import RECORD, STATE, state_file, write_backup


def checked(path):
    backup = archive.read(path)
    archive.check_dump(backup)
    return backup


def test_an_archive_is_private_and_gives_back_its_parts(tmp_path):
    path = write_backup(tmp_path)
    backup = checked(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (backup.record["running_jobs"], backup.state.name, backup.state.jobs) == ([7], "cluster", {7})
    archive.extract(path, backup.dump, tmp_path / "dump")
    assert gzip.decompress((tmp_path / "dump").read_bytes()) == b"SELECT 1;"


def test_any_damage_is_refused_or_changes_nothing_that_is_read(tmp_path):
    path = write_backup(tmp_path)
    whole, good, draw = path.read_bytes(), checked(path), random.Random(1)
    used = [position for position, byte in enumerate(whole) if byte]
    refused = 0
    for turn in range(400):
        position = draw.choice(used)
        flipped = bytes([whole[position] ^ 1 << draw.randrange(8)])
        path.write_bytes(whole[:position] + (flipped + whole[position + 1 :] if turn % 2 else b""))
        try:
            assert checked(path) == good
        except archive.UnusableBackup:
            refused += 1
    assert refused > 380


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"record": {**RECORD, "format": 2}}, "newer batchyard.cluster"),
        ({"record": {**RECORD, "keys": []}}, "`keys` has the wrong type"),
        ({"state": {**STATE, "../../etc/passwd": b""}}, "outside the state's directory"),
        ({"state": {"job_state": b""}}, "does not hold slurmctld's state"),
    ],
)
def test_an_archive_with_the_right_checksums_may_still_be_unusable(tmp_path, changes, words):
    with pytest.raises(archive.UnusableBackup, match=words):
        checked(write_backup(tmp_path, **changes))


def test_what_an_upgrade_has_saved_is_read_unless_it_is_cut_short(tmp_path):
    (tmp_path / "state.tar.gz").write_bytes(state_file({f"./{name}": content for name, content in STATE.items()}))
    (tmp_path / "accounting.sql").write_text("SELECT 1;\n-- Dump completed on 2026-01-01\n")
    assert checked(tmp_path) == checked(tmp_path / "state.tar.gz")
    assert (checked(tmp_path).record, checked(tmp_path).dump) == (None, "accounting.sql")
    (tmp_path / "accounting.sql").write_text("SELECT 1;\n")
    with pytest.raises(archive.UnusableBackup, match="cut short"):
        checked(tmp_path)


def test_a_large_database_takes_no_more_memory_than_a_small_one(tmp_path):
    parts = tmp_path / "parts"
    parts.mkdir()
    (parts / "backup.json").write_text(json.dumps(RECORD))
    (parts / "state.tar.gz").write_bytes(state_file(STATE))
    with (parts / "accounting.sql.gz").open("wb") as stream:
        stream.truncate(64 << 20)
    (parts / "accounting.json").write_text(json.dumps({"format": 1, "created": 1, "last_job": 2}))
    tracemalloc.start()
    archive.pack(parts, sorted(path.name for path in parts.iterdir()), tmp_path / "big.tar")
    archive.extract(tmp_path / "big.tar", checked(tmp_path / "big.tar").dump, tmp_path / "dump")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "dump").stat().st_size == 64 << 20
    assert peak < 8 << 20


def test_the_state_comes_back_without_scratch_files_or_other_programs_folders(tmp_path):
    kept = {"job_state": b"jobs", "clustername": b"c", "hash.7/job.7/script": b"#!/bin/sh", "jwt.key": b"k"}
    for name, content in {**kept, "job_state.old": b"", "core.12": b"", "mail/ada": b""}.items():
        (tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "old" / name).write_bytes(content)
    (tmp_path / "new").mkdir()
    archives.save(tmp_path / "old", tmp_path / "state.tar.gz")
    archives.replace(tmp_path / "new", tmp_path / "state.tar.gz", (os.getuid(), os.getgid()))
    files = (path for path in (tmp_path / "new").rglob("*") if path.is_file())
    assert {str(path.relative_to(tmp_path / "new")): path.read_bytes() for path in files} == kept
