"""What a backup writes into slurm_backup_dest, what it removes there, and whose state it can read."""

import os
import pwd
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host import storage
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.backup import archives
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.host.node import paths
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.operations.backup import archive

from tests import surveys
from tests.backups import RECORD, state_file, write_backup
from tests.runs import Simulation


def backed_up(inventory, variables, version="24.11.5"):
    inventory.write("group_vars/slurm_controller.yml", "slurm_config: {ClusterName: uni}")
    hosts = surveys.converged(surveys.plan(inventory, surveys.bare_cluster()), "24.11.5")
    hosts["ctl"]["slurm"] = {**hosts["ctl"]["slurm"], "version": version}
    inventory.write("group_vars/all.yml", variables)
    return Simulation(inventory, hosts, "backup")


def archive_of(path, name, host):
    record = {"files": {"slurm.conf": f"ClusterName={name}\n"}, "machines": {host: MACHINE}}
    write_backup(path.parent, {**RECORD, "record": record}).rename(path)


MACHINE = {"hostname": "", "address": "", "system": [], "hardware": {}, "cgroups": ""}


@pytest.mark.parametrize(("keep", "days"), [(0, []), (1, [1, 4, 5]), (3, [1]), (4, []), (9, [])])
def test_only_the_clusters_own_oldest_archives_go(inventory, tmp_path, keep, days):
    archive_of(tmp_path / "cluster-20200101T000000Z.tar", "uni", "ctl")
    archive_of(tmp_path / "uni-20200102T000000Z.tar", "uni", "staging")
    archive_of(tmp_path / "uni-2-20200103T000000Z.tar", "uni-2", "ctl")
    archive_of(tmp_path / "uni-20200104T000000Z.tar", "uni", "ctl")
    archive_of(tmp_path / "uni-20200105T000000Z.tar", "uni", "ctl")
    archive_of(tmp_path / "uni-before-the-upgrade.tar", "uni", "ctl")
    run = backed_up(inventory, f"{{slurm_backup_dest: {tmp_path}, slurm_backup_keep: {keep}}}")
    *earlier, last = (sent.request for sent in run.sent if "obsolete" in sent.request)
    assert Path(last["archive"]).name.startswith("uni-2")
    assert [int(path[-13]) for path in last["obsolete"]] == days
    assert not any(request["obsolete"] for request in earlier)


def test_a_negative_number_of_archives_is_refused(inventory, tmp_path):
    assert (
        "variable-invalid" in backed_up(inventory, f"{{slurm_backup_dest: {tmp_path}, slurm_backup_keep: -1}}").errors
    )


def test_a_backup_without_slurms_version_warns_and_can_be_restored(inventory, tmp_path):
    run = backed_up(inventory, f"slurm_backup_dest: {tmp_path}", version="")
    assert (run.has_failed, "backup-incomplete" in [finding.code for finding in run.findings]) == (False, True)
    path = write_backup(tmp_path, {**RECORD, "slurm_version": ""})
    inventory.write("group_vars/slurm_controller.yml", f"slurm_backup_src: {path}")
    assert not Simulation(inventory, surveys.bare_cluster(), "restore", check_mode=True).errors


@pytest.mark.parametrize(("folder", "added"), [("backups", []), (".", [".gitignore"])])
def test_git_ignores_the_archives_and_nothing_else(tmp_path, folder, added):
    def git(*words):
        return subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    git("init")
    (tmp_path / "hosts.tar").touch()
    if added:
        (tmp_path / ".gitignore").write_text("*.retry")
    (tmp_path / "site.retry" if added else tmp_path / "hosts.tar").touch()
    archive.prepare(tmp_path / folder)
    before = (tmp_path / folder / ".gitignore").read_text()
    archive.prepare(tmp_path / folder)
    assert (tmp_path / folder / ".gitignore").read_text() == before
    archive.new_archive(tmp_path / folder, "uni").touch()
    (tmp_path / folder / ".uni-1.partial").mkdir()
    (tmp_path / folder / ".uni-1.partial/backup.json").touch()
    git("add", "-A")
    assert git("ls-files").split() == [*added, "hosts.tar"]


@pytest.mark.parametrize("is_there", [True, False])
def test_a_key_among_the_state_is_kept_or_made_anew(tmp_path, is_there):
    (tmp_path / "state.tar.gz").write_bytes(state_file({"jwt_hs256.key": b"old"}))
    key = tmp_path / "jwt_hs256.key"
    if is_there:
        key.write_bytes(b"new")
    renewed = archives.replace(tmp_path, tmp_path / "state.tar.gz", (os.getuid(), os.getgid()))
    key.chmod(0o600)
    assert (renewed, len(key.read_bytes())) == (([], 3) if is_there else ([key], 32))
    assert key.read_bytes() != b"old"


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can take another user's id.")
@pytest.mark.parametrize("mode", [0o700, 0o755])
def test_state_that_only_its_owner_can_read_is_described_saved_and_replaced(mode):
    """As on NFS with root_squash, where root may do no more than any other user."""
    owner = pwd.getpwnam("nobody")[2:4]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        state, saved = Path(folder, "state"), Path(folder, "state.tar.gz")
        for directory, its_mode in ((state, mode), (state / "hash.7", 0o700), (state / "hash.7/job.7", 0o700)):
            paths.make_directory(directory, owner, its_mode)
        for name in ("job_state", "job_state.old", "hash.7/job.7/script"):
            storage.write(state / name, b"12345", 0o600, owner)
        program = f"""
from pathlib import Path
from {paths.__package__} import paths
from {archives.__package__} import archives
state, saved = Path({str(state)!r}), Path({str(saved)!r})
assert paths.describe(str(state))["is_slurms"]
assert archives.size(state) == 15
archives.save(state, saved, with_spares=True)
archives.replace(state, saved, {owner})
"""
        dropped = "--bounding-set=-dac_override,-dac_read_search,-fowner,-chown"
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run(["setpriv", dropped, sys.executable, "-c", program], check=True, env=environment)
        with tarfile.open(saved) as archive:
            assert {"job_state.old", "hash.7/job.7/script"} < set(archive.getnames())
        assert (state / "hash.7/job.7/script").read_bytes() == b"12345"
