"""Takes a cluster's keys and files off a host that leaves it."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from ...._host import files, keys, storage
from ...._host.commands import run

if TYPE_CHECKING:
    from ...protocol.changes import StageResult
    from ...protocol.host_steps import Depart

# host.json goes last: while it is there, the next run knows what is left to do.
_RECORDS = ("previous", "written", "munge", "database", "host")
_NETWORK_FILE_SYSTEMS = (
    "9p",
    "beegfs",
    "ceph",
    "cifs",
    "fuse.ceph",
    "fuse.gluster",
    "gpfs",
    "lustre",
    "nfs",
    "virtiofs",
    "weka",
)


def depart(step: Depart) -> StageResult:
    """It leaves what is on shared storage, because the rest of the cluster may be using the same files."""
    shared = [path for path in (*step["keys"], *(each["path"] for each in step["paths"])) if _is_shared(path)]
    for path in (Path(key) for key in step["keys"] if key not in shared):
        keys.discard_copies(path)
        path.unlink(missing_ok=True)
    files.put([each for each in step["paths"] if each["path"] not in shared])
    files.notify_system([path["path"] for path in step["paths"]])
    # An earlier slurmdbd.conf has the database's password.
    shutil.rmtree(files.kept_folder("/"), ignore_errors=True)
    for name in _RECORDS:
        storage.forget(name)
    warning = f"A retired host still reaches {', '.join(shared)} on shared storage. Unmount that there."
    return {"warnings": [warning]} if shared else {}


def _is_shared(path: str) -> bool:
    kind = run("findmnt", "--noheadings", "--output=FSTYPE", "--target", str(Path(path).parent)).out
    return any(line.startswith(_NETWORK_FILE_SYSTEMS) for line in kind.split())
