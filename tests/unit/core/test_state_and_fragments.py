"""What only the hosts can tell: state on a tmpfs, and a plugstack.conf of their own."""

import json
import os

from ansible_collections.batchyard.cluster.plugins.module_utils._host import files, machine
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.findings import plan_findings
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.job_risks import rollback_scope

from tests import surveys
from tests.surveys import DEBIAN_13, bare_cluster, plan

STACK = "/etc/slurm/plugstack.conf"
FRAGMENT = "slurm_files: {plugstack.conf.d/pyxis.conf: {content: required pyxis.so}}"


def codes(made):
    return [found.code for found in plan_findings(made)]


def test_state_on_a_tmpfs_is_refused_and_may_be_moved_with_its_jobs(inventory):
    first = plan(inventory, bare_cluster(DEBIAN_13), all="slurm_config: {StateSaveLocation: /fast/state/}")
    observed = surveys.converged(first, "24.11.5")
    observed["ctl"]["controller"]["in_memory"] = ["/fast/state"]
    assert codes(plan(inventory, observed)) == ["state-volatile"]
    observed["ctl"]["controller"]["live"]["jobs"] = [surveys.job(nodes="")]
    moved = plan(inventory, observed, all="slurm_config: {StateSaveLocation: /disk/state}")
    assert codes(moved) == []
    assert [entry.path for entry in moved.work["ctl"].paths if entry.inherits] == ["/disk/state"]
    assert rollback_scope(moved.meaning, moved.observed, moved.job_risks)["everything"]


def test_a_path_is_judged_by_the_nearest_mount_behind_its_links(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    mounts = {"/": "ext4", f"{tmp_path}/ram": "tmpfs", f"{tmp_path}/ram/disk": "xfs"}
    (tmp_path / "proc/self/mounts").write_text("".join(f"x {point} {kind} rw 0 0\n" for point, kind in mounts.items()))
    (tmp_path / "link").symlink_to("ram")
    paths = [f"{tmp_path}/{name}" for name in ("link/new", "ram", "ram/disk/state", "rampart")]
    assert machine.in_memory(paths, tmp_path) == paths[:2]


def test_the_jobs_scripts_move_with_the_state_and_other_folders_do_not(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for name in ("job_state", "hash.7/job.17/script", "other/file"):
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        (old / name).write_text(name)
    files._inherit(old, new, (os.getuid(), os.getgid()))
    copied = {str(path.relative_to(new)): path.read_text() for path in new.rglob("*") if path.is_file()}
    assert copied == {name: name for name in ("job_state", "hash.7/job.17/script")}


def test_a_host_keeps_its_own_plugstack_conf_for_good(inventory):
    observed = surveys.converged(plan(inventory, bare_cluster(DEBIAN_13)), "24.11.5")
    own = {"type": "file", "uid": 0, "mode": 0o644, "digest": "own", "is_slurms": True, "is_empty": False}
    for host, includes in (("c1", ["/etc/slurm/plugstack.conf.d/*.conf"]), ("c2", [])):
        observed[host]["paths"] = {**observed[host]["paths"], STACK: own}
        observed[host]["slurm"] = {**observed[host]["slurm"], "spank_includes": includes}
    made = plan(inventory, observed, all=FRAGMENT)
    assert [host for host, work in made.work.items() if STACK not in (path.path for path in work.paths)] == ["c1", "c2"]
    (found,) = plan_findings(made)
    assert (found.code, found.message.split()[0]) == ("file-unused", "c2")
    # Only what the record lists as our files is ever removed.
    assert STACK not in json.loads(made.desired["c1"].paths[-1].content)["files"]
